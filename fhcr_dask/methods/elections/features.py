"""Ways to turn columns into features. Weights are the regions' parts of the votes, and sum to one."""

from collections.abc import Callable

import numpy as np

from fhcr_dask.core.arrays import Array

_FARTHEST = 4.0  # deviations of a standardised feature


def centred(columns: Array, weights: Array) -> Array:
    return columns - weights @ columns


def standardised(columns: Array, weights: Array) -> Array:
    """Without the constant ones. Long tails are drawn in, so that no outlier is extrapolated to."""
    columns = columns[:, np.ptp(columns, axis=0) > 1e-9 * np.abs(columns).max(0)]
    # Small regions are many and report first, so they count for more than their votes.
    weights = (weights + 1 / len(weights)) / 2

    def scores(columns: Array) -> Array:
        columns = centred(columns, weights)
        return columns / np.sqrt(weights @ np.square(columns))

    return np.clip(scores(np.arcsinh(scores(columns) / 2)), -_FARTHEST, _FARTHEST)


def principal(columns: Array, weights: Array, most: int) -> Array:
    """The leading principal components, in the columns' own unit."""
    columns = centred(columns, weights)
    variances, axes = np.linalg.eigh(columns.T @ (weights[:, None] * columns))
    return columns @ axes[:, variances > 1e-10 * variances.max(initial=1e-6)][:, ::-1][:, :most]


def unexplained(columns: Array, design: Array, weights: Array) -> Array:
    """The residuals of a light ridge regression over all regions."""
    design, columns = centred(design, weights), centred(columns, weights)
    weighted = weights[:, None] * design
    gram = weighted.T @ design
    penalty = 1e-3 * gram.diagonal() + np.trace(gram) / max(design.size, 1) + 1e-12
    return columns - design @ np.linalg.solve(gram + np.diag(penalty), weighted.T @ columns)


def kernel_features(points: Array, kernel: Callable[[Array], Array], priority: Array, rank: int) -> Array:
    """F with F F' near kernel(distance), by a pivoted Cholesky factorisation.

    Each row is scaled back to about unit length. Otherwise points far from every pivot would seem to vary
    little, and fitting them would take coefficients that run wild near the pivots.
    """
    factor, left = np.zeros((rank, len(points))), np.ones(len(points))
    squares = np.square(points).sum(1)
    for step in range(rank):
        pivot = np.argmax(priority * left)
        if left[pivot] < 1e-6:
            factor = factor[:step]
            break
        distance = np.sqrt(np.maximum(squares + squares[pivot] - 2 * (points @ points[pivot]), 0))
        factor[step] = (kernel(distance) - factor[:step, pivot] @ factor[:step]) / np.sqrt(left[pivot])
        left -= np.square(factor[step])
    return (factor / np.sqrt(1.02 - left)).T
