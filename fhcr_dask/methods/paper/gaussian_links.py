"""The BayesG methods: a Gaussian belief times a Gaussian term for each link."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.method import Links, Part, Training
from fhcr_dask.core.parameters import Positive
from fhcr_dask.methods.paper.collective import Linear, Update
from fhcr_dask.methods.paper.experts import Expert
from fhcr_dask.methods.shared.centring import centred_history, floored, prior_variance


@dataclass(frozen=True)
class LinkVariance(Part):
    """The variance of neighbour less region, over all links and training votes."""

    links: Links

    def fit(self, training: Training) -> Arrays:
        history, graph = centred_history(training), training.graph(self.links)
        focal, neighbour = graph.focal, graph.neighbour
        unweighted = Graph(graph.start, neighbour, np.ones_like(graph.weight)).matrix
        sums, squares = history.sum(1), np.square(history).sum(1)
        cells = max(len(focal), 1) * history.shape[1]
        mean = (sums[neighbour] - sums[focal]).sum() / cells
        power = (squares[neighbour] + squares[focal]).sum() - 2 * np.vdot(history, unweighted @ history)
        return {"variance": np.array(floored(training, power / cells - mean**2))}


@dataclass(frozen=True)
class GaussianUpdate(Linear):
    """A Gaussian belief times N(y_j, variance_j) ^ weight for each neighbour j: equations 4 and 6."""

    def belief(self, training: Training, evidence: Evidence) -> tuple[Array, float]:
        """The mean (in single precision) and variance before any link is heard."""
        raise NotImplementedError

    def inflation(self, training: Training, evidence: Evidence, graph: Graph) -> Array | float:
        """The variance of a link to each unknown region, over that of a link to a known one."""
        raise NotImplementedError

    def parts(self) -> Iterable[Part]:
        return [*super().parts(), LinkVariance(self.links)]

    def link_variance(self, training: Training) -> float:
        return float(training[LinkVariance(self.links)]["variance"])

    def update(self, training: Training, evidence: Evidence, graph: Graph) -> Update:
        mean, variance = self.belief(training, evidence)
        # Precisions are in units of a known link's, so they stay near 1 at any scale of the data.
        own = self.link_variance(training) / variance
        trust = np.ones(evidence.n_regions, np.float32)
        trust[evidence.unknown] = 1 / self.inflation(training, evidence, graph)
        gain = 1 / (own + graph.matrix @ trust)
        return Update(mean * (own * gain)[:, None].astype(np.float32), gain, trust)


@dataclass(frozen=True)
class FixedInflation(GaussianUpdate):
    """With `confidence`, an unknown neighbour counts for less the less is known of it, region by region."""

    unknown_variance: Positive = 1.0
    confidence: bool = False

    def inflation(self, training: Training, evidence: Evidence, graph: Graph) -> Array | float:
        if not self.confidence:
            return self.unknown_variance
        own = self.link_variance(training) / self.belief(training, evidence)[1]
        doubt = np.zeros(evidence.n_regions)
        for _ in range(max(self.iterations, 1)):
            # Neighbours err together, so a region's variance is the weighted mean of its sources' variances.
            doubt = self.unknown_variance * (1 + graph.strength) / (own + graph.matrix @ (1 / (1 + doubt)))
            doubt[evidence.known] = 0
        return 1 + doubt[evidence.unknown]


@dataclass(frozen=True)
class PriorAndLinks(FixedInflation):
    """BayesG+Links. The paper's table needs the prior centred on the bootstrap; its equation prints zero."""

    prior: Literal["bootstrap", "zero"] = "bootstrap"

    def belief(self, training: Training, evidence: Evidence) -> tuple[Array, float]:
        start = self.start(training, evidence)
        return start if self.prior == "bootstrap" else np.zeros_like(start), prior_variance(training)


@dataclass(frozen=True, kw_only=True)
class FromFeatures(GaussianUpdate):
    features: Expert

    def belief(self, training: Training, evidence: Evidence) -> tuple[Array, float]:
        return evidence.once(_single_precision, training, self.features)


def _single_precision(evidence: Evidence, training: Training, expert: Expert) -> tuple[Array, float]:
    belief = expert.belief(training, evidence)
    return belief.mean.astype(np.float32), belief.variance


@dataclass(frozen=True, kw_only=True)
class FeaturesAndLinks(FromFeatures, FixedInflation):
    """BayesG+<features>+Links."""
