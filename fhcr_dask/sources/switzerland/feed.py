"""One snapshot of the Swiss Federal Statistical Office's voting-day feed, live or final."""

import codecs
import datetime as dt
from dataclasses import dataclass
from typing import Annotated
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, ValidationError, field_validator

from fhcr_dask.core.errors import InputError
from fhcr_dask.sources.parsers import Bulletin, FeedParser, Question
from fhcr_dask.tables import limits
from fhcr_dask.tables.content import unpack
from fhcr_dask.tables.mergers import Successors

ZONE = ZoneInfo("Europe/Zurich")
ABROAD = 9000  # entries from this number on are Swiss abroad and postal votes, not municipalities
_TIE_BREAK = 3  # the last digit of such a question's id

_Count = Annotated[int | None, Field(ge=0, le=10**9)]
_Number = Annotated[int, Field(ge=0, le=10**9)]


class ForeignFeed(InputError):
    """Sound JSON, but of something else, such as the cantonal feed."""


class _Result(BaseModel):
    counted: bool = Field(alias="gebietAusgezaehlt")
    yes: _Count = Field(alias="jaStimmenAbsolut")
    no: _Count = Field(alias="neinStimmenAbsolut")
    eligible: _Count = Field(None, alias="anzahlStimmberechtigte")


class _Area(BaseModel):
    number: _Number = Field(alias="geoLevelnummer")
    name: str = Field(alias="geoLevelname")
    resultat: _Result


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


@dataclass(frozen=True)
class FeedVote:
    id: str
    titles: dict[str, str]  # by language: de, fr, it, rm, en
    double_majority: bool
    tie_break: bool  # yes and no then stand for the two options
    counted: bool
    yes: int | None  # the office's own national count
    no: int | None

    @property
    def title(self) -> str:
        return self.titles.get("en") or next(iter(self.titles.values()), self.id)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`entries` has the columns vote, region, name, canton, canton_name (all text), counted, and yes, no
    and eligible (NaN where absent). An entry that is not counted may hold a partial count."""

    date: dt.date
    timestamp: dt.datetime
    votes: tuple[FeedVote, ...]
    entries: pd.DataFrame


def parse_snapshot(content: bytes, name: str = "The snapshot") -> Snapshot:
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
    return Snapshot(
        feed.abstimmtag,
        feed.timestamp.replace(tzinfo=ZONE),
        tuple(map(_describe, votes)),
        _entries(votes, name),
    )


class FederalFeed(FeedParser):
    def recognises(self, content: bytes) -> bool:
        return b'"abstimmtag"' in content

    def parse(self, content: bytes) -> Bulletin:
        snapshot = parse_snapshot(content)
        entries = snapshot.entries
        returns = entries.drop(columns="canton_name").rename(columns={"canton": "group", "counted": "final"})
        returns.loc[returns["yes"].isna() | returns["no"].isna(), ["yes", "no"]] = np.nan
        return Bulletin(
            returns,
            snapshot.timestamp,
            snapshot.date,
            {vote.id: _question(vote) for vote in snapshot.votes},
            dict(entries[["canton", "canton_name"]].drop_duplicates().to_numpy()),
            lists_all=True,
        )


def _question(vote: FeedVote) -> Question:
    return Question(
        vote.title + (" (tie-break: yes stands for the first option)" if vote.tie_break else ""),
        "swiss" if vote.double_majority and not vote.tie_break else "popular",
        vote.counted,
        vote.yes / (vote.yes + vote.no) if vote.counted and vote.yes and vote.no else None,
    )


def apply_mergers(entries: pd.DataFrame, successors: Successors) -> pd.DataFrame:
    """A snapshot's entries with merged municipalities summed. A sum is counted once all its parts are."""
    region = entries["region"].map(lambda region: successors.get(region, region))
    # A number that survives its merger comes first, so that it gives the name and the canton.
    ordered = entries.assign(region=region).iloc[np.argsort(region != entries["region"], kind="stable")]
    parts = ordered.groupby(["vote", "region"], sort=False)
    merged = parts[["name", "canton", "canton_name"]].first().assign(counted=parts["counted"].all())
    return merged.join(parts[["yes", "no", "eligible"]].sum(min_count=1)).reset_index()


def _describe(vote: _Vote) -> FeedVote:
    return FeedVote(
        id=str(vote.number),
        titles={title.language: title.text.strip() for title in vote.titles if title.text},
        double_majority=bool(vote.double_majority),
        tie_break=vote.number % 10 == _TIE_BREAK,
        counted=vote.resultat.counted,
        yes=vote.resultat.yes,
        no=vote.resultat.no,
    )


def _entries(votes: list[_Vote], name: str) -> pd.DataFrame:
    rows = [
        (str(vote.number), str(area.number), area.name, str(canton.number), canton.name, *_counts(area))
        for vote in votes
        for canton in vote.kantone
        for area in canton.gemeinden
    ]
    if not rows:
        raise InputError(f"{name} lists no municipalities.")
    columns = ["vote", "region", "name", "canton", "canton_name", "counted", "yes", "no", "eligible"]
    entries = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[-3:], float))
    for vote, region in entries.loc[entries.duplicated(["vote", "region"]), ["vote", "region"]].to_numpy():
        raise InputError(f"{name} lists municipality {region} twice in vote {vote}.")
    return entries


def _counts(area: _Area) -> tuple[bool, int | None, int | None, int | None]:
    result = area.resultat
    return result.counted and None not in (result.yes, result.no), result.yes, result.no, result.eligible
