"""Rows that add other rows up, which must not become regions."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.cells import ResultCells
from fhcr_dask.tables.numbers import looks_numeric, read_numbers
from fhcr_dask.tables.spec import ROLES
from fhcr_dask.tables.table import Table

_WORDS = r"(grand |sub-?)?tota(l|ls|le|li|ux|al)|sum|summe|(ins)?gesamt(ergebnis|summe)?"
_TOTAL = re.compile(rf"(?i)({_WORDS})\W*|total[e:]? .*|.* totals?")
_FEWEST_PARTS, _MANY_PARTS = 3, 20
_UNLISTED = 0.03
_ROUNDING = 0.006  # of a share given in whole percent


def without_named_totals(table: Table, regions: Iterable[str] = ()) -> Table:
    """Drop the rows that call themselves a total, unless they are known `regions`, and the skipped."""
    if skipped := table.reading.skip_regions:
        table = table.without(table.labels("region").index_in(skipped) >= 0, "listed in skip_regions")
    blank, total = np.zeros((2, len(table)), bool)
    for key in table.need("region"):
        labels = table.column_labels(key)
        blank |= labels.codes < 0
        total |= labels.spread((bool(_TOTAL.fullmatch(name)) for name in labels.names), False)
    if total.any():
        total &= table.labels("region").index_in([*regions, *table.reading.keep_regions]) < 0
    for column in table.columns.values() if blank.any() else ():
        if pa.types.is_string(column.type):
            named = pc.match_substring_regex(column.filter(blank), rf"^\s*(?:{_TOTAL.pattern})\s*$")
            total[blank] |= pc.fill_null(named, False).to_numpy()
    return table.without(total, "a total")


def without_sums(table: Table, cells: ResultCells, by_arithmetic: bool = True) -> ResultCells:
    """Drop the cells without a region, which must be sums, and a region that is the sum of all others."""
    nameless = (cells.region.codes < 0) | (cells.vote.codes < 0)
    if len(keys := table.need("region")) > 1:  # a province's subtotal names no municipality
        partial = nameless | (table.column_labels(keys[-1]).codes < 0)[cells.row]
        if partial.any() and _is_sum(table, cells, partial & cells.given, layers=True):
            nameless = partial
    if nameless.any():
        given = cells.given
        if (given & nameless).any() and not _is_sum(table, cells, nameless & given, layers=True):
            table.refuse(given & nameless, "it has a result but no region, and is not a total.", cells.row)
        _note(table, cells, nameless & given, "a total")
        cells = cells[~nameless]
    if by_arithmetic:
        for size in _sizes(table, cells):
            largest = cells.region.codes == cells.region.codes[np.nan_to_num(size).argmax()]
            if _adds_up(table, cells, size, largest & cells.given, layers=False):
                name = cells.region.at(int(largest.argmax()))
                _note(table, cells, largest, f'"{name}" is the sum of the others')
                return cells[~largest]
    return cells


def _note(table: Table, cells: ResultCells, which: Array, reason: str) -> None:
    table.note(np.bincount(cells.row[which], minlength=len(table)) > 0, f"set aside: {reason}")


def _sizes(table: Table, cells: ResultCells) -> list[Array]:
    """What a total would add up: the valid votes or, without them, any other column of numbers."""
    if not len(cells.row):
        return []
    if cells.valid is not None:
        return [cells.valid]
    sizes = []
    spare = table.others(ROLES) if table.has("vote") else []
    for key in table.find("weight") + table.find("eligible") + spare:
        with suppress(InputError):  # a column that is not used may hold anything
            if looks_numeric(table, key, quick=True):
                sizes.append(read_numbers(table, key, "count")[cells.row])
    return sizes


def _is_sum(table: Table, cells: ResultCells, whole: Array, layers: bool) -> bool:
    return any(_adds_up(table, cells, size, whole, layers) for size in _sizes(table, cells))


def _adds_up(table: Table, cells: ResultCells, size: Array, whole: Array, layers: bool) -> bool:
    """Whether, in each of their votes, the marked cells have the size and the mean of all the others.

    With `layers` they may add up to a multiple, as a total with its subtotals does.
    """
    size = np.where(~cells.given, 0, np.nan_to_num(size))
    side = (cells.vote.codes + 1) * 2 + whole

    def sums(weights: Array | None) -> Array:
        both = np.bincount(side, weights, 2 * len(cells.vote.names) + 2).reshape(-1, 2)
        return both[np.unique(cells.vote.codes[whole]) + 1].T

    of_parts, of_whole = sums(size)
    if not whole.any() or not (of_parts > 0).all():
        return False
    times = np.maximum((of_whole / of_parts).round(), 1) if layers else 1
    parts = sums(None)[0].min()
    # A total may count voters whom no row lists. Among many regions, none comes so close by chance.
    size_off, share_off = (_UNLISTED, _ROUNDING) if parts >= _MANY_PARTS else (1e-6, 1e-9)
    if not (layers or parts >= _FEWEST_PARTS) or not np.allclose(of_whole, times * of_parts, rtol=size_off):
        return False
    in_parts, in_whole = sums(size * np.nan_to_num(cells.value[:, 0]))
    share_off = share_off if cells.from_counts else _ROUNDING
    return bool(np.allclose(in_whole / of_whole, in_parts / of_parts, rtol=share_off, atol=share_off))
