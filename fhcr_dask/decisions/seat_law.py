"""How one election fills its seats: the districts, the rule, and who may win."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.prediction import Level
from fhcr_dask.decisions.seat_rules import Plurality, SeatRule

_USUAL_LUMPS = ("Other", "Others")


@dataclass(frozen=True, eq=False)
class SeatLaw:
    """It names parties without placing them, as the list of those who stand may grow during a count."""

    rule: SeatRule
    level: Level  # of the districts
    districts: tuple[str, ...]
    seats: tuple[int, ...]  # of each district
    newcomer_seats: int = 0  # of a region that is not in the data
    shared_seats: int = 0  # shared among the districts by their votes, in place of `seats`
    counts_in: Mapping[int, int] = field(default_factory=dict)  # groups whose votes go to another
    threshold: float = 0.0
    thresholds: Mapping[str, float] = field(default_factory=dict)  # of single parties
    local_threshold: bool = False  # it applies in each district, not in the nation
    others: tuple[str, ...] | None = None
    coalitions: Mapping[str, list[str]] = field(default_factory=dict)
    known_parties: tuple[str, ...] = ()

    @property
    def lumps(self) -> tuple[str, ...]:
        """Sums of small parties, which win no seat. Under plurality a lump that leads may hide the winner."""
        if self.others is not None:
            return self.others
        return () if isinstance(self.rule, Plurality) else _USUAL_LUMPS

    def shares_needed(self, parties: Array) -> Array:
        needed = np.full(len(parties), self.threshold)
        for party, share in self.thresholds.items():
            needed[marked(parties, [party])] = share
        return np.where(marked(parties, self.lumps), np.inf, needed)

    def check_parties(self, parties: Iterable[str] = ()) -> None:
        """Refuse a name that is neither among these parties nor in the data."""
        known = [*parties, *self.known_parties]
        spellings = {party.casefold() for party in known}
        named = {"exempt or thresholds": self.thresholds, "others": self.others or ()}
        named |= {f"coalitions.{name}": members for name, members in self.coalitions.items()}
        for key, names in named.items():
            for name in names:
                if name.casefold() not in spellings:
                    cure = " If it is new, give it a row with an empty count in the returns."
                    raise InputError(
                        f'[seats], {key}: there is no party "{name}".{suggest(name, known) or cure}'
                    )


def marked(parties: Array, names: Iterable[str]) -> Array:
    spellings = {name.casefold() for name in names}
    return np.array([party.casefold() in spellings for party in parties.tolist()], bool)
