"""How regions differ within their groups. That matters less than the groups' errors, so fewer draws serve."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.prediction import DRAWS

WITHIN_DRAWS = 500


def correlated(random: np.random.Generator, root: Array, *shape: int) -> Array:
    """Standard normal draws, whose first axis has the correlation `root` `root`'."""
    return np.tensordot(root, random.standard_normal((root.shape[1], *shape), np.float32), 1)


def recurring(scatter: Array) -> Array:
    """From rows x WITHIN_DRAWS to rows x DRAWS: each recurs, with both signs."""
    return np.tile(np.hstack([scatter, -scatter]), DRAWS // WITHIN_DRAWS // 2)
