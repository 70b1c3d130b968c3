"""What a vote's features, and the drift of recent votes, say about its scores before any region reports."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.best.stances import Stances, fit_stances

# The strengths, relative to the noise, of four kernels: linear and fading, linear and lasting, smooth, drift.
_LINEAR = [(0, 0), *(pair for strength in (0.2, 1, 4, 30) for pair in ((strength, 0), (0, strength)))]
_CANDIDATES = np.array([(*pair, *rest) for pair, *rest in product(_LINEAR, (0, 0.3, 1.5), (0.02, 0.15, 0.7))])
_MEMORY = np.array([150.0, 1000.0, 120.0, 60.0])  # of each kernel, in votes
AHEAD = 5  # votes between the last known and the one to predict, since evidence has no date
_INTERCEPT = 3.0
_POOLED_EVIDENCE = 4


@dataclass(frozen=True, eq=False)
class Outlook:
    """For each score, an average of Gaussian processes over votes, weighted by their likelihoods."""

    stances: Stances
    middle: Array  # of the vote features
    unit: Array
    past: Array  # votes x features, standardised
    constant: Array  # scores
    linear: Array  # features x scores
    smooth: Array  # votes x scores

    def scores(self, vote_features: Array) -> Array:
        """Scores x votes."""
        features = (self.stances.fill(vote_features) - self.middle) / self.unit
        return (self.constant + features @ self.linear + _likeness(features, self.past) @ self.smooth).T


def _likeness(these: Array, those: Array) -> Array:
    return np.exp(-2 * (np.square(these).sum(1)[:, None] + np.square(those).sum(1) - 2 * these @ those.T))


def fit_outlook(vote_features: Array, scores: Array, recency: Array, separate: int) -> tuple[Outlook, Array]:
    """The outlook and its errors (votes x scores), each made from the votes before it.

    The first `separate` scores choose their own kernels; the others choose in bands.
    """
    from scipy.linalg import solve_triangular

    count = len(recency)
    stances = fit_stances(vote_features, recency)
    vote_features = stances.fill(vote_features)
    middle, unit = vote_features.mean(0), vote_features.std(0)
    unit = np.where(np.ptp(vote_features, axis=0) > 0, unit, np.inf)
    unit = unit * np.sqrt(max(np.isfinite(unit).sum(), 1))
    past = (vote_features - middle) / unit
    time = np.arange(count)
    kernels = np.stack([past @ past.T, past @ past.T, _likeness(past, past), np.ones((count, count))])
    kernels *= np.exp(-np.abs(time[:, None] - time) / _MEMORY[:, None, None])

    duals, errors, fits = [], [], []
    for strengths in _CANDIDATES:
        root = np.linalg.cholesky(np.tensordot(strengths, kernels, 1) + _INTERCEPT + np.eye(count))
        surprise = solve_triangular(root, scores.T, lower=True, check_finite=False)
        duals.append(solve_triangular(root, surprise, lower=True, trans="T", check_finite=False))
        errors.append(surprise * root.diagonal()[-max(count // 6, 1) :].mean())
        fits.append(-0.5 * np.log(recency @ surprise**2 + 1e-12) - recency @ np.log(root.diagonal()))

    likelihood = np.array(fits) / (recency @ recency)
    for start, stop in ((separate, 2 * separate), (2 * separate, len(scores))):
        if (band := likelihood[:, start:stop]).size:
            band[:] = _POOLED_EVIDENCE * band.mean(1, keepdims=True)
    belief = np.exp(likelihood - likelihood.max(0))
    belief = (belief / belief.sum(0))[:, None]

    weighted = np.array(duals) * belief
    fading = np.exp(-(count + AHEAD - time) / _MEMORY[:, None])
    *linear, smooth, drift = np.tensordot(_CANDIDATES.T, weighted, 1) * fading[:, :, None]
    constant = _INTERCEPT * weighted.sum((0, 1)) + drift.sum(0)
    outlook = Outlook(stances, middle, unit, past, constant, past.T @ sum(linear), smooth)
    return outlook, (np.array(errors) * belief).sum(0)
