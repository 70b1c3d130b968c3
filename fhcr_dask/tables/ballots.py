"""Who stands where, and so the columns of an election's panel."""

from typing import Any

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.tables.cells import ResultCells
from fhcr_dask.tables.labels import Labels, fold, natural, tidy
from fhcr_dask.tables.parties import is_long
from fhcr_dask.tables.shares import read_values
from fhcr_dask.tables.spec import Reading
from fhcr_dask.tables.table import Table


def standing(listed: Array, group: Array, ballots: str | None) -> Array:
    """Regions x parties. A file may leave out a zero, so by default a party stands in its whole group."""
    if ballots == "region" or not listed.size:
        return listed
    return pd.DataFrame(listed).groupby(group).transform("any").to_numpy()


def election_fields(
    table: Table, cells: ResultCells, regions: list[str], votes: list[str], groups: Array | None
) -> dict[str, Any]:
    """The fields of a `Panel` that have a column for each vote and party. All cells have a result."""
    assert cells.parties is not None and cells.party_row is not None
    region, vote = cells.region.index_in(regions), cells.vote.index_in(votes)
    group = np.zeros(len(regions)) if groups is None else groups
    parties = sorted(cells.parties, key=natural)
    by_name = pd.Index(cells.parties).get_indexer(parties)
    blocks, columns = [np.empty((len(regions), 0))], []
    for place in range(len(votes)):
        of_vote = np.flatnonzero(vote == place)
        shares = cells.value[of_vote][:, by_name]
        has_count = ~np.isnan(shares)
        withdrawn = ~has_count & (cells.party_row[of_vote][:, by_name] >= 0)  # a row that says "no count"
        stands = standing(has_count, group[region[of_vote]], table.reading.ballots) & ~withdrawn
        block = np.full((len(regions), len(by_name)), np.nan)
        block[region[of_vote]] = np.where(stands, np.nan_to_num(shares), np.nan)
        blocks.append(block[:, stands.any(0)])
        columns += [(place, parties[party]) for party in np.flatnonzero(stands.any(0))]
    return {
        "values": np.hstack(blocks),
        "party_votes": np.array([place for place, _ in columns], int),
        "parties": np.array([party for _, party in columns], str),
        "predecessors": _predecessors(table.reading, cells.parties),
        "official": _official(table, votes, columns),
    }


def _predecessors(reading: Reading, parties: list[str]) -> Array | None:
    spelling = {fold(party): party for party in parties}
    pairs = [(party, earlier) for party, listed in reading.parties.items() for earlier in listed]
    for party, earlier in pairs:
        if fold(earlier) not in spelling:
            raise InputError(
                f'data.parties.{party}: no party "{earlier}" is in the results.{suggest(earlier, parties)}'
            )
    rows = [[spelling.get(fold(name), tidy(name)) for name in pair] for pair in pairs]
    return np.array(rows) if rows else None


def _official(table: Table, votes: list[str], columns: list[tuple[int, str]]) -> Array | None:
    """A party's national share may stand in any of its rows."""
    if not (table.has("official") and table.has("party") and is_long(table)):
        return None
    key = table.need("official")[0]
    shares = read_values(table, key)
    labels: Labels = table.labels("vote").joined(table.labels("party"), table.name)
    column = labels.index_in(f"{votes[place]} / {party}" for place, party in columns)
    official = pd.Series(shares).groupby(column).first().reindex(range(len(columns))).to_numpy()
    table.refuse(
        (column >= 0) & (np.abs(shares - official[column]) > 0),
        lambda row: f"{table.cell(key, row)} differs from an earlier row of this party.",
    )
    return official
