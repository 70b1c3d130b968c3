"""The user's own tables as a `Panel`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pydantic import ValidationError

from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.outcome import COMPOSITION, QUANTITY, SHARE
from fhcr_dask.core.panel import Panel
from fhcr_dask.tables import limits, mergers
from fhcr_dask.tables.attributes import describe_regions, describe_votes, read_weights
from fhcr_dask.tables.ballots import election_fields
from fhcr_dask.tables.cells import ResultCells, refuse_repeated_cells, with_whole_counts
from fhcr_dask.tables.changes import Origins, note_reused_ids, on_new_boundaries
from fhcr_dask.tables.content import matching_files, path_in
from fhcr_dask.tables.files import Named, Source, as_source, read_table
from fhcr_dask.tables.labels import Labels
from fhcr_dask.tables.mapping import check_mapping
from fhcr_dask.tables.parties import is_election, read_parties
from fhcr_dask.tables.relations import last_times, read_arrivals, read_edges
from fhcr_dask.tables.results import read_cells, read_results
from fhcr_dask.tables.snapshots import read_snapshots
from fhcr_dask.tables.spec import FILES, Reading
from fhcr_dask.tables.subjects import choose_regions, choose_votes, listing
from fhcr_dask.tables.summing import sum_regions
from fhcr_dask.tables.table import Note, Table, stack
from fhcr_dask.tables.total_rows import Known, without_named_totals, without_sums
from fhcr_dask.tables.turnout import with_turnout

Given: TypeAlias = pd.DataFrame | str | Path
_NEEDS: dict[str, Sequence[str]] = {
    "regions": ["region"],
    "votes": ["vote"],
    "arrivals": ["region", "vote", "time"],
    "edges": ["region", "neighbour"],
    "turnout": ["region"],
    "mergers": mergers.NEEDS,
}


def make_panel(
    results: Given | Sequence[Given] | None = None,
    regions: Given | None = None,
    votes: Given | None = None,
    arrivals: Given | None = None,
    edges: Given | None = None,
    *,
    name: str = "",
    **options: Any,
) -> Panel:
    """Build a data set from DataFrames or files. The keywords are the keys of a grid's `[data]` table."""
    given = {"regions": regions, "votes": votes, "arrivals": arrivals, "edges": edges}
    given |= {role: options.pop(role) for role in FILES if role in options}
    snapshots, into = options.pop("snapshots", None), options.pop("sum_regions", None)
    try:
        reading = Reading(**options)
    except ValidationError as error:
        key, message = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
        known = [*Reading.model_fields, *FILES, "snapshots", "sum_regions"]
        raise InputError(f"{key}: {message}" + ("" if key in known else f".{suggest(key, known)}")) from error
    is_one = isinstance(results, Named) or not isinstance(results, list | tuple | None)
    parts: Any = [results] if is_one else results or []
    sources: list[Source] = []
    for part in parts:
        sources += (
            matching_files(Path(), part) if isinstance(part, str | Path) else [as_source(part, "results")]
        )
    others = {
        role: path_in(Path(), table) if isinstance(table, str) else as_source(table, role)
        for role, table in given.items()
        if table is not None
    }
    panel, notes = read_own(sources, others, reading, name)
    warn(notes)
    panel = panel if into is None else sum_regions(panel, into)
    if snapshots is None:
        return panel
    return replace(panel, snapshots=read_snapshots(as_source(snapshots, "snapshots"), panel, reading))


def warn(notes: Sequence[Note]) -> None:
    for note in notes:
        logging.getLogger(__name__).warning("%s: %s.", *note)


