"""Ids and categories: text in which only the letter case and the spacing do not matter."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import suggest
from fhcr_dask.tables import limits

_PLAIN = re.compile(r"[A-Za-z0-9_-]*")  # most ids, which need no work
_WHOLE = re.compile(r"^(\d+)\.0$")
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\xad\u200b\ufeff]")
_REMEMBERED = 2**17  # texts, as each update of a count names the same regions again
_DIGITS = re.compile(r"([0-9]+)")
T = TypeVar("T")


def remembered(compute: Callable[[str], T]) -> Callable[[str], T]:
    """A bounded cache. Keeping no order of use makes it three times as fast as `lru_cache` on many texts."""

    class Results(dict[str, Any]):
        def __missing__(self, text: str) -> T:
            if len(self) >= _REMEMBERED:
                self.clear()
            self[text] = result = compute(text)
            return result

    return Results().__getitem__


@remembered
def tidy(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    text = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())
    return _WHOLE.sub(r"\1", text) if text.endswith(".0") else text


@remembered
def fold(text: str) -> str:
    """What two spellings of one label have in common."""
    if _PLAIN.fullmatch(text):
        return text.lower()
    return unicodedata.normalize("NFKC", tidy(text)).casefold().rstrip(".")


def natural(text: str) -> tuple[list[str], str]:
    """A sort key under which 9 comes before 10."""
    parts = _DIGITS.split(text.casefold())
    parts[1::2] = [digits.zfill(20) for digits in parts[1::2]]
    return parts, text


def hint(name: str, choices: Sequence[str]) -> str:
    """What an unknown id may have been meant as."""
    for choice in choices:
        if choice.lstrip("0") == name.lstrip("0"):
            return f' There is "{choice}": ids keep their leading zeros, so save that column as text.'
    return suggest(name, choices)


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i has the label `names[codes[i]]`, or none if its code is -1. Names need not all be in use."""

    codes: Array
    names: list[str]

    @classmethod
    def of(cls, column: pa.ChunkedArray, place: str) -> Self:
        encoded = pc.dictionary_encode(column).combine_chunks()
        limits.at_most(len(encoded.dictionary), limits.LABELS, "different values", place)
        # Python writes large whole floats in full, where Arrow would round them into an exponent.
        values = encoded.dictionary
        texts = values.to_numpy(False) if column.type == pa.string() else map(str, values.to_pylist())
        days_alone = map(str.removesuffix, texts, repeat(" 00:00:00"))
        return cls.tidied(pc.fill_null(encoded.indices, -1).to_numpy(), days_alone)

    @classmethod
    def tidied(cls, codes: Array, texts: Iterable[str]) -> Self:
        """Join the spellings of one label. The one kept does not depend on the order of the rows."""
        tidied = list(map(tidy, texts))
        keys = list(map(fold, tidied))
        if all(tidied) and len(set(keys)) == len(keys):
            return cls(codes.astype(np.int32, copy=False), tidied)
        names: dict[str, str] = {}
        for key, text in zip(keys, tidied, strict=True):
            if text:
                names[key] = min(names.get(key, text), text)
        places = dict(zip(names, count()))
        joined = [places[key] if text else -1 for key, text in zip(keys, tidied, strict=True)]
        return cls(np.array([*joined, -1], np.int32)[codes], list(names.values()))

    @property
    def distinct(self) -> Self:
        """With one row for each name."""
        return type(self)(np.arange(len(self.names)), self.names)

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.codes[rows], self.names)

    def joined(self, other: Self, place: str) -> Self:
        """The key of two columns."""
        width = len(other.names) + 1
        pairs = pc.dictionary_encode(pa.array((self.codes + np.int64(1)) * width + other.codes + 1))
        limits.at_most(len(pairs.dictionary), limits.LABELS, "different keys", place)
        left, right = ["", *self.names], ["", *other.names]
        texts = (
            f"{left[pair // width]} / {right[pair % width]}" if pair else ""
            for pair in pairs.dictionary.to_pylist()
        )
        return self.tidied(pairs.indices.to_numpy(), texts)

    def at(self, row: int) -> str:
        return self.names[self.codes[row]] if self.codes[row] >= 0 else ""

    def texts(self) -> Array:
        return self.spread(self.names, "")

    def spread(self, by_name: Iterable[object], blank: object, kind: type | None = None) -> Array:
        """Turn one item for each name into one for each row."""
        return np.array([*by_name, blank], kind)[self.codes]

    def index_in(self, others: Iterable[str]) -> Array:
        """Each row's place among other labels, or -1."""
        places = dict(zip(map(fold, others), count()))
        found = map(places.get, map(fold, self.names), repeat(-1))
        return np.array([*found, -1], np.int32)[self.codes]

    def used(self) -> list[str]:
        """The names in use, in the order of their first rows."""
        return [self.names[code] for code in pc.unique(pa.array(self.codes)).to_numpy().tolist() if code >= 0]
