"""Sets of rows that add up to another row.

Each row's counts are hashed linearly, so that the hash of a sum is the sum of the hashes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fhcr_dask.core.arrays import Array

ROUNDING = 0.006  # of a share given in whole percent
_SEARCH = 100_000  # rows x candidates, for parts that do not lie beside their total


@dataclass(frozen=True, eq=False)
class VoteRows:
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
class RowLayout:
    """What is known of the regions, by their codes."""

    group: Array  # or -1
    rank: Array  # in the order of the ids
    may_be_total: Array
    names_a_group: Array
    are_unknown: bool  # whether the candidates are already suspect, as regions that the data lack are


class SumMatch(NamedTuple):
    ledger: VoteRows
    row: int
    parts: Array  # rows
    tries: float  # how many sets of rows had this chance
    is_group: bool = False


def matches_in(ledger: VoteRows, layout: RowLayout) -> Iterator[SumMatch]:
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


def _groups(ledger: VoteRows, rows: Array, group: Array) -> Iterator[SumMatch]:
    """All other rows, the rest of the row's own group, or another group."""
    sums = np.zeros(group.max(initial=0) + 2, np.int64)
    np.add.at(sums, group, ledger.hashes)
    everyone, hashes = np.arange(len(group)), ledger.hashes[rows]
    for row in rows[2 * hashes == sums.sum()]:
        yield SumMatch(ledger, row, np.delete(everyone, row), 1)
    for row in rows[2 * hashes == sums[group[rows]]]:
        yield SumMatch(
            ledger, row, np.flatnonzero((group == group[row]) & (everyone != row)), 1, group[row] >= 0
        )
    for row in rows[np.isin(hashes, sums[:-1])]:
        if (other := np.argmax(sums == ledger.hashes[row])) != group[row]:
            yield SumMatch(ledger, row, np.flatnonzero(group == other), 1, True)


def _runs_beside(ledger: VoteRows, rows: Array, order: Array) -> Iterator[SumMatch]:
    """The rows just above or just below."""
    sizes, hashes = (np.r_[0, figures[order].cumsum()] for figures in (ledger.size, ledger.hashes))
    places = np.sort(np.argsort(order)[rows])
    for near, sign in ((places, -1), (places + 1, 1)):
        far = np.searchsorted(sizes, sizes[near] + sign * ledger.size[order[places]]).clip(max=len(order))
        for at in np.flatnonzero(sign * (hashes[far] - hashes[near]) == ledger.hashes[order[places]]):
            start, end = sorted((near[at], far[at]))
            yield SumMatch(ledger, order[places[at]], order[start:end], 2 + (end - start) / 5)


def _runs_elsewhere(ledger: VoteRows, rows: Array, order: Array) -> Iterator[SumMatch]:
    sizes, hashes = (np.r_[0, figures[order].cumsum()] for figures in (ledger.size, ledger.hashes))
    ends = np.searchsorted(sizes, sizes + ledger.size[rows, None]).clip(max=len(order))
    fits = hashes[ends] - hashes == ledger.hashes[rows, None]
    fits[np.arange(len(rows)), np.argsort(order)[rows]] = False  # the row itself
    for at in np.flatnonzero(fits.any(1)):
        for start in np.flatnonzero(fits[at])[:5]:
            parts = order[start : ends[at, start]]
            yield SumMatch(ledger, rows[at], parts, len(order) * (1 + len(parts) / 10))
