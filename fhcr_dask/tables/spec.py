"""The `[data]` table of a grid. It imports nothing heavy, so that a grid is checked at once."""

from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, field_validator, model_validator

from fhcr_dask.core.errors import suggest

Role = Literal[
    "region", "vote", "value", "yes", "no", "valid", "eligible",
    "name", "weight", "group", "x", "y", "lat", "lon",
    "date", "official", "time", "neighbour", "final",
]  # fmt: skip
ROLES: tuple[str, ...] = get_args(Role)
KEY_ROLES = ("region", "vote", "neighbour", "group")
_Names = Annotated[list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]
_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
FILES = ("results", "regions", "votes", "arrivals", "edges")


class Reading(BaseModel):
    """How to read a user's tables, be they files or DataFrames."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    scale: Annotated[Literal["percent", "fraction", "real"], _ANY_CASE] = "percent"
    columns: dict[str, str | list[str]] = {}
    categorical: _Names = []
    ignore: _Names = []
    skip_regions: _Names = []
    decimal: Literal[".", ","] | None = None
    date_order: Annotated[Literal["day-first", "month-first"] | None, _ANY_CASE] = None

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, given: dict[str, str | list[str]]) -> dict[str, str | list[str]]:
        columns = {role.lower(): titles for role, titles in given.items()}
        for role, titles in columns.items():
            if role not in ROLES:
                raise ValueError(
                    f'"{role}" is not one of {", ".join(ROLES)}. Write role = "your column".'
                    + suggest(role, ROLES)
                )
            if not titles or (isinstance(titles, list) and len(titles) > 1 and role not in KEY_ROLES):
                raise ValueError(f"{role} must name one column.")
        return columns

    def titles(self, role: str) -> list[str]:
        """The user's names for the columns that play this role; none if it is not mapped."""
        titles = self.columns.get(role, [])
        return [titles] if isinstance(titles, str) else titles


class DataSpec(Reading):
    """A stored or built-in `source`, or the user's files. With a source, the rest applies to returns."""

    source: str | None = None
    results: str | list[str] | None = None
    regions: str | None = None
    votes: str | None = None
    arrivals: str | None = None
    edges: str | None = None

    @model_validator(mode="after")
    def _source_or_files(self) -> Self:
        files = [name for name in FILES if getattr(self, name)]
        if self.source and files:
            raise ValueError(f"Give either source or {files[0]}, not both.")
        if not self.source and not self.results:
            raise ValueError('Name a data set (source = "synthetic") or a file (results = "results.csv").')
        return self
