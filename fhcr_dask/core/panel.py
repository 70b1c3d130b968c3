"""A data set: regions x votes, with whatever else is known about either."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fhcr_dask.core.arrays import Array, read_only
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.outcome import SHARE, Outcome

NO_GROUP = "(no group)"  # the label of regions that have none
_BY_VOTE = ("votes", "vote_names", "vote_features", "dates")
_BY_COLUMN = ("values", "official", "parties")
_BY_CELL = ("valid", "eligible", "arrivals")


def _no_columns() -> Array:
    return np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Panel:
    """Votes are in time order. Shares are fractions. A missing cell is NaN. Labels are `str` arrays.

    `values` has a column for each vote or, in elections, for each vote and party. There a region's shares in
    a vote sum to one, and are NaN for a party that did not stand in it.
    """

    regions: Array
    votes: Array
    values: Array  # regions x columns
    outcome: Outcome = SHARE
    name: str = ""
    synthetic: bool = False
    credit: str = ""

    region_features: Array = field(default_factory=_no_columns)  # regions x features, finite
    region_feature_names: tuple[str, ...] = ()
    region_names: Array | None = None
    weights: Array | None = None  # size, such as population
    coordinates: Array | None = None  # regions x 2: kilometres east and north
    groups: Array | None = None  # a label for each region
    edges: Graph | None = None  # the user's own links

    vote_features: Array = field(default_factory=_no_columns)  # votes x features, finite
    vote_feature_names: tuple[str, ...] = ()
    dates: Array | None = None  # datetime64[D]
    official: Array | None = None  # the national result of each column; NaN where unknown

    valid: Array | None = None  # regions x votes: yes + no, or all parties' votes
    eligible: Array | None = None  # regions x votes
    arrivals: Array | None = None  # regions x votes: seconds since 1970; NaN where unrecorded

    parties: Array | None = None  # in elections, each column's party
    party_votes: Array | None = None  # and its vote, as an index that never falls
    predecessors: Array | None = None  # rows of a party and one that it continues

    vote_names: Array | None = None

    def __post_init__(self) -> None:
        for name, rows in (("region_features", self.n_regions), ("vote_features", self.n_votes)):
            if getattr(self, name).shape == (0, 0):
                object.__setattr__(self, name, np.empty((rows, 0)))

    @property
    def n_regions(self) -> int:
        return len(self.regions)

    @property
    def n_votes(self) -> int:
        return len(self.votes)

    @property
    def column_votes(self) -> Array:
        return np.arange(self.n_votes) if self.party_votes is None else self.party_votes

    @property
    def present(self) -> Array:
        """Regions x votes: whether the region has a result."""
        given = ~np.isnan(self.values)
        if self.party_votes is None or not self.n_votes:
            return given
        return np.logical_or.reduceat(given, np.searchsorted(self.party_votes, np.arange(self.n_votes)), 1)

    @property
    def label(self) -> str:
        """The name to show, which says so if the data are synthetic."""
        return f"{self.name} (synthetic data)" if self.synthetic else self.name

    @cached_property
    def group_names(self) -> Array:
        """The distinct groups, in the order used along every group axis."""
        return read_only(np.empty(0, str) if self.groups is None else np.unique(self.groups))

    @cached_property
    def membership(self) -> Array:
        """Each region's place in `group_names`; empty without groups."""
        if self.groups is None:
            return np.empty(0, int)
        return read_only(np.searchsorted(self.group_names, self.groups))

    @property
    def group_of(self) -> Array:
        """The same, but -1 for every region without groups."""
        return np.full(self.n_regions, -1) if self.groups is None else self.membership

    def locked(self) -> Self:
        """A view that cannot be written to."""
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        views: dict[str, Any] = {
            item.name: arrays[item.name].view() for item in fields(self) if item.name in arrays
        }
        return read_only(replace(self, **views, edges=read_only(self.edges)))

    def votes_before(self, day: np.datetime64) -> int:
        """How many votes are of earlier days."""
        assert self.dates is not None
        return int(np.searchsorted(self.dates, day))

    def select(self, votes: slice | Array) -> Self:
        """A copy with these votes alone, which keeps no reference to the others."""
        chosen = columns = np.arange(self.n_votes)[votes]
        kept: dict[str, Any] = {}
        if self.party_votes is not None:
            kept["party_votes"], columns = np.nonzero(chosen[:, None] == self.party_votes)
        for names, places, axis in ((_BY_VOTE, chosen, 0), (_BY_CELL, chosen, 1), (_BY_COLUMN, columns, -1)):
            arrays = {name: getattr(self, name) for name in names}
            kept |= {name: array.take(places, axis) for name, array in arrays.items() if array is not None}
        return replace(self, **kept)
