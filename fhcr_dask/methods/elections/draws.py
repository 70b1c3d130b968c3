"""Joint draws of a forecast's errors.

They are drawn for units: the groups, and one more for any regions that have none. The nation is the sum of
the units, and regions scatter around theirs. One Student t factor scales each draw, since the variances are
themselves estimates. The second half of the draws mirrors the first.
"""

from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import DRAWS, Draws
from fhcr_dask.methods.elections.errors import BIAS, REGION_SCALE, Errors
from fhcr_dask.methods.elections.learning import TAILS, Predictive
from fhcr_dask.methods.shared.scatter import WITHIN_DRAWS, correlated, recurring

_MISCORRECTION = 0.17  # the relative error in how far the model departs from a uniform swing
_DRAW_TAILS = 6
_LEAST_SLOPE, _LEAST_SHARE = 0.02, 1e-9


def _single(array: Array) -> Array:
    return array.astype(np.float32)


@cache
def _draw_factors() -> tuple[Array, Array]:
    """Each draw's Student t factor, and its multiple of the gap between two methods."""
    random = np.random.default_rng(0)
    factors = np.sqrt(_DRAW_TAILS / random.chisquare(_DRAW_TAILS, DRAWS // 2))
    gaps = random.standard_normal(DRAWS // 2)
    return _single(np.r_[factors, factors]), _single(np.r_[gaps, -gaps])


class JointDraws:
    """Of the votes still out."""

    def __init__(self, errors: Errors, panel: Panel) -> None:
        self._errors, self._scale = errors, errors.scale
        self._unit = np.where(panel.group_of < 0, len(panel.group_names), panel.group_of)
        self._unit_votes = np.bincount(self._unit, errors.open_votes)
        self._mean = self._averaging() @ errors.mean

    def _averaging(self, factors: Array | float = 1.0) -> Any:
        """Units x regions: takes the mean of `factors` times a value, over the open votes."""
        weights = factors * self._errors.open_votes / self._unit_votes[self._unit]
        return csc_array((_single(weights), self._unit, np.arange(len(weights) + 1)))

    def _unit_errors(self, fit: Predictive, slopes: Array | float, normals: Array) -> Array:
        """DRAWS x units, to first order in the regions' errors."""
        average = self._averaging(slopes * fit.response.stands)
        slope, correction = average.sum(1), fit.mean - fit.response.start
        if len(fit.known):
            correction -= np.average(correction[fit.known], 0, self._errors.votes[fit.known])
        misfits = self._errors.bias(fit) * slope, _MISCORRECTION * (average @ correction)
        loadings = np.column_stack([fit.response.means(average) @ fit.factor, *misfits])
        # A symmetric root, so that correlated normals give correlated errors in each unit.
        axes, deviations, _ = np.linalg.svd(loadings, full_matrices=False)
        shared = normals[0] @ _single(axes * deviations) @ _single(axes.T)
        own = np.sqrt(average.power(2) @ fit.noise + np.square(BIAS * slope) * fit.usual_noise)
        half = shared + normals[1] * _single(own)
        return np.vstack([half, -half]) * _draw_factors()[0][:, None]

    @cached_property
    def units(self) -> Draws:
        """As changes in each unit's mean."""
        errors, scale = self._errors, self._scale
        normals = correlated(
            np.random.default_rng(1), errors.correlation_root, 2, DRAWS // 2, len(self._mean)
        )
        slopes = scale.slope(scale.to_model(errors.best)).T
        change = np.stack(list(map(self._unit_errors, errors.fits, slopes, normals)), 2)
        if errors.best is not errors.mean:
            change += _draw_factors()[1][:, None, None] * _single(
                self._averaging() @ errors.best - self._mean
            )
        if scale.is_bounded:  # through the arcsine, so that wide errors bend at zero and one
            z = _single(scale.to_model(self._mean))
            values = scale.to_values(z + change / np.maximum(scale.slope(z), _LEAST_SLOPE))
            change = scale.possible(values, values) - _single(self._mean)
        logs = np.zeros(change.shape[:2])
        if errors.turnout is not None:
            logs += np.clip(self._unit_errors(errors.turnout, 1.0, normals[-1]), -3, 3)
        return Draws(change, np.exp(logs)[..., None])

    @cached_property
    def nation(self) -> Draws:
        """As changes in the mean."""
        change, turnout = self.units
        weights = self._unit_votes / self._unit_votes.sum()
        drawn = np.asarray(turnout)[..., 0] * weights
        total = drawn.sum(1, keepdims=True)
        value = ((_single(drawn)[:, None] @ change)[:, 0] + drawn @ self._mean) / total
        return Draws((value - weights @ self._mean)[:, None], total[..., None])

    def regions(self, expected: Array) -> Draws:
        """Of an election. Any newcomers, which follow the regions in `expected`, move with the nation."""
        errors, random, n_regions = self._errors, np.random.default_rng(2), len(self._unit)
        rows, root = np.flatnonzero(errors.is_open), errors.correlation_root[:-1]
        scores = correlated(random, root, max(len(fit.factor) for fit in errors.fits), WITHIN_DRAWS)
        noise = correlated(random, root, len(rows), WITHIN_DRAWS)
        noise *= _single(REGION_SCALE * np.sqrt(TAILS / random.chisquare(TAILS, noise.shape[1:])))

        values = np.repeat(_single(expected.T)[..., None], DRAWS, 2)
        values[:, n_regions:] += self.nation.value.T
        for column, fit in enumerate(errors.fits):
            stands = fit.response.stands[rows]
            here = rows[stands]
            scatter = fit.loadings(here) @ scores[column, : len(fit.factor)]
            scatter += _single(np.sqrt(fit.noise[here, None])) * noise[column, stands]
            values[column, here] = self._around_units(column, here, scatter)
        values /= np.maximum(values.sum(0), 1e-30)
        units = np.r_[self._unit, np.zeros(len(expected) - n_regions, int)]
        return Draws(values.T, _single(np.asarray(self.units.turnout))[:, units])

    def _around_units(self, column: int, rows: Array, scatter: Array) -> Array:
        """Rows x DRAWS: a party's shares, which scatter around their unit's draw and average to it."""
        errors, scale, unit, average = self._errors, self._scale, self._unit[rows], self._averaging()[:, rows]
        reach = np.maximum(average.sum(1), 1e-30)[:, None]  # the part of the unit in which it stands

        def within_units(values: Array) -> Array:
            return _single(values - (average @ values / reach)[unit])

        scatter = within_units(scatter)
        z = recurring(scatter)
        if errors.best is not errors.mean:
            z += within_units(errors.gap[rows, column, None]) * _draw_factors()[1]
        mean = self._mean[:, [column]]
        target = _single(np.maximum(mean + self.units.value[..., column].T, _LEAST_SHARE))
        z += _single(scale.to_model(target / reach) - scale.to_model(mean / reach))[unit]
        z += _single(errors.centre[rows, column, None])
        shares = scale.to_values(z) + _LEAST_SHARE
        return shares * (target / np.maximum(average @ shares, 1e-30))[unit]
