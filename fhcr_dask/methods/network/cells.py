"""What one model for all regions sees: a column of inputs for each unknown region in each vote."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Links, Method, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.methods.network.tree import feature_names
from fhcr_dask.methods.shared.centring import level, prior_variance
from fhcr_dask.methods.shared.regression import spread

_IN_UNITS = (
    "estimate",
    "neighbours - estimate",
    "known neighbours - estimate",
    "spread of neighbours",
)
_SHARES = ("share of neighbours known", "share of regions known")
AGGREGATES = len(_IN_UNITS) + len(_SHARES)


def input_names(panel: Panel) -> list[str]:
    regions = feature_names(panel.region_feature_names, panel.region_features, "region")
    return [
        *_IN_UNITS,
        *_SHARES,
        *regions,
        *feature_names(panel.vote_feature_names, panel.vote_features, "vote"),
    ]


def input_scales(training: Training) -> tuple[Array, Array]:
    """Each input is (raw - centre) / scale."""
    tables = training.panel.region_features, training.panel.vote_features
    unit = np.sqrt(prior_variance(training))
    centre = np.concatenate([np.zeros(AGGREGATES), *(table.mean(0) for table in tables)])
    return centre, np.concatenate([[unit] * len(_IN_UNITS), [1] * len(_SHARES), *map(spread, tables)])


class CellInputs:
    """`estimate` (unknown x votes) starts as the bootstrap. It is centred and scaled, as `inputs` are."""

    def __init__(
        self,
        links: Links,
        bootstrap: Method,
        training: Training,
        evidence: Evidence,
        scales: tuple[Array, Array],
    ) -> None:
        centre, scale = scales
        self._unknown, self._shift, self._unit = evidence.unknown, level(training, evidence), scale[0]
        self._state = self.scaled(training.shared(bootstrap, evidence).mean).astype(np.float32)
        self.estimate = self._state[self._unknown]

        graph = links.graph(training, evidence)
        self._mean = graph.matrix.multiply(graph.inverse_strength[:, None]).tocsr()[self._unknown]
        self._mean = self._mean.astype(np.float32)
        self._linked = (graph.strength > 0)[self._unknown, None]
        to_known = self._mean[:, evidence.known]
        self._known_share = to_known.sum(1)[:, None]
        self._known_mean = to_known @ self._state[evidence.known] / np.maximum(self._known_share, 1e-30)

        self._inputs = np.empty((len(scale), *self.estimate.shape), np.float32)
        self._inputs[4], self._inputs[5] = self._known_share, len(evidence.known) / evidence.n_regions
        features = training.panel.region_features[self._unknown]
        regions, votes = slice(AGGREGATES, end := AGGREGATES + features.shape[1]), slice(end, None)
        self._inputs[regions] = ((features - centre[regions]) / scale[regions]).T[:, :, None]
        self._inputs[votes] = ((evidence.vote_features - centre[votes]) / scale[votes]).T[:, None, :]

    def scaled(self, values: Array) -> Array:
        return (values - self._shift) / self._unit

    def inputs(self, anchor: Array) -> Array:
        """Inputs x cells, valid until the next call: the neighbours as now estimated, against `anchor`."""
        self._state[self._unknown] = self.estimate
        mean, inputs = self._mean @ self._state, self._inputs
        inputs[0] = anchor
        np.multiply(mean - anchor, self._linked, out=inputs[1])
        np.multiply(self._known_mean - anchor, self._known_share > 0, out=inputs[2])
        np.sqrt(np.abs(self._mean @ np.square(self._state) - np.square(mean)), out=inputs[3])
        return inputs.reshape(len(inputs), -1)

    def values(self) -> Array:
        """Regions x votes, in the units of the data."""
        self._state[self._unknown] = self.estimate
        return self._unit * self._state.astype(float) + self._shift
