"""Run folders: the summary, scores and manifest of one grid."""

import json
import logging
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.store.arrays import DAMAGE, FORMAT, read_table, table_bytes
from fhcr_dask.store.storage import MissingFileError, Storage
from fhcr_dask.store.text import csv_bytes
from fhcr_dask.store.upgrades import upgraded_data

MANIFEST, SCORES = "manifest.json", "scores.parquet"
_TABLES = (f"{name}.parquet" for name in ("summary", "groups", "regions", "votes"))
_FILES = (MANIFEST, SCORES, "report.html", "summary.csv", "groups.csv", *_TABLES)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """A run folder, in storage or copied out of it."""

    files: Storage  # rooted at the folder

    @property
    def location(self) -> str:
        return self.files.location

    @property
    def manifest(self) -> dict[str, Any]:
        manifest = self.sound_manifest()
        if manifest is None:
            raise InputError(f"{self.files.url(MANIFEST)} is missing or damaged. Submit the grid again.")
        return manifest

    def sound_manifest(self) -> dict[str, Any] | None:
        try:
            manifest = json.loads(self.files.read(MANIFEST))
            if manifest["format"] <= FORMAT:
                return manifest | {
                    "format": FORMAT,
                    "data": upgraded_data(manifest["data"], manifest["format"]),
                }
        except (MissingFileError, ValueError, KeyError, TypeError):
            return None
        raise InputError(f"{self.location} has format {manifest['format']}. Upgrade fhcr-dask to open it.")

    @property
    def is_whole(self) -> bool:
        """Whether it finished without failures, and no file has since been lost or cut short."""
        manifest = self.sound_manifest()
        if manifest is None or manifest["status"] != "finished":
            return False
        return self._sizes(manifest.get("files", ())) == manifest.get("bytes")

    def _sizes(self, names: Iterable[str]) -> dict[str, int | None]:
        sizes = {entry.path: entry.size for entry in self.files.entries("")}
        return {name: sizes.get(name) for name in names if name != MANIFEST}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row for each configuration and N_k."""
        return self.table("summary")

    @property
    def failures(self) -> dict[str, str]:
        """The cause for each configuration that failed."""
        return self.manifest["failures"]

    def scores(self, columns: list[str] | None = None) -> pd.DataFrame:
        """One row for each configuration, N_k, trial and vote."""
        with self.files.open(SCORES) as file:
            return pq.ParquetFile(file).read(columns).to_pandas()

    def table(self, name: str) -> pd.DataFrame:
        try:
            return read_table(self.files.read(f"{name}.parquet"))[0].to_pandas()
        except (MissingFileError, *DAMAGE) as error:
            raise InputError(
                f"{self.files.url(f'{name}.parquet')} is missing or damaged. If the run has not finished, "
                "see: fhcr-dask status. Otherwise delete its folder and submit the grid again."
            ) from error

    def write_table(self, name: str, frame: pd.DataFrame, also_csv: bool = True) -> None:
        self.files.write(f"{name}.parquet", table_bytes(pa.Table.from_pandas(frame, preserve_index=False)))
        if also_csv:
            self.files.write(f"{name}.csv", csv_bytes(frame))

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        if "files" in manifest:
            manifest = manifest | {"bytes": self._sizes(manifest["files"])}
        self.files.write(MANIFEST, json.dumps({"format": FORMAT, **manifest}, indent=1, default=str).encode())

    def copy_to(self, folder: str | Path | Storage) -> "Run":
        """The manifest goes last, with the sizes found there: another submission may be writing too."""
        copy = Run(folder if isinstance(folder, Storage) else Storage(folder))
        if copy.location == self.location:
            return self
        names = self.files.list("")
        if earlier := copy.sound_manifest():
            for stale in set(earlier.get("files", ())) & set(copy.files.list("")) - set(names):
                copy.files.delete(stale)
        for name in (name for name in names if name != MANIFEST):
            local = Path(self.location, name)
            copy.files.write(name, local if self.files.is_folder else self.files.read(name))
        copy.write_manifest(self.manifest)
        return copy


@contextmanager
def draft_run() -> Iterator[Run]:
    """A private folder to build a run in, so that nobody reads or replaces a file that is half done."""
    with tempfile.TemporaryDirectory() as folder:
        yield Run(Storage(folder))


def check_out(out: str | Path | None, name: str, storage: Storage) -> None:
    """Refuse a folder in which the run of this name would overwrite anything but a copy of its grid's run."""
    if out is None:
        return
    if Path(out).is_file():
        raise InputError(f"--out {out} is a file, not a folder.")
    folder = Run(Storage(out))
    earlier = folder.sound_manifest() or {}
    if (other := earlier.get("name")) == name:
        return
    for file in filter(folder.files.exists, _FILES):
        if not other or file not in (MANIFEST, *earlier.get("files", ())):
            raise InputError(f"--out {out} holds {file}, which is not from a run. Use another folder.")
    if other is None:
        return
    if grid_stem(other) != grid_stem(name):
        raise InputError(
            f"--out {out} holds the run {other}, of another grid. Use another folder, or delete it."
        )
    if not stored_run(storage, other).files.exists(SCORES):
        raise InputError(
            f"--out {out} holds the earlier run {other}, and {storage.location} has no copy of it. "
            "Use another folder, or delete it."
        )
    _log.warning("The run %s in %s will be replaced. The storage keeps it under that name.", other, out)


def grid_stem(run: str) -> str:
    """A run's name is that of its grid's file, and a hash."""
    return run.rpartition("-")[0]


def stored_run(storage: Storage, name: str) -> Run:
    return Run(storage.below(f"runs/{name}"))


def run_names(storage: Storage) -> list[str]:
    paths = (path.split("/") for path in storage.list("runs"))
    return [steps[1] for steps in paths if steps[2:] == [MANIFEST]]


def open_run(run: str | Path, storage: str | Path | None = None) -> Run:
    """Open a run by its folder, its URL, or its name in the storage."""
    if (direct := Run(Storage(run))).files.exists(MANIFEST):
        return direct
    home = Storage(storage)
    if str(run) not in (names := run_names(home)):
        raise InputError(
            f'"{run}" is neither a run folder nor a run in {home.location}.{suggest(str(run), names)}'
        )
    return stored_run(home, str(run))
