"""Small elections written out by hand, and a method whose errors are known."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist

import numpy as np

from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.count import reveal
from fhcr_dask.core.method import Training
from fhcr_dask.core.outcome import COMPOSITION
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import EVEN_LEVELS, Draws, Prediction
from fhcr_dask.core.totals import Totals
from fhcr_dask.decisions.seat_forecast import SeatForecast
from fhcr_dask.grid.laws import seat_law
from fhcr_dask.grid.seats import SeatsSpec


def election(counts, parties="ABCDEF", groups=None):
    """From regions x parties. The regions are r0, r1, ..., and the vote is "now"."""
    counts = np.array(counts, float)
    valid = np.nansum(counts, 1, keepdims=True)
    return Panel(
        np.array([f"r{row}" for row in range(len(counts))]),
        np.array(["now"]),
        counts / valid,
        COMPOSITION,
        groups=None if groups is None else np.array(list(groups)),
        valid=valid,
        parties=np.array(list(parties)[: counts.shape[1]]),
        party_votes=np.zeros(counts.shape[1], int),
    )


@dataclass
class CommonSwing:
    """The votes still out move together, by a normal swing along `direction`."""

    mean: np.ndarray
    direction: np.ndarray

    def regions(self, levels, rows):
        return self.mean[rows] + _normal(levels) * np.abs(self.direction)

    def draws(self, level, expected):
        return Draws(expected + _normal(EVEN_LEVELS) * self.direction)


def _normal(levels):
    return np.array([NormalDist().inv_cdf(level) for level in levels])[:, None, None]


def totals_of(panel, known=None, swing=0.0, doubts=()):
    """The true values, with a swing from the second column to the first in the regions that are not known."""
    known = np.arange(panel.n_regions) if known is None else np.array(known, int)
    mean = np.nan_to_num(panel.values)
    direction = swing * np.array([1, -1, *[0] * mean.shape[1]])[: mean.shape[1]]
    prediction = Prediction(mean, uncertainty=CommonSwing(mean, direction))
    return Totals(Training(panel), reveal(panel, known), prediction, doubts)


def law_of(panel, toml, vote="now", folder=Path(), catalog=None):
    return seat_law(SeatsSpec.model_validate(tomllib.loads(toml)), catalog or Catalog(), panel, vote, folder)


def seats_of(panel, toml, known=None, swing=0.0, **where):
    return SeatForecast(law_of(panel, toml, **where), totals_of(panel, known, swing), panel.parties)
