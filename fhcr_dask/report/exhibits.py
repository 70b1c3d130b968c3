"""What a report is made of. The page and every export render the same exhibits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from fhcr_dask.report.vega import Spec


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
    def is_marked(self) -> bool:
        return any(cell.mark for row in self.rows for cell in row)


@dataclass(frozen=True)
class Group:
    """Exhibits that show together. Several named groups in a section are tabs."""

    exhibits: Sequence[Figure | FigureTable]
    name: str = ""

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
    headline: str = ""
