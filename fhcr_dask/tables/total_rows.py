"""Rows that add other rows up, which must not become regions."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.cells import ResultCells
from fhcr_dask.tables.labels import Labels, fold, remembered
from fhcr_dask.tables.matches import ROUNDING, RowLayout, VoteRows
from fhcr_dask.tables.numbers import looks_numeric, read_numbers
from fhcr_dask.tables.spec import ROLES
from fhcr_dask.tables.sums import Sum, find_scattered_sums, find_sums
from fhcr_dask.tables.table import Table

_WORDS = r"(grand |sub-?)?tota(l|ls|le|li|ux|al)|sum|summe|(ins)?gesamt(ergebnis|summe)?"
_SHARES = r"percent(age)?s?|prozent|anteil|(in )?%"
TOTAL = re.compile(rf"(?i)({_WORDS}|{_SHARES})\W*|total[e:]? .*|.* totals?")
_FEWEST_PARTS, _MANY_PARTS = 3, 20
_UNLISTED = 0.03
_SAMPLED_VOTES, _MOST_VOTES = 6, 24
_MOST_SCATTERED, _MOST_FIGURES = 500, 160  # regions and their counts, for parts that lie anywhere


@remembered
def _is_total(name: str) -> bool:
    return bool(TOTAL.fullmatch(name))


def without_named_totals(table: Table, regions: Iterable[str] = ()) -> Table:
    """Drop the rows that call themselves a total, unless they are known `regions`, and the skipped."""
    if skipped := table.reading.skip_regions:
        table = table.without(table.labels("region").index_in(skipped) >= 0, "listed in skip_regions")
    blank, total = np.zeros((2, len(table)), bool)
    for key in table.need("region"):
        labels = table.column_labels(key)
        blank |= labels.codes < 0
        total |= labels.spread(map(_is_total, labels.names), False)
    if table.has("name"):  # as in a row "99, Total"
        names = table.labels("name")
        total |= names.spread(map(_is_total, names.names), False)
    if total.any():
        total &= table.labels("region").index_in([*regions, *table.reading.keep_regions]) < 0
    describing = [column for key, column in table.columns.items() if key not in table.find("vote")]
    for column in describing if blank.any() else ():
        if pa.types.is_string(column.type):
            named = pc.match_substring_regex(column.filter(blank), rf"^\s*(?:{TOTAL.pattern})\s*$")
            total[blank] |= pc.fill_null(named, False).to_numpy()
    return table.without(total, "a total")


class Known(NamedTuple):
    """What other tables say of the regions, in the order of the names of `cells.region`."""

    is_real: Array  # and so never a total
    group: Labels
    weight: Array | None = None


def without_sums(table: Table, cells: ResultCells, known: Known, are_returns: bool = False) -> ResultCells:
    """Drop the cells without a region, which must be sums, and the regions that are sums of others."""
    cells = _without_nameless(table, cells)
    names, weights = cells.region.names, known.weight
    if known.is_real.all() or not len(cells):
        return cells
    regions = cells.region.distinct
    may_be_total = ~known.is_real & (regions.index_in(table.reading.keep_regions) < 0)
    layout = _layout(table, cells, known.group, may_be_total, are_returns)
    if are_returns:
        is_group = may_be_total & (
            regions.index_in(name for name in known.group.names if not name.isdecimal()) >= 0
        )
        cells = cells.without(is_group[cells.region.codes], table, "the total of a group")
    cells = _without_nation(table, cells, may_be_total, weights)
    listed = len(cells)
    for size in _sizes(table, cells, weights):
        if not (ledgers := list(_ledgers(cells, size, _sampled_votes(cells)))):
            continue
        if sums := find_sums(ledgers, layout):
            cells = _without(table, cells, sums)
            break
    if not are_returns and cells.valid is not None and len(names) <= _MOST_SCATTERED:
        cells = _without(table, cells, find_scattered_sums(_by_region(cells), may_be_total))
    return cells if len(cells) == listed else _without_nation(table, cells, may_be_total, weights)


def _layout(table: Table, cells: ResultCells, groups: Labels, may: Array, unknown: bool) -> RowLayout:
    names = cells.region.names
    folded = [fold(name) for name in names]
    labels = groups.texts()
    keys = table.need("region")
    if table.has("group") or len(keys) > 1:
        own = table.labels("group") if table.has("group") else table.column_labels(keys[0])
        codes = np.full(len(names), -1)
        codes[cells.region.codes] = own.codes[cells.row]
        labels = np.where(labels == "", Labels(codes, own.names).texts(), labels)
    group = Labels.tidied(np.arange(len(names)), labels)
    group_names = set(map(fold, group.names + groups.names))
    # "Canton Bern" and "Bern" do, but beside a group "1" a region "1" says nothing.
    names_a_group = [
        not name.isdecimal() and (name in group_names or name.partition(" ")[2] in group_names)
        for name in folded
    ]
    return RowLayout(group.codes, np.argsort(np.argsort(folded)), may, np.array(names_a_group), unknown)


def _sampled_votes(cells: ResultCells) -> list[int]:
    """A few votes, and more until each region is in one of them."""
    last = len(cells.vote.names) - 1
    votes = np.unique(np.linspace(0, last, _SAMPLED_VOTES).astype(int)).tolist()
    if len(cells) < len(cells.region.names) * (last + 1) or not cells.given.all():
        a_vote = np.full(len(cells.region.names), -1)
        a_vote[cells.region.codes[cells.given]] = cells.vote.codes[cells.given]
        a_vote[cells.region.codes[cells.given & np.isin(cells.vote.codes, votes)]] = -1
        votes += pd.Series(a_vote[a_vote >= 0]).value_counts().index[:_MOST_VOTES].tolist()
    return votes


def _counts(cells: ResultCells, size: Array, items: Array) -> Array:
    """Items x what a total adds up exactly: the votes of each side, or else the size."""
    size = np.nan_to_num(size[items, None])
    if not cells.from_counts:
        return np.rint(size).astype(np.int64)
    counts = np.nan_to_num(cells.value[items]) * size
    return np.rint(counts if cells.parties else np.hstack([counts, size - counts])).astype(np.int64)


def _ledgers(cells: ResultCells, size: Array, votes: list[int]) -> Iterator[VoteRows]:
    items = np.flatnonzero(np.isin(cells.vote.codes, votes, kind="table"))
    items = items[cells.given[items] & (size[items] >= 1) & (size[items] < 2**40)]
    for vote in votes:
        if len(of_vote := items[cells.vote.codes[items] == vote]) > 1:
            shares = None if cells.from_counts else np.nan_to_num(cells.value[of_vote])
            yield VoteRows(cells.region.codes[of_vote], _counts(cells, size, of_vote), shares)


def _by_region(cells: ResultCells) -> Array:
    """Regions x the counts of the first votes."""
    assert cells.valid is not None
    items = np.flatnonzero(cells.given & (cells.vote.codes < _MOST_FIGURES) & (cells.valid < 2**40))
    counts = _counts(cells, cells.valid, items)[:, :20]
    table = np.zeros(
        (len(cells.region.names), min(len(cells.vote.names), _MOST_FIGURES), counts.shape[1]), int
    )
    table[cells.region.codes[items], cells.vote.codes[items]] = counts
    figures = table.reshape(len(table), -1)
    return figures[:, np.flatnonzero(figures.any(0))[:_MOST_FIGURES]]


def _without(table: Table, cells: ResultCells, sums: dict[int, Sum]) -> ResultCells:
    if not sums:
        return cells
    region, vote = cells.region.codes, cells.vote.codes
    is_total = np.isin(region, [code for code, total in sums.items() if total.always])
    for code, total in sums.items():
        if not total.always:  # a merged region stays in the votes that its parts have left
            is_total |= (region == code) & np.isin(vote, vote[cells.given & np.isin(region, total.parts)])
    first, *more = cells.region[is_total].used()
    which = f'"{first}" and {len(more):,} more are sums' if more else f'"{first}" is a sum'
    return cells.without(is_total, table, f"{which} of other rows")


def _without_nameless(table: Table, cells: ResultCells) -> ResultCells:
    def are_sums(which: Array) -> bool:
        return any(_adds_up(cells, size, which & cells.given, layers=True) for size in _sizes(table, cells))

    nameless = (cells.region.codes < 0) | (cells.vote.codes < 0)
    if len(keys := table.need("region")) > 1:  # a province's subtotal names no municipality
        partial = nameless | (table.column_labels(keys[-1]).codes < 0)[cells.row]
        nameless = partial if partial.any() and are_sums(partial) else nameless
    if not nameless.any():
        return cells
    if (cells.given & nameless).any() and not are_sums(nameless):
        table.refuse(cells.given & nameless, "it has a result but no region, and is not a total.", cells.row)
    given = cells.given & nameless
    return cells.without(given, table, "a total")[~nameless[~given]]


def _without_nation(
    table: Table, cells: ResultCells, may_be_total: Array, weights: Array | None
) -> ResultCells:
    """Drop the largest region if it is all the others together, give or take voters whom no row lists."""
    for size in _sizes(table, cells, weights):
        top = np.argmax(size == np.nanmax(size, initial=0))
        rest = np.nansum(size[cells.vote.codes == cells.vote.codes[top]]) - size[top]
        if may_be_total[cells.region.codes[top]] and np.isclose(size[top], rest, rtol=2 * _UNLISTED):
            largest = cells.region.codes == cells.region.codes[top]
            if _adds_up(cells, size, largest & cells.given, layers=False):
                return cells.without(
                    largest, table, f'"{cells.region.at(int(top))}" is the sum of the others'
                )
    return cells


def _sizes(table: Table, cells: ResultCells, weights: Array | None = None) -> list[Array]:
    """What a total would add up: the valid votes or, without them, any other column of numbers."""
    if not len(cells):
        return []
    if cells.valid is not None:
        return [cells.valid]
    sizes = [] if weights is None else [weights[cells.region.codes]]
    spare = table.others(ROLES) if table.has("vote") else []
    for key in table.find("weight") + table.find("eligible") + spare:
        with suppress(InputError):  # a column that is not used may hold anything
            if looks_numeric(table, key, quick=True):
                sizes.append(read_numbers(table, key, "count")[cells.row])
    return sizes


def _adds_up(cells: ResultCells, size: Array, whole: Array, layers: bool) -> bool:
    """Whether, in each of their votes, the marked cells have the size and the mean of all the others.

    With `layers` they may add up to a multiple, as a total with its subtotals does.
    """
    size = np.where(cells.given, np.nan_to_num(size), 0)
    side = (cells.vote.codes + 1) * 2 + whole

    def sums(weights: Array | None) -> Array:
        both = np.bincount(side, weights, 2 * len(cells.vote.names) + 2).reshape(-1, 2)
        return both[np.unique(cells.vote.codes[whole]) + 1].T

    of_parts, of_whole = sums(size)
    if not whole.any() or not (of_parts > 0).all() or not (of_whole > 0).all():
        return False
    times = np.maximum((of_whole / of_parts).round(), 1) if layers else 1
    parts = sums(cells.given)[0].min()
    # A total may count voters whom no row lists. Among many regions, none comes so close by chance.
    size_off, share_off = (_UNLISTED, ROUNDING) if parts >= _MANY_PARTS else (1e-6, 1e-9)
    if not (layers or parts >= _FEWEST_PARTS) or not np.allclose(of_whole, times * of_parts, rtol=size_off):
        return False
    share_off = share_off if cells.from_counts else ROUNDING
    amounts = (sums(size * np.nan_to_num(column)) for column in cells.value.T)
    return all(
        np.allclose(two / of_whole, one / of_parts, rtol=share_off, atol=share_off) for one, two in amounts
    )
