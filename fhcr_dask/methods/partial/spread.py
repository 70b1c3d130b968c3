"""The distribution of the votes still out, once partial counts are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.outcome import SHARE
from fhcr_dask.core.prediction import DRAWS, Draws, Level
from fhcr_dask.core.totals import members
from fhcr_dask.methods.partial.lean import Outstanding
from fhcr_dask.methods.partial.remainder import Remainder

TAILS = 5  # degrees of freedom
_SCALE = 0.92  # of that Student t, in the model's deviations
_TURNOUT_IN_COMMON = 0.3  # the correlation of the groups' numbers of votes still out


@lru_cache(8)
def _noise(groups: int, columns: int, seed: int = 0) -> tuple[Array, Array, Array]:
    """Standard normal draws for shares and for turnout, and the scales that make the former Student t."""
    random = np.random.default_rng(seed)
    normal = random.standard_normal((DRAWS, groups, columns), np.float32)
    common, own = random.standard_normal((DRAWS, 1, 1)), random.standard_normal((DRAWS, groups, 1))
    turnout = np.sqrt(_TURNOUT_IN_COMMON) * common + np.sqrt(1 - _TURNOUT_IN_COMMON) * own
    # A surprise may strike the whole night, or one group.
    squares = random.chisquare(TAILS / 2, (DRAWS, 1, 1)) + random.chisquare(TAILS / 2, (DRAWS, groups, 1))
    return normal, turnout, _SCALE * np.sqrt(TAILS / squares)


def _root(covariance: Array) -> Array:
    """The symmetric one, under which like columns get like draws."""
    strength, directions = np.linalg.eigh(covariance)
    return (directions * np.sqrt(np.maximum(strength, 0))) @ directions.T


@dataclass(frozen=True, eq=False)
class PartialSpread:
    """An `Uncertainty`. The groups are drawn; the nation is their sum, and regions are drawn given them."""

    columns: Sequence[Outstanding]
    remainders: Sequence[Remainder]  # of each column's vote
    group: Array  # all zero without groups
    correlation: Array  # of the columns
    national: Array | float  # see `Belief`

    def regions(self, levels: Array, rows: Array) -> Array:
        from scipy.special import stdtrit

        means = np.column_stack([column.mean[rows] for column in self.columns])
        spreads = np.column_stack([column.spreads(rows) for column in self.columns])
        return _around(means, stdtrit(TAILS, np.asarray(levels, float))[:, None, None] * _SCALE * spreads)

    def draws(self, level: Level, expected: Array) -> Draws:
        errors, turnout = self._group_errors, self._turnout
        if level == "groups":
            return Draws(_around(expected, errors[:, : len(expected)]), turnout[:, : len(expected)])
        if level == "regions":
            newcomers = (0, len(expected) - len(self.group))
            errors = np.pad(self._region_errors(), ((0, 0), newcomers, (0, 0)))
            return Draws(_around(expected, errors), turnout[:, np.pad(self.group, newcomers)])
        usual = self._out / np.maximum(self._out.sum(0), 1e-300)
        weights = usual * turnout
        total = np.maximum(weights.sum(1, keepdims=True), 1e-300)
        drawn = (weights * _around(self._means, errors)).sum(1, keepdims=True) / total
        shift = drawn - (usual * self._means).sum(0)
        further = _noise(1, len(self.columns), 1)[0] * self.national * SHARE.slope(SHARE.to_model(expected))
        return Draws(expected + shift + further, total)

    @cached_property
    def _add(self) -> Any:
        return members("groups", self.group, int(self.group.max()) + 1).tocsr()

    @cached_property
    def _out(self) -> Array:
        return np.column_stack([self._add @ remainder.out for remainder in self.remainders])

    @cached_property
    def _averages(self) -> list[Any]:
        """For each column, groups x regions: the weights in the mean of a group's votes still out."""
        totals = np.maximum(self._out[self.group], 1e-300)
        return [
            self._add.multiply(r.out / total).tocsr()
            for r, total in zip(self.remainders, totals.T, strict=True)
        ]

    @cached_property
    def _means(self) -> Array:
        return np.column_stack(
            [a @ column.mean for a, column in zip(self._averages, self.columns, strict=True)]
        )

    @cached_property
    def _turnout(self) -> Array:
        """Log-normal, with the mean one."""
        variance = np.column_stack(
            [(self._add @ r.shared) ** 2 + self._add @ r.own**2 for r in self.remainders]
        )
        spread = np.sqrt(np.log1p(variance / np.maximum(self._out, 1e-9) ** 2))
        return np.exp(spread * _noise(*self._out.shape)[1] - spread**2 / 2)

    def _loadings(self, number: int) -> Array:
        average, column = self._averages[number], self.columns[number]
        return np.hstack([average @ column.dense, (average @ column.sparse).toarray()])

    def _covariance(self, number: int) -> Array:
        column, remainder, loadings = self.columns[number], self.remainders[number], self._loadings(number)
        # More or fewer votes from one region move its group's mean towards its own, or away.
        contrast = column.mean - self._means[self.group, number]
        mixture = np.square(contrast * remainder.own / np.maximum(self._out[self.group, number], 1e-9))
        own = self._averages[number].power(2) @ column.own + self._add @ mixture
        return loadings @ column.covariance @ loadings.T + np.diag(own)

    @cached_property
    def _group_errors(self) -> Array:
        normal, _, scales = _noise(*self._out.shape)
        normal = normal @ _root(self.correlation)
        errors = [normal[:, :, j] @ _root(self._covariance(j)) for j in range(len(self.columns))]
        return np.stack(errors, 2) * scales

    def _region_errors(self) -> Array:
        """Free draws, each then moved by its regression on its group, to sum to the groups' draws."""
        random, mixing = np.random.default_rng(2), _root(self.correlation).astype(np.float32)
        most = max(len(column.covariance) for column in self.columns)
        scores, errors = (
            random.standard_normal((DRAWS, size, len(mixing)), np.float32) @ mixing
            for size in (most, len(self.group))
        )
        scales = _noise(*self._out.shape)[2][:, self.group, 0].astype(np.float32)
        for j, (column, average) in enumerate(zip(self.columns, self._averages, strict=True)):
            design = np.hstack([column.dense, column.sparse.toarray()])
            factors = (design @ np.linalg.cholesky(column.covariance)).astype(np.float32)
            free = scales * (
                scores[:, : factors.shape[1], j] @ factors.T + errors[:, :, j] * np.sqrt(column.own)
            )
            with_group = (factors * (average @ factors)[self.group]).sum(1) + average.sum(0) * column.own
            slopes = with_group / np.maximum(average @ with_group, 1e-300)[self.group]
            errors[:, :, j] = free + slopes * (self._group_errors[:, :, j] - free @ average.T)[:, self.group]
        return errors


def _around(centre: Array, errors: Array) -> Array:
    """Errors in shares are applied on the arcsine scale, which bends them away from 0 and 1."""
    z = SHARE.to_model(centre)
    moved = errors.astype(np.float32) / np.maximum(SHARE.slope(z), 0.05).astype(np.float32)
    return SHARE.to_values(moved + z.astype(np.float32))
