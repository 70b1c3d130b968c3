"""Finding the column titles below whatever title rows a file has. They may be stacked in several rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.labels import fold, tidy
from fhcr_dask.tables.spec import POSITION, ROLES, Reading
from fhcr_dask.tables.table import find_columns, missing_column

SEARCHED_ROWS = 100
Rows = Sequence[Sequence[str]]
_FIGURE = re.compile(r"\s*(?!(19|20)\d\d\s*$)[+-]?\d[\d.,' ]*%?\s*")  # any number but a year


class NoHeader(InputError):
    """No row has the needed columns."""


class Header(NamedTuple):
    choice: int  # the sheet or the separator
    end: int  # the number of rows down to its last
    titles: list[str]


def find_header(readings: Sequence[Rows], name: str, reading: Reading, needs: Sequence[str]) -> Header:
    """Among the first rows of each sheet, or under each separator, the header that has the needed columns.

    Unless the grid gives its rows, it is the first row with the most known columns.
    """
    positions = reading.positions()

    def fit(header: Header) -> tuple[int, bool, int]:
        words = [bool(title.strip()) and not _FIGURE.fullmatch(title) for title in header.titles[:1000]]
        keys = {fold(title) for title in set(header.titles[:1000])}
        if max(positions, default=0) <= len(header.titles):
            keys |= {f"{POSITION}{place}" for place in positions}
        if not all(find_columns(role, keys, reading) for role in needs):
            return 0, False, 0
        known = sum(bool(find_columns(role, keys, reading)) for role in {*ROLES, *needs})
        if not positions:
            return known, False, 0
        # Numbers fit any row. The header is the wordiest of those that title the key.
        titled = all(words[place - 1 : place] == [True] for place in reading.positions(needs))
        return known, titled and sum(words) > 1, sum(words)

    stated = [_stated(choice, rows, reading.header) for choice, rows in enumerate(readings) if reading.header]
    if stated and any(fit(header := max(stated, key=fit))):
        return header
    rows = [
        Header(choice, end, list(row))
        for choice, rows in enumerate(readings)
        for end, row in enumerate(rows[:SEARCHED_ROWS], 1)
    ]
    if rows and any(fit(header := max(rows, key=fit))):
        if any(
            _FIGURE.fullmatch(header.titles[place - 1]) for place in positions if place <= len(header.titles)
        ):
            raise InputError(
                f"{name}, row {header.end} holds numbers, not column titles. Give the header's row under "
                "[data], as in header = 3, or header = 0 if there is none."
            )
        return _with_lower_rows(header, readings[header.choice], reading, needs[0])
    filled = ([tidy(cell) for cell in row.titles if cell.strip()] for row in stated or rows)
    titles = max(filled, key=lambda row: sum(any(map(str.isalpha, cell)) for cell in row), default=[])
    if not titles:
        raise NoHeader(f"{name} is empty, or has no row of column titles.")
    lacking = next((role for role in needs if not find_columns(role, map(fold, titles), reading)), needs[0])
    raise NoHeader(missing_column(name, lacking, titles, reading))


def _stated(choice: int, rows: Rows, numbers: list[int]) -> Header:
    if numbers == [0]:
        width = max(map(len, rows[:SEARCHED_ROWS]), default=0)
        return Header(choice, 0, [f"column {place + 1}" for place in range(width)])
    paths = _paths(rows[numbers[0] - 1 : numbers[-1]])
    return Header(choice, numbers[-1], [" / ".join(path) for path in paths])


def _with_lower_rows(header: Header, rows: Rows, reading: Reading, role: str) -> Header:
    """A title that spans several columns is completed by the rows below it that hold no data."""
    tops = [fold(title) for title in header.titles]
    key = find_columns(role, [*tops, *(f"{POSITION}{place}" for place in reading.positions())], reading)[0]
    place = tops.index(key) if key in tops else min(int(key[1:]), len(tops)) - 1
    uses, end = Counter(tops), header.end
    for row in rows[end:SEARCHED_ROWS]:
        cells = list(zip_longest(tops, map(fold, row), fillvalue=""))
        spans = any(cell and (not top or uses[top] > 1) for top, cell in cells)
        if not spans or cells[place][1] not in ("", tops[place]) or any(map(_FIGURE.fullmatch, row)):
            break
        end += 1
    if end == header.end:
        return header
    paths = _paths(rows[header.end - 1 : end])
    spread = Counter(path[0] for path in paths if path)
    titles = [" / ".join(path if path and spread[path[0]] > 1 else path[:1]) for path in paths]
    return Header(header.choice, end, titles)


def _paths(rows: Rows) -> list[list[str]]:
    """Each column's titles from the top down. A title holds for the columns to its right that have none."""
    paths, last = [], [""] * len(rows)
    for column in zip_longest(*rows, fillvalue=""):
        cells = [tidy(cell) for cell in column]
        if any(cells):
            first = list(map(bool, cells)).index(True)
            last = last[:first] + cells[first:]
        paths.append(list(dict.fromkeys(filter(None, last))) if any(cells) else [])
    return paths
