"""The bytes of a file, unpacked and within a limit."""

import gzip
import io
import lzma
import zlib
from pathlib import Path

from fhcr_dask.core.errors import InputError
from fhcr_dask.tables import limits
from fhcr_dask.tables.labels import natural


def path_in(folder: Path, name: str | Path) -> Path:
    return folder / Path(name.replace("\\", "/") if isinstance(name, str) else name).expanduser()


def matching_files(folder: Path, pattern: str | Path) -> list[Path]:
    """The files that a name with `*` stands for, without hidden ones and a spreadsheet's locks."""
    path = path_in(folder, pattern)
    matches = (
        sorted(path.parent.glob(path.name), key=lambda file: natural(file.name)) if "*" in path.name else []
    )
    return [match for match in matches if not match.name.startswith((".", "~$"))] or [path]


def without_sheet(path: Path) -> tuple[Path, str]:
    """The file and the sheet that `book.xlsx#Sheet` names."""
    file, mark, sheet = path.name.rpartition("#")
    return (path.with_name(file), sheet) if file and mark and not path.exists() else (path, "")


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    limit = limit or limits.FILE_BYTES
    try:
        limits.at_most(path.stat().st_size, limit, "bytes", str(path))
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def read_content(path: Path, limit: int | None = None) -> bytes:
    return unpack(read_bytes(path, limit), str(path), limit or limits.FILE_BYTES)


def unpack(content: bytes, name: str, limit: int) -> bytes:
    """Undo gzip or xz, whatever the file is called, and stop at the limit."""
    if content.startswith((b"\x1f\x8b", b"\xfd7zXZ")):
        stream = io.BytesIO(content)
        try:
            with gzip.open(stream) if content[0] == 0x1F else lzma.open(stream) as file:
                content = file.read(limit + 1)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{name} is truncated or damaged: {error}.") from error
    if len(content) > limit:
        raise InputError(f"{name} holds more than the limit of {limit:,} bytes.")
    return content
