"""Links between regions that lie near each other."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fhcr_dask.core.arrays import Arrays
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.method import Links, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.methods.links.scored import BYTES_PER_EDGE, sample_rows


@dataclass(frozen=True)
class Proximity(Links):
    """All regions within a distance, with weight 1 or 1 - distance / kilometres."""

    kilometres: float
    weighted: bool = False
    requires = ("coordinates",)

    def fit(self, training: Training) -> Arrays:
        from scipy.spatial import KDTree

        tree = KDTree(training.panel.coordinates)
        pairs = tree.sparse_distance_matrix(tree, self.kilometres, output_type="ndarray")
        weight = 1 - pairs["v"] / self.kilometres if self.weighted else np.ones(len(pairs))
        return Graph.from_edges(tree.n, pairs["i"], pairs["j"], weight).to_table()

    def edges(self, panel: Panel) -> float:
        return _sampled_degree(self.kilometres, panel) * panel.n_regions

    def memory(self, panel: Panel) -> float:
        return BYTES_PER_EDGE * self.edges(panel)


@lru_cache(64)
def _sampled_degree(kilometres: float, panel: Panel) -> float:
    assert panel.coordinates is not None
    east, north = panel.coordinates.T
    rows = sample_rows(panel)[:, None]
    return (np.square(east[rows] - east) + np.square(north[rows] - north) <= kilometres**2).sum(1).mean()
