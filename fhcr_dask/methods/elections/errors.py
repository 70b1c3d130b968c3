"""The errors of a forecast. On the model's scale, that of a response in a region is

    loadings x N(0, I) + a bias of all open regions + a bias of those in its group + noise

Responses are correlated as their errors in the known regions are.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.outcome import Outcome
from fhcr_dask.methods.elections.learning import Predictive

# Regions that report late differ from the others in ways that no feature shows. In units of a region's noise,
# their bias has a constant part, and a part for each unit by which they are larger in log size.
BIAS, _BIAS_BY_SIZE, _BIAS_BY_SIZE_WITHOUT_PAST, _MOST_SKEW = 0.1, 0.08, 0.3, 2.5
REGION_SCALE = 0.9  # of a region's Student t error, in deviations
_PRIOR_REGIONS = 20  # what the correlation of plain sampling counts for


def _root(correlation: Array) -> Array:
    """F with unit rows, such that F F' is the nearest true correlation."""
    variances, axes = np.linalg.eigh(correlation)
    root = axes * np.sqrt(np.maximum(variances, 1e-4)) @ axes.T
    return (root / np.linalg.norm(root, axis=1, keepdims=True)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Errors:
    """Of one vote. Arrays are regions x columns, or have one entry for each region."""

    fits: list[Predictive]  # one for each column
    turnout: Predictive | None
    scale: Outcome
    best: Array  # the model's own prediction
    mean: Array  # that whose errors these are. Where it is another method's, their gap is one more error
    votes: Array  # each region's expected number
    is_open: Array

    @cached_property
    def standing(self) -> Array:
        return np.column_stack([fit.response.stands for fit in self.fits])

    @cached_property
    def noise(self) -> Array:
        return np.column_stack([fit.noise for fit in self.fits])

    @cached_property
    def centre(self) -> Array:
        """On the model's scale: with noise around it, shares average to the mean."""
        if not self.scale.is_bounded:
            return self.scale.to_model(self.mean)
        return np.arccos(np.clip((1 - 2 * self.mean) * np.exp(2 * np.minimum(self.noise, 0.01)), -1, 1)) / 2

    @cached_property
    def gap(self) -> Array:
        if self.best is self.mean:
            return np.zeros_like(self.mean)
        return self.scale.to_model(self.best) - self.scale.to_model(self.mean)

    @cached_property
    def correlation_root(self) -> Array:
        """Of the columns and, last, the turnout."""
        shares = np.clip(self.best, 0, 0.99) * self.standing if len(self.fits) > 1 else 0 * self.best
        odds, weights = np.sqrt(shares / (1 - shares)), self.standing * self.votes[:, None]
        sampling = np.eye(len(self.fits) + 1)
        sampling[:-1, :-1] = -((odds * weights).T @ odds) / np.maximum(weights.T @ self.standing, 1e-30)
        last = np.zeros(len(self.votes)) if self.turnout is None else self.turnout.surprises
        surprises = np.clip(np.column_stack([*(fit.surprises for fit in self.fits), last]), -3, 3)
        # Each pair is compared where both stand.
        squares = np.square(surprises).T @ (surprises != 0) + _PRIOR_REGIONS
        correlation = (surprises.T @ surprises + _PRIOR_REGIONS * sampling) / np.sqrt(squares * squares.T)
        np.fill_diagonal(correlation, 1)
        return _root(correlation)

    @cached_property
    def open_votes(self) -> Array:
        """A group with no open region keeps a trace of its others, for any newcomer's sake."""
        return self.votes * (self.is_open + 1e-9)

    def bias(self, fit: Predictive) -> float:
        """The deviation of the error that all open regions share."""
        known, skew = fit.known, 0.0
        if len(known):
            sizes = np.log(self.votes)
            skew = np.average(sizes, 0, self.open_votes) - np.average(sizes[known], 0, self.votes[known])
        by_size = _BIAS_BY_SIZE if fit.response.kind in ("party", "new") else _BIAS_BY_SIZE_WITHOUT_PAST
        return np.hypot(BIAS, by_size * min(abs(skew), _MOST_SKEW)) * np.sqrt(fit.usual_noise)
