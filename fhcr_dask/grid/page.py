"""The `[page]` table of a grid, which says how the page of `watch` looks."""

import re
from collections.abc import Callable
from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from fhcr_dask.core.errors import suggest


def _like(pattern: str, example: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f'"{text}" is not {example}')
        return text

    return check


def _time_zone(name: str) -> str:
    if name not in (zones := available_timezones()):
        raise ValueError(f'"{name}" is not a time zone such as "Europe/London".{suggest(name, zones)}')
    return name


Colour = Annotated[str, AfterValidator(_like(r"#([0-9a-fA-F]{3}){1,2}", 'a colour such as "#0087dc"'))]
Locale = Annotated[
    str,
    AfterValidator(lambda tag: tag.replace("_", "-")),
    AfterValidator(_like(r"(?i)[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-\d{3})?", 'a locale such as "en-GB"')),
]
Language = Annotated[
    Literal["en", "de", "fr"], BeforeValidator(lambda code: code.lower() if isinstance(code, str) else code)
]


class PartyStyle(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    name: str | None = None
    colour: Colour | None = Field(default=None, validation_alias=AliasChoices("colour", "color"))
    previous_seats: int | None = Field(default=None, ge=0)  # the official figure, which the data do not hold


class PageSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    title: str | None = None
    credit: str | None = None  # shown beside the data's own
    language: Language = "en"
    number_format: Locale | None = None  # of dates too; the language's by default
    time_zone: Annotated[str, AfterValidator(_time_zone)] | None = None
    boundaries: str | None = None  # GeoJSON of the regions
    group_boundaries: str | None = None
    boundary_id: str | None = None  # the property that names a region; found by default
    group_boundary_id: str | None = None
    parties: dict[str, PartyStyle] = {}
    votes: dict[str, str] = {}  # titles, by id
    groups: dict[str, str] = {}  # names, by id
    words: dict[str, str] = {}  # in place of the language's
