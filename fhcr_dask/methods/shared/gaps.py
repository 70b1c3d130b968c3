"""Completing a history that has gaps, so that no method needs a second path for them."""

import numpy as np

from fhcr_dask.core.arrays import Array

_RANK, _ROUNDS, _SHRINKAGE = 12, 12, 3.5


def complete(values: Array, noisy: bool = True) -> Array:
    """Fill the NaNs of regions x votes from a vote level, a region offset and a few shared factors.

    With `noisy`, a filled cell also gets seeded noise of its region's residual size. Without it, filled
    cells are too regular, and would understate every variance and overstate every correlation.
    """
    seen = ~np.isnan(values)
    if seen.all():
        return values
    level, offset = np.zeros(values.shape[1]), np.zeros((len(values), 1))
    for _ in range(_ROUNDS):
        level = np.nansum(values - offset, 0) / np.maximum(seen.sum(0), 1)
        offset = (np.nansum(values - level, 1) / np.maximum(seen.sum(1), 1))[:, None]
    residual = np.where(seen, values - level - offset, 0)
    low_rank, noise = _factorise(residual, seen.astype(float))
    filled = level + offset + low_rank
    if noisy:
        filled += np.sqrt(noise)[:, None] * np.random.default_rng(0).standard_normal(values.shape)
    return np.where(seen, values, filled)


def _factorise(residual: Array, seen: Array) -> tuple[Array, Array]:
    """Alternating ridge over the seen cells: the low-rank fit, and each region's residual variance."""
    rank = max(min(_RANK, min(residual.shape) // 4), 1)
    _, singular, axes = np.linalg.svd(residual, full_matrices=False)
    votes = axes[:rank].T * np.sqrt(singular[:rank])
    # The largest singular value that noise alone would give, eased as the cells thin out.
    penalty = singular[min(rank, len(singular) - 1)] / _SHRINKAGE + 1e-12
    for _ in range(_ROUNDS):
        regions = _masked_ridge(residual, seen, votes, penalty)
        votes = _masked_ridge(residual.T, seen.T, regions, penalty)
    low_rank = regions @ votes.T
    squares, counts = (seen * (residual - low_rank) ** 2).sum(1), seen.sum(1)
    return low_rank, (squares + rank * squares.sum() / counts.sum()) / (counts + rank)


def _masked_ridge(targets: Array, seen: Array, design: Array, penalty: float) -> Array:
    rank = design.shape[1]
    outer = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    grams = (seen @ outer).reshape(-1, rank, rank) + penalty * np.eye(rank)
    return np.linalg.solve(grams, (targets @ design)[..., None])[..., 0]
