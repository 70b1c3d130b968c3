"""The returns of voting day, read as the results were and matched to a panel's regions."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.panel import Panel
from fhcr_dask.tables import limits
from fhcr_dask.tables.cells import ResultCells, refuse_repeated_cells
from fhcr_dask.tables.coming import ComingVotes, describe_coming
from fhcr_dask.tables.files import Named, as_source, read_table
from fhcr_dask.tables.labels import Labels, fold
from fhcr_dask.tables.parties import is_election
from fhcr_dask.tables.party_returns import by_party, read_party_returns
from fhcr_dask.tables.progress import read_progress
from fhcr_dask.tables.results import read_cells, read_results
from fhcr_dask.tables.spec import Reading
from fhcr_dask.tables.table import Note, Table
from fhcr_dask.tables.total_rows import Known, without_sums

UNNAMED_VOTE = "next"


@dataclass(frozen=True, eq=False)
class Returns:
    """`rows` has one row for each region listed in a vote or, in an election, for each region and `party`.

    Its columns are `row` (the number in the file), `vote`, `region` (as written), `index` (its place in the
    panel, or -1), `value` (a share is a fraction; NaN if no votes are in), `name` and `group` (empty if not
    given), and the region's `valid`, `eligible`, `part` (the fraction counted), `expected` and `final`
    (1 or 0), which are NaN if not given.
    """

    name: str
    votes: tuple[str, ...]  # at least one
    vote_features: Array  # votes x the panel's features; NaN where not given
    days: Array  # of each vote; NaT if unknown
    titles: tuple[str, ...]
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

    Unless `strict`, a region whose progress makes no sense is left open, with a note.
    """
    return returns_in(read_returns_table(source, panel, reading), panel, strict=strict)


def read_returns_table(
    source: str | Path | pd.DataFrame | Named, panel: Panel, reading: Reading | None = None
) -> Table:
    reading = _reading_for(panel, reading)
    return read_results(as_source(source, "returns"), reading, panel.parties is not None, panel.regions)


def returns_in(table: Table, panel: Panel, *, strict: bool = True) -> Returns:
    # Region features alone do not say what kind of vote is coming.
    has_parties = panel.parties is not None or (not panel.n_votes and is_election(table))
    cells = read_party_returns(table, panel) if has_parties else read_cells(table)
    votes = cells.vote.used() or [UNNAMED_VOTE]
    limits.at_most(len(votes) * panel.n_regions, limits.CELLS, "cells (regions x votes)", table.name)
    coming = describe_coming(table, votes, panel.vote_feature_names, ["title"])
    places = _match(cells.region.distinct, panel)
    groups = Labels(np.append(panel.group_of, -1)[places], panel.group_names.tolist())
    cells = without_sums(table, cells, Known(places >= 0, groups), are_returns=True)
    index = places[cells.region.codes]
    _refuse_doubtful_regions(table, cells, index, panel)

    progress, faulty = read_progress(table, cells, np.append(_last_valid(panel), np.nan)[index], strict)
    figures = {"valid": cells.valid, "eligible": cells.eligible, **progress}
    unlabelled = Labels(np.full(len(index), -1), [])
    columns = {
        "row": table.rows[cells.row],
        "vote": _as_column(cells.vote),
        "region": _as_column(cells.region),
        "index": index,
        "value": np.nan if has_parties else np.where(faulty, np.nan, cells.value[:, 0]),
        **{
            name: np.nan if given is None else np.where(faulty, np.nan, given)
            for name, given in figures.items()
        },
        **{
            role: _as_column(table.labels(role)[cells.row] if table.has(role) else unlabelled)
            for role in ("name", "group")
        },
    }
    rows = pd.DataFrame(columns)
    if has_parties:
        rows = by_party(rows, table, cells, faulty, panel)
    return Returns(table.name, tuple(votes), *coming, rows, tuple(table.notes))


def _as_column(labels: Labels) -> pd.Series:
    """Of Python's own strings, which is how the rows are read."""
    return pd.Series(labels.spread(labels.names, "", object), dtype=object, copy=False)


def read_votes_table(
    source: str | Path | pd.DataFrame, panel: Panel, reading: Reading | None = None
) -> Table:
    return read_table(as_source(source, "votes"), _reading_for(panel, reading), ["vote"])


def vote_features_in(table: Table, votes: list[str], panel: Panel) -> ComingVotes:
    """What a table like `votes` says of these votes."""
    return describe_coming(table, votes, panel.vote_feature_names, ["title", "name"])


def _reading_for(panel: Panel, reading: Reading | None) -> Reading:
    reading = reading or Reading()
    return reading if panel.outcome.is_bounded else reading.model_copy(update={"scale": "real"})


def _last_valid(panel: Panel) -> Array:
    has_counts = panel.valid is not None and panel.n_votes
    return panel.valid[:, -1] if has_counts and panel.valid is not None else np.full(panel.n_regions, np.nan)


def _match(regions: Labels, panel: Panel) -> Array:
    index = regions.index_in(panel.regions.tolist())
    if panel.region_names is None or (index >= 0).all():
        return index
    names = [fold(name) for name in panel.region_names.tolist()]
    uses = Counter(names)
    return np.where(index >= 0, index, regions.index_in(name if uses[name] == 1 else "" for name in names))


def _refuse_doubtful_regions(table: Table, cells: ResultCells, index: Array, panel: Panel) -> None:
    if panel.region_names is not None and (index < 0).any():
        table.refuse(
            (index < 0) & (cells.region.index_in(panel.region_names.tolist()) >= 0),
            lambda cell: f'several regions are named "{cells.region.at(cell)}". Use its id.',
            cells.row,
        )
    region = np.where(index < 0, panel.n_regions + cells.region.codes, index).astype(np.int64)
    refuse_repeated_cells(table, region, cells.row, cells.region, cells.vote)
