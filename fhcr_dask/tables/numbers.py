"""Numbers as people write them: 1,234.5 or 1.234,5 or 1'234.5 or 52,3 %."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fhcr_dask.core.arrays import Array
from fhcr_dask.tables.table import Table

Kind = Literal["count", "small", "any"]  # a whole number; one below a thousand; either

_MISSING = r"(?i)^(n/?a|n\.a\.|nan|null|none|#n/a|#nv|#div/0!|[-\x{2013}\x{2014}*]|\.{1,3})?$"
_SAMPLE = 2000


def _distinct(column: pa.ChunkedArray) -> tuple[pa.Array, Array]:
    encoded = pc.dictionary_encode(pc.fill_null(column, "")).combine_chunks()
    texts = pc.replace_substring(pc.utf8_normalize(encoded.dictionary, "NFKC"), "\N{MINUS SIGN}", "-")
    return pc.utf8_trim(texts, " \t\r\n%"), encoded.indices.to_numpy()


def _matches(texts: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def _parse(texts: pa.Array, mark: str) -> Array:
    """The numbers under one decimal mark; NaN for any other text."""
    thousands = rf"[ '\x{{2019}}{'.' if mark == ',' else ','}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({thousands}\d{{3}})+)"
    is_number = _matches(texts, rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$")
    digits = pc.replace_substring(pc.replace_substring_regex(texts, thousands, ""), ",", ".")
    return pc.if_else(is_number, digits, None).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _shown_mark(columns: Iterable[pa.ChunkedArray]) -> str | None:
    """The decimal mark under which more of the first cells are numbers."""
    samples = [_distinct(column[:_SAMPLE])[0] for column in columns if column.type == pa.string()]
    point, comma = (sum(np.isfinite(_parse(texts, mark)).sum() for texts in samples) for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def looks_numeric(table: Table, key: str, quick: bool = False) -> bool:
    """Whether most filled cells (of the first rows, if `quick`) are numbers, and none is a code like 007."""
    column = table.columns[key]
    if column.type != pa.string():
        return not pa.types.is_timestamp(column.type)
    texts, codes = _distinct(column[: 10 * _SAMPLE] if quick else column)
    numeric = np.isfinite(np.fmax(_parse(texts, "."), _parse(texts, ",")))[codes].sum()
    return 2 * numeric >= (~_matches(texts, _MISSING))[codes].sum() and not _matches(texts, r"^0\d+$").any()


def contains(column: pa.ChunkedArray, text: str) -> bool:
    return column.type == pa.string() and bool(pc.any(pc.match_substring(column, text)).as_py())


def read_numbers(table: Table, key: str, kind: Kind = "any") -> Array:
    """A column as finite floats, with NaN for a missing cell."""
    column = table.column(key)
    if column.type == pa.string() or pa.types.is_timestamp(column.type):
        values = _read_text(table, key, column.cast(pa.string()), kind)
    else:
        values = column.cast(pa.float64(), safe=False).to_numpy()
    table.refuse(np.abs(values) > 1e30, lambda row: f"{table.cell(key, row)} is infinite or far too large.")
    return values


def _read_text(table: Table, key: str, column: pa.ChunkedArray, kind: Kind) -> Array:
    mark = table.reading.decimal or _shown_mark([column[:100]])
    if mark == "." or not contains(column, "."):
        with suppress(pa.ArrowInvalid):  # Arrow reads a column that a program wrote
            plain = pc.replace_substring(column, ",", ".") if mark == "," else column
            return pc.if_else(pc.equal(plain, ""), None, plain).cast(pa.float64()).to_numpy()
    texts, codes = _distinct(column)
    given = ~_matches(texts, _MISSING)
    point, comma = _parse(texts, "."), _parse(texts, ",")
    mark = table.reading.decimal or _fitting_mark(point[given], comma[given], kind)
    if not mark and not np.array_equal(point, comma, equal_nan=True):
        mark = table.once(_mark_of_table)
    if not mark and not table.decimal_point:
        cure = 'Say which under [data]: decimal = "." or decimal = ",".'
        table.refuse(
            (np.abs(point - comma) > 0)[codes],
            lambda row: f"{table.cell(key, row)} may have a decimal mark or a thousands mark. {cure}",
        )
    values, others = (comma, point) if mark == "," else (point, comma)
    table.refuse(
        (given & np.isnan(values))[codes],
        lambda row: (
            f"{table.cell(key, row)} is not a number"
            + ("." if np.isnan(others[codes[row]]) else f' with the decimal mark "{mark or "."}".')
            + " Correct it, or leave the cell empty."
        ),
    )
    return values[codes]


def _mark_of_table(table: Table) -> str | None:
    return _shown_mark(table.columns.values())


def _fitting_mark(point: Array, comma: Array, kind: Kind) -> str | None:
    """Of a column's two readings, the one that gives more numbers, and then numbers of the right kind."""

    def fit(values: Array) -> tuple[int, int, float]:
        suits = values == values.round() if kind == "count" else (np.abs(values) < 1000) & (kind == "small")
        # Beside a bare 987, the count 12.000 is no padded 12.
        size = np.nansum(values) if kind == "count" and (point == comma).any() else 0
        return np.isfinite(values).sum(), suits.sum(), size

    return None if fit(point) == fit(comma) else "." if fit(point) > fit(comma) else ","
