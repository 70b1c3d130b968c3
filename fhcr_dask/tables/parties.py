"""An election's results, with a row or a column for each party, as cells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables import limits
from fhcr_dask.tables.cells import ResultCells, read_counts, refuse_repeated_cells
from fhcr_dask.tables.labels import Labels, fold
from fhcr_dask.tables.numbers import contains, looks_numeric
from fhcr_dask.tables.shares import read_values
from fhcr_dask.tables.spec import ROLES
from fhcr_dask.tables.table import Note, Table
from fhcr_dask.tables.total_rows import TOTAL

OTHER = "Other"
_FEWEST_SUMS = 3
_ROUNDING = 0.015  # by which rounded shares may miss a sum of one


def is_long(table: Table) -> bool:
    """Whether the table has a row for each party or candidate."""
    return (table.has("party") or table.has("candidate")) and (table.has("count") or table.has("value"))


def is_election(table: Table) -> bool:
    if table.has("yes") or not is_long(table):
        return bool(_mapped_titles(table))
    if table.has("count"):
        return True
    # Beside shares, a column "party" may merely describe a referendum.
    keys = pd.DataFrame({role: table.labels(role).codes for role in ("region", "vote") if table.has(role)})
    return bool(keys.duplicated().any())


def _mapped_titles(table: Table) -> list[str]:
    several = table.reading.titles("party") if len(table.reading.titles("party")) > 1 else []
    return table.reading.titles("parties") or several


def read_parties(table: Table, are_returns: bool = False, known: Sequence[str] = ()) -> ResultCells:
    """The cells of a long or a wide table. In returns, a `known` party's column needs no mapping."""
    if table.reading.scale == "real":
        raise InputError(f'{table.name} holds an election, which gives shares. Remove scale = "real".')
    cells, amounts = _long(table) if is_long(table) else _wide(table, are_returns, known)
    cells, amounts = _without_total(table, cells, amounts)
    assert cells.party_row is not None
    listed = np.nansum(amounts, 1)
    if not cells.from_counts:
        cause = "the parties' shares add up to more than the whole."
        table.refuse(listed > 1 + _ROUNDING, cause, cells.row)
        whole = np.where(listed < 1 - _ROUNDING, 1, listed) * (listed > 0) * (cells.valid != 0)
        return _with_rest(cells, amounts, whole)
    unreported = np.isnan(amounts).all(1)
    counted = _with_rest(replace(cells, valid=np.where(unreported, np.nan, listed)), amounts, listed)
    if cells.valid is None:
        return counted
    valid = cells.valid
    if are_returns:  # votes that a party is still to get are not the others'
        awaited = (listed == 0) | (np.isnan(amounts) & (cells.party_row >= 0)).any(1)
        valid = np.where(awaited, np.fmin(valid, listed), valid)
    return with_valid(table, counted, valid, cells.row)


def _without_total(table: Table, cells: ResultCells, amounts: Array) -> tuple[ResultCells, Array]:
    """Set aside a "party" that calls itself a total, or is everywhere the sum of two others or more."""
    assert cells.parties is not None and cells.party_row is not None
    is_total = np.array([bool(TOTAL.fullmatch(party)) for party in cells.parties], bool)
    counts = np.nan_to_num(amounts) * ~is_total
    counts = counts[counts.any(1)]
    if len(np.unique(counts.sum(1))) >= _FEWEST_SUMS and counts.any(0).sum() > 2:
        is_total |= (np.abs(2 * counts - counts.sum(1, keepdims=True)) < 1e-9).all(0)
    if not is_total.any():
        return cells, amounts
    names = np.array(cells.parties)
    table.notes.append(Note(table.name, f'set aside: "{names[is_total][0]}" is a total, not a party'))
    kept = replace(cells, parties=names[~is_total].tolist(), party_row=cells.party_row[:, ~is_total])
    return kept, amounts[:, ~is_total]


