"""A forecast as tables, and as JSON, CSV or Parquet."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.threads import one_thread
from fhcr_dask.live.estimate import Estimate
from fhcr_dask.store.arrays import table_bytes
from fhcr_dask.store.storage import Storage
from fhcr_dask.store.text import csv_bytes
from fhcr_dask.tables.labels import natural

FORMAT = 1
SUFFIXES = (".json", ".csv", ".parquet")
Columns = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Forecast:
    """Tables with a `vote` column. Shares are in percent, intervals hold 90%, probabilities are 0 to 1."""

    estimates: Sequence[Estimate]
    method: str
    notes: tuple[str, ...] = ()

    @property
    def panel(self) -> Panel:
        """The training votes."""
        return self.estimates[0].panel

    @cached_property
    def national(self) -> pd.DataFrame:
        return self._frame(_national)

    @cached_property
    def groups(self) -> pd.DataFrame:
        return self._frame(_groups)

    @cached_property
    def regions(self) -> pd.DataFrame:
        """`status` is counted, flagged, predicted, absent or, for an open region that the data lack, open."""
        return self._frame(_regions)

    @cached_property
    def flags(self) -> pd.DataFrame:
        """`in_totals` is false where the region's prediction stands in for its return."""
        return self._frame(_flags)

    def _frame(self, columns: Callable[[Estimate], Columns]) -> pd.DataFrame:
        with one_thread():
            frames = [pd.DataFrame({"vote": vote.count.vote} | columns(vote)) for vote in self.estimates]
        return pd.concat(frames, ignore_index=True) if len(frames) > 1 else frames[0]

    def table(self) -> pd.DataFrame:
        """The nation, the groups and the regions in one table, told apart by `level`."""
        levels = {"nation": self.national, "group": self.groups, "region": self.regions}
        table = pd.concat([frame.assign(level=level) for level, frame in levels.items()], ignore_index=True)
        first = ["vote", "level", "group", "region", "name", "estimate", "low", "high"]
        table = table[[*first, *table.columns.difference(first, sort=False)]]
        return table.assign(data=self.panel.label) if self.panel.synthetic else table

    def records(self) -> list[dict[str, Any]]:
        """One object for each vote, as `predict --json` prints them. What is unknown is None."""
        with one_thread():
            return [
                {
                    "format": FORMAT,
                    "vote": vote.count.vote,
                    "method": self.method,
                    "data": self.panel.label,
                    "unit": "percent" if self.panel.is_share else "value",
                    "national": _records(_national(vote))[0],
                    "groups": _records(_groups(vote)),
                    "regions": _records(_regions(vote)),
                    "flags": _records(_flags(vote)),
                }
                for vote in self.estimates
            ]

    def to_json(self) -> str:
        return json.dumps(self.records(), allow_nan=False)

    def save(self, path: str | Path) -> None:
        """Write `records` as .json, or `table` as .csv or .parquet."""
        path = Path(path)
        check_target(path)
        if (suffix := path.suffix.lower()) == ".parquet":
            content = table_bytes(pa.Table.from_pandas(self.table(), preserve_index=False))
        else:
            content = csv_bytes(self.table()) if suffix == ".csv" else self.to_json().encode()
        Storage(path.parent).write(path.name, content)


def check_target(path: Path) -> None:
    """Refuse to overwrite what is not a forecast, such as the returns themselves."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} must end in one of {', '.join(SUFFIXES)}.")
    if path.is_dir() or (path.is_file() and (content := path.read_bytes()) and b"p_pass" not in content):
        raise InputError(f"{path} exists and is not a forecast. Name another file.")


def _records(columns: Columns) -> list[dict[str, Any]]:
    lists = (
        [None if cell != cell else cell for cell in np.asarray(cells).tolist()] for cells in columns.values()
    )
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def _shown(vote: Estimate, values: Any) -> Any:
    return np.round(100 * values, 10) if vote.panel.is_share else values


def _totals(vote: Estimate, rows: list[int]) -> Columns:
    low, high = vote.totals.interval
    shares = {"estimate": vote.totals.estimate, "low": low, "high": high, "tally": vote.running}
    return {name: _shown(vote, values[rows]) for name, values in shares.items()} | {
        "counted": vote.counted[rows],
        "regions": vote.regions[rows],
        "percent_counted": np.round(100 * vote.share_counted[rows], 4),
    }


def _national(vote: Estimate) -> Columns:
    facts = vote.decision | {"rule": vote.rule.name, "title": vote.count.title}
    return _totals(vote, [-1]) | {name: [fact] for name, fact in facts.items()}


def _groups(vote: Estimate) -> Columns:
    groups = vote.panel.group_names.tolist()
    rows = sorted(range(len(groups)), key=lambda row: natural(groups[row]))
    names = [vote.count.group_names.get(groups[row], groups[row]) for row in rows]
    labels = {"group": vote.panel.group_names[rows], "name": np.array(names, str)}
    return labels | _totals(vote, rows) | {"p_yes": vote.totals.p_yes[rows]}


def _names(vote: Estimate) -> Any:
    """As the feed has them, or else as the data do."""
    panel, entries = vote.panel, vote.count.entries
    names = (panel.regions if panel.region_names is None else panel.region_names).astype(object)
    if vote.count.lists_all:
        names[entries.index[entries.index >= 0]] = entries.name[entries.index >= 0]
    return names


def _regions(vote: Estimate) -> Columns:
    panel, outsiders, index = vote.panel, vote.outsiders, vote.returns.index
    status, flag = (
        np.where(vote.is_open, "predicted", "absent").astype(object),
        np.full(panel.n_regions, "", object),
    )
    status[index], flag[index] = (
        np.where(vote.screening.kind == "", "counted", "flagged"),
        vote.screening.kind,
    )
    values = _shown(vote, np.hstack([vote.region_values(), np.tile(outsiders.value, (3, 1))]))
    return {
        "region": np.concatenate([panel.regions, outsiders.region]),
        "name": np.concatenate([_names(vote), outsiders.name]),
        "group": np.append(panel.group_names, "")[np.concatenate([vote.group, outsiders.group])],
        **dict(zip(("estimate", "low", "high"), values, strict=True)),
        "status": np.concatenate([status, np.where(np.isnan(outsiders.value), "open", "counted")]),
        "flag": np.concatenate([flag, np.full(len(outsiders), "")]),
    }


def _flags(vote: Estimate) -> Columns:
    rows = np.flatnonzero(vote.screening.kind != "")
    returns = vote.returns[rows]
    return {
        "region": vote.panel.regions[returns.index],
        "name": _names(vote)[returns.index],
        "flag": vote.screening.kind[rows],
        "reported": _shown(vote, returns.value),
        "expected": _shown(vote, vote.screening.expected[rows]),
        "valid": returns.valid,
        "expected_valid": vote.screening.expected_valid[rows].round(),
        "eligible": returns.eligible,
        "in_totals": ~vote.held[rows],
    }
