"""What is known of one vote at one moment, from a returns file or from the Swiss feed."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import Panel
from fhcr_dask.sources.switzerland.feed import Snapshot
from fhcr_dask.sources.switzerland.mergers import Successors, apply_mergers
from fhcr_dask.tables.returns import Returns

_RETIRED_AFTER = 10  # votes without a result


@dataclass(frozen=True, eq=False)
class Entries:
    """Lines of a count. One that is still open has no value; one with no votes cast has `valid` 0."""

    index: Array  # the region's place in the panel, or -1
    region: Array
    name: Array
    group: Array  # for a region that the panel lacks, its group's place, or -1
    value: Array
    valid: Array  # NaN where not given
    eligible: Array

    def __getitem__(self, rows: Array) -> "Entries":
        return Entries(*(column[rows] for column in vars(self).values()))

    def __len__(self) -> int:
        return len(self.index)


@dataclass(frozen=True, eq=False)
class Count:
    vote: str
    features: Array  # NaN where not given
    entries: Entries
    lists_all: bool = False  # whether a region that it does not list takes no part
    title: str = ""
    rule: str | None = None  # if the source states one
    official: float | None = None  # the source's own final result
    group_names: dict[str, str] = field(default_factory=dict)

    @property
    def reported(self) -> Entries:
        """Of the panel's regions, in the panel's order, so that the order of rows does not matter."""
        rows = np.flatnonzero((self.entries.index >= 0) & ~np.isnan(self.entries.value))
        return self.entries[rows[np.argsort(self.entries.index[rows])]]

    @property
    def outsiders(self) -> Entries:
        """Those that the panel lacks, such as new municipalities and citizens abroad."""
        return self.entries[(self.entries.index < 0) & (self.entries.valid != 0)]

    def absent(self, panel: Panel) -> Array:
        """The regions that take no part: those with no votes cast, and those that no longer exist."""
        if self.lists_all:
            is_absent = np.ones(panel.n_regions, bool)
        else:
            is_absent = np.asarray(np.isnan(panel.values[:, -_RETIRED_AFTER:]).all(1))
            is_absent[is_absent] = ~np.isnan(panel.values[is_absent]).all(1)
        listed = self.entries.index >= 0
        is_absent[self.entries.index[listed]] = self.entries.valid[listed] == 0
        return np.flatnonzero(is_absent)


def counts_of_returns(returns: Returns) -> list[Count]:
    rows = returns.rows
    region, vote = rows["region"].to_numpy(object), rows["vote"].to_numpy(object)
    numbers = (rows[name].to_numpy(float) for name in ("value", "valid", "eligible"))
    entries = Entries(rows["index"].to_numpy(int), region, region, np.full(len(rows), -1), *numbers)
    return [
        Count(name, features, entries[vote == name])
        for name, features in zip(returns.votes, returns.vote_features, strict=True)
    ]


def counts_of_snapshot(snapshot: Snapshot, name: str, panel: Panel, mergers: Successors) -> list[Count]:
    """Partial counts are left out: a region is open until the feed calls it counted."""
    regions = pd.Index(panel.regions.tolist())
    table = apply_mergers(
        snapshot.entries, {old: new for old, new in mergers.items() if new in regions and old not in regions}
    )
    index = regions.get_indexer(table["region"])
    if not panel.is_share or (index >= 0).mean() < 0.5:
        raise InputError(
            f"{name} does not fit the grid's data, whose regions must be Swiss municipalities by number."
        )
    valid = (table["yes"] + table["no"]).where(table["counted"])
    group, group_names = _groups(table, index, panel)
    numbers = (column.to_numpy(float) for column in (table["yes"] / valid, valid, table["eligible"]))
    entries = Entries(
        index, table["region"].to_numpy(object), table["name"].to_numpy(object), group, *numbers
    )
    return [
        Count(
            vote.id,
            np.full(len(panel.vote_feature_names), np.nan),
            entries[(table["vote"] == vote.id).to_numpy()],
            lists_all=True,
            title=vote.title + (" (tie-break: yes stands for the first option)" if vote.tie_break else ""),
            rule="swiss" if vote.double_majority and not vote.tie_break else "popular",
            official=vote.yes / (vote.yes + vote.no) if vote.counted and vote.yes and vote.no else None,
            group_names=group_names,
        )
        for vote in snapshot.votes
        if (table["vote"] == vote.id).any()
    ]


def _groups(table: pd.DataFrame, index: Array, panel: Panel) -> tuple[Array, dict[str, str]]:
    """Each entry's group, and the groups' names, wherever a canton is one of the panel's groups."""
    if panel.groups is None:
        return np.full(len(table), -1), {}
    matched = table.loc[index >= 0, ["canton_name"]].assign(group=panel.membership[index[index >= 0]])
    pairs = matched.value_counts()
    # Nearly all, since a municipality may have changed its canton.
    most = [pairs > 0.9 * pairs.groupby(level=level).transform("sum") for level in (0, 1)]
    group_of = dict(pairs.index[most[0] & most[1]].tolist())
    names = {str(panel.group_names[group]): canton for canton, group in group_of.items()}
    return table["canton_name"].map(group_of).fillna(-1).to_numpy(int), names