def with_valid(table: Table, cells: ResultCells, valid: Array, rows: Array) -> ResultCells:
    """Where the valid votes that `rows` give exceed the parties' counts, the rest is the party "Other"."""
    listed = cells.valid
    assert listed is not None and cells.party_row is not None
    table.refuse(
        valid < listed - 1e-6,
        lambda cell: (
            f'the parties\' counts in "{cells.region.at(cell)}" add up to {listed[cell]:,.0f}, which is more '
            f"than its {valid[cell]:,.0f} valid votes. Correct them, or leave out a total among the parties."
        ),
        rows,
    )
    valid = np.where(valid > listed, valid, listed)
    counts = np.where((listed == 0)[:, None] & (cells.party_row >= 0), 0, cells.value * listed[:, None])
    return _with_rest(replace(cells, valid=valid), counts, valid)


def _with_rest(cells: ResultCells, amounts: Array, whole: Array) -> ResultCells:
    """The amounts as shares of the whole, with what they leave of it added to "Other"."""
    assert cells.parties is not None and cells.party_row is not None
    parties, party_row = cells.parties, cells.party_row
    rest = whole - np.nansum(amounts, 1)
    if (has_rest := rest > 1e-6).any():
        if fold(OTHER) not in map(fold, parties):
            parties, amounts = [*parties, OTHER], np.pad(amounts, [(0, 0), (0, 1)], constant_values=np.nan)
            party_row = np.pad(party_row, [(0, 0), (0, 1)], constant_values=-1)
        other = list(map(fold, parties)).index(fold(OTHER))
        # It stands everywhere in such a vote, as where it does would tell of the hidden counts.
        stands = np.isin(cells.vote.codes, cells.vote.codes[has_rest]) & (whole > 0)
        amounts[stands, other] = np.nan_to_num(amounts[stands, other]) + np.where(has_rest, rest, 0)[stands]
        party_row = party_row.copy()
        party_row[stands, other] = np.maximum(party_row[:, other], cells.row)[stands]
    value = amounts / np.where(whole > 0, whole, np.nan)[:, None]
    return replace(cells, value=value, parties=parties, party_row=party_row)


def party_of_rows(table: Table) -> Labels:
    """A candidate without a party is one."""
    party = table.labels("party" if table.has("party") else "candidate")
    if table.has("candidate"):
        candidate = table.labels("candidate")
        own = np.where(candidate.codes < 0, -1, candidate.codes + len(party.names))
        party = Labels.tidied(np.where(party.codes < 0, own, party.codes), party.names + candidate.names)
    return party


def _long(table: Table) -> tuple[ResultCells, Array]:
    region, vote, party = table.labels("region"), table.labels("vote"), party_of_rows(table)
    from_counts = table.has("count")
    amount = (
        read_counts(table, table.need("count")) if from_counts else read_values(table, table.need("value")[0])
    )
    table.refuse((party.codes < 0) & (amount > 0), "the party is not named.")
    table.refuse((vote.codes < 0) & (amount > 0) & (region.codes >= 0), "the vote is not named.")
    cell, _ = pd.factorize((region.codes + np.int64(1)) * (len(vote.names) + 1) + vote.codes)
    _refuse_repeated_parties(table, cell, party)
    sums = {fold(part): name for name, parts in table.reading.named_parties().items() for part in parts}
    party = Labels.tidied(party.codes, (sums.get(fold(name), name) for name in party.names))

    parties, first = party.used(), np.unique(cell, return_index=True)[1]
    _check_size(table, len(first), len(parties))
    rows = np.flatnonzero(party.codes >= 0)
    at = cell[rows] * len(parties) + party.index_in(parties)[rows]
    shape = len(first), len(parties)
    party_row, amounts = np.full(shape, -1, np.int32), np.full(shape, np.nan)
    party_row.ravel()[at[::-1]] = rows[::-1]
    by_party = pd.Series(amount[rows]).groupby(at).sum(min_count=1)
    amounts.ravel()[by_party.index] = by_party
    valid, eligible = (_of_region(table, role, cell) for role in ("valid", "eligible"))
    cells = ResultCells(
        first, region[first], vote[first], amounts, valid, eligible, from_counts, parties, party_row
    )
    return cells, amounts


