"""Ridge regression with an unpenalised intercept, for many targets at once."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Part, Training


def with_intercept(features: Array) -> Array:
    return np.column_stack([np.ones(len(features)), features])


def spread(features: Array) -> Array:
    """Each column's sample standard deviation; 1 for a constant column."""
    if len(features) < 2:
        return np.ones(features.shape[1])
    return np.where(np.ptp(features, axis=0) > 0, features.std(0, ddof=1), 1)


def z_scored(features: Array) -> Array:
    return (features - features.mean(0)) / spread(features)


def min_max_scaled(features: Array) -> Array:
    width = np.ptp(features, axis=0)
    return (features - features.min(0)) / np.where(width > 0, width, 1)


def ridge_map(features: Array, penalty: float, standardise: bool = False) -> Array:
    """Samples x (1 + features): `targets @ map` gives the intercept and slopes on the raw features.

    With `standardise` the penalty applies as if the features were z-scored. With no penalty, features that
    are constant or collinear get the solution of least norm.
    """
    scale, scaled = spread(features), z_scored(features)
    gram = scaled.T @ scaled + np.diag(penalty / (np.ones_like(scale) if standardise else scale**2))
    solved = np.linalg.solve(gram, scaled.T).T if penalty else scaled @ np.linalg.pinv(gram, 1e-10, True)
    slopes = solved / scale
    return np.column_stack([1 / len(features) - slopes @ features.mean(0), slopes])


def apply(coefficients: Array, features: Array) -> Array:
    """Targets x samples."""
    return coefficients @ with_intercept(features).T


def by_vote(training: Training, part: Part, evidence: Evidence, dtype: type = float) -> Array:
    """The part's `coefficients` on the vote features. Every trial has the same, so all share the result."""
    features = evidence.vote_features.astype(float)
    return training.once(_applied, part, features.tobytes(), features.shape, dtype)


def _applied(training: Training, part: Part, features: bytes, shape: tuple[int, int], dtype: type) -> Array:
    return apply(training[part]["coefficients"], np.frombuffer(features).reshape(shape)).astype(
        dtype, copy=False
    )
