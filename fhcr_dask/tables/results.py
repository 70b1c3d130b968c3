"""A table of results, long or wide, as one list of cells."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.cells import ResultCells, read_counts, with_whole_counts
from fhcr_dask.tables.files import Source, read_table
from fhcr_dask.tables.labels import Labels
from fhcr_dask.tables.numbers import looks_numeric
from fhcr_dask.tables.parties import is_election
from fhcr_dask.tables.shares import AS_PARTIES, read_values
from fhcr_dask.tables.spec import ROLES, Reading
from fhcr_dask.tables.table import Note, Table
from fhcr_dask.tables.total_rows import without_named_totals

MEASURES = ("value", "yes", "no", "valid", "eligible")
_WIDE_TITLE = re.compile(rf"(?i)(.+?)[ _.:-]+({'|'.join(MEASURES)})|({'|'.join(MEASURES)})[ _.:-]+(.+)")
_FEWEST_REGIONS = 3  # in which columns that add up tell of parties


def read_results(
    source: Source, reading: Reading, has_parties: bool = False, regions: Iterable[str] = ()
) -> Table:
    """A file of results. One that holds a single vote, and so has no column for it, is named after it.

    The `regions` are known not to be totals.
    """
    table = without_named_totals(read_table(source, reading, ["region"], is_results=True), regions)
    has_parties = has_parties or is_election(table)
    if not table.has("vote") and (has_parties or any(map(table.has, ("value", "yes", "no")))):
        if reading.titles("vote") or "vote" in table.columns:
            table.need("vote")
        file, _, sheet = Path(table.name).name.partition("#")
        vote = sheet or re.sub(r"(?i)(\.[a-z]+)+$", "", file)
        table.columns["vote"], table.titles["vote"] = pa.chunked_array([pa.repeat(vote, len(table))]), "vote"
    return table


def read_cells(table: Table) -> ResultCells:
    """Of referendums, or of any other single value."""
    return with_whole_counts(table, _long(table) if table.has("vote") else _wide(table))


def _long(table: Table) -> ResultCells:
    keys = {role: table.find(role) for role in MEASURES if table.has(role)}
    if "value" not in keys:
        table.need("yes" if keys.keys() & {"yes", "no"} or table.reading.titles("yes") else "value")
        table.need("valid" if "valid" in keys else "no")
    region, vote = table.labels("region"), table.labels("vote")
    value, valid, eligible = _measure(table, keys, vote)
    table.refuse((vote.codes < 0) & ~np.isnan(value) & (region.codes >= 0), "the vote is not named.")
    rows = np.arange(len(table), dtype=np.int32)
    return ResultCells(rows, region, vote, value[:, None], valid, eligible, _has_counts(keys))


def _wide(table: Table) -> ResultCells:
    votes = _wide_columns(table)
    one_vote = Labels(np.zeros(len(table), np.int32), [""])
    measures = zip(*(_measure(table, keys, one_vote) for keys in votes.values()), strict=True)
    value, valid, eligible = (_joined(parts, len(table)) for parts in measures)
    assert value is not None
    if all(keys.get("value") and table.titles[keys["value"][0]] == vote for vote, keys in votes.items()):
        _refuse_parties(table, list(votes), value.reshape(len(votes), -1), valid)
    row = np.tile(np.arange(len(table), dtype=np.int32), len(votes))
    vote = Labels.tidied(np.repeat(np.arange(len(votes), dtype=np.int32), len(table)), votes)
    from_counts = all(map(_has_counts, votes.values()))
    return ResultCells(row, table.labels("region")[row], vote, value[:, None], valid, eligible, from_counts)


def _refuse_parties(table: Table, titles: list[str], columns: Array, valid: Array | None) -> None:
    """Parties' columns add up to the whole or, with small parties left out, to about as much everywhere."""
    sums = np.nansum(columns, 0)
    if table.reading.scale == "real":
        sums = (
            sums / np.where(valid[: len(sums)] > 0, valid[: len(sums)], np.nan)
            if valid is not None
            else sums * 0
        )
    voted = sums > 0
    if len(columns) < 2 or voted.sum() < _FEWEST_REGIONS or sums[voted].max() > 1.02:
        return
    apart = np.nan_to_num(columns[:, voted]).var(1).sum()
    complete = sums[voted].min() > 0.98
    offsetting = voted.sum() >= 10 and sums[voted].mean() > 0.7 and sums[voted].var() < apart / 2
    if apart > 1e-12 and (complete or offsetting):
        raise InputError(
            f'{table.name}: the columns "{titles[0]}" to "{titles[-1]}" add up as the parts of one vote do. '
            f'{AS_PARTIES} If they are separate votes, title them as in "{titles[0]}_value".'
        )


