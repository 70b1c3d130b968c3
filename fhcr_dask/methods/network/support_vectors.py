"""Collective support vector regression, as in NetCycle."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.method import Part, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import NotNegative, Positive
from fhcr_dask.methods.network.cells import AGGREGATES
from fhcr_dask.methods.network.communities import Louvain
from fhcr_dask.methods.network.homogeneous import Examples, Iterated

_FEATURE_SCALE = 0.02  # against the aggregates, which say far more
_LEAST_CASES = 200


@dataclass(frozen=True)
class SvrICA(Iterated):
    """Linear in the features and in products of the aggregates, so it needs no kernel matrix.

    A group's own model is fitted to what the common one leaves, so a group with few cases needs none.
    """

    groups: Literal["none", "data", "communities"] = "none"
    cost: Positive = 0.1
    epsilon: NotNegative = 0.1  # in units of the training votes' spread

    def inputs(self) -> set[str]:
        return super().inputs() | ({"groups"} if self.groups == "data" else set())

    def parts(self) -> Iterable[Part]:
        return [*super().parts(), *([Louvain(self.links)] if self.groups == "communities" else [])]

    def membership(self, training: Training) -> Array:
        if self.groups == "communities":
            return training[Louvain(self.links)]["community"]
        return training.panel.membership if self.groups == "data" else np.zeros(training.panel.n_regions, int)

    def learn(self, training: Training, examples: Examples) -> Arrays:
        inputs, targets, regions = examples
        design = np.vstack([_products(inputs.T), _FEATURE_SCALE * inputs.T[AGGREGATES:]]).T.astype(float)
        membership, common = self.membership(training), self._weights(design, targets)
        weights, residual = np.tile(common, (membership.max() + 1, 1)), targets - design @ common
        if self.groups != "none":
            for group in np.flatnonzero(np.bincount(membership[regions]) >= _LEAST_CASES):
                rows = membership[regions] == group
                weights[group] += self._weights(design[rows], residual[rows])
        return {"weights": weights}

    def _weights(self, design: Array, targets: Array) -> Array:
        from sklearn.svm import LinearSVR

        # The squared loss has a primal solver that converges in a few Newton steps, with no random order.
        regressor = LinearSVR(
            C=self.cost,
            epsilon=self.epsilon,
            loss="squared_epsilon_insensitive",
            dual=False,
            fit_intercept=False,
            random_state=self.seed,
        )
        return regressor.fit(design, targets).coef_

    def model(self, training: Training, fitted: Arrays, unknown: Array) -> Callable[[Array], Array]:
        weights = fitted["weights"][self.membership(training)[unknown]].T.astype(np.float32)

        def weigh(some: Array, rows: Array) -> Array:
            return np.einsum(
                "fr,frv->rv", some, rows.reshape(*some.shape, rows.shape[1] // (len(unknown) or 1))
            )

        def predict(inputs: Array) -> Array:
            products = _products(inputs)
            by_features = weigh(weights[len(products) :], inputs[AGGREGATES:])
            return weigh(weights[: len(products)], products) + _FEATURE_SCALE * by_features

        return predict

    def seconds(self, panel: Panel, votes: int) -> float:
        return 3e-3 + 8e-8 * (self.iterations + 2) * panel.n_regions * votes


def _products(inputs: Array) -> Array:
    """How far to follow the neighbours depends on how many of them, and of all regions, are known."""
    one, values, spread, nearby, overall = np.ones_like(inputs[:1]), inputs[:3], *inputs[3:AGGREGATES]
    return np.vstack([one, values, *(values * gate for gate in (spread, np.sqrt(nearby), np.sqrt(overall)))])
