"""The night that a grid's `[data] snapshots` names: a table, or a folder such as `watch` keeps."""

import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fhcr_dask.catalog.parsing import parse
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import Panel
from fhcr_dask.grid.expand import Grid
from fhcr_dask.sources.parsers import SNAPSHOTS, STATE, Bulletin, time_in
from fhcr_dask.tables import limits
from fhcr_dask.tables.content import path_in, unpack
from fhcr_dask.tables.files import Named
from fhcr_dask.tables.labels import natural
from fhcr_dask.tables.returns import Returns, read_returns
from fhcr_dask.tables.snapshots import MOST_SNAPSHOTS, read_snapshots, record


def with_snapshots(panel: Panel, grid: Grid) -> Panel:
    """They are read only where a block asks for them, so that live forecasts never wait for them."""
    data, is_asked = grid.file.data, any(block.order == "snapshots" for block, _ in grid.blocks)
    if not data.snapshots or not is_asked or panel.snapshots is not None:
        return panel
    path = path_in(grid.folder, data.snapshots)
    if path.is_dir():
        return replace(panel, snapshots=record(str(path), _replayed(path, panel, grid), panel))
    return replace(panel, snapshots=read_snapshots(path, panel, data))


def _files(folder: Path) -> list[Path]:
    """In the order of their names. Of a folder of `watch`, only those from which it forecast."""
    inner = folder / SNAPSHOTS if (folder / SNAPSHOTS).is_dir() else folder
    files = [path for path in inner.iterdir() if path.is_file() and path.name[0] not in ".~"]
    with suppress(OSError, ValueError, KeyError, TypeError):
        used = {
            f"{point['snapshot']:06}" for point in json.loads((inner.parent / STATE).read_bytes())["history"]
        }
        files = [path for path in files if path.name.partition("_")[0] in used] or files
    limits.at_most(len(files), MOST_SNAPSHOTS, "snapshots", str(folder))
    return sorted(files, key=lambda path: natural(path.name))


def _replayed(folder: Path, panel: Panel, grid: Grid) -> Iterator[tuple[float, Returns]]:
    """As `watch` does, it passes over a snapshot that cannot be read."""
    for path in _files(folder):
        name = folder.name + path.suffix
        try:
            found = parse(grid.catalog, name, unpack(path.read_bytes(), name, limits.SNAPSHOT_BYTES))
            if isinstance(found, Bulletin):
                time, returns = found.time, read_returns(Named(name, found.returns), panel, strict=False)
            else:
                time, returns = None, read_returns(found, panel, grid.file.data, strict=False)
        except (InputError, OSError) as error:
            logging.getLogger(__name__).warning("%s is left out. %s", path, error)
            continue
        time = time or time_in(path.name)
        yield time.timestamp() if time else path.stat().st_mtime, returns
