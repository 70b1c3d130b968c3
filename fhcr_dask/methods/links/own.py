"""The links that the user supplies as an edge list."""

from dataclasses import dataclass

from fhcr_dask.core.arrays import Arrays
from fhcr_dask.core.method import Links, Training
from fhcr_dask.core.panel import Panel


@dataclass(frozen=True)
class Own(Links):
    requires = ("edges",)

    def fit(self, training: Training) -> Arrays:
        assert training.panel.edges is not None
        return training.panel.edges.to_table()

    def edges(self, panel: Panel) -> float:
        assert panel.edges is not None
        return len(panel.edges.neighbour)
