"""The returns of voting day, read as the results were and matched to a panel's regions."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.panel import Panel
from fhcr_dask.tables import limits
from fhcr_dask.tables.features import encode_like
from fhcr_dask.tables.files import Named, Source, read_table
from fhcr_dask.tables.labels import Labels, fold, hint
from fhcr_dask.tables.results import read_cells, read_results, refuse_repeated_cells
from fhcr_dask.tables.spec import Reading
from fhcr_dask.tables.table import Note, Table
from fhcr_dask.tables.total_rows import without_sums

UNNAMED_VOTE = "next"
_TRUTH = {"true": 1, "yes": 1, "1": 1, "false": 0, "no": 0, "0": 0}


@dataclass(frozen=True, eq=False)
class Returns:
    """`rows` has one row for each region listed in a vote, with the columns `row` (its number
    in the file), `vote`, `region` (as written), `index` (its place in the panel, or -1), `value` (a share is
    a fraction; NaN if no votes are in), `name` and `group` (empty if not given), and `valid`, `eligible`,
    `part` (the fraction counted) and `final` (1 or 0), which are NaN if not given."""

    name: str
    votes: tuple[str, ...]  # at least one
    vote_features: Array  # votes x the panel's features; NaN where not given
    rows: pd.DataFrame
    notes: tuple[Note, ...] = ()


def read_returns(
    source: str | Path | pd.DataFrame | Named,
    panel: Panel,
    reading: Reading | None = None,
    *,
    strict: bool = True,
) -> Returns:
    """Read returns for one vote or several. A region is named by its id or, if that is unique, its name.

    A vote with no row that holds a result has no returns yet. Unless `strict`, an unknown region is kept.
    """
    reading = _reading_for(panel, reading)
    table = read_results(_source(source, "returns"), reading)
    cells = read_cells(table)
    votes = cells.vote.used() or [UNNAMED_VOTE]
    limits.at_most(len(votes) * panel.n_regions, limits.CELLS, "cells (regions x votes)", table.name)
    features = np.full((len(votes), len(panel.vote_feature_names)), np.nan)
    if table.has("vote"):
        features = _by_vote(table, votes, panel)

    cells = without_sums(table, cells, by_arithmetic=bool((_match(cells.region, panel) < 0).any()))
    index = _match(cells.region, panel)
    if strict:
        known = [
            *panel.regions.tolist(),
            *([] if panel.region_names is None else panel.region_names.tolist()),
        ]
        table.refuse(index < 0, lambda item: _unknown(cells.region.at(item), known), cells.row)
    region = np.where(index < 0, panel.n_regions + cells.region.codes, index).astype(np.int64)
    refuse_repeated_cells(table, region, cells.row, cells.region, cells.vote)
    rows = {
        "row": table.rows[cells.row],
        "vote": cells.vote.texts(),
        "region": cells.region.texts(),
        "index": index,
        "value": cells.value,
        "valid": np.nan if cells.valid is None else cells.valid,
        "eligible": np.nan if cells.eligible is None else cells.eligible,
        **{
            role: table.labels(role)[cells.row].texts() if table.has(role) else ""
            for role in ("name", "group")
        },
        "part": np.nan,
        "final": _final(table)[cells.row],
    }
    return Returns(table.name, tuple(votes), features, pd.DataFrame(rows), tuple(table.notes))


def _final(table: Table) -> Array:
    if not table.has("final"):
        return np.full(len(table), np.nan)
    labels = table.labels("final")
    final = labels.spread((_TRUTH.get(fold(name), -1) for name in labels.names), np.nan)
    table.refuse(
        final < 0, lambda row: f"{table.cell(table.need('final')[0], row)} is neither true nor false."
    )
    return final


def read_vote_features(
    source: str | Path | pd.DataFrame, votes: list[str], panel: Panel, reading: Reading | None = None
) -> Array:
    """Votes x the panel's features, from a table like `votes`; NaN for a vote or feature that it lacks."""
    return _by_vote(
        read_table(_source(source, "votes"), _reading_for(panel, reading), ["vote"]), votes, panel
    )


def _source(source: str | Path | pd.DataFrame | Named, name: str) -> Source:
    if isinstance(source, str | Path):
        return Path(source)
    return source if isinstance(source, Named) else Named(name, source)


def _reading_for(panel: Panel, reading: Reading | None) -> Reading:
    reading = reading or Reading()
    return reading if panel.outcome.is_bounded else reading.model_copy(update={"scale": "real"})


def _by_vote(table: Table, votes: list[str], panel: Panel) -> Array:
    """A vote's features may stand in any of its rows, but may not differ between them."""
    by_row = encode_like(table, panel.vote_feature_names)
    vote = table.labels("vote").index_in(votes)
    features = np.full((len(votes) + 1, by_row.shape[1]), np.nan)
    rows, columns = np.nonzero(~np.isnan(by_row) & (vote >= 0)[:, None])
    features[vote[rows[::-1]], columns[::-1]] = by_row[rows[::-1], columns[::-1]]
    table.refuse(
        features[vote[rows], columns] != by_row[rows, columns],
        lambda item: f'"{panel.vote_feature_names[columns[item]]}" differs from an earlier row of this vote.',
        rows,
    )
    return features[:-1]


def _match(regions: Labels, panel: Panel) -> Array:
    index = regions.index_in(panel.regions.tolist())
    if panel.region_names is None or (index >= 0).all():
        return index
    names = [fold(name) for name in panel.region_names.tolist()]
    uses = Counter(names)
    return np.where(index >= 0, index, regions.index_in(name if uses[name] == 1 else "" for name in names))


def _unknown(region: str, known: list[str]) -> str:
    if fold(region) in map(fold, known):
        return f'several regions are named "{region}". Use its id.'
    return f'region "{region}" is not in the data.{hint(region, known)}'
