"""Predictive clustering trees: regions are the examples, and each training vote is a target."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Links, Method, Part, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import AtLeastOne, Fraction, Positive
from fhcr_dask.methods.network.splits import Induction, Network
from fhcr_dask.methods.network.tree import LeafRule, Tree, feature_names
from fhcr_dask.methods.shared.centring import History, centred_history, level


@dataclass(frozen=True)
class ClusteringTree(Method):
    """PCT. A leaf's prototype for a new vote is the mean of its known regions, drawn towards its parent's."""

    depth: AtLeastOne = 20
    least_leaf: AtLeastOne = 5
    significance: Fraction = 0.2  # of the F-test; 1 turns it off
    smoothing: Positive = 4.0  # the parent's prototype counts as this many known regions
    requires = ("region_features",)

    def parts(self) -> Iterable[Part]:
        return [History(), *super().parts()]

    def grow(self, training: Training) -> Tree:
        induction = Induction(self.depth, self.least_leaf, self.significance)
        return induction.grow(training.panel.region_features, centred_history(training))

    def fit(self, training: Training) -> Arrays:
        tree = self.grow(training)
        features = np.ascontiguousarray(training.panel.region_features.T, float)
        return tree.to_arrays() | {"leaf": tree.leaves(features).astype(int)}

    def predict(self, training: Training, evidence: Evidence) -> Array:
        tree, leaf = Tree.from_arrays(training[self]), training[self]["leaf"]
        usual = tree.value[leaf, None]
        levels = [np.flatnonzero(tree.depth == depth) for depth in range(tree.depth.max() + 1)]
        parents = [nodes[tree.children[nodes, 0] != nodes] for nodes in levels]
        shift = level(training, evidence)
        sums = np.zeros((len(tree.value), evidence.n_votes))
        np.add.at(sums, leaf[evidence.known], evidence.values - shift - usual[evidence.known])
        counts = np.bincount(leaf[evidence.known], minlength=len(sums))[:, None]
        for nodes in reversed(parents):
            sums[nodes], counts[nodes] = (table[tree.children[nodes]].sum(1) for table in (sums, counts))
        swing = sums / np.maximum(counts, 1)
        for nodes in parents:
            below = tree.children[nodes]
            swing[below] = (sums[below] + self.smoothing * swing[nodes, None]) / (
                counts[below] + self.smoothing
            )
        return shift + usual + swing[leaf]

    def rules(self, training: Training) -> list[LeafRule]:
        panel = training.panel
        names = feature_names(panel.region_feature_names, panel.region_features, "region")
        return Tree.from_arrays(training[self]).rules(names)

    def seconds(self, panel: Panel, votes: int) -> float:
        return 1e-3 + 2e-8 * panel.n_regions * votes


@dataclass(frozen=True, kw_only=True)
class NetworkClusteringTree(ClusteringTree):
    """NCLUS. A test scores (1 - a) variance reduction + a autocorrelation within its two sides."""

    links: Links
    autocorrelation: Fraction = 0.25

    def grow(self, training: Training) -> Tree:
        history = centred_history(training)
        induction = Induction(self.depth, self.least_leaf, self.significance, self.autocorrelation)
        network = Network.of(training.graph(self.links), history)
        return induction.grow(training.panel.region_features, history, network)

    def memory(self, panel: Panel) -> float:
        return 100 * self.links.edges(panel)
