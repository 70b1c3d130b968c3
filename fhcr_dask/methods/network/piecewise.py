"""A linear model for each piece of a partition, as communities and model trees both need."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.method import Links, Method, Part, Training
from fhcr_dask.core.parameters import AtLeastZero, Positive
from fhcr_dask.methods.regressor import Regressor
from fhcr_dask.methods.shared.centring import History
from fhcr_dask.methods.shared.regression import with_intercept

_FACTOR_SCALE = 4.0  # a factor of history says far more than a feature, so it is penalised less
_PIECE_LEVEL = 3.0  # the penalty on a piece's own intercept


@dataclass(frozen=True)
class Piecewise(Method):
    """A ridge over all labelled regions, and in each piece a second ridge on what that leaves.

    So a piece with few labelled regions stays near the common model, and one with none has that model.
    """

    links: Links
    factors: AtLeastZero = 25
    penalty: Positive = 100.0
    piece_penalty: Positive = 300.0

    def parts(self) -> Iterable[Part]:
        return [History(), Regressor(self.factors), *super().parts()]

    def attributes(self, training: Training) -> Array:
        """Each region's z-scored features, and its leading factors of history."""
        inputs = training[Regressor(self.factors)]["inputs"].copy()
        inputs[:, training.panel.region_features.shape[1] :] *= _FACTOR_SCALE
        return inputs

    def regress(self, attributes: Array, pieces: Array, labelled: Array, targets: Array) -> Array:
        """Regions x targets, from labelled x targets."""
        design = with_intercept(attributes)
        fitted = design @ _ridge(design[labelled], targets, self.penalty, 1e-9)
        residual = targets - fitted[labelled]
        for piece in np.unique(pieces[labelled]):
            members, rows = pieces == piece, pieces[labelled] == piece
            local = _ridge(design[labelled[rows]], residual[rows], self.piece_penalty, _PIECE_LEVEL)
            fitted[members] += design[members] @ local
        return fitted


def _ridge(design: Array, targets: Array, penalty: float, intercept_penalty: float) -> Array:
    penalties = np.r_[intercept_penalty, np.full(design.shape[1] - 1, penalty)]
    return np.linalg.solve(design.T @ design + np.diag(penalties), design.T @ targets)
