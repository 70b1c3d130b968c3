"""How far each region's count has come, and what that makes of its lean. With the part f counted,

    counted share = final share + (1 - f) lean(f)

A lean is the early votes' share less the late votes'. It is the sum of the nation's, the group's and the
region's own, and each changes with f. The movement since an earlier reading, at the part e, shows it whatever
the final share:

    earlier share - counted share = (1 - e) lean(e) - (1 - f) lean(f)
"""

from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import PartialCounts
from fhcr_dask.methods.partial.readings import Readings, standardised

# The sizes of a lean that is steady, drifts, turns or comes last; and of one that shows in past movements
# alone, since the batches that have come need not be like those to come.
SHAPES = np.array([1, 0.6, 0.45, 0.8, 0.7])
_LAST_BALLOTS = 0.08  # of the votes
_LEAST_STEP = 0.03  # of a region's votes, between two readings that are compared


def _shapes(part: Array) -> Array:
    waves = np.cos(np.pi * part[:, None] * np.arange(3))
    return np.c_[waves, last_ballots(part)]


def last_ballots(part: Array) -> Array:
    """Their part of the votes still out."""
    return _LAST_BALLOTS / np.maximum(1 - part, _LAST_BALLOTS)


def _own_covariance(early: Array, late: Array) -> Array:
    """Of a region's own lean at two parts: half steady, half the Brownian bridge of unrelated batches."""
    return 0.5 + 0.15 / ((late + 0.05) * (1.05 - early))


def _scaled(rows: Any, factors: Array) -> Any:
    return rows.multiply(factors[:, None]).tocsr()


class Course:
    """What the columns of one vote share. Every array and design has a row for each region.

    `movement` and `lean` are designs on the shared leans; their variances are those of an own lean of size
    one. `lean` is net of what the region's own movement says of it, which is `carry` times that movement.
    """

    def __init__(self, readings: Readings, out: Array, earlier: PartialCounts | None, vote: int) -> None:
        self.readings = readings
        self.final = np.maximum(readings.counted + out, 1e-9)
        self.part = now = readings.counted / self.final
        self.before = before = now.copy()
        self.moved = self.chosen = np.empty(0, int)  # regions, and their rows in `earlier`
        if earlier is not None:
            parts = earlier.valid[:, vote] / self.final[earlier.rows]
            self.moved, self.chosen = self._choose(earlier.rows, parts, out)
            before[self.moved] = parts[self.chosen]

        at_now, between = _own_covariance(now, now), _own_covariance(before, now)
        with_lean = (1 - before) * between - (1 - now) * at_now
        with_earlier_lean = (1 - before) * _own_covariance(before, before) - (1 - now) * between
        self.movement_variance = (1 - before) * with_earlier_lean - (1 - now) * with_lean
        self.carry = np.zeros(len(now))
        self.carry[self.moved] = with_lean[self.moved] / self.movement_variance[self.moved]
        self.lean_variance = at_now - self.carry * with_lean

        lean = self._design(now, 0)
        self.movement = _scaled(self._design(before, now - before), 1 - before) - _scaled(lean, 1 - now)
        self.lean = lean - _scaled(self.movement, self.carry)

    def leans_times(self, factors: Array) -> Any:
        return _scaled(self.lean, factors)

    def _design(self, part: Array, step: Array | float) -> Any:
        """The nation's shapes, its slope on a region's size, and each group's shapes."""
        from scipy.sparse import csr_array, hstack

        shapes = np.c_[_shapes(part), step / np.maximum(1 - part, 1e-9)]
        nation = np.c_[shapes, standardised(np.log(np.maximum(self.final, 1)))]
        return hstack([csr_array(nation), self.readings.by_group(shapes)], "csr")

    def _choose(self, rows: Array, parts: Array, out: Array) -> tuple[Array, Array]:
        """For each region that has moved, the reading nearest to where its group's open counts now stand."""
        readings = self.readings
        weights = out * readings.is_partial + 1e-9
        of_group = np.bincount(readings.group, weights * self.part) / np.bincount(readings.group, weights)
        far_enough_back = np.where(readings.is_complete, 1, 0.7 * self.part)
        distance = np.abs(parts - np.minimum(of_group[readings.group], far_enough_back)[rows])
        usable = np.flatnonzero((parts >= _LEAST_STEP) & (parts <= self.part[rows] - _LEAST_STEP))
        nearest_first = usable[np.argsort(distance[usable], kind="stable")]
        moved, first = np.unique(rows[nearest_first], return_index=True)
        return moved, nearest_first[first]
