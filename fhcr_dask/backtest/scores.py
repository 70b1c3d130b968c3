"""The scores of one prediction, for each vote. Errors in shares are in points, and rates in percent."""

import numpy as np

from fhcr_dask.backtest.protocol import Case
from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.method import Training
from fhcr_dask.core.outcome import SHARE
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.core.totals import Totals
from fhcr_dask.decisions.majorities import POPULAR

LEVELS = np.arange(1, 20) / 20
_INTERVALS = {50: (4, 14), 70: (2, 16), 90: (0, 18)}  # places in LEVELS


def score(training: Training, case: Case, prediction: Prediction) -> tuple[Arrays, Array]:
    """Each metric for each vote, and the absolute error of each group (groups x votes)."""
    outcome, truth, totals = (
        training.panel.outcome,
        case.batch.result,
        Totals(training, case.count, prediction),
    )
    nation = truth("nation").value[0]
    scores = {
        "rmse": outcome.rmse(prediction.mean[case.evaluated] - case.answers),
        "national_mae": outcome.total_error(totals.at("nation").estimate - nation, nation)[0],
    }
    by_group = np.empty((0, case.batch.truth.n_votes))
    if training.panel.groups is not None:
        by_group = outcome.total_error(totals.at("groups").estimate - truth("groups").value[0], nation)
        scores["group_mae"] = np.nanmean(by_group, 0)
    if prediction.uncertainty is not None:
        scores |= _quantile_scores(
            totals.region_quantiles(LEVELS, case.evaluated), case.answers, outcome.factor
        )
        national = _quantile_scores(totals.at("nation").quantiles(LEVELS), nation, outcome.factor)
        scores |= {f"national_{name}": value for name, value in national.items()}
    if outcome == SHARE:
        passed = POPULAR.passes(truth)[0]
        scores["national_error"] = 100.0 * (POPULAR.passes(totals.estimates)[0] != passed)
        if prediction.uncertainty is not None:
            scores["brier"] = np.square(POPULAR.chance(totals.draws) - passed)
    return scores, by_group


def _quantile_scores(quantiles: Array, truth: Array, unit: int) -> Arrays:
    """From levels x places x votes. CRPS is twice the pinball loss, integrated over the levels."""
    excess = quantiles - truth
    pinball = np.maximum(excess, 0).sum(0) - np.tensordot(LEVELS, excess, 1)
    scores = {
        f"coverage_{percent}": 100 * ((excess[low] <= 0) & (excess[high] >= 0)).mean(0)
        for percent, (low, high) in _INTERVALS.items()
    }
    scores["width_90"] = unit * (quantiles[-1] - quantiles[0]).mean(0)
    scores["crps"] = unit * 2 * pinball.mean(0) / (len(LEVELS) + 1)
    return scores
