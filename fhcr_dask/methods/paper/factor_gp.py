"""MF+GP of Etter et al. (2016): a vote is Gaussian over regions, with a feature kernel, factors and noise."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Method, Part, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import AtLeastZero, NotNegative
from fhcr_dask.methods.shared.centring import History, centred_history, floored, level
from fhcr_dask.methods.shared.conditioning import condition, inverse
from fhcr_dask.methods.shared.regression import apply, by_vote, ridge_map, z_scored


@dataclass(frozen=True)
class FactorGP(Method):
    """MF+GP(r)."""

    factors: AtLeastZero = 25
    requires = ("region_features",)

    def parts(self) -> Iterable[Part]:
        return [History()]

    def regression(self, training: Training) -> Array:
        """Each region's coefficients on the vote features, whose residuals the Gaussian describes."""
        return np.zeros((training.panel.n_regions, 1 + training.panel.vote_features.shape[1]))

    def fit(self, training: Training) -> Arrays:
        from fhcr_dask.methods.paper.gp_likelihood import maximise_likelihood

        coefficients = self.regression(training)
        residual = centred_history(training) - apply(coefficients, training.panel.vote_features)
        residual /= np.sqrt(floored(training, np.square(residual).mean()))
        theta, factors = maximise_likelihood(z_scored(training.panel.region_features), residual, self.factors)
        return {"coefficients": coefficients, "theta": theta, "factors": factors}

    def predict(self, training: Training, evidence: Evidence) -> Array:
        mean = by_vote(training, self, evidence) + level(training, evidence)
        surprise, is_known = np.zeros(mean.shape, np.float32), np.zeros(len(mean), bool)
        surprise[evidence.known] = evidence.values - mean[evidence.known]
        is_known[evidence.known] = True
        covariance, precision = training.once(_covariance, self), partial(training.once, _precision, self)
        mean += condition(covariance, precision, is_known, mean_only=True).extend(surprise)
        return mean

    def memory(self, panel: Panel) -> float:
        return 24.0 * panel.n_regions**2

    def seconds(self, panel: Panel, votes: int) -> float:
        return 1e-3 + 3e-13 * panel.n_regions**3


@dataclass(frozen=True)
class FactorGPByVote(FactorGP):
    """MF+GP(r)+LIN(v)."""

    vote_penalty: NotNegative = 200.0

    def regression(self, training: Training) -> Array:
        ridge = ridge_map(training.panel.vote_features, self.vote_penalty, standardise=True)
        return centred_history(training) @ ridge


def _covariance(training: Training, method: FactorGP) -> Array:
    from fhcr_dask.methods.paper.gp_likelihood import covariance

    fitted = training[method]
    return covariance(z_scored(training.panel.region_features), fitted["theta"], fitted["factors"])


def _precision(training: Training, method: FactorGP) -> Array:
    return inverse(training.once(_covariance, method))[0]
