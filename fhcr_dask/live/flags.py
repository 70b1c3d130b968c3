"""Implausible returns, found by comparing each with what the other returns predict for it.

Each way to mistype a return explains it with some cost: the rarity of that mistake, plus the misfit of the
return once the mistake is undone. A return is flagged when "as reported" is not the cheapest explanation.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.method import Training
from fhcr_dask.core.turnout import usual_turnout
from fhcr_dask.live.places import Places
from fhcr_dask.methods.screening import SLIPPED, SWAPPED, TOO_MANY, UNUSUAL, LeftOut

_KINDS = np.array(["", SWAPPED, *[SLIPPED] * 6, UNUSUAL, TOO_MANY])
_SLIPS = np.array([(10, 1), (0.1, 1), (1, 10), (1, 0.1), (10, 10), (0.1, 0.1)])  # factors on yes and no
_SWAP_COST, _SLIP_COST = 3.0, 8.0  # as negative log probabilities
_TAILS = 12  # degrees of freedom of a misfit
_UNUSUAL_BEYOND = 6.0  # deviations
_TURNOUT_SPREAD, _LEVEL_SPREAD = 0.15, 0.3  # of log turnout: between regions, and between votes
_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Screening:
    """One item for each place."""

    flag: Array  # empty if it is plausible
    expected: Array  # its value, from the others
    expected_valid: Array


class _Reported(NamedTuple):
    rows: Array
    value: Array
    valid: Array
    eligible: Array


def screen(training: Training, places: Places, rows: Array) -> Screening:
    """Of these regions. The worst are set right first, so that they cast no suspicion on their likes."""
    scale = training.panel.outcome
    returns = _Reported(rows, places.values[rows, 0], places.valid[rows], places.eligible[rows])
    expected_valid, turnout_spread = _expected_valid(training, returns)
    values, valid, costs = _explanations(returns, scale.is_bounded)
    z = scale.to_model(values)
    if training.panel.valid is not None:
        with np.errstate(divide="ignore", invalid="ignore"):
            costs += _misfit(np.nan_to_num(np.log(valid / expected_valid) / turnout_spread, posinf=0))
    costs[valid > returns.eligible] = np.inf
    too_many = returns.valid > returns.eligible

    left_out, trusted = LeftOut(training, returns.rows), z[0].copy()
    choice, columns = np.zeros(len(returns.rows), int), np.arange(len(returns.rows))
    for number in range(_ROUNDS):
        mean, spread = left_out.predict(trusted)
        total = np.vstack([costs + _misfit((z - mean) / spread), np.full(len(mean), _unusual_cost())])
        best = np.where(too_many, len(_KINDS) - 1, total.argmin(0))
        urgency = np.where(best != choice, np.abs(trusted - mean) / spread + 1e-9, 0)
        if not urgency.any():
            break
        now = urgency >= (0.7 if number < _ROUNDS - 3 else 1e-12) * urgency.max()
        choice[now] = best[now]
        trusted = np.where(choice <= 1, z[np.minimum(choice, 1), columns], mean)
    flag, expected = np.full(len(places.region), "", object), np.full((2, len(places.region)), np.nan)
    flag[rows], expected[:, rows] = _KINDS[choice], (scale.to_values(mean), expected_valid)
    return Screening(flag, *expected)


def _misfit(deviations: Array) -> Array:
    return (_TAILS + 1) / 2 * np.log1p(np.square(deviations) / _TAILS)


def _unusual_cost() -> Array:
    return _misfit(np.asarray(_UNUSUAL_BEYOND)) + 2


def _explanations(returns: _Reported, is_share: bool) -> tuple[Array, Array, Array]:
    """The true value and valid votes under each explanation, and its cost: explanations x returns."""
    value, valid = returns.value, returns.valid
    yes, no = _SLIPS[:, :1] * value, _SLIPS[:, 1:] * (1 - value)
    values = np.vstack([value, 1 - value, yes / (yes + no) if is_share else yes])
    costs = np.zeros(values.shape)
    costs[1] = _SWAP_COST if is_share else np.inf
    costs[2:] = np.where(is_share & ~np.isnan(valid), _SLIP_COST, np.inf)
    return values, np.vstack([valid, valid, valid * (yes + no)]), costs


def _expected_valid(training: Training, returns: _Reported) -> tuple[Array, Array]:
    """Each region's last valid votes, changed as the others' have, and the spread of the logarithm."""
    panel = training.panel
    usual = np.maximum(training.once(usual_turnout)[returns.rows], 1)
    if panel.valid is None:
        return np.full(len(returns.rows), np.nan), usual
    if panel.eligible is not None:
        # A region may have merged, or its number of voters be the slip: believe whichever fits.
        with np.errstate(divide="ignore", invalid="ignore"):
            grown = usual * returns.eligible / panel.eligible[returns.rows, -1]
            fits = np.abs(np.log(returns.valid / grown)) < np.abs(np.log(returns.valid / usual))
        usual = np.where(fits & (np.abs(grown / usual - 1) > 0.1), grown, usual)
    ratios = np.log(returns.valid / usual)
    ratios = ratios[~np.isnan(ratios)]
    level = np.median([0, *ratios] if len(ratios) < 4 else ratios)
    variance = _TURNOUT_SPREAD**2 + 1 / usual + _LEVEL_SPREAD**2 / max(len(ratios), 1)
    return usual * np.exp(level), np.sqrt(variance)
