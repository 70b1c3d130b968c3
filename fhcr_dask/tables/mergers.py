"""Mergers and splits of regions, from a list of changes."""

import datetime as dt
from pathlib import Path

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.tables.dates import read_dates
from fhcr_dask.tables.files import read_table
from fhcr_dask.tables.numbers import read_numbers
from fhcr_dask.tables.spec import Reading
from fhcr_dask.tables.table import Table

Successors = dict[str, str]
NEEDS = ("old_id", "new_id")


def read_changes(table: Table) -> pd.DataFrame:
    """The columns `old`, `new`, `date` and `share`, which may be empty, and `step`, which orders them."""
    old, new = (table.labels(role).texts() for role in NEEDS)
    dates = read_dates(table, "date") if table.has("date") else np.full(len(table), "NaT", "datetime64[D]")
    table.refuse((old == "") | (new == ""), "old_id and new_id are both needed.")
    table.refuse(np.isnat(dates) & ~np.isnat(dates).all(), "it has no date, though others have.")
    share = read_numbers(table, table.need("share")[0]) if table.has("share") else np.full(len(table), np.nan)
    table.refuse(share <= 0, "a share must be above zero.")
    changes = pd.DataFrame({"old": old, "new": new, "date": dates, "share": share})
    some_given = changes.groupby(["old", "date"], dropna=False)["share"].transform("count").to_numpy() > 0
    table.refuse(some_given & np.isnan(share), "it has no share, though another part of its region has.")
    changes = changes.drop_duplicates(["old", "new", "date"])
    return changes.assign(step=_steps(changes))


def _steps(changes: pd.DataFrame) -> pd.Series:
    """The order of the changes: by date, or else such that a region arises before it is dissolved."""
    if changes["date"].notna().all():
        return changes["date"].rank(method="dense")
    step = pd.Series(0, changes.index)
    for _ in range(10):  # bounded, in case a list swaps two ids
        arises = step[changes["old"] != changes["new"]].groupby(changes["new"]).max()
        step = changes["old"].map(arises + 1).fillna(0)
    return step


def read_mergers(
    path: str | Path, until: dt.date | None = None, reading: Reading | None = None
) -> Successors:
    """For each id dissolved by `until`, the one region that then holds its area. A split one has none."""
    successors: Successors = {}
    for _, step in _read(path, until, reading).groupby("step"):
        for arisen in step["new"]:
            successors.pop(arisen, None)
        alone = step.drop_duplicates("old", keep=False).query("old != new")
        successors |= dict(zip(alone["old"], alone["new"], strict=True))
    return {was: _last_heir(was, successors) for was in successors}


def read_splits(
    path: str | Path, until: dt.date | None = None, reading: Reading | None = None
) -> dict[str, tuple[str, ...]]:
    """For each id whose last change split it, the regions that hold its parts. It may be among them."""
    changes, successors = _read(path, until, reading), read_mergers(path, until, reading)
    last = changes[changes["step"] == changes.groupby("old")["step"].transform("max")]
    heirs = {old: {successors.get(part, part) for part in new} for old, new in last.groupby("old")["new"]}
    return {old: tuple(sorted(new)) for old, new in heirs.items() if len(new) > 1}


def _read(path: str | Path, until: dt.date | None, reading: Reading | None) -> pd.DataFrame:
    changes = read_changes(read_table(Path(path), reading or Reading(), NEEDS))
    return changes if until is None else changes[~(changes["date"] > pd.Timestamp(until))]


def _last_heir(region: str, successors: Successors) -> str:
    for _ in successors:  # bounded, in case a list swaps two numbers
        if region not in successors:
            break
        region = successors[region]
    return region


def merged(rows: pd.DataFrame, successors: Successors, counts: list[str]) -> pd.DataFrame:
    """Returns with these columns summed over merged regions. A sum is final once all its parts are."""
    old = rows["region"].to_numpy(object)
    region = np.array([successors.get(name, name) for name in old.tolist()], object)
    # An id that survives its merger comes first, so that it gives the name and the group.
    order = np.argsort(region != old, kind="stable")
    vote_number, region_number = pd.factorize(rows["vote"])[0], pd.factorize(region)[0]
    whole_of, wholes = pd.factorize((vote_number * len(rows) + region_number)[order])
    firsts = order[np.unique(whole_of, return_index=True)[1]]

    def total(column: str) -> Array:
        cells = rows[column].to_numpy(float)[order]
        sums = np.bincount(whole_of, np.nan_to_num(cells), len(wholes))
        return np.where(np.bincount(whole_of, ~np.isnan(cells), len(wholes)) > 0, sums, np.nan)

    stated = rows["final"].to_numpy()
    final = stated[firsts]
    np.fmin.at(final, whole_of, stated[order])
    sums = {column: total(column) for column in counts}
    return rows.take(firsts).reset_index(drop=True).assign(region=region[firsts], final=final, **sums)
