"""Which regions are the sum of other regions.

An exact match can still be a coincidence: it must hold in most votes, and be either unlikely or one of a
whole layer of sums.
"""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.tables.matches import RowLayout, SumMatch, VoteRows, matches_in

_ODDS, _ODDS_IF_SUSPECT = 1000, 50  # against a coincidence, for a region to be set aside
_SHARE_ODDS = 4  # against a share agreeing by chance
_SPREAD = 0.05  # of a count among regions of one size, beyond its sampling noise
_MOST_LAYERS = 4
_FEWEST_PEERS, _ODDS_AMONG_PEERS = 3, 10


class Sum(NamedTuple):
    parts: Array  # regions
    always: bool  # whether it is a sum wherever it was looked at


def find_sums(ledgers: list[VoteRows], layout: RowLayout) -> dict[int, Sum]:
    """Level by level: with the districts' totals gone, a province's lies beside its towns."""
    found: dict[int, Sum] = {}
    whole = ledgers[0]
    while True:
        level = _level(ledgers, layout)
        if not level and len(found) >= _FEWEST_PEERS:
            # The small totals of a layer are among the rows that its large ones leave.
            covered = _covered(found, len(layout.group))
            rest = [ledger.where(~covered[ledger.region]) for ledger in ledgers]
            level = _level(rest, layout) or _only_parts_totals(whole, found, layout.may_be_total & ~covered)
        if not level:
            return found
        found |= level
        ledgers = [ledger.where(~np.isin(ledger.region, list(level))) for ledger in ledgers]


def _level(ledgers: list[VoteRows], layout: RowLayout) -> dict[int, Sum]:
    matches: dict[int, list[SumMatch]] = defaultdict(list)
    for ledger in ledgers:
        for match in matches_in(ledger, layout):
            matches[int(ledger.region[match.row])].append(match)
    return _convincing(matches, ledgers, layout)


def _covered(found: dict[int, Sum], regions: int) -> Array:
    """Whether each region is part of a total of the lowest level."""
    covered = np.zeros(regions, bool)
    for total in sorted(found.values(), key=lambda total: len(total.parts)):
        if not covered[total.parts].any() and not np.isin(total.parts, list(found)).any():
            covered[total.parts] = True
    return covered


def _only_parts_totals(ledger: VoteRows, found: dict[int, Sum], is_free: Array) -> dict[int, Sum]:
    """Among subtotals, a row that repeats its neighbour is one too, unless another covers them."""
    is_total = np.isin(ledger.region, list(found))
    twins = np.flatnonzero((ledger.hashes[1:] == ledger.hashes[:-1]) & ~is_total[1:] & ~is_total[:-1])
    totals, parts = ledger.region[twins], ledger.region[twins + 1]
    below = dict(pairwise(ledger.region.tolist()))
    if (
        sum(below.get(code, -1) in total.parts for code, total in found.items()) < 2
    ):  # totals follow their parts
        totals, parts = parts, totals
    pairs = zip(totals.tolist(), parts, strict=True)
    return {total: Sum(np.array([part]), True) for total, part in pairs if is_free[total]}


def _convincing(
    matches: dict[int, list[SumMatch]], ledgers: list[VoteRows], layout: RowLayout
) -> dict[int, Sum]:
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
    odds = {region: _log_odds(matches[region], layout.are_unknown) for region in steady}
    peers = [region for region in steady if odds[region][0] > np.log(_ODDS_AMONG_PEERS)]
    is_peer = set(peers if _are_peers([matches[region][0] for region in peers]) else ())
    return {
        region: total
        for region, total in steady.items()
        if layout.names_a_group[region] or region in is_peer or odds[region][0] > odds[region][1]
    }


def _are_peers(matches: list[SumMatch]) -> bool:
    """Whether several totals, none too likely by chance, count a good part of the votes and no row twice."""
    # The nation, which holds all the others, is no peer of theirs.
    matches = [
        match
        for match in matches
        if match.ledger is matches[0].ledger and 4 * match.ledger.size[match.row] < match.ledger.size.sum()
    ]
    if len(matches) < _FEWEST_PEERS:
        return False
    parts, size = np.concatenate([match.parts for match in matches]), matches[0].ledger.size
    return len(np.unique(parts)) == len(parts) and bool(5 * size[parts].sum() > size.sum())


def _are_a_layer(totals: list[int], ledgers: list[VoteRows]) -> bool:
    """Whether these rows together count every other row, once or at several levels."""
    votes = []
    for ledger in ledgers:
        is_total = np.isin(ledger.region, totals)
        if is_total.any():
            above, below = ledger.counts[is_total].sum(0), ledger.counts[~is_total].sum(0)
            covers = any(np.array_equal(above, layers * below) for layers in range(1, _MOST_LAYERS + 1))
            votes.append(covers and (~is_total).sum() >= 3)
    return 2 * sum(votes) > len(votes)


def _log_odds(matches: list[SumMatch], is_unknown: bool) -> tuple[float, float]:
    """Those against chance, and those needed, as every row that is as large had the same chance."""
    log_odds, seen = 0.0, set[int]()
    for ledger, row, parts, tries, is_group in matches:
        # A row before or after the group that it sums is suspect, unless all are multiples of one another.
        is_beside = is_group and not parts.min() < row < parts.max()
        is_suspect = is_unknown or (is_beside and np.linalg.matrix_rank(ledger.counts[parts]) > 1)
        # A figure that recurs, such as a fixed population, is evidence only once.
        figures = set((ledger.counts[row] // (1 if is_suspect else ledger.steps)).tolist()) - seen
        seen |= figures
        evidence = sum(np.log1p(np.sqrt(figure) + _SPREAD * figure) for figure in figures)
        log_odds += max(evidence + np.log(_SHARE_ODDS) * (ledger.shares is not None) - np.log(tries), 0)
    rivals = 1 if is_unknown else (ledger.size >= ledger.size[row]).sum()
    return log_odds, np.log(rivals * (_ODDS_IF_SUSPECT if is_suspect else _ODDS))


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
