"""What is known of each region and each vote, from its own table or from columns of the results."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import NO_GROUP, latest_weights, with_means
from fhcr_dask.tables.features import read_features
from fhcr_dask.tables.numbers import read_numbers
from fhcr_dask.tables.shares import read_values
from fhcr_dask.tables.subjects import Subjects
from fhcr_dask.tables.table import Table

_EARTH_KM = 6371.0
_LARGEST_KM = 2 * np.pi * _EARTH_KM
_REGION_ROLES = ("region", "name", "weight", "group", "x", "y", "lat", "lon")
_VOTE_ROLES = ("vote", "date", "official", "name", "title")


def describe_regions(regions: Subjects, votes: list[str]) -> dict[str, Any]:
    """The fields of a `Panel` that describe its regions. A name or a group that changes is the latest."""
    names, groups = regions.text("name", votes), regions.text("group", votes)
    if names is not None and regions.origins and (table := regions.table("name")) is not None:
        is_own = table.labels("region").index_in(regions.ids)[regions.rows(table)] == np.arange(len(names))
        names = np.where(is_own, names, "")
    return {
        "region_names": None if names is None else np.where(names == "", regions.ids, names),
        "groups": None if groups is None else np.where(groups == "", NO_GROUP, groups),
        "coordinates": _coordinates(regions, groups),
        **_weights(regions, votes),
        **_features(regions, _REGION_ROLES),
    }


def _weights(regions: Subjects, votes: list[str]) -> dict[str, Array]:
    """A weight in the results belongs to its vote, and must not reach a model of an earlier one."""
    if (table := regions.table("weight")) is None:
        return {}
    rows, region = regions.places(table.labels("region"))
    by_vote = table is regions.results and table.has("vote")
    vote = table.labels("vote").index_in(votes)[rows] if by_vote else np.full(len(rows), -1)
    weight, part = read_weights(table)[rows], table.labels("region").codes[rows]
    if np.isnan(weight).all():
        return {}
    # The parts of a merged region add up, and those of a split one share its weight.
    heirs = pd.Series(region).groupby(part).transform("nunique").to_numpy() if regions.origins else 1
    parts = pd.Series(weight / heirs).groupby([region, vote, part]).max()
    sums = parts.groupby(level=[0, 1]).sum(min_count=1)
    weights = np.full((len(regions.ids), len(votes) + 1), np.nan)  # the last column is of no vote so far
    weights[sums.index.get_level_values(0), sums.index.get_level_values(1)] = sums
    if regions.origins and not by_vote:
        # A row of the region itself is taken to describe it as it is today.
        own = np.where(table.labels("region").index_in(regions.ids) >= 0, read_weights(table), np.nan)
        stated = own[regions.rows(table)]
        weights[:, -1] = np.where(np.isnan(stated), weights[:, -1], stated)
    regions.refuse(
        "weight", np.isnan(weights).all(1) | (weights < 0).any(1), "needs a weight of zero or more."
    )
    regions.refuse("weight", np.full(len(weights), not np.nansum(weights)), "has the weight 0, as all do.")
    is_new = np.isnan(weights[:, :-1]).all(
        1, keepdims=True
    )  # it keeps its weight whatever votes are selected
    past = np.where(is_new, weights[:, -1:], weights[:, :-1])
    return {"weights": latest_weights(weights), **({"past_weights": past} if by_vote else {})}


def read_weights(table: Table) -> Array:
    return read_numbers(table, table.need("weight")[0], "any" if table.decimal_point else "count")


def _features(subjects: Subjects, roles: tuple[str, ...]) -> dict[str, Any]:
    if subjects.own is None or not subjects.ids:
        return {}
    features, names = read_features(subjects.own, subjects.own.others(roles), subjects.rows(subjects.own))
    given = ~np.isnan(features)
    fields: dict[str, Any] = {
        f"{subjects.role}_features": with_means(features, given),
        f"{subjects.role}_feature_names": names,
    }
    return fields | ({"vote_features_given": given} if subjects.role == "vote" and not given.all() else {})


def _coordinates(regions: Subjects, groups: Array | None) -> Array | None:
    for roles in (("x", "y"), ("lon", "lat")):
        if (table := regions.table(roles[0]) or regions.table(roles[1])) is None:
            continue
        for role in roles:
            table.need(role)
        planar = roles[0] == "x"
        reader = partial(read_numbers, kind="any" if planar else "small")
        east, north = (regions.read(role, reader) for role in roles)
        if east is None or north is None:
            continue
        placed = ~np.isnan(east + north)
        regions.refuse(roles[0], ~placed & ~placed.any(), f"needs both {roles[0]} and {roles[1]}.")
        if planar:
            points = np.column_stack([east, north])
            if np.abs(points[placed]).max() > _LARGEST_KM:
                regions.note("x", "x and y are too large for kilometres, and were read as metres")
                points /= 1000
        else:
            outside = (np.abs(north) > 90) | (np.abs(east) > 360)
            regions.refuse(
                "lat", outside, "is not on the globe: lat and lon are degrees. Use x and y for a grid."
            )
            points = np.full((len(east), 2), np.nan)
            points[placed] = project(east[placed], north[placed])
        if not placed.all():
            regions.note(
                roles[0], f"{(~placed).sum():,} regions without coordinates were put amid their group"
            )
            known = pd.DataFrame(np.where(placed[:, None], points, np.nan))
            centres = known if groups is None else known.groupby(groups).transform("mean")
            points = known.fillna(centres).fillna(known.mean()).to_numpy()
        return points
    return None


def project(lon: Array, lat: Array) -> Array:
    """Kilometres east and north of the points' centre, in the azimuthal equidistant projection."""
    lon, lat = np.radians(lon), np.radians(lat)
    points = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    up = points.mean(0) / np.linalg.norm(points.mean(0))
    heading = np.arctan2(up[1], up[0])
    east = np.array([-np.sin(heading), np.cos(heading), 0])
    angle = np.arccos(np.clip(points @ up, -1, 1))
    return (
        _EARTH_KM * (points @ np.column_stack([east, np.cross(up, east)])) / np.sinc(angle / np.pi)[:, None]
    )


def describe_votes(votes: Subjects, has_parties: bool) -> dict[str, Any]:
    """The fields of a `Panel` that describe its votes, but for the dates."""
    if has_parties and votes.own is not None and votes.own.has("official"):
        raise InputError(
            f"{votes.own.name}: an election has an official share for each party. Move that column to the "
            "results, with a row for each party."
        )
    # In the results, a name is the region's.
    is_named = votes.own is not None and votes.own.has("name") and not votes.own.has("title")
    names = votes.text("name" if is_named else "title")
    return {
        "vote_names": None if names is None else np.where(names == "", votes.ids, names),
        "official": None if has_parties else votes.read("official", read_values),
        **_features(votes, _VOTE_ROLES),
    }
