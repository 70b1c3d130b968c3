"""Usage: python -m bench [PART...]. The exit status is 1 if a target is missed."""

import importlib
import sys
from contextlib import nullcontext

from bench.measure import misses
from fhcr_dask.core.threads import one_thread

PARTS = (
    "paper",
    "latency",
    "scale",
    "overhead",
    "cluster",
    "seats",
    "kernels",
    "best",
    "days",
    "workers",
    "live",
    "page",
    "elections",
    "partial",
    "loading",
)

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        module = importlib.import_module(f"bench.{part}")
        print(f"\n{module.__doc__.splitlines()[0]}", flush=True)
        with nullcontext() if part == "live" else one_thread():  # an update is timed as a user would run it
            module.main()
    sys.exit(f"\nMissed: {'; '.join(misses)}" if misses else 0)
