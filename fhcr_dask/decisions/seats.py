"""From possible results to seats. The same code reads the draws, the estimate and the true result."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.totals import Result, Results
from fhcr_dask.decisions.apportionment import largest_remainders
from fhcr_dask.decisions.seat_law import SeatLaw
from fhcr_dask.decisions.seat_rules import Contest, Plurality, SeatRule

ROUNDING = 1e-12  # relative: what adding up shares can do to a count of votes
_LOTS = 40
_VOTES_A_WEIGHT = 2.0**20  # where only shares are known: so many that rounding a quota changes nothing


class Tie(NamedTuple):
    """Seats that the votes do not decide."""

    district: str | None  # None for the nation, or where the rule does not say
    parties: tuple[str, ...]
    seats: int

    def __str__(self) -> str:
        rivals = f"{', '.join(self.parties[:-1])} and {self.parties[-1]}"
        seats = "a seat" if self.seats == 1 else f"{self.seats} seats"
        where = f" in {self.district}" if self.district else ""
        return f"{rivals} are tied for {seats}{where}, which no party's figure includes."


class Allocation(NamedTuple):
    seats: Array  # draws x parties
    size: Array  # of the chamber in each draw
    qualified: Array  # draws x parties: whether the party passes its threshold


class Chamber:
    """A law, applied to the parties that stand. `newcomers` are regions that the data lack."""

    def __init__(
        self, law: SeatLaw, parties: Array, newcomers: Sequence[str] = (), has_counts: bool = True
    ) -> None:
        law.check_parties(parties.tolist())
        newcomers = newcomers if law.level == "regions" else ()
        self.law, self.parties, self._has_counts = law, parties, has_counts
        self.districts = np.array([*law.districts, *newcomers])
        self._seats = np.array([*law.seats, *[law.newcomer_seats] * len(newcomers)])
        self._needed = law.shares_needed(parties)

    @property
    def goes_by_leaders(self) -> bool:
        """Plain plurality, for which it is enough to know who leads in each district."""
        law = self.law
        return type(law.rule) is Plurality and not (self._needed.any() or law.counts_in or law.shared_seats)

    def allocate(self, results: Results, ties: Sequence[Tie] = ()) -> Allocation:
        """The draws take turns at the ways in which the lots for these ties can fall."""
        contest, qualified = self._contest(results)
        if ties:
            seats = np.empty((len(contest.votes), len(self.parties)), int)
            for turn, lot in enumerate(self._lots[: len(seats)]):
                draws = slice(turn, None, _LOTS)
                seats[draws] = self._fill(contest, draws, *lot).sum(1)
        else:
            seats = np.einsum("dgp->dp", self._fill(contest))
        size = np.maximum(self.law.shared_seats or contest.seats.sum(1), seats.sum(1))
        return Allocation(seats, size, qualified)

    def by_leaders(self, leaders: Array, has_votes: Array, ties: Sequence[Tie]) -> Allocation:
        """The same from draws x districts, for a chamber that `goes_by_leaders`."""
        leaders = leaders.astype(int, order="C")
        n_draws, n_parties = len(leaders), len(self.parties)
        random = np.random.default_rng(0)
        for tie in ties:
            district = self.districts.tolist().index(tie.district)
            rivals = np.flatnonzero(np.isin(self.parties, tie.parties))
            leaders[:, district] = random.permutation(np.resize(rivals, n_draws))
        leaders += n_parties * np.arange(n_draws)[:, None]
        at_stake = np.tile((self._seats * has_votes).astype(float), n_draws)
        seats = np.bincount(leaders.ravel(), at_stake, n_draws * n_parties).astype(int).reshape(n_draws, -1)
        return Allocation(seats, np.full(n_draws, self._held(has_votes).sum()), np.ones(seats.shape, bool))

    def _held(self, has_votes: Array) -> Array:
        """A region that takes no part has no seat. A group keeps its seats, unfilled."""
        return self._seats * (has_votes | (self.law.level != "regions"))

    def decide(self, result: Results, is_counted: Array | None = None) -> tuple[Array, list[Tie]]:
        """Each party's seats in a single result, and the ties, whose seats go to nobody.

        Only a district that `is_counted` can be tied. By default all are.
        """
        contest, _ = self._contest(result)
        first, last = (self._fill(contest, slice(None), *lot)[0] for lot in self._lots[:2])
        if np.array_equal(first, last):
            return first.sum(0), []
        ways = np.stack([self._fill(contest, slice(None), *lot)[0] for lot in self._lots])
        is_counted = np.ones(len(self.districts), bool) if is_counted is None else is_counted
        names = self.districts.tolist()
        if self.law.level == "nation" or len(first) != len(names) or np.ptp(ways.sum(2), axis=0).any():
            ways, names, is_counted = ways.sum(1, keepdims=True), [None], np.array([is_counted.all()])
        sure = np.where(is_counted[:, None], ways.min(0), ways[0])
        is_tied, undecided = ways.max(0) > sure, (ways[0] - sure).sum(1)
        ties = [
            Tie(names[district], tuple(self.parties[is_tied[district]].tolist()), int(undecided[district]))
            for district in np.flatnonzero(undecided)
        ]
        return sure.sum(0), ties

    def _contest(self, results: Results) -> tuple[Contest, Array]:
        votes = whole_votes(results(self.law.level))
        if not self._has_counts:
            votes *= _VOTES_A_WEIGHT
        for guest, host in self.law.counts_in.items():
            votes[:, host] += votes[:, guest]
            votes[:, guest] = 0
        valid = np.einsum("dgp->dg", votes)
        if self.law.local_threshold:
            passes = self._passes(votes / np.maximum(valid, ROUNDING)[..., None])
        else:
            passes = self._passes(results("nation").value)
        votes *= passes
        return Contest(votes, self._held(valid > 0), valid, self.parties, self.districts), np.asarray(
            passes.any(1)
        )

    def _passes(self, shares: Array) -> Array:
        return shares >= self._needed * (1 - ROUNDING)

    @cached_property
    def _lots(self) -> list[tuple[Array, Array]]:
        """Orders of the districts and parties. Each has its reverse, so that two rivals win as often."""
        random, lots = np.random.default_rng(0), []
        for _ in range(_LOTS // 2):
            districts, parties = (
                random.permutation(len(self.districts)),
                random.permutation(len(self.parties)),
            )
            lots += [(districts, parties), (districts[::-1], parties[::-1])]
        return lots

    def _fill(
        self,
        contest: Contest,
        draws: slice = slice(None),
        districts: Array | slice = slice(None),
        parties: Array | slice = slice(None),
    ) -> Array:
        """Draws x districts (or 1) x parties, with ties going to whoever is first in these orders."""
        ordered = Contest(
            contest.votes[draws][:, districts][..., parties],
            contest.seats[draws][:, districts],
            contest.valid[draws][:, districts],
            contest.parties[parties],
            contest.districts[districts],
        )
        if self.law.shared_seats:
            shares = largest_remainders(ordered.valid * (ordered.seats > 0), np.array(self.law.shared_seats))
            ordered = replace(ordered, seats=shares)
        won = _checked(self.law.rule, ordered)
        if isinstance(parties, slice) or isinstance(districts, slice):
            return won
        won = won[..., np.argsort(parties)]
        return won if won.shape[1] == 1 else won[:, np.argsort(districts)]


def whole_votes(result: Result) -> Array:
    """Draws x sums x parties. Counts come back as the whole numbers that they were, so ties are exact."""
    votes = np.fmax(result.value * result.weight, 0)
    if len(votes) > 1 and not (votes[0] == votes[-1]).all(-1).any():
        return votes  # no sum is settled
    whole = np.rint(votes)
    return np.where(np.abs(votes - whole) <= ROUNDING * votes, whole, votes)


def _checked(rule: SeatRule, contest: Contest) -> Array:
    name, shape = type(rule).__name__, contest.votes.shape
    try:
        won = np.asarray(rule.allocate(contest))
    except Exception as error:
        raise InputError(f"the seat rule {name} failed: {type(error).__name__}: {error}") from error
    if won.shape not in (shape, (shape[0], shape[2])):
        raise InputError(
            f"the seat rule {name} gave the shape {won.shape}, not draws x districts x parties {shape} "
            "or draws x parties."
        )
    if not won.min() >= 0 or (won.dtype.kind == "f" and (won % 1 != 0).any()):
        raise InputError(f"the seat rule {name} gave seats that are negative or not whole.")
    return won.astype(int, copy=False).reshape(shape[0], -1, shape[2])
