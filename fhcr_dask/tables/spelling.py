"""Telling a misspelt name from a new one."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher

from fhcr_dask.tables.labels import fold

_ALIKE = 0.8
_SHORTEST_STEM = 3


def near_spelling(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one is probably meant as. "List 7" is no spelling of "List 3"."""
    words = _words(name)
    letters = "".join(words)
    for other in known:
        other_words = _words(other)
        other_letters = "".join(other_words)
        if letters and letters == other_letters:
            return other
        if _marks(words) != _marks(other_words):
            continue
        short, long = sorted((letters, other_letters), key=len)
        is_stem = len(short) >= _SHORTEST_STEM and long.startswith(short)
        is_shuffled = len(short) > _SHORTEST_STEM and sorted(short) == sorted(long)
        if is_stem or is_shuffled or (short and SequenceMatcher(None, short, long).ratio() >= _ALIKE):
            return other
    return None


def _words(name: str) -> list[str]:
    plain = "".join(
        sign for sign in unicodedata.normalize("NFKD", fold(name)) if not unicodedata.combining(sign)
    )
    return re.findall(r"\d+|[^\W\d_]+", plain)


def _marks(words: list[str]) -> list[str]:
    """The numbers and single letters that tell otherwise equal names apart."""
    return [word for word in words if word.isdecimal() or len(word) == 1]
