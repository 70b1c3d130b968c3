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
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables import limits
from fhcr_dask.tables.header import SEARCHED_ROWS, find_header
from fhcr_dask.tables.spec import Reading
from fhcr_dask.tables.table import is_filled

_SEPARATORS = ",;\t|"
_HEAD, _BLOCK = 2**21, 2**24
_RAGGED_ROWS = 10_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class Sheet(NamedTuple):
    """The rows below a header, in any format."""

    titles: list[str]
    columns: list[pa.ChunkedArray]
    rows: Array
    decimal_point: bool = True
    open_end: bool = False
    delimited: bool = False  # a null is then a field that its row lacks


def read_delimited(content: bytes, name: str, reading: Reading, needs: Sequence[str]) -> Sheet:
    # With no sample to judge, the first encoding that fits is taken.
    decoded = from_bytes(content, 1, 1, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if decoded is None:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    text = str(decoded)
    heads = [_split(text[:_HEAD], separator, SEARCHED_ROWS * 2) for separator in _SEPARATORS]
    choice, above, titles = find_header(heads, name, reading, needs)
    separator, head = _SEPARATORS[choice], heads[choice]
    if f'{separator} "' in text:
        text = re.sub(f'(?<={re.escape(separator)}) +(?=")', "", text)
    open_end, open_quote = not text.endswith(("\n", "\r")), text.count('"') % 2 == 1
    content = (text + "\n" * open_end).encode()
    del text, decoded

    named = max(place for place, title in enumerate(titles, 1) if title.strip())
    widths = Counter(len(row) for row in head[above:] if len(row) >= named)
    width = widths.most_common(1)[0][0] if widths else named
    limits.at_most(width, limits.COLUMNS, "columns", name)
    table, overlong = _parse(content, name, separator, width)
    table = table.slice(above)
    rows = np.arange(len(table)) + above + 1
    last = "".join(column[-1].as_py() or "" for column in table.columns) if len(table) else ""
    if open_quote and last.endswith(("\n", "\r")):
        raise InputError(f"{name}, row {rows[-1]}: a quotation mark is never closed. Is the file truncated?")
    for column in table.columns[len(titles) :]:
        overlong += rows[is_filled(column)][:1].tolist()
    if overlong := [row for row in overlong if row > above]:
        raise InputError(
            f'{name}, row {min(overlong)} has more fields than the {named} of the header. A value with a "'
            f'{separator}" in it needs quotation marks.'
        )
    return Sheet(titles[:named], table.columns[:named], rows, separator == ",", open_end, True)


def _split(text: str, separator: str, count: int) -> list[list[str]]:
    rows: list[list[str]] = []
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows.extend(islice(reader, count))
    except csv.Error:  # an endless field: this is the wrong separator, or the full parse will name the row
        rows.append([text[:100]])
    return rows


def _parse(content: bytes, name: str, separator: str, width: int) -> tuple[pa.Table, list[int]]:
    """Every row, cut or padded with nulls to the width, and the numbers of those that lost a value."""
    ragged: dict[int, list[str]] = {}

    def keep(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number] = _split(row.text, separator, 1)[0]
        return "skip" if len(ragged) < _RAGGED_ROWS else "error"

    names = [str(place) for place in range(width)]
    # Threads would lose the row numbers.
    read = arrow_csv.ReadOptions(use_threads=False, block_size=_BLOCK, column_names=names)
    parse = arrow_csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=keep
    )
    convert = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
    try:
        table = arrow_csv.read_csv(pa.BufferReader(content), read, parse, convert)
    except pa.ArrowInvalid as error:
        cause = str(error)[:200] if len(ragged) >= _RAGGED_ROWS else "a quotation mark is never closed"
        raise InputError(f"{name} cannot be split into rows of {width} fields: {cause}.") from error
    pieces, start = [], 0
    for earlier, (number, fields) in enumerate(ragged.items()):
        row = pa.Table.from_pylist([dict(zip(names, fields, strict=False))], table.schema)
        pieces += [table[start : (start := number - 1 - earlier)], row]
    overlong = [number for number, fields in ragged.items() if "".join(fields[width:]).strip()]
    return pa.concat_tables([*pieces, table[start:]]), overlong
