"""One vote's returns, set out over the panel's regions and any newcomers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Ballot
from fhcr_dask.core.outcome import COMPOSITION
from fhcr_dask.core.panel import NO_GROUP, Panel
from fhcr_dask.counting.ballots import Previous, ballot_of

_SAME_GROUPING = 0.9  # of the regions, on which a source's groups must agree with the data's


@dataclass(frozen=True, eq=False)
class Places:
    """As the source gives them. A number that it does not give is NaN."""

    region: Array
    name: Array
    group: Array  # the index among the panel's groups, or -1
    group_names: Array  # as the source has them, or else as the data do
    is_listed: Array
    is_replaced: Array  # by a listed region, into which it has merged or split
    values: Array  # places x columns
    valid: Array
    eligible: Array
    part: Array  # the fraction counted
    final: Array  # 1 or 0
    ballot: Ballot | None = None
    previous: Previous | None = None
    is_guessed: Array | None = None  # regions x parties: where the ballot has a party on no evidence

    @property
    def is_confirmed(self) -> Array:
        """Whether the source says that the place is fully counted."""
        return (self.final == 1) | ((self.part >= 1) & (self.final != 0))


def set_out(
    rows: pd.DataFrame,
    panel: Panel,
    by_group: bool = True,
    group_names: Mapping[str, str] | None = None,
    replaced: Array | None = None,
) -> Places:
    """`rows` are those of `Returns` for one vote. With `by_group`, a party stands in whole groups."""
    index = rows["index"].to_numpy(int, copy=True)
    newcomers, number = np.unique(rows["region"].to_numpy(object)[index < 0], return_inverse=True)
    index[index < 0] = panel.n_regions + number
    region = np.concatenate([panel.regions, newcomers])

    def numbers(column: str) -> Array:
        cells = np.full(len(region), np.nan)
        np.fmax.at(cells, index, rows[column].to_numpy(float))
        return cells

    def texts(column: str) -> Array:
        cells, given = np.full(len(region), "", object), rows[column].to_numpy(object)
        is_given = given != ""
        cells[index[is_given]] = given[is_given]
        return cells

    is_listed, is_replaced = np.zeros((2, len(region)), bool)
    is_listed[index] = True
    is_replaced[: panel.n_regions] = False if replaced is None else replaced
    given_name = texts("name")
    name = region if panel.region_names is None else np.concatenate([panel.region_names, newcomers])
    places = Places(
        region,
        np.where(given_name == "", name, given_name),
        *_groups(texts("group"), panel, group_names or {}),
        is_listed,
        is_replaced,
        numbers("value")[:, None],
        numbers("valid"),
        numbers("eligible"),
        numbers("part"),
        numbers("final"),
    )
    return _by_party(places, rows, index, panel, by_group) if panel.outcome == COMPOSITION else places


def _by_party(places: Places, rows: pd.DataFrame, index: Array, panel: Panel, by_group: bool) -> Places:
    party, parties = pd.factorize(rows.get("party", pd.Series(index=rows.index, dtype=str)), sort=True)
    index, value, party = index[party >= 0], rows["value"].to_numpy(float)[party >= 0], party[party >= 0]
    has_row = np.zeros((len(places.region), len(parties)), bool)
    has_row[index, party] = True
    ballot, previous, guessed = ballot_of(
        panel, pd.DataFrame(has_row[: panel.n_regions], columns=parties), by_group
    )
    values = np.zeros((len(places.region), len(ballot.parties)))
    values[index, party] = np.nan_to_num(value)
    values[np.isnan(places.values[:, 0])] = np.nan
    # A region in which some party's count is still empty has not reported in full.
    is_awaited = np.bincount(index, np.isnan(value), len(values)) > 0
    final = np.where(is_awaited & np.isnan(places.final), 0, places.final)
    final[np.isnan(values[:, 0])] = places.final[np.isnan(values[:, 0])]
    return replace(places, values=values, final=final, ballot=ballot, previous=previous, is_guessed=guessed)


def _groups(labels: Array, panel: Panel, names: Mapping[str, str]) -> tuple[Array, Array]:
    """A source may label the groups otherwise than the data. Where both cut the country alike, it decides."""
    group = np.r_[panel.group_of, np.full(len(labels) - panel.n_regions, -1)]
    group_names, is_given = panel.titled_groups, labels != ""
    if not is_given.any() or not len(group_names):
        return group, group_names
    both = is_given & (group >= 0) & (group_names[group] != NO_GROUP)
    theirs, used = pd.factorize(labels)
    pairs = np.zeros((len(used), len(group_names)))
    np.add.at(pairs, (theirs[both], group[both]), 1)
    if min(pairs.max(0).sum(), pairs.max(1).sum()) < _SAME_GROUPING * both.sum():
        return group, group_names
    ours = np.where(pairs.any(1), pairs.argmax(1), pd.Index(panel.group_names).get_indexer(used))
    for label, place in zip(used, ours, strict=True):
        if place >= 0 and label in names:
            group_names[place] = names[label]
    return np.where(is_given & (ours[theirs] >= 0), ours[theirs], group), group_names
