"""Named arrays as one Parquet file."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.errors import InputError

FORMAT = 2
_LONGEST_LIST = 2**20  # a longer array is kept as its bytes, which load five times as fast
DAMAGE = (pa.ArrowException, OSError, KeyError, UnicodeDecodeError, json.JSONDecodeError)


def versioned(schema: pa.Schema, notes: dict[str, Any] | None = None) -> pa.Schema:
    return schema.with_metadata({"fhcr": json.dumps({"format": FORMAT, **(notes or {})})})


def table_bytes(table: pa.Table, notes: dict[str, Any] | None = None) -> pa.Buffer:
    """A table as Parquet with page checksums, the format version, and any notes."""
    text = [column.name for column in table.schema if pa.types.is_string(column.type)]
    sink = pa.BufferOutputStream()
    table = table.replace_schema_metadata(versioned(table.schema, notes).metadata)
    pq.write_table(
        table, sink, compression="lz4", use_dictionary=text, write_statistics=False, write_page_checksum=True
    )
    return sink.getvalue()


def read_table(content: bytes, columns: list[str] | None = None) -> tuple[pa.Table, dict[str, Any]]:
    """The table and its notes. A damaged file raises one of `DAMAGE`."""
    table = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).read(columns, False)
    notes = json.loads((table.schema.metadata or {})[b"fhcr"])
    if notes["format"] > FORMAT:
        raise InputError(f"A stored file has format {notes['format']}. Upgrade fhcr-dask to open it.")
    return table, notes


def arrays_bytes(arrays: Arrays, notes: dict[str, Any] | None = None) -> pa.Buffer:
    """Vectors of one length become a plain table; any other mix becomes one row, with a cell for each."""
    shapes = {array.shape for array in arrays.values()}
    column = pa.array if len(shapes) == 1 and len(min(shapes)) == 1 else _cell
    table = pa.table({name: column(array.ravel()) for name, array in arrays.items()})
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    return table_bytes(table, {**(notes or {}), "arrays": layout})


def _cell(flat: Array) -> pa.Array:
    if len(flat) > _LONGEST_LIST:
        return pa.array([flat.tobytes()], pa.large_binary())
    return pa.LargeListArray.from_arrays([0, len(flat)], pa.array(flat))


def read_arrays(content: bytes) -> tuple[Arrays, dict[str, Any]]:
    """The arrays, and the notes."""
    table, notes = read_table(content)
    layout = notes["arrays"].items()
    return {name: _flat(table[name], dtype).reshape(shape) for name, (dtype, shape) in layout}, notes


def _flat(column: pa.ChunkedArray, dtype: str) -> Array:
    if pa.types.is_large_binary(column.type):
        return np.require(np.frombuffer(column[0].as_buffer(), dtype), requirements=["A", "W"])
    values = column[0].values if pa.types.is_large_list(column.type) else column
    return np.array(values.to_numpy(zero_copy_only=False), dtype)
