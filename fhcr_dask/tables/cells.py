"""Results in any layout as one list of cells, each a region in a vote."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.tables.labels import Labels
from fhcr_dask.tables.numbers import read_numbers
from fhcr_dask.tables.table import Table

_BY_CELL = ("row", "region", "vote", "value", "valid", "eligible", "party_row")
_WHOLE = 1e-6


@dataclass(frozen=True, eq=False)
class ResultCells:
    """One item for each region and vote that the table mentions. Shares are fractions."""

    row: Array  # its place in the table
    region: Labels
    vote: Labels
    value: Array  # cells x 1, or x parties; NaN if it is missing, or no votes were cast
    valid: Array | None
    eligible: Array | None
    from_counts: bool = False  # whether value x valid is exact
    parties: list[str] | None = None
    party_row: Array | None = None  # cells x parties: the row that lists the party, or -1

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, items: Array) -> Self:
        parts = {name: getattr(self, name) for name in _BY_CELL}
        return replace(self, **{name: part[items] for name, part in parts.items() if part is not None})

    @cached_property
    def given(self) -> Array:
        """Whether the cell has a result."""
        return ~np.asarray(np.isnan(self.value).all(1))

    def without(self, cells: Array, table: Table, reason: str) -> Self:
        """The others, with a note on the rows of these."""
        if not cells.any():
            return self
        table.note(np.bincount(self.row[cells], minlength=len(table)) > 0, f"set aside: {reason}")
        return self[~cells]


def read_counts(table: Table, keys: list[str]) -> Array:
    """The sum of some columns of counts; NaN where all are empty."""

    def read(key: str) -> Array:
        counts = read_numbers(table, key, "count")
        table.refuse(
            counts < 0, lambda row: f"{table.cell(key, row)} is negative. Leave a missing count empty."
        )
        return counts

    return reduce(lambda a, b: np.where(np.isnan(a + b), np.fmax(a, b), a + b), map(read, keys))


def with_whole_counts(table: Table, cells: ResultCells) -> ResultCells:
    """Set aside a row of percentages among the counts, and refuse any other fraction of a vote."""
    if cells.valid is None:
        return cells
    broken = _is_broken(cells.valid)
    if cells.from_counts:
        broken |= _is_broken(cells.value * cells.valid[:, None]).any(1)
    if broken.any():
        adds_up = np.isclose(cells.valid, 1, rtol=0.02) | np.isclose(cells.valid, 100, rtol=0.02)
        percentages = broken & adds_up & (broken.sum() < (cells.given & ~broken).sum())
        cause = "a count is not a whole number. If the column holds shares, map it as value."
        table.refuse(broken & ~percentages, cause, cells.row)
        cells = cells.without(percentages, table, "percentages, not counts")
    if cells.eligible is not None:
        table.refuse(_is_broken(cells.eligible), "the eligible voters are not a whole number.", cells.row)
    return cells


def _is_broken(counts: Array) -> Array:
    off = np.rint(counts)
    off -= counts
    return np.abs(off, out=off) > _WHOLE


def refuse_repeated_cells(table: Table, regions: Array, rows: Array, region: Labels, vote: Labels) -> None:
    """Refuse a second item for the same vote and the same number in `regions`."""
    cure = " If two regions share a name, map region to several columns."
    if not table.has("vote"):
        cure += ' If a column names the vote, map it: vote = "its title".'
    cure += " If the rows are parties, map party and count."
    keys = regions * np.int64(len(vote.names)) + vote.codes
    table.refuse_repeats(keys, rows, lambda item: f'"{region.at(item)}" in vote "{vote.at(item)}"', cure)
