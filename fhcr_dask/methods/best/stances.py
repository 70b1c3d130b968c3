"""Filling in recommendations that were not given. A party that has vanished is not neutral."""

from dataclasses import dataclass, replace

import numpy as np

from fhcr_dask.core.arrays import Array

_RIDGE, _ROUNDS = 0.15, 3
_SILENT_SHARE = 0.8  # how far a zero is silence, rather than a stance between no and yes


@dataclass(frozen=True, eq=False)
class Stances:
    """The vote features that only ever were -1, 0 or 1, as jointly Gaussian."""

    columns: Array
    mean: Array
    covariance: Array

    def fill(self, vote_features: Array) -> Array:
        """Each zero moves towards what the vote's other stances suggest."""
        stances = vote_features[:, self.columns]
        given = stances != 0
        among_given = self.covariance * given[:, None] * given[:, :, None] + _RIDGE * np.eye(len(self.mean))
        pull = np.linalg.solve(among_given, ((stances - self.mean) * given)[:, :, None])[:, :, 0]
        filled = vote_features.astype(float)
        guess = _SILENT_SHARE * np.clip(self.mean + pull @ self.covariance, -1, 1)
        filled[:, self.columns] = np.where(given, stances, guess)
        return filled


def fit_stances(vote_features: Array, recency: Array) -> Stances:
    ternary = np.isin(vote_features, (-1, 0, 1)).all(0)
    columns = np.flatnonzero(ternary & (vote_features == 1).any(0) & (vote_features == -1).any(0))
    stances = Stances(columns, np.zeros(len(columns)), np.eye(len(columns)))
    for _ in range(_ROUNDS):
        filled = stances.fill(vote_features)[:, columns]
        mean = recency @ filled
        stances = replace(stances, mean=mean, covariance=((filled - mean).T * recency) @ (filled - mean))
    return stances
