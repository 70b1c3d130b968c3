"""The small file in which an editor holds or forces calls."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.prediction import Level
from fhcr_dask.tables.labels import fold

HOLD = "hold"
_MOST_BYTES = 1_000_000
_KEYS = ("nation", "groups", "regions", "votes")


class Ruling(NamedTuple):
    vote: str | None  # None for every vote
    level: Level
    race: str  # a group's or region's id or name; empty for the nation
    call: str  # HOLD, or the winner


@dataclass(frozen=True)
class Rulings:
    file: str = ""
    rulings: tuple[Ruling, ...] = ()

    @classmethod
    def read(cls, path: Path | None) -> Self:
        """A file that does not exist holds none."""
        if path is None:
            return cls()
        try:
            with path.open("rb") as file:
                content = file.read(_MOST_BYTES + 1)
            if len(content) > _MOST_BYTES:
                raise InputError(f"it is over the limit of {_MOST_BYTES:,} bytes.")
            table = tomllib.loads(content.decode("utf-8-sig"))
            by_vote = _table(table.pop("votes", {}), "votes")
            rulings = _rulings(table, None)
            for vote, own in by_vote.items():
                rulings += _rulings(_table(own, f"votes.{vote}"), vote)
        except FileNotFoundError:
            return cls(path.name)
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"{path.name}: {error}") from error
        return cls(path.name, tuple(rulings))

    def check_votes(self, votes: Sequence[str]) -> None:
        for ruling in self.rulings:
            if ruling.vote is None and len(votes) > 1 and fold(ruling.call) != HOLD:
                raise InputError(
                    f'{self.file}: there are several votes. Put "{ruling.call}" under [votes."{votes[0]}"] '
                    "or another."
                )
            if ruling.vote is not None and fold(ruling.vote) not in map(fold, votes):
                raise InputError(
                    f'{self.file}: there is no vote "{ruling.vote}".{suggest(ruling.vote, votes)}'
                )

    def of(
        self, vote: str, level: Level, ids: Sequence[str], names: Sequence[str], winners: Sequence[str]
    ) -> dict[str, str]:
        """HOLD or the winner, by the id of the race. A vote's own rulings come last, and so prevail."""
        calls, found = {fold(winner): winner for winner in [*winners, HOLD]}, {}
        for ruling in self.rulings:
            if ruling.level == level and fold(ruling.vote or vote) == fold(vote):
                if fold(ruling.call) not in calls:
                    choices = ", ".join(f'"{call}"' for call in calls.values())
                    raise InputError(f'{self.file}: "{ruling.call}" is no call. Choose from {choices}.')
                found[self._race(ruling, ids, names)] = calls[fold(ruling.call)]
        return found

    def _race(self, ruling: Ruling, ids: Sequence[str], names: Sequence[str]) -> str:
        wanted, kind = fold(ruling.race), ruling.level.removesuffix("s")
        for labels in (ids, names):
            matches = [race for race, label in zip(ids, labels, strict=True) if fold(label) == wanted]
            if len(matches) > 1:
                raise InputError(
                    f'{self.file}: several {ruling.level} are named "{ruling.race}". Use the id.'
                )
            if matches:
                return matches[0]
        raise InputError(
            f'{self.file}: there is no {kind} "{ruling.race}".{suggest(ruling.race, [*ids, *names])}'
        )


def _rulings(table: dict[str, object], vote: str | None) -> list[Ruling]:
    for key in sorted(table.keys() - _KEYS[:3]):
        raise InputError(
            f"{key} is an unknown key.{suggest(key, _KEYS) or ' Put it under [groups] or [regions].'}"
        )
    calls: dict[Level, dict[str, object]] = {
        "nation": {"": table["nation"]} if "nation" in table else {},
        "groups": _table(table.get("groups", {}), "groups"),
        "regions": _table(table.get("regions", {}), "regions"),
    }
    rulings = []
    for level, races in calls.items():
        for race, call in races.items():
            if not isinstance(call, str):
                raise InputError(f'{race or level} must be "{HOLD}" or a winner, in quotes.')
            rulings.append(Ruling(vote, level, race, call))
    return rulings


def _table(value: object, key: str) -> dict[str, object]:
    if not isinstance(value, dict):
        raise InputError(f"{key} must be a table: write [{key}], and its entries below.")
    return value
