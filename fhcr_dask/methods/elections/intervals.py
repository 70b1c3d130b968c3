"""Intervals for a method that gives none."""

from dataclasses import dataclass, replace

import numpy as np

from fhcr_dask.core.evidence import Ballot, Evidence
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.outcome import OUTCOMES
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.methods.conformal import Conformal

_FEWEST_TO_HOLD_OUT = 6  # training votes: with fewer, conformal intervals would rest on a single one


@dataclass(frozen=True)
class AroundBest(Method):
    """Another method's predictions, with the errors that `Best` expects of them.

    Those are its own errors and the gap between the two. So the intervals need no held-out vote, and widen
    where the known regions speak against the method.
    """

    method: Method
    outcomes = tuple(OUTCOMES)
    fewest_votes = 1

    def predict(self, training: Training, evidence: Evidence) -> Prediction:
        from fhcr_dask.methods.elections.model import forecast

        prediction = training.predict(self.method, evidence)
        return replace(prediction, uncertainty=forecast(training, evidence, prediction.mean).uncertainty)

    def seconds(self, panel: Panel, votes: int) -> float:
        return self.method.seconds(panel, votes) + seconds_to_forecast(panel, votes)


def seconds_to_forecast(panel: Panel, votes: int) -> float:
    responses = 1 + panel.values.shape[1] / max(panel.n_votes, 1)
    return votes * responses * (1e-2 + 2e-6 * panel.n_regions)


def with_intervals(training: Training, method: Method) -> Method:
    """A method for the training's outcome that predicts what this one does, and gives intervals."""
    panel = training.panel
    ballot = None if panel.parties is None else Ballot(np.array(["any"]), np.ones((panel.n_regions, 1), bool))
    features = panel.vote_features[-1:] if panel.n_votes else np.zeros((1, panel.vote_features.shape[1]))
    nothing = Evidence(panel.n_regions, np.empty(0, int), np.empty((0, 1)), features, ballot=ballot)
    if training.predict(method, nothing).uncertainty is not None:
        return method
    return (
        Conformal(method) if ballot is None and panel.n_votes >= _FEWEST_TO_HOLD_OUT else AroundBest(method)
    )
