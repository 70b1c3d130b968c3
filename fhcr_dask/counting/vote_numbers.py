"""Whether a region has reported about as many votes as it will cast."""

from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.method import Training
from fhcr_dask.core.turnout import usual_turnout
from fhcr_dask.counting.places import Places

# All but the first are of the logarithm of a region's votes over those expected.
_BEYOND = 5.5  # deviations
_SHORT, _FAR_OFF = np.log(0.75), np.log(3)
_HIGH_BEYOND, _HIGH = 4.0, np.log(1.5)
_PRIOR_SPREAD, _WIDEST_SPREAD, _LEVEL_SPREAD = 0.08, 0.14, 0.3
_BELOW_RECORD, _LONG_HISTORY = 0.4, 10  # with so many votes, turnout may fall this far below its record low
_RECENT = 40  # votes
# In full counts of five countries, the regions that looked wrong were off by at most this much of the nation.
_NATURAL_GAP, _MANY_REGIONS = 0.005, 3000


@dataclass(frozen=True, eq=False)
class VoteNumbers:
    """For each place. Without counts in the history and in its return, nothing is expected of it."""

    valid: Array
    expected: Array
    spread: Array  # of `excess`

    @property
    def excess(self) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.valid / self.expected)

    @property
    def is_short(self) -> Array:
        return self.excess < np.minimum(-_BEYOND * self.spread, _SHORT)

    @property
    def is_inflated(self) -> Array:
        return self.excess > np.maximum(_BEYOND * self.spread, _FAR_OFF)

    @property
    def is_high(self) -> Array:
        return self.excess > np.maximum(_HIGH_BEYOND * self.spread, _HIGH)

    def is_natural(self, suspect: Array, newcomers: float) -> bool:
        """Whether a full count may well have these outliers. `newcomers` is the new regions' votes.

        Among thousands of regions, a few always look wrong. Some are far off where borders were redrawn,
        which shows in new regions, or in regions with far more votes than before.
        """
        excess = np.nan_to_num(self.excess)
        is_redrawn = newcomers > 0 or (excess > _FAR_OFF).sum() >= 3
        if not is_redrawn and (np.abs(excess[suspect]) > _FAR_OFF).any():
            return False
        gap = np.abs(self.valid - self.expected)[suspect & (np.abs(excess) > -_SHORT)].sum()
        allowed = _NATURAL_GAP * min(len(excess) / _MANY_REGIONS, 1) * np.nansum(self.valid)
        return bool(gap <= allowed + 1.2 * newcomers)


def vote_numbers(training: Training, places: Places, complete: Array) -> VoteNumbers:
    """Each region's last votes, changed as those of the `complete` regions have."""
    panel, (expected, spread) = training.panel, np.full((2, len(places.valid)), np.nan)
    if panel.valid is not None and panel.n_votes:
        rows = np.flatnonzero((places.valid[: panel.n_regions] > 0) & training.once(has_voted))
        usual = _usual(training, places, rows)
        ratios = np.log(places.valid[rows] / usual)[np.isin(rows, complete)]
        past_spread, lowest = training.once(_past_changes)
        level, scatter = _level(ratios, past_spread)
        expected[rows] = usual * np.exp(max(level, lowest))
        spread[rows] = np.sqrt(scatter**2 + 1 / expected[rows] + (_LEVEL_SPREAD / max(len(ratios), 1)) ** 2)
    return VoteNumbers(places.valid, expected, spread)


def has_voted(training: Training) -> Array:
    return np.asarray(training.panel.present.any(1))


def _usual(training: Training, places: Places, rows: Array) -> Array:
    panel, valid = training.panel, places.valid[rows]
    usual = np.maximum(training.once(usual_turnout)[rows], 1)
    if panel.eligible is None:
        return usual
    # A region may have merged, or its number of voters be the slip: believe whichever fits.
    with np.errstate(divide="ignore", invalid="ignore"):
        grown = usual * places.eligible[rows] / panel.eligible[rows, -1]
        fits = np.abs(np.log(valid / grown)) < np.abs(np.log(valid / usual))
    return np.where(fits & (np.abs(grown / usual - 1) > 0.1), grown, usual)


def _level(ratios: Array, past_spread: float) -> tuple[float, float]:
    """The middle and the spread of the ratios, from above, as any number of regions may be partly counted."""
    if len(ratios) < 4:
        return float(np.median([0, *ratios])), past_spread
    level = np.quantile(ratios, 0.85, method="lower")
    for _ in range(3):
        level = np.median(ratios[ratios >= level - 3 * past_spread])
    above = ratios[ratios >= level] - level
    return float(level), min(max(1.48 * float(np.median(above)), past_spread), _WIDEST_SPREAD)


def _past_changes(training: Training) -> tuple[float, float]:
    """How far a region's turnout changes apart from the nation's, and the lowest that the nation's may be."""
    assert training.panel.valid is not None
    logs = np.ma.log(np.ma.masked_invalid(training.panel.valid[:, -_RECENT:]))
    lowest = -_FAR_OFF
    if training.panel.n_votes >= _LONG_HISTORY:
        lowest = np.ma.median(logs - logs[:, -1:], 0).min() - _BELOW_RECORD
    changes = logs[:, 1:] - logs[:, :-1]
    if not changes.count():
        return _PRIOR_SPREAD, lowest
    spreads = 1.48 * np.ma.median(np.abs(changes - np.ma.median(changes, 0)), 0).compressed()
    # Votes of one day hardly differ, so the typical change between days is among the larger ones.
    return float(np.clip(np.quantile(spreads, 0.8), 0.03, _WIDEST_SPREAD)), float(lowest)
