"""Collective inference whose every step is `y <- offset + M y`: one kernel serves them all."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.method import Links, Method, Part, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import AtLeastZero, NotNegative
from fhcr_dask.methods.shared.centring import History, centred_history, floored, level
from fhcr_dask.methods.shared.regression import apply, by_vote, ridge_map


@dataclass(frozen=True)
class Collective(Method):
    """Starts from the bootstrap, holds the known regions fixed, and updates all others in step."""

    links: Links
    bootstrap: Method
    iterations: AtLeastZero = 10

    def start(self, training: Training, evidence: Evidence) -> Array:
        """The bootstrap's prediction, centred, in single precision."""
        return evidence.once(_start, training, self.bootstrap)

    def parts(self) -> Iterable[Part]:
        return [History(), *super().parts()]


def _start(evidence: Evidence, training: Training, bootstrap: Method) -> Array:
    return (training.shared(bootstrap, evidence).mean - level(training, evidence)).astype(np.float32)


@dataclass(frozen=True)
class Update:
    """y_i <- offset_i + gain_i sum_j weight_ij trust_j y_j"""

    offset: Array  # regions x votes
    gain: Array
    trust: Array | None = None


@dataclass(frozen=True)
class Linear(Collective):
    def update(self, training: Training, evidence: Evidence, graph: Graph) -> Update:
        raise NotImplementedError

    def predict(self, training: Training, evidence: Evidence) -> Array:
        from fhcr_dask.methods.paper.kernels.linear import relax

        graph = self.links.graph(training, evidence)
        step, start = self.update(training, evidence, graph), self.start(training, evidence)
        shift = level(training, evidence)
        return relax(
            graph, evidence.unknown, start, step.offset, step.gain, step.trust, self.iterations, shift
        )

    def seconds(self, panel: Panel, votes: int) -> float:
        cells = self.iterations * self.links.edges(panel) + 60 * panel.n_regions
        return 1e-4 + 2e-11 * (votes + 8) * cells


@dataclass(frozen=True)
class NeighbourRegression(Part):
    """For each region, least squares on the vote features and its neighbours' mean."""

    links: Links

    def fit(self, training: Training) -> Arrays:
        own, features = centred_history(training), training.panel.vote_features
        theirs, least_squares = training.graph(self.links).neighbour_mean(own), ridge_map(features, 0)
        # The slope on the mean is that between what the vote features leave of each (Frisch-Waugh).
        rest = theirs - apply(theirs @ least_squares, features)
        energy = np.square(rest).sum(1)
        has_signal = energy > floored(training, 0)
        slope = np.divide((own * rest).sum(1), energy, out=np.zeros(len(own)), where=has_signal)
        # Centring makes the mean of nearly all other regions mirror a region's own value, with a slope so
        # steep that the iteration would explode.
        slope = np.maximum(slope, -1)
        return {"slope": slope, "coefficients": (own - slope[:, None] * theirs) @ least_squares}


@dataclass(frozen=True)
class RegressICA(Linear):
    def parts(self) -> Iterable[Part]:
        return [*super().parts(), NeighbourRegression(self.links)]

    def update(self, training: Training, evidence: Evidence, graph: Graph) -> Update:
        part = NeighbourRegression(self.links)
        return Update(
            by_vote(training, part, evidence, np.float32), training[part]["slope"] * graph.inverse_strength
        )

    def predict(self, training: Training, evidence: Evidence) -> Array:
        # Slopes above one make the iteration diverge where few known regions anchor it.
        mean = super().predict(training, evidence)
        return training.panel.outcome.clipped(mean, mean)


@dataclass(frozen=True)
class WeightedVec(Linear):
    """The neighbours' mean. An isolated region keeps its bootstrap."""

    def update(self, training: Training, evidence: Evidence, graph: Graph) -> Update:
        return Update(self.start(training, evidence) * (graph.strength == 0)[:, None], graph.inverse_strength)


@dataclass(frozen=True)
class Delta(Part):
    """For each region, a ridge on the vote features of what its neighbours' mean gets wrong."""

    links: Links
    penalty: float

    def fit(self, training: Training) -> Arrays:
        history = centred_history(training)
        errors = history - training.graph(self.links).neighbour_mean(history)
        return {"coefficients": errors @ ridge_map(training.panel.vote_features, self.penalty)}


@dataclass(frozen=True)
class WeightedVecDelta(Linear):
    penalty: NotNegative = 64.0

    def parts(self) -> Iterable[Part]:
        return [*super().parts(), Delta(self.links, self.penalty)]

    def update(self, training: Training, evidence: Evidence, graph: Graph) -> Update:
        return Update(
            by_vote(training, Delta(self.links, self.penalty), evidence, np.float32), graph.inverse_strength
        )
