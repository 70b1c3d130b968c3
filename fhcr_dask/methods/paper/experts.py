"""The paper's bootstraps: beliefs from region and vote features, with no links."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Method, Part, Training, votes_before
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import AtLeastOne, NotNegative, Positive
from fhcr_dask.methods.paper.gaussian import Gaussian, combine
from fhcr_dask.methods.paper.region_ridge import RegionRidge
from fhcr_dask.methods.shared.centring import (
    History,
    centred_history,
    centred_values,
    floored,
    level,
    prior_variance,
)
from fhcr_dask.methods.shared.regression import (
    apply,
    by_vote,
    min_max_scaled,
    ridge_map,
    with_intercept,
    z_scored,
)


@dataclass(frozen=True)
class Expert(Method):
    """A method that holds a Gaussian belief about centred values."""

    def believe(self, training: Training, evidence: Evidence) -> Gaussian:
        raise NotImplementedError

    def belief(self, training: Training, evidence: Evidence) -> Gaussian:
        """`believe`, computed once for all the methods that build on it."""
        return evidence.once(_belief, training, self)

    def predict(self, training: Training, evidence: Evidence) -> Array:
        return self.belief(training, evidence).mean + level(training, evidence)

    def parts(self) -> Iterable[Part]:
        return [History(), *super().parts()]

    def seconds(self, panel: Panel, votes: int) -> float:
        return 3e-4 + 4e-9 * panel.n_regions * votes


def _belief(evidence: Evidence, training: Training, expert: Expert) -> Gaussian:
    return expert.believe(training, evidence)


@dataclass(frozen=True)
class Bias(Expert):
    def believe(self, training: Training, evidence: Evidence) -> Gaussian:
        return Gaussian(np.zeros((evidence.n_regions, evidence.n_votes)), prior_variance(training))


@dataclass(frozen=True)
class ByVote(Expert):
    """LIN(v): for each region, a ridge on the raw vote features. Its variance is from held-out votes."""

    penalty: NotNegative = 64.0
    held_out: AtLeastOne = 30
    requires = ("vote_features",)

    def fit(self, training: Training) -> Arrays:
        return {
            "coefficients": centred_history(training) @ ridge_map(training.panel.vote_features, self.penalty),
            "variance": np.array(floored(training, self.held_out_errors(training).var())),
        }

    def held_out_errors(self, training: Training) -> Array:
        history, features = centred_history(training), training.panel.vote_features
        split = votes_before(len(features), self.held_out)
        coefficients = history[:, :split] @ ridge_map(features[:split], self.penalty)
        later = slice(min(split, len(features) - 1), None)  # nested hold-outs can leave a single vote
        return history[:, later] - apply(coefficients, features[later])

    def believe(self, training: Training, evidence: Evidence) -> Gaussian:
        return Gaussian(by_vote(training, self, evidence), float(training[self]["variance"]))


@dataclass(frozen=True)
class ByRegion(Expert):
    """LIN(r): for each vote, a ridge on min-max-scaled region features over the known regions."""

    penalty: Positive = 0.5
    requires = ("region_features",)

    def ridge(self, training: Training) -> RegionRidge:
        return training.once(_plain_ridge, self.penalty)

    def believe(self, training: Training, evidence: Evidence) -> Gaussian:
        mean, variance = self.ridge(training).fit(evidence, centred_values(training, evidence))
        return Gaussian(mean, floored(training, variance))


def _plain_ridge(training: Training, penalty: float) -> RegionRidge:
    return RegionRidge(min_max_scaled(training.panel.region_features), centred_history(training), penalty)


@dataclass(frozen=True)
class Joint(Expert):
    """Joint(r,v): the sum of both regressions on z-scored features, by alternating least squares."""

    region_penalty: Positive = 36.0
    vote_penalty: NotNegative = 80.0
    rounds: AtLeastOne = 100

    def fit(self, training: Training) -> Arrays:
        panel, features = training.panel, z_scored(training.panel.region_features)
        over_votes = ridge_map(panel.vote_features, self.vote_penalty, standardise=True)
        over_regions, design = ridge_map(features, self.region_penalty), with_intercept(features)
        # Alternating on the coefficients gives the same iterates as on the far larger fitted values.
        alone, echo = (
            centred_history(training) @ over_votes,
            with_intercept(panel.vote_features).T @ over_votes,
        )
        coefficients = np.zeros_like(alone)
        for _ in range(self.rounds):
            coefficients = alone - design @ (over_regions.T @ (alone - coefficients @ echo))
        return {"coefficients": coefficients}

    def believe(self, training: Training, evidence: Evidence) -> Gaussian:
        expected = by_vote(training, self, evidence)
        residual = centred_values(training, evidence) - expected[evidence.known]
        by_region, variance = training.once(_residual_ridge, self).fit(evidence, residual)
        by_region += expected
        return Gaussian(by_region, floored(training, variance))


def _residual_ridge(training: Training, joint: Joint) -> RegionRidge:
    panel = training.panel
    residual = centred_history(training) - apply(training[joint]["coefficients"], panel.vote_features)
    return RegionRidge(z_scored(panel.region_features), residual, joint.region_penalty)


@dataclass(frozen=True)
class BothFeatures(Part):
    """LIN(r) and LIN(v), learned apart."""

    by_region: ByRegion = field(default_factory=ByRegion)
    by_vote: ByVote = field(default_factory=ByVote)

    def inputs(self) -> set[str]:
        """None: as one expert among several, a regression with no features is still its intercept."""
        return set()


@dataclass(frozen=True)
class Independent(BothFeatures, Expert):
    """BayesG+Indpt(r,v): N(LIN(r)) N(LIN(v)) / prior."""

    def believe(self, training: Training, evidence: Evidence) -> Gaussian:
        first, second = (expert.belief(training, evidence) for expert in (self.by_region, self.by_vote))
        return combine(first, second, prior_variance(training))


@dataclass(frozen=True)
class Ensemble(Expert):
    """JBG-Ensemble: the mean of two experts, with the mean of their variances."""

    joint: Joint = field(default_factory=Joint)
    independent: Independent = field(default_factory=Independent)

    def believe(self, training: Training, evidence: Evidence) -> Gaussian:
        first, second = (expert.belief(training, evidence) for expert in (self.joint, self.independent))
        return Gaussian((first.mean + second.mean) / 2, (first.variance + second.variance) / 2)
