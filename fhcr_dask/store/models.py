"""Fitted parts in storage: fitted by whoever needs one first, and loaded once by everyone else."""

import time
from contextlib import suppress

from fhcr_dask.core.arrays import Arrays
from fhcr_dask.core.method import Part, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.threads import one_thread
from fhcr_dask.store.arrays import DAMAGE, arrays_bytes, read_arrays
from fhcr_dask.store.keys import digest
from fhcr_dask.store.panels import panel_hash
from fhcr_dask.store.storage import MissingFileError, Storage, StorageError


def has_state(part: Part) -> bool:
    return type(part).fit is not Part.fit


def models_folder(panel: Panel) -> str:
    """Named by the first vote, so that one folder holds the models of any first votes of a data set."""
    return f"models/{panel_hash(panel.select(slice(1)))}"


class StoredTraining(Training):
    """Its keys cover the training votes alone, so a backtest and a live forecast share their models."""

    def __init__(self, panel: Panel, storage: Storage, saved: list[float] | None = None) -> None:
        super().__init__(panel)
        self.storage, self.hash = storage, panel_hash(panel)
        self._folder = f"{models_folder(panel)}/{self.hash}"
        self.fit_seconds: dict[Part, float] = {}
        # Seconds that loading a part has saved the later training, and that earlier ones have saved this.
        self._saved_later, self._saved_here = [] if saved is None else saved, list[float]()
        self._failed: dict[Part, BaseException] = {}

    def derived(self, panel: Panel) -> "StoredTraining":
        return StoredTraining(panel, self.storage, self._saved_here)

    def path(self, part: Part) -> str:
        return f"{self._folder}/{type(part).__name__}-{digest(part)}.parquet"

    def obtain(self, part: Part) -> Arrays:
        if not has_state(part):
            return {}
        if part in self._failed:
            raise self._failed[part]
        path = self.path(part)
        with suppress(MissingFileError, *DAMAGE):  # a damaged model is fitted again, to the same values
            arrays, notes = read_arrays(self.storage.read(path))
            self.fit_seconds[part] = notes["seconds"]
            self._saved_later.append(notes["seconds"])
            return arrays
        began = time.thread_time() + sum(self._saved_here)
        try:
            with one_thread():
                arrays = super().obtain(part)
        except (Exception, SystemExit) as error:
            if not isinstance(error, StorageError):
                self._failed[part] = error
            raise
        self.fit_seconds[part] = time.thread_time() + sum(self._saved_here) - began
        self.storage.write(path, arrays_bytes(arrays, {"seconds": self.fit_seconds[part]}))
        return arrays
