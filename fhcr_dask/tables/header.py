"""Finding the row of column titles below whatever title rows a file has."""

from collections.abc import Sequence

from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.labels import fold, tidy
from fhcr_dask.tables.spec import ROLES, Reading
from fhcr_dask.tables.table import find_columns, missing_column

SEARCHED_ROWS = 100
Rows = Sequence[Sequence[str]]


class NoHeader(InputError):
    """No row has the needed columns."""


def find_header(
    readings: Sequence[Rows], name: str, reading: Reading, needs: Sequence[str]
) -> tuple[int, int]:
    """Among the first rows of each sheet, or under each separator: which one, and which row, is the header.

    It is the first row with the most known columns among those that have all the needed ones.
    """
    best, found = 0, None
    for choice, rows in enumerate(readings):
        for number, row in enumerate(rows[:SEARCHED_ROWS]):
            keys = {fold(cell) for cell in set(row[:1000])}
            if all(find_columns(role, keys, reading) for role in needs):
                known = sum(bool(find_columns(role, keys, reading)) for role in {*ROLES, *needs})
                if known > best:
                    best, found = known, (choice, number)
    if found:
        return found
    filled = (
        [tidy(cell) for cell in row if cell.strip()] for rows in readings for row in rows[:SEARCHED_ROWS]
    )
    titles = max(filled, key=lambda row: sum(any(map(str.isalpha, cell)) for cell in row), default=[])
    if not titles:
        raise NoHeader(f"{name} is empty, or has no row of column titles.")
    lacking = next(role for role in needs if not find_columns(role, map(fold, titles), reading))
    raise NoHeader(missing_column(name, lacking, titles, reading))
