"""The distribution of each group's result and, last, the nation's.

A method predicts the regions that it knows and trusts. The votes of all others are added here.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import Uncertainty
from fhcr_dask.live.rules import HALF

INTERVAL = np.array([0.05, 0.95])
_NORMAL = NormalDist()
_DEVIATIONS = np.linspace(-3.6, 3.6, 145)
_LEVELS = np.array([_NORMAL.cdf(deviation) for deviation in _DEVIATIONS])


def sums(panel: Panel, group: Array, amounts: Array) -> Array:
    """The sum for each group and for the nation. Group -1 counts in the nation alone."""
    by_group = np.bincount(group + 1, amounts, len(panel.group_names) + 1)
    return np.append(by_group[1:], by_group.sum())


def widened(centre: Array, quantiles: Array, levels: Array, spread: Array) -> Array:
    """Quantiles (levels x items) with an independent error of this standard deviation added."""
    deviations = np.array([_NORMAL.inv_cdf(level) for level in levels.tolist()])[:, None]
    wider = centre + np.sign(deviations) * np.hypot(quantiles - centre, deviations * spread)
    return np.where(spread > 0, wider, quantiles)


@dataclass(frozen=True, eq=False)
class Totals:
    """Each total is `slope` times the method's, plus `shift`, plus `doubt` times standard normal errors."""

    uncertainty: Uncertainty
    centre: Array  # the method's estimates
    slope: Array  # zero once a total is fully counted
    shift: Array
    doubt: Array  # totals x errors
    is_share: bool

    def _mapped(self, modelled: Array) -> Array:
        return np.where(self.slope > 0, self.slope * modelled, 0) + self.shift

    def _bounded(self, values: Array) -> Array:
        return np.clip(values, 0, 1) if self.is_share else values

    @cached_property
    def estimate(self) -> Array:
        return self._bounded(self._mapped(self.centre))

    @cached_property
    def _quantiles(self) -> Array:
        levels = np.concatenate([INTERVAL, _LEVELS])
        modelled = np.hstack([self.uncertainty.groups(levels)[:, :, 0], self.uncertainty.nation(levels)])
        spread = np.linalg.norm(self.doubt, axis=1)
        return self._bounded(widened(self.estimate, self._mapped(modelled), levels, spread))

    @property
    def interval(self) -> Array:
        """Low and high: 2 x totals."""
        return self._quantiles[: len(INTERVAL)]

    @cached_property
    def p_yes(self) -> Array:
        """The probability of a share above one half."""
        quantiles = np.sort(self._quantiles[len(INTERVAL) :], 0)
        below = np.array([np.interp(HALF, column, _LEVELS, left=0, right=1) for column in quantiles.T])
        return np.where(np.isnan(quantiles).any(0) | (not self.is_share), np.nan, 1 - below)

    def draws(self, count: int) -> Array:
        """Seeded joint draws: count x totals."""
        errors = np.random.default_rng(1).standard_normal((count, self.doubt.shape[1]))
        return self._mapped(self.uncertainty.draws(count)[:, :, 0]) + errors @ self.doubt.T
