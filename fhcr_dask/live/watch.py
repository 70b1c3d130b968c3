"""Following a feed: keep every snapshot, forecast from it, and publish a JSON file and a page."""

import datetime as dt
import hashlib
import itertools
import json
import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from pathlib import Path, PurePath

import pandas as pd

from fhcr_dask.core.errors import InputError
from fhcr_dask.live.board import Board
from fhcr_dask.live.feeds import STAMP, Feed, Fetched, FolderFeed, Unavailable, open_feed, time_in
from fhcr_dask.live.forecaster import Forecaster
from fhcr_dask.report.live.site import Site
from fhcr_dask.store.arrays import FORMAT
from fhcr_dask.store.keys import digest
from fhcr_dask.store.panels import panel_hash
from fhcr_dask.store.storage import Storage

PAGE, STATE, SNAPSHOTS = "index.html", "forecast.json", "snapshots"
INTERVAL = 30.0  # seconds
_KEPT = re.compile(rf"{SNAPSHOTS}/(\d+)_\d{{8}}T\d{{6}}Z_([0-9a-f]{{16}})")


class Watcher:
    """Owns one folder. A snapshot is kept before it is used, so that a restart can go on from any point."""

    def __init__(self, forecaster: Forecaster, feed: Feed, out: Path) -> None:
        self.forecaster, self.feed, self.files = forecaster, feed, Storage(out)
        self.site = Site(forecaster.panel)
        _claim(out)
        kept = filter(None, map(_KEPT.match, self.files.list(SNAPSHOTS)))
        numbered = sorted((int(match[1]), match[2], match.string) for match in kept)
        self.board, self.outage = self._saved_board(), ""
        for number, _, path in numbered:
            if number >= self.board.snapshot:
                fetched = Fetched(self.files.read(path), time_in(path) or dt.datetime.now(dt.UTC))
                self.board.take(forecaster, number, feed.name, fetched)
        self.number, self._last_hash = numbered[-1][:2] if numbered else (0, "")
        self._replayed = Counter(row[1] for row in numbered if isinstance(feed, FolderFeed))
        if self._replayed:
            self._last_hash = ""

    def _saved_board(self) -> Board:
        """A board that is lost, or was made with other data or another method, is rebuilt from snapshots."""
        setup = digest(panel_hash(self.forecaster.panel), self.forecaster.method)
        if self.files.exists(STATE):
            with suppress(ValueError, KeyError, TypeError):
                saved = json.loads(self.files.read(STATE))
                if saved["format"] == FORMAT and saved["setup"] == setup:
                    return Board(**{item.name: saved[item.name] for item in fields(Board)})
        return Board(setup)

    @property
    def problem(self) -> str | None:
        return self.outage or self.board.problem

    def poll(self) -> bool:
        """Whether there is news: a snapshot, or a failure to get one."""
        self.outage = ""
        try:
            fetched = self.feed.poll()
        except Unavailable as error:
            self.outage = str(error)
            return True
        if fetched is None or (mark := hashlib.sha256(fetched.content).hexdigest()[:16]) == self._last_hash:
            return False
        self._last_hash = mark
        if self._replayed[mark] > 0:
            self._replayed[mark] -= 1
            return False
        self.number += 1
        suffix = re.sub(r"[^.\w]", "", PurePath(self.feed.name).suffix)[:9]
        stamp = fetched.time.astimezone(dt.UTC).strftime(STAMP)
        self.files.write(f"{SNAPSHOTS}/{self.number:06}_{stamp}_{mark}{suffix}", fetched.content)
        self.board.take(self.forecaster, self.number, self.feed.name, fetched)
        return True

    def publish(self) -> None:
        """Each file is replaced in one step, so that a reader never gets half of it."""
        now, then = dt.datetime.now().astimezone().replace(microsecond=0), self.board.data_time
        age = None if then is None else max((now - dt.datetime.fromisoformat(then)).total_seconds(), 0)
        state = {"format": FORMAT, "checked": now.isoformat(), "age_seconds": age}
        state |= vars(self.board) | {"problem": self.problem}
        self.files.write(STATE, json.dumps(state, allow_nan=False).encode())
        for path, content in self.site.changes(state).items():
            self.files.write(path, content)


def _claim(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file, not a folder.")
    for name in (PAGE, STATE):
        if (out / name).exists() and not (out / SNAPSHOTS).is_dir():
            raise InputError(f"--out {out} holds {name}, which is not from watch. Use another folder.")
    (out / SNAPSHOTS).mkdir(parents=True, exist_ok=True)


def watch(
    grid: str | Path | Forecaster,
    feed: str | Path,
    *,
    out: str | Path = "live",
    interval: float | None = None,
    polls: int | None = None,
    on_news: Callable[[Watcher], None] = lambda watcher: None,
) -> pd.DataFrame:
    """Follow a URL or a file until interrupted or `polls` are done, or replay a folder to its end.

    Returns the national forecast after each good snapshot. Polls are 30 s apart, and a replay does not pause.
    """
    source = open_feed(feed)
    if interval is None:
        interval = 0 if isinstance(source, FolderFeed) else INTERVAL
    elif not 0 < interval <= 86400:
        raise InputError(f"The interval must be over 0 and at most 86,400 seconds, not {interval:g}.")
    forecaster = grid if isinstance(grid, Forecaster) else Forecaster.from_grid(grid)
    watcher = Watcher(forecaster, source, Path(out).expanduser())
    with suppress(KeyboardInterrupt):
        for poll in itertools.count(1):
            has_news = watcher.poll()
            is_last = source.is_over or (polls is not None and poll >= polls)
            if has_news or is_last or interval:
                watcher.publish()
            if has_news:
                on_news(watcher)
            if is_last:
                if not watcher.board.votes:
                    raise InputError(f"No snapshot gave a forecast. {watcher.problem or ''}".strip())
                break
            time.sleep(source.pause(interval))
    return pd.DataFrame(watcher.board.history)
