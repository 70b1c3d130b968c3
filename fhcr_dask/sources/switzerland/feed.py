"""One snapshot of the Swiss Federal Statistical Office's voting-day feed, live or final."""

import codecs
import datetime as dt
from dataclasses import dataclass
from typing import Annotated
from zoneinfo import ZoneInfo

import pandas as pd
from pydantic import BaseModel, Field, ValidationError, field_validator

from fhcr_dask.core.errors import InputError
from fhcr_dask.sources.parsers import Bulletin, FeedParser, Question, Rivalry
from fhcr_dask.tables import limits
from fhcr_dask.tables.content import unpack

ZONE = ZoneInfo("Europe/Zurich")
ABROAD = 9000  # entries from this number on are Swiss abroad and postal votes, not municipalities

_Count = Annotated[int | None, Field(ge=0, le=10**9)]
_Number = Annotated[int, Field(ge=0, le=10**9)]


class ForeignFeed(InputError):
    """Sound JSON, but of something else, such as the cantonal feed."""


# A snapshot has 13,000 of these. Pydantic's own models would keep the garbage collector busy.
@dataclass(slots=True)
class _Result:
    counted: Annotated[bool, Field(alias="gebietAusgezaehlt")]
    yes: Annotated[_Count, Field(alias="jaStimmenAbsolut")]
    no: Annotated[_Count, Field(alias="neinStimmenAbsolut")]
    eligible: Annotated[_Count, Field(alias="anzahlStimmberechtigte")] = None


@dataclass(slots=True)
class _Area:
    number: Annotated[_Number, Field(alias="geoLevelnummer")]
    name: Annotated[str, Field(alias="geoLevelname")]
    resultat: _Result


@dataclass(slots=True)
class _Canton(_Area):
    gemeinden: list[_Area]


class _Title(BaseModel):
    language: str = Field(alias="langKey")
    text: str | None


class _Vote(BaseModel):
    number: _Number = Field(alias="vorlagenId")
    titles: list[_Title] = Field([], alias="vorlagenTitel")
    double_majority: bool | None = Field(None, alias="doppeltesMehr")
    resultat: _Result
    kantone: list[_Canton]


class _Country(BaseModel):
    vorlagen: list[_Vote] = Field(min_length=1)


class _Feed(BaseModel):
    abstimmtag: dt.date
    timestamp: dt.datetime
    schweiz: _Country

    @field_validator("abstimmtag", mode="before")
    @classmethod
    def _compact_date(cls, day: object) -> dt.date:
        return dt.date.fromisoformat(str(day))


class FederalFeed(FeedParser):
    def recognises(self, content: bytes) -> bool:
        return b'"abstimmtag"' in content

    def parse(self, content: bytes) -> Bulletin:
        return parse_snapshot(content)


def parse_snapshot(content: bytes, name: str = "The snapshot") -> Bulletin:
    """Parse plain, gzip or xz bytes. A broken, empty or foreign file raises `InputError`."""
    content = unpack(content, name, limits.SNAPSHOT_BYTES).removeprefix(codecs.BOM_UTF8)
    try:
        feed = _Feed.model_validate_json(content)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        if first["type"] == "json_invalid":
            raise InputError(f"{name} is empty, truncated or not JSON. {first['msg']}.") from error
        place = ".".join(map(str, first["loc"])) or "top level"
        kind = ForeignFeed if len(first["loc"]) <= 1 else InputError
        raise kind(f"{name} is not a federal voting-day feed ({place}: {first['msg']}).") from error
    votes = feed.schweiz.vorlagen
    return Bulletin(
        _returns(votes, name),
        feed.timestamp.replace(tzinfo=ZONE),
        feed.abstimmtag,
        {str(vote.number): _question(vote) for vote in votes},
        {str(canton.number): canton.name for canton in votes[0].kantone},
        lists_all=True,
        rivalries=_rivalries([str(vote.number) for vote in votes]),
    )


def is_tie_break(vote: str) -> bool:
    """Yes and no then stand for the two options."""
    return vote.endswith("3")


def _question(vote: _Vote) -> Question:
    titles = {title.language: title.text.strip() for title in vote.titles if title.text}
    title, result = titles.get("en") or next(iter(titles.values()), ""), vote.resultat
    official = result.yes / (result.yes + result.no) if result.counted and result.yes and result.no else None
    rule = "swiss" if vote.double_majority else "popular"
    if is_tie_break(str(vote.number)):
        title, rule = f"{title} (tie-break: yes stands for the initiative)", "swiss-tie-break"
    return Question(title, rule, result.counted, official)


def _rivalries(votes: list[str]) -> list[Rivalry]:
    """An initiative, its counter-proposal and their tie-break end in 1, 2 and 3."""
    trios = (Rivalry(f"{vote[:-1]}1", f"{vote[:-1]}2", vote) for vote in filter(is_tie_break, votes))
    return [trio for trio in trios if {*trio} <= {*votes}]


def _returns(votes: list[_Vote], name: str) -> pd.DataFrame:
    """A municipality that is not final may hold a partial count."""
    rows = [
        (str(vote.number), str(area.number), area.name, str(canton.number), *_counts(area.resultat))
        for vote in votes
        for canton in vote.kantone
        for area in canton.gemeinden
    ]
    if not rows:
        raise InputError(f"{name} lists no municipalities.")
    columns = ["vote", "region", "name", "group", "final", "yes", "no", "eligible"]
    returns = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[-3:], float))
    for vote, region in returns.loc[returns.duplicated(["vote", "region"]), ["vote", "region"]].to_numpy():
        raise InputError(f"{name} lists municipality {region} twice in vote {vote}.")
    return returns


def _counts(result: _Result) -> tuple[bool, int | None, int | None, int | None]:
    if result.yes is None or result.no is None:
        return False, None, None, result.eligible
    return result.counted, result.yes, result.no, result.eligible
