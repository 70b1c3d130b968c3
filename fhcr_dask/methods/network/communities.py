"""Communities of the network, with a linear model for each (Steinhaeuser, Chawla and Ganguly, 2011)."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Links, Part, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import AtLeastZero, Positive
from fhcr_dask.methods.links.ghost import undirected
from fhcr_dask.methods.network.piecewise import Piecewise
from fhcr_dask.methods.shared.centring import centred_values, level


@dataclass(frozen=True)
class Louvain(Part):
    """Each region's `community`. The regions that have no link at all share one."""

    links: Links
    resolution: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        if not find_spec("networkx"):
            raise InputError("Communities need NetworkX. Run: pip install networkx")

    def fit(self, training: Training) -> Arrays:
        import networkx as nx

        network = nx.from_scipy_sparse_array(undirected(training.graph(self.links)))
        network.remove_nodes_from(list(nx.isolates(network)))
        found = nx.community.louvain_communities(network, resolution=self.resolution, seed=self.seed)
        community = np.zeros(training.panel.n_regions, int)
        for number, members in enumerate(sorted(found, key=min), 1):
            community[list(members)] = number
        return {"community": community}

    def memory(self, panel: Panel) -> float:
        return 1200 * self.links.edges(panel)  # NetworkX holds a few dictionaries for each link


@dataclass(frozen=True)
class Communities(Piecewise):
    resolution: Positive = 1.0
    seed: AtLeastZero = 0

    def _partition(self) -> Louvain:
        return Louvain(self.links, self.resolution, self.seed)

    def parts(self) -> Iterable[Part]:
        return [*super().parts(), self._partition()]

    def predict(self, training: Training, evidence: Evidence) -> Array:
        community, targets = training[self._partition()]["community"], centred_values(training, evidence)
        fitted = self.regress(self.attributes(training), community, evidence.known, targets)
        return fitted + level(training, evidence)

    def seconds(self, panel: Panel, votes: int) -> float:
        return 3e-3 + 4e-8 * panel.n_regions * votes
