"""Maximum likelihood for MF+GP, in single precision on residuals of unit variance.

theta holds the logarithms of one length for each feature, of the kernel's amplitude and of the noise.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.shared.conditioning import inverse

# For each round: the most regions in a block, and the evaluations of the likelihood.
_ROUNDS = ((600, 12), (600, 12), (1200, 8))
# The least noise keeps single-precision Cholesky factors safe.
_LENGTH, _AMPLITUDE, _NOISE = np.log([0.05, 1e3]), np.log([1e-3, 3]), np.log([0.05, 3])


def maximise_likelihood(features: Array, residual: Array, rank: int) -> tuple[Array, Array]:
    """Alternate the best factors, in closed form over all regions, with L-BFGS on theta.

    L-BFGS sums the likelihoods of blocks of similar regions. They hold the pairs that say most about the
    kernel, at a small fraction of the cubic cost.
    """
    residual = (residual / np.sqrt(residual.shape[1])).astype(np.float32)
    count = features.shape[1]
    theta = np.log(np.r_[np.full(count, np.sqrt(count)), 0.45, 0.45])
    bounds = [_LENGTH] * count + [_AMPLITUDE, _NOISE]
    for size, evaluations in _ROUNDS:
        factors = _best_factors(features, residual, theta, rank)
        split = _blocks(features * np.exp(-theta[:-2]), np.arange(len(features)), size)
        blocks = [(features[rows], factors[rows], residual[rows]) for rows in split]
        options = {"maxfun": evaluations}
        theta = minimize(_loss, theta, (blocks,), "L-BFGS-B", True, bounds=bounds, options=options).x
    return theta, _best_factors(features, residual, theta, rank)


def covariance(features: Array, theta: Array, factors: Array) -> Array:
    return _with_factors_and_noise(_kernel(features, theta)[1], theta, factors)


def _kernel(features: Array, theta: Array) -> tuple[Array, Array]:
    scaled = features * np.exp(-theta[:-2])
    scaled -= scaled.mean(0)
    half, ones = theta[-2] - np.square(scaled).sum(1) / 2, np.ones(len(scaled))
    # Far outliers would cancel badly in single precision.
    exponent = np.column_stack([scaled, half, ones]) @ np.column_stack([scaled, ones, half]).T
    kernel = np.maximum(exponent, -20, dtype=np.float32)  # above the slow denormal range
    return scaled.astype(np.float32), np.exp(kernel, out=kernel)


def _with_factors_and_noise(kernel: Array, theta: Array, factors: Array) -> Array:
    total = factors @ factors.T.copy()
    total += kernel
    total[np.diag_indices_from(total)] += np.exp(2 * theta[-1])
    return total


def _best_factors(features: Array, residual: Array, theta: Array, rank: int) -> Array:
    """Probabilistic PCA once the kernel and noise are whitened away."""
    base = covariance(features, theta, residual[:, :0])
    root = cholesky(base.T, lower=True, overwrite_a=True, check_finite=False)
    white = solve_triangular(root, residual, lower=True, check_finite=False).astype(float)
    power, axes = (part[..., ::-1][..., :rank] for part in np.linalg.eigh(white.T @ white))
    return (residual @ (axes * np.sqrt(1 - 1 / np.maximum(power, 1)))).astype(np.float32)


def _blocks(scaled: Array, rows: Array, size: int) -> list[Array]:
    """Halve the regions along their widest axis until every block is small enough."""
    if len(rows) <= size:
        return [rows]
    points = scaled[rows] - scaled[rows].mean(0)
    order = np.argsort(points @ np.linalg.eigh(points.T @ points)[1][:, -1], kind="stable")
    return [block for half in np.array_split(rows[order], 2) for block in _blocks(scaled, half, size)]


def _loss(theta: Array, blocks: list[tuple[Array, Array, Array]]) -> tuple[float, Array]:
    """The negative log likelihood of one vote, and its gradient."""
    value, gradient = 0.0, np.zeros(len(theta))
    for features, factors, residual in blocks:
        scaled, kernel = _kernel(features, theta)
        precision, log_determinant = inverse(_with_factors_and_noise(kernel, theta, factors))
        solved = precision @ residual
        value += (np.sum(residual * solved, dtype=float) + log_determinant) / 2
        slope = np.subtract(precision, solved @ solved.T, out=precision)
        gradient[-1] += np.exp(2 * theta[-1]) * slope.trace()
        slope *= kernel
        row_sums = slope.sum(1)
        gradient[:-2] += row_sums @ np.square(scaled) - (slope @ scaled * scaled).sum(0)
        gradient[-2] += row_sums.sum()
    return value, gradient
