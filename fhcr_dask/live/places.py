"""One vote's returns, set out over the panel's regions and any newcomers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.panel import Panel
from fhcr_dask.sources.parsers import Bulletin

_SAME_GROUPING = 0.9  # of the regions, on which a source's groups must agree with the data's


@dataclass(frozen=True, eq=False)
class Places:
    """As the source gives them. A number that it does not give is NaN."""

    region: Array
    name: Array
    group: Array  # the index among the panel's groups, or -1
    group_names: Array  # as the source has them, or else as the data do
    is_listed: Array
    values: Array  # places x columns
    valid: Array
    eligible: Array
    part: Array  # the fraction counted
    final: Array  # 1 or 0


def set_out(rows: pd.DataFrame, panel: Panel, bulletin: Bulletin | None) -> Places:
    """`rows` are those of `Returns` for one vote."""
    index = rows["index"].to_numpy(int, copy=True)
    newcomers, number = np.unique(rows["region"].to_numpy(object)[index < 0], return_inverse=True)
    index[index < 0] = panel.n_regions + number

    def spread(column: str, blank: float | str = np.nan) -> Array:
        kind = object if blank == "" else float
        cells = np.full(panel.n_regions + len(newcomers), blank, kind)
        cells[index] = rows[column].to_numpy(kind)
        return cells

    region, given_name = np.concatenate([panel.regions, newcomers]), spread("name", "")
    name = region if panel.region_names is None else np.concatenate([panel.region_names, newcomers])
    is_listed = np.zeros(len(region), bool)
    is_listed[index] = True
    return Places(
        region,
        np.where(given_name == "", name, given_name),
        *_groups(spread("group", ""), panel, bulletin.group_names if bulletin else {}),
        is_listed,
        spread("value")[:, None],
        *map(spread, ("valid", "eligible", "part", "final")),
    )


def _groups(labels: Array, panel: Panel, names: dict[str, str]) -> tuple[Array, Array]:
    """A source may label the groups otherwise than the data. Where both cut the country alike, it decides."""
    group = np.r_[panel.group_of, np.full(len(labels) - panel.n_regions, -1)]
    group_names, is_given = panel.group_names.astype(object), labels != ""
    if not (both := is_given & (group >= 0)).any():
        return group, group_names
    theirs, used = pd.factorize(labels)
    pairs = np.zeros((len(used), len(group_names)))
    np.add.at(pairs, (theirs[both], group[both]), 1)
    if min(pairs.max(0).sum(), pairs.max(1).sum()) < _SAME_GROUPING * both.sum():
        return group, group_names
    ours = np.where(pairs.any(1), pairs.argmax(1), pd.Index(group_names).get_indexer(used))
    for label, place in zip(used, ours, strict=True):
        if place >= 0 and label in names:
            group_names[place] = names[label]
    return np.where(is_given & (ours[theirs] >= 0), ours[theirs], group), group_names
