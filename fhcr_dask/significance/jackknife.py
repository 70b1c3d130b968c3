"""The uncertainty of a mean over trials x votes, by leaving out one voting day or one trial at a time.

Every trial meets every vote, so the two are crossed. The variance of the mean is A + B - C: A from leaving
out days, B from leaving out trials, and C the part due to their interplay, which A and B both count.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from fhcr_dask.core.arrays import Array

ALPHA = 0.05
_FEW_DAYS = 4


@dataclass(frozen=True)
class Estimate:
    """Several means, each with its standard error and degrees of freedom. One score alone has neither."""

    mean: Array
    error: Array
    freedom: Array

    def margin(self, comparisons: int = 1) -> Array:
        """Half the width of 95% intervals that hold together for so many comparisons (Bonferroni)."""
        return -stdtrit(self.freedom, ALPHA / 2 / comparisons) * self.error

    def p_value(self, comparisons: int = 1) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            distance = np.where(self.mean == 0, 0, np.abs(self.mean) / self.error)
        return np.minimum(2 * comparisons * stdtr(self.freedom, -distance), 1)

    def no_surer_than(self, error: float) -> Self:
        return replace(self, error=np.maximum(self.error, error))


class Jackknife:
    """Takes the scores of many figures one trial at a time, in any order, and always gives the same bits.

    `days` holds the first vote of each day. `bounds` holds for each figure at least the sum of its absolute
    scores: it fixes a step, about 1e-15 of that, at whose multiples floats add up without rounding.
    """

    def __init__(self, bounds: Array, trials: int, days: Array, votes: int) -> None:
        self._days, self._sizes = days, np.diff(days, append=votes)
        self._remaining = np.maximum(votes - self._sizes, 1)
        self._step = np.ldexp(1.0, np.frexp(bounds)[1] - 50)
        self._means, self._squares = np.zeros((2, len(bounds), trials))
        self._shifts = np.zeros((len(bounds), len(days)))

    def add(self, figures: Array, trials: Array, scores: Array) -> None:
        """Each row of `scores` holds all votes of one figure in one trial."""
        means = self._means[figures, trials] = scores.mean(1, float)
        shifts = scores - means[:, None]
        if len(self._days) < scores.shape[1]:
            shifts = np.add.reduceat(shifts, self._days, 1)
        shifts /= self._remaining  # how far the trial's mean falls without each day
        self._squares[figures, trials] = np.square(shifts).sum(1)
        shifts /= self._step[figures, None]
        firsts = np.flatnonzero(np.diff(figures, prepend=-1))
        np.add.at(self._shifts, figures[firsts], np.add.reduceat(np.rint(shifts, out=shifts), firsts))

    def estimate(self) -> Estimate:
        trials, days = self._means.shape[1], len(self._days)
        mean = self._means.mean(1)
        if trials == days == 1:
            return Estimate(mean, *np.full((2, len(mean)), np.nan))
        free_days, free_trials = max(days - 1, 1), max(trials - 1, 1)
        shrink = (days - 1) / days
        by_day = shrink * np.square(self._shifts * self._step[:, None] / trials).sum(1)
        by_trial = self._means.var(1) / free_trials
        shared = np.maximum(shrink * self._squares.mean(1) - by_day, 0) / free_trials
        variance = np.max([by_day + by_trial - shared, by_day, by_trial, shared], 0)
        # Satterthwaite's degrees of freedom
        doubt = by_day**2 / free_days + by_trial**2 / free_trials + shared**2 / (free_days * free_trials)
        freedom = np.divide(variance**2, doubt, out=np.full(len(mean), float(free_days)), where=doubt > 0)
        if 1 < days < _FEW_DAYS:  # so few can agree by chance, and the many trials then vouch for them
            freedom = np.minimum(freedom, free_days)
        return Estimate(mean, np.sqrt(variance), np.maximum(freedom, 1))
