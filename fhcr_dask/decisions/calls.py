"""When a race may be called: its chance passes a threshold, however the doubtful returns turn out."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.outcome import COMPOSITION
from fhcr_dask.core.prediction import DRAWS, Level
from fhcr_dask.core.totals import Doubt, Results, Totals
from fhcr_dask.decisions.majorities import HALF, POPULAR, Decision
from fhcr_dask.decisions.seat_forecast import SeatForecast
from fhcr_dask.decisions.winners import NOBODY, TIED, first_chances, shifted, sole_leader

CALL_AT = 99.5  # percent
ANSWERS, YES, NO = ("yes", "no"), 0, 1


@dataclass(frozen=True, eq=False)
class Races:
    """The whole vote, its groups and its regions. Each figure is sums x votes.

    A winner is YES, NO, a party's column, or NOBODY. The whole vote goes by its `decision`. An election
    goes to the party with the most seats or, without `seats`, to that with the most votes.
    """

    totals: Totals
    decision: Decision = POPULAR
    seats: SeatForecast | None = None

    def winners(self, result: Results, level: Level) -> Array:
        """In a single result, such as the estimate or the truth."""
        if level == "nation" and self.seats is not None:
            return sole_leader(self.seats.chamber.decide(result)[0]).reshape(1, 1)
        value = result(level).value[0]
        if self._is_election:
            return sole_leader(value)[:, None]
        passes = self.decision.passes(result) if level == "nation" else value > HALF
        return np.where(np.isnan(value), NOBODY, np.where(passes, YES, NO))

    def favourites(self, level: Level) -> Array:
        return self.winners(self.totals.estimates, level)

    def called(self, level: Level, call_at: float = CALL_AT) -> Array:
        """The favourites that are safe to call. There are none until some votes are counted."""
        favourites, needed = self.favourites(level), call_at / 100 - TIED
        if not self.totals.count.has_votes.any() or not favourites.size:
            return np.full_like(favourites, NOBODY)
        if level == "regions":
            is_safe = self._safe_regions(favourites, needed)
        else:
            is_safe = self._chance(level, favourites) >= needed
            if self._doubtful and is_safe.any():
                is_safe &= self._chance(level, favourites, at_worst=True) >= needed
        return np.where(is_safe, favourites, NOBODY)

    @property
    def _is_election(self) -> bool:
        return self.totals.outcome == COMPOSITION

    @cached_property
    def _doubtful(self) -> list[Doubt]:
        """Returns that are either right or wrong. Normal errors are a part of the chance."""
        return [doubt for doubt in self.totals.doubts if doubt.chance is not None]

    @cached_property
    def _as_reported(self) -> Totals:
        totals = self.totals
        normal = [doubt for doubt in totals.doubts if doubt.chance is None]
        return Totals(totals.training, totals.count, totals.prediction, normal)

    def _chance(self, level: Level, favourites: Array, at_worst: bool = False) -> Array:
        """`at_worst`: if every doubt that would harm a favourite came true, and no other."""
        harm = partial(self._harm, favourites=favourites)
        if level == "nation" and self.seats is not None:
            drawn = self.seats.allocate(self._as_reported, harm) if at_worst else self.seats.draws
            return (sole_leader(drawn.seats)[:, None, None] == favourites).mean(0)
        draws = shifted(self._as_reported.draws, harm) if at_worst else self.totals.draws
        if self._is_election:
            return (draws(level).value.argmax(2)[..., None] == favourites).mean(0)
        p_yes = self.decision.chance(draws) if level == "nation" else (draws(level).value > HALF).mean(0)
        return np.where(favourites == YES, p_yes, 1 - p_yes)

    def _harm(self, level: Level, favourites: Array) -> Array:
        harm = np.zeros_like(self.totals.at(level).estimate)
        for doubt in self._doubtful:
            change = self.totals.at(level).moved_by(doubt)
            if self._is_election:  # each rival gains all that it could on the favourite
                own = np.take_along_axis(change, np.broadcast_to(favourites, (len(change), 1)), 1)
                harm += np.maximum(change - own + TIED * (change != own), 0)
            else:
                harm += np.where(favourites == YES, np.minimum(change, 0), np.maximum(change, 0))
        return harm

    def _safe_regions(self, favourites: Array, needed: float) -> Array:
        """A region's quantiles already span both readings of each doubt."""
        totals, risk = self.totals, max(1 - needed, 1 / DRAWS)
        if self._is_election:
            return np.take_along_axis(first_chances(totals, "regions"), favourites, 1) >= needed
        low, high = totals.region_quantiles(np.array([risk, 1 - risk]), np.arange(len(favourites)))
        return np.where(favourites == YES, low > HALF, high <= HALF)
