"""What a grid says about a forecast: its data and its method."""

import hashlib
from pathlib import Path

from fhcr_dask.catalog.build import Configuration, Recipe, configure
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import Panel
from fhcr_dask.grid.expand import Grid
from fhcr_dask.sources import load
from fhcr_dask.store.keys import code_hash, digest
from fhcr_dask.store.panels import read_panel, write_panel
from fhcr_dask.store.storage import Storage
from fhcr_dask.tables.spec import DataSpec

DEFAULT_METHOD = "Best"


def kept_panel(spec: DataSpec, folder: Path, storage: Storage) -> Panel:
    """The grid's data. Files are parsed once, and kept under the hash of their bytes and of the readers."""
    if spec.source or (path := _kept_path(spec, folder)) is None:
        return load.load_panel(spec, folder, storage)
    if storage.exists(path):
        try:
            return read_panel(storage, path)
        except InputError:
            pass  # damaged, and written again below
    panel = load.load_panel(spec, folder, storage)
    if path == _kept_path(spec, folder):  # no file changed while it was read
        write_panel(storage, path, panel)
    return panel


def _kept_path(spec: DataSpec, folder: Path) -> str | None:
    """None if a file cannot be read, which the readers explain better."""
    hashes = []
    for path in load.data_files(spec, folder):
        if not path.is_file():
            return None
        with path.open("rb") as file:
            hashes.append((path.name, hashlib.file_digest(file, "sha256").hexdigest()))
    return f"parsed/{digest(spec.model_dump(), hashes, code_hash(load.__name__))}.parquet"


def choose_method(grid: Grid, name: str | None) -> Configuration:
    """The configuration that the grid backtests under this name or label, or else the catalog's."""
    if name is None:
        return configure(grid.catalog, Recipe(DEFAULT_METHOD))
    tested = {found.label: found for _, configurations in grid.blocks for found in configurations}
    wanted = name.strip().casefold()
    for describe in (lambda c: c.label, lambda c: c.method, lambda c: c.method.partition(" (")[0]):
        matches = [found for found in tested.values() if describe(found).casefold() == wanted]
        if len(matches) == 1:
            return matches[0]
        if matches:
            labels = "".join(f'\n  "{found.label}"' for found in matches[:20])
            raise InputError(f'{grid.path} has {len(matches)} configurations of "{name}". Name one:{labels}')
    return configure(grid.catalog, Recipe(name))


def near(grid: Grid, name: str) -> Path:
    """A file that the grid names."""
    return grid.folder / Path(name.replace("\\", "/")).expanduser()
