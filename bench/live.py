"""Voting day, on the recent Swiss votes (wall seconds)."""

import time

import numpy as np

import fhcr_dask
from bench.measure import DATA, fresh, median_wall, row
from tests.swiss_day import SNAPSHOTS, import_history, returns_of, swap_trials


def update_seconds(forecaster, returns):
    """The median of five. A forecast's tables are computed when they are read, so all of them are."""
    times = []
    for _ in range(5):
        began = time.perf_counter()
        forecaster.update(returns).records()
        times.append(time.perf_counter() - began)
    return np.median(times)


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
        counts = 1, 10, 100, 500, 800, 900, 1000, 1070, 1080, 1200, 1300, 1400, 2000, len(order)
        times = {n: 1e3 * update_seconds(forecaster, returns_of(panel, -1, order[:n])) for n in counts}
        worst = max(times, key=times.get)
        detail = ", ".join(f"{n}: {time:.0f}" for n, time in times.items())
        row("the slowest update in Python, with every table", times[worst], "ms", most=50, detail=detail)
        returns_of(panel, -1, order[:worst]).to_csv(folder / "returns.csv", index=False)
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
