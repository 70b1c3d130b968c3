"""From a file or a DataFrame to a `Table`, without its blank rows and footnotes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables import limits
from fhcr_dask.tables.content import read_content, unpack, without_sheet
from fhcr_dask.tables.delimited import Sheet, read_delimited
from fhcr_dask.tables.labels import fold, tidy
from fhcr_dask.tables.spec import POSITION, Reading
from fhcr_dask.tables.table import Table, is_filled

_PROSE = re.compile(r"\S\s+\S|^\W|:")
_MOST_NOTES = 200
_ROW_NUMBERS = re.compile(r"unnamed: \d+|__index_level_\d+__")


class Named(NamedTuple):
    """A table that is already in memory, and what messages call it."""

    name: str
    content: bytes | pd.DataFrame


Source = Path | Named


def as_source(given: str | Path | pd.DataFrame | Named, name: str) -> Source:
    if isinstance(given, str | Path):
        return Path(given)
    return given if isinstance(given, Named) else Named(name, given)


def read_table(source: Source, reading: Reading, needs: Sequence[str], is_results: bool = False) -> Table:
    """Read a table that has the columns for the roles in `needs`. The content decides the format.

    Row and column numbers in the grid describe the results alone.
    """
    if not is_results:
        titled = {role: titles for role, titles in reading.columns.items() if not reading.positions([role])}
        reading = reading.model_copy(update={"header": [], "columns": titled})
    name, sheet = _read_sheet(source, reading, needs)
    table = _as_table(name, sheet, reading)
    for role in needs:
        table.need(role)
    is_short = sheet.columns[-1].is_null().to_numpy() & sheet.delimited
    return _filtered(_without_margins(table, is_short, table.need(needs[0])))


def _as_table(name: str, sheet: Sheet, reading: Reading) -> Table:
    positions = reading.positions() if max(reading.positions(), default=0) <= len(sheet.titles) else set()
    numbers: dict[str, list[int]] = defaultdict(list)
    for number, title in enumerate(sheet.titles, 1):
        key = fold(title)
        if key and not _ROW_NUMBERS.fullmatch(key) and number not in positions:
            numbers[key].append(number)
    numbers |= {f"{POSITION}{number}": [number] for number in positions}
    numbers = dict(sorted(numbers.items(), key=lambda item: item[1]))
    return Table(
        [name],
        {key: _plain(sheet.columns[found[0] - 1]) for key, found in numbers.items()},
        {key: tidy(sheet.titles[found[0] - 1]) or key for key, found in numbers.items()},
        sheet.rows,
        reading,
        sheet.decimal_point,
        sheet.open_end,
        repeated={key: ", ".join(map(str, found)) for key, found in numbers.items() if len(found) > 1},
    )


def _filtered(table: Table) -> Table:
    """Apply `keep_rows` and `skip_rows`, as far as the table has their columns."""
    for setting, keep in (("keep_rows", True), ("skip_rows", False)):
        for title, texts in getattr(table.reading, setting).items():
            if fold(title) not in table.columns:
                continue
            labels = table.column_labels(fold(title))
            matches = (labels.index_in(texts) >= 0) | ((labels.codes < 0) & ("" in texts))
            table = table.without(matches != keep, f"by {setting}")
    return table


def _read_sheet(source: Source, reading: Reading, needs: Sequence[str]) -> tuple[str, Sheet]:
    sheet = ""
    if isinstance(source, Path):
        file, sheet = without_sheet(source)
        name, content = str(source), read_content(file)
    elif isinstance(source.content, bytes):
        name, content = source.name, unpack(source.content, source.name, limits.FILE_BYTES)
    elif isinstance(source.content, pd.DataFrame):
        return source.name, _read_frame(source.content)
    else:
        raise InputError(f"{source.name} must be a DataFrame or a path, not {type(source.content).__name__}.")
    if content.startswith(b"PAR1"):
        return name, _read_parquet(content, name)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from fhcr_dask.tables.workbook import read_workbook

        return name, read_workbook(content, name, sheet, reading, needs)
    return name, read_delimited(content, name, reading, needs)


def _read_parquet(content: bytes, name: str) -> Sheet:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        limits.at_most(file.metadata.num_rows * file.metadata.num_columns, limits.CELLS * 2, "cells", name)
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} is a truncated or damaged Parquet file. Write it again.") from error
    return Sheet(table.column_names, table.columns, np.arange(len(table)) + 1)


def _read_frame(frame: pd.DataFrame) -> Sheet:
    indexed = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(indexed) if indexed else frame
    # Numbers and times stay. All else, such as periods and mixed objects, becomes text.
    cells = (
        column
        if column.dtype.kind in "iufM" or isinstance(column.dtype, pd.StringDtype)
        else column.astype("string")
        for _, column in frame.items()
    )
    titles = [" ".join(map(str, title)) if isinstance(title, tuple) else str(title) for title in frame]
    return Sheet(titles, [pa.chunked_array(pa.array(column)) for column in cells], np.arange(len(frame)) + 1)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers, times and text stay; categories become their values, and what fits no cell becomes empty."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind = column.type
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(column), None, column)
    if pa.types.is_integer(kind) or pa.types.is_timestamp(kind):
        return column
    try:
        return column.cast(pa.string())
    except pa.ArrowException:  # geometry, lists and the like
        return pa.chunked_array([pa.nulls(len(column), pa.string())])


def _without_margins(table: Table, is_short: Array, keys: list[str]) -> Table:
    """Drop blank rows and the notes below the table, and refuse any other row that lacks fields."""
    filled = sum((is_filled(column) for column in table.columns.values()), np.zeros(len(table), np.int32))
    below = np.zeros(len(table), bool)
    for row in np.flatnonzero(filled)[:-_MOST_NOTES:-1]:
        if not ((filled[row] == 1 or is_short[row]) and _is_note(table, row, is_short, keys)):
            break
        below[row] = True
    table.note(below, "set aside: notes below the table")
    table.refuse(
        is_short & ~below & (filled > 0),
        lambda row: (
            f"it ends after {sum(column[row].is_valid for column in table.columns.values())} of "
            f"{len(table.columns)} fields. Unless the file is truncated, add the rest, even if empty."
        ),
    )
    units = np.arange(len(table)) == (0 if len(table) and not below[0] and _is_units(table, keys) else -1)
    table.note(units, "set aside: units below the header")
    return table.without(below | units | (filled == 0))


def _row(table: Table, row: int) -> dict[str, str]:
    cells = {key: column[row].as_py() for key, column in table.columns.items()}
    return {key: "" if cell is None else tidy(str(cell)) for key, cell in cells.items()}


def _is_units(table: Table, keys: list[str]) -> bool:
    """Whether the first row names no region or vote, and holds words but no number."""
    cells = _row(table, 0)
    named = any(cells[key] for key in keys + table.find("vote"))
    return any(cells.values()) and not named and not re.search(r"\d", "".join(cells.values()))


def _is_note(table: Table, row: int, is_short: Array, keys: list[str]) -> bool:
    """Whether a last row is prose, and not the start of a row of data."""
    cells = _row(table, row)
    key, text = next(((key, text) for key, text in cells.items() if text), ("", ""))
    if not _PROSE.search(text) or not pa.types.is_string(table.columns[key].type):
        return False
    if not is_short[row]:  # a region without data has the same look, unless the table has ended before it
        gap = any(not is_filled(table.columns[key][above : above + 1])[0] for above in range(row)[-20:])
        return len(table.columns) > 1 and (key not in keys or gap or ":" in text)
    numbers = any(re.fullmatch(r"[\d.]+", cell) and len(cell) != 4 for cell in cells.values())
    return not numbers and not pc.any(pc.starts_with(table.columns[key][:row], text)).as_py()
