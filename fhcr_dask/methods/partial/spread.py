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
from fhcr_dask.methods.shared.scatter import WITHIN_DRAWS, correlated, recurring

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
            values = np.repeat(expected.T[..., None].astype(np.float32), DRAWS, 2)
            for column, (rows, of_rows) in enumerate(self._region_errors):
                values[column, rows] = _around(expected[rows, column, None], of_rows)
            groups = np.pad(self.group, (0, len(expected) - len(self.group)))  # newcomers have no error here
            return Draws(values.T, turnout[:, :, :1].astype(np.float32)[:, groups])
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

    @cached_property
    def _region_errors(self) -> list[tuple[Array, Array]]:
        """For each column, the regions in which it is unsure, and their errors (those x draws)."""
        random, mixing = np.random.default_rng(2), _root(self.correlation).astype(np.float32)
        is_open = np.any([remainder.out > 0 for remainder in self.remainders], 0)
        scores = correlated(random, mixing, max(len(each.covariance) for each in self.columns), WITHIN_DRAWS)
        noise, found = correlated(random, mixing, is_open.sum(), WITHIN_DRAWS), []
        for number, column in enumerate(self.columns):
            rows = np.flatnonzero(is_open & (column.own > 0))
            own = noise[number, column.own[is_open] > 0]
            found.append((rows, self._around_groups(number, rows, scores[number], own)))
        return found

    def _around_groups(self, number: int, rows: Array, scores: Array, noise: Array) -> Array:
        """Free draws, each then moved by its regression on its group, to sum to the groups' draws."""
        column, average, group = self.columns[number], self._averages[number][:, rows], self.group[rows]
        design = np.hstack([column.dense[rows], column.sparse[rows].toarray()])
        factors, own = design @ np.linalg.cholesky(column.covariance), column.own[rows]
        free = factors.astype(np.float32) @ scores[: factors.shape[1]] + noise * np.sqrt(own[:, None])
        with_group = (factors * (average @ factors)[group]).sum(1) + average.sum(0) * own
        slopes = (with_group / np.maximum(average @ with_group, 1e-300)[group])[:, None]
        errors = recurring((free - slopes * (average @ free)[group]).astype(np.float32))
        errors *= _noise(*self._out.shape)[2][:, :, 0].T.astype(np.float32)[group]
        errors += slopes.astype(np.float32) * self._group_errors[:, :, number].T.astype(np.float32)[group]
        return errors


def _around(centre: Array, errors: Array) -> Array:
    """Errors in shares are applied on the arcsine scale, which bends them away from 0 and 1."""
    z = SHARE.to_model(centre)
    moved = errors.astype(np.float32) / np.maximum(SHARE.slope(z), 0.05).astype(np.float32)
    return SHARE.to_values(moved + z.astype(np.float32))
