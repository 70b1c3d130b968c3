"""Figures laid out as in the paper: configurations down, N_k across."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.report.charts import MOST_LINES
from fhcr_dask.report.exhibits import TableCell
from fhcr_dask.report.words import decimals
from fhcr_dask.significance.results import labels


@dataclass(frozen=True, eq=False)
class Layout:
    """Rows of a summary or a comparison, with one line for each configuration in order of appearance."""

    rows: pd.DataFrame
    _spread: dict[str, Array] = field(default_factory=dict)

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
        return labels(self.heads, short=True)

    @cached_property
    def n_known(self) -> Array:
        return np.unique(self.rows["n_known"])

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
        values = np.abs(self[metric] - 90) if "coverage" in metric else self[metric]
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

    def marks(self, metric: str) -> Array:
        loss = self.loss(metric)
        is_best = (loss == loss.min(0)) & np.isfinite(loss)
        return np.where(is_best, "best", np.where(self[f"{metric}_tied"] == 1, "tied", ""))

    def curves(self, lines: list[int], *columns: str) -> pd.DataFrame:
        """For a chart, from the columns of a value, and of the low and high end of its band."""
        points = pd.MultiIndex.from_product([[self.names[line] for line in lines], self.n_known])
        values = np.column_stack([self[column][lines].ravel() for column in columns])
        frame = pd.DataFrame(values, points.rename(["method", "N_k"]), ["value", "low", "high"])
        return frame.dropna(subset="value").reset_index()

    def figures(self, metric: str) -> list[list[TableCell]]:
        values = self[metric]
        margins = np.maximum(self[f"{metric}_high"] - values, values - self[f"{metric}_low"])
        return _cells(values, margins, self.marks(metric), decimals(values))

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
