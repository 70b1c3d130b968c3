"""The gap between the official result and the sum of the regions, such as the votes of citizens abroad."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.best.outlook import AHEAD

_FEWEST_VOTES = 5
_CONSTANT, _STRENGTHS = 0.5, (0, 0.3, 1, 5, 30, 300)  # relative to the noise
_MEMORIES, _HALF_LIFE = (60, 200, 1000), 120  # in votes


@dataclass(frozen=True, eq=False)
class Offset:
    """A regression on how the regions differ, whose slopes drift: an average of Gaussian processes."""

    constant: Array  # a scalar
    slopes: Array
    spread: Array  # a scalar: the standard deviation of its errors


def no_offset(regions: int) -> Offset:
    return Offset(np.zeros(()), np.zeros(regions), np.zeros(()))


def fit_offset(values: Array, gaps: Array, size: Array) -> Offset:
    """`values` is complete, and `gaps` is NaN where a vote has no official result."""
    values, gaps = values[:, np.isfinite(gaps)], gaps[np.isfinite(gaps)]
    if len(gaps) < _FEWEST_VOTES:
        return no_offset(len(values))
    share = size / size.sum()
    contrasts = (values - share @ values) * np.sqrt(share)[:, None]
    likeness = contrasts.T @ contrasts
    unit = likeness.diagonal().mean() or 1
    age = np.arange(len(gaps))[::-1]
    judged = 0.5 ** (age / _HALF_LIFE) / (0.5 ** (age / _HALF_LIFE)).sum()

    fits, constants, duals, spreads = [], [], [], []
    for strength, memory in product(_STRENGTHS, _MEMORIES):
        kernel = (_CONSTANT + strength * likeness / unit) * np.exp(-np.abs(age[:, None] - age) / memory)
        root = np.linalg.cholesky(kernel + np.eye(len(age)))
        surprise = np.linalg.solve(root, gaps)
        dual = np.linalg.solve(root.T, surprise) * np.exp(-(age + AHEAD) / memory)
        fits.append(-0.5 * np.log(judged @ surprise**2 + 1e-300) - judged @ np.log(root.diagonal()))
        constants.append(_CONSTANT * dual.sum())
        duals.append(strength * dual / unit)
        spreads.append(np.sqrt(judged**2 @ (surprise * root.diagonal()) ** 2 / (judged @ judged)))
    belief = np.exp((np.array(fits) - max(fits)) / (judged @ judged))
    belief /= belief.sum()
    slopes = np.sqrt(share) * (contrasts @ (belief @ np.array(duals)))
    return Offset(belief @ np.array(constants), slopes, belief @ np.array(spreads))
