"""Calls in `predict` and `watch`, on a synthetic election and a synthetic referendum."""

import json
import os

import numpy as np
import pandas as pd
import pytest

from fhcr_dask import Forecaster, InputError
from fhcr_dask.live.feeds import open_feed
from fhcr_dask.live.watch import Watcher
from fhcr_dask.sources.synthetic_election import synthetic_election
from tests.swiss_day import returns_of

PANEL = synthetic_election(60)
LAST = PANEL.select(slice(-1, None))
COUNTS = pd.DataFrame((LAST.values * LAST.valid).round(), LAST.regions, LAST.parties)
WINNER, SECOND = COUNTS.sum().nlargest(2).index


def returns(reported, counts=COUNTS):
    rows = counts.rename_axis(index="region", columns="party").stack().dropna().rename("count").reset_index()
    is_in = rows["region"].isin(LAST.regions[:reported])
    return rows.assign(count=rows["count"].where(is_in).astype("Int64"), vote="next")


def forecaster_of(method="Best", **settings):
    return Forecaster(PANEL.select(slice(-1)), method, seats={"rule": "dhondt", "count": 99}, **settings)


class Night:
    """A watcher that is polled by hand. Minute m of the count is 20:m."""

    def __init__(self, folder):
        self.feed, self.out = folder / "returns.csv", folder / "live"
        self.restart()

    def restart(self, method="Best"):
        self.feed.touch()
        self.watcher = Watcher(forecaster_of(method), open_feed(self.feed), self.out)

    def report(self, minute, rows):
        rows.to_csv(self.feed, index=False)
        os.utime(self.feed, (time := pd.Timestamp(f"2024-06-01 20:{minute:02}Z").timestamp(), time))
        return self.poll()

    def edit(self, text):
        (self.out / "calls.toml").write_text(text)
        return self.poll()

    def poll(self):
        self.watcher.poll()
        self.watcher.publish()
        state = json.loads((self.out / "forecast.json").read_text())
        assert state["problem"] is None
        self.notes, self.vote = " ".join(state["notes"]), state["votes"][0]
        national = self.vote["national"]
        return national["called"], national["called_at"] and pd.Timestamp(national["called_at"]).tz_convert(
            "UTC"
        )


@pytest.fixture
def night(tmp_path):
    return Night(tmp_path)


def at(minute):
    return pd.Timestamp(f"2024-06-01 20:{minute:02}Z")


def test_predict_calls_what_is_sure_and_nothing_from_the_prior():
    forecaster = forecaster_of()
    prior, later = forecaster.update(returns(0)), forecaster.update(returns(45))
    assert all(table["called"].isna().all() for table in (prior.national, prior.groups, prior.regions))
    assert later.national["called"].item() == WINNER
    for table in (later.groups, later.regions):
        assert table["called"].notna().equals(table["p_first"] >= 0.995)
        assert (table["called"] == table["party"]).equals(table["called"].notna())
    sooner = forecaster_of(call_at=80).update(returns(45))
    assert sooner.regions["called"].count() > later.regions["called"].count()


def test_a_referendum_is_called(forecaster, counted):
    forecast = forecaster.update(returns_of(counted, -1, np.arange(200)))
    national, groups = forecast.national.iloc[0], forecast.groups
    assert national["called"] == {0: "no", 1: "yes"}[national["p_pass"]]
    expected = np.select([groups["p_yes"] >= 0.995, groups["p_yes"] <= 0.005], ["yes", "no"], "")
    assert groups["called"].fillna("").tolist() == expected.tolist()
    assert len(set(expected)) > 1


def test_a_call_keeps_its_time_through_restarts(night):
    assert night.report(0, returns(0)) == (None, None)
    assert night.report(10, returns(45)) == (WINNER, at(10))
    assert night.report(20, returns(50)) == (WINNER, at(10))
    for method in ("Best", "Swing"):
        night.restart(method)
        assert night.poll() == (WINNER, at(10))
    (night.out / "forecast.json").write_text("{")
    night.restart()
    assert night.poll() == (WINNER, at(10))


