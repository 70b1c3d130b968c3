"""Whether a snapshot may follow the last good one: it must be whole, no older, and of the same votes."""

import datetime as dt
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import NO_GROUP
from fhcr_dask.live.forecast import Forecast
from fhcr_dask.live.vote import VoteForecast
from fhcr_dask.sources.parsers import Bulletin
from fhcr_dask.tables.files import Named
from fhcr_dask.tables.returns import UNNAMED_VOTE

_FEW_ROWS = 0.02  # of those listed: so many may vanish unannounced, as when wrong returns are deleted
_CLOCKS_DIFFER = dt.timedelta(minutes=1)
_BINARY = (b"PAR1", b"PK", b"\xd0\xcf", b"\xff\xfe", b"\xfe\xff")  # these show a cut by themselves


class OutOfTurn(InputError):
    def __init__(self, kind: str, text: str) -> None:
        super().__init__(text)
        self.kind = kind


@dataclass(frozen=True, eq=False)
class Edition:
    """A snapshot, as far as the next one is judged by it."""

    time: dt.datetime
    is_stamped: bool  # whether the time is its own, and not that of its file
    day: dt.date | None
    text: bytes  # empty unless it is a table in plain text
    votes: dict[str, pd.DataFrame]  # for each listed region: its `group`, and its `votes` so far
    is_final: bool

    @classmethod
    def of(cls, returns: Named | Bulletin, forecast: Forecast, published: dt.datetime) -> Self:
        stamp = returns.time if isinstance(returns, Bulletin) else None
        time = stamp or published.replace(microsecond=0)
        content = returns.content if isinstance(returns, Named) else b""
        return cls(
            time if stamp and stamp.tzinfo else time.astimezone(),
            stamp is not None,
            forecast.day,
            content if isinstance(content, bytes) and not content.startswith(_BINARY) else b"",
            {vote.vote: _listing(vote) for vote in forecast.votes},
            all(vote.is_final for vote in forecast.votes),
        )

    @property
    def lacks_line_break(self) -> bool:
        return bool(self.text) and not self.text.endswith((b"\n", b"\r"))


def _listing(vote: VoteForecast) -> pd.DataFrame:
    places = vote.screened.places
    votes = np.where(np.isnan(places.values[:, 0]), 0, np.nan_to_num(places.valid, nan=1))
    groups = np.append(places.group_names, "")[places.group]
    return pd.DataFrame({"group": groups, "votes": votes}, index=places.region.astype(object))[
        places.is_listed
    ]


class Succession:
    """A seeming accident is believed once a further snapshot has the same one, and more votes."""

    def __init__(self) -> None:
        self._last: Edition | None = None
        self._doubted: tuple[str, Edition] | None = None  # the latest accident, and the snapshot that had it

    def admit(self, edition: Edition, is_repeat: bool) -> None:
        """Raise `OutOfTurn` unless it follows. `is_repeat` says that the same bytes have come before."""
        if edition.is_stamped and edition.time - dt.timedelta(days=1) > dt.datetime.now(dt.UTC):
            raise OutOfTurn(
                "unreadable", f"it is stamped {edition.time:%Y-%m-%d %H:%M}, which is in the future."
            )
        if (last := self._last) is not None and not _starts_anew(last, edition):
            _check_votes(last, edition)
            _check_age(last, edition, is_repeat)
            self._check_whole(last, edition)
        self._last, self._doubted = edition, None

    def _check_whole(self, last: Edition, edition: Edition) -> None:
        if (
            edition.lacks_line_break
            and last.text.startswith(edition.text)
            and last.text.strip() != edition.text.strip()
        ):
            raise OutOfTurn("unreadable", "it is the last snapshot, cut short.")
        if loss := _sudden_loss(last, edition):
            accident = OutOfTurn("incomplete", loss)
        elif edition.lacks_line_break and last.text and not last.lacks_line_break:
            accident = OutOfTurn(
                "unreadable", "it seems cut short. If it is whole, end it with a line break."
            )
        else:
            return
        doubted, self._doubted = self._doubted, (str(accident), edition)
        if doubted is None or doubted[0] != str(accident) or not _changes(doubted[1], edition).gt(0).any():
            raise accident


def _starts_anew(last: Edition, edition: Edition) -> bool:
    """After a file that named no vote; or once a count is final, and a later voting day has come."""
    if list(last.votes) == [UNNAMED_VOTE] and last.votes[UNNAMED_VOTE].empty:
        return True
    return bool(last.is_final and last.day and edition.day and last.day < edition.day <= edition.time.date())


def _check_votes(last: Edition, edition: Edition) -> None:
    cure = "To follow another count, use another --out."
    if last.day and edition.day and edition.day != last.day:
        raise OutOfTurn("other_vote", f"it is of the voting day {edition.day}, not {last.day}. {cure}")
    # A vote with hardly any rows beside the others' was a slip of the pen, which may be corrected.
    slip = max(2, _FEW_ROWS * max(map(len, last.votes.values())))
    is_continued = not last.votes.keys().isdisjoint(edition.votes)
    due = [vote for vote, rows in last.votes.items() if len(rows) > slip or not is_continued]
    if lacking := [vote for vote in due if vote not in edition.votes]:
        if not is_continued and UNNAMED_VOTE not in edition.votes:
            raise OutOfTurn(
                "other_vote", f'it is of the vote "{next(iter(edition.votes))}", not "{lacking[0]}". {cure}'
            )
        raise OutOfTurn("incomplete", f'it lacks the vote "{lacking[0]}".')


def _check_age(last: Edition, edition: Edition, is_repeat: bool) -> None:
    changes = _changes(last, edition)
    has_grown = changes.gt(0).any()
    is_earlier = edition.time < last.time - (dt.timedelta() if edition.is_stamped else _CLOCKS_DIFFER)
    if is_earlier and (edition.is_stamped or (changes.lt(0).any() and not has_grown)):
        raise OutOfTurn(
            "older", f"it is stale: it is from {edition.time:%Y-%m-%d %H:%M:%S}, before the last one."
        )
    # Taking back the one latest return gives an earlier file again, and is no accident.
    if is_repeat and changes[changes < 0].index.get_level_values(1).nunique() > 1:
        raise OutOfTurn("older", "it is stale: it is a copy of an earlier snapshot.")


def _changes(last: Edition, edition: Edition) -> pd.Series:
    """In each region's votes, by vote and region."""
    before, after = (pd.concat(each.votes)["votes"].astype(float) for each in (last, edition))
    return after.sub(before, fill_value=0)


def _sudden_loss(last: Edition, edition: Edition) -> str | None:
    """A source withdraws a return by listing its region with no votes. Rows that vanish are suspect."""
    for vote, before in last.votes.items():
        after = edition.votes.get(vote, before)
        lacking, had_votes = (
            before[after.index.get_indexer(before.index) < 0],
            before.index[before["votes"] > 0],
        )
        withdrawn = had_votes.difference(after.index[after["votes"] > 0])
        if len(lacking) > max(1, _FEW_ROWS * len(before)):
            return f'it lacks {len(lacking):,} regions that vote "{vote}" had, such as "{lacking.index[0]}".'
        if len(lacking) > 1 and (groups := set(lacking["group"]) - set(after["group"]) - {"", NO_GROUP}):
            return f'it lacks all of "{min(groups)}" in vote "{vote}".'
        if 2 * len(withdrawn) > max(len(had_votes), 2):
            return f'it has no votes for {len(withdrawn):,} regions that had some in vote "{vote}".'
    return None
