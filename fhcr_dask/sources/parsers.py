"""Reading a feed that is not a table. A source or a plug-in subclasses `FeedParser`."""

from __future__ import annotations

import datetime as dt
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

STATE, SNAPSHOTS = "forecast.json", "snapshots"  # in the folder that `watch` keeps


@dataclass(frozen=True)
class Question:
    """What a feed says of one vote as a whole."""

    title: str = ""
    rule: str | None = None
    is_final: bool | None = None
    official: float | None = None  # its own national share of yes votes, as a fraction


class Rivalry(NamedTuple):
    """Two votes of which only one can come into force: the first, if both pass and so does `tie_break`."""

    first: str
    second: str
    tie_break: str


@dataclass(frozen=True, eq=False)
class Bulletin:
    """One snapshot of a feed."""

    returns: pd.DataFrame  # with the columns of returns, under their own names
    time: dt.datetime | None = None  # with its zone
    day: dt.date | None = None  # of the vote
    questions: dict[str, Question] = field(default_factory=dict)  # by vote
    group_names: dict[str, str] = field(default_factory=dict)
    lists_all: bool = False  # whether a region that it does not list takes no part
    rivalries: list[Rivalry] = field(default_factory=list)


class FeedParser:
    def recognises(self, content: bytes) -> bool:
        """Whether a snapshot, which may be cut short, is this parser's to read. By default, any JSON is."""
        return content.lstrip().startswith((b"{", b"["))

    def parse(self, content: bytes) -> pd.DataFrame | Bulletin:
        raise NotImplementedError(f"{type(self).__name__} does not define parse()")


def time_in(name: str) -> dt.datetime | None:
    with suppress(ValueError):
        if stamp := re.search(r"\d{8}T\d{6}Z", name):
            return dt.datetime.fromisoformat(stamp[0])
    return None