def read_own(
    results: Sequence[Source], others: Mapping[str, Source], reading: Reading, name: str = ""
) -> tuple[Panel, list[Note]]:
    """The panel, and notes on all that was set aside or filled in."""
    tables = {role: read_table(source, reading, _NEEDS[role]) for role, source in others.items()}
    table = stack([read_results(source, reading) for source in results or [_no_results(reading, tables)]])
    check_mapping(reading, [table, *tables.values()], bool(results))
    own = listing(without_named_totals(tables["regions"]), "region") if "regions" in tables else None
    changes = mergers.read_changes(tables["mergers"]) if "mergers" in tables else None

    cells = with_whole_counts(table, read_parties(table)) if is_election(table) else read_cells(table)
    _check_size(table, cells)
    cells = without_sums(table, cells, _known(cells, own, changes))
    if results and not cells.given.any():
        if own is None or table.notes:
            raise InputError(
                f"{table.name} holds no results."
                + "".join(f" {place}: {text}." for place, text in table.notes[:1])
            )
        table.notes.append(
            Note(table.name, "it holds no results, so the regions' features are all the history")
        )
    _check_cells(table, cells)
    if "turnout" in tables:
        cells = with_turnout(cells, tables["turnout"])
    votes, dates = choose_votes(table, cells, tables.get("votes"))
    origins: Origins = {}
    if changes is not None:
        cells, origins = on_new_boundaries(cells, changes, votes.ids, dates)
    note_reused_ids(table, cells, votes.ids, origins)
    regions = choose_regions(table, cells, own, origins)

    given = cells if cells.given.all() else cells[cells.given]
    fields = _matrices(given, regions.ids, votes.ids) | describe_regions(regions, votes.ids)
    fields |= describe_votes(votes, cells.parties is not None)
    if cells.parties is not None:
        fields |= election_fields(table, given, regions.ids, votes.ids, fields["groups"])
    if "arrivals" in tables:
        fields["arrivals"] = read_arrivals(tables["arrivals"], cells, regions, votes)
    elif table.has("time") and table.has("vote") and len(table.labels("time").names):
        fields["arrivals"] = last_times(table, regions, votes)
    if "edges" in tables:
        fields["edges"] = read_edges(tables["edges"], cells, regions)
    panel = Panel(
        np.array(regions.ids),
        np.array(votes.ids, str),
        outcome=COMPOSITION if cells.parties is not None else QUANTITY if reading.scale == "real" else SHARE,
        name=name or Path((table if results else tables["regions"]).name).name,
        dates=dates,
        **fields,
    )
    return panel, [note for part in (table, *tables.values()) for note in part.notes]


def _no_results(reading: Reading, tables: dict[str, Table]) -> Named:
    """What stands in for the results when the regions' features are all the history there is."""
    if "regions" not in tables:
        raise InputError("Give results, or at least a table of regions.")
    roles = ["party", "count"] if reading.ballots or reading.titles("parties") else ["value"]
    return Named("the results", pd.DataFrame(columns=["region", "vote", *roles], dtype=str))


def _known(cells: ResultCells, regions: Table | None, changes: pd.DataFrame | None) -> Known:
    names = cells.region.distinct
    is_real = names.index_in([] if changes is None else changes["new"]) >= 0
    row = names.index_in([] if regions is None else regions.labels("region").texts().tolist())
    group, weight = Labels(np.full(len(row), -1), []), None
    if regions is not None and regions.has("group"):
        labels = regions.labels("group")
        group = Labels(np.append(labels.codes, -1)[row], labels.names)
    if regions is not None and regions.has("weight"):
        weight = np.append(read_weights(regions), np.nan)[row]
    return Known(is_real, group, weight)


def _check_size(table: Table, cells: ResultCells) -> None:
    regions, votes = len(cells.region.names), len(cells.vote.names)
    limits.at_most(regions, limits.REGIONS, "regions", table.name)
    limits.at_most(votes, limits.VOTES, "votes", table.name)
    limits.at_most(regions * votes, limits.CELLS, "cells (regions x votes)", table.name)


def _check_cells(table: Table, cells: ResultCells) -> None:
    given = cells if table.has("vote") or len(table.files) == 1 else cells[cells.given]
    refuse_repeated_cells(table, given.region.codes, given.row, given.region, given.vote)
    if table.open_end and table.has("vote") and len(cells):
        # A cut inside the last field leaves a well-formed row, but a gap that nothing else has.
        for labels in (cells.vote, cells.region):
            rows = np.bincount(labels.codes)
            last, others = rows[labels.codes[-1]], np.delete(rows, labels.codes[-1])
            if (
                len(others) > 1
                and last < others.min() == others.max()
                and (labels.codes[-last:] == labels.codes[-1]).all()
            ):
                raise InputError(
                    f"{table.place(len(table) - 1)}: the file seems truncated. It ends without "
                    f'a line break, and "{labels.at(-1)}" has {last:,} of the usual {others[0]:,} rows. '
                    "If it is whole, add the line break."
                )


def _matrices(cells: ResultCells, regions: list[str], votes: list[str]) -> dict[str, Any]:
    at = cells.region.index_in(regions) * np.int64(len(votes)) + cells.vote.index_in(votes)
    matrices = {"values": np.empty((len(regions), 0))}
    value = cells.value[:, 0] if cells.parties is None else None
    for name, values in (("values", value), ("valid", cells.valid), ("eligible", cells.eligible)):
        if values is not None and not np.isnan(values).all():
            matrices[name] = np.full((len(regions), len(votes)), np.nan)
            matrices[name].ravel()[at] = values
    return matrices
