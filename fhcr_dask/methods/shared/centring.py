"""The paper's centring: a training vote on its mean over regions, a test vote on its known regions."""

from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Part, Training
from fhcr_dask.methods.shared.gaps import complete


@dataclass(frozen=True)
class History(Part):
    """The training votes with gaps filled: `centred` (regions x votes), each vote's `level`, `variance`."""

    def fit(self, training: Training) -> Arrays:
        values = complete(training.panel.values)
        level = values.mean(0)
        centred = values - level
        # The floor keeps precisions finite where every region always votes alike.
        floor = 1e-18 * max(np.square(level).mean(), 1e-12)
        return {"centred": centred, "level": level, "variance": np.maximum(centred.var(), floor)}


def centred_history(training: Training) -> Array:
    return training[History()]["centred"]


def prior_variance(training: Training) -> float:
    return float(training[History()]["variance"])


def floored(training: Training, variance: float | Array) -> float:
    """A variance that is safe to invert, at any scale of the data."""
    return max(float(variance), 1e-6 * prior_variance(training))


def level(training: Training, evidence: Evidence) -> Array:
    """For each vote, the mean of the known regions or, with none known, of the training votes."""
    return evidence.once(_level, training)


def _level(evidence: Evidence, training: Training) -> Array:
    if len(evidence.known):
        return evidence.values.mean(0)
    return np.full(evidence.n_votes, training[History()]["level"].mean())


def centred_values(training: Training, evidence: Evidence) -> Array:
    return evidence.values - level(training, evidence)
