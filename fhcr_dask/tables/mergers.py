"""Mergers of regions, from a list of changes."""

import datetime as dt
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from fhcr_dask.tables.dates import read_dates
from fhcr_dask.tables.files import read_table
from fhcr_dask.tables.spec import Reading

Successors = dict[str, str]


def read_mergers(path: str | Path, until: dt.date | None = None) -> Successors:
    """For each id dissolved by `until`, the region that then holds its area.

    The file has the columns old_id, new_id and date. A region that was split has no successor.
    """
    table = read_table(Path(path), Reading(), ("old_id", "new_id", "date"))
    old, new = table.labels("old_id").texts(), table.labels("new_id").texts()
    dates = read_dates(table, "date")
    table.refuse((old == "") | (new == "") | np.isnat(dates), "old_id, new_id and date are all needed.")
    successors: Successors = {}
    for day in np.unique(dates if until is None else dates[dates <= np.datetime64(until)]):
        heirs = defaultdict(set)
        for before, after in zip(old[dates == day].tolist(), new[dates == day].tolist(), strict=True):
            heirs[before].add(after)
            successors.pop(after, None)
        successors |= {was: min(now) for was, now in heirs.items() if len(now) == 1 and was not in now}
    return {was: _last_heir(was, successors) for was in successors}


def _last_heir(region: str, successors: Successors) -> str:
    for _ in successors:  # bounded, in case a list swaps two numbers
        if region not in successors:
            break
        region = successors[region]
    return region


def merged(rows: pd.DataFrame, successors: Successors, counts: list[str]) -> pd.DataFrame:
    """Returns with these columns summed over merged regions. A sum is final once all its parts are."""
    region = rows["region"].map(lambda region: successors.get(region, region))
    # An id that survives its merger comes first, so that it gives the name and the group.
    ordered = rows.assign(region=region).iloc[np.argsort(region != rows["region"], kind="stable")]
    parts = ordered.groupby(["vote", "region"], sort=False)
    whole = parts.first().assign(final=parts["final"].min())
    whole[counts] = parts[counts].sum(min_count=1)
    return whole.reset_index()
