"""What each part of Best is worth, on training votes alone (change in error without it, in points)."""

from dataclasses import replace

import numpy as np
import tomli_w

import fhcr_dask
from bench.measure import DATA, fresh, swiss
from fhcr_dask.sources.load import load_source
from fhcr_dask.store.storage import Storage
from tests.swiss_day import import_history

WITHOUT = {
    "steps": 0,
    "kernels": 0,
    "half_life": 1e6,
    "limit": 1e6,
    "arcsine": False,
    "smoothing": False,
    "turnout": False,
    "offset": False,
}


def table(folder, panel, metric, **protocol):
    def errors(panel, *methods):
        (folder / "parts.toml").write_text(tomli_w.dumps({"grid": [{"methods": list(methods), **protocol}]}))
        summary = fhcr_dask.submit(folder / "parts.toml", panel=panel, storage=folder / "storage").summary
        return summary.pivot_table(metric, "method", "n_known", sort=False)

    found = errors(panel, "Best", *({"name": "Best", name: value} for name, value in WITHOUT.items()))
    bare = replace(panel, vote_features=np.empty((0, 0)), vote_feature_names=())
    found.loc["Best, with no vote features"] = errors(bare, "Best").iloc[0]
    found.iloc[1:] -= found.iloc[0]
    print(f"{panel.name}, {metric}\n{found.round(2).to_string()}", flush=True)


def main():
    with fresh() as folder:
        table(
            folder,
            swiss(folder).select(slice(231)),
            "rmse",
            test_votes=40,
            trials=20,
            n_known=[1, 10, 100, 1000],
        )
        recent = load_source("recent", Storage(import_history(DATA, folder)[1])).select(slice(-15))
        table(
            folder,
            recent,
            "national_mae",
            test_votes=25,
            trials=20,
            n_known=[50, 500, 1500],
            order="small-first",
        )
