"""The totals of a screened count, with all that may be wrong with it or is not known of it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import Count, State
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.prediction import Level
from fhcr_dask.core.totals import Doubt, Totals
from fhcr_dask.counting.flags import SWAPPED, UNKNOWN, UNUSUAL
from fhcr_dask.counting.screened import Screened

# Neither reading of a flagged return gets less, so that a 90% interval holds both.
_LEAST_CHANCE = 0.2
_WORTH_WEIGHING = 0.05  # the chance of a swap, in a return that is not flagged
_MOST_DOUBTS = 24  # of single returns; the smaller ones share one more
_FEW_RETURNS = 50  # among which a single one still sways the forecast of the others
_MATERIAL = 0.001  # of the national share
_PAST_VOTES, _FEATURES_MATTER_BELOW = 24, 200  # the second in known regions
_NEWCOMER_SPREAD = 0.12  # of the share of an open region that the data lack, around its group's


def doubted_totals(training: Training, method: Method, screened: Screened) -> Totals:
    """The open regions are predicted from the likeliest reading of the returns, which count as reported.

    A complete count keeps its doubts only if they matter, and then it is not final.
    """
    count, found = screened.count, screened.screening
    is_swapped = (found.flag == SWAPPED)[:, None]
    likeliest = replace(count, values=np.where(is_swapped, found.if_swapped, count.values))
    plain = Totals(training, count, training.predict(method, likeliest.evidence))
    if not count.is_open.any():
        doubts = [*_of_returns(screened, plain, flagged_only=True), *_of_newcomers(screened, plain)]
        matter = not screened.is_confirmed and ((found.flag == UNKNOWN).any() or _matter(doubts, plain))
        return Totals(training, count, plain.prediction, doubts) if matter else plain
    doubts = [
        *_of_returns(screened, plain, flagged_only=False),
        *_of_the_reading(training, method, screened, plain),
        *_of_features(training, method, screened.features, likeliest, plain),
        *_of_partial_counts(plain),
        *_of_the_ballot(screened, plain),
        *_of_newcomers(screened, plain),
    ]
    return Totals(training, count, plain.prediction, doubts) if doubts else plain


def _of_returns(screened: Screened, totals: Totals, flagged_only: bool) -> Iterator[Doubt]:
    """That a return, or a group's, is mistaken."""
    found, count = screened.screening, screened.count
    is_unusual, is_swapped = found.flag == UNUSUAL, found.flag == SWAPPED
    change = np.nan_to_num(np.where(is_unusual[:, None], found.expected, found.if_swapped) - count.values)
    chance = np.where(is_swapped, 1, np.where(is_unusual, 0.5, found.swap_chance))
    is_doubted = (is_swapped | is_unusual) if flagged_only else chance > _WORTH_WEIGHING
    is_doubted &= count.state == State.COMPLETE

    def doubt(which: Array) -> Doubt:
        return Doubt(
            change * which[:, None], float(np.clip(chance[which].mean(), _LEAST_CHANCE, 1 - _LEAST_CHANCE))
        )

    for group in found.swapped_groups:
        if (inside := is_doubted & is_swapped & (count.group == group)).any():
            yield doubt(inside)
            is_doubted &= ~inside
    rows, places = np.flatnonzero(is_doubted), np.arange(len(change))
    rows = rows[np.argsort(-totals.ledger.counted[rows, 0] * np.abs(change[rows]).max(1), kind="stable")]
    yield from (doubt(places == row) for row in rows[:_MOST_DOUBTS])
    if len(rows) > _MOST_DOUBTS:
        yield doubt(np.isin(places, rows[_MOST_DOUBTS:]))


def _of_the_reading(
    training: Training, method: Method, screened: Screened, totals: Totals
) -> Iterator[Doubt]:
    """That the flagged returns are right after all, which would move the open regions too."""
    found, count = screened.screening, screened.count
    sway = found.swapped_groups or len(count.evidence.known) < _FEW_RETURNS
    if sway and np.isin(found.flag, [SWAPPED, UNUSUAL]).any():
        as_reported = training.predict(method, replace(count, distrusted=None).evidence)
        yield Doubt(_moved(totals, as_reported.mean), _LEAST_CHANCE)


