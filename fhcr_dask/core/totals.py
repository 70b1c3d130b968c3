"""Adding up a count: each total is the votes counted plus those still out.

    total = (counted amount + open weight x open mean) / (counted weight + open weight)

So an interval never leaves what the open votes allow, and shrinks to the count.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from fhcr_dask.core.arrays import Array, Memo
from fhcr_dask.core.count import LEAST_STATED, UNSTATED_PART, Count, State
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import DRAWS, Draws, Level, Prediction
from fhcr_dask.core.turnout import expected_turnout, sizes

INTERVAL = np.array([0.05, 0.95])
OFFSET_FADES_BELOW = 0.03  # of the votes still out, so that a full count is reported as it is
_LEAST_OUT = 0.02  # of its counted votes: what a partly counted region has still to come


class Result(NamedTuple):
    """Possible final results at one level: draws x sums x columns. A sum with no votes is NaN."""

    value: Array
    weight: Array


Results = Callable[[Level], Result]


@dataclass(frozen=True, eq=False)
class Doubt:
    """A source of error that the method does not know of."""

    change: Array  # places x columns: how it would move each final value
    chance: float | None = None  # that it does; None for a normal error of which `change` is one deviation


def members(level: Level, group: Array, n_groups: int) -> Any:
    """Sums x places, of ones and zeros."""
    if level == "regions":
        group, n_groups = np.arange(len(group)), len(group)
    if level == "nation" or not n_groups:
        return np.ones((int(level == "nation"), len(group)))
    from scipy.sparse import csc_array

    inside = group >= 0
    starts = np.r_[0, inside.cumsum()]
    return csc_array((np.ones(starts[-1]), group[inside], starts), (n_groups, len(group)))


def _ratio(amount: Array, weight: Array, out: Array | None = None) -> Array:
    return np.divide(amount, np.where(weight > 0, weight, np.nan), out=out)


def summed(panel: Panel, level: Level) -> Result:
    """The final sums of the panel's regions, as a single draw."""
    weights = panel.valid if panel.valid is not None else sizes(panel)[:, None]
    if panel.valid is None and panel.past_weights is not None:  # no vote is weighed as a later one was
        weights = np.where(np.isnan(panel.past_weights), weights, panel.past_weights)
    weights = np.where(panel.present, weights, 0)[:, panel.column_votes]
    add = members(level, panel.group_of, len(panel.group_names))
    weight = add @ weights
    return Result(_ratio(add @ (weights * np.nan_to_num(panel.values)), weight)[None], weight[None])


def true_result(panel: Panel, level: Level) -> Result:
    """The same, with the official national result where there is one."""
    value, weight = summed(panel, level)
    if level == "nation" and panel.official is not None:
        value = np.where(np.isnan(panel.official), value, panel.official)
    return Result(value, weight)


class Ledger(Memo):
    """Each place's votes, counted and still out. Methods that forecast no turnout share one."""

    def __init__(
        self, count: Count, training: Training, expected: Array | None = None, out: Array | None = None
    ) -> None:
        self.group, self.n_groups = count.group, len(training.panel.group_names)
        if expected is None:
            expected = count.evidence.once(expected_turnout, training)
        if newcomers := len(count.state) - count.n_regions:
            expected = np.vstack([expected, np.tile(np.median(expected, 0), (newcomers, 1))])
        has_votes = count.has_votes[:, None]
        is_partial = (count.state == State.PARTIAL)[:, None]
        stated = np.where(is_partial, np.nan if count.part is None else count.part[:, None], 1)
        if count.valid is None:
            self.counted = np.where(has_votes, expected * np.nan_to_num(stated, nan=UNSTATED_PART), 0)
        else:
            self.counted = np.where(has_votes, count.valid, 0)
            if is_partial.any():
                expected = np.where(
                    is_partial & (stated >= LEAST_STATED), _ratio(self.counted, stated), expected
                )
        self.amount, rows = np.zeros(count.values.shape), np.flatnonzero(count.has_votes)
        self.amount[rows] = self.counted.take(rows, 0) * count.values.take(rows, 0)
        self.out = np.maximum(expected - self.counted, _LEAST_OUT * self.counted) * count.is_open[:, None]
        if out is not None:
            self.out = np.vstack([out, np.broadcast_to(self.out, (len(self.out), out.shape[1]))[len(out) :]])

    def sums(self, level: Level) -> tuple[Any, Array, Array, Array]:
        """`members`, and each sum's counted amount, counted weight and open weight."""
        add = members(level, self.group, self.n_groups)
        return add, add @ self.amount, add @ self.counted, add @ self.out


