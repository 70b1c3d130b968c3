"""The peer Predikon (Immer, Kristof, Grossglauser and Thiran, 2020), from the extra `predikon`."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import AtLeastOne, Positive
from fhcr_dask.core.turnout import usual_turnout
from fhcr_dask.methods.shared.centring import level
from fhcr_dask.methods.shared.gaps import complete


@dataclass(frozen=True)
class Predikon(Method):
    """Predikon's weighted GaussianSubSVD: a ridge on the regions' leading singular vectors."""

    dimensions: AtLeastOne = 25
    penalty: Positive = 0.1

    def __post_init__(self) -> None:
        if find_spec("predikon") is None:
            raise ImportError("the package predikon is not installed. Run: pip install predikon")

    def fit(self, training: Training) -> Arrays:
        # Predikon's constructor finds these same vectors, but through a regions x regions matrix.
        axes, singular, _ = np.linalg.svd(complete(training.panel.values, noisy=False), full_matrices=False)
        return {"vectors": (axes * singular)[:, : self.dimensions]}

    def predict(self, training: Training, evidence: Evidence) -> Array:
        if not len(evidence.known):
            return np.tile(level(training, evidence), (evidence.n_regions, 1))
        reported = np.full((evidence.n_votes, evidence.n_regions), np.nan)
        reported[:, evidence.known] = evidence.values.T
        return np.column_stack([training.once(_model, self).fit_predict(vote) for vote in reported])

    def seconds(self, panel: Panel, votes: int) -> float:
        return votes * (8e-4 + 1e-7 * panel.n_regions)


def _model(training: Training, method: Predikon) -> Any:
    from predikon import GaussianSubSVD

    model = GaussianSubSVD(np.ones((1, 1)), n_dim=method.dimensions, l2_reg=method.penalty)
    weights = training.once(usual_turnout)
    model.U = model.M_historical = training[method]["vectors"]
    model.weighting = np.maximum(weights / weights.mean(), 1e-9)
    return model
