"""Intervals for figures that share a design, alone and as differences from a baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.significance.jackknife import Estimate, Jackknife
from fhcr_dask.significance.metrics import is_rate, least_error
from fhcr_dask.significance.results import Design, RunResults

_SCORES_HELD = 2**23


@dataclass(frozen=True, eq=False)
class Figures:
    """Summary rows with a value of one metric. With several runs, the column `source` says whose each is."""

    runs: Sequence[RunResults]
    rows: pd.DataFrame
    metric: str
    design: Design

    @cached_property
    def _sources(self) -> Array:
        return self.rows["source"].to_numpy() if len(self.runs) > 1 else np.zeros(len(self.rows), int)

    @cached_property
    def _cells(self) -> Array:
        cells = np.empty((len(self.rows), len(self.design.trials)), np.int64)
        for source, results in enumerate(self.runs):
            own = self._sources == source
            cells[own] = results.scores.cells(self.rows if own.all() else self.rows[own], self.design.trials)
        return cells

    @cached_property
    def _bounds(self) -> Array:
        return self.rows[self.metric].abs().to_numpy() * self.rows["trials"].to_numpy() * self.design.votes

    def _jackknife(self, bounds: Array) -> Jackknife:
        return Jackknife(bounds, len(self.design.trials), self.runs[0].days(self.design), self.design.votes)

    def _finished(self, jackknife: Jackknife) -> Estimate:
        estimate = jackknife.estimate().no_surer_than(least_error(self.metric, self.design.votes))
        is_one_night = self.design.votes == self.design.samples == 1
        return replace(estimate, error=estimate.error * np.nan) if is_one_night else estimate

    def _stream(self, places: Array) -> Iterator[tuple[Array, Array, Array]]:
        for source, results in enumerate(self.runs):
            own = np.flatnonzero(self._sources[places] == source)
            found = results.scores.stream(self._cells[places[own]], self.metric, self.design.votes)
            yield from ((own[figures], trials, scores) for figures, trials, scores in found)

    def scores(self, places: Array) -> Array:
        """All scores of a few rows: rows x trials x votes."""
        held = np.empty((len(places), len(self.design.trials), self.design.votes), np.float32)
        for figures, trials, scores in self._stream(places):
            held[figures, trials] = scores
        return held

    def estimate(self, baselines: Array | None = None) -> Estimate:
        """Of each row or, given the place of a baseline for each, of its difference from that."""
        bounds = self._bounds
        if baselines is not None:
            bounds = bounds + bounds[baselines]
            distinct, which = np.unique(baselines, return_inverse=True)
            held = self.scores(distinct)
        jackknife = self._jackknife(bounds)
        for figures, trials, scores in self._stream(np.arange(len(self.rows))):
            jackknife.add(
                figures, trials, scores if baselines is None else scores - held[which[figures], trials]
            )
        return self._finished(jackknife)

    def pooled(self, places: Array, lines: Array, baselines: Array | None = None) -> tuple[Array, Estimate]:
        """The distinct lines, and the mean of each over its places, less a baseline for each place."""
        distinct, lines = np.unique(lines, return_inverse=True)
        trials = np.arange(len(self.design.trials))
        bounds = self._bounds[places] + (0 if baselines is None else self._bounds[baselines])
        jackknife = self._jackknife(np.bincount(lines, bounds, len(distinct)))
        at_once = max(
            _SCORES_HELD // (len(trials) * self.design.votes * np.bincount(lines).max(initial=1)), 1
        )
        for first in range(0, len(distinct), at_once):
            some = (lines >= first) & (lines < first + at_once)
            scores = self.scores(places[some])
            if baselines is not None:
                scores -= self.scores(baselines[some])
            for line in np.unique(lines[some]):
                jackknife.add(np.full(len(trials), line), trials, scores[lines[some] == line].mean(0, float))
        return distinct, self._finished(jackknife)

    def limits(self, values: Array, estimate: Estimate) -> tuple[Array, Array]:
        """The 95% interval around each value, within what the metric can be."""
        margin, most = estimate.margin(), 100 if is_rate(self.metric) else np.inf
        least = np.where(values < 0, -np.inf, 0)
        return np.maximum(values - margin, least), np.minimum(values + margin, most)

    def against(self, baselines: Array, comparisons: int) -> dict[str, Array]:
        estimate = self.estimate(baselines)
        is_other = baselines != np.arange(len(baselines))
        difference = estimate.mean
        margin, plain = (np.where(is_other, estimate.margin(count), 0) for count in (comparisons, 1))
        return {
            "difference": difference,
            "low": difference - margin,
            "high": difference + margin,
            "uncorrected_low": difference - plain,
            "uncorrected_high": difference + plain,
            "p_value": estimate.p_value(comparisons),
            "tied": ~(np.abs(difference) > margin),
        }

    def best(self, values: Array) -> tuple[Array, int]:
        """For each row, the place of the lowest value at its N_k; and how many comparisons that implies.

        The best is picked after seeing the scores, so every pair counts, not only those that are shown.
        """
        columns = np.unique(self.rows["n_known"], return_inverse=True)[1]
        order = np.lexsort((values, columns))
        sizes = np.bincount(columns)
        return order[np.cumsum(sizes) - sizes][columns], max(int((sizes * (sizes - 1) // 2).sum()), 1)
