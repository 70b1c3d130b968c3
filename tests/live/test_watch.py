import json
import shutil

import numpy as np
import pandas as pd
import pytest

from fhcr_dask import Forecaster, InputError, watch
from fhcr_dask.live.feeds import Unavailable, WebFeed
from tests.building import write_grid
from tests.command import ROOT
from tests.swiss_day import returns_of
from tests.test_docs import blocks


def table(counted, count):
    return returns_of(counted, -1, np.arange(count)).to_csv(index=False).encode()


def state(out):
    return json.loads((out / "forecast.json").read_text())


def test_polls_are_conditional_and_back_off(server):
    feed, server.content = WebFeed(server.url + "feed.json"), b"news"
    assert (feed.poll().content, feed.poll()) == (b"news", None)
    assert [tag is None for tag in server.asked] == [True, False]
    server.status, pauses = 503, []
    for _ in range(5):
        with pytest.raises(Unavailable, match="HTTP status 503"):
            feed.poll()
        pauses.append(feed.pause(30))
    server.status = None
    feed.poll()
    assert [*pauses, feed.pause(30)] == [60, 120, 240, 300, 300, 30]


def test_a_restart_goes_on_and_a_lost_state_is_rebuilt(forecaster, counted, tmp_path):
    returns, out = tmp_path / "returns.csv", tmp_path / "live"
    for count in (10, 10, 50):
        returns.write_bytes(table(counted, count))
        history = watch(forecaster, returns, out=out, polls=1)
    assert history["counted"].tolist() == [10, 50]
    (out / "forecast.json").write_text("{")
    assert watch(forecaster, returns, out=out, polls=1).equals(history)
    replayed = watch(forecaster, out / "snapshots", out=tmp_path / "again")
    assert replayed["estimate"].equals(history["estimate"])


@pytest.mark.parametrize("bad", [b"", b"\x1f\x8b\x08", b"<html>busy</html>", b"region,vote,yes,no\n", b"{}"])
def test_a_bad_snapshot_keeps_the_last_forecast(forecaster, counted, server, tmp_path, bad):
    def poll(content):
        server.content = content
        watch(forecaster, server.url + "returns.csv", out=tmp_path, polls=1)
        return state(tmp_path)

    good, kept, next_good = poll(table(counted, 10)), poll(bad), poll(table(counted, 20))
    assert (kept["votes"], kept["data_time"]) == (good["votes"], good["data_time"])
    assert kept["problem"]
    assert (next_good["problem"], next_good["votes"][0]["national"]["counted"]) == (None, 20)


def test_a_folder_with_another_page_is_refused(forecaster, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="not from watch"):
        watch(forecaster, tmp_path / "returns.csv", out=tmp_path, polls=1)


def test_json_is_read_by_a_plug_in_and_by_nothing_else(tmp_path):
    feed = tmp_path / "feed.json"
    feed.write_text('{"places": {"synthetic-3": 58.1, "synthetic-7": 61.4}}')
    grid = write_grid(tmp_path, 'methods = ["BIAS"]', source="synthetic-40")
    with pytest.raises(InputError, match="JSON that no feed parser recognises"):
        watch(Forecaster.from_grid(grid, "BIAS"), feed, out=tmp_path / "without", polls=1)
    [parser] = [block for block in blocks("docs/voting-day.md", "python") if "FeedParser" in block]
    (tmp_path / "parser.py").write_text(parser)
    grid = write_grid(tmp_path, 'methods = ["BIAS"]', top='plugins = ["parser.py"]', source="synthetic-40")
    history = watch(Forecaster.from_grid(grid, "BIAS"), feed, out=tmp_path / "with", polls=1)
    assert history[["vote", "counted"]].to_numpy().tolist() == [["tax", 2]]


def test_a_folder_of_format_1_is_resumed_with_its_history(tmp_path):
    stored = shutil.copytree(ROOT / "tests/formats/1", tmp_path / "storage")
    out = stored / "live"
    old = pd.DataFrame(state(out)["history"])
    new = watch(
        Forecaster.from_grid(stored / "grid.toml", "BIAS"), max(out.glob("snapshots/*")), out=out, polls=1
    )
    columns = ["snapshot", "vote", "counted", "tally", "estimate"]
    pd.testing.assert_frame_equal(new[columns], old[columns], atol=1e-6)
    assert len(old) == 2
