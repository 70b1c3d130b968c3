"""The `[seats]` table of a grid. It imports nothing heavy, so that a grid is checked at once."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

MOST_SEATS = 100_000


def _count(value: object) -> object:
    """One message, where a union of types would give three."""
    numbers = list(value.values()) if isinstance(value, dict) else [] if isinstance(value, str) else [value]
    least = 0 if isinstance(value, dict) else 1
    for number in numbers:
        if type(number) is not int or not least <= number <= MOST_SEATS:
            raise ValueError(f"seats are a whole number from {least} to {MOST_SEATS:,}; found {number!r}")
    return value


_any_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Percent = Annotated[float, Field(ge=0, le=100)]


class LawSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    rule: str = "plurality"
    per: Annotated[Literal["nation", "group", "region"], _any_case] | None = None
    count: Annotated[int | str | dict[str, int], BeforeValidator(_count)] = 1  # in each district; or a file
    total: Annotated[int, Field(ge=1, le=MOST_SEATS)] | None = None  # shared among the groups by their votes
    threshold: Percent = 0
    thresholds: dict[str, Percent] = {}  # of single parties
    threshold_per: Annotated[Literal["nation", "group"], _any_case] = "nation"
    exempt: Names = []
    others: Names | None = None  # lumps of small parties, which win no seat
    counts_in: dict[str, str] = {}
    coalitions: dict[str, Annotated[Names, Field(min_length=1)]] = {}

    @model_validator(mode="after")
    def _count_or_total(self) -> Self:
        if self.total and "count" in self.model_fields_set:
            raise ValueError("give either count (for each district) or total (shared by votes), not both")
        return self


class SeatsSpec(LawSpec):
    rule: str
    votes: dict[str, LawSpec] = {}  # what differs in single votes

    def law(self, vote: str | None) -> LawSpec:
        shared = self.model_dump(exclude_unset=True, exclude={"votes"})
        named = {name.casefold(): law for name, law in self.votes.items()}.get((vote or "").casefold())
        own = {} if named is None else named.model_dump(exclude_unset=True)
        if own.keys() & {"count", "total"}:
            shared = {key: value for key, value in shared.items() if key not in ("count", "total")}
        return LawSpec.model_validate(shared | own)
