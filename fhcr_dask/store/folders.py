"""Writing into a folder that several users may share, as a client and its job's Pods do."""

import os
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT = ".draft-"


@contextmanager
def drafted(target: Path, top: Path) -> Iterator[Path]:
    """A file to write, which then takes the target's place. Whoever may write `top` may replace it."""
    draft = target.with_name(f"{DRAFT}{uuid.uuid4().hex}")
    top.mkdir(parents=True, exist_ok=True)
    rights = _shared_rights(top)
    for folder in reversed(target.parents[: len(target.parents) - len(top.parts)]):
        with suppress(FileExistsError):
            folder.mkdir()
            _grant(folder, rights)
    try:
        yield draft
        _grant(draft, rights)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def share(top: Path, names: Iterable[str]) -> None:
    """Open the folder to its group, and with it what these of its folders already hold."""
    _grant(top, stat.S_IRWXG | stat.S_ISGID)
    rights, group = _shared_rights(top), top.stat().st_gid
    for name in names:
        for path in (top / name, *(top / name).rglob("*")):
            with suppress(PermissionError, FileNotFoundError):
                if path.lstat().st_gid != group:
                    os.lchown(path, -1, group)
                _grant(path, rights)


def _shared_rights(top: Path) -> int:
    """The rights of the group and of others, if they may write. A folder like /tmp shares nothing."""
    mode = top.stat().st_mode
    group = mode & (stat.S_IRWXG | stat.S_ISGID) if mode & stat.S_IWGRP and mode & stat.S_ISGID else 0
    everyone = mode & (stat.S_IRWXG | stat.S_IRWXO) if mode & stat.S_IWOTH and not mode & stat.S_ISVTX else 0
    return group | everyone


def _grant(path: Path, rights: int) -> None:
    """A file is replaced, never changed, so it need only be read. What is another user's stays as it is."""
    if rights and not path.is_symlink():
        with suppress(PermissionError, FileNotFoundError):
            path.chmod(path.stat().st_mode | (rights if path.is_dir() else rights & 0o044))
