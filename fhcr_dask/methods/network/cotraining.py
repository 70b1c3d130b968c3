"""Transductive network regression by co-training (Appice, Ceci and Malerba, 2009)."""

from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import AtLeastOne, AtLeastZero, Fraction
from fhcr_dask.methods.network.piecewise import Piecewise
from fhcr_dask.methods.shared.centring import centred_values, level, prior_variance

_FEATURES_TRIED = 0.3  # at each split
_RESULT_SCALE = 10.0  # the neighbours' result is the best attribute, so it is hardly penalised


@dataclass(frozen=True)
class CoTraining(Piecewise):
    """For each vote, two model trees: on a region's attributes, and on its neighbours' and their results.

    In each round, each tree labels for the other the unknown regions around which it errs least.
    """

    rounds: AtLeastZero = 2
    growth: Fraction = 0.25  # the labels that a tree gives in a round, as a share of the known regions
    depth: AtLeastOne = 2
    least_leaf: AtLeastOne = 40
    seed: AtLeastZero = 0

    def predict(self, training: Training, evidence: Evidence) -> Array:
        from sklearn import config_context

        graph, own = self.links.graph(training, evidence), self.attributes(training)
        views, spread = (own, _around(graph, own)), np.sqrt(prior_variance(training))
        mean = np.zeros((evidence.n_regions, evidence.n_votes))
        if len(evidence.known):
            # scikit-learn's checks cost more than these small trees do.
            with config_context(assume_finite=True, skip_parameter_validation=True):
                for vote, targets in enumerate(centred_values(training, evidence).T / spread):
                    mean[:, vote] = self._one_vote(graph, views, evidence.known, targets)
        return spread * mean + level(training, evidence)

    def _one_vote(self, graph: Graph, views: tuple[Array, Array], known: Array, targets: Array) -> Array:
        labels = np.full((2, graph.regions), np.nan)
        labels[:, known] = targets
        for remaining in range(self.rounds, -1, -1):
            by_own = self.model_tree(views[0], labels[0])
            results = by_own.copy()
            results[known] = targets
            nearby = _RESULT_SCALE * _around(graph, results[:, None])
            by_neighbours = self.model_tree(np.hstack([views[1], nearby]), labels[1])
            if remaining:
                for fitted, theirs in ((by_own, labels[1]), (by_neighbours, labels[0])):
                    chosen = self.confident(graph, known, fitted[known] - targets, np.isnan(theirs))
                    theirs[chosen] = fitted[chosen]
        return (by_own + by_neighbours) / 2

    def model_tree(self, attributes: Array, labels: Array) -> Array:
        """The value for every region of a tree with linear leaves, fitted where `labels` is not NaN."""
        from sklearn.tree import DecisionTreeRegressor

        labelled, leaves = np.flatnonzero(~np.isnan(labels)), np.zeros(len(labels), int)
        if len(labelled) >= 2 * self.least_leaf and attributes.size:
            tree = DecisionTreeRegressor(
                max_depth=self.depth,
                min_samples_leaf=self.least_leaf,
                max_features=_FEATURES_TRIED,
                random_state=self.seed,
            )
            single = attributes.astype(np.float32)
            tree.fit(single[labelled], labels[labelled], check_input=False)
            leaves = tree.apply(single, check_input=False)
        return self.regress(attributes, leaves, labelled, labels[labelled])

    def confident(self, graph: Graph, known: Array, errors: Array, unlabelled: Array) -> Array:
        """The unlabelled regions at whose known neighbours a tree has the least mean squared error."""
        evidence = np.zeros((graph.regions, 2))
        evidence[known, 0], evidence[known, 1] = np.square(errors), 1
        squares, weight = (graph.matrix @ evidence).T
        candidates = np.flatnonzero(unlabelled & (weight > 0))
        ranking = np.argsort(squares[candidates] / weight[candidates], kind="stable")
        return candidates[ranking[: int(np.ceil(self.growth * len(known)))]]

    def seconds(self, panel: Panel, votes: int) -> float:
        return votes * (self.rounds + 1) * (2e-3 + 2e-6 * panel.n_regions)


def _around(graph: Graph, values: Array) -> Array:
    """The neighbours' mean. An isolated region is its own neighbourhood."""
    return np.where(graph.strength[:, None] > 0, graph.neighbour_mean(values), values)
