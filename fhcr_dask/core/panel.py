"""A data set: regions x votes, with whatever else is known about either."""

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from fhcr_dask.core.arrays import Array, read_only
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.outcome import SHARE, Outcome
from fhcr_dask.core.snapshots import Snapshots

NO_GROUP = "(no group)"  # the label of regions that have none
_BY_VOTE = ("votes", "vote_names", "vote_features", "vote_features_given", "dates")
_BY_COLUMN = ("values", "official", "parties")
_BY_CELL = ("valid", "eligible", "arrivals", "past_weights")


def _no_columns() -> Array:
    return np.empty((0, 0))


def with_means(features: Array, given: Array) -> Array:
    """The features with each one that is not given replaced by its column's mean."""
    sums = np.where(given, features, 0).sum(0)
    return np.where(given, features, sums / np.maximum(given.sum(0), 1))


def latest_weights(past: Array) -> Array:
    """Each region's last weight in regions x votes, or else the others' median."""
    last = (
        past[np.arange(len(past)), -1 - np.isnan(past[:, ::-1]).argmin(1)]
        if past.size
        else past.sum(1) + np.nan
    )
    given = ~np.isnan(last)
    return np.where(given, last, np.median(last[given]) if given.any() else 1)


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
    group_titles: Array | None = None  # rows of a group's label and its name
    edges: Graph | None = None  # the user's own links

    vote_features: Array = field(default_factory=_no_columns)  # votes x features, finite
    vote_feature_names: tuple[str, ...] = ()
    dates: Array | None = None  # datetime64[D]
    official: Array | None = None  # the national result of each column; NaN where unknown

    valid: Array | None = None  # regions x votes: yes + no, or all parties' votes
    eligible: Array | None = None  # regions x votes
    arrivals: Array | None = None  # regions x votes: seconds since 1970; NaN where unrecorded
    snapshots: Snapshots | None = None  # for backtests alone: `select` and `locked` drop them

    parties: Array | None = None  # in elections, each column's party
    party_votes: Array | None = None  # and its vote, as an index that never falls
    predecessors: Array | None = None  # rows of a party and one that it continues

    vote_names: Array | None = None
    vote_features_given: Array | None = None  # false where a mean stands in for an empty cell
    past_weights: Array | None = None  # regions x votes, if each vote has its own; NaN where not given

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

    @property
    def titled_groups(self) -> Array:
        """The same groups, each under its name if it has one."""
        titles = {} if self.group_titles is None else dict(self.group_titles.tolist())
        return np.array([titles.get(label, label) for label in self.group_names.tolist()], object)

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
        return read_only(replace(self, **views, edges=read_only(self.edges), snapshots=None))

    def votes_before(self, day: np.datetime64) -> int:
        """How many votes are of earlier days."""
        assert self.dates is not None
        return int(np.searchsorted(self.dates, day))

    def select(self, votes: slice | Array) -> Self:
        """A copy with these votes alone, which keeps no reference to the others."""
        chosen = columns = np.arange(self.n_votes)[votes]
        kept: dict[str, Any] = {"snapshots": None}
        if self.party_votes is not None:
            kept["party_votes"], columns = np.nonzero(chosen[:, None] == self.party_votes)
        for names, places, axis in ((_BY_VOTE, chosen, 0), (_BY_CELL, chosen, 1), (_BY_COLUMN, columns, -1)):
            arrays = {name: getattr(self, name) for name in names}
            kept |= {name: array.take(places, axis) for name, array in arrays.items() if array is not None}
        if self.past_weights is not None and self.n_votes:
            kept["weights"] = latest_weights(kept["past_weights"])
        return replace(self, **kept)

    def before(self, n_votes: int) -> Self:
        """The first votes, with the features that they would have if the files ended there."""
        first = self if n_votes == self.n_votes else self.select(slice(n_votes))
        features, names = first.vote_features, first.vote_feature_names
        given = (
            np.ones(features.shape, bool) if first.vote_features_given is None else first.vote_features_given
        )
        kept = np.asarray(given.any(0) | (not n_votes))
        titles = np.array([name.rpartition("=")[0] for name in names], str)
        for title in (title for title, uses in Counter(titles).items() if title and uses > 1):
            # A text has a column for each category, and tells nothing if all are the same or all differ.
            columns = titles == title
            if np.isin(features[:, columns][given[:, columns]], (0, 1)).all():
                seen = (given & (features == 1))[:, columns].any(0)
                kept[columns] = seen & (1 < seen.sum() < given[:, columns].any(1).sum())
        if given.all() and kept.all():
            return replace(first, vote_features_given=None)
        return replace(
            first,
            vote_features=with_means(features, given)[:, kept],
            vote_feature_names=tuple(compress(names, kept)),
            vote_features_given=None if given[:, kept].all() else given[:, kept],
        )

    def feature_columns(self, earlier: Self) -> list[int]:
        """Where the vote features that `earlier` has kept are among these."""
        if self.vote_feature_names == earlier.vote_feature_names:
            return list(range(self.vote_features.shape[1]))
        return [self.vote_feature_names.index(name) for name in earlier.vote_feature_names]

    def after(self, earlier: Self) -> Self:
        """With the vote features of `earlier`, and its means for the empty cells."""
        if self.vote_features_given is None and self.vote_feature_names == earlier.vote_feature_names:
            return self
        columns = self.feature_columns(earlier)
        given = True if self.vote_features_given is None else self.vote_features_given[:, columns]
        means = earlier.vote_features.sum(0) / max(earlier.n_votes, 1)
        features = np.where(given, self.vote_features[:, columns], means)
        return replace(
            self,
            vote_features=features,
            vote_feature_names=earlier.vote_feature_names,
            vote_features_given=None,
        )
