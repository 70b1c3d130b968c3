"""What a report is made of. The page and every export render the same exhibits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import pandas as pd

from fhcr_dask.report.vega import Spec

# What the reader can choose. A print holds every test and block, at the chosen metric and N_k.
TEST, BLOCK, METRIC, STAGE = "Test", "Block", "Metric", "N_k"


@dataclass(frozen=True)
class Figure:
    name: str  # of its exported file
    title: str
    spec: Spec
    note: str = ""


class TableCell(NamedTuple):
    text: str
    aside: str = ""  # in small print, such as half the width of its interval
    mark: str = ""  # "best" or "tied"

    @classmethod
    def of(cls, value: float, places: int, is_best: bool = False) -> Self:
        return cls(f"{value:.{places}f}" if value == value else "-", mark="best" if is_best else "")


@dataclass(frozen=True)
class FigureTable:
    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[TableCell]]
    data: pd.DataFrame  # the same figures unrounded, for CSV
    left: int = 1  # how many columns hold names
    note: str = ""

    @property
    def marks(self) -> set[str]:
        return {cell.mark for row in self.rows for cell in row} - {""}


@dataclass(frozen=True)
class Group:
    """Exhibits that show together. The reader chooses among the groups of a section."""

    exhibits: Sequence[Figure | FigureTable]
    choice: Mapping[str, str] = field(default_factory=dict)
    headline: str = ""
    text: str = ""
    terms: Mapping[str, str] = field(default_factory=dict)  # with what each means
    is_first: bool = False  # shown before anything is chosen

    @property
    def figures(self) -> list[Figure]:
        return [exhibit for exhibit in self.exhibits if isinstance(exhibit, Figure)]

    @property
    def tables(self) -> list[FigureTable]:
        return [exhibit for exhibit in self.exhibits if isinstance(exhibit, FigureTable)]


@dataclass(frozen=True)
class Section:
    title: str
    about: str
    groups: Sequence[Group] = field(default_factory=list)

    @property
    def options(self) -> dict[str, list[str]]:
        """Of each choice that has more than one."""
        found: dict[str, dict[str, None]] = {}
        for group in self.groups:
            for key, option in group.choice.items():
                found.setdefault(key, {})[option] = None
        return {key: [*options] for key, options in found.items() if len(options) > 1}

    @property
    def opening(self) -> Group:
        return max(self.groups, key=lambda group: group.is_first)
