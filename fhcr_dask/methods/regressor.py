"""Any scikit-learn regressor as a method."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.imports import is_library
from fhcr_dask.core.method import Method, Part, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import AtLeastZero, Settings
from fhcr_dask.methods.shared.centring import History, centred_history, centred_values, floored, level
from fhcr_dask.methods.shared.regression import z_scored


@dataclass(frozen=True)
class Regressor(Method):
    """For each vote, fits `regressor()` on the known regions, from their features and factors of history.

    Inputs and targets are scaled to about unit size, which most regressors' defaults assume.
    """

    factors: AtLeastZero = 10
    least_known: AtLeastZero = 1  # with fewer known regions than this, it predicts their mean

    def regressor(self) -> Any:
        """A new, unfitted regressor or pipeline."""
        raise NotImplementedError(f"{type(self).__name__} does not define regressor()")

    def parts(self) -> Iterable[Part]:
        return [History()]

    def fit(self, training: Training) -> Arrays:
        history = centred_history(training)
        axes, singular, _ = np.linalg.svd(history, full_matrices=False)
        size = np.sqrt(floored(training, history.var()))
        factors = (axes * singular)[:, : self.factors] / (
            size * np.sqrt(history.shape[1] / max(self.factors, 1))
        )
        return {"inputs": np.hstack([z_scored(training.panel.region_features), factors]), "size": size}

    def predict(self, training: Training, evidence: Evidence) -> Array:
        inputs, size = training[self]["inputs"], training[self]["size"]
        mean = np.zeros((evidence.n_regions, evidence.n_votes))
        if len(evidence.known) >= max(self.least_known, 1):
            for vote, targets in enumerate(centred_values(training, evidence).T / size):
                mean[:, vote] = self._seeded().fit(inputs[evidence.known], targets).predict(inputs).ravel()
        return mean * size + level(training, evidence)

    def _seeded(self) -> Any:
        regressor = self.regressor()
        settings = regressor.get_params()
        return regressor.set_params(
            **{k: 0 for k, v in settings.items() if k.endswith("random_state") and v is None}
        )

    def seconds(self, panel: Panel, votes: int) -> float:
        return 1e-5 * panel.n_regions * votes


@dataclass(frozen=True, kw_only=True)
class Sklearn(Regressor):
    estimator: str = "sklearn.linear_model.Ridge"
    settings: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        try:
            self.regressor()
        except (AttributeError, TypeError) as error:
            raise ValueError(str(error)) from error

    @property
    def named_modules(self) -> list[str]:
        """For its key: a user's estimator is code that no import statement leads to."""
        module = resolve_name(self.estimator).__module__
        return [] if is_library(module) else [module]

    def regressor(self) -> Any:
        kind = resolve_name(self.estimator)
        if not (
            isinstance(kind, type) and all(hasattr(kind, name) for name in ("fit", "predict", "get_params"))
        ):
            raise ValueError(f'estimator "{self.estimator}" is not a scikit-learn regressor.')
        return kind(**self.settings)
