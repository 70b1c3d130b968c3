"""Correlations of voting history. Each is a dot product of one short vector for each region."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.method import Part, Training
from fhcr_dask.methods.links.scored import Score
from fhcr_dask.methods.shared.centring import History, centred_history


@dataclass(frozen=True)
class Correlation(Score):
    """Pearson's, over the centred training votes. A constant history correlates with nothing."""

    def parts(self) -> Iterable[Part]:
        return [History()]

    def scorer(self, training: Training) -> Callable[[Array], Array]:
        vectors = self.vectors(centred_history(training))
        return lambda rows: vectors[rows] @ vectors.T

    def vectors(self, history: Array) -> Array:
        deviations = history - history.mean(1, keepdims=True)
        length = np.linalg.norm(deviations, axis=1, keepdims=True)
        return np.divide(deviations, length, out=np.zeros(history.shape), where=length > 1e-9 * length.max())


@dataclass(frozen=True)
class RankCorrelation(Correlation):
    """Spearman's."""

    def vectors(self, history: Array) -> Array:
        from scipy.stats import rankdata

        return super().vectors(rankdata(history, axis=1))


@dataclass(frozen=True)
class PartialCorrelation(Correlation):
    """Given all other regions: from the inverse of (correlation + ridge I), by Woodbury's identity."""

    ridge: float = 10.0

    def vectors(self, history: Array) -> Array:
        axes, singular, _ = np.linalg.svd(super().vectors(history), full_matrices=False)
        vectors = axes * singular / np.sqrt(singular**2 + self.ridge)
        return vectors / np.sqrt(1 - np.square(vectors).sum(1, keepdims=True))


@dataclass(frozen=True)
class ShrunkCorrelation(Correlation):
    """Shrunk towards what the leading factors explain. Shrinking towards zero would change no ranking."""

    factors: int = 10
    shrinkage: float = 0.5

    def vectors(self, history: Array) -> Array:
        axes, singular, _ = np.linalg.svd(super().vectors(history), full_matrices=False)
        singular[self.factors :] *= np.sqrt(1 - self.shrinkage)
        return axes * singular
