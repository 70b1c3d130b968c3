"""A user's table: columns found by their role, and rows that know where they came from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fhcr_dask.core.arrays import Array, Memo
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.tables.labels import Labels, fold
from fhcr_dask.tables.spec import Reading

_ALIASES = {
    "lat": "latitude",
    "lon": "longitude",
    "neighbour": "neighbor",
    "region": "focal",
    "count": "votes",
    "percent_counted": "% counted",
}
_ROWS_PER_FILE = 2**32


class Note(NamedTuple):
    """Something that was set aside or filled in."""

    place: str
    text: str


def find_columns(role: str, keys: Iterable[str], reading: Reading) -> list[str]:
    """The keys that play a role: those of the mapping or, in a table without them, the role's own name."""
    keys = set(keys)
    mapped = [fold(title) for title in reading.titles(role)]
    if mapped and keys.issuperset(mapped):
        return mapped
    taken = {fold(title) for other in reading.columns for title in reading.titles(other)}
    spellings = (role, _ALIASES.get(role, role), *(role.replace("_", gap) for gap in (" ", "-", "")))
    return [key for key in spellings if key in keys and key not in taken][:1]


@dataclass(eq=False)
class Table(Memo):
    files: list[str]
    columns: dict[str, pa.ChunkedArray]  # by folded title; text as typed, or typed values
    titles: dict[str, str]
    rows: Array  # each row's number, as a spreadsheet shows it, and its file
    reading: Reading
    decimal_point: bool = True  # false where a comma is as likely: a file with semicolons or tabs
    open_end: bool = False  # the last row lacks its line break
    notes: list[Note] = field(default_factory=list)
    repeated: dict[str, str] = field(default_factory=dict)  # titles that several columns have, and which
    faulty: Array | None = None  # if given, rows are marked here and noted instead of refused
    _labels: dict[str, Labels] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def name(self) -> str:
        more = f" and {len(self.files) - 1} more" if len(self.files) > 1 else ""
        return self.files[0] + more

    def find(self, role: str) -> list[str]:
        return find_columns(role, self.columns, self.reading)

    def has(self, role: str) -> bool:
        return bool(self.find(role))

    def need(self, role: str) -> list[str]:
        if keys := self.find(role):
            return keys
        raise InputError(missing_column(self.name, role, list(self.titles.values()), self.reading))

    def others(self, roles: Iterable[str]) -> list[str]:
        """The columns that play none of these roles and are not to be ignored."""
        taken = {key for role in roles for key in self.find(role)} | set(map(fold, self.reading.ignore))
        return [key for key in self.columns if key not in taken]

    def column(self, key: str) -> pa.ChunkedArray:
        if key in self.repeated:
            raise InputError(
                f'{self.name} has two columns "{self.titles[key]}" or more: numbers {self.repeated[key]}. '
                "Rename them or, in results, map one by its number, as in yes = 4. If the header has "
                "several rows, give them under [data], as in header = [1, 2]."
            )
        return self.columns[key]

    def column_labels(self, key: str) -> Labels:
        if key not in self._labels:
            self._labels[key] = Labels.of(self.column(key), f'{self.name}, column "{self.titles[key]}",')
        return self._labels[key]

    def labels(self, role: str) -> Labels:
        keys = self.need(role)
        if (key := "\n".join(keys)) not in self._labels:
            self._labels[key] = reduce(lambda a, b: a.joined(b, self.name), map(self.column_labels, keys))
        return self._labels[key]

    def place(self, row: int) -> str:
        file, number = divmod(int(self.rows[row]), _ROWS_PER_FILE)
        return f"{self.files[file]}, row {number}"

    def cell(self, key: str, row: int) -> str:
        """A cell and its column, for a message."""
        return f'"{str(self.columns[key][row].as_py()).strip()[:60]}" in column "{self.titles[key]}"'

    def refuse(self, wrong: Array, cause: str | Callable[[int], str], rows: Array | None = None) -> None:
        """Raise an error for the first wrong item, if any. `rows` holds each item's row, if not its own."""
        if wrong.any():
            first, more = int(wrong.argmax()), int(wrong.sum()) - 1
            text = cause if isinstance(cause, str) else cause(first)
            place = self.place(first if rows is None else rows[first])
            text += f" ({more:,} more like it.)" if more else ""
            if self.faulty is None:
                raise InputError(f"{place}: {text}")
            self.faulty[wrong if rows is None else rows[wrong]] = True
            self.notes.append(Note(place, f"set aside: {text.removesuffix('.')}"))

    def refuse_repeats(self, keys: Array, rows: Array, what: Callable[[int], str], cure: str = "") -> None:
        """Refuse the first item whose key an earlier one has."""
        if np.diff(np.sort(keys)).all():
            return
        repeated = pd.Index(keys).duplicated()
        earlier = self.place(rows[(keys == keys[repeated.argmax()]).argmax()]).removeprefix(f"{self.name}, ")
        self.refuse(
            repeated, lambda item: f"{what(item)} is a duplicate of {earlier}. Remove one.{cure}", rows
        )

    def note(self, rows: Array, text: str) -> None:
        """Record what was done with the marked rows, if there are any."""
        if rows.any():
            more = f" and {rows.sum() - 1:,} more" if rows.sum() > 1 else ""
            self.notes.append(Note(self.place(int(rows.argmax())) + more, text))

    def without(self, rows: Array, reason: str | None = None) -> Self:
        """The table less the marked rows, with a note if there is a reason to give."""
        if not rows.any():
            return self
        if reason:
            self.note(rows, f"set aside: {reason}")
        kept = ~rows
        mask = pa.array(kept)
        return replace(
            self,
            columns={key: column.filter(mask) for key, column in self.columns.items()},
            rows=self.rows[kept],
            open_end=self.open_end and bool(kept[-1]),
            _labels={key: labels[kept] for key, labels in self._labels.items()},
        )


