"""Ghost edges (Gallagher, Tong, Eliassi-Rad and Faloutsos, 2008): short cuts to the known regions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.method import Links, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.methods.links.scored import BYTES_PER_EDGE

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_WALKS_AT_ONCE = 128


def undirected(graph: Graph) -> csr_array:
    """The mean of both directions of each link, without links of no weight."""
    matrix = graph.matrix.astype(float)
    return ((matrix + matrix.T) / 2).tocsr()


@dataclass(frozen=True)
class Ghost(Links):
    """The base links, and from each unknown region a link to its `top` nearest known regions.

    Nearness is the chance that a walk from the region, two steps at a time, is at the known region when it
    restarts. What is fitted on training votes sees the base links alone, since all regions are known there.
    """

    base: Links
    top: int = 10
    restart: float = 0.5
    double_steps: int = 4
    gain: float = 8.0

    def fit(self, training: Training) -> Arrays:
        return training.graph(self.base).to_table()

    def graph(self, training: Training, evidence: Evidence) -> Graph:
        return evidence.once(_with_ghosts, training, self)

    def nearest(self, graph: Graph, known: Array, unknown: Array) -> tuple[Array, Array]:
        """The nearest known regions and their nearness: both unknown x at most `top`."""
        links = undirected(graph)
        step = links.multiply(1 / np.maximum(links.sum(1), 1e-300)[:, None]).astype(np.float32).tocsr()
        regions, nearness = np.empty((len(unknown), 0), int), np.empty((len(unknown), 0), np.float32)
        for first in range(0, len(known), _WALKS_AT_ONCE):
            ends = known[first : first + _WALKS_AT_ONCE]
            chance = np.zeros((graph.regions, len(ends)), np.float32)
            for _ in range(self.double_steps):
                chance[ends, np.arange(len(ends))] += self.restart
                chance = step @ (step @ chance)
                chance *= 1 - self.restart
            regions = np.hstack([regions, np.broadcast_to(ends, (len(unknown), len(ends)))])
            nearness = np.hstack([nearness, chance[unknown]])
            if nearness.shape[1] > self.top:
                best = np.argpartition(nearness, -self.top, axis=1)[:, -self.top :]
                regions, nearness = (np.take_along_axis(table, best, 1) for table in (regions, nearness))
        return regions, nearness

    def edges(self, panel: Panel) -> float:
        return self.base.edges(panel) + self.top * panel.n_regions

    def memory(self, panel: Panel) -> float:
        return 2 * BYTES_PER_EDGE * self.edges(panel) + 40 * _WALKS_AT_ONCE * panel.n_regions


def _with_ghosts(evidence: Evidence, training: Training, ghost: Ghost) -> Graph:
    from scipy.sparse import coo_array

    base, unknown = ghost.base.graph(training, evidence), evidence.unknown
    regions, nearness = ghost.nearest(base, evidence.known, unknown)
    weight = ghost.gain * base.strength.mean() * nearness
    places = np.repeat(unknown, regions.shape[1]), regions.ravel()
    both = (base.matrix + coo_array((weight.ravel(), places), shape=base.matrix.shape)).tocoo()
    return Graph.from_edges(base.regions, both.row, both.col, both.data)
