"""The 43 files of 2023-06-18, with a model that knows only earlier days."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from fhcr_dask import Forecaster
from fhcr_dask.live.feeds import WebFeed
from fhcr_dask.live.watch import Watcher
from tests.swiss_day import SNAPSHOTS, import_history, returns_of, swap_trials

pytestmark = pytest.mark.xdist_group("real day")
DAY = dt.date(2023, 6, 18)


@pytest.fixture(scope="module")
def swiss_forecaster(shared_data, tmp_path_factory):
    grid, storage = import_history(shared_data, tmp_path_factory.mktemp("day"))
    return Forecaster.from_grid(grid, storage=storage)


def test_a_replay_over_http_ends_on_the_official_results(swiss_forecaster, shared_data, server, tmp_path):
    watcher = Watcher(swiss_forecaster, WebFeed(server.url + "feed.json"), tmp_path)
    files, problems = sorted((shared_data / SNAPSHOTS).iterdir()), {}
    for path in files:
        server.content = path.read_bytes()
        watcher.poll()
        if watcher.problem:
            problems[path.name] = watcher.problem
    assert len(files) == 43
    assert list(problems) == ["20230618T151859Z.json"]
    assert "not a federal voting-day feed" in problems["20230618T151859Z.json"]
    assert "Not trained on, since not earlier" in watcher.board.notes[0]

    official = pd.read_csv(shared_data / "swiss-2000-2023/votes.csv", dtype={"vote": str}, index_col="vote")
    history = pd.DataFrame(watcher.board.history).join(official["official"], "vote")
    for _, final in history.groupby("vote").tail(1).iterrows():
        assert final[["estimate", "low", "high"]].tolist() == pytest.approx(
            [final["official"]] * 3, abs=0.005
        )
        assert final["p_pass"] == 1
    ours, tally = ((history[name] - history["official"]).abs().mean() for name in ("estimate", "tally"))
    assert ours < tally / 4
    assert watcher.board.votes[0]["national"]["groups_for"] == 23

    last = watcher.board.votes
    server.content = files[5].read_bytes()
    watcher.poll()
    assert "is stale" in watcher.problem
    assert watcher.board.votes == last


def test_swaps_do_not_move_the_nation_and_clean_returns_pass(swiss_forecaster):
    found = swap_trials(swiss_forecaster, np.flatnonzero(swiss_forecaster.panel.dates == DAY), 34)
    assert (found["moved"] < 0.1).mean() >= 0.99
    assert found["false_alarms"].mean() < 0.01


def test_votes_and_cantons_go_by_name_with_a_plain_table_too(swiss_forecaster):
    panel = swiss_forecaster.panel
    returns = returns_of(
        panel, panel.votes.tolist().index("6630"), np.flatnonzero(panel.valid[:, -1] > 0)[:50]
    )
    [vote] = swiss_forecaster.update(returns).records()
    assert "climate" in vote["national"]["title"].lower()
    assert [group["name"] for group in vote["groups"]][::25] == ["Zürich", "Jura"]
