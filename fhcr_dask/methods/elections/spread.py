"""The errors of a forecast: in each region, and as joint draws for regions, groups and the nation.

On the model's scale, a response's error in a region is

    loadings x N(0, I) + a bias of all open regions + a bias of those in its group + noise

Responses are correlated as their errors in the known regions are. One Student t factor scales each draw,
since the variances are themselves estimates.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array
from scipy.special import stdtr, stdtrit

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.outcome import Outcome
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import DRAWS, Draws, Level
from fhcr_dask.methods.elections.learning import TAILS, Fit
from fhcr_dask.methods.partial.belief import Belief

# Regions that report late differ from the others in ways that no feature shows. In units of a region's noise,
# their bias has a constant part, and a part for each unit by which they are larger in log size.
_BIAS, _BIAS_BY_SIZE, _BIAS_BY_SIZE_WITHOUT_PAST, _MOST_SKEW = 0.1, 0.08, 0.3, 2.5
_MISCORRECTION = 0.17  # the relative error in how far the model departs from a uniform swing
_DRAW_TAILS = 6
_REGION_SCALE = 0.9  # of the Student t, in deviations
_PRIOR_REGIONS = 20  # what the correlation of plain sampling counts for
_WITHIN_DRAWS = 500  # distinct draws of how regions differ within their groups; they recur, with both signs
_CHUNK = 2048  # regions at a time


class _UnitDraws(NamedTuple):
    """Of the open votes in each unit, which is a group or all the regions that have none."""

    change: Array  # DRAWS x units x columns
    turnout: Array  # DRAWS x units x 1
    mean: Array  # units x columns


@cache
def _draw_scales() -> tuple[Array, Array]:
    """Each draw's Student t factor, and its multiple of the gap between two methods."""
    random = np.random.default_rng(0)
    factors = np.sqrt(_DRAW_TAILS / random.chisquare(_DRAW_TAILS, DRAWS // 2))
    gaps = random.standard_normal(DRAWS // 2)
    return np.r_[factors, factors].astype(np.float32), np.r_[gaps, -gaps].astype(np.float32)


def _root(correlation: Array) -> Array:
    """F with unit rows, such that F F' is the nearest true correlation."""
    variances, axes = np.linalg.eigh(correlation)
    root = axes * np.sqrt(np.maximum(variances, 1e-4)) @ axes.T
    return (root / np.linalg.norm(root, axis=1, keepdims=True)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Errors:
    """The `Uncertainty` of one vote."""

    fits: list[Fit]  # one for each column
    turnout: Fit | None
    scale: Outcome
    best: Array  # the model's own prediction
    mean: Array  # that whose errors these are. Where it is another method's, their gap is one more error
    votes: Array  # each region's expected number
    is_open: Array
    panel: Panel

    @cached_property
    def _standing(self) -> Array:
        return np.column_stack([fit.response.stands for fit in self.fits])

    @cached_property
    def _noise(self) -> Array:
        return np.column_stack([fit.noise for fit in self.fits])

    @cached_property
    def _centre(self) -> Array:
        """On the model's scale: with noise around it, shares average to the mean."""
        if not self.scale.is_bounded:
            return self.scale.to_model(self.mean)
        return np.arccos(np.clip((1 - 2 * self.mean) * np.exp(2 * np.minimum(self._noise, 0.01)), -1, 1)) / 2

    @cached_property
    def _gap(self) -> Array:
        if self.best is self.mean:
            return np.zeros_like(self.mean)
        return self.scale.to_model(self.best) - self.scale.to_model(self.mean)

    @cached_property
    def _correlation_root(self) -> Array:
        """Of the columns and, last, the turnout."""
        shares = np.clip(self.best, 0, 0.99) * self._standing if len(self.fits) > 1 else 0 * self.best
        odds, weights = np.sqrt(shares / (1 - shares)), self._standing * self.votes[:, None]
        sampling = np.eye(len(self.fits) + 1)
        sampling[:-1, :-1] = -((odds * weights).T @ odds) / np.maximum(weights.T @ self._standing, 1e-30)
        last = np.zeros(len(self.votes)) if self.turnout is None else self.turnout.surprises
        surprises = np.clip(np.column_stack([*(fit.surprises for fit in self.fits), last]), -3, 3)
        # Each pair is compared where both stand.
        squares = np.square(surprises).T @ (surprises != 0) + _PRIOR_REGIONS
        correlation = (surprises.T @ surprises + _PRIOR_REGIONS * sampling) / np.sqrt(squares * squares.T)
        np.fill_diagonal(correlation, 1)
        return _root(correlation)

    @cached_property
    def _variances(self) -> Array:
        """Regions x columns, filled in as they are asked for."""
        return np.full(self.mean.shape, np.nan)

    def _deviations(self, rows: Array) -> Array:
        """Rows x columns: the scales of Student t errors."""
        missing = rows[np.isnan(self._variances[rows, 0])]
        self._variances[missing] = self._noise[missing] * (1 + 2 * _BIAS**2)
        for column, fit in enumerate(self.fits):
            standing = missing[fit.response.stands[missing]]
            for some in np.split(standing, range(_CHUNK, len(standing), _CHUNK)):
                loadings = fit.loadings(some)
                self._variances[some, column] += np.einsum("rf,rf->r", loadings, loadings)
        return _REGION_SCALE * np.sqrt(self._variances[rows] + np.square(self._gap[rows]))

    def regions(self, levels: Array, rows: Array) -> Array:
        z = self._centre[rows] + stdtrit(TAILS, levels)[:, None, None] * self._deviations(rows)
        return self.scale.to_values(z) * self._standing[rows]

    def leads(self, rows: Array) -> Array:
        """Rows x parties: the chance of coming first, from each party's odds of passing the favourite."""
        z, deviation = self._centre[rows], self._deviations(rows)
        favourite = np.argmax(self.mean[rows], 1)
        top = np.arange(len(rows)), favourite
        root = self._correlation_root[:-1]
        covariance = (root @ root.T)[favourite] * deviation * deviation[top][:, None]
        variance = np.square(deviation) + np.square(deviation[top])[:, None] - 2 * covariance
        passes = stdtr(TAILS, np.minimum(z - z[top][:, None], 0) / np.sqrt(np.maximum(variance, 1e-12)))
        odds = self._standing[rows] * passes / (1 - passes)
        return odds / np.maximum(odds.sum(1, keepdims=True), 1e-300)

    def belief(self) -> Belief:
        everywhere, root = np.arange(len(self.votes)), self._correlation_root[:-1]
        return Belief(
            lambda column: self.fits[column].loadings(everywhere),
            self._noise + np.square(self._gap),
            (root @ root.T).astype(float),
            np.array([self._bias(fit) for fit in self.fits]),
        )

    @cached_property
    def _unit_of(self) -> Array:
        return np.where(self.panel.group_of < 0, len(self.panel.group_names), self.panel.group_of)

    @cached_property
    def _open_votes(self) -> Array:
        """A unit with no open region keeps a trace of its others, for any newcomer's sake."""
        return self.votes * (self.is_open + 1e-9)

    def _averaging(self, factors: Array | float = 1.0) -> Any:
        """Units x regions: takes the mean of `factors` times a value, over the open votes."""
        weights = self._open_votes / np.bincount(self._unit_of, self._open_votes)[self._unit_of] * factors
        return csc_array((weights.astype(np.float32), self._unit_of, np.arange(len(weights) + 1)))

    def _bias(self, fit: Fit) -> float:
        """The deviation of the error that all open regions share."""
        known, skew = fit.known, 0.0
        if len(known):
            sizes = np.log(self.votes)
            skew = np.average(sizes, 0, self._open_votes) - np.average(sizes[known], 0, self.votes[known])
        by_size = _BIAS_BY_SIZE if fit.response.kind in ("party", "new") else _BIAS_BY_SIZE_WITHOUT_PAST
        return np.hypot(_BIAS, by_size * min(abs(skew), _MOST_SKEW)) * np.sqrt(fit.usual_noise)

    def _unit_errors(self, fit: Fit, slopes: Array | float, normals: Array) -> Array:
        """DRAWS / 2 x units, to first order in the regions' errors."""
        average = self._averaging(slopes * fit.response.stands)
        slope, correction = average.sum(1), fit.mean - fit.response.start
        if len(fit.known):
            correction -= np.average(correction[fit.known], 0, self.votes[fit.known])
        misfits = self._bias(fit) * slope, _MISCORRECTION * (average @ correction)
        loadings = np.column_stack([fit.response.means(average) @ fit.factor, *misfits])
        # A symmetric root, so that correlated normals give correlated errors in each unit.
        axes, deviations, _ = np.linalg.svd(loadings, full_matrices=False)
        own = np.sqrt(average.power(2) @ fit.noise + np.square(_BIAS * slope) * fit.usual_noise)
        return (normals[0] @ (axes * deviations).astype(np.float32)) @ axes.T.astype(np.float32) + normals[
            1
        ] * own

    @cached_property
    def _units(self) -> _UnitDraws:
        mean, (factors, gaps) = self._averaging() @ self.mean, _draw_scales()
        shape = (len(self.fits) + 1, 2, DRAWS // 2, len(mean))
        normals = np.random.default_rng(1).standard_normal(shape, np.float32)
        normals = np.tensordot(self._correlation_root, normals, 1)
        slopes = self.scale.slope(self.scale.to_model(self.best))
        errors = np.stack(
            [self._unit_errors(fit, slopes[:, c], normals[c]) for c, fit in enumerate(self.fits)], 2
        )
        errors = np.vstack([errors, -errors]) * factors[:, None, None]
        if self.best is not self.mean:
            errors += gaps[:, None, None] * (self._averaging() @ self.best - mean)
        z = self.scale.to_model(mean.astype(float))
        slope = np.maximum(self.scale.slope(z), 0.02 * self.scale.is_bounded)
        values = self.scale.possible(self.scale.to_values(z + errors / slope))
        turnout = np.ones((DRAWS, len(mean)))
        if self.turnout is not None:
            logs = self._unit_errors(self.turnout, 1.0, normals[-1])
            turnout = np.exp(np.clip(np.vstack([logs, -logs]) * factors[:, None], -3, 3))
        return _UnitDraws(values - mean, turnout[..., None], mean)

    def _nation(self) -> Draws:
        """As a change in the mean."""
        change, turnout, mean = self._units
        weights = np.bincount(self._unit_of, self._open_votes) / self._open_votes.sum()
        drawn = turnout[..., 0] * weights
        total = drawn.sum(1, keepdims=True)
        value = (np.einsum("du,duc->dc", drawn, change) + drawn @ mean) / total
        return Draws((value - weights @ mean)[:, None], total[..., None])

    def draws(self, level: Level, expected: Array) -> Draws:
        if level == "nation":
            change, turnout = self._nation()
        elif level == "groups":
            change, turnout = (draws[:, : len(expected)] for draws in self._units[:2])
        else:
            return self._region_draws(expected)
        return Draws(expected + change, turnout)

    def _region_draws(self, expected: Array) -> Draws:
        """Regions scatter around their unit's draw, and are then scaled to average to it exactly."""
        rows, random = np.flatnonzero(self.is_open), np.random.default_rng(2)
        (change, turnout, mean), (_, gaps) = self._units, _draw_scales()
        root, width = self._correlation_root[:-1], max(len(fit.factor) for fit in self.fits)
        normals = np.tensordot(
            root, random.standard_normal((root.shape[1], width + len(rows), _WITHIN_DRAWS), np.float32), 1
        )
        tails = _REGION_SCALE * np.sqrt(TAILS / random.chisquare(TAILS, (len(rows), _WITHIN_DRAWS)))
        normals[:, width:] *= tails.astype(np.float32)
        values = np.empty((expected.shape[1], len(expected), DRAWS), np.float32)
        values[:] = expected.T[..., None]
        values[:, len(self.votes) :] += self._nation().value.T
        for column, fit in enumerate(self.fits):
            places = np.flatnonzero(fit.response.stands[rows])
            here, average = rows[places], self._averaging()[:, rows[places]]
            unit, part = self._unit_of[here], np.maximum(average.sum(1), 1e-30)[:, None]
            within = fit.loadings(here) @ normals[column, : len(fit.factor)]
            within += np.sqrt(fit.noise[here, None]).astype(np.float32) * normals[column, width + places]
            within -= (average @ within / part)[unit]
            z = np.tile(np.hstack([within, -within]), DRAWS // _WITHIN_DRAWS // 2)
            if self.best is not self.mean:
                gap = self._gap[here, column, None]
                z += (gap - (average @ gap / part)[unit]).astype(np.float32) * gaps
            target = (mean[:, column] + change[..., column]).T.clip(1e-9).astype(np.float32)
            shift = self.scale.to_model(target / part) - self.scale.to_model(mean[:, [column]] / part)
            z += shift.astype(np.float32)[unit] + self._centre[here, column, None].astype(np.float32)
            shares = self.scale.to_values(z) + 1e-9
            values[column, here] = shares * (target / np.maximum(average @ shares, 1e-30))[unit]
        values /= np.maximum(values.sum(0), 1e-30)
        units = np.r_[self._unit_of, np.zeros(len(expected) - len(self.votes), int)]
        return Draws(values.T, turnout[:, units].astype(np.float32))


@dataclass(frozen=True, eq=False)
class SeparateVotes:
    """The `Uncertainty` of a batch of referendums, each forecast apart."""

    votes: list[Errors]

    def regions(self, levels: Array, rows: Array) -> Array:
        return np.concatenate([vote.regions(levels, rows) for vote in self.votes], 2)

    def draws(self, level: Level, expected: Array) -> Draws:
        draws = [vote.draws(level, expected[:, [column]]) for column, vote in enumerate(self.votes)]
        return Draws(*(np.concatenate(parts, 2) for parts in zip(*draws, strict=True)))

    def belief(self) -> Belief:
        beliefs = [vote.belief() for vote in self.votes]
        own, national = (
            np.hstack([each.own for each in beliefs]),
            np.hstack([each.national for each in beliefs]),
        )
        return Belief(lambda column: beliefs[column].loadings(0), own, national=national)
