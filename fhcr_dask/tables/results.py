"""A table of results, long or wide, as one list of cells."""

import re
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.files import Source, read_table
from fhcr_dask.tables.labels import Labels
from fhcr_dask.tables.numbers import contains, looks_numeric, read_numbers
from fhcr_dask.tables.spec import ROLES, Reading
from fhcr_dask.tables.table import Note, Table
from fhcr_dask.tables.total_rows import without_named_totals

MEASURES = ("value", "yes", "no", "valid", "eligible")
_WIDE_TITLE = re.compile(rf"(?i)(.+?)[ _.:-]+({'|'.join(MEASURES)})|({'|'.join(MEASURES)})[ _.:-]+(.+)")
_ENOUGH_TO_TELL = 10  # regions in a vote, to tell fractions from small percentages


@dataclass(frozen=True, eq=False)
class ResultCells:
    """One item for each region and vote that the table mentions. Shares are fractions."""

    row: Array  # its place in the table
    region: Labels
    vote: Labels
    value: Array  # NaN if it is missing, or no votes were cast
    valid: Array | None
    eligible: Array | None

    def __getitem__(self, items: Array) -> Self:
        parts = {item.name: getattr(self, item.name) for item in fields(self)}
        return replace(self, **{name: part[items] for name, part in parts.items() if part is not None})


def read_results(source: Source, reading: Reading) -> Table:
    """A file of results. One that holds a single vote, and so has no column for it, is named after it."""
    table = without_named_totals(read_table(source, reading, ["region"]))
    if not table.has("vote") and (table.has("value") or table.has("yes") or table.has("no")):
        if reading.titles("vote") or "vote" in table.columns:
            table.need("vote")
        file, _, sheet = Path(table.name).name.partition("#")
        vote = sheet or re.sub(r"(?i)(\.[a-z]+)+$", "", file)
        table.columns["vote"], table.titles["vote"] = pa.chunked_array([pa.repeat(vote, len(table))]), "vote"
    return table


def read_cells(table: Table) -> ResultCells:
    region = table.labels("region")
    if table.has("vote"):
        keys = {role: table.find(role)[0] for role in MEASURES if table.has(role)}
        if "value" not in keys:
            table.need("yes" if keys.keys() & {"yes", "no"} or table.reading.titles("yes") else "value")
            table.need("valid" if "valid" in keys else "no")
        vote = table.labels("vote")
        cells = ResultCells(np.arange(len(table), dtype=np.int32), region, vote, *_measure(table, keys, vote))
        table.refuse(
            (vote.codes < 0) & ~np.isnan(cells.value) & (region.codes >= 0), "the vote is not named."
        )
        return cells
    votes = _wide_columns(table)
    one_vote = Labels(np.zeros(len(table), np.int32), [""])
    measures = zip(*(_measure(table, keys, one_vote) for keys in votes.values()), strict=True)
    value, valid, eligible = (_joined(parts, len(table)) for parts in measures)
    assert value is not None
    row = np.tile(np.arange(len(table), dtype=np.int32), len(votes))
    vote = Labels.tidied(np.repeat(np.arange(len(votes), dtype=np.int32), len(table)), votes)
    return ResultCells(row, region[row], vote, value, valid, eligible)


def _joined(parts: tuple[Array | None, ...], rows: int) -> Array | None:
    if all(part is None for part in parts):
        return None
    return np.concatenate([np.full(rows, np.nan) if part is None else part for part in parts])


def _wide_columns(table: Table) -> dict[str, dict[str, str]]:
    """Each vote's columns: such as prop51_yes and prop51_no or, without any such, one column for each."""
    for role in ("vote", *MEASURES):
        if table.reading.titles(role):
            table.need(role)
    others = table.others(ROLES)
    votes: dict[str, dict[str, str]] = {}
    for key in others:
        if title := _WIDE_TITLE.fullmatch(table.titles[key]):
            votes.setdefault(title[1] or title[4], {})[(title[2] or title[3]).lower()] = key
    if not any("yes" in keys or "value" in keys for keys in votes.values()):
        votes = {table.titles[key]: {"value": key} for key in others if not _is_remark(table, key)}
    for vote, keys in votes.items():
        if "value" not in keys and not ("yes" in keys and {"no", "valid"} & set(keys)):
            raise InputError(f'{table.name}: the vote "{vote}" needs both a yes and a no column.')
    if not votes:
        table.need("value")
    shared = {role: table.find(role)[0] for role in ("valid", "eligible") if table.has(role)}
    return {vote: shared | keys for vote, keys in votes.items()}


