"""Score shards: one task's cells in one Parquet file, named by the hash of its bytes.

A row is a cell: a configuration, N_k and trial, with each metric's mean and its list over the test votes.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from fhcr_dask.backtest.trials import Cells
from fhcr_dask.core.arrays import Array
from fhcr_dask.store.arrays import read_table, table_bytes

if TYPE_CHECKING:  # how files travel is no part of a score's key
    from fhcr_dask.store.storage import Storage

BY_VOTE = "_by_vote"


def _name(content: bytes | pa.Buffer) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:32]}.parquet"


def _lists(rows: Array) -> pa.Array:
    offsets = np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1]
    return pa.ListArray.from_arrays(offsets, rows.astype(np.float32).ravel())


def write_shard(storage: Storage, folder: str, cells: Cells, fit_seconds: dict[str, float]) -> str:
    """Returns its path."""
    keys, n_known, trials = zip(*cells, strict=True)
    columns = {
        "configuration": pa.array(keys),
        "n_known": pa.array(n_known, pa.int32()),
        "trial": pa.array(trials, pa.int32()),
        "seconds": pa.array([cell.seconds for cell in cells.values()]),
        "fit_seconds": pa.array([fit_seconds[key] for key in keys]),
        "by_group": _lists(np.array([cell.group_errors() for cell in cells.values()])),
    }
    unscored = np.full(next(iter(cells.values())).votes, np.nan)
    for metric in dict.fromkeys(name for cell in cells.values() for name in cell.scores):
        by_vote = np.array([cell.scores.get(metric, unscored) for cell in cells.values()])
        columns |= {metric: pa.array(by_vote.mean(1)), metric + BY_VOTE: _lists(by_vote)}
    metrics = {key: list(cell.scores) for (key, _, _), cell in cells.items()}
    content = table_bytes(pa.table(columns), {"metrics": metrics})
    storage.write(path := f"{folder}/{_name(content)}", content)
    return path


def read_shard(
    storage: Storage, path: str, columns: list[str] | None = None
) -> tuple[pa.Table, dict[str, Any]] | None:
    """Its table and its notes. A damaged shard is passed over, so its cells are computed again."""
    content = storage.read(path)
    return read_table(content, columns) if path.endswith(f"/{_name(content)}") else None


def read_shards(storage: Storage, folder: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
    return (shard[0] for path in storage.list(folder) if (shard := read_shard(storage, path, columns)))
