"""What describes a region apart from its results, and which regions share a block of the covariance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.orders import Counting
from fhcr_dask.core.panel import Panel

DENSE_REGIONS, BLOCK_REGIONS = 3200, 800


@dataclass(frozen=True, eq=False)
class RegionTraits:
    counting: Counting
    position: Array  # regions x 2, or x 0
    features: Array  # normal scores
    group: Array | None
    blocks: list[Array]

    @classmethod
    def of(cls, panel: Panel) -> Self:
        counting = Counting.of(panel)
        position = np.empty((panel.n_regions, 0))
        if panel.coordinates is not None:
            position = panel.coordinates - panel.coordinates.mean(0)
            position = position / (position.std() or 1)
        group = None if panel.groups is None else panel.membership
        features = normal_scores(np.column_stack([panel.region_features, counting.size]))
        return cls(counting, position.astype(np.float32), features, group, _blocks(position, group))

    @property
    def size(self) -> Array:
        return self.counting.size


def normal_scores(columns: Array) -> Array:
    """Each column's ranks as standard normal values, so that skew and units do not matter."""
    from scipy.special import ndtri

    ordered = np.sort(columns, axis=0)
    scores = np.empty(columns.shape, np.float32)
    for i, column in enumerate(columns.T):
        twice_rank = ordered[:, i].searchsorted(column) + ordered[:, i].searchsorted(column, "right")
        scores[:, i] = ndtri(twice_rank / (2 * len(column)))
    scores -= scores.mean(0)
    return scores / np.maximum(scores.std(0), 1e-6)


def _blocks(position: Array, group: Array | None) -> list[Array]:
    """One block if it fits; otherwise halves of the map or, without one, runs of whole groups."""
    regions = np.arange(len(position))
    if len(regions) <= DENSE_REGIONS:
        return [regions]

    def split(rows: Array) -> list[Array]:
        if len(rows) <= BLOCK_REGIONS:
            return [np.sort(rows)]
        cut = len(rows) // 2
        if position.size:
            rows = rows[np.argsort(position[rows, position[rows].var(0).argmax()], kind="stable")]
        elif group is not None and len(borders := np.flatnonzero(np.diff(group[rows])) + 1):
            cut = borders[np.abs(borders - cut).argmin()]
        return split(rows[:cut]) + split(rows[cut:])

    return split(regions if group is None else np.argsort(group, kind="stable"))
