"""The `[data]` table of a grid. It imports nothing heavy, so that a grid is checked at once."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, field_validator, model_validator

from fhcr_dask.core.errors import suggest

Role = Literal[
    "region", "vote", "value", "yes", "no", "valid", "eligible",
    "party", "candidate", "count", "parties",
    "name", "weight", "group", "x", "y", "lat", "lon",
    "date", "title", "official", "time", "neighbour", "old_id", "new_id",
    "percent_counted", "expected", "final",
]  # fmt: skip
ROLES: tuple[str, ...] = get_args(Role)
PROGRESS_ROLES = ("percent_counted", "expected", "final")
_JOINED_ROLES = ("region", "vote", "neighbour", "group", "party", "candidate")
_SUMMED_ROLES = ("yes", "no", "valid", "eligible", "count", "expected")
FILES = ("results", "regions", "votes", "arrivals", "edges", "turnout", "mergers")
POSITION = "#"  # starts the title of a column that is chosen by its number


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _as_texts(given: Any) -> list[Any]:
    return [str(item) if type(item) is int else item for item in _listed(given)]


def _as_titles(given: Any) -> list[str]:
    return [f"{POSITION}{title}" if isinstance(title, int) else title for title in _listed(given)]


_Names = Annotated[list[str], BeforeValidator(_as_texts)]
_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class Reading(BaseModel):
    """How to read a user's tables, be they files or DataFrames."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    scale: Annotated[Literal["percent", "fraction", "real"], _ANY_CASE] = "percent"
    columns: dict[str, Any] = {}
    header: Annotated[list[int], BeforeValidator(_listed)] = []  # row numbers; 0 if there is none
    keep_rows: dict[str, _Names] = {}
    skip_rows: dict[str, _Names] = {}
    categorical: _Names = []
    ignore: _Names = []
    skip_regions: _Names = []
    keep_regions: _Names = []
    ballots: Annotated[Literal["group", "region"] | None, _ANY_CASE] = None  # by default, as "group"
    parties: dict[str, _Names] = {}  # each party's predecessors
    decimal: Literal[".", ","] | None = None
    date_order: Annotated[Literal["day-first", "month-first"] | None, _ANY_CASE] = None

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, given: dict[str, Any]) -> dict[str, Any]:
        columns = {role.lower(): titles for role, titles in given.items()}
        if isinstance(columns.get("party"), dict):
            columns["parties"] = columns.pop("party")
        for role, titles in columns.items():
            if role not in ROLES:
                raise ValueError(
                    f'"{role}" is not one of {", ".join(ROLES)}. Write role = "your column".'
                    + suggest(role, ROLES)
                )
            by_party = role == "parties" and isinstance(titles, dict) and titles
            for listed in map(_listed, titles.values() if by_party else [titles]):
                if not listed or not all(map(_names_a_column, listed)):
                    raise ValueError(f"{role} must name a column by its title, or by its number from 1.")
                if len(listed) > 1 and role not in (*_JOINED_ROLES, *_SUMMED_ROLES, "parties"):
                    raise ValueError(f"{role} must name one column.")
                if len(set(listed)) < len(listed):
                    raise ValueError(f"{role} names a column twice.")
        return columns

    @field_validator("header")
    @classmethod
    def _first_rows(cls, rows: list[int]) -> list[int]:
        if rows != [0] and not all(1 <= row <= 100 for row in rows):
            raise ValueError("give the header's rows, from 1 to 100, or 0 for a file without one.")
        return sorted(rows)

    def titles(self, role: str) -> list[str]:
        """The user's names for the columns that play this role; none if it is not mapped."""
        titles = self.columns.get(role, [])
        parts = titles.values() if isinstance(titles, dict) else [titles]
        return [title for part in parts for title in _as_titles(part)]

    def named_parties(self) -> dict[str, list[str]]:
        """The parties that the mapping names, each with the columns or parties that add up to it."""
        named = self.columns.get("parties")
        return {party: _as_titles(parts) for party, parts in named.items()} if isinstance(named, dict) else {}

    def positions(self, roles: Iterable[str] = ROLES) -> set[int]:
        """The numbers of the columns that are chosen by position."""
        titles = (title for role in roles for title in self.titles(role))
        return {int(title[1:]) for title in titles if title[0] == POSITION and title[1:].isdecimal()}


def _names_a_column(title: object) -> bool:
    return title > 0 if type(title) is int else isinstance(title, str) and bool(title.strip())


class DataSpec(Reading):
    """A stored or built-in `source`, or the user's files. With a source, the rest applies to returns."""

    source: str | None = None
    results: str | list[str] | None = None
    regions: str | None = None
    votes: str | None = None
    arrivals: str | None = None
    edges: str | None = None
    turnout: str | None = None
    snapshots: str | None = None
    sum_regions: str | None = None
    mergers: str | None = None

    @model_validator(mode="after")
    def _source_or_files(self) -> Self:
        files = [name for name in FILES if getattr(self, name) and name != "mergers"]
        if self.source and files:
            raise ValueError(f"Give either source or {files[0]}, not both.")
        if self.snapshots and self.sum_regions:
            raise ValueError("Give either snapshots or sum_regions, which makes its own from the arrivals.")
        if not (self.source or self.results or self.regions):
            raise ValueError('Name a data set (source = "synthetic") or a file (results = "results.csv").')
        return self