def _joined(parts: tuple[Array | None, ...], rows: int) -> Array | None:
    if all(part is None for part in parts):
        return None
    return np.concatenate([np.full(rows, np.nan) if part is None else part for part in parts])


def _wide_columns(table: Table) -> dict[str, dict[str, list[str]]]:
    """Each vote's columns: such as prop51_yes and prop51_no or, without any such, one column for each."""
    for role in ("vote", *MEASURES):
        if table.reading.titles(role):
            table.need(role)
    others = table.others(ROLES)
    votes: dict[str, dict[str, list[str]]] = {}
    for key in others:
        if title := _WIDE_TITLE.fullmatch(table.titles[key]):
            votes.setdefault(title[1] or title[4], {})[(title[2] or title[3]).lower()] = [key]
    if not any("yes" in keys or "value" in keys for keys in votes.values()):
        votes = {table.titles[key]: {"value": [key]} for key in others if not _is_remark(table, key)}
    for vote, keys in votes.items():
        if "value" not in keys and not ("yes" in keys and {"no", "valid"} & set(keys)):
            raise InputError(f'{table.name}: the vote "{vote}" needs both a yes and a no column.')
    if not votes:
        table.need("value")
    shared = {role: table.find(role) for role in ("valid", "eligible") if table.has(role)}
    return {vote: shared | keys for vote, keys in votes.items()}


def _is_remark(table: Table, key: str) -> bool:
    column = table.columns[key]
    if not pa.types.is_string(column.type) or pc.any(pc.match_substring_regex(column, r"\d")).as_py():
        return False
    if looks_numeric(table, key):  # nothing but blanks
        return False
    table.notes.append(Note(f'{table.name}, column "{table.titles[key]}"', "set aside: text, not a vote"))
    return True


def _has_counts(keys: dict[str, list[str]]) -> bool:
    return "yes" in keys and ("no" in keys or "valid" in keys)


def _measure(
    table: Table, keys: dict[str, list[str]], vote: Labels
) -> tuple[Array, Array | None, Array | None]:
    """The value, the valid votes and the eligible voters. Counts are preferred to a rounded share."""
    counts = {role: read_counts(table, summed) for role, summed in keys.items() if role != "value"}
    valid = counts.get("valid")
    if _has_counts(keys):
        if table.reading.scale == "real":
            raise InputError(f'{table.name} has yes and no counts, which give shares. Remove scale = "real".')
        yes, other = counts["yes"], "no" if "no" in keys else "valid"
        pair = " and ".join(f'"{table.titles[keys[role][0]]}"' for role in ("yes", other))
        # Beside the valid votes, an empty count is a side that was not on the ballot.
        lone = (
            np.isnan(yes) != np.isnan(counts[other])
            if other == "no"
            else np.isnan(counts[other]) & ~np.isnan(yes)
        )
        table.refuse(lone, f"only one of {pair} is given. Give both, or neither.")
        valid = yes + counts["no"] if other == "no" else counts["valid"]
        table.refuse(
            yes > valid, lambda row: f"{table.cell(keys['yes'][0], row)} is more than the valid votes."
        )
        value = np.divide(yes, valid, out=np.full(len(yes), np.nan), where=valid > 0)
    else:
        value = read_values(table, keys["value"][0], vote)
        if valid is not None:
            table.refuse(np.isnan(valid) & ~np.isnan(value), "the number of valid votes is empty.")
            value = np.where(valid > 0, value, np.nan)
    return value, valid, counts.get("eligible")
