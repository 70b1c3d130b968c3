"""Implausible shares, found by comparing each return with what the other returns predict for it.

Each way to mistype a return explains it with some cost: the rarity of that mistake, plus the misfit of the
return once the mistake is undone. A return is flagged when "as reported" is not the cheapest explanation.
"""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.method import Training
from fhcr_dask.counting.flags import SLIPPED, SWAPPED, UNUSUAL, Screening
from fhcr_dask.counting.places import Places
from fhcr_dask.counting.vote_numbers import VoteNumbers
from fhcr_dask.methods.screening import LeftOut

_FLAGS = np.array(["", SWAPPED, *[SLIPPED] * 6, UNUSUAL])
_SLIPS = np.array([(10, 1), (0.1, 1), (1, 10), (1, 0.1), (10, 10), (0.1, 0.1)])  # factors on yes and no
_SWAP_COST, _SLIP_COST, _GROUP_SWAP_COST = 3.0, 8.0, 9.0  # as negative log probabilities
_TAILS = 12  # degrees of freedom of a misfit
_UNUSUAL_BEYOND = 6.0  # deviations
_TURNOUT_SPREAD = 0.15  # the least, of the logarithm
# However steady a region has been, a real upset may move its share this far. Such a return is never flagged.
_UPSET = 0.15
_UPSET_CHANCE, _UPSET_SPREAD, _SWAP_CHANCE = 0.03, 0.06, 0.003
_ROUNDS, _MOST_SWAPPED_GROUPS, _FEWEST_IN_GROUP = 12, 3, 3


def screen_shares(
    training: Training, places: Places, rows: Array, numbers: VoteNumbers, found: Screening
) -> None:
    """Add to `found` what is wrong with these regions, or with whole groups of them."""
    screen = _Screen(training, places, rows, numbers)
    reported, group = places.values[rows, 0], places.group[rows]
    in_swapped_group = np.zeros(len(rows), bool)
    screen.run(reported)
    while screen.is_share and len(found.swapped_groups) < _MOST_SWAPPED_GROUPS:
        swapped = screen.swapped_group(np.where(in_swapped_group, -1, group))
        if swapped is None:
            break
        found.swapped_groups.append(swapped)
        in_swapped_group |= group == swapped
        screen.run(np.where(in_swapped_group, 1 - reported, reported))

    flag = _FLAGS[screen.choice]
    is_swapped = (flag == SWAPPED) != in_swapped_group
    found.flag[rows] = np.where(screen.choice <= 1, np.where(is_swapped, SWAPPED, ""), flag)
    found.expected[rows, 0] = screen.outcome.to_values(screen.mean)
    if screen.is_share:
        found.if_swapped[rows, 0] = 1 - reported
        found.swap_chance[rows] = np.where(in_swapped_group, 0, screen.swap_chance())


class _Screen:
    def __init__(self, training: Training, places: Places, rows: Array, numbers: VoteNumbers) -> None:
        self.outcome, self.left_out = training.panel.outcome, LeftOut(training, rows)
        self.is_share = self.outcome.is_bounded
        self.valid, self.eligible = places.valid[rows], places.eligible[rows]
        self.expected_valid = numbers.expected[rows]
        self.turnout_spread = np.hypot(numbers.spread[rows], _TURNOUT_SPREAD)

    def run(self, values: Array) -> None:
        """The worst are set right first, so that they cast no suspicion on regions that resemble them."""
        explained, costs, turnout_misfit = self._explanations(values)
        self.z = z = self.outcome.to_model(explained)
        self.trusted, self.choice = z[0].copy(), np.zeros(len(values), int)
        for number in range(_ROUNDS):
            self.mean, self.spread = self.left_out.predict(self.trusted)
            total = costs + turnout_misfit + _misfit((z - self.mean) / self.spread)
            best = np.vstack([total, np.full(len(values), _misfit(np.array(_UNUSUAL_BEYOND)) + 2)]).argmin(0)
            if self.is_share:
                may_be_upset = np.abs(values - self.outcome.to_values(self.mean)) < _UPSET
                best[may_be_upset & (turnout_misfit[0] < _SLIP_COST)] = 0
            urgency = np.where(best != self.choice, np.abs(self.trusted - self.mean) / self.spread + 1e-9, 0)
            if not urgency.any():
                break
            now = urgency >= (0.7 if number < _ROUNDS - 3 else 1e-12) * urgency.max()
            self.choice[now] = best[now]
            self.trusted = np.select([self.choice == 0, self.choice == 1], z[:2], self.mean)

    def _explanations(self, values: Array) -> tuple[Array, Array, Array]:
        """Explanations x returns: the true value, the mistake's cost, and the misfit of the turnout."""
        yes, no = _SLIPS[:, :1] * values, _SLIPS[:, 1:] * (1 - values)
        explained = np.vstack([values, 1 - values, yes / (yes + no) if self.is_share else yes])
        valid = np.vstack([self.valid, self.valid, self.valid * (yes + no)])
        costs = np.zeros(explained.shape)
        costs[1] = _SWAP_COST if self.is_share else np.inf
        costs[2:] = np.where(self.is_share & ~np.isnan(self.valid), _SLIP_COST, np.inf)
        costs[2:][valid[2:] > self.eligible] = np.inf
        with np.errstate(divide="ignore", invalid="ignore"):
            deviations = np.log(valid / self.expected_valid) / self.turnout_spread
        return explained, costs, _misfit(np.nan_to_num(deviations, posinf=0))

    def swapped_group(self, group: Array) -> int | None:
        """The group, if any, that fits the rest far better with yes and no exchanged throughout."""
        names, sizes = np.unique(group[group >= 0], return_counts=True)
        names = names[(sizes >= _FEWEST_IN_GROUP) & (len(group) - sizes >= _FEWEST_IN_GROUP)]
        if not len(names):
            return None
        inside = group[:, None] == names
        readings = np.column_stack(
            [self.trusted, np.where(inside, self.z[1, :, None], self.trusted[:, None])]
        )
        now, *exchanged = self.left_out.cost(readings)
        gain = now + _SWAP_COST * ((self.choice > 0) @ inside.astype(float)) - exchanged
        return int(names[gain.argmax()]) if gain.max() > _GROUP_SWAP_COST else None

    def swap_chance(self) -> Array:
        """Against the return being right, as an ordinary result or as an upset."""
        as_reported, exchanged = (np.exp(-_misfit((z - self.mean) / self.spread)) for z in self.z[:2])
        wide = np.hypot(self.spread, _UPSET_SPREAD)
        upset = np.exp(-_misfit((self.z[0] - self.mean) / wide)) * self.spread / wide
        return _SWAP_CHANCE * exchanged / (_SWAP_CHANCE * exchanged + as_reported + _UPSET_CHANCE * upset)


def _misfit(deviations: Array) -> Array:
    return (_TAILS + 1) / 2 * np.log1p(np.square(deviations) / _TAILS)
