"""The calls of a night: when each was made and by whom, and every one that was withdrawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.prediction import Level
from fhcr_dask.decisions.calls import CALL_AT, Races
from fhcr_dask.live.editor import HOLD, Rulings

# A call stands down to this chance, so that one near the threshold does not come and go.
KEEP_AT = 90.0
BY_FORECAST, BY_EDITOR = "forecast", "editor"
_NAMED_IN_NOTES = 10
Record = dict[str, Any]  # of one vote, as JSON: its calls by level and id, and the list `withdrawn`


class Call(NamedTuple):
    winner: str
    at: str | None
    by: str


Settled = tuple[dict[str, Call], list[dict[str, Any]]]  # the calls that stand, and those just withdrawn


class RaceNames(NamedTuple):
    ids: Sequence[str]
    names: Sequence[str]


@dataclass(frozen=True)
class Desk:
    """What calls are made from, besides the forecast."""

    call_at: float = CALL_AT
    file: Path | None = None  # the editor's
    earlier: Mapping[str, Record] = field(default_factory=dict)  # by vote
    time: str | None = None


class Calls:
    """One vote's calls, after those that came earlier. `winners` are "yes" and "no", or the parties.

    Without `rulings` the editor's wishes are not known, so no new call is made.
    """

    def __init__(
        self,
        desk: Desk,
        rulings: Rulings | None,
        vote: str,
        races: Races,
        winners: Sequence[str],
        labels: Mapping[Level, RaceNames],
    ) -> None:
        self._desk, self._races, self._labels = desk, races, labels
        self._winners = np.array([*winners, None], object)
        self._by_level: dict[Level, Settled] = {}
        self._safe_by_chance: dict[tuple[Level, float], list[str | None]] = {}
        self._earlier = desk.earlier.get(vote, {})
        self._is_paused, rulings = rulings is None, rulings or Rulings()
        self._ruled = {level: rulings.of(vote, level, *labels[level], winners) for level in labels}

    def columns(self, level: Level) -> dict[str, Array]:
        """`withdrawn` is the winner of the race's last call that was taken back."""
        (standing, fresh), ids = self._settled(level), self._labels[level].ids
        calls = list(map(standing.get, ids, repeat((None, None))))
        entries = [*self._earlier.get("withdrawn", []), *fresh]
        withdrawn = {entry["id"]: entry["called"] for entry in entries if level.startswith(entry["level"])}
        return {
            "called": np.array([call[0] for call in calls], object),
            "called_at": np.array([call[1] for call in calls], object),
            "withdrawn": np.array(list(map(withdrawn.get, ids)), object),
        }

    @property
    def withdrawn(self) -> list[dict[str, Any]]:
        if not self._earlier:
            return []
        fresh = [entry for level in self._labels for entry in self._settled(level)[1]]
        return [*self._earlier.get("withdrawn", []), *fresh]

    def record(self) -> Record:
        standing: Record = {level: self._settled(level)[0] for level in self._labels}
        return standing | {"withdrawn": self.withdrawn}

    def notes(self) -> list[str]:
        """The latest withdrawals, those of the whole vote and of groups before those of regions."""
        entries = sorted(self.withdrawn, key=lambda entry: entry["level"] != "region")[::-1]
        notes = [
            f'The call of {entry["name"] or "the whole vote"} for "{entry["called"]}" was withdrawn: '
            f"{entry['reason']}."
            for entry in entries[:_NAMED_IN_NOTES]
        ]
        if more := len(entries) - len(notes):
            notes.append(f"{more:,} more calls were withdrawn.")
        return notes

    def _safe(self, level: Level, chance: float) -> list[str | None]:
        if (level, chance) not in self._safe_by_chance:
            called = self._races.called(level, chance)[:, 0]
            self._safe_by_chance[level, chance] = self._winners[called].tolist()
        return self._safe_by_chance[level, chance]

    def _settled(self, level: Level) -> Settled:
        if level not in self._by_level:
            self._by_level[level] = self._settle(level)
        return self._by_level[level]

    def _settle(self, level: Level) -> Settled:
        desk, labels, rulings = self._desk, self._labels[level], self._ruled[level]
        make_call = cache(Call)  # thousands of regions share a few
        standing = {race: make_call(*call) for race, call in self._earlier.get(level, {}).items()}
        safe, withdrawn = self._safe(level, desk.call_at), []
        for row, race in enumerate(labels.ids if standing else ()):
            call = standing.get(race)
            if call and (reason := self._why_withdrawn(call, rulings.get(race), safe[row], level, row)):
                del standing[race]
                withdrawn.append(
                    {
                        "level": level.removesuffix("s"),
                        "id": race,
                        "name": labels.names[row] or race,
                        "called": call.winner,
                        "called_at": call.at,
                        "withdrawn_at": desk.time,
                        "reason": reason,
                    }
                )
        if self._is_paused:
            return standing, withdrawn

        new_call = {winner: Call(winner, desk.time, BY_FORECAST) for winner in self._winners}
        calls = {race: new_call[winner] for race, winner in zip(labels.ids, safe, strict=True) if winner}
        calls |= {race: Call(winner, desk.time, BY_EDITOR) for race, winner in rulings.items()}
        for race in (race for race, ruled in rulings.items() if ruled == HOLD):
            del calls[race]
        if level != "nation":
            calls.pop("", None)  # the regions that have no group are no race
        for race in standing.keys() & calls.keys():
            calls[race] = make_call(calls[race].winner, standing[race].at, calls[race].by)
        return standing | calls, withdrawn

    def _why_withdrawn(self, call: Call, ruled: str | None, safe: str | None, level: Level, row: int) -> str:
        if ruled == HOLD:
            return "the editor holds it"
        if ruled:
            return "" if ruled == call.winner else f'the editor called it for "{ruled}"'
        if safe == call.winner:
            return ""
        if call.by == BY_EDITOR:
            return "" if self._is_paused else "the editor no longer forces it"
        keep_at = min(KEEP_AT, self._desk.call_at)
        is_kept = self._safe(level, keep_at)[row] == call.winner
        return (
            "" if is_kept else f"its chance fell below {keep_at:g}%, or a doubtful return could overturn it"
        )
