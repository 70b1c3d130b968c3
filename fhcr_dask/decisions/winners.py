"""Who comes first in the nation, in a group or in a region."""

from collections.abc import Callable

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import State
from fhcr_dask.core.prediction import DRAWS, Level
from fhcr_dask.core.totals import Results, Totals, doubt_sizes

TIED = 1e-12  # shares that differ by less are equal counts, added up in another order
NOBODY = -1
_DEVIATIONS, _ROWS_AT_ONCE = np.array([0, 0.9, 1.8, 2.6, 3.6]), 2000


def leaders(shares: Array) -> Array:
    """Marks the parties that no other beats, along the last axis. None where there are no votes."""
    return shares >= np.fmax.reduce(shares, -1, keepdims=True) - TIED


def sole_leader(shares: Array) -> Array:
    """The leader's place along the last axis; NOBODY in a tie, or where there are no votes."""
    is_leader = leaders(shares)
    return np.where(is_leader.sum(-1) == 1, is_leader.argmax(-1), NOBODY)


def shifted(results: Results, shift: Callable[[Level], Array]) -> Results:
    return lambda level: results(level)._replace(value=results(level).value + shift(level))


def may_grow(totals: Totals) -> Array:
    """The places that are open, or that the method expects to report more."""
    return totals.count.is_open | totals.ledger.out.any(1)


def _doubted(totals: Totals) -> Array:
    """Places x parties."""
    is_doubted = np.zeros(totals.count.values.shape, bool)
    for doubt in totals.doubts:
        is_doubted |= doubt.change != 0
    return is_doubted


def region_leaders(totals: Totals, shift: Array | None = None) -> Array:
    """Draws x places: who leads in `totals.draws("regions")`, with `shift` (places x parties) added.

    It takes one party at a time, where it stands, since each copy of those draws would take gigabytes.
    """
    assert totals.prediction.uncertainty is not None
    total, ledger, is_doubted = totals.at("regions"), totals.ledger, _doubted(totals)
    shift = np.zeros(is_doubted.shape) if shift is None else shift
    leader = np.repeat((total.estimate + shift).argmax(1).astype(np.int16)[:, None], DRAWS, 1)
    is_unsure = (may_grow(totals) | is_doubted.any(1)) & (total.weight[:, 0] > 0)
    if not is_unsure.any():
        return leader.T
    drawn = totals.prediction.uncertainty.draws("regions", total.open_mean)
    open_shares = np.broadcast_to(drawn.value, (DRAWS, *shift.shape)).T
    turnout = np.broadcast_to(drawn.turnout, (DRAWS, *shift.shape))[..., 0].T
    # In parts of the place's expected votes, which leaves the order of the parties as it is.
    part_out = np.multiply(turnout, total.part_out[:, :1], dtype=np.float32, order="C")
    counted = ledger.amount / np.where(is_unsure[:, None], total.weight, 1) + shift
    highest = np.full(leader.shape, -np.inf, np.float32)
    sizes = doubt_sizes(totals.doubts) if totals.doubts else np.empty((DRAWS, 0))
    for party, stands in enumerate(((total.estimate > 0) | is_doubted).T):
        rows = np.flatnonzero(stands & is_unsure)
        shares = open_shares[party][rows] * part_out[rows]
        shares += counted[rows, party, None].astype(shares.dtype)
        if (moved := is_doubted[rows, party]).any():
            changes = np.stack([doubt.change[rows[moved], party] for doubt in totals.doubts], 1)
            shares[moved] += changes @ sizes.T
        so_far = highest[rows]
        leader[rows] = np.where(shares > so_far, np.int16(party), leader[rows])
        highest[rows] = np.maximum(shares, so_far, out=so_far)
    return leader.T


def first_chances(totals: Totals, level: Level) -> Array:
    """Sums x parties: the chance of coming first. Those who tie share it. NaN where there are no votes."""
    return totals.once(_first_chances, level)


def _first_chances(totals: Totals, level: Level) -> Array:
    is_leader = leaders(totals.at(level).estimate)
    with np.errstate(invalid="ignore"):
        chances = is_leader / is_leader.sum(1, keepdims=True)
    count, is_doubted = totals.count, np.asarray(_doubted(totals).any(1))
    rows = np.flatnonzero((totals.at(level).places(may_grow(totals) | is_doubted) > 0) & is_leader.any(1))
    if level != "regions":
        chances[rows] = _share_of_draws(totals.draws(level).value)[rows]
        return chances
    # Regions are too many to draw. The method's own chances know of no count, doubt or newcomer.
    leads = getattr(totals.prediction.uncertainty, "leads", None)
    is_plain = (count.state[rows] == State.OPEN) & ~is_doubted[rows] & (rows < count.n_regions)
    if leads is not None and is_plain.any():
        chances[rows[is_plain]] = leads(rows[is_plain])
        rows = rows[~is_plain]
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        chances[some] = _from_quantiles(totals, some)
    return chances


def _share_of_draws(shares: Array) -> Array:
    n_draws, n_sums, n_parties = shares.shape
    cells = shares.argmax(2) + n_parties * np.arange(n_sums)
    return np.bincount(cells.ravel(), minlength=n_sums * n_parties).reshape(n_sums, n_parties) / n_draws


def _from_quantiles(totals: Totals, rows: Array) -> Array:
    """Each party's odds of passing the favourite, were that to fall as far as it rises.

    This is exact for two parties, and cautious for more.
    """
    from scipy.special import ndtr

    quantiles = totals.region_quantiles(ndtr(np.r_[-_DEVIATIONS[:0:-1], _DEVIATIONS]), rows)
    rising, falling = quantiles[len(_DEVIATIONS) - 1 :], quantiles[len(_DEVIATIONS) - 1 :: -1]
    favourite = rising[0].argmax(1)
    margins = rising - falling[:, np.arange(len(rows)), favourite, None]
    # How far out the margin reaches zero: each step counts by the part of it that lies below.
    below = np.clip(-margins[:-1] / np.maximum(np.diff(margins, axis=0), TIED), 0, 1)
    passes = ndtr(-np.tensordot(np.diff(_DEVIATIONS), below, 1))
    odds = passes / (1 - passes) * ((margins[-1] >= -TIED) & (rising[-1] > 0))
    return odds / odds.sum(1, keepdims=True)
