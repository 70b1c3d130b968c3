"""Who leads a comparison over all N_k, and whether the lead is real."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.significance.paired import Figures


def ranking(values: Array) -> Array:
    """The rows of configurations x N_k, by how far each trails whichever beats it most.

    Two are compared only at the N_k that both have. One that meets no other comes last.
    """
    patterns, kinds = np.unique(np.isfinite(values), axis=0, return_inverse=True)
    kinds = kinds.ravel()  # NumPy 2.0.0 gives a column
    deficits, has_met = np.zeros(len(values)), np.bincount(kinds)[kinds] > 1
    for own, other in np.ndindex(len(patterns), len(patterns)):
        if (shared := patterns[own] & patterns[other]).any():
            means, is_own = values[:, shared].mean(1), kinds == own
            deficits[is_own] = np.maximum(deficits[is_own], means[is_own] - means[kinds == other].min())
            has_met[is_own] |= own != other
    return np.lexsort((-patterns.sum(1)[kinds], deficits, ~has_met))


@dataclass(frozen=True)
class Lead:
    """Each rival's mean distance behind the leader over the N_k that they share, the closest first.

    To be the best, the leader must beat every rival, so these 95% intervals need no correction.
    """

    rivals: Array  # their lines
    gap: Array
    margin: Array  # NaN where the run is too small for an interval
    votes_won: int  # against the closest

    @property
    def is_beaten(self) -> Array:
        return self.gap > self.margin


def lead_of(figures: Figures, lines: Array) -> Lead:
    """`lines` numbers the configuration of each row. The leader's is 0."""
    n_known, leading = figures.rows["n_known"].to_numpy(), np.flatnonzero(lines == 0)
    beside = pd.Index(n_known[leading]).get_indexer(pd.Index(n_known))
    places = np.flatnonzero((lines > 0) & (beside >= 0))
    rivals, estimate = figures.pooled(places, lines[places], leading[beside[places]])
    order = np.argsort(estimate.mean, kind="stable")
    closest = places[np.isin(lines[places], rivals[order[:1]])]
    by_vote = (figures.scores(closest) - figures.scores(leading[beside[closest]])).sum((0, 1))
    return Lead(rivals[order], estimate.mean[order], estimate.margin()[order], int((by_vote > 0).sum()))
