"""The matrix functions that the model is made of, each with its derivative for autograd."""

from collections.abc import Callable
from typing import Any

import numpy as np
from autograd.extend import defvjp, defvjp_argnums, primitive

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.best.posterior import FREEDOM
from fhcr_dask.methods.shared.conditioning import inverse

_TOUCHING = 1e-5  # added to every squared distance, so that the root has a derivative
_STRIP = 128  # rows


@primitive
def gram(rows: Array) -> Array:
    return rows @ rows.T


defvjp(gram, lambda _, rows: lambda symmetric: 2 * (symmetric @ rows))


@primitive
def nearness(points: Array, border: Array, apart: Array | None) -> Array:
    """exp(-distance), where `border` is added to the squared distance of the pairs that are `apart`."""
    exact = points.astype(float)  # close pairs far from the origin would cancel badly
    squares, ones = np.square(exact).sum(1), np.ones(len(exact))
    left = np.column_stack([exact, squares + _TOUCHING, ones])
    right = np.column_stack([-2 * exact, ones, squares])
    result = np.empty((len(points), len(points)), points.dtype)
    for first in range(0, len(points), _STRIP):  # of the upper triangle, which stays in the cache
        rows, columns = slice(first, first + _STRIP), slice(first, None)
        strip = (left[rows] @ right[columns].T).astype(points.dtype)
        if apart is not None:
            strip += border * apart[rows, columns]
        np.sqrt(strip, out=strip)
        np.minimum(strip, 30, out=strip)  # denormal numbers are slow
        np.exp(np.negative(strip, out=strip), out=strip)
        result[rows, columns], result[columns, rows] = strip, strip.T
    return result


def _nearness_slopes(wanted: list[int], result: Array, arguments: Any, _: Any) -> Callable[[Array], Any]:
    points, border, apart = arguments

    def slopes(symmetric: Array) -> list[Array]:
        by_square = symmetric * result
        by_square /= 2 * np.log(result)
        np.fill_diagonal(by_square, 0)
        by_border = np.full_like(border, 0 if apart is None else np.vdot(by_square, apart))
        by_points = 4 * (by_square.sum(1)[:, None] * points - by_square @ points)
        return [(by_points, by_border)[argument] for argument in wanted]

    return slopes


defvjp_argnums(nearness, _nearness_slopes)


def student_loss(
    covariance: Array, factors: Array, residuals: Array
) -> tuple[float, tuple[Array, Array, Array]]:
    """Minus the log density, for each cell, of votes that are Student t with the scale B + F F'.

    Also its derivatives by B, F and the residuals.
    """
    regions, votes = residuals.shape
    precision, volume = inverse(covariance.astype(float))
    pulled = precision @ factors
    inner, inner_volume = inverse(np.eye(factors.shape[1]) + factors.T @ pulled)
    precision -= pulled @ inner @ pulled.T
    solved = precision @ residuals
    distance = (solved * residuals).sum(0)
    loss = (volume + inner_volume) / 2 + (FREEDOM + regions) / 2 * np.log1p(distance / FREEDOM).mean()
    by_residuals = solved * ((FREEDOM + regions) / (FREEDOM + distance) / votes)
    by_scale = (precision - by_residuals @ solved.T) / regions
    slopes = (by_scale / 2, by_scale @ factors, by_residuals / regions)
    return loss / regions, (slopes[0].astype("f4"), slopes[1].astype("f4"), slopes[2].astype("f4"))


def national_slopes(
    model: tuple[Array, Array, Array], weights: Array, known_sets: list[Array]
) -> list[Array]:
    """The derivatives, by B, F and the residuals, of the log of the national error, averaged over known sets.

    The likelihood alone hardly notices a small error that all the unknown regions share.
    """
    covariance, factors, residuals = model
    scale = covariance + gram(factors.astype(float))  # single precision would lose B beside a large F
    contrasts, pulls = np.zeros((2, len(known_sets), len(scale)), np.float32)
    by_error = np.zeros((len(known_sets), residuals.shape[1]), np.float32)
    for i, known in enumerate(known_sets):
        contrast = contrasts[i]
        contrast[:] = weights / weights.sum()
        contrast[known] = 0
        right = np.column_stack([scale[known] @ contrast, residuals[known]])
        solved = np.linalg.solve(scale[np.ix_(known, known)], right)
        contrast[known] = -solved[:, 0]
        errors = contrast @ residuals
        # The absolute error, rounded off near zero.
        spread = np.sqrt(max(contrast @ scale @ contrast, 1e-12))
        by_error[i] = np.tanh(2 * errors / spread) / (np.abs(errors).sum() + 1e-3 * spread) / len(known_sets)
        pulls[i, known] = solved[:, 1:] @ by_error[i]
    by_scale = -contrasts.T @ pulls
    by_scale = by_scale + by_scale.T
    return [by_scale / 2, by_scale @ factors, contrasts.T @ by_error]
