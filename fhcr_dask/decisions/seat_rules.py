"""The rules that turn votes into seats. A plug-in adds another by subclassing `SeatRule`."""

from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.decisions.apportionment import highest_averages, largest_remainders, most_votes


@dataclass(frozen=True, eq=False)
class Contest:
    """Possible results of one election. A district is the nation, a group or a region."""

    votes: Array  # draws x districts x parties; zero for a party that may win no seat
    seats: Array  # draws x districts
    valid: Array  # draws x districts: the votes of all parties
    parties: Array
    districts: Array


@dataclass(frozen=True)
class SeatRule:
    """A way to fill seats."""

    def allocate(self, contest: Contest) -> Array:
        """Whole seats: draws x districts x parties, or draws x parties.

        Let position decide between equal claims, as `argmax` does. Ties are found by asking again with the
        parties and districts in another order.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define allocate()")


@dataclass(frozen=True)
class Plurality(SeatRule):
    def allocate(self, contest: Contest) -> Array:
        return most_votes(contest.votes, contest.seats)


@dataclass(frozen=True)
class DHondt(SeatRule):
    def allocate(self, contest: Contest) -> Array:
        return highest_averages(contest.votes, contest.seats, offset=1)


@dataclass(frozen=True)
class SainteLague(SeatRule):
    def allocate(self, contest: Contest) -> Array:
        return highest_averages(contest.votes, contest.seats, offset=0.5)


@dataclass(frozen=True)
class Hare(SeatRule):
    def allocate(self, contest: Contest) -> Array:
        return largest_remainders(contest.votes, contest.seats)


@dataclass(frozen=True)
class Droop(SeatRule):
    def allocate(self, contest: Contest) -> Array:
        quota = np.floor(contest.votes.sum(-1) / (contest.seats + 1)) + 1
        return largest_remainders(contest.votes, contest.seats, quota)


@dataclass(frozen=True)
class Imperiali(SeatRule):
    def allocate(self, contest: Contest) -> Array:
        # The quota is votes / (seats + 2). Multiplied out, equal remainders stay exactly equal.
        scaled = contest.votes * (contest.seats[..., None] + 2)
        return largest_remainders(scaled, contest.seats, contest.votes.sum(-1))
