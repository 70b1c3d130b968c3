"""What a forecast says of seats. Backtests score it, and live forecasts publish it."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.prediction import Level
from fhcr_dask.core.totals import INTERVAL, Totals
from fhcr_dask.decisions.seat_law import SeatLaw, marked
from fhcr_dask.decisions.seats import Allocation, Chamber
from fhcr_dask.decisions.winners import may_grow, region_leaders, shifted, sole_leader

MOST_CELLS, MOST_LED_CELLS = 10_000, 100_000  # regions x parties: either takes about 2 GiB


class SeatForecast:
    """`seats` is what the estimate gives, less the seats of `ties`. The rest needs a method with draws."""

    def __init__(self, law: SeatLaw, totals: Totals, parties: Array, newcomers: Sequence[str] = ()) -> None:
        has_counts = totals.count.valid is not None or totals.training.panel.valid is not None
        self._totals, self.chamber = totals, Chamber(law, np.asarray(parties), newcomers, has_counts)
        is_counted = totals.at(law.level).places(may_grow(totals)) == 0
        for guest, host in law.counts_in.items():
            is_counted[host] &= is_counted[guest]
        self.seats, self.ties = self.chamber.decide(totals.estimates, is_counted)

    @cached_property
    def draws(self) -> Allocation:
        return self.allocate(self._totals)

    def allocate(self, totals: Totals, shift: Callable[[Level], Array] | None = None) -> Allocation:
        """The draws of these totals, with `shift` added to the shares of each level."""
        chamber = self.chamber
        if chamber.law.level == "regions":
            self._check_size()
            if chamber.goes_by_leaders:
                leaders = region_leaders(totals, shift and shift("regions"))
                return chamber.by_leaders(leaders, totals.at("regions").weight[:, 0] > 0, self.ties)
        return chamber.allocate(shifted(totals.draws, shift) if shift else totals.draws, self.ties)

    def _check_size(self) -> None:
        regions, parties = len(self.chamber.districts), len(self.chamber.parties)
        most = MOST_LED_CELLS if self.chamber.goes_by_leaders else MOST_CELLS
        if regions * parties > most:
            raise InputError(
                f'[seats]: per = "region" draws {regions:,} regions x {parties} parties, but this rule '
                f'takes at most {most:,} such pairs. Use per = "group", or sum small parties as "Other".'
            )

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
