"""Release 0.1.0, taken from the repository's history, as a peer that is timed in the same run."""

import json
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from tests.command import ROOT, environment

COMMIT = "fa29f83"


@contextmanager
def first_release():
    """A folder with its source."""
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
        yield Path(folder)


def run(source, *arguments):
    """Run Python on the package in this folder. Returns what it printed."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, cwd=source, env=environment(PYTHONPATH=str(source)), text=True)


def command(source, *arguments):
    run(source, "-m", "fhcr_dask", *arguments)


def measured(source, script, *arguments):
    """What a script of this folder reports as JSON, when it runs on that package."""
    return json.loads(run(source, "-P", Path(__file__).with_name(script), *arguments))
