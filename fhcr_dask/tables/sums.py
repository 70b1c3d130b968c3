"""Finding the regions whose counts are the sum of other regions' counts.

Each row's counts are hashed linearly, so that the hash of a sum is the sum of the hashes. An exact match can
still be a coincidence: it must hold in most votes, and be either unlikely or part of a whole layer of sums.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array

ROUNDING = 0.006  # of a share given in whole percent
_ODDS, _ODDS_IF_UNKNOWN = 1000, 50  # against a coincidence, for a region to be set aside
_SHARE_ODDS = 4  # against a share agreeing by chance
_SPREAD = 0.05  # of a count among regions of one size, beyond its sampling noise
_SEARCH = 100_000  # rows x candidates, for parts that do not lie beside their total
_MOST_LAYERS = 4


@dataclass(frozen=True, eq=False)
class Ledger:
    """One vote's rows with votes in them, in the order of the file."""

    region: Array
    counts: Array  # rows x columns, whole
    shares: Array | None  # where the counts are only sizes

    def where(self, kept: Array) -> Self:
        shares = None if self.shares is None else self.shares[kept]
        return replace(self, region=self.region[kept], counts=self.counts[kept], shares=shares)

    @cached_property
    def size(self) -> Array:
        return self.counts.sum(1)

    @cached_property
    def hashes(self) -> Array:
        return self.counts @ (np.random.default_rng(0).integers(2**62, size=self.counts.shape[1]) | 1)

    @cached_property
    def steps(self) -> Array:
        """What each column's counts are multiples of. Round numbers coincide more easily."""
        return np.maximum(np.gcd.reduce(self.counts), 1)

    def adds_up(self, row: int, parts: Array) -> bool:
        if not np.array_equal(self.counts[parts].sum(0), self.counts[row]):
            return False
        if self.shares is None:
            return True
        mean = self.size[parts] @ self.shares[parts] / self.size[row]
        return bool((np.abs(mean - self.shares[row]) <= ROUNDING * np.maximum(np.abs(mean), 1)).all())


@dataclass(frozen=True, eq=False)
class Layout:
    """What is known of the regions, by their codes."""

    group: Array  # or -1
    rank: Array  # in the order of the ids
    may_be_total: Array
    names_a_group: Array
    are_unknown: bool  # whether the candidates are already suspect, as regions that the data lack are


class Match(NamedTuple):
    ledger: Ledger
    row: int
    parts: Array  # rows
    tries: float  # how many sets of rows had this chance


class Sum(NamedTuple):
    parts: Array  # regions
    always: bool  # whether it is a sum wherever it was looked at


def find_sums(ledgers: list[Ledger], layout: Layout) -> dict[int, Sum]:
    """Level by level: with the districts' totals gone, a province's lies beside its towns."""
    found: dict[int, Sum] = {}
    whole = ledgers[0]
    while True:
        matches: dict[int, list[Match]] = defaultdict(list)
        for ledger in ledgers:
            for match in _matches(ledger, layout):
                matches[int(ledger.region[match.row])].append(match)
        level = _convincing(matches, ledgers, layout)
        if not (level := level or _only_parts_totals(whole, found, layout)):
            return found
        found |= level
        ledgers = [ledger.where(~np.isin(ledger.region, list(level))) for ledger in ledgers]


def _only_parts_totals(ledger: Ledger, found: dict[int, Sum], layout: Layout) -> dict[int, Sum]:
    """Among subtotals, a row that repeats its neighbour is one too, if no other of its level has that row."""
    is_total = np.isin(ledger.region, list(found))
    if len(found) < 3:
        return {}
    twins = np.flatnonzero((ledger.hashes[1:] == ledger.hashes[:-1]) & ~is_total[1:] & ~is_total[:-1])
    totals, parts = ledger.region[twins], ledger.region[twins + 1]
    below = dict(pairwise(ledger.region.tolist()))
    if (
        sum(below.get(code, -1) in total.parts for code, total in found.items()) < 2
    ):  # totals follow their parts
        totals, parts = parts, totals
    covered = np.zeros(len(layout.group), bool)
    for total in sorted(found.values(), key=lambda total: len(total.parts)):
        if not covered[total.parts].any() and not np.isin(total.parts, list(found)).any():
            covered[total.parts] = True
    pairs = zip(totals.tolist(), parts, layout.may_be_total[totals] & ~covered[parts], strict=True)
    return {total: Sum(np.array([part]), True) for total, part, is_free in pairs if is_free}


