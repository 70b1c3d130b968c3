"""Backtests on a recorded night, from a user's files to the summary."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fhcr_dask
from fhcr_dask.core.errors import InputError
from fhcr_dask.methods.best import Best
from fhcr_dask.sources.synthetic_election import synthetic_election
from fhcr_dask.tables.summing import sum_regions
from tests.nights import leaning_night
from tests.recorded_nights import SIX, job, scores

TIMES = ["2030-05-01T20:00:00Z", "2030-05-01T21:00:00Z", "2030-05-01T22:00:00Z"]
GRID = """
[data]
results = "results.csv"
regions = "regions.csv"
snapshots = "{}"
[[grid]]
order = "snapshots"
methods = ["Best", "Swing"]
"""


def rows_of(panel, vote, shares, valid, **columns):
    regions, parties = np.nonzero(shares * valid >= 0)
    names = panel.parties[panel.column_votes == vote]
    cells = {"region": panel.regions[regions], "vote": f"e{vote}", "party": names[parties]}
    cells["count"] = (shares * valid)[regions, parties].round().astype(int)
    return pd.DataFrame(cells | {name: column[regions] for name, column in columns.items()})


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder, panel = tmp_path_factory.mktemp("night"), synthetic_election(150, 2)
    truth = panel.select(slice(1, 2))
    finals = [panel.select(slice(vote, vote + 1)) for vote in range(2)]
    results = pd.concat(rows_of(panel, vote, one.values, one.valid) for vote, one in enumerate(finals))
    results.to_csv(folder / "results.csv", index=False)
    pd.DataFrame({"region": panel.regions, "group": panel.groups}).to_csv(folder / "regions.csv", index=False)
    tables = []
    for time, count in zip(TIMES, leaning_night(truth, 0), strict=True):
        shares = np.where(count.ballot.standing, count.values, np.nan)
        percent = np.ceil(99 * np.nan_to_num(count.part, nan=100 / 99)).clip(0, 100)
        tables.append(rows_of(panel, 1, shares, count.valid, percent_counted=percent).assign(time=time))
    pd.concat(tables).to_csv(folder / "night.csv", index=False)
    (folder / "grid.toml").write_text(GRID.format("night.csv"))
    return folder


def table(night):
    return pd.read_csv(night / "night.csv")


def test_a_night_on_dask_is_reported_by_time_and_by_the_part_counted(night, tmp_path):
    summary = fhcr_dask.submit(night / "grid.toml", workers=1, storage=tmp_path).summary
    best, swing = (summary[summary["method"] == name] for name in ("Best", "Swing"))
    final = pd.read_csv(night / "results.csv").query("vote == 'e1'")["count"].sum()
    assert best["n_known"].tolist() == [1, 2, 3] and best["time"].tolist() == TIMES
    np.testing.assert_allclose(
        best["percent_counted"], 100 * table(night).groupby("time")["count"].sum() / final
    )
    assert best["group_mae"].mean() < swing["group_mae"].mean()
    [serial] = scores(night / "grid.toml", tmp_path, [Best()])
    np.testing.assert_allclose(best["group_mae"], serial["group_mae"], rtol=1e-4)


def test_watch_forecasts_as_the_backtest_does_even_if_restarted_and_its_folder_is_a_record(night, tmp_path):
    feed, out = tmp_path / "feed", tmp_path / "live"
    feed.mkdir()
    for time, returns in table(night).groupby("time"):
        name = time.replace("-", "").replace(":", "")
        returns.drop(columns="time").to_csv(feed / f"{name}.csv", index=False)
        fhcr_dask.watch(night / "grid.toml", feed, out=out)
    (out / "snapshots/000004_20300501T230000Z_0123456789abcdef.csv").write_text("cut sho")
    (night / "kept.toml").write_text(GRID.format(out))
    [of_table], [of_folder] = (
        scores(night / name, tmp_path, [Best()]) for name in ("grid.toml", "kept.toml")
    )
    pd.testing.assert_frame_equal(of_table, of_folder)

    [vote] = json.loads((out / "forecast.json").read_text())["votes"]
    live = pd.DataFrame(vote["parties"]).set_index("party")["estimate"]
    counts = pd.read_csv(night / "results.csv").query("vote == 'e1'").groupby("party")["count"].sum()
    true = 100 * counts / counts.sum()
    assert (live - true)[true >= 2].abs().mean() == pytest.approx(of_table["national_mae"][3], abs=2e-3)
    alone = fhcr_dask.predict(night / "grid.toml", returns.drop(columns="time")).parties.set_index("party")
    assert (alone["estimate"] - live).abs().max() > 0.02


def test_watch_goes_on_past_a_bad_percentage(night, tmp_path):
    returns = table(night).query("time == @TIMES[1]").drop(columns="time").reset_index(drop=True)
    returns.loc[0, "percent_counted"] = 140
    returns.to_csv(tmp_path / "feed.csv", index=False)
    fhcr_dask.watch(night / "grid.toml", tmp_path / "feed.csv", out=tmp_path / "live", polls=1)
    state = json.loads((tmp_path / "live/forecast.json").read_text())
    assert state["problem"] is None and state["votes"][0]["national"]["percent_counted"] > 10
    assert any("row 2" in note and "0 to 100" in note for note in state["notes"])


def test_no_method_sees_the_snapshots(night):
    panel = fhcr_dask.make_panel(night / "results.csv", snapshots=table(night))
    assert len(np.unique(panel.snapshots.time)) == 3
    assert fhcr_dask.Training(panel).panel.snapshots is None and panel.before(1).snapshots is None


def test_a_table_without_a_vote_is_of_the_last(night):
    panel = fhcr_dask.make_panel(night / "results.csv", snapshots=table(night).drop(columns="vote"))
    assert (panel.snapshots.vote == 1).all()


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("percent_counted", 104, r"row 502.*not a percentage from 0 to 100"),
        ("time", None, r"row 502.*the time is empty"),
        ("time", "soon", r"row 502.*soon"),
        ("party", "Pirates", r'row \d+: "Pirates" has no result in the vote "e1"'),
    ],
)
def test_a_bad_row_is_named(night, tmp_path, column, cell, message):
    rows = table(night)
    rows.loc[500, [column, "count"]] = cell, 7
    rows.to_csv(tmp_path / "night.csv", index=False)
    with pytest.raises(InputError, match=message):
        fhcr_dask.make_panel(night / "results.csv", snapshots=tmp_path / "night.csv")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('snapshots = "night.csv"', "", "needs snapshots under"),
        ("[[grid]]", "[[grid]]\nn_known = 100", "numbers the snapshots, from 1 to 3"),
        ("[[grid]]", "[[grid]]\ntest_votes = 2", "1 votes have snapshots"),
        ("night.csv", "results.csv", "time"),
    ],
)
def test_a_grid_that_does_not_fit_its_night_is_refused(night, old, new, message):
    (night / "bad.toml").write_text(GRID.format("night.csv").replace(old, new))
    with pytest.raises(InputError, match=message):
        fhcr_dask.submit(night / "bad.toml")


def test_summed_regions_have_their_units_votes_at_each_tenth():
    panel = synthetic_election(300, 2)
    arrivals = np.column_stack([np.full(300, np.nan), np.random.default_rng(0).permutation(300)])
    labels = np.char.add(panel.groups, (np.arange(300) % 3).astype(str))
    summed = sum_regions(replace(panel, arrivals=arrivals), labels)
    votes = pd.DataFrame(np.nan_to_num(panel.values[:, panel.column_votes == 1]) * panel.valid[:, 1:])
    final = summed.values[:, summed.column_votes == 1] * summed.valid[:, 1:]
    np.testing.assert_allclose(np.nan_to_num(final), votes.groupby(labels).sum())
    for tenth in range(1, 11):
        shown = summed.snapshots.take(summed.snapshots.number == tenth - 1)
        is_in = arrivals[:, 1] <= shown.time[0]
        counted = np.nan_to_num(shown.values) * shown.valid[:, None]
        np.testing.assert_allclose(counted, votes[is_in].groupby(labels[is_in]).sum())
        np.testing.assert_allclose(shown.part, pd.Series(is_in).groupby(labels).mean().iloc[shown.region])
        assert tenth / 10 - 1e-9 <= counted.sum() / np.nansum(final) < tenth / 10 + 0.1


@pytest.mark.parametrize(
    ("into", "message"),
    [("(", "regular expression"), ("xyz", "finds nothing"), ("^.", "more than one group")],
)
def test_regions_that_cannot_be_summed(into, message):
    with pytest.raises(InputError, match=message):
        sum_regions(synthetic_election(60, 2), into)


def test_the_night_of_2020(shared_data, tmp_path):
    [night] = scores(job("us-2020", shared_data, tmp_path), tmp_path, [Best()], SIX)
    assert night["percent_counted"].round().tolist() == [7, 22, 39, 52, 73, 87]
    assert night["group_mae"].mean() <= 0.95 and night["group_width_90"].mean() < 4.8
    assert 85 <= night["group_coverage_90"].mean() <= 95
    assert not night["wrong_group_calls"].any()


def test_the_night_of_2020_without_its_percentages(shared_data, tmp_path):
    def unstated(panel):
        return replace(panel, snapshots=replace(panel.snapshots, part=np.nan * panel.snapshots.part))

    [night] = scores(job("us-2020", shared_data, tmp_path), tmp_path, [Best()], SIX, unstated)
    assert night["group_mae"].mean() < 1 and night["group_coverage_90"].mean() > 80
    assert not night["wrong_group_calls"].any()
