"""What takes up the storage, and removing what no run needs."""

import re
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import pandas as pd

from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.store.claims import live_claims
from fhcr_dask.store.folders import DRAFT
from fhcr_dask.store.runs import MANIFEST, run_names, stored_run
from fhcr_dask.store.storage import Storage, StoredFile

KINDS = ("datasets", "runs", "scores", "models", "panels", "parsed", "uploads", "claims")
_HASH = "[0-9a-f]{24,32}"
# The storage may be a folder that holds other things too. Only names that this program gives are removed.
_DERIVED = re.compile(
    rf"scores/{_HASH}/{_HASH}/{_HASH}\.parquet|models/{_HASH}/{_HASH}/\w+-{_HASH}\.parquet"
    rf"|(panels|parsed)/{_HASH}\.parquet|uploads/[\w-]+-[0-9a-f]{{10}}/.+|claims/{_HASH}\.json"
)
_DRAFT_SECONDS = 3600


def storage_usage(storage: str | Path | None = None) -> pd.DataFrame:
    """For each kind of file, its `files` and `bytes`, and the `freeable_files` and `freeable_bytes`."""
    return clean_storage(storage=storage, dry_run=True)


def clean_storage(
    runs: Iterable[str] = (), *, storage: str | Path | None = None, dry_run: bool = False
) -> pd.DataFrame:
    """Remove the named runs, then all scores, models and uploads that no other run needs.

    Data sets are never removed. Returns the table of `storage_usage` as it was before.
    """
    home, doomed = Storage(storage), {runs} if isinstance(runs, str) else set(runs)
    # A run claims before it writes, so whatever is listed here first is found to be needed below.
    entries = [entry for kind in KINDS for entry in home.entries(kind)]
    _check_removable(home, doomed)
    needed = _claimed(home) | _kept(home, doomed)
    unneeded = [entry for entry in entries if _is_garbage(entry, doomed) and not _is_in(entry.path, needed)]
    freed = set(unneeded) if dry_run else _remove(home, unneeded)
    rows = []
    for kind in KINDS:
        some = [entry for entry in entries if entry.path.startswith(f"{kind}/")]
        gone = [entry.size for entry in some if entry in freed]
        rows.append((kind, len(some), sum(entry.size for entry in some), len(gone), sum(gone)))
    frame = pd.DataFrame(rows, columns=["kind", "files", "bytes", "freeable_files", "freeable_bytes"])
    frame.attrs = {"location": home.location}
    return frame


def _check_removable(storage: Storage, doomed: set[str]) -> None:
    names = run_names(storage)
    for name in sorted(doomed - set(names)):
        raise InputError(f'There is no run "{name}" in {storage.location}.{suggest(name, names)}')
    for name in sorted(doomed & {claim["run"] for claim in live_claims(storage).values()}):
        raise InputError(f"The run {name} is running. Stop it, or let it finish, before removing it.")


def _claimed(storage: Storage) -> set[str]:
    claims = live_claims(storage).items()
    return {need for path, claim in claims for need in (path, f"runs/{claim['run']}", *claim["needs"])}


def _kept(storage: Storage, doomed: set[str]) -> set[str]:
    needed = set()
    for name in set(run_names(storage)) - doomed:
        manifest = stored_run(storage, name).sound_manifest()
        if manifest is None or "needs" not in manifest:
            raise InputError(
                f"The manifest of the run {name} is damaged, so what it needs is unknown. Submit its grid "
                f"again, or remove it: fhcr-dask storage clean {name}"
            )
        needed |= set(manifest["needs"])
    return needed


def _is_draft(path: str) -> bool:
    return path.rpartition("/")[2].startswith(DRAFT)


def _is_garbage(entry: StoredFile, doomed: set[str]) -> bool:
    kind, name, *_ = entry.path.split("/")
    if _is_draft(entry.path):
        return kind != "datasets" and time.time() - entry.modified > _DRAFT_SECONDS
    return name in doomed if kind == "runs" else bool(_DERIVED.fullmatch(entry.path))


def _is_in(path: str, needed: Collection[str]) -> bool:
    steps = path.split("/")
    return not _is_draft(path) and any("/".join(steps[: n + 1]) in needed for n in range(len(steps)))


def _remove(storage: Storage, unneeded: list[StoredFile]) -> set[StoredFile]:
    removed = set()
    started: set[str] = set()
    for folder, entries in groupby(unneeded, lambda entry: entry.path.rpartition("/")[0]):
        # A run that has started since may be counting on these very files.
        started |= _claimed(storage)
        # A manifest goes last, so that a run which is removed halfway can still be named.
        for entry in sorted(entries, key=lambda entry: entry.path.endswith(MANIFEST)):
            if not _is_in(entry.path, started):
                storage.delete(entry.path)
                removed.add(entry)
        if storage.is_folder and not _is_in(folder, started):
            _prune(Path(storage.location), Path(folder))
    return removed


def _prune(root: Path, folder: Path) -> None:
    with suppress(OSError):  # it stops at the first folder that is not empty
        for inner in (folder, *folder.parents)[:-2]:
            (root / inner).rmdir()
