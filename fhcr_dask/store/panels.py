"""Data sets in storage, by name for users and by content for workers."""

import hashlib
import json
from dataclasses import fields
from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Arrays
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.outcome import OUTCOMES, Outcome
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.snapshots import Snapshots
from fhcr_dask.store.arrays import DAMAGE, arrays_bytes, read_arrays
from fhcr_dask.store.storage import Storage
from fhcr_dask.store.upgrades import upgraded_data

_DESCRIPTIVE = ("name", "credit")


def _split(panel: Panel) -> tuple[Arrays, dict[str, Any]]:
    arrays: Arrays = {}
    facts = {}
    for item in fields(panel):
        value = getattr(panel, item.name)
        if isinstance(value, Graph | Snapshots):
            arrays |= {f"{item.name}.{name}": column for name, column in value.to_table().items()}
        elif isinstance(value, np.ndarray):
            arrays[item.name] = np.ascontiguousarray(value, str if value.dtype == object else None)
        elif isinstance(value, Outcome):
            facts[item.name] = value.name
        elif value is not None:
            facts[item.name] = value
    return arrays, facts


def panel_hash(panel: Panel) -> str:
    """A hash of all that a result can depend on."""
    arrays, facts = _split(panel)
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    facts = {name: fact for name, fact in facts.items() if name not in _DESCRIPTIVE}
    digest = hashlib.sha256(json.dumps([facts, layout]).encode())
    for array in arrays.values():
        digest.update(array.ravel().view(np.uint8).data)
    return digest.hexdigest()[:32]


def write_panel(storage: Storage, path: str, panel: Panel) -> None:
    arrays, facts = _split(panel)
    storage.write(path, arrays_bytes(arrays, {"panel": facts}))


def read_panel(storage: Storage, path: str) -> Panel:
    content = storage.read(path)
    try:
        arrays, notes = read_arrays(content)
    except DAMAGE as error:
        raise InputError(f"{storage.url(path)} is damaged. Fetch or import the data set again.") from error
    edges, snapshots = (
        {name.removeprefix(prefix): arrays.pop(name) for name in list(arrays) if name.startswith(prefix)}
        for prefix in ("edges.", "snapshots.")
    )
    facts = upgraded_data(notes["panel"], notes["format"])
    facts = {name: tuple(fact) if isinstance(fact, list) else fact for name, fact in facts.items()}
    everything: dict[str, Any] = arrays | facts | {"outcome": OUTCOMES[facts["outcome"]]}
    everything["snapshots"] = Snapshots(**snapshots) if snapshots else None
    return Panel(**everything, edges=Graph.from_table(edges) if edges else None)


def dataset_path(name: str) -> str:
    return f"datasets/{name}.parquet"


def dataset_names(storage: Storage) -> list[str]:
    return [path.removeprefix("datasets/").removesuffix(".parquet") for path in storage.list("datasets")]
