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
from fhcr_dask.store.panels import dataset_path, read_panel, write_panel
from fhcr_dask.store.storage import Storage

FORMATS = built_in()["formats"]


def import_data(
    format: str,
    paths: str | Path | Sequence[str | Path],
    name: str,
    storage: str | Path | None = None,
    *,
    overwrite: bool = False,
) -> Panel:
    """Build a data set from files or folders in one of `FORMATS`, and store it for `source = name`.

    It may bring a data set of that name up to date, but replaces another only with `overwrite`.
    """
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
    if not overwrite and (loss := _loss(store, name, panel)):
        raise InputError(
            f'"{name}" in {store.location} is another data set: {loss}. '
            "Choose another name, or replace it with --overwrite."
        )
    store_mergers(name, store, mergers)
    write_panel(store, dataset_path(name), panel)
    return panel


def _loss(store: Storage, name: str, new: Panel) -> str | None:
    """What storing this panel would take from the data set of that name."""
    if not store.exists(dataset_path(name)):
        return None
    try:
        old = read_panel(store, dataset_path(name))
    except InputError:
        return "it cannot be read"
    for what, had, has in (
        ("vote", old.votes.tolist(), new.votes.tolist()),
        (
            "feature",
            old.region_feature_names + old.vote_feature_names,
            new.region_feature_names + new.vote_feature_names,
        ),
    ):
        if lost := [item for item in had if item not in has]:
            return f'these files lack its {what} "{lost[0]}"' + f" and {len(lost) - 1:,} more" * (
                len(lost) > 1
            )
    if old.arrivals is not None and new.arrivals is None:
        return "these files lack its arrivals"
    # Mergers and corrections change a few regions.
    _, in_old, in_new = np.intersect1d(old.regions, new.regions, return_indices=True)
    column = {vote: place for place, vote in enumerate(new.votes.tolist())}
    same = np.isclose(
        old.values[in_old], new.values[in_new][:, [column[vote] for vote in old.votes]], atol=1e-3
    )
    return None if 2 * same.sum() > np.isfinite(old.values).sum() else "these files hold other results"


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
    first = panel.select(slice(1))  # a later size would tell every model of what came after its votes
    extra = {} if first.weights is None else {"log size": np.log1p(first.weights)}
    if panel.coordinates is not None:
        extra |= {"east": panel.coordinates[:, 0], "north": panel.coordinates[:, 1]}
    return replace(
        panel,
        region_features=np.column_stack([panel.region_features, *extra.values()]),
        region_feature_names=(*panel.region_feature_names, *extra),
    )