def test_a_call_that_the_count_overturns_is_withdrawn_aloud(night):
    night.report(10, returns(45))
    corrected = COUNTS.rename(columns={WINNER: SECOND, SECOND: WINNER})
    assert night.report(20, returns(60, corrected).assign(final=True)) == (SECOND, at(20))
    night.restart()
    night.poll()
    (entry,) = (entry for entry in night.vote["withdrawn_calls"] if entry["level"] == "nation")
    assert (entry["called"], pd.Timestamp(entry["called_at"]), pd.Timestamp(entry["withdrawn_at"])) == (
        WINNER,
        at(10),
        at(20),
    )
    assert night.vote["national"]["withdrawn"] == WINNER
    assert f'The call of the whole vote for "{WINNER}" was withdrawn' in night.notes


def test_an_editor_holds_forces_and_lets_go(night):
    night.report(10, returns(45))
    assert night.edit('nation = "hold"\n[groups]\n"Province 2" = "green"') == (None, None)
    assert "the editor holds it" in night.notes
    assert [
        row["party"] for row in night.vote["groups"] if row["called"] and row["group"] == "province 2"
    ] == ["Green"]
    assert night.report(20, returns(50)) == (None, None)
    winner, time = night.edit("")
    assert winner == WINNER and time > at(20)
    assert "Green" not in {row["called"] for row in night.vote["groups"]}
    assert 'province 2 for "Green" was withdrawn: the editor no longer forces it' in night.notes


def test_a_faulty_file_stops_new_calls_but_not_the_forecast(night):
    night.report(0, returns(0))
    night.edit('[regions]\nsynthetic-60 = "Green"')
    night.edit('nation = hold\n[regions]\nsynthetic-60 = "Green"')
    assert night.report(10, returns(45)) == (None, None)
    assert [row["called"] for row in night.vote["regions"] if row["called"]] == ["Green"]
    assert "No new call is made" in night.notes and "calls.toml" in night.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('nation = "Purple"', '"Purple" is no call'),
        ("nation = true", 'nation must be "hold" or a winner'),
        ('[group]\nx = "hold"', 'Did you mean "groups"'),
        ('groups = "hold"', "groups must be a table"),
        ('[groups]\nprovince2 = "hold"', 'no group "province2". Did you mean "province 2"'),
        ('[votes.nxt]\nnation = "hold"', 'no vote "nxt". Did you mean "next"'),
    ],
)
def test_predict_names_a_fault_in_the_file(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        forecaster_of("Swing", calls=tmp_path / "mine.toml").update(returns(0))


def test_a_tie_is_published():
    counts = COUNTS.copy()
    counts.loc["synthetic-1", [WINNER, SECOND]] = counts.loc["synthetic-1"].max()
    forecaster = Forecaster(PANEL.select(slice(-1)), seats={"rule": "plurality"})
    forecast = forecaster.update(returns(60, counts).assign(final=True))
    (vote,) = json.loads(forecast.to_json())
    assert vote["ties"] == [{"district": "synthetic-1", "parties": sorted([WINNER, SECOND]), "seats": 1}]
    assert forecast.parties["seats"].sum() == 59 and "are tied for a seat" in " ".join(forecast.notes)


def test_a_grid_may_name_a_vote_and_a_party_that_are_still_to_come(tmp_path):
    (tmp_path / "desk.toml").write_text('[votes.next]\nnation = "New"')
    (tmp_path / "grid.toml").write_text(
        'data.source = "synthetic-election-60"\nforecast = { calls = "desk.toml", call_at = 99 }\n'
        'seats = { rule = "hare", count = 50, coalitions = { ours = ["New", "Red"] } }'
    )
    forecaster = Forecaster.from_grid(tmp_path / "grid.toml").fit()
    forecast = forecaster.update(returns(20, COUNTS.rename(columns={"Violet": "New"})))
    assert forecast.national["called"].item() == "New"
    assert (
        forecast.coalitions["seats"].item()
        == forecast.parties.query("party in ['New', 'Red']")["seats"].sum()
    )
