"""Telling the files that we wrote from a user's own, which are never replaced."""

import hashlib
import json
from collections.abc import Mapping

from fhcr_dask.core.errors import InputError
from fhcr_dask.store.storage import Storage

_RECORD = ".fhcr-dask-exports.json"  # each exported file's hash
_SEAL = b"\n<!-- fhcr-dask "
# Reports of format 1 have no seal, but all begin so.
_FIRST_FORMAT = (
    b"default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    b'<p class="kicker">Backtest ',
)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def sealed(page: bytes) -> bytes:
    """With a last line by which an unedited report is known wherever it is copied."""
    return page + _SEAL + f"{_hash(page)} -->\n".encode()


def _is_report(content: bytes) -> bool:
    page, is_sealed, _ = content.rpartition(_SEAL)
    return sealed(page) == content if is_sealed else all(sign in content for sign in _FIRST_FORMAT)


def write_own(folder: Storage, files: Mapping[str, bytes]) -> None:
    """Write them all or, if one would replace a file that is not ours as we left it, none."""
    record = _record(folder)
    for name in filter(folder.exists, files):
        found = folder.read(name)
        if found != files[name] and _hash(found) not in record.get(name, ()) and not _is_report(found):
            raise InputError(
                f"{folder.url(name)} was edited, or is not from an export. "
                "Nothing was written: move that file, or use another folder with --export."
            )
    exported = {name: content for name, content in files.items() if not _is_report(content)}
    if exported:  # Recorded first, beside the earlier hashes, so that a stopped export can be repeated.
        record |= {
            name: sorted({*record.get(name, ()), _hash(content)}) for name, content in exported.items()
        }
        folder.write(_RECORD, json.dumps(record, indent=1).encode())
    for name, content in files.items():
        folder.write(name, content)


def _record(folder: Storage) -> dict[str, list[str]]:
    try:
        return dict(json.loads(folder.read(_RECORD))) if folder.exists(_RECORD) else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"{folder.url(_RECORD)} is damaged. Use another folder with --export.") from error
