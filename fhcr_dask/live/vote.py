"""One vote's forecast: its totals, and what they decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fhcr_dask.core.prediction import Level
from fhcr_dask.core.totals import Totals
from fhcr_dask.counting.screened import Screened
from fhcr_dask.decisions.calls import ANSWERS, Races
from fhcr_dask.decisions.majorities import Decision
from fhcr_dask.decisions.seat_forecast import SeatForecast
from fhcr_dask.decisions.seat_law import SeatLaw
from fhcr_dask.decisions.seats import Tie
from fhcr_dask.live.calls import Calls, Desk, RaceNames
from fhcr_dask.live.editor import Rulings
from fhcr_dask.sources.parsers import Question, Rivalry


@dataclass(frozen=True, eq=False)
class VoteForecast:
    vote: str
    question: Question
    screened: Screened
    totals: Totals
    decision: Decision
    seats: SeatForecast | None = None
    p_in_force: float | None = None  # where a rival may keep it from that
    calls: Calls | None = None

    @classmethod
    def of(
        cls,
        vote: str,
        question: Question,
        screened: Screened,
        totals: Totals,
        decision: Decision,
        law: SeatLaw | None,
    ) -> Self:
        count, seats = totals.count, None
        if law is not None and count.ballot is not None:
            seats = SeatForecast(
                law, totals, count.ballot.parties, screened.places.region[count.n_regions :].tolist()
            )
        return cls(vote, question, screened, totals, decision, seats)

    def called(self, desk: Desk, rulings: Rulings | None) -> Self:
        """With its calls. A quantity has no winner."""
        totals, places, ballot = self.totals, self.screened.places, self.totals.count.ballot
        if not totals.outcome.is_bounded:
            return self
        names: dict[Level, RaceNames] = {
            "nation": RaceNames([""], [""]),
            "groups": RaceNames(totals.training.panel.group_names.tolist(), places.group_names.tolist()),
            "regions": RaceNames(places.region.tolist(), places.name.tolist()),
        }
        races, winners = (
            Races(totals, self.decision, self.seats),
            ANSWERS if ballot is None else ballot.parties.tolist(),
        )
        return replace(self, calls=Calls(desk, rulings, self.vote, races, winners, names))

    @property
    def is_election(self) -> bool:
        return self.totals.count.ballot is not None

    @property
    def is_final(self) -> bool:
        """Every region is in, none is in doubt, and the source does not say otherwise."""
        totals = self.totals
        return not (totals.count.is_open.any() or totals.doubts or self.question.is_final is False)

    @property
    def ties(self) -> list[Tie]:
        return [] if self.seats is None else self.seats.ties

    @property
    def notes(self) -> list[str]:
        notes = [f"{self.vote}: {tie}" for tie in self.ties]
        if self.totals.doubts and not self.totals.count.is_open.any():
            cure = "Correct them, or confirm the count with a column `final`."
            notes.append(
                f"{self.vote}: all regions are in, but flagged returns could change the result. {cure}"
            )
        return notes


def with_rivals(votes: list[VoteForecast], rivalries: Sequence[Rivalry]) -> list[VoteForecast]:
    """Each rival with its chance of coming into force. The errors of the three votes count as independent."""
    by_id, random = {vote.vote: vote for vote in votes}, np.random.default_rng(0)
    for rivalry in rivalries:
        first, second, prefers_first = (
            random.permutation(by_id[vote].decision.passes(by_id[vote].totals.draws)[:, 0])
            for vote in rivalry
        )
        in_force = {
            rivalry.first: first & (~second | prefers_first),
            rivalry.second: second & (~first | ~prefers_first),
        }
        by_id |= {
            vote: replace(by_id[vote], p_in_force=float(draws.mean())) for vote, draws in in_force.items()
        }
    return list(by_id.values())
