"""A forecast as tables, and as JSON, CSV or Parquet."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic_core import to_json

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.evidence import PartialCounts
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import Level
from fhcr_dask.core.threads import one_thread
from fhcr_dask.live import rows
from fhcr_dask.live.calls import Desk
from fhcr_dask.live.editor import Rulings
from fhcr_dask.live.rows import Columns
from fhcr_dask.live.vote import VoteForecast
from fhcr_dask.store.arrays import FORMAT, table_bytes
from fhcr_dask.store.storage import Storage
from fhcr_dask.store.text import csv_bytes

SUFFIXES = (".json", ".csv", ".parquet")
_ROWS_IN_CACHE = 256


@dataclass(frozen=True, eq=False)
class Forecast:
    """Tables with a `vote` column. Shares are in percent, intervals hold 90%, probabilities are 0 to 1."""

    votes: Sequence[VoteForecast]
    method: str
    notes: tuple[str, ...] = ()
    day: dt.date | None = None  # of the vote, where it is known

    @property
    def panel(self) -> Panel:
        """The training votes."""
        return self.votes[0].totals.training.panel

    @property
    def readings(self) -> dict[str, PartialCounts]:
        """By vote, what the regions have shown so far. Pass it to the next update as `earlier`."""
        return {vote.vote: shown for vote in self.votes if (shown := vote.totals.count.readings)}

    @cached_property
    def national(self) -> pd.DataFrame:
        return self._frame(rows.national)

    @cached_property
    def parties(self) -> pd.DataFrame:
        """Of an election, as are `coalitions`; empty otherwise."""
        return self._frame(rows.parties)

    @cached_property
    def coalitions(self) -> pd.DataFrame:
        return self._frame(rows.coalitions)

    @cached_property
    def groups(self) -> pd.DataFrame:
        return self._frame(rows.groups)

    @cached_property
    def regions(self) -> pd.DataFrame:
        """`status` is counted, partial, flagged, predicted or absent."""
        return self._frame(rows.regions)

    @cached_property
    def flags(self) -> pd.DataFrame:
        """`in_totals` is false where the region's prediction stands in for its return."""
        return self._frame(rows.flags)

    def called(self, desk: Desk, strict: bool = True) -> Self:
        """With the calls of this desk. Unless `strict`, a fault in the editor's file only stops new ones."""
        notes = list(self.notes)
        try:
            rulings = Rulings.read(desk.file)
            rulings.check_votes([vote.vote for vote in self.votes])
            votes = [vote.called(desk, rulings) for vote in self.votes]
        except InputError as error:
            if strict:
                raise
            votes = [vote.called(desk, None) for vote in self.votes]
            notes.append(f"No new call is made until this is mended. {error}")
        with one_thread():
            notes += [f"{vote.vote}: {note}" for vote in votes if vote.calls for note in vote.calls.notes()]
        return replace(self, votes=votes, notes=tuple(dict.fromkeys(notes)))

    def draws(self, level: Level = "nation") -> pd.DataFrame:
        """The joint draws of the "nation" or the "groups": `draw`, `value`, and any `party` and `seats`."""
        if level not in ("nation", "groups"):
            raise InputError(f'Draws are of the "nation" or the "groups", not of "{level}".')
        return self._frame(lambda vote: rows.draws(vote, level))

    def _frame(self, columns: Callable[[VoteForecast], Columns]) -> pd.DataFrame:
        with one_thread():
            frames = [_with_vote(vote, columns(vote)) for vote in self.votes]
        return pd.concat(frames, ignore_index=True) if len(frames) > 1 else frames[0]

    def table(self) -> pd.DataFrame:
        """The nation, the groups and the regions in one table, told apart by `level`."""
        levels = {
            "nation": self.national,
            "party": self.parties,
            "group": self.groups,
            "region": self.regions,
        }
        levels = {level: frame for level, frame in levels.items() if len(frame) or level != "party"}
        table = pd.concat([frame.assign(level=level) for level, frame in levels.items()], ignore_index=True)
        first = ["vote", "level", "group", "region", "name", "party", "estimate", "low", "high"]
        first = [name for name in first if name in table]
        table = table[[*first, *table.columns.difference(first, sort=False)]]
        return table.assign(data=self.panel.label) if self.panel.synthetic else table

    def records(self) -> list[dict[str, Any]]:
        """One object for each vote, as `predict --json` prints them. What is unknown is None."""
        with one_thread():
            return [
                {
                    "format": FORMAT,
                    "vote": vote.vote,
                    "method": self.method,
                    "data": self.panel.label,
                    "unit": self.panel.outcome.unit,
                    "outcome": self.panel.outcome.name,
                    "national": _records(rows.national(vote))[0],
                    **(
                        {
                            "parties": _records(rows.parties(vote)),
                            "coalitions": _records(rows.coalitions(vote)),
                            "ties": [tie._asdict() | {"parties": list(tie.parties)} for tie in vote.ties],
                        }
                        if vote.is_election
                        else {}
                    ),
                    "groups": _records(rows.groups(vote)),
                    "regions": _records(rows.regions(vote)),
                    "flags": _records(rows.flags(vote)),
                    "withdrawn_calls": vote.calls.withdrawn if vote.calls else [],
                }
                for vote in self.votes
            ]

    def to_json(self) -> str:
        return to_json(self.records()).decode()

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
    if path.is_dir() or (
        path.is_file() and (content := path.read_bytes()) and b"percent_counted" not in content
    ):
        raise InputError(f"{path} exists and is not a forecast. Name another file.")


def _with_vote(vote: VoteForecast, columns: Columns) -> pd.DataFrame:
    frame = pd.DataFrame(columns)
    frame.insert(0, "vote", vote.vote)
    return frame


def _records(columns: Columns) -> list[dict[str, Any]]:
    """Filling copies of one row, a column at a time, takes half as long as building each row."""
    cells = {name: _plain(column) for name, column in columns.items()}
    blank, records = dict.fromkeys(cells), list[dict[str, Any]]()
    for first in range(0, len(next(iter(cells.values()), ())), _ROWS_IN_CACHE):
        some = {name: column[first : first + _ROWS_IN_CACHE] for name, column in cells.items()}
        rows = [blank.copy() for _ in next(iter(some.values()))]
        for name, column in some.items():
            for row, cell in zip(rows, column, strict=True):
                row[name] = cell
        records += rows
    return records


def _plain(column: Any) -> list[Any]:
    cells = np.asarray(column)
    if cells.dtype.kind == "f" and (is_unknown := ~np.isfinite(cells)).any():
        cells = np.where(is_unknown, np.array(None), cells)
    return cells.tolist()