def _refuse_repeated_parties(table: Table, cell: Array, party: Labels) -> None:
    region, vote = table.labels("region"), table.labels("vote")
    entrant = party.joined(table.labels("candidate"), table.name) if table.has("candidate") else party
    rows = np.flatnonzero((party.codes >= 0) & (region.codes >= 0))
    table.refuse_repeats(
        (cell * len(entrant.names) + entrant.codes)[rows],
        rows,
        lambda item: (
            f'party "{party.at(rows[item])}" in "{region.at(rows[item])}", vote "{vote.at(rows[item])}",'
        ),
        " If the rows are different candidates, map candidate to the columns that tell them apart.",
    )


def _of_region(table: Table, role: str, cell: Array) -> Array | None:
    """A figure of the region, which any of its rows may give."""
    if not table.has(role):
        return None
    figures = read_counts(table, table.need(role))
    first = pd.Series(figures).groupby(cell).first().to_numpy()
    table.refuse(
        (np.abs(figures - first[cell]) > 0) & (table.labels("region").codes >= 0),
        lambda row: f"{table.cell(table.need(role)[0], row)} differs from an earlier row of this region.",
    )
    return first


def party_columns(table: Table, are_returns: bool, known: Sequence[str]) -> dict[str, list[str]]:
    """Each party's columns in a wide table. Returns need no mapping, as their panel says what they are."""
    named = {party: list(map(fold, titles)) for party, titles in table.reading.named_parties().items()}
    mapped = list(map(fold, _mapped_titles(table)))
    if not named:
        present = [key for key in mapped if key in table.columns]
        named = {table.titles[key]: [key] for key in present}
        if len(set(map(fold, named))) < len(present):
            raise InputError(
                f"{table.name}: several parties' columns have the same title. Name them under "
                "[data.columns.parties], as in Labour = 4."
            )
    columns = {party: [key for key in keys if key in table.columns] for party, keys in named.items()}
    columns = {party: keys for party, keys in columns.items() if keys}
    if are_returns:
        names = set(map(fold, known))
        spare = [key for key in table.others(set(ROLES) - {"x", "y"}) if key not in mapped]
        extra = [
            key for key in spare if key in names or (not columns and len(table) and looks_numeric(table, key))
        ]
        columns = {table.titles[key]: [key] for key in extra} | columns
    return columns


def _wide(table: Table, are_returns: bool, known: Sequence[str]) -> tuple[ResultCells, Array]:
    columns = party_columns(table, are_returns, known)
    if not columns and len(table):
        table.need(
            "parties" if table.reading.titles("parties") else "count" if table.has("party") else "party"
        )
    _check_size(table, len(table), len(columns))
    amounts = np.empty((len(table), len(columns)))
    for place, keys in enumerate(columns.values()):
        amounts[:, place] = read_counts(table, keys)
    region, vote, rows = table.labels("region"), table.labels("vote"), np.arange(len(table))
    named = (region.codes >= 0) & ~np.isnan(amounts).all(1)
    table.refuse(named & (vote.codes < 0), "the vote is not named.")
    refuse_repeated_cells(table, region.codes[named], rows[named], region[named], vote[named])
    valid, eligible = (_of_region(table, role, rows) for role in ("valid", "eligible"))
    marked = all(contains(table.columns[keys[0]], "%") for keys in columns.values())
    whole = _whole_of_shares(amounts, valid, marked)
    party_row = np.where(np.isnan(amounts), -1, rows[:, None])
    cells = ResultCells(rows, region, vote, amounts, valid, eligible, not whole, list(columns), party_row)
    return cells, amounts / (whole or 1)


def _whole_of_shares(amounts: Array, valid: Array | None, marked: bool) -> int | None:
    """100 or 1 if the parties' columns hold shares, and None if counts."""
    sums = np.nansum(amounts, 1)
    if not sums.any() or sums.max() > 100 * (1 + _ROUNDING):
        return None
    far_from_valid = valid is not None and sums[sums > 0].min() > 80 and np.nanmedian(valid) > 200
    if not (marked or far_from_valid or (amounts % 1 > 0).any()):
        return None
    return 100 if marked or sums.max() > 1 + _ROUNDING else 1


def _check_size(table: Table, cells: int, parties: int) -> None:
    limits.at_most(parties, limits.PARTIES, "parties", table.name)
    limits.at_most(cells * parties, limits.CELLS, "cells (regions x votes x parties)", table.name)
