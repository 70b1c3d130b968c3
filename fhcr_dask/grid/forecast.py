"""The `[forecast]` table of a grid, which `predict` and `watch` read."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

RuleName = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


class ForecastSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    rule: RuleName = "popular"
    rules: dict[str, RuleName] = {}  # by vote
    group_weights: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]] = {}  # any other weighs 1
    call_at: float = Field(default=99.5, gt=50, le=100)  # the chance, in percent, at which a race is called
    calls: str | None = None  # the file in which an editor holds or forces calls
    features: str | None = None  # a table of coming votes
    swissvotes: str | None = None
    mergers: str | None = None
