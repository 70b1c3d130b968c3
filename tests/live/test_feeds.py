"""Feeds that are late, or lie behind a company's proxy. Every server is on loopback."""

import os

import pytest

from fhcr_dask import InputError
from fhcr_dask.live.feeds import Unavailable, WebFeed
from fhcr_dask.sources.switzerland import paper_data


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(("status", "backs_off"), [(404, False), (503, True)])
def test_a_late_feed_is_polled_at_the_usual_pace(server, status, backs_off):
    feed, server.status = WebFeed(server.url), status
    for _ in range(3):
        with pytest.raises(Unavailable):
            feed.poll()
    assert (feed.pause(30) > 30) == backs_off


def test_the_proxy_variables_are_heeded(server, monkeypatch):
    server.content = b"returns"
    monkeypatch.setenv("NO_PROXY", "localhost,fd00::/8")
    monkeypatch.setenv("ALL_PROXY", server.url)
    behind = f"http://127.0.0.2:{server.server_port}/"  # nothing listens there, so only the proxy can answer
    assert WebFeed(behind).poll().content == b"returns"
    monkeypatch.setattr(paper_data, "URL", behind)
    monkeypatch.setattr(paper_data, "_unpack", lambda content, _: content)
    assert paper_data.download() == b"returns"
    monkeypatch.setenv("ALL_PROXY", server.url.replace("http", "socks5"))
    with pytest.raises(InputError, match="ALL_PROXY"):
        WebFeed(behind)
