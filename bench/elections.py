"""Elections: a live update (wall seconds), and backtests of the plain methods (CPU seconds)."""

import runpy
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

import fhcr_dask
from bench.measure import DATA, fresh, row
from bench.updates import update_seconds
from fhcr_dask.sources.synthetic_election import synthetic_election
from tests.election_jobs import RIDGE, job, run, study_of

BASELINE = DATA.parent / "baseline/elections.py"
TRIALS, BASELINE_TRIALS = 60, 12


def returns_of(election, known):
    rows, columns = np.nonzero(~np.isnan(election.values[known]))
    counts = (election.values * election.valid)[known][rows, columns].round().astype(int)
    cells = {"region": election.regions[known][rows], "party": election.parties[columns], "count": counts}
    return pd.DataFrame(cells).assign(vote=election.votes[0])


def updates(forecaster, fractions):
    """The returns of the last election, at these fractions of its regions."""
    election = forecaster.panel.select(slice(-1, None))
    order = np.argsort(election.arrivals[:, 0], kind="stable")
    order = order[election.present[order, 0]]
    return {known: returns_of(election, order[:known]) for known in (int(f * len(order)) for f in fractions)}


def median_seconds(forecaster, returns):
    return np.median([update_seconds(forecaster, returns) for _ in range(5)])


def czechia(folder):
    forecaster = fhcr_dask.Forecaster.from_grid(job("czechia", DATA, folder, ["Best"]), storage=folder)
    stages = updates(forecaster, (0.001, 0.02, 0.1, 0.5, 0.99))
    times = {known: median_seconds(forecaster, returns) for known, returns in stages.items()}
    detail = ", ".join(f"{known}: {seconds:.2f}" for known, seconds in times.items())
    row("the slowest update of Czechia, with seats", max(times.values()), "s", most=2, detail=detail)
    tracemalloc.start()
    fresh_start = fhcr_dask.Forecaster.from_grid(folder / "czechia.toml", storage=folder)
    fresh_start.update(stages[sorted(stages)[-2]]).records()
    row(
        "  its peak of allocated memory, with the model",
        tracemalloc.get_traced_memory()[1] / 2**30,
        "GiB",
        most=1.6,
    )
    tracemalloc.stop()


def growth(folder):
    times = []
    for regions in (3_000, 30_000):
        seats = {"rule": "dhondt", "per": "group", "total": 200}
        forecaster = fhcr_dask.Forecaster(synthetic_election(regions, 2), seats=seats, storage=folder)
        times += [median_seconds(forecaster, returns) for returns in updates(forecaster, [0.5]).values()]
    detail = f"{times[0]:.2f} s and {times[1]:.2f} s, synthetic"
    row("an update of 30,000 regions over one of 3,000", times[1] / times[0], "x", most=15, detail=detail)


def cpu_seconds(work, *arguments):
    began = time.process_time()
    return work(*arguments), time.process_time() - began


def plain_methods(folder):
    """The script's trials are all alike, so its time for 60 is extrapolated from two shorter runs."""
    script, (ours, theirs) = runpy.run_path(str(BASELINE))["errors"], np.zeros((2, 2))
    for name in RIDGE:
        study, reading = cpu_seconds(
            study_of, job(name, DATA, folder, ["Swing", "Transfers"], False, trials=TRIALS)
        )
        ours += reading, cpu_seconds(run, study)[1]
        files, stages = Path(study.grid.file.data.results).parent, study.series[0].n_known
        for vote in study.tested.votes.tolist():
            first, more = (cpu_seconds(script, files, vote, stages, n)[1] for n in (1, 1 + BASELINE_TRIALS))
            each = (more - first) / BASELINE_TRIALS
            theirs += first - each, TRIALS * each
    detail = f"{ours[1]:.1f} s against {theirs[1]:.1f} s"
    row(
        "Swing and Transfers, 60 trials, against a plain script",
        theirs[1] / ours[1],
        "x",
        least=3,
        detail=detail,
    )
    detail = f"{ours.sum():.1f} s against {theirs.sum():.1f} s"
    row("  with reading and checking the files", theirs.sum() / ours.sum(), "x", detail=detail)


def main():
    with fresh() as folder:
        growth(folder)
        if not (DATA / "czechia-2017-2021").is_dir():
            print("  (the elections are not in FHCR_TEST_DATA, so the rest is left out)")
            return
        czechia(folder)
        if BASELINE.exists():
            plain_methods(folder)
