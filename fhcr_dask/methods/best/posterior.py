"""A vote over the regions, before and after some have reported.

    z = centre + unit (loadings scores + e),    e ~ Student t with the scale F F' + B

B is block diagonal, and has one block unless the regions are very many.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fhcr_dask.core.arrays import Array, Memo
from fhcr_dask.methods.shared.conditioning import Factors, FewKnown, FewUnknown, condition
from fhcr_dask.methods.shared.sweep import Sweep, Swept

FREEDOM = 8.0
Block = FewKnown | FewUnknown | Swept


@dataclass(frozen=True, eq=False)
class Field:
    centre: Array
    unit: Array  # a scalar
    loadings: Array
    factors: Array
    block_of: Array  # each region's block
    covariances: Array  # the blocks of B, flattened and joined
    precisions: Array  # their inverses, likewise

    @cached_property
    def blocks(self) -> list[tuple[Array, Array, Array]]:
        """Each block's regions, covariance and precision."""
        counts = np.bincount(self.block_of)
        members = np.split(np.argsort(self.block_of, kind="stable"), np.cumsum(counts)[:-1])
        cuts = np.cumsum(counts**2)[:-1]
        pieces = zip(members, np.split(self.covariances, cuts), np.split(self.precisions, cuts), strict=True)
        return [(rows, b.reshape(len(rows), -1), p.reshape(len(rows), -1)) for rows, b, p in pieces]

    @cached_property
    def _sweeps(self) -> list[Sweep]:
        return [Sweep(b, p, self.factors[rows]) for rows, b, p in self.blocks]

    def given(self, is_known: Array, is_live: bool) -> Iterator[tuple[Array, Block, Array]]:
        """Each block's regions, the block given the known ones, and its swept factors."""
        for number, (rows, covariance, precision) in enumerate(self.blocks):
            if is_live and (followed := self._sweeps[number].given(is_known[rows])):
                yield rows, followed, followed.factors
            else:
                block = condition(covariance, precision.view, is_known[rows])
                yield rows, block, block.swept(self.factors[rows])


class Posterior(Memo):
    """The field given the outlook's `scores` and `z` (known x votes).

    No return counts as over `limit` deviations off.
    """

    def __init__(
        self, field: Field, scores: Array, known: Array, z: Array, limit: float, is_live: bool = False
    ) -> None:
        self.field, self.known, self.z, self.limit = field, known, z, limit
        self.is_known = np.zeros(len(field.centre), bool)
        self.is_known[known] = True
        self.blocks, self._swept_factors = list[tuple[Array, Block]](), np.empty_like(field.factors)
        for rows, block, swept in field.given(self.is_known, is_live):
            self.blocks.append((rows, block))
            self._swept_factors[rows] = swept

        self.expected = field.loadings @ scores.astype(np.float32)
        self.residuals = np.zeros_like(self.expected)
        self.residuals[known] = (z - field.centre[known, None]) / field.unit - self.expected[known]
        self.factors = Factors.from_rounded(field.factors[known], self._swept_factors[known].astype(float))

        weighted = self.factors.solve(self.residuals[known], self._each("solve", self.residuals)[known])
        self.left_out_spread = self.factors.precisions(self._each("precisions")[known])[:, None] ** -0.5
        self.surprise = weighted * self.left_out_spread  # each leave-one-out error, in deviations
        distance = np.maximum(np.einsum("kv,kv->v", weighted, self.residuals[known]), 0)
        self.volatility = np.sqrt((FREEDOM + distance) / (FREEDOM + len(known)))

    def _each(self, operation: str, *matrices: Array) -> Array:
        parts = [getattr(block, operation)(*(m[rows] for m in matrices)) for rows, block in self.blocks]
        result = np.empty((len(self.is_known), *parts[0].shape[1:]), np.float32)
        for (rows, _), part in zip(self.blocks, parts, strict=True):
            result[rows] = part
        return result

    def mean(self) -> Array:
        """Regions x votes."""
        residuals, bound = self.residuals.copy(), self.limit * self.volatility
        residuals[self.known] -= (
            self.surprise - np.clip(self.surprise, -bound, bound)
        ) * self.left_out_spread
        scores = self.factors.scores(residuals[self.known])
        shared = self.field.factors @ scores.astype(np.float32)
        moved = self.expected + shared + self._each("extend", residuals - shared)
        return self.field.centre[:, None] + self.field.unit * moved

    @property
    def open_factors(self) -> Array:
        """What remains uncertain of the factors: the part H H' of the covariance of the unknown regions."""
        return np.where(self.is_known[:, None], 0, self._swept_factors) @ self.factors.root

    def spread(self, rows: Array) -> Array:
        """Rows x votes, for unknown regions."""
        return self.once(Posterior._spread, rows.astype(int).tobytes())

    def _spread(self, which: bytes) -> Array:
        rows = np.frombuffer(which, int)
        variance = np.square(self._swept_factors[rows] @ self.factors.root).sum(1)
        for number, (members, block) in enumerate(self.blocks):
            inside = self.field.block_of[rows] == number
            variance[inside] += block.variances(np.searchsorted(members, rows[inside]))
        return self.field.unit * np.sqrt(np.maximum(variance, 0))[:, None] * self.volatility

    def blocks_times(self, matrix: Array) -> Array:
        """What remains uncertain of B, times a matrix that is zero in the known rows."""
        return self._each("covariance_times", matrix)

    def covariance_of(self, weights: Array, labels: Array, count: int) -> Array:
        """Of each label's weighted sum of regions, at volatility one. Known regions weigh zero."""
        shared = np.zeros((count, self.factors.root.shape[1]))
        covariance = np.zeros((count, count))
        for rows, block in self.blocks:
            present, sums = _sums(weights[rows], labels[rows])
            shared[present] += sums.T @ self._swept_factors[rows] @ self.factors.root
            covariance[np.ix_(present, present)] += block.covariance_of(sums)
        return self.field.unit**2 * (covariance + shared @ shared.T)


def _sums(weights: Array, labels: Array) -> tuple[Array, Array]:
    """The labels that occur, and regions x those labels: each region's weight in each sum."""
    present = np.flatnonzero(np.bincount(labels))
    sums = np.zeros((len(labels), len(present)), np.float32)
    sums[np.arange(len(labels)), np.searchsorted(present, labels)] = weights
    return present, sums
