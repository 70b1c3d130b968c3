"""One column's leans and final shares, fitted together, and so its share of the votes still out:

share of the votes still out = counted share - lean
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.outcome import SHARE
from fhcr_dask.methods.partial.course import SHAPES, Course, last_ballots
from fhcr_dask.methods.partial.regression import Multiplier, Regression, Term

# Prior spreads of leans on the arcsine scale, where 0.01 is a point at an even split. Counts rescale them.
_NATION, _BY_SIZE, _GROUP, _OWN = 0.04, 0.015, 0.07, 0.07
_BATCHES = 2.0  # over a region's votes: the variance of the lean that its precincts' order alone gives it
_UNSEEN = 0.35  # of a group's typical lean: by how much its open votes may differ in ways that no count shows
_UNSEEN_LAST = 0.8  # more, for the last ballots
_UNSEEN_IN_NATION = 1 / 3
_CORRECTIONS = 0.001  # by which any counted share may yet be revised


class Column(NamedTuple):
    """One party or referendum. All but `earlier` have a row for each region."""

    counted: Array  # shares
    earlier: Array  # shares at the course's chosen readings
    stands: Array
    prior: Array  # final shares, as the complete regions predict them
    loadings: Array  # and their errors, as in `Belief`
    own: Array


@dataclass(frozen=True, eq=False)
class Outstanding:
    """A column's share of the votes still out, and its error: [dense | sparse] coefficients + own."""

    mean: Array
    dense: Array
    sparse: Any
    covariance: Array  # of the coefficients
    own: Array  # variances
    _variances: Array  # NaN until asked for

    def spreads(self, rows: Array) -> Array:
        if len(missing := rows[np.isnan(self._variances[rows])]):
            dense, sparse, factors = self.dense[missing], self.sparse[missing], self.dense.shape[1]
            across = sparse @ self.covariance[factors:]
            with_dense = (
                dense @ self.covariance[:factors, :factors].astype(np.float32) + 2 * across[:, :factors]
            )
            shared = np.einsum("rk,rk->r", with_dense, dense) + sparse.multiply(across[:, factors:]).sum(1)
            self._variances[missing] = np.maximum(shared, 0) + self.own[missing]
        return np.sqrt(self._variances[rows])


class Leans:
    """A regression with a row for each partial count, and one for each region's movement."""

    def __init__(self, course: Course, column: Column) -> None:
        from scipy.sparse import vstack

        self.course, self.column, readings = course, column, course.readings
        self.z, self.z_prior = SHARE.to_model(column.counted), SHARE.to_model(column.prior)
        movement = np.zeros(len(self.z))
        movement[course.moved] = SHARE.to_model(column.earlier) - self.z[course.moved]
        self.carried, self.rest = course.carry * movement, 1 - course.part
        self.partial = np.flatnonzero(readings.is_partial & column.stands)
        self.moved = course.moved[column.stands[course.moved]]

        # A small party's leans are smaller, even on this scale.
        share = np.average(column.prior, weights=course.final * column.stands + 1e-12)
        self.size = max(2 * np.sqrt(share * (1 - share)), 0.2)
        self.overall, self.by_group = Multiplier(1.5), Multiplier(0.8, readings.n_groups)
        habit = np.full(len(self.z), (self.size * _OWN) ** 2)
        self.own_leans = [
            Term(habit, Multiplier(2), (self.by_group, readings.group)),
            Term(_BATCHES / np.maximum(course.final, 10), Multiplier(1.5)),
        ]
        self.sampling = 0.25 / np.maximum(readings.counted * self.rest, 1)
        self.fit = Regression(
            column.loadings[self.partial].astype(float),
            vstack([course.leans_times(self.rest)[self.partial], course.movement[self.moved]], "csr"),
            self._stacked(self.z - self.z_prior - self.rest * self.carried, movement),
            self._priors(),
            self._noise(),
        )

    def _stacked(self, of_counts: Array, of_movements: Array) -> Array:
        return np.r_[of_counts[self.partial], of_movements[self.moved]]

    def _priors(self) -> list[Term]:
        nation = np.square(self.size * np.r_[_NATION * SHAPES, _BY_SIZE])
        groups = np.tile(np.square(self.size * _GROUP * SHAPES), self.course.readings.n_groups)
        labels = np.r_[np.zeros(len(nation), int), np.arange(len(groups)) // len(SHAPES)]
        return [
            Term(np.r_[nation, np.zeros_like(groups)], self.overall),
            Term(np.r_[np.zeros_like(nation), groups], self.overall, (self.by_group, labels)),
        ]

    def _noise(self) -> list[Term]:
        course, rows = self.course, np.r_[self.partial, self.moved]
        reach = self._stacked(self.rest**2 * course.lean_variance, course.movement_variance)
        step = (course.part - course.before) / np.maximum(course.part * course.before * course.final, 1e-9)
        fixed = self._stacked(self.column.own + self.rest**2 * self.sampling, 0.25 * step) + _CORRECTIONS**2
        return [*(term.at(rows, reach) for term in self.own_leans), Term(fixed)]

    def _own(self) -> tuple[Array, Array, Array]:
        """The gain from a region's residual to its own lean, and that lean's mean and variance."""
        fit, partial, first = self.fit, self.partial, slice(len(self.partial))
        variance = sum(term.variance for term in self.own_leans) * self.course.lean_variance + self.sampling
        gain, mean = np.zeros((2, len(variance)))
        gain[partial] = (self.rest * variance)[partial] / fit.noise[first]
        mean[partial] = gain[partial] * fit.residuals[first]
        variance *= 1 - gain * self.rest
        variance[partial] /= fit.trust[first]
        return gain, mean + self.carried, variance

    def outstanding(self) -> Outstanding:
        from scipy.linalg import block_diag
        from scipy.sparse import csr_array, hstack

        course, column, readings = self.course, self.column, self.course.readings
        scores, shared_leans = np.split(self.fit.mean, [column.loadings.shape[1]])
        gain, own_lean, own_variance = self._own()
        is_empty, z_empty = readings.is_empty, self.z_prior + column.loadings @ scores
        # The secant of the transform makes counted and open shares mix exactly into the final one.
        secant = np.sin(self.z + self.z_prior) * np.sinc((self.z - self.z_prior) / np.pi)
        slope = np.where(is_empty, SHARE.slope(z_empty), secant) * column.stands
        begun = column.counted - slope * (course.lean @ shared_leans + own_lean)

        typical = self.size * _GROUP * np.sqrt(self.overall.value * self.by_group.value[readings.group])
        unseen = (
            typical
            * slope
            * (_UNSEEN * np.sqrt(course.part) + _UNSEEN_LAST * last_ballots(course.part) * course.part)
        )[:, None]
        leans = course.leans_times(slope * ~is_empty * (gain * self.rest - 1))
        return Outstanding(
            SHARE.clipped(np.where(is_empty, SHARE.to_values(z_empty), begun)) * column.stands,
            (column.loadings * (slope * np.where(is_empty, 1, gain))[:, None]).astype(np.float32),
            hstack([leans, csr_array(_UNSEEN_IN_NATION * unseen), readings.by_group(unseen)], "csr"),
            block_diag(self.fit.covariance, np.eye(1 + readings.n_groups)),
            slope**2 * np.where(is_empty, column.own, own_variance),
            np.full(len(slope), np.nan),
        )
