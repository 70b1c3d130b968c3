"""Partial counts: three real nights, and an update beside elex-model's (CPU seconds)."""

import json
import logging
import subprocess
import sys
import time

import numpy as np
import pandas as pd

import fhcr_dask
from bench.measure import DATA, fresh, row, timed
from fhcr_dask.methods.best import Best
from tests.command import ROOT
from tests.recorded_nights import SIX, CompleteOnly, job, scores, swiss_job, without_partial_counts

US = DATA / "us-2000-2020"
PEER = ROOT / ".tools/elex/bin/python"
SPEED_UPS = {100: 5, 1500: 20}  # the least, by the number of complete counties


def united_states(folder):
    [night] = scores(job("us-2020", DATA, folder), folder, [Best()])
    six = night.loc[SIX].mean(numeric_only=True)
    row("2020, six snapshots: the mean error of a state", six["group_mae"], most=0.95)
    row("  open states in their 90% intervals", six["group_coverage_90"], "%", least=85)
    row("  the same, which must not be too many", six["group_coverage_90"], "%", most=95)
    row("  the mean width of those", six["group_width_90"], most=4.8)
    row("all 35: snapshots with no state called wrongly", (night["wrong_group_calls"] == 0).sum(), least=35)
    row("  with 306 in the interval of electoral votes", (night["seat_coverage_90"] == 100).sum(), least=30)


def national_errors(grid, storage, stages):
    """With the partial counts, without them, and with their votes in the totals but not as evidence."""
    read, added = scores(grid, storage, [Best(), CompleteOnly()], stages)
    [ignored] = scores(grid, storage, [Best()], stages, without_partial_counts)
    errors = [table["national_mae"] for table in (read, ignored, added)]
    return *errors[:2], "{:.3f}; ignored {:.3f}; only added up {:.3f}".format(*map(np.mean, errors))


def europe(folder):
    read, ignored, detail = national_errors(job("czechia-municipalities", DATA, folder), folder, range(1, 10))
    row("Czechia 2021: tenths at which partial counts help", (read < ignored).sum(), least=9, detail=detail)
    read, ignored, detail = national_errors(*swiss_job(DATA, folder), None)
    row(
        "Switzerland 2023-06-18: error with over without", read.mean() / ignored.mean(), most=1, detail=detail
    )


def returns_with(snapshots, complete):
    """The first snapshot with so many counties at 100%; any beyond them are set back to 99."""
    at_100 = snapshots[snapshots["percent_counted"] == 100].drop_duplicates(["time", "region"])
    time = at_100["time"][at_100.groupby("time").cumcount() == complete - 1].min()
    returns = snapshots[snapshots["time"] == time].drop(columns="time")
    is_extra = returns["region"].isin(at_100["region"][at_100["time"] == time].iloc[complete:])
    return returns.assign(percent_counted=returns["percent_counted"].mask(is_extra, 99))


def cpu_seconds(forecaster, returns):
    """The median of three updates, each with all its tables."""
    times = []
    for _ in range(3):
        began = time.process_time()
        forecaster.update(returns).records()
        times.append(time.process_time() - began)
    return np.median(times)


def peer_seconds(paths):
    """It is installed on first use, into an environment of its own."""
    if not (PEER.parent / "elexmodel").exists():
        subprocess.run([sys.executable, "-m", "venv", PEER.parents[1]], check=True)
        subprocess.run([PEER, "-m", "pip", "install", "--quiet", "elex-model==2.2.5"], check=True)
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [PEER, "-P", ROOT / "bench/elex_peer.py", US, *paths]
    return json.loads(subprocess.run(command, env=one_thread, stdout=subprocess.PIPE, check=True).stdout)


def speed(folder):
    grid, snapshots = (
        job("us-2020", DATA, folder),
        pd.read_csv(US / "snapshots.csv.xz", dtype={"region": str}),
    )
    paths = [folder / f"{complete}.csv" for complete in SPEED_UPS]
    for complete, path in zip(SPEED_UPS, paths, strict=True):
        returns_with(snapshots, complete).to_csv(path, index=False)
    forecaster = fhcr_dask.Forecaster.from_grid(grid, storage=folder)
    for (complete, least), path, theirs in zip(SPEED_UPS.items(), paths, peer_seconds(paths), strict=True):
        ours = cpu_seconds(forecaster, path)
        detail = f"{ours:.2f} s against {theirs:.1f} s"
        row(
            f"speed over elex-model, {complete:,} complete counties", theirs / ours, "x", least, detail=detail
        )
    usage = timed("predict", grid, "--returns", paths[-1], "--storage", folder, "--json")
    row("  the memory of a whole predict", usage.client_bytes / 2**30, "GiB", most=2)


def main():
    if not US.is_dir():
        print("  (the recorded nights are not in FHCR_TEST_DATA, so this part is left out)")
        return
    logging.disable(logging.WARNING)
    with fresh() as folder:
        united_states(folder)
        europe(folder)
        speed(folder)
    logging.disable(logging.NOTSET)
