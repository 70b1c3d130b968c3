"""What a method may know of the votes that it predicts."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fhcr_dask.core.arrays import Array, Memo, read_only

_BY_ROW = ("rows", "values", "valid", "part")


@dataclass(frozen=True, eq=False)
class Ballot:
    """Who stands in an election, which is known in advance."""

    parties: Array
    standing: Array  # regions x parties


@dataclass(frozen=True, eq=False)
class PartialCounts:
    """Regions that have reported some of their votes."""

    rows: Array
    values: Array  # rows x columns
    valid: Array  # rows x votes: those counted so far; NaN if not given
    part: Array  # for each row, the fraction that its source says is counted; NaN if it does not say
    parties: Array = field(default_factory=lambda: np.empty(0, str))  # of the columns, in an election

    def take(self, kept: Array) -> Self:
        return replace(self, **{name: getattr(self, name)[kept] for name in _BY_ROW})

    def joined(self, later: Self) -> Self:
        return replace(self, **{name: np.r_[getattr(self, name), getattr(later, name)] for name in _BY_ROW})


@dataclass(frozen=True, eq=False)
class Evidence(Memo):
    """A batch of votes in which the same regions are complete, each a column; or one election's parties."""

    n_regions: int
    known: Array  # the indices of the complete regions; may be empty
    values: Array  # known x columns; zero for a party that does not stand
    vote_features: Array  # votes x features
    valid: Array | None = None  # known x votes: yes + no
    eligible: Array | None = None  # known x votes; NaN where not reported
    absent: Array = field(default_factory=lambda: np.empty(0, int))  # regions with no votes to predict
    ballot: Ballot | None = None
    partial: PartialCounts | None = None  # these are not among the known
    provisional: Array = field(default_factory=lambda: np.empty(0, int))  # known, but said to be at 100% only
    earlier: PartialCounts | None = None  # other readings of earlier snapshots, in which a row may recur
    unsure: Array = field(default_factory=lambda: np.empty(0, int))  # provisional, and may well be partial

    def __post_init__(self) -> None:
        for part in (self, self.ballot, self.partial, self.earlier):
            read_only(part)

    @property
    def n_votes(self) -> int:
        return len(self.vote_features)

    @property
    def n_columns(self) -> int:
        return self.values.shape[1]

    @property
    def unknown(self) -> Array:
        """Every region that is not known, the absent ones included, in rising order."""
        return self.once(_unknown)


def _unknown(evidence: Evidence) -> Array:
    hidden = np.ones(evidence.n_regions, bool)
    hidden[evidence.known] = False
    return np.flatnonzero(hidden)
