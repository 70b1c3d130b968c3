"""Mergers of municipalities, from the Federal Statistical Office's list of changes."""

import datetime as dt
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from fhcr_dask.core.errors import InputError
from fhcr_dask.store.arrays import DAMAGE, arrays_bytes, read_arrays
from fhcr_dask.store.storage import Storage
from fhcr_dask.tables.dates import read_dates
from fhcr_dask.tables.files import read_table
from fhcr_dask.tables.spec import Reading

Successors = dict[str, str]


def read_mergers(path: str | Path, until: dt.date | None = None) -> Successors:
    """For each number dissolved by `until`, the municipality that then holds its area.

    The file has the columns old_id, new_id and date. A municipality that was split has no successor.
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


def apply_mergers(entries: pd.DataFrame, successors: Successors) -> pd.DataFrame:
    """A snapshot's entries with merged municipalities summed. A sum is counted once all its parts are."""
    region = entries["region"].map(lambda region: successors.get(region, region))
    # A number that survives its merger comes first, so that it gives the name and the canton.
    ordered = entries.assign(region=region).iloc[np.argsort(region != entries["region"], kind="stable")]
    parts = ordered.groupby(["vote", "region"], sort=False)
    merged = parts[["name", "canton", "canton_name"]].first().assign(counted=parts["counted"].all())
    return merged.join(parts[["yes", "no", "eligible"]].sum(min_count=1)).reset_index()


def store_mergers(name: str, storage: Storage, successors: Successors) -> None:
    """Keep the mergers that a data set was built with, so that a feed can be matched to its regions."""
    columns = {"old": np.array(list(successors), str), "new": np.array(list(successors.values()), str)}
    storage.write(_path(name), arrays_bytes(columns))


def stored_mergers(name: str, storage: Storage) -> Successors:
    if not storage.exists(_path(name)):
        return {}
    try:
        columns, _ = read_arrays(storage.read(_path(name)))
    except DAMAGE as error:
        raise InputError(f"{storage.url(_path(name))} is damaged. Import the data set again.") from error
    return dict(zip(columns["old"].tolist(), columns["new"].tolist(), strict=True))


def _path(name: str) -> str:
    return f"mergers/{name}.parquet"
