"""Timing the real command, and printing a row against its target."""

import os
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil
import tomli_w

import fhcr_dask
from fhcr_dask.store.arrays import read_table
from fhcr_dask.store.panels import dataset_path, write_panel
from fhcr_dask.store.storage import Storage
from tests.command import COMMAND, ROOT, environment

DATA = Path(os.environ.get("FHCR_TEST_DATA", ROOT.parent / "shared/data")).resolve()
ARCHIVE = DATA / "swiss-1981-2014/data.tar.gz"
misses = []


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float  # of the client, the scheduler and the workers together
    client_bytes: int
    worker_bytes: int


@dataclass(frozen=True)
class Outcome:
    usage: Usage
    configurations: list  # as in the manifest, with their timings
    correlating: float  # seconds
    shared_bytes: int  # of data and models


def timed(*arguments, status=0, source=ROOT):
    """Run the command from this source, sampling the time and memory of each of its processes."""
    cpu, memory, began = {}, defaultdict(int), time.perf_counter()
    with tempfile.TemporaryFile() as output:
        command = psutil.Popen(
            [*COMMAND, *map(str, arguments)],
            cwd=source,
            env=environment(PYTHONPATH=str(source)),
            stdout=output,
            stderr=output,
        )
        while True:
            with suppress(psutil.NoSuchProcess):
                for process in [command, *command.children(recursive=True)]:
                    cpu[process.pid] = sum(process.cpu_times()[:2])
                    memory[process.pid] = max(memory[process.pid], process.memory_info().rss)
            with suppress(psutil.TimeoutExpired):
                found = command.wait(0.1)
                break
        wall = time.perf_counter() - began
        if found != status:
            output.seek(0)
            raise RuntimeError(output.read().decode())
    return Usage(wall, sum(cpu.values()), memory.pop(command.pid), max(memory.values(), default=0))


def summary_in(storage):
    """Of its only run, whichever release made it."""
    [file] = storage.glob("runs/*/summary.parquet")
    return pd.read_parquet(file).set_index(["block", "method", "links", "n_known"]).sort_index()


def median_wall(*arguments, status=0):
    times = []
    for _ in range(5):
        began = time.perf_counter()
        result = subprocess.run([*COMMAND, *map(str, arguments)], env=environment(), capture_output=True)
        times.append(time.perf_counter() - began)
        if result.returncode != status:
            raise RuntimeError(result.stderr.decode())
    return sorted(times)[2]


def swiss(storage):
    """Store the paper's data, from a local copy if there is one."""
    return fhcr_dask.fetch("swiss-1981-2014", ARCHIVE if ARCHIVE.exists() else None, storage)


def submitted(blocks, source="swiss-1981-2014"):
    """Run these blocks on one worker and an empty storage."""
    with fresh() as folder:
        if not isinstance(source, str):
            write_panel(Storage(folder), dataset_path("bench"), source)
            source = "bench"
        elif not source.startswith("synthetic"):
            swiss(folder)
        (folder / "grid.toml").write_text(tomli_w.dumps({"data": {"source": source}, "grid": blocks}))
        usage = timed("submit", folder / "grid.toml", "--workers", 1, "--storage", folder)
        [run] = fhcr_dask.list_runs(folder)["run"]
        fits = [(path.name, read_table(path.read_bytes())[1]) for path in folder.glob("models/*/*/*")]
        return Outcome(
            usage,
            list(fhcr_dask.open_run(run, folder).manifest["configurations"].values()),
            sum(notes["seconds"] for name, notes in fits if name.startswith("Scored-")),
            sum(
                path.stat().st_size for kind in ("models", "panels") for path in folder.glob(f"{kind}/**/*.*")
            ),
        )


@contextmanager
def fresh():
    """A folder that serves as an empty storage."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def row(work, value, unit="", least=None, most=None, detail=""):
    holds = (least is None or value >= least) and (most is None or value <= most)
    target = f"must be >= {least}" if least is not None else "" if most is None else f"must be <= {most}"
    verdict = "" if not target else "ok" if holds else "MISSED"
    print(f"  {work:52} {value:9.3g} {unit:4} {target:17} {verdict:6} {detail}".rstrip(), flush=True)
    if not holds:
        misses.append(work)
