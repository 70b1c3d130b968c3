"""From a grid's `[data]` table to a `Panel`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.registry import built_in
from fhcr_dask.sources.synthetic import synthetic_country
from fhcr_dask.sources.synthetic_election import synthetic_election
from fhcr_dask.store.panels import dataset_names, dataset_path, read_panel, write_panel
from fhcr_dask.store.storage import Storage
from fhcr_dask.tables.content import matching_files, path_in, without_sheet
from fhcr_dask.tables.spec import FILES, DataSpec
from fhcr_dask.tables.summing import sum_regions

if TYPE_CHECKING:
    from fhcr_dask.tables.table import Note

DOWNLOADABLE = built_in()["downloads"]
SYNTHETIC_REGIONS = range(20, 200_001)


def load_panel(spec: DataSpec, folder: Path, storage: Storage) -> Panel:
    """Read the data that a grid names. Relative paths start at `folder`."""
    if spec.source:
        panel = load_source(spec.source, storage)
    else:
        from fhcr_dask.tables.panels import warn

        panel, notes = read_files(spec, folder)
        warn(notes)
    return sum_regions(panel, spec.sum_regions) if spec.sum_regions else panel


def read_files(spec: DataSpec, folder: Path) -> tuple[Panel, list[Note]]:
    """The user's own files as a panel, and notes on what was set aside or filled in."""
    from fhcr_dask.tables.panels import read_own

    others = {role: path_in(folder, name) for role in FILES[1:] if (name := getattr(spec, role))}
    return read_own(_results_files(spec, folder), others, spec)


def data_files(spec: DataSpec, folder: Path) -> list[Path]:
    """Every file that the data are read from, so that a caller can tell when one has changed."""
    others = [path_in(folder, name) for role in FILES[1:] if (name := getattr(spec, role))]
    return [without_sheet(path)[0] for path in _results_files(spec, folder) + others]


def _results_files(spec: DataSpec, folder: Path) -> list[Path]:
    patterns = [spec.results] if isinstance(spec.results, str) else spec.results or []
    return [path for pattern in patterns for path in matching_files(folder, pattern)]


def is_built_in(name: str) -> bool:
    return name in DOWNLOADABLE or bool(re.fullmatch(r"synthetic(-election)?(-\d+)?", name))


def load_source(name: str, storage: Storage) -> Panel:
    """A built-in or stored data set, downloaded on first use if it has a pinned origin."""
    if sized := re.fullmatch(r"synthetic(-election)?(?:-(\d{1,12}))?", name):
        make = synthetic_election if sized[1] else synthetic_country
        if not sized[2]:
            return make()
        if int(sized[2]) not in SYNTHETIC_REGIONS:
            low, high = SYNTHETIC_REGIONS[0], SYNTHETIC_REGIONS[-1]
            raise InputError(f'data.source "{name}": a synthetic country has {low} to {high:,} regions.')
        return make(int(sized[2]))
    stored = dataset_names(storage)
    if name in stored:
        return read_panel(storage, dataset_path(name))
    if name in DOWNLOADABLE:
        return fetch(name, storage=storage.location)
    hint = (
        suggest(name, ["synthetic", "synthetic-election", *DOWNLOADABLE, *stored])
        or " Build it with: fhcr-dask data import"
    )
    raise InputError(f'data.source "{name}" is neither built in nor stored in {storage.location}.{hint}')


def fetch(name: str, source: str | Path | None = None, storage: str | Path | None = None) -> Panel:
    """Download a public data set, or take it from the local copy `source`; check it and store it."""
    if name not in DOWNLOADABLE:
        raise InputError(f'"{name}" cannot be fetched. Choose from: {", ".join(DOWNLOADABLE)}.')
    origin = DOWNLOADABLE[name].load()
    panel = origin.download() if source is None else origin.read_archive(Path(source))
    write_panel(Storage(storage), dataset_path(name), panel)
    return panel
