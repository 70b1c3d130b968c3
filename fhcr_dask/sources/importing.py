"""From publishers' own files to stored data sets: one module for each format, with a function `build`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.registry import built_in
from fhcr_dask.sources.load import is_built_in
from fhcr_dask.store.mergers import store_mergers
from fhcr_dask.store.panels import dataset_path, write_panel
from fhcr_dask.store.storage import Storage

FORMATS = built_in()["formats"]


def import_data(
    format: str, paths: str | Path | Sequence[str | Path], name: str, storage: str | Path | None = None
) -> Panel:
    """Build a data set from files or folders in one of `FORMATS`, and store it for `source = name`."""
    if format not in FORMATS:
        raise InputError(
            f'"{format}" is not a format. Choose from: {", ".join(FORMATS)}.{suggest(format, FORMATS)}'
        )
    if not re.fullmatch(r"\w[\w.-]{0,99}", name) or is_built_in(name):
        raise InputError(
            f'"{name}" cannot name a data set. Use letters, digits and hyphens, and no built-in name.'
        )
    given = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    for path in given:
        if not path.exists():
            raise InputError(f"{path}: No such file or directory.")
    recipe = FORMATS[format].load()
    panel, mergers = recipe.build(given)
    panel = replace(_with_size_and_place(panel), name=name, credit=recipe.CREDIT)
    store = Storage(storage)
    store_mergers(name, store, mergers)
    write_panel(store, dataset_path(name), panel)
    return panel


def files_in(paths: Sequence[Path], *patterns: str) -> list[Path]:
    """The given files, and those that match a pattern anywhere below the given folders."""
    files = []
    for path in paths:
        found = (
            sorted(file for pattern in patterns for file in path.rglob(pattern)) if path.is_dir() else [path]
        )
        if not found:
            raise InputError(f"{path} holds no file like {' or '.join(patterns)}.")
        files += found
    return list(dict.fromkeys(files))


def _with_size_and_place(panel: Panel) -> Panel:
    """Add to the region features what the paper's have too: the size and the coordinates."""
    extra = {} if panel.weights is None else {"log size": np.log1p(panel.weights)}
    if panel.coordinates is not None:
        extra |= {"east": panel.coordinates[:, 0], "north": panel.coordinates[:, 1]}
    return replace(
        panel,
        region_features=np.column_stack([panel.region_features, *extra.values()]),
        region_feature_names=(*panel.region_feature_names, *extra),
    )
