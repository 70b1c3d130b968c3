"""The words, names and colours of the page: the user's where set, and else the language's or the data's."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from itertools import cycle
from string import Template

from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.grid.page import PageSpec, PartyStyle
from fhcr_dask.report.live.places import Record
from fhcr_dask.report.vega import SERIES
from fhcr_dask.store.keys import digest
from fhcr_dask.tables.labels import fold

_COLOURS = (*SERIES, "#8c564b", "#5aa02c", "#e377c2", "#b8a400", "#003f5c", "#ff7c43", "#7f9cf5")


def page_words(spec: PageSpec) -> dict[str, str]:
    language = files("fhcr_dask.report.live") / "languages" / f"{spec.language}.toml"
    words = tomllib.loads(language.read_text("utf-8"))
    for key, text in spec.words.items():
        if key not in words and not key.startswith(("rule_", "flag_")):
            raise InputError(f'page.words: there is no phrase "{key}".{suggest(key, words)}')
        known = Template(words.get(key, "")).get_identifiers()
        if unknown := set(Template(text).get_identifiers()) - set(known):
            cure = f"It may use: {', '.join(f'${name}' for name in known) or 'none'}."
            raise InputError(f"page.words.{key}: this phrase has no ${min(unknown)}. {cure}")
    return words | spec.words


def address(vote: str) -> str:
    """A vote's part of a file name, which depends on nothing but its id."""
    plain = re.sub(r"[^a-z0-9]+", "-", vote.lower()).strip("-")[:60]
    return plain if plain == vote.lower() else f"{plain or 'vote'}-{digest(vote)[:6]}"


def by_folded_id(names: Mapping[str, str]) -> dict[str, str]:
    return {fold(key): name for key, name in names.items()}


def styled_parties(parties: list[Record], history: list[Record], spec: PageSpec) -> list[Record]:
    """Colours are handed out by size in the night's first forecast, so that none changes later."""
    styles = {fold(party): style for party, style in spec.parties.items()}
    by_arrival = dict.fromkeys(row["party"] for row in [*history, *parties] if "party" in row)
    colours = dict(zip(by_arrival, cycle(_COLOURS)))
    styled = []
    for row in parties:
        party, style = row["party"], styles.get(fold(row["party"]), PartyStyle())
        look = {"name": style.name or party, "colour": style.colour or colours[party]}
        styled.append({"party": party} | look | row | style.model_dump(include={"previous_seats"}))
    return styled


def unused_names(spec: PageSpec, votes: list[Record]) -> Iterator[str]:
    """A note on each setting that names nothing. It is no error, since a feed may bring it later."""
    present = {
        "votes": {vote["vote"] for vote in votes},
        "parties": {row["party"] for vote in votes for row in vote.get("parties", [])},
        "groups": {row["group"] for vote in votes for row in vote["groups"]},
    }
    for table, ids in present.items():
        folded = set(map(fold, ids))
        for key in getattr(spec, table) if votes else ():
            if fold(key) not in folded:
                yield f'page.{table}: the forecast has no "{key}".{suggest(key, ids)}'
