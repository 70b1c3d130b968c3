"""Claims: a submission's sign of life in the storage, with its progress and the files that it needs."""

import json
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from typing import Any, Self

import psutil

from fhcr_dask.store.arrays import FORMAT
from fhcr_dask.store.storage import MissingFileError, Storage, StorageError

_BEAT_SECONDS, _SILENT_SECONDS = 3.0, 120.0


class Claim:
    """Held with `with`. Each submission has its own, so it excludes nobody."""

    def __init__(self, storage: Storage, run: str, needs: list[str]) -> None:
        self.path, self.done = f"claims/{uuid.uuid4().hex}.json", 0.0
        self.failures: dict[str, str] = {}  # the cause, by the configuration's label
        self._storage, self._released = storage, threading.Event()
        self._facts = {"format": FORMAT, "run": run, "needs": needs, "host": _host(), "pid": os.getpid()}
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def _write(self, storage: Storage) -> None:
        facts = self._facts | {"done": self.done, "failures": self.failures}
        storage.write(self.path, json.dumps(facts).encode())

    def _beat(self) -> None:
        hasty = self._storage.waiting(0)
        while not self._released.wait(_BEAT_SECONDS):
            with suppress(StorageError):  # the work itself waits for the storage, or reports it
                self._write(hasty)
        with suppress(StorageError):  # a claim that stays behind falls silent
            hasty.delete(self.path)

    def __enter__(self) -> Self:
        self._write(self._storage)
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._heart.join(1)


def _host() -> str:
    """Where a process id means the same process: containers may share a host name."""
    namespace = ""
    with suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")  # noqa: PTH115
    return f"{socket.gethostname()} {namespace}".strip()


def _has_died(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def live_claims(storage: Storage) -> dict[str, dict[str, Any]]:
    """By path. A claim lives until it falls silent or, seen from its own machine, its process ends."""
    claims = {}
    for path, _, modified in storage.entries("claims"):
        if path.endswith(".json"):
            with suppress(MissingFileError, ValueError):
                claim = json.loads(storage.read(path))
                is_silent = time.time() - modified > _SILENT_SECONDS
                if not is_silent and not (claim["host"] == _host() and _has_died(claim["pid"])):
                    claims[path] = claim
    return claims
