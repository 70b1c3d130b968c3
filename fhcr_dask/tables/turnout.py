"""The table `turnout`: the eligible voters and valid votes of each region in each vote."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.cells import ResultCells, read_counts, refuse_repeated_cells
from fhcr_dask.tables.labels import Labels, hint
from fhcr_dask.tables.parties import with_valid
from fhcr_dask.tables.table import Table
from fhcr_dask.tables.total_rows import without_named_totals


def with_turnout(cells: ResultCells, table: Table) -> ResultCells:
    if not (table.has("eligible") or table.has("valid")):
        table.need("eligible")
    table = without_named_totals(table)
    votes = cells.vote.used()
    if len(votes) > 1 and not table.has("vote"):
        table.need("vote")
    region = table.labels("region")
    vote = table.labels("vote") if table.has("vote") else cells.vote[np.zeros(len(table), int)]
    places = region.index_in(cells.region.names), vote.index_in(cells.vote.names)
    rows = np.flatnonzero((places[0] >= 0) & (places[1] >= 0))
    refuse_repeated_cells(table, region.codes[rows], rows, region[rows], vote[rows])
    width = np.int64(len(cells.vote.names))
    keys = pd.Index((places[0] * width + places[1])[rows])
    row = np.append(rows, -1)[keys.get_indexer(cells.region.codes * width + cells.vote.codes)]
    lacking = cells[cells.given & (row < 0)]
    _refuse_unmatched(
        table, "region", (places[0] < 0) & np.isin(places[1], lacking.vote.codes), lacking.region
    )
    _refuse_unmatched(table, "vote", places[1] < 0, lacking.vote[~np.isin(lacking.vote.codes, places[1])])
    table.note((places[0] < 0) | (places[1] < 0), "set aside: not in the results")

    valid, eligible = (_figures(table, role, row) for role in ("valid", "eligible"))
    if eligible is not None:
        kept = eligible if cells.eligible is None else np.where(np.isnan(eligible), cells.eligible, eligible)
        cells = replace(cells, eligible=kept)
    if valid is None:
        return cells
    if cells.valid is None:
        if (without := cells.given & np.isnan(valid)).any():
            cell = int(without.argmax())
            which = f'"{cells.region.at(cell)}" in vote "{cells.vote.at(cell)}"'
            raise InputError(f"{table.name} lacks the valid votes of {which}.")
        return replace(cells, valid=valid, value=np.where(valid[:, None] > 0, cells.value, np.nan))
    if cells.parties is not None and cells.from_counts:
        return with_valid(table, cells, valid, row)
    table.refuse(valid < cells.valid, "the valid votes are fewer than those in the results.", row)
    return cells


def _figures(table: Table, role: str, rows: Array) -> Array | None:
    if not table.has(role):
        return None
    figures = np.append(read_counts(table, table.need(role)), np.nan)[rows]
    table.refuse(figures % 1 > 0, f'the count in column "{role}" is not a whole number.', rows)
    return figures


def _refuse_unmatched(table: Table, role: str, unmatched: Array, lacking: Labels) -> None:
    """Rows that the results lack are misspelt if there are results that have no row."""
    if table.has(role) and (known := lacking.used()):
        labels = table.labels(role)
        table.refuse(
            unmatched & (labels.codes >= 0),
            lambda row: f'{role} "{labels.at(row)}" is not in the results.{hint(labels.at(row), known)}',
        )
