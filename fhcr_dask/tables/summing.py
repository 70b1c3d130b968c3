"""Summing regions into larger ones. Where the small ones have arrivals, this gives real partial counts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.snapshots import Snapshots
from fhcr_dask.core.totals import members

STEPS = 10  # snapshots of a vote, at even parts of its votes


def sum_regions(panel: Panel, into: str | Sequence[str] | Array) -> Panel:
    """The panel of larger regions, with a snapshot at each tenth of every vote that has arrivals.

    `into` is a label for each region, "group", or a regular expression that finds the label in a region's id.
    """
    if panel.valid is None:
        raise InputError("sum_regions needs counts of votes, not shares alone.")
    regions, first, place = np.unique(_labels(panel, into), return_index=True, return_inverse=True)
    if (split := np.flatnonzero(panel.group_of != panel.group_of[first][place])).size:
        raise InputError(f'sum_regions: "{regions[place[split[0]]]}" would lie in more than one group.')
    add = members("groups", place, len(regions))
    valid = np.where(panel.present, panel.valid, 0)
    values, total = _summed(add, panel.values, valid[:, panel.column_votes]), add @ valid

    def averaged(table: Array) -> Array:
        return _summed(add, table, np.broadcast_to(valid[:, :1] + 1, table.shape))

    pieces = [
        piece for vote in range(panel.n_votes) for piece in _snapshots(panel, vote, add, valid[:, vote])
    ]
    return replace(
        panel,
        regions=regions,
        values=values,
        region_features=averaged(panel.region_features),
        region_names=None,
        weights=None if panel.weights is None else add @ panel.weights,
        coordinates=None if panel.coordinates is None else averaged(panel.coordinates),
        groups=None
        if panel.groups is None or len(regions) == len(panel.group_names)
        else panel.groups[first],
        past_weights=None if panel.past_weights is None else _total(add, panel.past_weights, panel.present),
        edges=None,
        valid=np.where(total > 0, total, np.nan),
        eligible=None if panel.eligible is None else _total(add, panel.eligible, panel.present),
        arrivals=None if panel.arrivals is None else _latest(panel.arrivals, place),
        snapshots=Snapshots.joined(pieces) if pieces else None,
    )


def _labels(panel: Panel, into: str | Sequence[str] | Array) -> Array:
    if not isinstance(into, str):
        if len(into) != panel.n_regions:
            raise InputError(f"sum_regions got {len(into):,} labels for {panel.n_regions:,} regions.")
        return np.asarray(into, str)
    if into == "group":
        if panel.groups is None:
            raise InputError('sum_regions = "group", but the regions have no groups.')
        return panel.groups
    try:
        pattern = re.compile(into)
    except re.error as error:
        raise InputError(f'sum_regions is neither "group" nor a regular expression: {error}.') from error
    labels = []
    for region in panel.regions.tolist():
        if not (label := (match := pattern.search(region)) and match[min(pattern.groups, 1)]):
            raise InputError(f'sum_regions: "{into}" finds nothing in the region "{region}".')
        labels.append(label)
    return np.array(labels)


def _summed(add: Any, values: Array, weights: Array) -> Array:
    """Weighted means, in which NaN counts as zero; NaN where all values are."""
    with np.errstate(invalid="ignore"):
        means = add @ (np.nan_to_num(values) * weights) / (add @ weights)
    return np.where(add @ np.isfinite(values) > 0, means, np.nan)


def _total(add: Any, cells: Array, present: Array) -> Array:
    total = add @ np.where(present, cells, 0)
    return np.where(total > 0, total, np.nan)


def _latest(arrivals: Array, place: Array) -> Array:
    latest = np.full((place.max() + 1, arrivals.shape[1]), np.nan)
    np.fmax.at(latest, place, arrivals)
    return latest


def _snapshots(panel: Panel, vote: int, add: Any, valid: Array) -> Iterator[Snapshots]:
    """As a real feed would, each states the part of a region's units that are in, not that of its votes."""
    if panel.arrivals is None or np.isnan(arrivals := panel.arrivals[:, vote]).all():
        return
    arrivals = np.where(np.isnan(arrivals), np.nanmax(arrivals), arrivals)
    order, values = np.argsort(arrivals), panel.values[:, panel.column_votes == vote]
    marks = np.searchsorted(valid[order].cumsum() / valid.sum(), np.arange(1, STEPS) / STEPS)
    for number, time in enumerate(np.unique(np.r_[arrivals[order[marks]], arrivals.max()])):
        counted = valid * (arrivals <= time)
        rows = np.flatnonzero(add @ counted)
        part = (add @ (counted > 0))[rows] / (add @ (valid > 0))[rows]
        yield Snapshots(
            np.full(len(rows), number),
            np.full(len(rows), time),
            np.full(len(rows), vote),
            rows,
            _summed(add, values, counted[:, None])[rows],
            (add @ counted)[rows],
            np.full(len(rows), np.nan),
            part,
            (part == 1).astype(float),
        )
