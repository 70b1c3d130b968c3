"""Directed, weighted links from each region to its neighbours."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays, Memo, read_only

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Graph(Memo):
    """Compressed rows: region i links to `neighbour[start[i]:start[i + 1]]`."""

    start: Array
    neighbour: Array
    weight: Array

    @classmethod
    def from_edges(cls, regions: int, focal: Array, neighbour: Array, weight: Array) -> Self:
        """Build a graph from edges in any order, dropping links of a region to itself."""
        keep = np.flatnonzero(focal != neighbour)
        keep = keep[np.argsort(focal[keep].astype(np.int64) * regions + neighbour[keep], kind="stable")]
        start = np.r_[0, np.bincount(focal[keep], minlength=regions).cumsum()]
        return cls(start, neighbour[keep].astype(np.int32), weight[keep].astype(np.float32))

    @classmethod
    def from_table(cls, table: Arrays) -> Self:
        return cls.from_edges(int(table["focal"].max()) + 1, **table)

    def to_table(self) -> Arrays:
        """Columns focal, neighbour and weight. An isolated region links to itself with weight 0."""
        isolated = np.flatnonzero(self.degree == 0).astype(np.int32)
        return {
            "focal": np.r_[self.focal, isolated],
            "neighbour": np.r_[self.neighbour, isolated],
            "weight": np.r_[self.weight, np.zeros(len(isolated), np.float32)],
        }

    @property
    def regions(self) -> int:
        return len(self.start) - 1

    @property
    def degree(self) -> Array:
        return np.diff(self.start)

    @property
    def focal(self) -> Array:
        return np.repeat(np.arange(self.regions, dtype=np.int32), self.degree)

    @cached_property
    def strength(self) -> Array:
        """Each region's total link weight."""
        return read_only(np.bincount(self.focal, self.weight, self.regions).astype(float))

    @cached_property
    def inverse_strength(self) -> Array:
        """What turns a weighted sum over neighbours into a mean; 0 for an isolated region."""
        return read_only(np.divide(1, self.strength, out=np.zeros(self.regions), where=self.strength > 0))

    @property
    def matrix(self) -> csr_array:
        """The caller's own view of read-only arrays: `setdiag` and its like replace a matrix's arrays."""
        return copy(self._matrix)

    @cached_property
    def _matrix(self) -> csr_array:
        from scipy.sparse import csr_array

        matrix = csr_array((self.weight, self.neighbour, self.start), shape=(self.regions, self.regions))
        read_only((matrix.data, matrix.indices, matrix.indptr))
        return matrix

    def neighbour_mean(self, values: Array) -> Array:
        """The weighted mean of each region's neighbours in each column; 0 for an isolated region."""
        return self.inverse_strength[:, None] * (self._matrix @ values)
