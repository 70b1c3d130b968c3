"""The scores of what a forecast decides: winners, seats and calls."""

import numpy as np

from fhcr_dask.backtest.protocol import Batch, Case
from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.prediction import Level
from fhcr_dask.core.totals import Totals
from fhcr_dask.decisions.calls import Races
from fhcr_dask.decisions.seat_forecast import SeatForecast
from fhcr_dask.decisions.seats import Chamber
from fhcr_dask.decisions.winners import NOBODY, first_chances, leaders

SURE = 0.99
_CALLED: dict[Level, str] = {
    "nation": "national_called",
    "groups": "groups_called",
    "regions": "regions_called",
}


def winner_scores(batch: Batch, totals: Totals) -> dict[str, float]:
    """Where parties truly tie, either is right. Only a region with votes still out can be a sure one."""
    scores = {
        "national_error": 100.0 * _is_wrong(batch, "nation", totals.at("nation").estimate).sum(),
        "wrong_winners": _is_wrong(batch, "regions", totals.final_values(totals.open_mean)).sum(),
    }
    if totals.prediction.uncertainty is not None:
        chances = first_chances(totals, "regions")
        is_sure = (chances >= SURE).any(1) & totals.count.is_open
        scores["sure_winners"] = is_sure.sum()
        scores["wrong_sure_winners"] = (
            _is_wrong(batch, "regions", chances) & is_sure[: len(batch.present)]
        ).sum()
    return scores


def _is_wrong(batch: Batch, level: Level, forecast: Array) -> Array:
    is_leader = batch.once(_true_leaders, level)
    named = forecast[: len(is_leader)].argmax(1)
    return ~is_leader[np.arange(len(named)), named]


def _true_leaders(batch: Batch, level: Level) -> Array:
    """Where no vote was cast, no answer is wrong."""
    is_leader = leaders(batch.result(level).value[0])
    return is_leader | ~is_leader.any(1, keepdims=True)


def seat_scores(batch: Batch, forecast: SeatForecast, has_intervals: bool) -> dict[str, float]:
    """Intervals are scored for the parties that win a seat or were thought able to."""
    truth = batch.once(_true_seats)
    scores = {"seat_error": np.abs(forecast.seats - truth).sum() / 2}
    if has_intervals:
        columns = forecast.parties()
        contends = (truth > 0) | (columns["seats_high"] > 0)
        low, high, truth = columns["seats_low"][contends], columns["seats_high"][contends], truth[contends]
        scores["seat_coverage_90"] = 100 * ((low <= truth) & (truth <= high)).mean()
        scores["seat_width_90"] = (high - low).mean()
    return scores


def _true_seats(batch: Batch) -> Array:
    assert batch.law is not None and batch.truth.parties is not None
    return Chamber(batch.law, batch.truth.parties, has_counts=batch.truth.valid is not None).decide(
        batch.result
    )[0]


def call_scores(case: Case, races: Races, levels: tuple[Level, ...]) -> Arrays:
    """How many races are called wrongly at this stage, and the percentage of each kind called rightly."""
    batch = case.batch
    scores = {"wrong_calls": np.zeros(batch.truth.n_votes)}
    for level in levels:
        truth, is_held = races.winners(batch.result, level), ~np.isnan(batch.result(level).value[0]).all(1)
        called = races.called(level, batch.setting.call_at)[: len(truth)][is_held]
        is_made, is_right = called != NOBODY, called == truth[is_held]
        scores["wrong_calls"] += (is_made & ~is_right).sum(0)
        if level == "groups":
            scores["wrong_group_calls"] = (is_made & ~is_right).sum(0)
        scores[_CALLED[level]] = 100 * (is_made & is_right).mean(0)
    return scores
