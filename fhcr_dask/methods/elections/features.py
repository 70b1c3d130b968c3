"""Ways to turn columns into features. Weights are the regions' parts of the votes, and sum to one."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from fhcr_dask.core.arrays import Array

_OVERLAP = 1.5  # a bump's radius, over the distance to its third neighbour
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


def winsorised(columns: Array) -> Array:
    """Within the range of all but the most extreme percent of regions on either side."""
    return np.clip(columns, *np.quantile(columns, [0.01, 0.99], 0))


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


def _pivoted_cholesky(
    points: Array, kernel: Callable[[Array], Array], priority: Array, rank: int
) -> tuple[Array, list[int]]:
    """F with F F' near kernel(distance), and its pivots: points that lie apart, and have high priority."""
    factor, left, pivots = np.zeros((rank, len(points))), np.ones(len(points)), list[int]()
    squares = np.square(points).sum(1)
    for step in range(rank):
        pivot = int(np.argmax(priority * left))
        if left[pivot] < 1e-6:
            break
        distance = np.sqrt(np.maximum(squares + squares[pivot] - 2 * (points @ points[pivot]), 0))
        factor[step] = (kernel(distance) - factor[:step, pivot] @ factor[:step]) / np.sqrt(left[pivot])
        left -= np.square(factor[step])
        pivots.append(pivot)
    return factor[: len(pivots)].T, pivots


def _even_rows(features: Array) -> Array:
    """Of about unit length. Otherwise points far from every pivot would seem to vary little, and fitting them
    would take coefficients that run wild near the pivots."""
    return features / np.sqrt(np.square(features).sum(1, keepdims=True) + 0.02)


def kernel_features(points: Array, kernel: Callable[[Array], Array], priority: Array, rank: int) -> Array:
    return _even_rows(_pivoted_cholesky(points, kernel, priority, rank)[0])


def bumps(points: Array, priority: Array, count: int) -> Array:
    """Wendland functions, narrow where priority is dense. Each ends near its neighbours, so that what is
    learned in one corner says nothing about another."""
    _, pivots = _pivoted_cholesky(points, lambda distance: np.exp(-distance), priority, count)
    distance = cdist(points, points[pivots])
    radius = _OVERLAP * np.sort(distance[pivots], 1)[:, min(3, len(pivots) - 1)]
    within = np.minimum(distance / radius, 1)
    return _even_rows(np.square(np.square(1 - within)) * (4 * within + 1))
