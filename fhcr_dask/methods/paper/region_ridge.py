"""For each vote, a ridge on region features over the known regions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.methods.shared.regression import with_intercept


@dataclass(frozen=True)
class Moments:
    """The sums over some regions that a regression and its errors depend on."""

    gram: Array
    cross: Array
    squares: float

    @classmethod
    def of(cls, design: Array, targets: Array) -> Self:
        return cls(design.T @ design, design.T @ targets, float(np.vdot(targets, targets)))

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.gram - other.gram, self.cross - other.cross, self.squares - other.squares)


class RegionRidge:
    """`history` holds the training votes on which the ridge is tried, with the same regions known."""

    def __init__(self, features: Array, history: Array, penalty: float) -> None:
        self.design, self.history = with_intercept(features), history
        self.total = Moments.of(self.design, history)
        # The trace of a penalty on the intercept makes the fit zero when no region is known.
        self._penalty = np.diag(np.r_[1e-12, np.full(features.shape[1], penalty)])

    def fit(self, evidence: Evidence, targets: Array) -> tuple[Array, float]:
        """The fit to the known regions' targets, and the variance of its training errors on the others."""
        known, unknown = evidence.once(_split, self)
        inverse = np.linalg.inv(known.gram + self._penalty)
        past = inverse @ known.cross
        cells = max(len(evidence.unknown), 1) * self.history.shape[1]
        squares = unknown.squares + np.vdot(past, unknown.gram @ past - 2 * unknown.cross)
        total = (unknown.cross[0] - unknown.gram[0] @ past).sum()
        fitted = self.design @ (inverse @ (self.design[evidence.known].T @ targets))
        return fitted, squares / cells - (total / cells) ** 2

    def training_errors(self, evidence: Evidence) -> Array:
        """In single precision, which is enough to count them in bins."""
        known, _ = evidence.once(_split, self)
        past = np.linalg.solve(known.gram + self._penalty, known.cross).astype(np.float32)
        errors = self._single_history[evidence.unknown]
        errors -= self.design[evidence.unknown].astype(np.float32) @ past
        return errors

    @cached_property
    def _single_history(self) -> Array:
        return self.history.astype(np.float32)


def _split(evidence: Evidence, ridge: RegionRidge) -> tuple[Moments, Moments]:
    """The moments of the known and the unknown regions, summing only over whichever are fewer."""
    few_known = len(evidence.known) <= len(evidence.unknown)
    rows = evidence.known if few_known else evidence.unknown
    few = Moments.of(ridge.design[rows], ridge.history[rows])
    return (few, ridge.total - few) if few_known else (ridge.total - few, few)
