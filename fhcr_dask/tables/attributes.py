"""What is known of each region and each vote, from its own table or from columns of the results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.dates import read_dates
from fhcr_dask.tables.features import read_features
from fhcr_dask.tables.labels import Labels, hint
from fhcr_dask.tables.numbers import read_numbers
from fhcr_dask.tables.shares import read_values
from fhcr_dask.tables.table import Note, Table

_EARTH_KM = 6371.0
_LARGEST_KM = 2 * np.pi * _EARTH_KM
_REGION_ROLES = ("region", "name", "weight", "group", "x", "y", "lat", "lon")
_VOTE_ROLES = ("vote", "date", "official", "name", "title")


def places_in(
    table: Table, labels: Labels, role: str, known: Sequence[str], where: str, rows: Array | None = None
) -> Array:
    """Each item's place among the known ids. An unknown one is an error."""
    places = labels.index_in(known)
    table.refuse(
        places < 0,
        lambda item: (
            f'{role} "{labels.at(item)}" is not in {where}.{hint(labels.at(item), known)}'
            if labels.at(item)
            else f"the {role} is not named."
        ),
        rows,
    )
    return places


def listed(table: Table, role: str) -> tuple[Table, list[str]]:
    """A table with one row for each region or vote, and its ids."""
    table = table.without(table.labels(role).codes < 0, f"no {role} is named")
    labels = table.labels(role)
    table.refuse_repeats(labels.codes, np.arange(len(table)), lambda row: f'"{labels.at(row)}"')
    return table, labels.used()


@dataclass(frozen=True, eq=False)
class Subjects:
    """The regions or the votes of a panel, and the tables that describe them."""

    role: str
    ids: list[str]
    own: Table | None
    results: Table
    _places: dict[Table, Array] = field(default_factory=dict)

    def table(self, role: str) -> Table | None:
        return next(
            (table for table in (self.own, self.results) if table is not None and table.has(role)), None
        )

    def places(self, table: Table) -> Array:
        """Each row's subject, or -1."""
        if table not in self._places:
            self._places[table] = table.labels(self.role).index_in(self.ids)
        return self._places[table]

    def rows(self, table: Table) -> Array:
        """Each subject's last row."""
        places = self.places(table)
        rows = np.zeros(len(self.ids) + 1, int)
        rows[places] = np.arange(len(table))
        return rows[:-1]

    def read(self, role: str, reader: Callable[[Table, str], Array], fixed: bool = True) -> Array | None:
        """One value for each subject, from whichever of its rows give one. A fixed one may not vary."""
        table = self.table(role)
        if table is None or not table.has(self.role) or not self.ids:
            return None
        key, places = table.need(role)[0], self.places(table)
        values = reader(table, key)
        by_subject = pd.Series(values).groupby(places)
        result = (by_subject.first() if fixed else by_subject.max()).reindex(range(len(self.ids)))
        table.refuse(
            pd.notna(values) & (places >= 0) & (result.to_numpy()[places] != values) & fixed,
            lambda row: (
                f"{table.cell(key, row)} differs from an earlier row of "
                f'{self.role} "{self.ids[places[row]]}". Each {self.role} has one {role}.'
            ),
        )
        return result.to_numpy(values.dtype) if result.notna().any() else None

    def refuse(self, role: str, wrong: Array, cause: str) -> None:
        if wrong.any() and (table := self.table(role)) is not None:
            table.refuse(wrong, lambda item: f'{self.role} "{self.ids[item]}" {cause}', self.rows(table))

    def note(self, role: str, text: str) -> None:
        if (table := self.table(role)) is not None:
            table.notes.append(Note(table.name, text))

    def text(self, role: str) -> Array | None:
        """A label for each subject, empty if it has none. Of several, the last in the alphabet."""
        if (table := self.table(role)) is None or not table.has(self.role):
            return None
        labels = table.labels(role)
        texts = pd.Categorical.from_codes(labels.codes, labels.names).set_categories(
            sorted(labels.names), True
        )
        chosen = pd.Series(texts).groupby(self.places(table)).max().reindex(range(len(self.ids)))
        return chosen.astype(object).fillna("").to_numpy(str) if chosen.notna().any() else None

    def features(self, roles: Sequence[str]) -> dict[str, Any]:
        if self.own is None or not self.ids:
            return {}
        features, names = read_features(self.own, self.own.others(roles), self.rows(self.own))
        return {f"{self.role}_features": features, f"{self.role}_feature_names": names}


def describe_regions(regions: Subjects) -> dict[str, Any]:
    """The fields of a `Panel` that describe its regions."""
    weights = regions.read("weight", _read_weights, fixed=False)
    if weights is not None:
        regions.refuse("weight", ~(weights >= 0), "needs a weight of zero or more.")
        regions.refuse("weight", np.full(len(weights), not weights.any()), "has the weight 0, as all do.")
    names, groups = regions.text("name"), regions.text("group")
    return {
        "region_names": None if names is None else np.where(names == "", regions.ids, names),
        "groups": None if groups is None else np.where(groups == "", "(no group)", groups),
        "weights": weights,
        "coordinates": _coordinates(regions, groups),
        **regions.features(_REGION_ROLES),
    }


def _read_weights(table: Table, key: str) -> Array:
    return read_numbers(table, key, "any" if table.decimal_point else "count")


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


def vote_dates(votes: Subjects) -> Array | None:
    dates = votes.read("date", lambda table, _: read_dates(table, "date"))
    if dates is not None:
        votes.refuse("date", np.isnat(dates), "has no date, though others have.")
    return dates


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
        **votes.features(_VOTE_ROLES),
    }
