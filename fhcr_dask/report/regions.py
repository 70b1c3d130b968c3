"""Each region's error under one configuration. Shards do not hold it, so a few trials are run again."""

import numpy as np
import pandas as pd

from fhcr_dask.core.method import Part
from fhcr_dask.core.orders import trial_draws
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.threads import one_thread
from fhcr_dask.core.totals import Totals
from fhcr_dask.runner.study import Study
from fhcr_dask.store.models import StoredTraining
from fhcr_dask.store.storage import Storage

MOST_BYTES = 2e9


def regional_errors(study: Study, storage: Storage, key: str, n_known: int, trials: range) -> pd.DataFrame:
    """The RMSE of each region over the test votes, in the trials in which it had not reported."""
    panel, series = study.panel, study.by_key[key]
    backtest = study.backtests[series.setting]
    model, (squares, counts) = series.configuration.model, np.zeros((2, panel.n_regions))
    if (memory := _memory(model, panel)) > MOST_BYTES:
        raise MemoryError(
            f"it needs {memory / 1e9:.1f} GB, and the limit outside a worker is {MOST_BYTES / 1e9:g}"
        )
    everywhere = np.arange(panel.n_regions)
    with one_thread():
        for n_train in backtest.batches:
            training = StoredTraining(panel.before(n_train), storage)
            for _, draw in trial_draws(series.setting.seed, panel.n_regions, trials):
                for case in backtest.cases(training, draw, [n_known]):
                    prediction = training.predict(model, case.evidence)
                    final = Totals(training, case.count, prediction).final_values(prediction.mean, everywhere)
                    miss = final - case.batch.truth.values
                    miss[case.evidence.known] = np.nan
                    squares += np.nansum(np.square(miss), 1)
                    counts += np.isfinite(miss).sum(1)
    columns = {"region": panel.regions, "name": panel.region_names, "group": panel.groups}
    if panel.coordinates is not None:
        columns |= {"x": panel.coordinates[:, 0], "y": panel.coordinates[:, 1]}
    with np.errstate(invalid="ignore"):
        columns["rmse"] = panel.outcome.factor * np.sqrt(squares / counts)
    return pd.DataFrame({name: column for name, column in columns.items() if column is not None})


def _memory(part: Part, panel: Panel) -> float:
    return max([part.memory(panel), *(_memory(inner, panel) for inner in part.parts())])
