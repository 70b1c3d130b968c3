"""`Best`: the recommended method. docs/best.md states the model."""

from dataclasses import dataclass
from typing import Literal

from fhcr_dask.core.arrays import Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Earlier, Method, Part, Training
from fhcr_dask.core.outcome import COMPOSITION, OUTCOMES
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import AtLeastZero, NotNegative, Positive
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.methods.best.model import Model
from fhcr_dask.methods.best.places import BLOCK_REGIONS, DENSE_REGIONS
from fhcr_dask.methods.elections.intervals import seconds_to_forecast
from fhcr_dask.methods.partial import with_partial_counts, with_unsure_as_partial


@dataclass(frozen=True)
class Best(Method):
    """A Student t process over the regions, tuned on the training votes, with calibrated intervals.

    The parameters are there to measure what each part is worth. None needs setting.
    """

    steps: AtLeastZero = 100  # of the search for the settings
    national: NotNegative = 0.05  # the weight of the national error in that search
    kernels: Literal[0, 1, 2, 3] = 3
    half_life: NotNegative = 0  # of a past vote's weight, in votes; 0 lets the training votes choose
    limit: Positive = 2.5  # deviations beyond which a return has no more pull
    arcsine: bool = True
    smoothing: bool = True
    turnout: bool = True
    offset: bool = True
    outcomes = tuple(OUTCOMES)
    fewest_votes = 0

    def fit(self, training: Training) -> Arrays:
        if _learns_tonight(training.panel):
            return {}
        from fhcr_dask.methods.best.fitting import Fitting

        tuned = training.derived(training.panel.before(cutoff(training.panel.n_votes)))[Tuning(self)]
        return Fitting(self, training).model(tuned).to_arrays()

    def parts(self) -> list[Part]:
        return [AtCutoff(Tuning(self))]

    def predict(self, training: Training, evidence: Evidence) -> Prediction:
        evidence = with_unsure_as_partial(evidence)
        if _learns_tonight(training.panel):
            from fhcr_dask.methods.elections.model import forecast

            from_complete = forecast(training, evidence)
        else:
            from_complete = training.once(_model, self).predict(evidence, self.limit, training.is_live)
        return with_partial_counts(training, evidence, from_complete)

    def memory(self, panel: Panel) -> float:
        if _learns_tonight(panel):
            return 4e4 * panel.n_regions
        return 60.0 * panel.n_regions * _block(panel) + 2e4 * panel.n_regions

    def seconds(self, panel: Panel, votes: int) -> float:
        if _learns_tonight(panel):
            return seconds_to_forecast(panel, votes)
        return 2e-3 + panel.n_regions * (_block(panel) * (2e-9 + 2e-11 * votes) + 4e-8 * votes)


@dataclass(frozen=True)
class Tuning(Part):
    """The settings of `Best`. Histories with the same `cutoff` share them, as successive voting days do."""

    method: Best

    def fit(self, training: Training) -> Arrays:
        if _learns_tonight(training.panel):
            return {}
        from fhcr_dask.methods.best.fitting import Fitting

        return Fitting(self.method, training).tuned()

    def parts(self) -> list[Part]:
        return []


def cutoff(n_votes: int) -> int:
    """Rounded down to 16, 20, 24, 28, 32, 40, 48, 56, 64, 80 and so on. A shorter history is kept whole."""
    step = 1 if n_votes < 16 else 2 ** (n_votes.bit_length() - 3)
    return n_votes - n_votes % step


@dataclass(frozen=True)
class AtCutoff(Earlier):
    held_out: int = 0

    def kept(self, n_votes: int) -> int:
        return cutoff(n_votes)


def _learns_tonight(panel: Panel) -> bool:
    """Elections and short histories have a model of their own, which needs no tuning on earlier votes."""
    return panel.outcome == COMPOSITION or panel.n_votes < Method.fewest_votes


def _block(panel: Panel) -> int:
    return panel.n_regions if panel.n_regions <= DENSE_REGIONS else BLOCK_REGIONS


def _model(training: Training, method: Best) -> Model:
    return Model.from_arrays(training[method])
