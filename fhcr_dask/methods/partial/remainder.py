"""How many votes each region has still to count.

    log final votes = log expected + nation + size + group + own
    log (counted / stated part) = log final votes + the source's bias (nation + group) + its error

The final number is at least the number counted.
"""

from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import LEAST_STATED
from fhcr_dask.methods.partial.readings import Readings, standardised
from fhcr_dask.methods.partial.regression import FREEDOM, Multiplier, Regression, Term

# Prior spreads of logarithms.
_NATION, _SIZE, _GROUP, _OWN = 0.15, 0.02, 0.04, 0.05
_NATION_BIAS, _GROUP_BIAS, _STATED_ERROR = 0.04, 0.06, 0.07
_EARLY_BIAS = 0.15  # a part of the precincts overstates that of the votes, as small ones come first
_HELD_BACK = 0.035  # by a group, from all its regions at 100%
_LEAST_OUT = 0.005  # of the votes counted in a region that is not complete
_ENVELOPE, _FEWEST_FOR_ENVELOPE = 0.9, 10

# What a region at 100% may add of its own to the logarithm of its votes, and how likely that is beforehand.
_GROWTH = np.array([0, 0.005, 0.02, 0.05, 0.1, 0.2, 0.4])
_GROWTH_CHANCES = np.array([0.65, 0.2, 0.09, 0.035, 0.017, 0.006, 0.002])


@dataclass(frozen=True, eq=False)
class Remainder:
    """For each region: the votes still out, and spreads of their number."""

    out: Array
    shared: Array  # in its group
    own: Array

    @property
    def log_spread(self) -> Array:
        """Of a log-normal number with this mean and variance."""
        return np.sqrt(np.log1p((self.shared**2 + self.own**2) / np.maximum(self.out, 1e-9) ** 2))


def remainder(readings: Readings, expected: Array) -> Remainder:
    counted, is_partial, at_100 = readings.counted, readings.is_partial, readings.is_provisional
    turnout = _Turnout(readings, np.log(np.maximum(expected, 1e-9)))
    centre, shared, own = turnout.final_votes()
    shortfall = centre - np.log(np.maximum(counted, 1e-9))
    growth = np.zeros(len(counted))

    spread = np.hypot(shared, own)[is_partial]
    growth[is_partial], left = _truncated(shortfall[is_partial], spread)
    shared[is_partial] *= left / spread
    own[is_partial] *= left / spread

    held, shared[at_100] = (each[readings.group[at_100]] for each in turnout.held_back())
    growth[at_100], own[at_100] = _own_growth(shortfall[at_100] - held, own[at_100])
    growth[at_100] += held

    out = np.where(readings.is_empty, np.exp(centre), counted * np.expm1(growth))
    out[is_partial] = np.maximum(out, _LEAST_OUT * counted)[is_partial]
    final = (counted + out) * (out > 0)
    return Remainder(out, final * shared, final * own)


