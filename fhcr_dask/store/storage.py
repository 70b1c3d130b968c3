"""Whole files in a folder or on S3: each is written completely or not at all."""

from __future__ import annotations

import builtins
import copy
import logging
import os
import re
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

import pyarrow as pa
from pyarrow import fs

from fhcr_dask.core.errors import InputError, WorkError
from fhcr_dask.store import folders, s3

T = TypeVar("T")
OUTAGE_SECONDS, _FIRST_CONTACT_SECONDS = 300.0, 2.0
_log = logging.getLogger(__name__)


class StorageError(WorkError):
    """The storage failed, through no fault of a method."""


class MissingFileError(StorageError):
    """The storage answered, and has no such file."""


class StoredFile(NamedTuple):
    path: str
    size: int
    modified: float  # by the storage's clock


class Storage:
    """Paths are relative to the root and use forward slashes.

    Once S3 has answered, an outage is waited out. Before that it is more likely a wrong address.
    """

    def __init__(self, location: str | Path | None = None) -> None:
        location = _checked(str(location or "").strip() or os.environ.get("FHCR_STORAGE", "").strip())
        self.is_folder = not location.startswith("s3://")
        if self.is_folder:
            self.location = self._root = Path(location or "storage").expanduser().resolve().as_posix()
            self._file_system: Callable[[], fs.FileSystem] = fs.LocalFileSystem
        else:
            self.location, self._root = location, unquote(location[5:].partition("?")[0]).strip("/")
            self._file_system = cache(lambda: s3.file_system(location))
        self._top = Path(self._root)  # of a folder, which `below` leaves as it is
        self._has_answered = threading.Event()  # shared with its copies
        self._patience: float | None = None

    def url(self, path: str) -> str:
        base, mark, query = (self.location, "", "") if self.is_folder else self.location.partition("?")
        return f"{base.rstrip('/')}/{path}{mark}{query}"

    def below(self, folder: str) -> Storage:
        inner = copy.copy(self)
        inner.location, inner._root = self.url(folder), f"{self._root}/{folder}"
        return inner

    def above(self, folder: str) -> Storage | None:
        """The storage that has this one as the folder, if the path ends so."""
        head, found, query = self.location.rpartition(f"/{folder}")
        return Storage(head + query) if found and query.lstrip("/")[:1] in ("", "?") else None

    def waiting(self, seconds: float) -> Storage:
        """The same storage, which waits out an outage for just so long."""
        other = copy.copy(self)
        other._patience = seconds
        return other

    def _at(self, path: str, act: Callable[[fs.FileSystem, str], T]) -> T:
        usual = OUTAGE_SECONDS if self._has_answered.is_set() else _FIRST_CONTACT_SECONDS
        deadline, pause = time.monotonic() + (usual if self._patience is None else self._patience), 0.125
        while True:
            try:
                result = act(self._file_system(), f"{self._root}/{path}".rstrip("/"))
            except OSError as error:
                if not s3.is_outage(error) or time.monotonic() + pause > deadline:
                    if isinstance(error, FileNotFoundError):
                        self._has_answered.set()
                    kind = MissingFileError if isinstance(error, FileNotFoundError) else StorageError
                    raise kind(f"{self.url(path)}: {error.strerror or error}") from error
                if pause == 2:
                    _log.warning("%s does not answer. Waiting for it.", self.location)
                time.sleep(min(pause, 2))
                pause = min(2 * pause, 4)
            else:
                self._has_answered.set()
                return result

    def exists(self, path: str) -> bool:
        return self._at(path, lambda files, target: files.get_file_info(target).type != fs.FileType.NotFound)

    def entries(self, folder: str) -> builtins.list[StoredFile]:
        """Every file below the folder, sorted, with drafts and other hidden files."""

        def find(files: fs.FileSystem, target: str) -> builtins.list[fs.FileInfo]:
            return files.get_file_info(fs.FileSelector(target, allow_not_found=True, recursive=True))

        return sorted(
            StoredFile(item.path.removeprefix(f"{self._root}/"), item.size, item.mtime_ns / 1e9)
            for item in self._at(folder, find)
            if item.is_file
        )

    def list(self, folder: str) -> builtins.list[str]:
        """Every finished file below the folder, sorted."""
        return [path for path, _, _ in self.entries(folder) if not path.rpartition("/")[2].startswith(".")]

    def open(self, path: str) -> pa.NativeFile:
        return self._at(path, lambda files, target: files.open_input_file(target))

    def read(self, path: str) -> bytes:
        def read(files: fs.FileSystem, target: str) -> bytes:
            with files.open_input_file(target) as file:
                return file.read()

        return self._at(path, read)

    def write(self, path: str, content: bytes | pa.Buffer | Path) -> None:
        """Write bytes, or the bytes of a local file."""

        def to_folder(_: fs.FileSystem, target: str) -> None:
            with folders.drafted(Path(target), self._top) as draft:
                shutil.copyfile(content, draft) if isinstance(content, Path) else draft.write_bytes(content)

        def to_s3(files: fs.FileSystem, target: str) -> None:
            # An exception inside the stream would publish a part, so all the bytes are ready before it opens.
            with (
                pa.memory_map(str(content))
                if isinstance(content, Path)
                else pa.BufferReader(content) as source,
                files.open_output_stream(target, compression=None) as stream,
            ):
                stream.write(source.read_buffer())

        self._at(path, to_folder if self.is_folder else to_s3)

    def delete(self, path: str) -> None:
        """A file that is already gone is no error."""
        with suppress(MissingFileError):
            self._at(path, lambda files, target: files.delete_file(target))


def _checked(location: str) -> str:
    """A folder or an s3:// URL. A location is shown and recorded, so no error here repeats it."""
    url = re.match(r"([A-Za-z][A-Za-z0-9+]+):/+(.*)", location, re.DOTALL)
    if url is None:
        return location
    scheme, rest = url[1].lower(), url[2]
    if scheme == "file":
        return unquote(urlsplit(location).path)
    if re.match(r"[^/]*@|.*:.*@", unquote(rest), re.DOTALL) or ":" in re.split("[/?]", rest)[0]:
        raise InputError(
            "The storage URL holds credentials, or a host in place of a bucket. Write s3://BUCKET/PREFIX, "
            "and set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, outside AWS, AWS_ENDPOINT_URL."
        )
    if scheme != "s3" or not re.match(r"[\w.-]+($|[/?])", rest):
        raise InputError("The storage must be a folder or s3://BUCKET/PREFIX.")
    s3.options(f"s3://{rest}")
    return f"s3://{rest}"
