"""A grid's `[data]` table as a function."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import Panel
from fhcr_dask.sources.load import load_panel
from fhcr_dask.store.storage import Storage
from fhcr_dask.tables import panels
from fhcr_dask.tables.panels import Given
from fhcr_dask.tables.spec import DataSpec


def make_panel(
    results: Given | Sequence[Given] | None = None,
    regions: Given | None = None,
    votes: Given | None = None,
    arrivals: Given | None = None,
    edges: Given | None = None,
    *,
    source: str | None = None,
    storage: str | Path | None = None,
    **options: Any,
) -> Panel:
    """A data set from DataFrames, files or a `source`. The keywords are the keys of a grid's `[data]`."""
    tables = results, regions, votes, arrivals, edges
    if source is None:
        return panels.make_panel(*tables, **options)
    if any(table is not None for table in tables):
        raise InputError("Give either source or tables, not both.")
    try:
        spec = DataSpec(source=source, **options)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(": ".join([*map(str, first["loc"][:1]), first["msg"]])) from error
    return load_panel(spec, Path(), Storage(storage))
