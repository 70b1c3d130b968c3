"""The folder of `watch`: its snapshots, its state, and the files that it alone may replace."""

import datetime as dt
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path, PurePath
from typing import Any

from filelock import FileLock, Timeout

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.evidence import PartialCounts
from fhcr_dask.live.feeds import STAMP, Fetched
from fhcr_dask.report.live.site import PAGE
from fhcr_dask.sources.parsers import SNAPSHOTS, STATE
from fhcr_dask.store.arrays import DAMAGE, arrays_bytes, read_arrays
from fhcr_dask.store.storage import MissingFileError, Storage

_LOCK, _WRITTEN, _READINGS = ".watch.lock", ".watch.json", ".watch.parquet"
_KEPT = re.compile(rf"{SNAPSHOTS}/(\d+)_\d{{8}}T\d{{6}}Z_([0-9a-f]{{16}})")


@contextmanager
def sole_use_of(out: Path) -> Iterator[None]:
    """The system lifts the lock when its process ends, however that happens."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file, not a folder.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / _LOCK).acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"Another watch is writing to {out}. Stop it, or use another --out.") from error
    except OSError as error:
        raise InputError(f"--out {out} cannot be written: {error.strerror}.") from error
    with lock:
        yield


class LiveFolder:
    def __init__(self, out: Path) -> None:
        self.out, self.files = out, Storage(out)
        self._written = set(self._read(_WRITTEN).get("files", ()))
        if self.saved_state().get("format") == 1 and "setup" in self.saved_state():  # it kept no list
            self._written |= {PAGE, STATE}
        self._check([PAGE, STATE])

    def _read(self, name: str) -> dict[str, Any]:
        with suppress(MissingFileError, ValueError):
            if isinstance(found := json.loads(self.files.read(name)), dict):
                return found
        return {}

    def saved_state(self) -> dict[str, Any]:
        """Empty if it is lost or damaged."""
        return self._read(STATE)

    def saved_readings(self) -> dict[str, PartialCounts]:
        """So that a restart need not read every snapshot again. Empty if they are lost or damaged."""
        with suppress(MissingFileError, *DAMAGE):
            arrays, notes = read_arrays(self.files.read(_READINGS))
            return {
                vote: PartialCounts(*(arrays[f"{number}.{item.name}"] for item in fields(PartialCounts)))
                for number, vote in enumerate(notes["votes"])
            }
        return {}

    def keep_readings(self, readings: Mapping[str, PartialCounts]) -> None:
        arrays = {
            f"{number}.{name}": array
            for number, of_vote in enumerate(readings.values())
            for name, array in vars(of_vote).items()
        }
        self.files.write(_READINGS, arrays_bytes(arrays, {"votes": list(readings)}))

    def snapshots(self) -> list[tuple[int, str, str]]:
        """The number, the hash and the path of each, in order."""
        kept = filter(None, map(_KEPT.match, self.files.list(SNAPSHOTS)))
        return sorted((int(match[1]), match[2], match.string) for match in kept)

    def keep(self, number: int, mark: str, name: str, fetched: Fetched) -> None:
        suffix = re.sub(r"[^.\w]", "", PurePath(name).suffix)[:9]
        stamp = fetched.time.astimezone(dt.UTC).strftime(STAMP)
        self.files.write(f"{SNAPSHOTS}/{number:06}_{stamp}_{mark}{suffix}", fetched.content)

    def write(self, contents: Mapping[str, bytes]) -> None:
        """In this order, or not at all if any would replace a file that `watch` did not write."""
        if not self._written >= contents.keys() or not self.files.exists(_WRITTEN):
            self._check(list(contents))
            self._written |= contents.keys()
            self.files.write(_WRITTEN, json.dumps({"files": sorted(self._written)}).encode())
        for name, content in contents.items():
            self.files.write(name, content)

    def _check(self, names: list[str]) -> None:
        for name in names:
            if name not in self._written and (self.out / name).exists():
                raise InputError(
                    f"--out {self.out} holds {name}, which is not from watch. Use another folder."
                )
