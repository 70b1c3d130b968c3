"""What a forecast says of seats. Backtests score it, and live forecasts publish it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.totals import INTERVAL, Totals
from fhcr_dask.decisions.seat_law import SeatLaw, marked
from fhcr_dask.decisions.seats import Allocation, Chamber
from fhcr_dask.decisions.winners import may_grow, sole_leader


class SeatForecast:
    """`seats` is what the estimate gives, less the seats of `ties`. The rest needs a method with draws."""

    def __init__(self, law: SeatLaw, totals: Totals, parties: Array, newcomers: Sequence[str] = ()) -> None:
        self._totals, self.chamber = totals, Chamber(law, np.asarray(parties), newcomers)
        is_counted = totals.at(law.level).places(may_grow(totals)) == 0
        for guest, host in law.counts_in.items():
            is_counted[host] &= is_counted[guest]
        self.seats, self.ties = self.chamber.decide(totals.estimates, is_counted)

    @cached_property
    def draws(self) -> Allocation:
        return self.chamber.allocate(self._totals.draws, self.ties)

    @cached_property
    def size(self) -> int:
        """Of the chamber."""
        return int(self.chamber.allocate(self._totals.estimates).size[0])

    def parties(self) -> Arrays:
        """Columns with a row for each party."""
        columns = self._columns(np.eye(len(self.seats), dtype=int))
        if not self._has_draws:
            return columns | {
                name: np.full(len(self.seats), np.nan) for name in ("p_threshold", "p_most_seats")
            }
        is_largest = sole_leader(self.draws.seats)[:, None] == np.arange(len(self.seats))
        return columns | {"p_threshold": self.draws.qualified.mean(0), "p_most_seats": is_largest.mean(0)}

    def coalitions(self) -> Arrays:
        """Columns with a row for each coalition."""
        named, parties = self.chamber.law.coalitions, self.chamber.parties
        members = np.array([marked(parties, names) for names in named.values()], int).reshape(
            -1, len(parties)
        )
        return {"coalition": np.array(list(named), str)} | self._columns(members)

    @property
    def _has_draws(self) -> bool:
        return self._totals.prediction.uncertainty is not None

    def _columns(self, members: Array) -> Arrays:
        seats = members @ self.seats
        if not self._has_draws:
            unknown = ("seats_low", "seats_high", "p_majority")
            return {"seats": seats} | {name: np.full(len(seats), np.nan) for name in unknown}
        drawn = self.draws.seats @ members.T
        low, high = np.quantile(drawn, INTERVAL, axis=0, method="inverted_cdf")
        return {
            "seats": seats,
            "seats_low": np.minimum(low, seats),
            "seats_high": np.maximum(high, seats),
            "p_majority": (2 * drawn > self.draws.size[:, None]).mean(0),
        }