def _matches(ledger: Ledger, layout: Layout) -> Iterator[Match]:
    """For each row the first set of rows that adds up to it, the likeliest kinds of set first."""
    candidates = np.flatnonzero(layout.may_be_total[ledger.region])
    orders = [np.arange(len(ledger.region)), np.argsort(layout.rank[ledger.region], kind="stable")]
    orders = orders[: 1 if np.array_equal(orders[0], orders[1]) else 2]
    largest = candidates[np.argsort(-ledger.size[candidates])[: max(_SEARCH // max(len(orders[0]), 1), 2)]]
    proposals = [
        _groups(ledger, candidates, layout.group[ledger.region]),
        *(_runs_beside(ledger, candidates, order) for order in orders),
        *(_runs_elsewhere(ledger, largest, order) for order in orders),
    ]
    matched = set()
    for match in (match for kind in proposals for match in kind):
        is_twin = len(match.parts) == 1
        is_suspect = layout.are_unknown or layout.names_a_group[ledger.region[match.row]]
        if is_twin and (not is_suspect or int(match.parts[0]) in matched):
            continue
        if match.row not in matched and len(match.parts) and ledger.adds_up(match.row, match.parts):
            matched.add(match.row)
            yield match


def _groups(ledger: Ledger, rows: Array, group: Array) -> Iterator[Match]:
    """All other rows, the rest of the row's own group, or another group."""
    sums = np.zeros(group.max(initial=0) + 2, np.int64)
    np.add.at(sums, group, ledger.hashes)
    everyone, hashes = np.arange(len(group)), ledger.hashes[rows]
    for row in rows[2 * hashes == sums.sum()]:
        yield Match(ledger, row, np.delete(everyone, row), 1)
    for row in rows[2 * hashes == sums[group[rows]]]:
        yield Match(ledger, row, np.flatnonzero((group == group[row]) & (everyone != row)), 1)
    for row in rows[np.isin(hashes, sums[:-1])]:
        if (other := np.argmax(sums == ledger.hashes[row])) != group[row]:
            yield Match(ledger, row, np.flatnonzero(group == other), 1)


def _runs_beside(ledger: Ledger, rows: Array, order: Array) -> Iterator[Match]:
    """The rows just above or just below."""
    sizes, hashes = (np.r_[0, figures[order].cumsum()] for figures in (ledger.size, ledger.hashes))
    places = np.sort(np.argsort(order)[rows])
    for near, sign in ((places, -1), (places + 1, 1)):
        far = np.searchsorted(sizes, sizes[near] + sign * ledger.size[order[places]]).clip(max=len(order))
        for at in np.flatnonzero(sign * (hashes[far] - hashes[near]) == ledger.hashes[order[places]]):
            start, end = sorted((near[at], far[at]))
            yield Match(ledger, order[places[at]], order[start:end], 2 + (end - start) / 5)


def _runs_elsewhere(ledger: Ledger, rows: Array, order: Array) -> Iterator[Match]:
    sizes, hashes = (np.r_[0, figures[order].cumsum()] for figures in (ledger.size, ledger.hashes))
    ends = np.searchsorted(sizes, sizes + ledger.size[rows, None]).clip(max=len(order))
    fits = hashes[ends] - hashes == ledger.hashes[rows, None]
    fits[np.arange(len(rows)), np.argsort(order)[rows]] = False  # the row itself
    for at in np.flatnonzero(fits.any(1)):
        for start in np.flatnonzero(fits[at])[:5]:
            parts = order[start : ends[at, start]]
            yield Match(ledger, rows[at], parts, len(order) * (1 + len(parts) / 10))


def _convincing(matches: dict[int, list[Match]], ledgers: list[Ledger], layout: Layout) -> dict[int, Sum]:
    if not matches:
        return {}
    present = np.zeros((len(layout.group), len(ledgers)), bool)
    for vote, ledger in enumerate(ledgers):
        present[ledger.region, vote] = True
    steady = {}
    for region, found in matches.items():
        parts = pd.unique(np.concatenate([match.ledger.region[match.parts] for match in found]))
        if 2 * len(found) > (present[region] & present[parts].any(0)).sum():
            steady[region] = Sum(parts, len(found) == present[region].sum())
    if steady and _are_a_layer(list(steady), ledgers):
        return steady
    return {
        region: total
        for region, total in steady.items()
        if layout.names_a_group[region] or _is_unlikely(matches[region], layout.are_unknown)
    }


def _are_a_layer(totals: list[int], ledgers: list[Ledger]) -> bool:
    """Whether these rows together count every other row, once or at several levels."""
    votes = []
    for ledger in ledgers:
        is_total = np.isin(ledger.region, totals)
        if is_total.any():
            above, below = ledger.counts[is_total].sum(0), ledger.counts[~is_total].sum(0)
            covers = any(np.array_equal(above, layers * below) for layers in range(1, _MOST_LAYERS + 1))
            votes.append(covers and (~is_total).sum() >= 3)
    return 2 * sum(votes) > len(votes)


def _is_unlikely(matches: list[Match], is_unknown: bool) -> bool:
    """Whether the odds against chance outweigh all the rows, at least as large, that had the same chance."""
    log_odds, seen = 0.0, set[int]()
    for ledger, row, _, tries in matches:
        # A figure that recurs, such as a fixed population, is evidence only once.
        figures = set((ledger.counts[row] // (1 if is_unknown else ledger.steps)).tolist()) - seen
        seen |= figures
        evidence = sum(np.log1p(np.sqrt(figure) + _SPREAD * figure) for figure in figures)
        log_odds += max(evidence + np.log(_SHARE_ODDS) * (ledger.shares is not None) - np.log(tries), 0)
    rivals = (ledger.size >= ledger.size[row]).sum()
    return bool(log_odds > np.log(_ODDS_IF_UNKNOWN if is_unknown else _ODDS * rivals))


def find_scattered_sums(counts: Array, may_be_total: Array) -> dict[int, Sum]:
    """Totals of rows that lie anywhere, from regions x the counts of many votes.

    With enough votes, the only non-negative weights that make a total from other rows are 1 for its parts.
    """
    found: dict[int, Sum] = {}
    size = counts.sum(1)
    if np.linalg.matrix_rank(counts) < 8:  # too few independent figures to rule chance out
        return found
    for region in np.flatnonzero(may_be_total)[np.argsort(-size[may_be_total])[:40]].tolist():
        smaller = np.flatnonzero((counts <= counts[region]).all(1) & (size < size[region]) & (size > 0))
        if len(smaller) < 2 or (counts[smaller].sum(0) < counts[region]).any():
            continue
        from scipy.optimize import nnls

        try:
            weights = nnls(counts[smaller].T.astype(float), counts[region].astype(float))[0]
        except RuntimeError:  # no convergence, and so no exact sum
            continue
        parts = smaller[weights > 0.5]
        if np.array_equal(counts[parts].sum(0), counts[region]):
            found[region] = Sum(parts, True)
    return found