class _Turnout:
    """The regression of the logarithm of the final votes, leaving aside that counts are a floor."""

    def __init__(self, readings: Readings, expected: Array) -> None:
        from scipy.sparse import csr_array, hstack

        self.readings, self.expected = readings, expected
        self.is_stated = is_stated = readings.is_partial & (readings.stated >= LEAST_STATED)
        is_complete = readings.is_complete & (readings.counted > 0)
        part = np.where(is_stated, readings.stated, 1)
        self.moved = np.log(np.maximum(readings.counted, 1e-9) / part) - expected
        ones = np.ones((len(part), 1))
        stated, at_100 = ones * is_stated[:, None], ones * readings.is_provisional[:, None]
        effects = [
            (_NATION, ones),
            (_SIZE, standardised(expected)[:, None]),
            (_GROUP, readings.by_group(ones)),
        ]
        biases = [
            (_NATION_BIAS, stated),
            (_EARLY_BIAS, stated * np.log(part)[:, None]),
            (_GROUP_BIAS, readings.by_group(stated)),
            (_HELD_BACK, readings.by_group(-at_100)),
        ]
        spreads, blocks = zip(*effects, *biases, strict=True)
        self.design = hstack([csr_array(block) for block in blocks], "csr")
        kind = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        self.effects = self.design[:, : np.count_nonzero(kind < len(effects))]
        prior = Term(np.square(spreads)[kind], by_label=(Multiplier(0.7, len(blocks)), kind))
        self.own = Term(_OWN**2 + 2 / np.maximum(np.exp(expected), 10), Multiplier(1.5))
        self.error = Term(
            _STATED_ERROR**2 * (0.5 + 0.5 * (1 - part) / part) + self.own.pattern, Multiplier(2)
        )
        rows = np.flatnonzero(is_stated | is_complete)
        noise = [
            self.own.at(rows, is_complete[rows]),
            self.error.at(rows, is_stated[rows]),
            Term(np.full(len(rows), 0.01**2)),
        ]
        self.fit = Regression(np.empty((0, 0)), self.design[rows], self.moved[rows], [prior], noise)

    def final_votes(self) -> tuple[Array, Array, Array]:
        """The mean of their logarithm, and its shared and own spreads."""
        fit, effects, is_stated = self.fit, self.effects, self.is_stated
        used, own, error = slice(effects.shape[1]), self.own.variance, self.error.variance
        shared = np.sqrt(effects.multiply(effects @ fit.covariance[used, used]).sum(1))
        surprise = np.where(is_stated, self.moved - self.design @ fit.mean, 0)
        # Stated parts that vary less than turnout does are guesses from earlier votes, and settle little.
        gain = is_stated * np.minimum(own / error, 1)
        variance = np.where(is_stated, gain * np.abs(own - error), own)
        variance += gain * (1 - gain) * np.square(surprise) + 0.02**2
        change = effects @ fit.mean[used] + gain * surprise
        if not (is_stated | self.readings.is_provisional).any():  # the method has learned all that there is
            change[:] = 0

        unstated = self.readings.is_partial & ~is_stated
        if unstated.sum() >= _FEWEST_FOR_ENVELOPE:  # if many have passed their forecast, turnout is higher
            change += max(np.quantile((self.moved - change)[unstated], _ENVELOPE), 0)
        return self.expected + change, shared, np.sqrt(variance)

    def held_back(self) -> tuple[Array, Array]:
        """For each group, the mean and spread of what its regions at 100% all lack, which may be nothing."""
        from scipy.special import ndtr

        groups = slice(-self.readings.n_groups, None)
        mean, spread = self.fit.mean[groups], np.sqrt(self.fit.covariance.diagonal()[groups])
        chance, (size, left) = ndtr(mean / spread), _truncated(mean, spread)
        return chance * size, np.sqrt(chance * (left**2 + (1 - chance) * size**2))


def _truncated(mean: Array, spread: Array) -> tuple[Array, Array]:
    """The mean and spread of a normal value, given that it is positive."""
    from scipy.special import erfcx

    floor = np.clip(-mean / spread, -20, 2)  # a count far past its forecast only shows the forecast wrong
    hazard = np.sqrt(2 / np.pi) / erfcx(floor / np.sqrt(2))
    return np.maximum(mean, -2 * spread) + spread * hazard, spread * np.sqrt(1 + hazard * (floor - hazard))


def _own_growth(shortfall: Array, spread: Array) -> tuple[Array, Array]:
    """The mean and spread for a region at 100%, which is likelier to grow if it is short of its forecast."""
    misfit = np.square((_GROWTH - shortfall[:, None]) / spread[:, None])
    chances = _GROWTH_CHANCES * (1 + misfit / FREEDOM) ** (-(FREEDOM + 1) / 2)
    chances /= chances.sum(1, keepdims=True)
    mean = chances @ _GROWTH
    return mean, np.sqrt(chances @ _GROWTH**2 - mean**2)