def _moved(totals: Totals, mean: Array) -> Array:
    """How the final values would change under this prediction in place of the method's."""
    ledger, change = totals.ledger, np.zeros((len(totals.open_mean), mean.shape[1]))
    change[: len(mean)] = mean - totals.prediction.mean
    return change * np.divide(
        ledger.out, ledger.counted + ledger.out, np.zeros(ledger.out.shape), where=ledger.out > 0
    )


def _of_features(
    training: Training, method: Method, given: Array, count: Count, totals: Totals
) -> Iterator[Doubt]:
    """How the open regions would move, had the missing features been those of recent votes."""
    missing = np.isnan(given)
    if not missing.any() or count.ballot is not None or len(count.evidence.known) >= _FEATURES_MATTER_BELOW:
        return
    features = np.where(missing, training.panel.vote_features[-_PAST_VOTES:], count.vote_features)
    cells = {name: getattr(count, name) for name in ("values", "valid", "eligible")}
    repeated = {name: cell.repeat(len(features), 1) for name, cell in cells.items() if cell is not None}
    varied = training.predict(
        method, replace(count, vote_features=features, earlier=None, **repeated).evidence
    )
    changes = _moved(totals, varied.mean) / np.sqrt(len(features))
    yield from (Doubt(change[:, None]) for change in changes.T)


def _of_partial_counts(totals: Totals) -> Iterator[Doubt]:
    """For a method that ignores them: that early votes lean, and those regions end as predicted."""
    is_partial = totals.count.state == State.PARTIAL
    if totals.prediction.out is None and is_partial.any():
        yield Doubt(
            np.where(is_partial[:, None], totals.open_mean - totals.final_values(totals.open_mean), 0)
        )


def _of_the_ballot(screened: Screened, totals: Totals) -> Iterator[Doubt]:
    """That parties which are new to the regions seen so far do not stand in the others."""
    if (is_guessed := screened.places.is_guessed) is not None and is_guessed.any():
        without = totals.outcome.possible(totals.prediction.mean * ~is_guessed)
        yield Doubt(_moved(totals, without), _LEAST_CHANCE)


def _of_newcomers(screened: Screened, totals: Totals) -> Iterator[Doubt]:
    """That those still open differ from their groups, and that the others repeat known regions."""
    count = totals.count
    is_new = np.arange(len(count.state)) >= count.n_regions
    if (is_awaited := is_new & count.is_open).any():
        direction = (
            np.ones(1) if count.ballot is None else _between_leaders(totals.open_mean[is_awaited].mean(0))
        )
        yield Doubt(_NEWCOMER_SPREAD * is_awaited[:, None] * direction)
    may_repeat = (count.is_open & ~screened.places.is_listed).any() | (screened.screening.flag == UNKNOWN)
    if (counted_twice := is_new & count.has_votes & may_repeat).any():
        weights, values = totals.ledger.counted + totals.ledger.out, totals.final_values(totals.open_mean)
        others = np.average(np.nan_to_num(values), 0, weights[:, 0] * ~counted_twice)
        yield Doubt(np.where(counted_twice[:, None], others - count.values, 0), 0.5)


def _between_leaders(shares: Array) -> Array:
    direction, leaders = np.zeros(len(shares)), np.argsort(-shares)[:2]
    direction[leaders] = [1, -1][: len(leaders)]
    return direction


def _matter(doubts: list[Doubt], totals: Totals) -> bool:
    """Whether they could move the nation visibly, or change who leads in it or in a group."""

    def overturned(level: Level, doubt: Doubt) -> bool:
        total = totals.at(level)
        before, after = np.nan_to_num([total.estimate, total.estimate + total.moved_by(doubt)])
        if level == "nation" and np.abs(after - before).max() >= _MATERIAL * max(np.abs(before).max(), 1):
            return True
        if totals.count.ballot is not None:
            return bool((before.argmax(1) != after.argmax(1)).any())
        return totals.outcome.is_bounded and bool(((before > 0.5) != (after > 0.5)).any())

    return any(overturned(level, doubt) for doubt in doubts for level in ("nation", "groups"))
