"""The `fhcr-dask` command: parse, call one function, print."""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys

from fhcr_dask.cli import commands
from fhcr_dask.cli.app import app
from fhcr_dask.cli.interrupts import repeat_lost_interrupts
from fhcr_dask.core.errors import InputError, WorkError

for _module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{_module.name}")


def main() -> None:
    # The collector would walk the libraries' objects again and again as they load, and once more at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    repeat_lost_interrupts()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # threads that would only be started to be pinned
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name need not fit the terminal's encoding
    try:
        app(prog_name="fhcr-dask")
    except (InputError, WorkError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
