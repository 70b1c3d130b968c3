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
from fhcr_dask.core.outcome import COMPOSITION, QUANTITY, SHARE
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
from fhcr_dask.tables.ballots import election_fields
from fhcr_dask.tables.cells import ResultCells, refuse_repeated_cells, with_whole_counts
from fhcr_dask.tables.content import matching_files, path_in
from fhcr_dask.tables.dates import dates_in_ids, read_times
from fhcr_dask.tables.files import Named, Source, as_source, read_table
from fhcr_dask.tables.labels import fold, natural
from fhcr_dask.tables.numbers import read_numbers
from fhcr_dask.tables.parties import is_election, is_long, party_of_rows, read_parties
from fhcr_dask.tables.results import read_cells, read_results
from fhcr_dask.tables.spec import FILES, PROGRESS_ROLES, Reading
from fhcr_dask.tables.spelling import near_spelling
from fhcr_dask.tables.table import Note, Table, spanning, stack
from fhcr_dask.tables.total_rows import without_named_totals, without_sums
from fhcr_dask.tables.turnout import with_turnout

Given: TypeAlias = pd.DataFrame | str | Path
_NEEDS = {
    "regions": ["region"],
    "votes": ["vote"],
    "arrivals": ["region", "vote", "time"],
    "edges": ["region", "neighbour"],
    "turnout": ["region"],
    "mergers": ["old_id", "new_id"],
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
    try:
        reading = Reading(**options)
    except ValidationError as error:
        key, message = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
        known = [*Reading.model_fields, *FILES]
        raise InputError(f"{key}: {message}" + ("" if key in known else f".{suggest(key, known)}")) from error
    is_one = isinstance(results, Named) or not isinstance(results, list | tuple | None)
    parts: Sequence[Any] = [results] if is_one else results or []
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
    return panel


def warn(notes: Sequence[Note]) -> None:
    for note in notes:
        logging.getLogger(__name__).warning("%s: %s.", *note)


def read_own(
    results: Sequence[Source], others: Mapping[str, Source], reading: Reading, name: str = ""
) -> tuple[Panel, list[Note]]:
    """The panel, and notes on all that was set aside or filled in."""
    tables = {role: read_table(source, reading, _NEEDS[role]) for role, source in others.items()}
    table = stack([read_results(source, reading) for source in results or [_no_results(reading, tables)]])
    _check_mapping(reading, [table, *tables.values()], bool(results))
    cells = with_whole_counts(table, read_parties(table)) if is_election(table) else read_cells(table)
    cells = without_sums(table, cells)
    if not cells.given.any() and (len(table) or "regions" not in tables):
        raise InputError(f"{table.name} holds no results.")
    limits.at_most(len(cells.region.names), limits.REGIONS, "regions", table.name)
    limits.at_most(len(cells.vote.names), limits.VOTES, "votes", table.name)
    limits.at_most(
        len(cells.region.names) * len(cells.vote.names), limits.CELLS, "cells (regions x votes)", table.name
    )
    _check_cells(table, cells)
    if "turnout" in tables:
        cells = with_turnout(cells, tables["turnout"])

    regions = _subjects("region", table, cells, tables.get("regions"))
    votes, dates = _in_time_order(_subjects("vote", table, cells, tables.get("votes")))
    given = cells if cells.given.all() else cells[cells.given]
    fields = _matrices(given, regions.ids, votes.ids) | describe_regions(regions)
    fields |= describe_votes(votes, cells.parties is not None)
    if cells.parties is not None:
        fields |= election_fields(table, given, regions.ids, votes.ids, fields["groups"])
    if "arrivals" in tables:
        fields["arrivals"] = _arrivals(tables["arrivals"], cells, regions, votes)
    elif table.has("time") and table.has("vote"):
        fields["arrivals"] = _times_of_results(table, regions, votes)
    if "edges" in tables:
        fields["edges"] = _edges(tables["edges"], cells, regions)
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


def _check_mapping(reading: Reading, tables: list[Table], has_results: bool) -> None:
    """Each column that the grid names is in some table, unless it is to come with the returns."""
    keys = {key for table in tables for key in table.columns}
    titles = [title for table in tables for title in table.titles.values()]
    roles = [role for role in reading.columns if has_results and role not in PROGRESS_ROLES]
    named = [(f"columns.{role}", title) for role in roles for title in reading.titles(role)]
    for setting in ("categorical", "keep_rows", "skip_rows") if has_results else ("categorical",):
        named += [(setting, title) for title in getattr(reading, setting)]
    new_parties = [part for party in reading.parties for part in reading.named_parties().get(party, [party])]
    keys |= set(map(fold, new_parties))
    if is_long(tables[0]):  # there the mapping puts together parties, not columns
        titles += (parties := party_of_rows(tables[0]).names)
        keys |= set(map(fold, parties))
    for setting, title in named:
        if fold(title) not in keys:
            files = " or ".join(table.name for table in tables)
            cure = spanning(title, titles) or suggest(title, titles)
            raise InputError(f'data.{setting}: there is no column "{title}" in {files}.{cure}')
    for title in reading.ignore:
        if fold(title) not in keys and (meant := near_spelling(title, set(titles) - set(reading.ignore))):
            raise InputError(f'data.ignore: there is no column "{title}". Did you mean "{meant}"?')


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


def _subjects(role: str, results: Table, cells: ResultCells, own: Table | None) -> Subjects:
    """The regions in the order of their ids, so that row order changes nothing, or the votes as listed."""
    labels = cells.region if role == "region" else cells.vote
    given = cells.given
    # A region that is in both files is kept without any result: it is new, and will report on voting day.
    kept = labels if role == "region" and own is not None else labels[given]
    ids = kept.used()
    if own is not None:
        own, known = listed(without_named_totals(own) if role == "region" else own, role)
        places_in(results, labels[given], role, known, own.name, cells.row[given])
        ids = known if role == "region" and not len(results) else ids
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
    dates = dates_in_ids(votes.ids) if dates is None and votes.ids else dates
    if dates is None or np.isnat(dates).any():
        return votes, None
    order = sorted(range(len(dates)), key=lambda vote: (dates[vote], natural(votes.ids[vote])))
    return Subjects("vote", [votes.ids[vote] for vote in order], votes.own, votes.results), dates[order]


def _matrices(cells: ResultCells, regions: list[str], votes: list[str]) -> dict[str, Any]:
    at = cells.region.index_in(regions) * np.int64(len(votes)) + cells.vote.index_in(votes)
    matrices = {"values": np.empty((len(regions), 0))}
    value = cells.value[:, 0] if cells.parties is None else None
    for name, values in (("values", value), ("valid", cells.valid), ("eligible", cells.eligible)):
        if values is not None and not np.isnan(values).all():
            matrices[name] = np.full((len(regions), len(votes)), np.nan)
            matrices[name].ravel()[at] = values
    return matrices


def _places(table: Table, role: str, cells: ResultCells, subjects: Subjects) -> Array:
    """Each row's place among the subjects, or -1 for one that the files name but the panel lacks."""
    named = cells.vote if subjects.role == "vote" else cells.region
    places_in(table, table.labels(role), role, [*named.names, *subjects.ids], subjects.results.name)
    return table.labels(role).index_in(subjects.ids)


def _arrivals(table: Table, cells: ResultCells, regions: Subjects, votes: Subjects) -> Array:
    region, vote = _places(table, "region", cells, regions), _places(table, "vote", cells, votes)
    rows = np.flatnonzero((region >= 0) & (vote >= 0))
    at = region[rows] * np.int64(len(votes.ids)) + vote[rows]
    refuse_repeated_cells(table, region[rows], rows, table.labels("region")[rows], table.labels("vote")[rows])
    times = np.full((len(regions.ids), len(votes.ids)), np.nan)
    times.ravel()[at] = read_times(table, "time")[rows]
    return times


def _times_of_results(table: Table, regions: Subjects, votes: Subjects) -> Array | None:
    """A region has arrived once its last row has."""
    times = np.full((len(regions.ids) + 1, len(votes.ids) + 1), np.nan)
    np.fmax.at(times, (regions.places(table), votes.places(table)), read_times(table, "time"))
    return None if np.isnan(times[:-1, :-1]).all() else times[:-1, :-1].copy()


def _edges(table: Table, cells: ResultCells, regions: Subjects) -> Graph:
    focal, neighbour = (_places(table, role, cells, regions) for role in ("region", "neighbour"))
    weight = read_numbers(table, table.need("weight")[0]) if table.has("weight") else np.ones(len(table))
    table.refuse(~(weight >= 0), "a link needs a weight of zero or more.")
    rows = np.flatnonzero((focal >= 0) & (neighbour >= 0) & (weight > 0))
    keys = focal[rows] * np.int64(len(regions.ids)) + neighbour[rows]
    table.refuse_repeats(keys, rows, lambda _: "this link")
    return Graph.from_edges(len(regions.ids), focal[rows], neighbour[rows], weight[rows])
