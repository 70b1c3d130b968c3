"""CSV and its relatives, as columns of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bs4 import UnicodeDammit
from pyarrow import csv as arrow_csv

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables import limits
from fhcr_dask.tables.header import SEARCHED_ROWS, find_header
from fhcr_dask.tables.spec import Reading

_SEPARATORS = ",;\t|"
_HEAD, _BLOCK = 2**21, 2**24
_RAGGED_ROWS = 10_000


class Sheet(NamedTuple):
    """The rows below a header, in any format."""

    titles: list[str]
    columns: list[pa.ChunkedArray]
    rows: Array
    decimal_point: bool = True
    open_end: bool = False
    short: dict[int, int] | None = None  # how many fields each row with too few has, by its number


def read_delimited(content: bytes, name: str, reading: Reading, needs: Sequence[str]) -> Sheet:
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup if content else ""
    text = text or ""
    heads = [_split(text[:_HEAD], separator, SEARCHED_ROWS * 2) for separator in _SEPARATORS]
    choice, header = find_header(heads, name, reading, needs)
    separator, head = _SEPARATORS[choice], heads[choice]
    if f'{separator} "' in text:
        text = re.sub(f'(?<={re.escape(separator)}) +(?=")', "", text)
    open_end, open_quote = not text.endswith(("\n", "\r")), text.count('"') % 2 == 1
    content = (text + "\n" * open_end).encode()
    del text

    named = max(place for place, title in enumerate(head[header], 1) if title.strip())
    widths = Counter(len(row) for row in head[header + 1 :] if len(row) >= named)
    width = widths.most_common(1)[0][0] if widths else named
    limits.at_most(width, limits.COLUMNS, "columns", name)
    table, rows, ragged = _parse(content, name, separator, width)
    below = int(np.searchsorted(rows, header + 2))
    table, rows = table.slice(below), rows[below:]
    ragged = {number: fields for number, fields in ragged.items() if number > header + 1}

    if open_quote and len(rows) and table.columns[-1][-1].as_py().endswith(("\n", "\r")):
        raise InputError(f"{name}, row {rows[-1]}: a quotation mark is never closed. Is the file truncated?")
    titled = len(head[header])
    overlong = [number for number, fields in ragged.items() if "".join(fields[min(titled, width) :]).strip()]
    for column in table.columns[titled:]:
        overlong += rows[pc.utf8_trim_whitespace(column).to_numpy() != ""][:1].tolist()
    if overlong:
        raise InputError(
            f'{name}, row {min(overlong)} has more fields than the {named} of the header. A value with a "'
            f'{separator}" in it needs quotation marks.'
        )
    if ragged:
        padded = [[*fields, *[""] * width][:width] for fields in ragged.values()]
        extra = pa.table([pa.array(cells) for cells in zip(*padded, strict=True)], table.column_names)
        rows = np.r_[rows, list(ragged)]
        order = np.argsort(rows, kind="stable")
        table, rows = pa.concat_tables([table, extra]).take(order), rows[order]
    short = {number: len(fields) for number, fields in ragged.items() if len(fields) < named}
    return Sheet(head[header][:named], table.columns[:named], rows, separator == ",", open_end, short)


def _split(text: str, separator: str, count: int) -> list[list[str]]:
    rows: list[list[str]] = []
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows.extend(islice(reader, count))
    except csv.Error:  # an endless field: this is the wrong separator, or the full parse will name the row
        rows.append([text[:100]])
    return rows


def _parse(
    content: bytes, name: str, separator: str, width: int
) -> tuple[pa.Table, Array, dict[int, list[str]]]:
    """The rows of the usual width, their numbers, and the fields of all other rows by number."""
    ragged: dict[int, list[str]] = {}

    def keep(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number] = _split(row.text, separator, 1)[0]
        return "skip" if len(ragged) < _RAGGED_ROWS else "error"

    names = [str(place) for place in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            # Threads would lose the row numbers.
            arrow_csv.ReadOptions(use_threads=False, block_size=_BLOCK, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=keep,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        cause = str(error)[:200] if len(ragged) >= _RAGGED_ROWS else "a quotation mark is never closed"
        raise InputError(f"{name} cannot be split into rows of {width} fields: {cause}.") from error
    numbers = np.arange(1, len(table) + len(ragged) + 1)
    return table, np.delete(numbers, np.array(list(ragged), int) - 1), ragged
