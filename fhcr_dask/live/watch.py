"""Following a feed: keep every snapshot, forecast from it, and publish a JSON file and a page."""

import datetime as dt
import hashlib
import itertools
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from pydantic_core import to_json

from fhcr_dask.catalog.parsing import parse
from fhcr_dask.core.errors import InputError, WorkError
from fhcr_dask.live.agenda import file_stamp
from fhcr_dask.live.board import Board
from fhcr_dask.live.feeds import Feed, Fetched, FolderFeed, Unavailable, open_feed
from fhcr_dask.live.folder import LiveFolder, sole_use_of
from fhcr_dask.live.forecaster import Forecaster
from fhcr_dask.live.succession import Edition, OutOfTurn, Succession
from fhcr_dask.report.live.site import Site
from fhcr_dask.sources.parsers import STATE, time_in
from fhcr_dask.store.arrays import FORMAT
from fhcr_dask.store.keys import digest
from fhcr_dask.store.panels import panel_hash
from fhcr_dask.tables import limits
from fhcr_dask.tables.content import unpack

INTERVAL = 30.0  # seconds
EDITORS_FILE = "calls.toml"  # in the folder, unless the grid names another


class Snapshot(NamedTuple):
    number: int
    mark: str  # a hash of its bytes
    fetched: Fetched


class Watcher:
    """A snapshot is kept before it is used, so that a restart can go on from any point."""

    def __init__(self, forecaster: Forecaster, feed: Feed, out: Path, interval: float = INTERVAL) -> None:
        self.forecaster, self.feed, self.interval = forecaster, feed, interval
        self.site = Site(forecaster.panel, forecaster.page, forecaster.folder)
        self.folder = LiveFolder(out)
        self.board, self.outage = self._saved_board(), ""
        self._desk = replace(forecaster.desk, file=forecaster.desk.file or out / EDITORS_FILE)
        self._succession, self._inputs = Succession(), self._stamp()
        self._last_good: Snapshot | None = None
        self._readings = self.folder.saved_readings() if self.board.snapshot else {}
        kept = self.folder.snapshots()
        self.board.called_up_to = min(self.board.called_up_to, kept[-1][0] if kept else 0)
        self._seen = {mark for number, mark, _ in kept if number < self.board.snapshot}
        for number, mark, path in kept:
            if number >= self.board.snapshot:
                time = time_in(path) or dt.datetime.now(dt.UTC)
                self._take(Snapshot(number, mark, Fetched(self.folder.files.read(path), time)))
        self.number, self._last_mark = kept[-1][:2] if kept else (0, "")
        self._replayed = Counter(mark for _, mark, _ in kept if isinstance(feed, FolderFeed))
        if self._replayed:
            self._last_mark = ""

    def _saved_board(self) -> Board:
        """A board that is lost, or was made with other data or another method, is rebuilt from snapshots.

        Calls that were published stand, whatever made them.
        """
        setup = digest(panel_hash(self.forecaster.panel), self.forecaster.method)
        saved = self.folder.saved_state()
        with suppress(KeyError):
            if saved["format"] == FORMAT and saved["setup"] == setup:
                return Board(**{item.name: saved[item.name] for item in fields(Board)})
        return Board(setup, calls=saved.get("calls", {}), called_up_to=saved.get("called_up_to", 0))

    def _stamp(self) -> object:
        """Changes with any file that may be edited during the count."""
        return self.forecaster.agenda.stamp(), file_stamp(self._desk.file)

    @property
    def problem(self) -> str | None:
        return self.outage or self.board.problem

    def poll(self) -> bool:
        """Whether there is news: a snapshot, a failure to get one, or an edit to the votes or the calls."""
        is_edited = self._follow_edits()
        try:
            self.outage, fetched = "", self.feed.poll()
        except Unavailable as error:
            self.outage = str(error)
            return True
        has_news = fetched is not None and self._receive(fetched)
        if self.board.problem:
            self.feed.distrust()  # it may have been damaged on its way
        return has_news or is_edited

    def _follow_edits(self) -> bool:
        before, self._inputs = self._inputs, self._stamp()
        if before == self._inputs:
            return False
        last = self._last_good
        if last is None or last.number != self.number:
            self._last_mark = ""  # the latest snapshot may have failed on those files
        if last is not None:
            self._take(last)
        return True

    def _receive(self, fetched: Fetched) -> bool:
        mark = hashlib.sha256(fetched.content).hexdigest()[:16]
        if mark == self._last_mark:
            return False
        self._last_mark = mark
        if self._replayed[mark] > 0:
            self._replayed[mark] -= 1
            return False
        self.number += 1
        self.folder.keep(self.number, mark, self.feed.name, fetched)
        self._take(Snapshot(self.number, mark, fetched))
        return True

    def _take(self, snapshot: Snapshot) -> None:
        """Forecast from a snapshot or, if it is no good, note why and keep the forecast as it is."""
        number, mark, fetched = snapshot
        name = self.feed.name
        try:
            content = unpack(fetched.content, name, limits.SNAPSHOT_BYTES)
            returns = parse(self.forecaster.catalog, name, content)
            # Afresh, so that a restart changes no digit of what is published.
            forecast = self.forecaster.update(returns, strict=False, earlier=self._readings, afresh=True)
            edition = Edition.of(returns, forecast, fetched.time)
            self._succession.admit(edition, is_repeat=mark in self._seen)
            self.board.show(forecast, number, edition, self._desk)
            self._last_good, self._readings = snapshot, forecast.readings
            self.folder.keep_readings(self._readings)
        except OutOfTurn as error:
            self.board.problem, self.board.problem_kind = f"{fetched.file or name}: {error}", error.kind
        except (InputError, WorkError) as error:
            self.board.problem, self.board.problem_kind = str(error), "unreadable"
        self._seen.add(mark)

    def publish(self, stopped: bool = False) -> None:
        """Each file is replaced in one step, so that a reader never gets half of it."""
        now, board = dt.datetime.now().astimezone().replace(microsecond=0), self.board
        board.problem_since = (board.problem_since or now.isoformat()) if self.problem else None
        then = board.data_time and dt.datetime.fromisoformat(board.data_time)
        age = max((now - then).total_seconds(), 0) if then else None
        state = {"format": FORMAT, "checked": now.isoformat(), "age_seconds": age, "interval": self.interval}
        state |= (
            {"stopped": stopped}
            | vars(board)
            | ({"problem": self.outage, "problem_kind": "unreachable"} if self.outage else {})
        )
        self.folder.write({STATE: to_json(state, inf_nan_mode="null"), **self.site.changes(state)})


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
    out = Path(out).expanduser()
    with sole_use_of(out):
        watcher = Watcher(forecaster, source, out, interval)
        try:
            with suppress(KeyboardInterrupt):
                _follow(watcher, polls, on_news)
        finally:
            watcher.publish(stopped=True)
    return pd.DataFrame(watcher.board.history)


def _follow(watcher: Watcher, polls: int | None, on_news: Callable[[Watcher], None]) -> None:
    source, interval = watcher.feed, watcher.interval
    for poll in itertools.count(1):
        has_news = watcher.poll()
        is_last = source.is_over or (polls is not None and poll >= polls)
        if (has_news or interval) and not is_last:
            watcher.publish()
        if has_news:
            on_news(watcher)
        if is_last:
            if not watcher.board.votes:
                raise InputError(f"No snapshot gave a forecast. {watcher.problem or ''}".strip())
            break
        time.sleep(source.pause(interval))
