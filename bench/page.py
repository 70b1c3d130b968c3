"""The live page of Czechia's 14,900 precincts and 11 parties (wall seconds)."""

import gzip
import time

import numpy as np
import pandas as pd

import fhcr_dask
from bench.measure import DATA, fresh, row
from fhcr_dask.live.feeds import open_feed
from fhcr_dask.live.watch import Watcher

CZECHIA, VOTE = DATA / "czechia-2017-2021", "chamber-2021"
FIRST_LOAD = ("index.html", "page/*.js", "page/*/overview.js")  # a place's details come when it is looked up


def main():
    if not CZECHIA.is_dir():
        print("  (the Czech elections are not in FHCR_TEST_DATA, so this part is left out)")
        return
    results = pd.read_csv(CZECHIA / "results.csv.xz")
    tonight = results[results["vote"] == VOTE]
    order = np.random.default_rng(0).permutation(tonight["region"].unique())
    panel = fhcr_dask.make_panel(results[results["vote"] == "chamber-2017"], regions=CZECHIA / "regions.csv")
    seats = {"rule": "dhondt", "per": "nation", "count": 200, "threshold": 5}
    with fresh() as folder:
        forecaster = fhcr_dask.Forecaster(panel, "Transfers", seats=seats, storage=folder)
        watcher = Watcher(forecaster, open_feed(folder / "returns.csv"), folder / "live")
        times, sizes = [], []
        for counted in (300, 3000, 7500, 14000):
            counts = tonight["count"].where(tonight["region"].isin(order[:counted]))
            tonight.assign(count=counts).to_csv(folder / "returns.csv", index=False)
            watcher.poll()
            assert watcher.problem is None, watcher.problem
            began = time.perf_counter()
            watcher.publish()
            times.append(time.perf_counter() - began)
            paths = [path for pattern in FIRST_LOAD for path in (folder / "live").glob(pattern)]
            sizes.append(sum(len(gzip.compress(path.read_bytes(), 6)) for path in paths))
    detail = (
        f"with the CSV files and forecast.json; {len(watcher.board.votes[0]['regions']):,} rows of regions"
    )
    row("the slowest writing of the page after an update", max(times), "s", most=1, detail=detail)
    row("the largest first load, compressed", max(sizes) / 1e6, "MB", most=1.5)
