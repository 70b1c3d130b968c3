import numpy as np
import pandas as pd
import pytest

from fhcr_dask.backtest.trials import Cell
from fhcr_dask.runner.reduce import Reduction
from fhcr_dask.runner.shards import write_shard
from fhcr_dask.store.storage import Storage
from tests.building import write_grid
from tests.runner.test_plan import planned


@pytest.mark.parametrize("order", [(0, 1, 0), (1, 0, 1)])
def test_shards_may_come_twice_and_bring_new_metrics(tmp_path, country, order):
    grid = write_grid(tmp_path, 'methods = ["BIAS", "LIN(v)"]', "trials = 1\nn_known = [1]\ntest_votes = 2")
    study, storage = planned(grid, country)[0], Storage()
    scores = [{"rmse": np.array([1.0, 3.0])}, {"rmse": np.array([4.0, 6.0]), "crps": np.array([7.0, 9.0])}]
    by_group = [np.ones((len(country.group_names), 2))]
    with Reduction(study, storage, tmp_path / "scores.parquet") as reduction:
        for seconds, which in enumerate(order):
            series = study.series[which]
            cells = {(series.key, 1, 1): Cell(2, scores[which], by_group, float(seconds))}
            reduction.add(write_shard(storage, series.folder, cells, {series.key: 0.0}))
            reduction.step()
        reduction.finish()
    np.testing.assert_array_equal(reduction.summary()[["rmse", "crps"]], [[2, np.nan], [5, 8]])
    assert (reduction.groups()["mae"] == 1).all()
    written = pd.read_parquet(tmp_path / "scores.parquet").sort_values("rmse")
    np.testing.assert_array_equal(written[["rmse", "crps"]].T, [[1, 3, 4, 6], [np.nan, np.nan, 7, 9]])
