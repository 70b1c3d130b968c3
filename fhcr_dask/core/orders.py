"""The order in which regions report: in a backtest's trials, and in a method's rehearsals."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.turnout import sizes, usual_turnout

_LOGISTIC_SPREAD = np.pi / np.sqrt(3)
_AREAS = 26


def trial_draws(seed: int, regions: int, trials: Collection[int]) -> Iterator[tuple[int, Array]]:
    """Trial i gets the i-th uniform draw for all regions from one stream, as in the paper."""
    stream = np.random.RandomState(seed)
    for trial in range(1, max(trials) + 1):
        draw = stream.rand(regions)
        if trial in trials:
            yield trial, draw


def reveal_order(order: str, training: Training, draw: Array, arrivals: Array | None = None) -> Array:
    """All regions, the first to report first."""
    if order == "random":
        return np.argsort(draw)
    if order == "small-first":
        # Noise as large as the spread of log sizes: small places tend to come first, as in real counts.
        usual = training.once(usual_turnout)
        size = np.log(np.maximum(usual, 1e-6 * usual.mean()))
        return np.argsort(size + (size.std() or 1) * np.log(draw / (1 - draw)) / _LOGISTIC_SPREAD)
    if order == "clustered":
        panel = training.panel
        area = _areas(panel, np.argsort(draw)[: max(round(np.sqrt(panel.n_regions) / 2), 2)])
        turn = area if panel.groups is None else draw[np.unique(area, return_index=True)[1]][area]
        return np.lexsort((draw, turn))
    assert arrivals is not None
    _, turn = np.unique(arrivals, return_inverse=True)  # regions without a time come last
    return np.argsort(turn + draw / 2)


def recorded_votes(panel: Panel) -> Array:
    """Those that have arrivals."""
    return np.empty(0, int) if panel.arrivals is None else np.flatnonzero(~np.isnan(panel.arrivals).all(0))


def lent_arrivals(panel: Panel, votes: Array) -> Array:
    """The arrivals, where the days of these votes that have none borrow those of recorded days in turn."""
    assert panel.arrivals is not None
    day = np.arange(panel.n_votes) if panel.dates is None else panel.dates
    recorded = recorded_votes(panel)
    lenders = recorded[np.unique(day[recorded], return_index=True)[1]]
    borrowers = np.setdiff1d(votes, recorded)
    turn = np.unique(day[borrowers], return_inverse=True)[1]
    arrivals = panel.arrivals.copy()
    arrivals[:, borrowers] = arrivals[:, lenders[turn % len(lenders)]]
    return arrivals


def _areas(panel: Panel, hubs: Array) -> Array:
    """Each region's group or, without groups, the nearest of these regions."""
    if panel.groups is not None or panel.coordinates is None:
        return np.maximum(panel.group_of, 0)
    from scipy.spatial import KDTree

    return KDTree(panel.coordinates[hubs]).query(panel.coordinates)[1]


@dataclass(frozen=True, eq=False)
class Counting:
    """What decides when a region reports, for orders that lie between those of `reveal_order`."""

    size: Array  # relative to the median
    area: Array

    @classmethod
    def of(cls, panel: Panel) -> Self:
        size = sizes(panel)
        if panel.valid is not None:
            counted = panel.valid > 0
            size = np.where(counted, panel.valid, 0).sum(1) / np.maximum(counted.sum(1), 1)
        typical = np.median(size[size > 0]) if size.any() else 1
        area = _areas(panel, np.random.default_rng(0).choice(panel.n_regions, _AREAS))
        return cls(np.where(size > 0, np.maximum(size / typical, 1e-3), 1), area)

    def order(self, rows: Array, random: np.random.Generator, by_size: float, by_area: float) -> Array:
        """Places in `rows`, from the first to report to the last."""
        delay = by_area * random.normal(size=self.area.max() + 1)[self.area[rows]]
        return np.argsort(delay + by_size * np.log(self.size[rows]) + random.normal(size=len(rows)))
