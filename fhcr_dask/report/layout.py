"""Figures laid out as in the paper: configurations down, N_k across."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.report.charts import MOST_LINES
from fhcr_dask.report.exhibits import TableCell
from fhcr_dask.report.words import decimals
from fhcr_dask.significance.metrics import is_ranked, target_of
from fhcr_dask.significance.results import RunResults, labels


@dataclass(frozen=True, eq=False)
class Layout:
    """Rows of a summary or a comparison, with one line for each configuration in order of appearance."""

    rows: pd.DataFrame
    has_short_names: bool = False
    in_points: bool = False
    _spread: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, results: RunResults, rows: pd.DataFrame) -> Self:
        """With the names and units of the whole run."""
        return cls(rows, results.has_one_bootstrap, results.in_points)

    @cached_property
    def _lines(self) -> Array:
        keys = [
            name for name in ("run", "method", "links", "bootstrap", "configuration") if name in self.rows
        ]
        return pd.factorize(pd.Series(zip(*(self.rows[key].tolist() for key in keys), strict=True)))[0]

    @cached_property
    def heads(self) -> pd.DataFrame:
        """The first row of each line."""
        return self.rows.iloc[np.unique(self._lines, return_index=True)[1]]

    @cached_property
    def names(self) -> list[str]:
        return labels(self.heads, self.has_short_names)

    @cached_property
    def n_known(self) -> Array:
        return np.unique(self.rows["n_known"])

    @cached_property
    def progress(self) -> pd.DataFrame | None:
        """If N_k numbers snapshots, the time and the percentage counted of each."""
        if "time" not in self.rows or self.rows["time"].isna().any():
            return None
        return self.rows.groupby("n_known")[["time", "percent_counted"]].first()

    @cached_property
    def stages(self) -> dict[int, str]:
        """For each N_k, its number or its snapshot's time in UTC and part counted."""
        if self.progress is None:
            return {n: f"{n:,}" for n in self.n_known.tolist()}
        return {
            n: f"{datetime.fromisoformat(time):%d %b %H:%M}, {math.floor(percent + 1e-6)}% (#{n})"
            for n, time, percent in self.progress.itertuples()
        }

    @cached_property
    def headings(self) -> dict[int, str]:
        return {n: f"N_k = {stage}" if self.progress is None else stage for n, stage in self.stages.items()}

    @cached_property
    def _columns(self) -> Array:
        return self.n_known.searchsorted(self.rows["n_known"].to_numpy())

    def __getitem__(self, column: str) -> Array:
        """Lines x N_k, with NaN where there is nothing."""
        if column not in self._spread:
            self._spread[column] = np.full((len(self.heads), len(self.n_known)), np.nan)
            if column in self.rows:
                self._spread[column][self._lines, self._columns] = self.rows[column].to_numpy(float)
        return self._spread[column]

    def loss(self, metric: str) -> Array:
        values = self[metric] if (target := target_of(metric)) is None else np.abs(self[metric] - target)
        return np.where(np.isnan(values), np.inf, values)

    def ranking(self, metric: str) -> Array:
        """The lines, the best over all N_k first."""
        return np.argsort(self.loss(metric).mean(1), kind="stable")

    def drawn(self, metric: str, ranking: Array | None = None) -> list[int]:
        """The lines for a chart: each method's best before any second, and BIAS as a yardstick."""
        ranking = self.ranking(metric) if ranking is None else ranking
        ranking = ranking[np.isfinite(self[metric][ranking]).any(1)]
        methods = self.heads["method"].to_numpy()[ranking]
        firsts = np.argsort(pd.Index(methods).duplicated(), kind="stable")
        picked = dict.fromkeys([*np.flatnonzero(methods == "BIAS")[:1].tolist(), *firsts.tolist()])
        return ranking[sorted([*picked][:MOST_LINES])].tolist()

    def places(self, metric: str) -> int:
        return decimals(self[metric])

    def is_best(self, metric: str) -> Array:
        loss, has_best = self.loss(metric), is_ranked(metric) or target_of(metric) is not None
        return (loss == loss.min(0)) & np.isfinite(loss) & has_best

    def curves(self, lines: list[int], *columns: str) -> pd.DataFrame:
        """For a chart, from the columns of a value, and of the low and high end of its band."""
        values, low, high = (self[column][lines] for column in columns)
        found = rows, steps = np.nonzero(np.isfinite(values))
        points = {"method": [self.names[lines[row]] for row in rows], "N_k": self.n_known[steps]}
        if self.progress is not None:
            points |= {name: self.progress[name].to_numpy()[steps] for name in self.progress}
        return pd.DataFrame(points | {"value": values[found], "low": low[found], "high": high[found]})

    def figures(self, metric: str, lines: Array | slice = slice(None)) -> list[list[TableCell]]:
        values = self[metric]
        margins = np.maximum(self[f"{metric}_high"] - values, values - self[f"{metric}_low"])
        marks = np.where(self.is_best(metric), "best", np.where(self[f"{metric}_tied"] == 1, "tied", ""))
        return _cells(values[lines], margins[lines], marks[lines], decimals(values))

    def differences(self) -> list[list[TableCell]]:
        """Of a comparison. The baseline shows its own value."""
        is_baseline, difference = self["is_baseline"] == 1, self["difference"]
        marks = np.where(is_baseline, "best", np.where(self["tied"] == 1, "tied", ""))
        values = np.where(is_baseline, self["value"], difference)
        margins = np.where(is_baseline, np.nan, self["high"] - difference)
        return _cells(values, margins, marks, decimals(self["value"]), "+")


def _cells(values: Array, margins: Array, marks: Array, places: int, sign: str = "") -> list[list[TableCell]]:
    def cell(value: float, margin: float, mark: str) -> TableCell:
        if value != value:
            return TableCell("-")
        shown = places
        if sign and 0 < margin < 10.0**-places:  # a real difference must not read as zero
            shown = min(-math.floor(math.log10(margin)), places + 3)
        text = f"{value:{'' if mark == 'best' else sign}.{shown}f}"
        return TableCell(text, f"±{margin:.{shown}f}" if margin == margin else "", mark)

    lines = zip(values.tolist(), margins.tolist(), marks.tolist(), strict=True)
    return [list(map(cell, *line)) for line in lines]
