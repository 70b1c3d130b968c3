"""The harmonic function on a graph (Zhu, Ghahramani and Lafferty, 2003)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.method import Links, Method, Part, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.methods.network.factor import factor_bytes, factor_seconds, factorise
from fhcr_dask.methods.shared.centring import History, level


@dataclass(frozen=True)
class Harmonic(Method):
    """Each unknown region is exactly its neighbours' mean. With no path to a known one, its bootstrap."""

    links: Links
    bootstrap: Method

    def parts(self) -> Iterable[Part]:
        return [History(), *super().parts()]

    def predict(self, training: Training, evidence: Evidence) -> Array:
        from scipy.sparse import diags_array

        graph, shift = self.links.graph(training, evidence), level(training, evidence)
        values = training.shared(self.bootstrap, evidence).mean - shift
        if len(free := _leading_to(graph, evidence.known)):
            values[free] = 0
            rows = graph.matrix[free].astype(float)
            values[free] = factorise(diags_array(graph.strength[free]) - rows[:, free]).solve(rows @ values)
        return values + shift

    def seconds(self, panel: Panel, votes: int) -> float:
        return factor_seconds(self.links, panel, votes)

    def memory(self, panel: Panel) -> float:
        return factor_bytes(self.links, panel)


def _leading_to(graph: Graph, known: Array) -> Array:
    """The other regions from which a path of links leads to a known region."""
    from scipy.sparse.csgraph import dijkstra

    steps = dijkstra((graph.matrix > 0).T, indices=known, unweighted=True, min_only=True)
    return np.flatnonzero(np.isfinite(steps) & (steps > 0))
