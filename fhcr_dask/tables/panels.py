"""The user's own tables as a `Panel`."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pydantic import ValidationError

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.outcome import QUANTITY, SHARE
from fhcr_dask.core.panel import Panel
from fhcr_dask.tables import limits
from fhcr_dask.tables.attributes import (
    Subjects,
    describe_regions,
    describe_votes,
    listed,
    places_in,
    vote_dates,
)
from fhcr_dask.tables.dates import LEADING_DATE, read_times
from fhcr_dask.tables.files import Named, Source, read_table
from fhcr_dask.tables.labels import fold, natural
from fhcr_dask.tables.numbers import read_numbers
from fhcr_dask.tables.results import ResultCells, read_cells, read_results, refuse_repeated_cells
from fhcr_dask.tables.spec import Reading
from fhcr_dask.tables.table import Note, Table, stack
from fhcr_dask.tables.total_rows import without_named_totals, without_sums

Given: TypeAlias = pd.DataFrame | str | Path
_NEEDS = {
    "regions": ["region"],
    "votes": ["vote"],
    "arrivals": ["region", "vote", "time"],
    "edges": ["region", "neighbour"],
}


def make_panel(
    results: Given | Sequence[Given],
    regions: Given | None = None,
    votes: Given | None = None,
    arrivals: Given | None = None,
    edges: Given | None = None,
    *,
    name: str = "",
    **options: Any,
) -> Panel:
    """Build a data set from DataFrames or files. The options are those of a grid's `[data]` table."""

    def source(role: str, given: Given) -> Source:
        return Path(given) if isinstance(given, str | Path) else Named(role, given)

    try:
        reading = Reading(**options)
    except ValidationError as error:
        raise InputError(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from error
    parts = results if isinstance(results, list | tuple) and results else [results]
    others = {"regions": regions, "votes": votes, "arrivals": arrivals, "edges": edges}
    sources = {role: source(role, given) for role, given in others.items() if given is not None}
    panel, notes = read_own([source("results", part) for part in parts], sources, reading, name)
    warn(notes)
    return panel


def warn(notes: Sequence[Note]) -> None:
    for note in notes:
        logging.getLogger(__name__).warning("%s: %s.", *note)


def read_own(
    results: Sequence[Source], others: Mapping[str, Source], reading: Reading, name: str = ""
) -> tuple[Panel, list[Note]]:
    """The panel, and notes on all that was set aside or filled in."""
    table = stack([read_results(source, reading) for source in results])
    tables = {role: read_table(source, reading, _NEEDS[role]) for role, source in others.items()}
    _check_mapping(reading, [table, *tables.values()])
    cells = without_sums(table, read_cells(table))
    if np.isnan(cells.value).all():
        raise InputError(f"{table.name} holds no results.")
    limits.at_most(len(cells.region.names), limits.REGIONS, "regions", table.name)
    limits.at_most(len(cells.vote.names), limits.VOTES, "votes", table.name)
    limits.at_most(
        len(cells.region.names) * len(cells.vote.names), limits.CELLS, "cells (regions x votes)", table.name
    )
    _check_cells(table, cells)

    regions = _subjects("region", table, cells, tables.get("regions"))
    votes, dates = _in_time_order(_subjects("vote", table, cells, tables.get("votes")))
    fields = _matrices(cells, regions.ids, votes.ids) | describe_regions(regions) | describe_votes(votes)
    if "arrivals" in tables:
        fields["arrivals"] = _arrivals(tables["arrivals"], cells, regions, votes)
    if "edges" in tables:
        fields["edges"] = _edges(tables["edges"], cells, regions)
    panel = Panel(
        np.array(regions.ids),
        np.array(votes.ids),
        outcome=QUANTITY if reading.scale == "real" else SHARE,
        name=name or Path(table.name).name,
        dates=dates,
        **fields,
    )
    return panel, [note for part in (table, *tables.values()) for note in part.notes]


def _check_mapping(reading: Reading, tables: list[Table]) -> None:
    titles = [title for table in tables for title in table.titles.values()]
    named = [(f"columns.{role}", title) for role in reading.columns for title in reading.titles(role)]
    for setting, title in named + [("categorical", title) for title in reading.categorical]:
        if fold(title) not in map(fold, titles):
            files = " or ".join(table.name for table in tables)
            raise InputError(
                f'data.{setting}: there is no column "{title}" in {files}.{suggest(title, titles)}'
            )


def _check_cells(table: Table, cells: ResultCells) -> None:
    given = cells if table.has("vote") or len(table.files) == 1 else cells[~np.isnan(cells.value)]
    refuse_repeated_cells(table, given.region.codes, given.row, given.region, given.vote)
    if table.open_end and table.has("vote"):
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


def _subjects(role: str, results: Table, cells: ResultCells, own: Table | None) -> Subjects:
    """The regions in the order of their ids, so that row order changes nothing, or the votes as listed."""
    labels = cells.region if role == "region" else cells.vote
    given = ~np.isnan(cells.value)
    # A region that is in both files is kept without any result: it is new, and will report on voting day.
    kept = labels if role == "region" and own is not None else labels[given]
    ids = kept.used()
    if own is not None:
        own, known = listed(without_named_totals(own, role), role)
        places_in(results, labels[given], role, known, own.name, cells.row[given])
        own = own.without(
            own.labels(role).index_in(ids) < 0,
            f"not in {results.name}" if role == "region" else "no results yet",
        )
        ids = own.labels(role).used()
    left_out = labels.index_in(ids) < 0
    if left_out.any():
        names = labels[left_out].used()
        results.notes.append(
            Note(results.name, f'set aside: {len(names):,} {role}s without any result, such as "{names[0]}"')
        )
    return Subjects(role, sorted(ids, key=natural) if role == "region" else ids, own, results)


def _in_time_order(votes: Subjects) -> tuple[Subjects, Array | None]:
    dates = vote_dates(votes)
    if dates is None and all(map(LEADING_DATE.match, votes.ids)):
        dates = pd.to_datetime([vote[:10] for vote in votes.ids], errors="coerce").to_numpy("datetime64[D]")
    if dates is None or np.isnat(dates).any():
        return votes, None
    order = sorted(range(len(dates)), key=lambda vote: (dates[vote], natural(votes.ids[vote])))
    return Subjects("vote", [votes.ids[vote] for vote in order], votes.own, votes.results), dates[order]


def _matrices(cells: ResultCells, regions: list[str], votes: list[str]) -> dict[str, Any]:
    given = ~np.isnan(cells.value)
    cells = cells if given.all() else cells[given]
    at = cells.region.index_in(regions) * np.int64(len(votes)) + cells.vote.index_in(votes)
    matrices = {}
    for name, values in (("values", cells.value), ("valid", cells.valid), ("eligible", cells.eligible)):
        if values is not None and not np.isnan(values).all():
            matrices[name] = np.full((len(regions), len(votes)), np.nan)
            matrices[name].ravel()[at] = values
    return matrices


def _places(table: Table, role: str, cells: ResultCells, subjects: Subjects) -> Array:
    """Each row's place among the subjects, or -1 for one that the files name but the panel lacks."""
    named = cells.vote if subjects.role == "vote" else cells.region
    places_in(table, table.labels(role), role, named.names, subjects.results.name)
    return table.labels(role).index_in(subjects.ids)


def _arrivals(table: Table, cells: ResultCells, regions: Subjects, votes: Subjects) -> Array:
    region, vote = _places(table, "region", cells, regions), _places(table, "vote", cells, votes)
    rows = np.flatnonzero((region >= 0) & (vote >= 0))
    at = region[rows] * np.int64(len(votes.ids)) + vote[rows]
    refuse_repeated_cells(table, region[rows], rows, table.labels("region")[rows], table.labels("vote")[rows])
    times = np.full((len(regions.ids), len(votes.ids)), np.nan)
    times.ravel()[at] = read_times(table, "time")[rows]
    return times


def _edges(table: Table, cells: ResultCells, regions: Subjects) -> Graph:
    focal, neighbour = (_places(table, role, cells, regions) for role in ("region", "neighbour"))
    weight = read_numbers(table, table.need("weight")[0]) if table.has("weight") else np.ones(len(table))
    table.refuse(~(weight >= 0), "a link needs a weight of zero or more.")
    rows = np.flatnonzero((focal >= 0) & (neighbour >= 0) & (weight > 0))
    keys = focal[rows] * np.int64(len(regions.ids)) + neighbour[rows]
    table.refuse_repeats(keys, rows, lambda _: "this link")
    return Graph.from_edges(len(regions.ids), focal[rows], neighbour[rows], weight[rows])
