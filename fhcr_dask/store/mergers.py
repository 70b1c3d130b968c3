"""The mergers that a stored data set was built with."""

import numpy as np

from fhcr_dask.core.errors import InputError
from fhcr_dask.store.arrays import DAMAGE, arrays_bytes, read_arrays
from fhcr_dask.store.storage import Storage


def store_mergers(name: str, storage: Storage, successors: dict[str, str]) -> None:
    """Keep the mergers that a data set was built with, so that a feed can be matched to its regions."""
    columns = {"old": np.array(list(successors), str), "new": np.array(list(successors.values()), str)}
    storage.write(_path(name), arrays_bytes(columns))


def stored_mergers(name: str, storage: Storage) -> dict[str, str]:
    if not storage.exists(_path(name)):
        return {}
    try:
        columns, _ = read_arrays(storage.read(_path(name)))
    except DAMAGE as error:
        raise InputError(f"{storage.url(_path(name))} is damaged. Import the data set again.") from error
    return dict(zip(columns["old"].tolist(), columns["new"].tolist(), strict=True))


def _path(name: str) -> str:
    return f"mergers/{name}.parquet"
