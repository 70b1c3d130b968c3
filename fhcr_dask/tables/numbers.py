"""Numbers as people write them: 1,234.5 or 1.234,5 or 1'234.5 or 52,3 %."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fhcr_dask.core.arrays import Array
from fhcr_dask.tables.table import Table

Kind = Literal["count", "small", "any"]  # a whole number; one below a thousand; either

_MISSING = r"(?i)^(n/?a|n\.a\.|nan|null|none|#n/a|#nv|#div/0!|[-\x{2013}\x{2014}*]|\.{1,3})?$"
_SPACERS = r"[ '\x{2019}]"
_GLANCE, _SAMPLE = 100, 2000


def _pattern(decimal: str) -> str:
    thousands = "," if decimal == "." else r"\."
    whole = rf"(\d+|[1-9]\d{{0,2}}(({thousands}|{_SPACERS})\d{{3}})+)"
    return rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"


def _matches(texts: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def _cleaned(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_normalize(pc.fill_null(texts, ""), "NFKC")
    return pc.utf8_trim(pc.replace_substring(texts, "\N{MINUS SIGN}", "-"), " \t\r\n%")


def _distinct(column: pa.ChunkedArray) -> tuple[pa.Array, Array]:
    encoded = pc.dictionary_encode(pc.fill_null(column, "")).combine_chunks()
    return _cleaned(encoded.dictionary), encoded.indices.to_numpy()


def _evidence(texts: pa.Array) -> int:
    """How many more of the texts can only have a decimal point than can only have a decimal comma."""
    return int(_matches(texts, _pattern(".")).sum() - _matches(texts, _pattern(",")).sum())


def looks_numeric(table: Table, key: str, quick: bool = False) -> bool:
    """Whether most cells that are filled hold numbers, and none is a code such as 007.

    A quick look covers the first rows only.
    """
    column = table.columns[key]
    if not pa.types.is_string(column.type):
        return not pa.types.is_timestamp(column.type)
    texts, codes = _distinct(column[: 10 * _SAMPLE] if quick else column)
    numeric = (_matches(texts, _pattern(".")) | _matches(texts, _pattern(",")))[codes].sum()
    return 2 * numeric >= (~_matches(texts, _MISSING))[codes].sum() and not _matches(texts, r"^0\d+$").any()


def has_percent_sign(table: Table, key: str) -> bool:
    column = table.columns[key]
    return pa.types.is_string(column.type) and bool(pc.any(pc.match_substring(column, "%")).as_py())


def read_numbers(table: Table, key: str, kind: Kind = "any") -> Array:
    """A column as finite floats, with NaN for a missing cell."""
    column = table.columns[key]
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.string())
    if not pa.types.is_string(column.type):
        values = column.cast(pa.float64(), safe=False).to_numpy()
    elif (plain := _read_plain(table, column, kind)) is not None:
        values = plain
    else:
        values = _read_written(table, key, kind)
    table.refuse(np.abs(values) > 1e30, lambda row: f"{table.cell(key, row)} is infinite or far too large.")
    return values


def _read_plain(table: Table, column: pa.ChunkedArray, kind: Kind) -> Array | None:
    """The quick way, for a column that a program wrote and in which nothing can mark thousands."""
    evidence = _evidence(column[:_GLANCE].combine_chunks().drop_null())
    decimal = table.reading.decimal or ("." if evidence > 0 else "," if evidence < 0 else None)
    point_is_decimal = decimal == "." or (decimal is None and table.decimal_point and kind != "count")
    if not point_is_decimal and pc.any(pc.match_substring(column, ".")).as_py():
        return None
    if decimal == ",":
        column = pc.replace_substring(column, ",", ".")
    try:
        return pc.if_else(pc.equal(column, ""), None, column).cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _read_written(table: Table, key: str, kind: Kind) -> Array:
    texts, codes = _distinct(table.columns[key])
    missing = _matches(texts, _MISSING)
    decimal = table.reading.decimal or _decimal_mark(table, key, kind, texts, codes, missing)
    table.refuse(
        ~(missing | _matches(texts, _pattern(decimal)))[codes],
        lambda row: (
            f"{table.cell(key, row)} is not a number"
            + (f' with the decimal mark "{decimal}".' if _evidence(texts[codes[row] :][:1]) else ".")
            + " Correct it, or leave the cell empty."
        ),
    )
    digits = pc.replace_substring_regex(texts, _SPACERS + ("|," if decimal == "." else r"|\."), "")
    digits = pc.if_else(missing, None, pc.replace_substring(digits, ",", "."))
    return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)[codes]


def _decimal_mark(table: Table, key: str, kind: Kind, texts: pa.Array, codes: Array, missing: Array) -> str:
    """Let the column decide; then what it must hold; then the other columns; then the separator."""
    if own := _evidence(texts):
        return "." if own > 0 else ","
    point, comma = (_matches(texts, rf"^[+-]?\d{{1,3}}[{mark}]\d{{3}}$") & ~missing for mark in ".,")
    if not (point.any() or comma.any()):
        return "."
    if kind == "small":
        return "." if point.any() else ","
    may_be_padded = (missing | _matches(texts, r"[.,]000$")).all()  # 12.000 for 12
    if kind == "count" and not may_be_padded:
        return "," if point.any() else "."
    samples = (column[:_SAMPLE] for column in table.columns.values() if pa.types.is_string(column.type))
    if others := sum(_evidence(_cleaned(sample.combine_chunks())) for sample in samples):
        return "." if others > 0 else ","
    if not table.decimal_point:
        table.refuse(
            (point | comma)[codes],
            lambda row: (
                f"{table.cell(key, row)} may have a decimal mark or a thousands mark. "
                'Say which under [data]: decimal = "." or decimal = ",".'
            ),
        )
    return "."
