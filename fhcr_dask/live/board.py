"""The state of a live forecast: the last good snapshot's forecast, its history, and what is wrong now."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Any

from fhcr_dask.core.errors import InputError, WorkError
from fhcr_dask.live.feeds import Fetched
from fhcr_dask.live.forecaster import Forecaster
from fhcr_dask.sources.parsers import Bulletin
from fhcr_dask.tables import limits
from fhcr_dask.tables.content import unpack
from fhcr_dask.tables.files import Named

_TRACKED = ("estimate", "low", "high", "p_pass", "tally", "counted", "regions", "percent_counted", "final")


@dataclass
class Board:
    """Plain data, published as forecast.json and read back after a restart. Times are in ISO 8601."""

    setup: str  # a hash of the data and the method
    snapshot: int = 0  # the number of the last good one
    day: str | None = None  # of the vote, if the feed gives it
    data_time: str | None = None
    problem: str | None = None  # why the latest snapshot was not used
    notes: list[str] = field(default_factory=list)
    votes: list[dict[str, Any]] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def counted(self) -> int:
        return sum(vote["national"]["counted"] for vote in self.votes)

    def take(self, forecaster: Forecaster, number: int, name: str, fetched: Fetched) -> None:
        """Forecast from a snapshot or, if it is no good, note why and keep the forecast as it is."""
        try:
            self._take(forecaster, number, name, fetched)
            self.problem = None
        except (InputError, WorkError) as error:
            self.problem = str(error)

    def _take(self, forecaster: Forecaster, number: int, name: str, fetched: Fetched) -> None:
        returns = forecaster.parse(Named(name, unpack(fetched.content, name, limits.SNAPSHOT_BYTES)))
        day, time = None, fetched.time.replace(microsecond=0).astimezone()
        if isinstance(returns, Bulletin) and returns.day and returns.time:
            day, time = str(returns.day), returns.time
            self._check(returns.day, fetched.file or name, time)
        elif self.day and self.counted:
            raise InputError(f"{name} is empty or not JSON, unlike the snapshots before it.")
        forecast = forecaster.update(returns, strict=False)
        if day == self.day and self.counted and not forecast.national["counted"].any():
            raise InputError(f"{name} holds no counted region, unlike the snapshots before it.")

        self.votes, self.notes = forecast.records(), list(forecast.notes)
        self.history = [point for point in self.history if point["snapshot"] < number and day == self.day]
        self.snapshot, self.day, self.data_time = number, day, time.isoformat()
        for vote in self.votes:
            point = {"snapshot": number, "time": self.data_time, "vote": vote["vote"]}
            self.history.append(point | {key: vote["national"][key] for key in _TRACKED})

    def _check(self, date: dt.date, name: str, time: dt.datetime) -> None:
        """Refuse what is stale or of another day. A later day takes over once it has come."""
        if time - dt.timedelta(days=1) > dt.datetime.now(dt.UTC):
            raise InputError(f"{name} is stamped {time:%Y-%m-%d %H:%M}, which is in the future.")
        if self.day is None or self.data_time is None:
            return
        day, last = dt.date.fromisoformat(self.day), dt.datetime.fromisoformat(self.data_time)
        if date == day and time < last:
            raise InputError(f"{name} is stale: it is from {time:%Y-%m-%d %H:%M:%S}, before the last one.")
        if date != day and self.counted and not day < date <= time.date():
            raise InputError(f"{name} is of the voting day {date}, not {day}.")
