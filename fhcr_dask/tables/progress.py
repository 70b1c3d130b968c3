"""How far each region's count has come, from `percent_counted`, `expected` or `final`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.cells import ResultCells, read_counts
from fhcr_dask.tables.labels import fold
from fhcr_dask.tables.numbers import read_numbers
from fhcr_dask.tables.spec import PROGRESS_ROLES, ROLES
from fhcr_dask.tables.spelling import near_spelling
from fhcr_dask.tables.table import Table

_TRUE = ("true", "t", "yes", "y", "1", "x", "final", "wahr", "ja", "vrai", "oui")
_FALSE = ("false", "f", "no", "n", "0", "falsch", "nein", "faux", "non")
_SLACK = 0.25  # stated figures are estimates, and contradict each other only when they are this far apart
_ROUNDS_TO_NOTHING = 0.05  # of a region's usual votes


def read_progress(
    table: Table, cells: ResultCells, usual: Array, strict: bool
) -> tuple[dict[str, Array], Array]:
    """Each cell's `part`, `expected` and `final`, NaN if not given; and, unless `strict`, the faulty cells.

    `usual` is the number of votes that each cell's region last cast.
    """
    _refuse_misspelt(table)
    if not any(map(table.has, PROGRESS_ROLES)):
        nothing = np.full(len(cells), np.nan)
        return {"part": nothing, "expected": nothing, "final": nothing}, np.zeros(len(cells), bool)
    table = replace(table, faulty=None if strict else np.zeros(len(table), bool))
    region = table.labels("region").codes * np.int64(len(cells.vote.names) + 1)
    # In a long table, the rows of a region's parties say the same.
    cell_of_row = region + (table.labels("vote").codes if table.has("vote") else 0)
    percent, expected, final = (_read(table, role, cell_of_row)[cells.row] for role in PROGRESS_ROLES)
    if cells.valid is None and not np.isnan(expected).all():
        raise InputError(f"{table.name} gives the expected votes, but not those counted. Add a column valid.")
    valid = np.full(len(cells), np.nan) if cells.valid is None else cells.valid
    part = percent / 100
    implied = np.nan_to_num(valid) / np.where(expected > 0, expected, np.nan)

    for wrong, cause in (
        ((final == 1) & (part < 1), "it is final, but percent_counted is below 100"),
        ((final == 1) & (implied < 1 - _SLACK), "it is final, but has far fewer votes than expected"),
        ((final == 1) & ~cells.given & (valid != 0), "it is final, but has no counts"),
        (valid > (1 + _SLACK) * expected, "it has far more votes than expected"),
        (np.abs(implied - part) > _SLACK, "percent_counted does not fit the counted and expected votes"),
        ((part == 0) & (valid > _ROUNDS_TO_NOTHING * usual), "it has votes, but percent_counted is 0"),
    ):
        table.refuse(wrong, f"{cause}. Correct one of them.", cells.row)
    faulty = np.zeros(len(table), bool) if table.faulty is None else table.faulty
    progress = {
        "part": np.where(np.isnan(part), np.minimum(implied, 1), part),
        "expected": expected,
        "final": final,
    }
    return progress, np.isin(cell_of_row[cells.row], cell_of_row[faulty])


def _refuse_misspelt(table: Table) -> None:
    """Without its column, a partial count could pass as complete."""
    lacking = [role for role in PROGRESS_ROLES if len(table) and not table.has(role)]
    for role in filter(table.reading.titles, lacking):
        table.need(role)
    for key in table.others(ROLES) if len(lacking) == len(PROGRESS_ROLES) else ():
        if meant := near_spelling(key, lacking):
            title = table.titles[key]
            raise InputError(
                f'{table.name}: if the column "{title}" is meant as {meant}, say so under [data.columns]: '
                f'{meant} = "{title}". If not, list it in data.ignore.'
            )


def _read(table: Table, role: str, cell_of_row: Array) -> Array:
    if not table.has(role):
        return np.full(len(table), np.nan)
    key = table.need(role)[0]
    if role == "final":
        labels, truth = table.labels(role), dict.fromkeys(_TRUE, 1) | dict.fromkeys(_FALSE, 0)
        figures = labels.spread((truth.get(fold(name), -1) for name in labels.names), np.nan)
        table.refuse(figures < 0, lambda row: f"{table.cell(key, row)} is neither true nor false.")
    elif role == "expected":
        figures = read_counts(table, table.need(role))
    else:
        figures = read_numbers(table, key, "small")
        outside = (figures < 0) | (figures > 100)
        table.refuse(outside, lambda row: f"{table.cell(key, row)} is not a percentage from 0 to 100.")
    first = pd.Series(figures).groupby(cell_of_row).transform("first").to_numpy()
    table.refuse(
        np.abs(figures - first) > 0,
        lambda row: f"{table.cell(key, row)} differs from an earlier row of this region.",
    )
    return first
