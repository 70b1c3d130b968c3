"""Voting day, on the recent Swiss votes (wall seconds)."""

import time
from contextlib import suppress

import numpy as np

import fhcr_dask
from bench.measure import DATA, fresh, median_wall, row
from bench.release import first_release, measured, run
from fhcr_dask.sources.switzerland.feed import ForeignFeed, parse_snapshot
from tests.command import ROOT
from tests.swiss_day import SNAPSHOTS, import_history, returns_of, swap_trials

STEP, NIGHTS = 50, 9  # the real day brought 2,110 regions in 43 files
IMPORT = "import sys, pathlib, tests.swiss_day as day; day.import_history(*map(pathlib.Path, sys.argv[1:]))"


def nights(sources, snapshots, folder):
    """For each release, each update's median milliseconds. Each night starts a fitted process."""
    files = [folder / f"returns-{number}.parquet" for number in range(len(snapshots))]
    for file, returns in zip(files, snapshots, strict=True):
        returns.to_parquet(file)
    seconds = [
        [measured(source, "updates.py", *history, *files) for source, history in sources.items()]
        for _ in range(NIGHTS)
    ]
    return 1e3 * np.median(seconds, 0)


def against_the_first_release(panel, history, order, folder):
    def compare(work, snapshots, least=None):
        ours, theirs = nights(sources, snapshots, folder)
        detail = (
            f"{ours.max():.1f} ms with {len(snapshots[ours.argmax()]):,} rows, against {theirs.max():.1f} ms"
        )
        row(work, theirs.max() / ours.max(), "x", least, detail=detail)

    with first_release() as release, fresh() as own:
        run(release, "-c", IMPORT, DATA, own)
        sources = {ROOT: history, release: (own / "day.toml", own / "storage")}
        counts = range(STEP, len(order) + STEP, STEP)
        compare(
            "the slowest update of a count, against 0.1.0",
            [returns_of(panel, -1, order[:n]) for n in counts],
            2,
        )
        compare("  of three votes, in the real day's files", real_day(panel))
        compare("  a first update, with half the regions in", [returns_of(panel, -1, order[:1080])])


def real_day(panel):
    """Its complete returns, as tables that both releases read."""
    tables = []
    for file in sorted((DATA / SNAPSHOTS).iterdir()):
        with suppress(ForeignFeed):
            returns = parse_snapshot(file.read_bytes()).returns
            tables.append(returns[returns["final"] & returns["region"].isin(panel.regions)])
    return [table[["region", "vote", "yes", "no", "eligible"]] for table in tables]


def replay(forecaster, out):
    began = time.perf_counter()
    history = fhcr_dask.watch(forecaster, DATA / SNAPSHOTS, out=out)
    row("replaying the 43 files of 2023-06-18", time.perf_counter() - began, "s")
    official = history.groupby("vote")["estimate"].transform("last")
    errors = history.assign(**{name: (history[name] - official).abs() for name in ("estimate", "tally")})
    by_time = errors.groupby("time").agg({"counted": "max", "estimate": "mean", "tally": "mean"})
    for stamp, counted, ours, tally in by_time.iloc[::4].itertuples():
        row(
            f"  error at {stamp[11:16]}, {counted:,} counted",
            ours,
            detail=f"the running tally's: {tally:.2f}",
        )


def main():
    if not (DATA / SNAPSHOTS).is_dir():
        print("  (the Swiss feed is not in FHCR_TEST_DATA, so this part is left out)")
        return
    with fresh() as folder:
        grid, storage = import_history(DATA, folder)
        forecaster = fhcr_dask.Forecaster.from_grid(grid, storage=storage)
        panel = forecaster.panel
        order = np.random.default_rng(0).permutation(np.flatnonzero(panel.valid[:, -1] > 0))
        against_the_first_release(panel, (grid, storage), order, folder)
        returns_of(panel, -1, order[:1080]).to_csv(folder / "returns.csv", index=False)
        cold = median_wall("predict", grid, "--returns", folder / "returns.csv", "--storage", storage)
        row("predict from a cold process, with the model kept", cold, "s", most=1.5)
        replay(forecaster, folder / "live")

        found = swap_trials(forecaster, np.arange(panel.n_votes - 15, panel.n_votes), 70)
        detail = f"of {len(found):,}; at most {found['moved'].max():.2f}"
        row(
            "swaps that move the nation by under 0.1",
            100 * (found["moved"] < 0.1).mean(),
            "%",
            99,
            detail=detail,
        )
        row("swaps that are flagged", 100 * found["flagged"].mean(), "%")
        row("false alarms on clean returns", 100 * found["false_alarms"].mean(), "%", most=0.3)