def is_filled(column: pa.ChunkedArray) -> Array:
    if column.type != pa.string():
        return column.is_valid().to_numpy()
    return ~pc.fill_null(pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)), True).to_numpy()


def spanning(title: str, titles: Sequence[str]) -> str:
    """For a message: the columns below a title of a stacked header."""
    below = [f'"{other}"' for other in titles if fold(other).startswith(f"{fold(title)} / ")]
    return f" That title spans {len(below)} columns. Name one: {', '.join(below[:8])}." if below else ""


def missing_column(name: str, role: str, titles: Sequence[str], reading: Reading) -> str:
    present = set(map(fold, titles))
    listed = ", ".join(f'"{title[:40]}"' for title in titles[:20]) + (", ..." if len(titles) > 20 else "")
    for title in reading.titles(role):
        if fold(title) not in present:
            cure = spanning(title, titles) or suggest(title, titles)
            return f'{name} has no column "{title}" for {role}, only {listed}.{cure}'
    return (
        f'{name} has no column "{role}", only {listed}. '
        f'Name yours in the grid, under [data.columns]: {role} = "its title".'
        + " For an election, name party and count, or list the parties' columns as parties."
        * (role == "value")
    )


def stack(tables: Sequence[Table]) -> Table:
    """Several files as one table. A column that a file lacks is empty in its rows."""
    if len(tables) == 1:
        return tables[0]
    titles = {key: title for table in tables for key, title in table.titles.items()}
    columns = {}
    for key in titles:
        kinds = {table.columns[key].type for table in tables if key in table.columns}
        kind = kinds.pop() if len(kinds) == 1 else pa.string()
        parts = (table.columns.get(key, pa.chunked_array([pa.nulls(len(table))])) for table in tables)
        columns[key] = pa.chunked_array([chunk for part in parts for chunk in part.cast(kind).chunks], kind)
    return Table(
        [table.name for table in tables],
        columns,
        titles,
        np.concatenate([table.rows + file * _ROWS_PER_FILE for file, table in enumerate(tables)]),
        tables[0].reading,
        all(table.decimal_point for table in tables),
        notes=[note for table in tables for note in table.notes],
        repeated={key: which for table in tables for key, which in table.repeated.items()},
    )
