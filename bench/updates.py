"""Time live updates under whichever release is on the path. Usage: updates.py GRID STORAGE RETURNS..."""

import datetime as dt
import gc
import json
import sys
import time

import pandas as pd

import fhcr_dask

DAY = dt.date(2023, 6, 18)


def update_seconds(forecaster, returns):
    """A forecast's tables are computed when they are read, so all of them are."""
    began = time.perf_counter()
    forecaster.update(returns).records()
    return time.perf_counter() - began


if __name__ == "__main__":
    grid, storage, *files = sys.argv[1:]
    forecaster = fhcr_dask.Forecaster.from_grid(grid, before=DAY, storage=storage).fit()
    snapshots = list(map(pd.read_parquet, files))
    gc.freeze()  # or a collection of the libraries' objects would fall into one update or another
    print(json.dumps([update_seconds(forecaster, returns) for returns in snapshots]))