class Totals(Memo):
    """The regions, the groups and the nation, from a count and a method's prediction of the rest."""

    def __init__(
        self, training: Training, count: Count, prediction: Prediction, doubts: Sequence[Doubt] = ()
    ) -> None:
        self.count, self.prediction, self.doubts = count, prediction, doubts
        self.training, self.outcome = training, training.panel.outcome
        own = (prediction.weights, prediction.out)
        self.ledger = count.once(Ledger, training) if own[0] is None else Ledger(count, training, *own)

    def at(self, level: Level) -> "Total":
        return self.once(Total, level)

    def estimates(self, level: Level) -> Result:
        """The forecast, as a single draw."""
        total = self.at(level)
        return Result(total.estimate[None], total.weight[None])

    def draws(self, level: Level) -> Result:
        return self.at(level).draws

    @cached_property
    def open_mean(self) -> Array:
        """Places x columns. A newcomer is expected to vote as its group does or, without one, the nation."""
        mean, count = self.prediction.mean, self.count
        if len(mean) == len(count.state):
            return mean
        weights = (self.ledger.counted + self.ledger.out)[: len(mean)]
        nation = np.average(mean, 0, np.broadcast_to(weights, mean.shape))
        add = members("groups", count.group[: len(mean)], self.ledger.n_groups)
        guesses = np.vstack([_ratio(add @ (weights * mean), add @ weights), nation])
        return np.vstack([mean, np.where(np.isnan(guesses), nation, guesses)[count.group[len(mean) :]]])

    @cached_property
    def open_amount(self) -> Array:
        return self.ledger.out * self.open_mean

    def final_values(self, open_mean: Array, rows: Array | slice = slice(None)) -> Array:
        """Of places, if their votes still out have this mean. An absent place is NaN."""
        ledger, places = self.ledger, np.arange(len(self.count.state))[rows]
        state = self.count.state[places]
        if (state == State.OPEN).all():
            return open_mean
        values = open_mean.copy()
        reported = np.flatnonzero(state != State.OPEN)
        values[..., reported, :] = self.count.values.take(places[reported], 0)
        growing = reported[(ledger.out.take(places[reported], 0) > 0).any(1)]
        amount, counted, out = (part[places[growing]] for part in (ledger.amount, ledger.counted, ledger.out))
        values[..., growing, :] = _ratio(amount + out * open_mean[..., growing, :], counted + out)
        return values

    def region_quantiles(self, levels: Array, rows: Array) -> Array:
        """Levels x rows x columns, for places in any state."""
        assert self.prediction.uncertainty is not None
        may_change = self.count.is_open[rows] | self.ledger.out[rows].any(1)
        is_modelled = may_change & (rows < self.count.n_regions)
        centre = self.open_mean[rows]
        quantiles = np.repeat(centre[None], len(levels), 0)
        if is_modelled.any():
            quantiles[:, is_modelled] = self.prediction.uncertainty.regions(levels, rows[is_modelled])
        quantiles = self.final_values(self.outcome.clipped(quantiles, quantiles), rows)
        if (spread := self.prediction.out_spread) is not None and spread.any():
            spread = np.pad(spread, ((0, len(self.count.state) - len(spread)), (0, 0)))[rows]
            quantiles = self.outcome.clipped(
                _stretched(quantiles, self.final_values(centre, rows), levels, spread)
            )
        if not self.doubts:
            return quantiles
        return self.outcome.clipped(self._widened(quantiles, self.final_values(centre, rows), levels, rows))

    def _widened(self, quantiles: Array, centre: Array, levels: Array, rows: Array) -> Array:
        """Normal errors add in quadrature. For any other doubt, an interval spans both of its readings."""
        deviations = _deviations(levels)
        side, reach = np.sign(deviations), np.abs(quantiles - centre)
        variance = sum(np.square(doubt.change[rows]) for doubt in self.doubts if doubt.chance is None)
        reach = np.sqrt(np.square(reach) + np.square(deviations) * variance)
        for doubt in self.doubts:
            if doubt.chance is not None:
                reach += np.maximum(side * doubt.change[rows], 0)
        return centre + side * reach