def _is_remark(table: Table, key: str) -> bool:
    column = table.columns[key]
    if not pa.types.is_string(column.type) or pc.any(pc.match_substring_regex(column, r"\d")).as_py():
        return False
    if looks_numeric(table, key):  # nothing but blanks
        return False
    table.notes.append(Note(f'{table.name}, column "{table.titles[key]}"', "set aside: text, not a vote"))
    return True


def _measure(table: Table, keys: dict[str, str], vote: Labels) -> tuple[Array, Array | None, Array | None]:
    """The value, the valid votes and the eligible voters. Counts are preferred to a rounded share."""
    counts = {role: _read_counts(table, key) for role, key in keys.items() if role != "value"}
    yes, no, valid = counts.get("yes"), counts.get("no"), counts.get("valid")
    if yes is not None and (other := valid if no is None else no) is not None:
        if table.reading.scale == "real":
            raise InputError(f'{table.name} has yes and no counts, which give shares. Remove scale = "real".')
        pair = " and ".join(
            f'"{table.titles[keys[role]]}"' for role in ("yes", "valid" if no is None else "no")
        )
        table.refuse(np.isnan(yes) != np.isnan(other), f"only one of {pair} is given. Give both, or neither.")
        valid = other if no is None else yes + no
        table.refuse(yes > valid, lambda row: f"{table.cell(keys['yes'], row)} is more than the valid votes.")
        value = np.divide(yes, valid, out=np.full(len(yes), np.nan), where=valid > 0)
    else:
        value = read_values(table, keys["value"], vote)
        if valid is not None:
            table.refuse(np.isnan(valid) & ~np.isnan(value), "the number of valid votes is empty.")
            value = np.where(valid > 0, value, np.nan)
    return value, valid, counts.get("eligible")


def _read_counts(table: Table, key: str) -> Array:
    counts = read_numbers(table, key, "count")
    table.refuse(counts < 0, lambda row: f"{table.cell(key, row)} is negative. Leave a missing count empty.")
    return counts


def read_values(table: Table, key: str, vote: Labels | None = None) -> Array:
    """A column on the user's scale, with shares turned into fractions."""
    scale = table.reading.scale
    if scale == "real":
        return read_numbers(table, key)
    values = read_numbers(table, key, "small")
    marked = contains(table.columns[key], "%")
    top = 100 if scale == "percent" or marked else 1
    table.refuse(
        (values < 0) | (values > top),
        lambda row: (
            f"{table.cell(key, row)} is not a share from 0 to {top}. "
            + ('For percentages, set scale = "percent".' if 1 < values[row] <= 100 else _other_scales(table))
        ),
    )
    if top == 100 and not marked:
        table.refuse(
            _look_like_fractions(values, vote),
            lambda row: (
                f"{table.cell(key, row)} looks like a fraction, as no value of its vote is above 1, but the "
                'scale is percent. Set scale = "fraction" under [data], or write small percentages with %.'
            ),
        )
    return values / top


def _other_scales(table: Table) -> str:
    wide = "" if table.has("vote") else " As there is no vote column, every other column is read as a vote."
    return f'For a quantity that is not a share, set scale = "real".{wide}'


def _look_like_fractions(values: Array, vote: Labels | None) -> Array:
    small = (values > 0) & (values <= 1)
    if vote is None or not (values > 1).any() or not small.any():
        return small & ~(values > 1).any()
    small_ones, large_ones = (
        np.bincount(vote.codes[which] + 1, minlength=len(vote.names) + 1) for which in (small, values > 1)
    )
    return small & ((small_ones >= _ENOUGH_TO_TELL) & (large_ones == 0))[vote.codes + 1]


def refuse_repeated_cells(table: Table, regions: Array, rows: Array, region: Labels, vote: Labels) -> None:
    """Refuse a second item for the same vote and the same number in `regions`."""
    cure = " If two regions share a name, map region to several columns."
    if not table.has("vote"):
        cure += ' If a column names the vote, map it: vote = "its title".'
    keys = regions * np.int64(len(vote.names)) + vote.codes
    table.refuse_repeats(keys, rows, lambda item: f'"{region.at(item)}" in vote "{vote.at(item)}"', cure)
