"""Where snapshots come from: a URL, a file that keeps changing, or a folder to replay."""

import datetime as dt
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import httpx

from fhcr_dask import __version__
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.proxies import proxy_for
from fhcr_dask.sources.parsers import time_in
from fhcr_dask.tables import limits
from fhcr_dask.tables.labels import natural

STAMP = "%Y%m%dT%H%M%SZ"
TIMEOUT, LONGEST_PAUSE = 20.0, 300.0  # seconds
_LONGEST_RETRY_AFTER = 3600.0
_SETTLE = 0.2  # seconds for which a file must rest, so that a half-written one is not read


class Fetched(NamedTuple):
    content: bytes
    time: dt.datetime  # when it was published, as far as the source tells
    file: str = ""  # its own name, in a folder


class Unavailable(Exception):
    """This poll failed, and a later one may not. The message is fit to publish: it holds no address."""


class Feed:
    name: str
    is_over = False

    def poll(self) -> Fetched | None:
        """None if nothing is new."""
        raise NotImplementedError

    def distrust(self) -> None:
        """Fetch the next snapshot whatever the source says of it, as the last could not be used."""

    def pause(self, interval: float) -> float:
        """The seconds to wait before the next poll."""
        return interval


class WebFeed(Feed):
    """Conditional requests, and pauses that double while the server fails."""

    def __init__(self, url: str, timeout: float = TIMEOUT) -> None:
        try:
            self.url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InputError(f"The feed's address is not valid: {error}.") from error
        if self.url.scheme not in ("http", "https") or not self.url.host:
            raise InputError("The feed's address must start with http:// or https:// and name a host.")
        self.name, self.timeout = PurePosixPath(self.url.path).name or "feed", timeout
        self._conditions: dict[str, str] = {}
        self._failures, self._retry_after = 0, 0.0
        self._tls, self._proxy = httpx.create_ssl_context(), proxy_for(url)

    def poll(self) -> Fetched | None:
        self._failures, self._retry_after = self._failures + 1, 0.0
        headers = {"User-Agent": f"fhcr-dask/{__version__}"} | self._conditions
        deadline = time.monotonic() + 3 * self.timeout
        try:
            with httpx.stream(
                "GET",
                self.url,
                headers=headers,
                timeout=self.timeout,
                follow_redirects=True,
                verify=self._tls,
                proxy=self._proxy,
                trust_env=False,
            ) as response:
                unchanged = response.status_code == httpx.codes.NOT_MODIFIED
                fetched = None if unchanged else self._read(response, deadline)
        except httpx.HTTPError as error:
            cause = "it timed out" if isinstance(error, httpx.TimeoutException) else error
            raise Unavailable(f"{self.name} could not be fetched: {str(cause).rstrip('.')}.") from error
        self._failures = 0
        return fetched

    def _read(self, response: httpx.Response, deadline: float) -> Fetched:
        headers, now = response.headers, dt.datetime.now(dt.UTC)
        if response.status_code != httpx.codes.OK:
            asked = headers.get("Retry-After", "")
            self._retry_after = (
                float(asked) if asked.isdecimal() else (_date(asked, now) - now).total_seconds()
            )
            if response.status_code == httpx.codes.NOT_FOUND:  # the feed is late, and its server is well
                self._failures = 0
            raise Unavailable(f"{self.name} could not be fetched: HTTP status {response.status_code}.")
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            _check_size(self.name, len(content))
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("")
        modified = _date(headers.get("Last-Modified", ""), now)
        self._conditions = (
            {"If-None-Match": tag} if (tag := headers.get("ETag", "")) and tag.isascii() else {}
        )
        # A file can change twice in one second, so a date that recent does not identify it.
        if not self._conditions and modified < _date(headers.get("Date", ""), modified) and modified != now:
            self._conditions = {"If-Modified-Since": headers["Last-Modified"]}
        return Fetched(bytes(content), modified)

    def distrust(self) -> None:
        self._conditions = {}

    def pause(self, interval: float) -> float:
        backed_off = min(interval * 2 ** min(self._failures, 20), LONGEST_PAUSE)
        return max(interval, backed_off, min(self._retry_after, _LONGEST_RETRY_AFTER))


class FileFeed(Feed):
    def __init__(self, path: Path) -> None:
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no such file, nor the folder {path.parent}.")
        self.path, self.name = path, path.name

    def poll(self) -> Fetched | None:
        fetched = _read_file(self.path)
        if abs(time.time() - fetched.time.timestamp()) < _SETTLE:
            time.sleep(_SETTLE)
        return fetched if fetched == _read_file(self.path) else None


class FolderFeed(Feed):
    """The files in the order of their names. A name may give the time, as in 20230618T102325Z.json."""

    def __init__(self, folder: Path) -> None:
        files = [path for path in folder.iterdir() if path.is_file() and path.name[0] not in ".~"]
        self.files = sorted(files, key=lambda path: natural(path.name))
        if not self.files:
            raise InputError(f"{folder} holds no files to replay.")
        self.name = folder.resolve().name

    def poll(self) -> Fetched:
        path = self.files.pop(0)
        self.is_over = not self.files
        fetched = _read_file(path)
        return Fetched(fetched.content, time_in(path.name) or fetched.time, path.name)


def open_feed(feed: str | Path) -> Feed:
    if "://" in str(feed):
        return WebFeed(str(feed))
    path = Path(feed).expanduser()
    return FolderFeed(path) if path.is_dir() else FileFeed(path)


def _read_file(path: Path) -> Fetched:
    try:
        status = path.stat()
        _check_size(path.name, status.st_size)
        return Fetched(path.read_bytes(), dt.datetime.fromtimestamp(status.st_mtime, dt.UTC))
    except OSError as error:
        raise Unavailable(f"{path.name} could not be read: {error.strerror}.") from error


def _check_size(name: str, size: int) -> None:
    if size > limits.SNAPSHOT_BYTES:
        raise Unavailable(f"{name} is over the limit of {limits.SNAPSHOT_BYTES:,} bytes.")


def _date(header: str, otherwise: dt.datetime) -> dt.datetime:
    with suppress(ValueError):
        return (date := parsedate_to_datetime(header)).replace(tzinfo=date.tzinfo or dt.UTC)
    return otherwise