def _deviations(levels: Array) -> Array:
    return np.array([NormalDist().inv_cdf(level) for level in levels.tolist()])[:, None, None]


def _stretched(quantiles: Array, centre: Array, levels: Array, spread: Array) -> Array:
    """For a log-normal number of votes still out: a far quantile takes both more votes and a larger lean."""
    return centre + (quantiles - centre) * np.exp(spread * (0.7 * np.abs(_deviations(levels)) - spread / 2))


class Total:
    """The sums of one level. Each figure is sums x columns."""

    def __init__(self, totals: Totals, level: Level) -> None:
        # Holding `totals`, which holds this, would leave every forecast's draws to the garbage collector.
        self._level, self._outcome, self._ledger = level, totals.outcome, totals.ledger
        self._uncertainty, self._doubts = totals.prediction.uncertainty, totals.doubts
        self._add, self._amount, self._counted, self._out = totals.ledger.once(Ledger.sums, level)
        self.weight = self._counted + self._out
        self.part_out = _ratio(self._out, self.weight)
        out = totals.ledger.out
        is_one_product = level == "nation" and out.shape[1] == 1
        open_amount = out.T @ totals.open_mean if is_one_product else self._add @ totals.open_amount
        self.open_mean = open_amount / np.where(self._out > 0, self._out, 1)
        if level == "nation" and totals.prediction.offset is not None:
            self.open_mean = totals.outcome.possible(
                self.open_mean + self._offset(totals.prediction.offset, totals.count)
            )
        self.estimate = self._with(Draws(self.open_mean)).value

    def _offset(self, offset: Array, count: Count) -> Array:
        """As a change in the votes still out. It stands for newcomers, so it gives way as they report."""
        newcomers = count.is_open[count.n_regions :]
        return (
            offset * (newcomers.mean() if len(newcomers) else 1) / np.fmax(self.part_out, OFFSET_FADES_BELOW)
        )

    def _with(self, draws: Draws) -> Result:
        out = self._out * draws.turnout
        weight = self._counted + out
        amount = out * self._outcome.possible(draws.value)
        amount += self._amount
        return Result(_ratio(amount, weight, out=amount), weight)

    @property
    def tally(self) -> Array:
        """Of the votes counted so far."""
        return _ratio(self._amount, self._counted)

    def open_error(self, truth: Array) -> Array:
        """The error in the mean of the votes still out that leads to this result. NaN if none is out."""
        return _ratio(truth - self.estimate, self.part_out)

    def places(self, which: Array) -> Array:
        """How many of these places each sum has."""
        return (self._add @ which.astype(float)).astype(int)

    def moved_by(self, doubt: Doubt) -> Array:
        ledger = self._ledger
        return _ratio(self._add @ ((ledger.counted + ledger.out) * doubt.change), self.weight)

    @cached_property
    def draws(self) -> Result:
        assert self._uncertainty is not None
        value, weight = self._with(self._uncertainty.draws(self._level, self.open_mean))
        if self._doubts:
            changes = np.stack([self.moved_by(doubt) for doubt in self._doubts])
            value = value + np.tensordot(doubt_sizes(self._doubts), changes, 1)
            value = self._outcome.possible(value, value)
        return Result(value, np.broadcast_to(weight, value.shape))

    def quantiles(self, levels: Array) -> Array:
        """Levels x sums x columns."""
        ranks = np.clip(np.round(levels * DRAWS - 0.5).astype(int), 0, DRAWS - 1)
        draws = self.draws.value
        return (draws if (draws[1:] >= draws[:-1]).all() else np.sort(draws, 0))[ranks]


def doubt_sizes(doubts: Sequence[Doubt]) -> Array:
    """Draws x doubts: the multiple of each doubt's change that a draw holds, at every level."""
    return np.stack([_doubt_draws(number, doubt.chance) for number, doubt in enumerate(doubts)], 1)


def _doubt_draws(number: int, chance: float | None) -> Array:
    uniform, normal = _noise(number)
    return normal if chance is None else (uniform < chance).astype(float)


@cache
def _noise(number: int) -> tuple[Array, Array]:
    random = np.random.default_rng([1, number])
    return random.random(DRAWS), random.standard_normal(DRAWS)
