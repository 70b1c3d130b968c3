"""The posterior of `Best` in the low-rank form that partial counts update.

The factors are kept whole. Of the blocks, it keeps what the groups' open sums and the largest open regions
explain (a Nyström approximation); the rest of each region's variance is its own.
"""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.best.posterior import Posterior

_LANDMARKS = 60  # of either kind


def low_rank(posterior: Posterior, weights: Array, labels: Array) -> Array:
    """Regions x factors, at volatility one. `weights` are zero for known and absent regions."""
    largest_groups, largest = (
        np.argsort(-size)[:_LANDMARKS] for size in (np.bincount(labels, weights), weights)
    )
    is_landmark = np.c_[labels[:, None] == largest_groups, np.arange(len(labels))[:, None] == largest]
    sums = is_landmark * weights[:, None]
    sums = (sums / np.maximum(sums.sum(0), 1e-300)).astype(np.float32)
    across = posterior.blocks_times(sums).astype(float)
    strength, directions = np.linalg.eigh(sums.T @ across)
    kept = strength > 1e-4 * max(strength[-1], 1e-30)
    explained = across @ (directions[:, kept] / np.sqrt(strength[kept]))
    return posterior.field.unit * np.hstack([posterior.open_factors, explained])
