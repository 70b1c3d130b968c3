"""What a vote's features, and the drift of recent votes, say about its scores before any region reports."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.best.stances import Stances, fit_stances

# The strengths, relative to the noise, of four kernels: linear and fading, linear and lasting, smooth, drift.
_LINEAR = [(0, 0), *(pair for strength in (0.2, 1, 4, 30) for pair in ((strength, 0), (0, strength)))]
_CANDIDATES = np.array([(*pair, *rest) for pair, *rest in product(_LINEAR, (0, 0.3, 1.5), (0.02, 0.15, 0.7))])
# Of each kernel, in votes. Where a party's voters live changes faster than what its word is worth.
_PATTERN_MEMORY, _LEVEL_MEMORY = np.array([150.0, 1000, 120, 60]), np.array([1000.0, 3000, 1000, 60])
AHEAD = 5  # votes between the last known and the one to predict, since evidence has no date
_INTERCEPT = 3.0
_SUPPORT = 3  # the relevance of the sum of the recommendations, against all of them apart
_POOLED_EVIDENCE = 4


@dataclass(frozen=True, eq=False)
class Processes:
    """For each score, an average of Gaussian processes over votes, weighted by their likelihoods."""

    middle: Array  # of the features
    unit: Array
    past: Array  # votes x features, standardised
    constant: Array  # scores
    linear: Array  # features x scores
    smooth: Array  # votes x scores

    def scores(self, features: Array) -> Array:
        """Scores x votes."""
        features = (features - self.middle) / self.unit
        return (self.constant + features @ self.linear + _likeness(features, self.past) @ self.smooth).T


@dataclass(frozen=True, eq=False)
class Outlook:
    stances: Stances
    level: Processes
    patterns: Processes

    def scores(self, vote_features: Array) -> Array:
        """Scores x votes; the first is the level."""
        filled = self.stances.fill(vote_features)
        return np.vstack(
            [self.level.scores(_with_support(filled, self.stances)), self.patterns.scores(filled)]
        )


def _with_support(filled: Array, stances: Stances) -> Array:
    """Adds the sum of the recommendations: whoever gives it, a yes tends to raise the level."""
    return np.column_stack([filled, filled[:, stances.columns].sum(1)])


def _likeness(these: Array, those: Array) -> Array:
    return np.exp(-2 * (np.square(these).sum(1)[:, None] + np.square(those).sum(1) - 2 * these @ those.T))


def fit_outlook(vote_features: Array, scores: Array, recency: Array, separate: int) -> tuple[Outlook, Array]:
    """The outlook and its errors (votes x scores), each made from the votes before it.

    The first `separate` scores choose their own kernels; the others choose in bands.
    """
    stances = fit_stances(vote_features, recency)
    filled = stances.fill(vote_features)
    alike = np.ones(filled.shape[1])
    relevance = np.r_[alike, _SUPPORT * len(stances.columns)]
    described = _with_support(filled, stances)
    level, level_errors = _fit(described, relevance, _LEVEL_MEMORY, scores[:1], recency, [])
    bands = [slice(separate - 1, 2 * separate - 1), slice(2 * separate - 1, None)]
    patterns, errors = _fit(filled, alike, _PATTERN_MEMORY, scores[1:], recency, bands)
    return Outlook(stances, level, patterns), np.hstack([level_errors, errors])


def _fit(
    features: Array, relevance: Array, memory: Array, scores: Array, recency: Array, bands: list[slice]
) -> tuple[Processes, Array]:
    from scipy.linalg import solve_triangular

    count = len(recency)
    relevance = relevance * (np.ptp(features, axis=0) > 1e-9 * np.abs(features).max(0))
    middle, unit, used = features.mean(0), np.full(len(relevance), np.inf), relevance > 0
    unit[used] = features.std(0)[used] * np.sqrt(relevance.sum() / relevance[used])
    past = (features - middle) / unit
    time = np.arange(count)
    kernels = np.stack([past @ past.T, past @ past.T, _likeness(past, past), np.ones((count, count))])
    kernels *= np.exp(-np.abs(time[:, None] - time) / memory[:, None, None])

    duals, errors, fits = [], [], []
    for strengths in _CANDIDATES:
        root = np.linalg.cholesky(np.tensordot(strengths, kernels, 1) + _INTERCEPT + np.eye(count))
        surprise = solve_triangular(root, scores.T, lower=True, check_finite=False)
        duals.append(solve_triangular(root, surprise, lower=True, trans="T", check_finite=False))
        errors.append(surprise * root.diagonal()[-max(count // 6, 1) :].mean())
        fits.append(-0.5 * np.log(recency @ surprise**2 + 1e-12) - recency @ np.log(root.diagonal()))

    likelihood = np.array(fits) / (recency @ recency)
    for columns in bands:
        if (band := likelihood[:, columns]).size:
            band[:] = _POOLED_EVIDENCE * band.mean(1, keepdims=True)
    belief = np.exp(likelihood - likelihood.max(0))
    belief = (belief / belief.sum(0))[:, None]

    weighted = np.array(duals) * belief
    fading = np.exp(-(count + AHEAD - time) / memory[:, None])
    *linear, smooth, drift = np.tensordot(_CANDIDATES.T, weighted, 1) * fading[:, :, None]
    constant = _INTERCEPT * weighted.sum((0, 1)) + drift.sum(0)
    processes = Processes(middle, unit, past, constant, past.T @ sum(linear), smooth)
    return processes, (np.array(errors) * belief).sum(0)
