"""The state of a live forecast: the last good snapshot's forecast, its history, and what is wrong now."""

import datetime as dt
from dataclasses import dataclass, field, replace
from typing import Any

from fhcr_dask.core.threads import one_thread
from fhcr_dask.live.calls import Desk, Record
from fhcr_dask.live.forecast import Forecast
from fhcr_dask.live.succession import Edition

_TRACKED = (
    *("party", "estimate", "low", "high", "p_pass", "tally", "seats", "seats_low", "seats_high"),
    *("counted", "regions", "percent_counted", "final"),
)


@dataclass
class Board:
    """Plain data, published as forecast.json and read back after a restart. Times are in ISO 8601."""

    setup: str  # a hash of the data and the method
    snapshot: int = 0  # the number of the last good one
    day: str | None = None  # of the vote, where it is known
    data_time: str | None = None
    time_zone: str | None = None  # the feed's own
    problem: str | None = None  # why the latest snapshot was not used
    problem_kind: str | None = None  # unreachable, unreadable, older, other_vote or incomplete
    problem_since: str | None = None
    notes: list[str] = field(default_factory=list)
    votes: list[dict[str, Any]] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)
    calls: dict[str, Record] = field(default_factory=dict)  # by vote
    called_up_to: int = 0  # the snapshot that they stand at, which is ahead while a board is rebuilt

    def show(self, forecast: Forecast, number: int, edition: Edition, desk: Desk) -> None:
        if number >= self.called_up_to:
            # A snapshot is taken again after an edit or a restart, and what changes then, changes now.
            now = dt.datetime.now(edition.time.tzinfo).replace(microsecond=0)
            time = edition.time if number > self.called_up_to else now
            forecast = forecast.called(replace(desk, earlier=self.calls, time=time.isoformat()), strict=False)
            with one_thread():
                self.calls |= {vote.vote: vote.calls.record() for vote in forecast.votes if vote.calls}
            self.called_up_to = number
        self.votes, self.notes = forecast.records(), list(forecast.notes)
        self.problem = self.problem_kind = None
        self.snapshot, self.day, self.data_time = (
            number,
            str(edition.day) if edition.day else None,
            edition.time.isoformat(),
        )
        self.time_zone = getattr(edition.time.tzinfo, "key", None)
        self.history = [
            point for point in self.history if point["snapshot"] < number and point["vote"] in edition.votes
        ]
        for vote in self.votes:
            point = {"snapshot": number, "time": self.data_time, "vote": vote["vote"]}
            for row in (vote["national"] | party for party in vote.get("parties", [{}])):
                self.history.append(point | {key: row[key] for key in _TRACKED if key in row})
