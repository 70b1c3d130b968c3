"""Sharing seats by votes, for many draws at once and with no loop over seats.

The last axis of `votes` holds the claimants, and `seats` has the other axes. Of equal claims the first wins.
Where nobody has a vote, no seat is filled.
"""

import numpy as np

from fhcr_dask.core.arrays import Array

# Keeps the first guess off the round numbers at which rounding error could part two equal claims.
_OFF_ROUND = np.pi / 1000


def most_votes(votes: Array, seats: Array) -> Array:
    """The leader takes all."""
    leader = votes.argmax(-1)[..., None]
    has_votes = np.take_along_axis(votes, leader, -1) > 0
    won = np.zeros(votes.shape, int)
    np.put_along_axis(won, leader, np.asarray(seats)[..., None] * has_votes, -1)
    return won


def highest_averages(votes: Array, seats: Array, offset: float, first: float | None = None) -> Array:
    """A party with n seats claims the next with votes / (n + offset), and its first with votes / first.

    D'Hondt's offset is 1 and Sainte-Laguë's 0.5. This is Pukelsheim's jump and step: one common divisor comes
    within a few seats of the result, and those few are then given or taken one by one.
    """
    shape, first = votes.shape, offset if first is None else first
    votes, seats = _as_rows(votes, seats)
    multiplier = seats + np.count_nonzero(votes, 1) * (offset - 0.5) + _OFF_ROUND
    scaled = votes * (multiplier / np.maximum(votes.sum(1), 1e-30))[:, None]
    won = np.maximum(scaled + (1 - offset), 1).astype(int) * (scaled >= first)
    excess = won.sum(1) - seats

    def claims(rows: Array, held: Array) -> Array:
        return votes[rows] / np.where(held > 0, held + offset, first)

    while len(rows := np.flatnonzero(excess < 0)):
        won[rows, claims(rows, won[rows]).argmax(1)] += 1
        excess[rows] += 1
    while len(rows := np.flatnonzero(excess > 0)):
        last_claims = np.where(won[rows] > 0, claims(rows, won[rows] - 1), np.inf)
        won[rows, shape[-1] - 1 - last_claims[:, ::-1].argmin(1)] -= 1
        excess[rows] -= 1
    return won.reshape(shape)


def whole_quotas(votes: Array, seats: Array, quota: Array) -> tuple[Array, Array]:
    """A seat for each whole quota, and the votes that remain.

    If that gives too many seats, those with the smallest remainders give one back each.
    """
    _check(votes, seats)
    quota = np.where(quota > 0, quota, 1)[..., None]
    won = (votes / quota).astype(int)
    remainders = votes - won * quota
    while (is_over := (excess := won.sum(-1) - seats) > 0).any():
        # Reversed, so that of equal remainders the last gives way.
        smallest = _best(-remainders[is_over][:, ::-1], won[is_over][:, ::-1] > 0, excess[is_over])
        won[is_over] -= smallest[:, ::-1]
    return won, votes - won * quota


def largest_remainders(votes: Array, seats: Array, quota: Array | None = None) -> Array:
    """Whole quotas first, then a seat each for the largest remainders. Hare's quota is the default."""
    shape = votes.shape
    votes, seats = _as_rows(votes, seats)
    if quota is None:  # votes / seats, multiplied out so that equal remainders stay exactly equal
        votes, quota = votes * seats[:, None], votes.sum(1)
    won, remainders = whole_quotas(votes, seats, np.reshape(quota, -1))
    while (left := seats - won.sum(1)).any():
        won += _best(remainders, votes > 0, left)
    return won.reshape(shape)


def _check(votes: Array, seats: Array) -> None:
    """A plug-in's slip would otherwise keep a loop from ending."""
    if not (np.min(seats) >= 0 and np.all(seats % 1 == 0) and votes.min() >= 0 and np.isfinite(votes.max())):
        raise ValueError("seats must be whole and votes finite, and neither may be negative")


def _as_rows(votes: Array, seats: Array) -> tuple[Array, Array]:
    _check(votes, seats)
    rows = votes.reshape(-1, votes.shape[-1])
    return rows, np.broadcast_to(seats, votes.shape[:-1]).ravel() * rows.any(1)


def _best(claims: Array, eligible: Array, how_many: Array) -> Array:
    """Marks the highest claims of each row."""
    ranking = np.argsort(np.where(eligible, -claims, np.inf), axis=1, kind="stable")
    chosen = np.empty(claims.shape, bool)
    np.put_along_axis(chosen, ranking, np.arange(claims.shape[1]) < how_many[:, None], 1)
    return chosen & eligible
