"""Intervals for figures that share a design, alone and as differences from a baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.significance.jackknife import Estimate, Jackknife
from fhcr_dask.significance.results import Design, RunResults


def is_ranked(metric: str) -> bool:
    """Lower is better in every metric but coverage, which has a target instead."""
    return "coverage" not in metric


def is_rate(metric: str) -> bool:
    return metric == "national_error" or "coverage" in metric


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
        design = self.design
        bounds = self.rows[self.metric].abs().to_numpy() * self.rows["trials"].to_numpy() * design.votes
        if baselines is not None:
            bounds = bounds + bounds[baselines]
            distinct, which = np.unique(baselines, return_inverse=True)
            held = self.scores(distinct)
        jackknife = Jackknife(bounds, len(design.trials), self.runs[0].days(design), design.votes)
        for figures, trials, scores in self._stream(np.arange(len(self.rows))):
            jackknife.add(
                figures, trials, scores if baselines is None else scores - held[which[figures], trials]
            )
        return allowing_for_rare_votes(jackknife.estimate(), self.metric, design.votes)

    def limits(self, values: Array, estimate: Estimate) -> tuple[Array, Array]:
        """The 95% interval around each value, within what the metric can be."""
        margin, most = estimate.margin(), 100 if is_rate(self.metric) else np.inf
        return np.maximum(values - margin, 0), np.minimum(values + margin, most)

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


def allowing_for_rare_votes(estimate: Estimate, metric: str, votes: int) -> Estimate:
    """A yes-or-no score fails in a few close votes, which a sample may lack: allow for one of them."""
    is_yes_or_no = is_rate(metric) and metric.startswith("national_")
    return estimate.no_surer_than(100 / votes) if is_yes_or_no else estimate
