"""Forecasting valid votes: a factor model of their logarithm, with an effect for each group.

log valid = centre + factors scores + noise
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.panel import Panel
from fhcr_dask.methods.best.places import normal_scores
from fhcr_dask.methods.shared.conditioning import Factors

_FACTORS, _MOST_GROUPS = 10, 100
_CENTRE_HALF_LIVES, _PATTERN_HALF_LIFE = (0.3, 1.5, 4, 12), 15  # in voting days
_LIMIT = 4  # deviations, beyond which a count is taken for a slip
_VALUE_EFFECT, _TRAIT_EFFECT = 0.6, 0.2  # in typical errors
_FREEDOM = 8
_ALIGNED = 0.2  # of the open regions' noise may go with their values, in ways that the known do not show


@dataclass(frozen=True, eq=False)
class Turnout:
    centre: Array  # empty without counts
    factors: Array
    noise: Array


NO_TURNOUT = Turnout(np.empty(0), np.empty((0, 0)), np.empty(0))


class TurnoutPosterior:
    """The valid votes of all regions, given those that the known ones have reported."""

    def __init__(self, turnout: Turnout, evidence: Evidence) -> None:
        self.turnout, self.evidence = turnout, evidence
        usual = np.exp(turnout.centre)[:, None]
        self.counted = known = evidence.known[:0] if evidence.valid is None else evidence.known
        valid = np.empty((0, 1)) if evidence.valid is None else evidence.valid
        moved = np.log(np.where(valid > 0, valid, usual[known]) / usual[known])
        loadings, noise = turnout.factors[known], turnout.noise[known, None]
        self.factors = Factors.beside_noise(loadings, noise[:, 0])
        fitted, reach = loadings @ self.factors.scores(moved), _LIMIT * np.sqrt(noise)
        moved = np.clip(moved, fitted - reach, fitted + reach)
        self.expected = usual * np.exp(
            turnout.factors @ self.factors.scores(moved)
        )  # regions x votes, or x 1
        distance = (moved * self.factors.solve(moved, moved / noise)).sum(0)
        self.volatility = np.sqrt((_FREEDOM + np.maximum(distance, 0)) / (_FREEDOM + len(known)))

    @cached_property
    def _weights(self) -> Array:
        weights = np.broadcast_to(self.expected, (self.evidence.n_regions, self.evidence.n_votes)).copy()
        if self.evidence.valid is not None:
            weights[self.counted] = self.evidence.valid
        weights[self.evidence.absent] = 0
        return weights

    def deviation(self, values: Array, members: Any) -> Array:
        """Sums x votes: the error in the mean of the open votes that would move a total as turnout may.

        A region whose log turnout is off by d moves its total by d weight (value - total) / all weight.
        """
        weights = self._weights
        totals = members @ (weights * values) / np.maximum(members @ weights, 1e-300)
        leverage = weights * (values - members.T @ totals)
        leverage[self.counted] = 0
        variance = members @ (np.square(leverage) * self.turnout.noise[:, None])
        variance += np.square(
            _ALIGNED * (members @ (np.abs(leverage) * np.sqrt(self.turnout.noise[:, None])))
        )
        for vote, column in enumerate(leverage.T):
            by_factor = (members * column) @ self.turnout.factors @ self.factors.root
            variance[:, vote] += np.square(by_factor).sum(1)
        still_out = weights.copy()
        still_out[self.evidence.known] = 0
        still_out = members @ still_out
        return self.volatility * np.sqrt(variance) / np.where(still_out > 0, still_out, np.inf)


def fit_turnout(panel: Panel, usual: Array, values: Array, traits: Array) -> Turnout:
    """The regions' usual `values` and a few `traits` may tell who turns out, even if they never have."""
    rate, electorate = _daily_rates(panel)
    counted = ~np.isnan(rate)
    weight = 0.5 ** (np.arange(rate.shape[1])[::-1] / _PATTERN_HALF_LIFE)
    importance = usual / (usual + np.median(usual) + 1e-9)
    departures = np.nan_to_num(rate - _forecasts(rate, _PATTERN_HALF_LIFE)[:, -1:])
    level = departures.sum(0) / np.maximum(counted.sum(0), 1)
    relative = rate - level

    def mean_error(forecasts: Array) -> float:
        return importance @ np.nan_to_num(np.abs(relative - forecasts[:, :-1])) @ weight

    forecasts = min((_forecasts(relative, half_life) for half_life in _CENTRE_HALF_LIVES), key=mean_error)
    centre = np.where(counted.any(1), forecasts[:, -1] + np.log(electorate), np.log(np.maximum(usual, 1e-3)))

    # The errors of forecasts from earlier days alone, which leaves out the first day.
    root = np.sqrt(weight[1:] / weight[1:].sum())
    errors = (relative - forecasts[:, :-1])[:, 1:]
    rest, level = np.nan_to_num(errors) * root, level[1:] * root
    typical = np.sqrt(importance @ np.square(rest).sum(1) / (importance.sum() or 1)) or 0.05
    # Every count may also be off by one common ratio, however steady the past was.
    columns = [np.full(len(rate), 0.1), *(_TRAIT_EFFECT * typical * normal_scores(traits).T)]
    columns.append(_VALUE_EFFECT * typical * (values - values.mean()) / (values.std() or 1))
    if (strength := np.linalg.norm(level)) > 1e-9:
        response = rest @ level / strength * (len(root) > 3)
        columns.append(strength + response)
        rest -= np.outer(response, level / strength)
    directions = np.linalg.eigh((rest.T * importance) @ rest)[1][:, ::-1][:, : min(_FACTORS, len(root) // 6)]
    columns += list((rest @ directions).T)
    rest -= rest @ directions @ directions.T
    if 0 < len(panel.group_names) <= _MOST_GROUPS:
        members = panel.membership == np.arange(len(panel.group_names))[:, None]
        effects = members @ rest / members.sum(1, keepdims=True)
        columns += list(members * np.sqrt(np.square(effects).sum(1, keepdims=True) + typical**2 / 10))
    noise = np.square(rest).sum(1) / np.maximum(~np.isnan(errors) @ root**2, 1e-2)
    return Turnout(centre, np.column_stack(columns), noise + np.median(noise) + typical**2 / 10 + 1e-6)


def _daily_rates(panel: Panel) -> tuple[Array, Array]:
    """Log valid votes over the electorate (regions x days, NaN without any), and the last electorate."""
    assert panel.valid is not None
    counted = panel.valid > 0
    electorate = np.ones_like(panel.valid) if panel.eligible is None else _carried(panel.eligible)
    rate = np.log(np.where(counted, panel.valid / electorate, 1))
    firsts = np.arange(panel.n_votes) if panel.dates is None else np.unique(panel.dates, return_index=True)[1]
    sums, votes = (np.add.reduceat(cells, firsts, 1, float) for cells in (rate, counted))
    return sums / np.where(votes > 0, votes, np.nan), electorate[:, -1]


def _forecasts(cells: Array, half_life: float) -> Array:
    """For each day and the next, the fading average of the days before it; NaN if there is none."""
    forecasts = np.full((len(cells), cells.shape[1] + 1), np.nan)
    weight = np.zeros(len(cells))
    for day, column in enumerate(cells.T):
        before, given = forecasts[:, day], ~np.isnan(column)
        weight = weight * 0.5 ** (1 / half_life) + given
        moved = np.nan_to_num(before) + (column - np.nan_to_num(before)) / np.maximum(weight, 1)
        forecasts[:, day + 1] = np.where(given, moved, before)
    return forecasts


def _carried(eligible: Array) -> Array:
    """Gaps take the last number before them or else the first after; a region with none gets ones."""
    given = eligible > 0
    source = np.maximum.accumulate(np.where(given, np.arange(given.shape[1]), given.argmax(1)[:, None]), 1)
    return np.where(given.any(1, keepdims=True), np.take_along_axis(eligible, source, 1), 1)
