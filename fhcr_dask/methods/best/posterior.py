"""A vote over the regions, before and after some have reported.

    z = centre + unit (loadings scores + e),    e ~ Student t with the scale F F' + B

B is block diagonal, and has one block unless the regions are very many.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fhcr_dask.core.arrays import Array, Memo
from fhcr_dask.methods.best.outlook import Outlook
from fhcr_dask.methods.shared.conditioning import Factors, condition

FREEDOM = 8.0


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


class Posterior(Memo):
    """The field given `z` (known x votes). No return counts as over `limit` deviations off."""

    def __init__(
        self, field: Field, outlook: Outlook, vote_features: Array, known: Array, z: Array, limit: float
    ) -> None:
        self.field, self.known, self.z, self.limit = field, known, z, limit
        self.is_known = np.zeros(len(field.centre), bool)
        self.is_known[known] = True
        self.blocks = [(rows, condition(b, p.view, self.is_known[rows])) for rows, b, p in field.blocks]

        self.expected = field.loadings @ outlook.scores(vote_features).astype(np.float32)
        self.residuals = np.zeros_like(self.expected)
        self.residuals[known] = (z - field.centre[known, None]) / field.unit - self.expected[known]
        count = field.factors.shape[1]
        solved = self._each("solve", np.hstack([field.factors, self.residuals]))[known].astype(float)
        self.factors = Factors(field.factors[known], solved[:, :count])

        weighted = self.factors.solve(self.residuals[known], solved[:, count:])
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

    @cached_property
    def open_factors(self) -> Array:
        """What remains uncertain of the factors: the part H H' of the covariance of the unknown regions."""
        return (self.field.factors - self._each("extend", self.field.factors)) @ self.factors.root

    def spread(self, rows: Array) -> Array:
        """Rows x votes, for unknown regions."""
        return self.once(Posterior._spread, rows.astype(int).tobytes())

    def _spread(self, which: bytes) -> Array:
        rows = np.frombuffer(which, int)
        variance = np.square(self.open_factors[rows]).sum(1)
        for number, (members, block) in enumerate(self.blocks):
            inside = self.field.block_of[rows] == number
            variance[inside] += block.variances(np.searchsorted(members, rows[inside]))
        return self.field.unit * np.sqrt(np.maximum(variance, 0))[:, None] * self.volatility

    def blocks_times(self, matrix: Array) -> Array:
        """What remains uncertain of B, times a matrix that is zero in the known rows."""
        product = np.empty_like(matrix)
        for rows, covariance, _ in self.field.blocks:
            used = matrix[rows].any(1)
            product[rows] = covariance[used].T @ matrix[rows[used]]
        return product - self._each("extend", product)

    def covariance_of(self, weights: Array, labels: Array, count: int) -> Array:
        """Of each label's weighted sum of regions, at volatility one. Known regions weigh zero."""
        shared = np.zeros((count, self.factors.root.shape[1]))
        covariance = np.zeros((count, count))
        for (rows, block), (present, sums) in zip(self.blocks, self._sums(weights, labels), strict=True):
            shared[present] += sums.T @ self.open_factors[rows]
            covariance[np.ix_(present, present)] += block.covariance_of(sums)
        return self.field.unit**2 * (covariance + shared @ shared.T)

    def _sums(self, weights: Array, labels: Array) -> Iterator[tuple[Array, Array]]:
        for rows, _ in self.blocks:
            present = np.unique(labels[rows])
            yield present, ((labels[rows, None] == present) * weights[rows, None]).astype(np.float32)
