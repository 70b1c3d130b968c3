"""The BayesD methods: the same products as BayesG, with histograms of errors in place of Gaussians."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Le, MultipleOf

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Links, Method, Part, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.methods.paper.collective import Collective
from fhcr_dask.methods.paper.experts import BothFeatures, ByVote
from fhcr_dask.methods.shared.centring import History, centred_history, level, prior_variance

Bins = Annotated[int, Ge(10), Le(10_000), MultipleOf(2)]
Factors = list[tuple[Array, Array]]  # log densities, each with its centre for every region and vote


def bin_width(training: Training, bins: int) -> float:
    """Bins cover [-1, 1] for shares, and otherwise twice the range of the centred history."""
    return 2 * training.once(_reach) / bins


def _reach(training: Training) -> float:
    if training.panel.outcome.is_bounded:
        return 1.0
    return 2 * max(np.abs(centred_history(training)).max(), np.sqrt(prior_variance(training)))


def log_histogram(training: Training, bins: int, samples: Iterable[Array]) -> Array:
    from fhcr_dask.methods.paper.kernels.histogram import count

    counts = np.ones(bins)
    for sample in samples:
        count(sample.ravel(), bin_width(training, bins), counts)
    return np.log(counts)


@dataclass(frozen=True)
class PriorHistogram(Part):
    bins: int

    def parts(self) -> Iterable[Part]:
        return [History()]

    def fit(self, training: Training) -> Arrays:
        return {"log": log_histogram(training, self.bins, [centred_history(training)])}


@dataclass(frozen=True)
class VoteErrorHistogram(Part):
    by_vote: ByVote
    bins: int

    def fit(self, training: Training) -> Arrays:
        return {"log": log_histogram(training, self.bins, [self.by_vote.held_out_errors(training)])}


@dataclass(frozen=True)
class LinkHistogram(Part):
    """Of region less neighbour, over all links and training votes."""

    links: Links
    bins: int

    def fit(self, training: Training) -> Arrays:
        graph = training.graph(self.links)
        focal, votes = graph.focal, np.ascontiguousarray(centred_history(training).T)
        differences = (vote[focal] - vote[graph.neighbour] for vote in votes)
        return {"log": log_histogram(training, self.bins, differences)}


@dataclass(frozen=True, kw_only=True)
class Discrete(Method):
    """Predicts the mean of a product of histograms."""

    bins: Bins = 500

    def factors(self, training: Training, evidence: Evidence) -> tuple[Array, Factors]:
        """The log density that is the same everywhere, and those that are shifted."""
        raise NotImplementedError

    def parts(self) -> Iterable[Part]:
        return [*super().parts(), PriorHistogram(self.bins)]


@dataclass(frozen=True, kw_only=True)
class DiscreteIndependent(BothFeatures, Discrete):
    """BayesD+Indpt(r,v): P(y | region features) P(y | vote features) / P(y)."""

    def parts(self) -> Iterable[Part]:
        return [*super().parts(), VoteErrorHistogram(self.by_vote, self.bins)]

    def factors(self, training: Training, evidence: Evidence) -> tuple[Array, Factors]:
        return evidence.once(_feature_factors, training, self)

    def predict(self, training: Training, evidence: Evidence) -> Array:
        from fhcr_dask.methods.paper.kernels.histogram import mean_of_pair

        centred = mean_of_pair(*self.factors(training, evidence), bin_width(training, self.bins))
        return centred + level(training, evidence)

    def seconds(self, panel: Panel, votes: int) -> float:
        return 1e-3 + 2e-9 * panel.n_regions * (panel.n_votes + 3 * votes)


def _feature_factors(
    evidence: Evidence, training: Training, of: DiscreteIndependent
) -> tuple[Array, Factors]:
    by_region = log_histogram(training, of.bins, [of.by_region.ridge(training).training_errors(evidence)])
    by_vote = training[VoteErrorHistogram(of.by_vote, of.bins)]["log"]
    return -training[PriorHistogram(of.bins)]["log"], [
        (by_region, of.by_region.belief(training, evidence).mean),
        (by_vote, of.by_vote.belief(training, evidence).mean),
    ]


@dataclass(frozen=True)
class DiscreteCollective(Collective, Discrete):
    """Multiplies in the histogram of link differences, centred on each neighbour: equations 4 and 5."""

    def parts(self) -> Iterable[Part]:
        return [*super().parts(), LinkHistogram(self.links, self.bins)]

    def predict(self, training: Training, evidence: Evidence) -> Array:
        from fhcr_dask.methods.paper.kernels.histogram import iterate

        graph, start = self.links.graph(training, evidence), self.start(training, evidence)
        link, width = training[LinkHistogram(self.links, self.bins)]["log"], bin_width(training, self.bins)
        fixed, shifted = self.factors(training, evidence)
        centred = iterate(graph, evidence.unknown, start, link, fixed, shifted, width, self.iterations)
        return centred + level(training, evidence)

    def seconds(self, panel: Panel, votes: int) -> float:
        return 4e-10 * (votes + 4) * self.iterations * (self.links.edges(panel) + 10 * panel.n_regions)


@dataclass(frozen=True)
class DiscretePriorAndLinks(DiscreteCollective):
    """BayesD+Links."""

    prior: Literal["bootstrap", "zero"] = "bootstrap"

    def factors(self, training: Training, evidence: Evidence) -> tuple[Array, Factors]:
        prior = training[PriorHistogram(self.bins)]["log"]
        if self.prior == "zero":
            return prior, []
        return np.zeros(self.bins), [(prior, self.start(training, evidence))]


@dataclass(frozen=True, kw_only=True)
class DiscreteFeaturesAndLinks(DiscreteCollective):
    """BayesD+Indpt(r,v)+Links."""

    features: BothFeatures = field(default_factory=BothFeatures)

    def _unlinked(self) -> DiscreteIndependent:
        return DiscreteIndependent(self.features.by_region, self.features.by_vote, bins=self.bins)

    def parts(self) -> Iterable[Part]:
        return [*super().parts(), self._unlinked()]

    def factors(self, training: Training, evidence: Evidence) -> tuple[Array, Factors]:
        return self._unlinked().factors(training, evidence)
