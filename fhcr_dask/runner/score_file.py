"""Writing a run's scores.parquet: a row for each cell and vote."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fhcr_dask.core.arrays import Array
from fhcr_dask.runner.shards import BY_VOTE
from fhcr_dask.store.arrays import versioned

_TEXT = pa.dictionary(pa.int32(), pa.string())
_LABELS = ("configuration", "method", "links", "bootstrap", "order")
_PLACE = [
    *((name, _TEXT) for name in _LABELS),
    ("n_known", pa.int32()),
    ("trial", pa.int32()),
    ("vote", _TEXT),
]


class ScoreWriter:
    def __init__(self, path: Path, metrics: list[str], labels: dict[str, dict[str, Any]]) -> None:
        self._metrics, self._labels = metrics, labels
        self._schema = versioned(pa.schema(_PLACE + [(name, pa.float32()) for name in metrics]))
        self._writer = pq.ParquetWriter(
            path, self._schema, compression="lz4", use_dictionary=[name for name, _ in _PLACE]
        )

    def write(self, shard: pa.Table, votes: Array) -> None:
        keys = shard["configuration"].combine_chunks().dictionary_encode()
        named = [{"configuration": key} | self._labels[key] for key in keys.dictionary.to_pylist()]
        places = np.repeat(keys.indices.to_numpy(), len(votes))
        columns = {}
        for name in _LABELS:
            names, codes = np.unique([row[name] for row in named], return_inverse=True)
            columns[name] = pa.DictionaryArray.from_arrays(codes.astype(np.int32)[places], names, safe=False)
        columns |= {name: np.repeat(shard[name].to_numpy(), len(votes)) for name in ("n_known", "trial")}
        columns["vote"] = pa.DictionaryArray.from_arrays(
            np.tile(np.arange(len(votes), dtype=np.int32), len(shard)), votes, safe=False
        )
        for name in self._metrics:
            has_it = name in shard.column_names
            columns[name] = (
                matrix(shard[name + BY_VOTE]).ravel() if has_it else np.full(len(places), np.nan, np.float32)
            )
        self._writer.write_table(pa.table(columns, self._schema))

    def close(self) -> None:
        self._writer.close()


def matrix(lists: pa.ChunkedArray) -> Array:
    values = lists.combine_chunks().flatten().to_numpy()
    return values.reshape(len(lists), len(values) // len(lists))
