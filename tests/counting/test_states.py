"""A count is final only on evidence."""

import numpy as np
import pandas as pd
import pytest

from fhcr_dask import Forecaster, make_panel
from tests import town


def national(forecaster, returns):
    return forecaster.update(returns).national.iloc[0]


def test_a_full_count_is_final_and_exact(forecaster, truth):
    found = national(forecaster, truth)
    assert found["final"]
    assert found[["estimate", "low", "high"]].tolist() == pytest.approx([town.share_of(truth)] * 3)


@pytest.mark.parametrize("reported", [0, 1, 20, 59])
def test_zeros_are_as_if_the_region_were_not_listed(forecaster, truth, reported):
    zeros = national(forecaster, town.scaled(truth, truth.index >= reported, 0))
    assert (zeros["final"], zeros["counted"], zeros["regions"]) == (False, reported, 60)
    assert zeros["estimate"] == pytest.approx(national(forecaster, truth.head(reported))["estimate"])


def test_zeros_that_the_source_calls_final_take_no_part(forecaster, truth):
    found = national(forecaster, town.scaled(truth, truth.index == 0, 0).assign(final=True))
    assert (found["final"], found["regions"]) == (True, 59)


@pytest.mark.parametrize("part", [0.05, 0.25, 0.5])
@pytest.mark.parametrize("rows", [[0], [59], range(45, 60), range(10, 60)], ids=str)
def test_far_too_few_votes_are_a_partial_count(forecaster, truth, part, rows):
    forecast = forecaster.update(town.scaled(truth, truth.index.isin(rows), part, lean=-0.04))
    found = forecast.national.iloc[0]
    assert (found["final"], found["counted"]) == (False, 60 - len(rows))
    assert found["low"] - 0.3 < town.share_of(truth) < found["high"] + 0.3
    assert found["low"] < found["high"]


def test_a_count_in_which_every_region_has_only_begun_is_not_final(forecaster, truth):
    assert national(forecaster, town.scaled(truth, truth.index >= 0, 0.25))["counted"] < 10


@pytest.mark.parametrize("column", [{"percent_counted": 99}, {"final": False}], ids=str)
def test_a_region_that_the_source_calls_unfinished_is_not_complete(forecaster, truth, column):
    [(name, value)] = column.items()
    returns = truth.assign(**{name: [100 if name == "percent_counted" else True] * 59 + [value]})
    forecast = forecaster.update(returns)
    assert (forecast.national["final"][0], forecast.regions["status"][59]) == (False, "partial")


def test_the_source_can_confirm_a_low_count(forecaster, truth):
    returns = town.scaled(truth, truth.index == 59, 0.3)
    assert national(forecaster, returns.assign(final=True))["estimate"] == pytest.approx(
        town.share_of(returns)
    )


def test_a_slipped_digit_keeps_a_full_count_from_being_final(forecaster, truth):
    truth.loc[59, "no"] *= 10
    forecast = forecaster.update(truth)
    assert (forecast.national["final"][0], forecast.flags["flag"].tolist()) == (False, ["slipped digit"])


@pytest.mark.parametrize(
    ("folder", "vote"),
    [("uk-2005-2019", "2019"), ("czechia-2017-2021", "chamber-2021"), ("us-2000-2020", "2020")],
)
def test_the_outliers_of_real_full_counts_do_not_keep_them_from_being_final(shared_data, folder, vote):
    files = {path.name.partition(".")[0]: path for path in (shared_data / folder).iterdir()}
    ballots = "region" if folder.startswith("uk") else "group"
    panel = make_panel(files["results"], files["regions"], files["votes"], ballots=ballots)
    returns = pd.read_csv(files["results"], dtype={"region": str, "vote": str}).query("vote == @vote")
    abolished = pd.DataFrame({"region": panel.regions[~panel.present[:, -1]], "count": 0, "final": True})
    abolished = abolished.assign(vote=vote, party=returns["party"].iloc[0])
    forecast = Forecaster(panel, "Swing").update(pd.concat([returns, abolished]))
    official = 100 * returns.groupby("party")["count"].sum() / returns["count"].sum()
    assert forecast.national["final"][0]
    np.testing.assert_allclose(forecast.parties.set_index("party")["estimate"][official.index], official)
