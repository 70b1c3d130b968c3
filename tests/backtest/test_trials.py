"""Scoring a block of trials."""

import gc

from fhcr_dask.backtest.protocol import Backtest, Setting
from fhcr_dask.backtest.trials import run_trials
from fhcr_dask.core.method import Training
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.sources.synthetic import synthetic_country
from tests.building import build


def predictions_in_memory():
    return sum(type(each) is Prediction for each in gc.get_objects())


def test_no_prediction_waits_for_the_garbage_collector():
    panel = synthetic_country(60, 20)
    training = Training(panel.before(17))
    methods = {name: (build(name), [5, 30]) for name in ("RegressICA", "Best")}
    gc.collect()
    gc.disable()
    try:
        before = predictions_in_memory()
        cells, failures = run_trials(Backtest(panel, Setting(3)), lambda _: training, methods, [1, 2])
        assert (len(cells), failures) == (8, {})
        assert predictions_in_memory() == before
    finally:
        gc.enable()
