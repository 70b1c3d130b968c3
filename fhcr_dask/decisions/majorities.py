"""When a vote passes: by the popular majority, by a weighted majority of groups, or by both."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.totals import Results

HALF = 0.5 + 1e-12  # a tie fails, however the sum was rounded


@dataclass(frozen=True, eq=False)
class Decision:
    """The popular majority. The same rule reads the draws, the estimate and the true result."""

    name: str = "popular"
    about: str = "popular majority"

    def passes(self, results: Results) -> Array:
        """Draws x votes."""
        return results("nation").value[:, 0] > HALF

    def chance(self, draws: Results) -> Array:
        return self.passes(draws).mean(0)

    def details(self, draws: Results, estimates: Results) -> Mapping[str, Array]:
        """What else a forecast says of it, for each vote."""
        return {}


POPULAR = Decision()


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupMajority(Decision):
    weights: Array  # of each group
    needs_people: bool = True

    def __post_init__(self) -> None:
        if not self.weights.sum():
            raise InputError(f'the rule "{self.name}" needs a group for each region, which the data lack.')

    def in_favour(self, results: Results) -> Array:
        """The weight of the groups that say yes."""
        return np.einsum("dgv,g->dv", results("groups").value > HALF, self.weights)

    def groups_agree(self, results: Results) -> Array:
        return self.in_favour(results) > HALF * self.weights.sum()

    def passes(self, results: Results) -> Array:
        return self.groups_agree(results) & (POPULAR.passes(results) | (not self.needs_people))

    def details(self, draws: Results, estimates: Results) -> Mapping[str, Array]:
        in_favour = self.in_favour(estimates)[0]
        return {
            "p_popular": POPULAR.chance(draws),
            "p_groups": self.groups_agree(draws).mean(0),
            "groups_for": in_favour,
            "groups_total": np.full_like(in_favour, self.weights.sum()),
        }


def popular(groups: Array, weights: Array) -> Decision:
    """Like every rule, it is made from the groups and the weights that the grid gives them."""
    return POPULAR


def of_groups(groups: Array, weights: Array) -> Decision:
    return GroupMajority("groups", weights=weights, needs_people=False)


def double(groups: Array, weights: Array) -> Decision:
    return GroupMajority("double", weights=weights)
