"""The scores of one prediction, for each vote. Errors in shares are in points, and rates in percent."""

from collections.abc import Sequence

import numpy as np

from fhcr_dask.backtest.decided import call_scores, seat_scores, winner_scores
from fhcr_dask.backtest.protocol import Case
from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.method import Training
from fhcr_dask.core.outcome import COMPOSITION, LARGE_PARTY, SHARE
from fhcr_dask.core.prediction import Level, Prediction
from fhcr_dask.core.totals import Doubt, Totals
from fhcr_dask.decisions.calls import Races
from fhcr_dask.decisions.majorities import POPULAR
from fhcr_dask.decisions.seat_forecast import SeatForecast

LEVELS = np.arange(1, 20) / 20
_OPEN_BELOW = 0.99  # of a group's final votes
_INTERVALS = {50: (4, 14), 70: (2, 16), 90: (0, 18)}  # places in LEVELS


def score(
    training: Training, case: Case, prediction: Prediction, doubts: Sequence[Doubt] = ()
) -> tuple[Arrays, Array]:
    """Each metric for each vote, and the absolute error of each group (groups x votes)."""
    outcome, truth = training.panel.outcome, case.batch.result
    totals, nation = Totals(training, case.count, prediction, doubts), truth("nation").value[0]
    scores = {
        "rmse": outcome.rmse(
            totals.final_values(prediction.mean[case.evaluated], case.evaluated) - case.answers
        ),
        "national_mae": outcome.total_error(totals.at("nation").estimate - nation, nation)[0],
    }
    by_group = np.empty((0, case.batch.truth.n_votes))
    if training.panel.groups is not None:
        by_group = outcome.total_error(totals.at("groups").estimate - truth("groups").value[0], nation)
        scores["group_mae"] = np.nanmean(by_group, 0)
    if prediction.uncertainty is not None:
        scores |= _interval_scores(case, totals, nation)
        if case.screened is not None and training.panel.groups is not None:
            scores |= _open_group_scores(case, totals, nation)
    if outcome == SHARE:
        scores |= _referendum_scores(case, totals)
    elif outcome == COMPOSITION:
        scores |= _election_scores(case, totals)
    return scores, by_group


def _referendum_scores(case: Case, totals: Totals) -> Arrays:
    passed = POPULAR.passes(case.batch.result)[0]
    scores = {"national_error": 100.0 * (POPULAR.passes(totals.estimates)[0] != passed)}
    if totals.prediction.uncertainty is not None:
        scores["brier"] = np.square(POPULAR.chance(totals.draws) - passed)
        # Drawing the groups of many votes, in every trial, would take longer than the method does.
        with_groups = case.batch.setting.order == "snapshots" and totals.ledger.n_groups
        scores |= call_scores(case, Races(totals), ("nation", "groups") if with_groups else ("nation",))
    return scores


def _election_scores(case: Case, totals: Totals) -> Arrays:
    batch, has_intervals = case.batch, totals.prediction.uncertainty is not None
    assert batch.truth.parties is not None
    figures, seats = winner_scores(batch, totals), None
    if batch.law is not None:
        seats = SeatForecast(batch.law, totals, batch.truth.parties)
        figures |= seat_scores(batch, seats, has_intervals)
    scores = {name: np.array([figure], float) for name, figure in figures.items()}
    if has_intervals:
        levels: tuple[Level, ...] = (
            ("nation", "groups", "regions") if totals.ledger.n_groups else ("nation", "regions")
        )
        scores |= call_scores(case, Races(totals, seats=seats), levels)
    return scores


def _interval_scores(case: Case, totals: Totals, nation: Array) -> Arrays:
    regions, answers = totals.region_quantiles(LEVELS, case.evaluated), case.answers
    national = totals.at("nation").quantiles(LEVELS)
    if totals.outcome == COMPOSITION:  # one vote, whose places are the parties that count
        stands, is_large = ~np.isnan(answers), nation >= LARGE_PARTY
        regions, answers = regions[:, stands, None], answers[stands, None]
        national, nation = national[:, is_large, None], nation[is_large, None]
    unit = totals.outcome.factor
    of_nation = _quantile_scores(national, nation, unit)
    return _quantile_scores(regions, answers, unit) | {
        f"national_{name}": of_nation[name] for name in of_nation
    }


def _open_group_scores(case: Case, totals: Totals, nation: Array) -> Arrays:
    """Of one vote, over the groups that truly have votes still out; once there is none, over all."""
    (value,), (weight,) = case.batch.result("groups")
    _, _, counted, _ = totals.ledger.sums("groups")
    is_scored = ~np.isnan(value) & (nation >= LARGE_PARTY if totals.outcome == COMPOSITION else True)
    if (is_open := is_scored & (counted < _OPEN_BELOW * weight)).any():
        is_scored = is_open
    quantiles = totals.at("groups").quantiles(LEVELS)[:, is_scored, None]
    scores = _quantile_scores(quantiles, value[is_scored, None], totals.outcome.factor)
    return {f"group_{name}": scores[name] for name in ("coverage_90", "width_90")}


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
