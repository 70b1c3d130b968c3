"""Regions that come, go, merge, split, move or are misspelt."""

import pandas as pd
import pytest

from fhcr_dask import InputError
from tests import town


def joined(returns, parts, name):
    is_part = returns["region"].isin(parts)
    whole = returns[is_part].groupby("vote", as_index=False)[["yes", "no"]].sum().assign(region=name)
    return pd.concat([returns[~is_part], whole], ignore_index=True)


def assert_exact(forecast, returns):
    found = forecast.national.iloc[0]
    assert (found["final"], found["estimate"]) == (True, pytest.approx(town.share_of(returns)))


@pytest.mark.parametrize("since", ["v23", "v21"])
def test_regions_that_have_merged_are_not_forecast(truth, since):
    past = town.history()
    past = pd.concat([past[past["vote"] < since], joined(past[past["vote"] >= since], ["r57", "r58"], "r99")])
    returns = joined(truth, ["r57", "r58"], "r99")
    assert_exact(town.forecaster(past, None).update(returns), returns)


def test_a_region_with_a_short_history_is_not_doubted_for_following_its_own_pattern():
    past = town.history()
    forecaster = town.forecaster(past[(past["region"] != "r59") | (past["vote"] > "v21")], None)
    assert all(forecaster.update(town.vote("new", seed)).national["final"][0] for seed in range(100, 130))


def test_a_region_with_a_gap_in_the_last_vote_is_still_awaited(truth):
    forecast = town.forecaster(town.history().iloc[:-1]).update(truth.head(59))
    assert (forecast.national["final"][0], forecast.regions["status"][59]) == (False, "predicted")


@pytest.mark.parametrize("strict", [True, False])
def test_a_new_region_is_counted_in_its_group(forecaster, truth, strict):
    new = pd.DataFrame({"region": ["Harbour"], "vote": "new", "yes": 450, "no": 50, "group": "G1"})
    returns = pd.concat([truth.assign(group=town.GROUP), new], ignore_index=True)
    forecast = forecaster.update(returns, strict=strict)
    assert_exact(forecast, returns)
    assert forecast.groups["estimate"][1] == pytest.approx(town.share_of(returns[returns["group"] == "G1"]))


def test_a_large_row_that_is_not_in_the_data_keeps_the_count_from_being_final(forecaster, truth):
    stale = pd.DataFrame({"region": ["Northern Province"], "vote": "new", "yes": 1000, "no": 7000})
    forecast = forecaster.update(pd.concat([truth, stale]))
    assert (forecast.national["final"][0], forecast.flags["flag"].tolist()) == (False, ["not in the data"])
    assert forecast.national["high"][0] == pytest.approx(town.share_of(truth))


def test_a_region_counts_in_the_group_that_the_source_now_gives_it(forecaster, truth):
    returns = truth.assign(group=[*town.GROUP[:59], "G0"])
    expected = [town.share_of(rows) for _, rows in returns.groupby("group")]
    assert forecaster.update(returns).groups["estimate"].tolist() == pytest.approx(expected)


def test_regions_that_merge_tonight_give_way_to_their_heir(truth):
    returns = joined(truth, ["r57", "r58"], "r99")
    assert_exact(town.forecaster(mergers={"r57": "r99", "r58": "r99"}).update(returns), returns)


def test_the_parts_of_a_region_that_the_data_hold_whole_are_summed(truth):
    forecaster = town.forecaster(
        joined(town.history(), ["r01", "r58"], "r99"), None, mergers={"r01": "r99", "r58": "r99"}
    )
    assert_exact(forecaster.update(truth), truth)
    assert not forecaster.update(town.scaled(truth, truth.index == 1, 0)).national["final"][0]


def test_a_split_region_waits_for_all_its_heirs(truth):
    past = joined(town.history(), ["r01", "r58"], "r99")
    forecaster = town.forecaster(past, None, mergers={"r99": ("r01", "r58")})
    assert_exact(forecaster.update(truth), truth)
    assert forecaster.update(truth.drop(1)).national[["final", "regions"]].iloc[0].tolist() == [False, 60]


@pytest.mark.parametrize("spelling", ["Capitol City", "Cápital-City", "Capital", "r059"])
def test_a_misspelt_city_is_never_both_counted_and_predicted(forecaster, truth, spelling):
    returns = truth.replace({"region": {"r59": spelling}})
    with pytest.raises(InputError, match=f'row 60: region "{spelling}" is not in the data. Did you mean'):
        forecaster.update(returns)
    lenient = forecaster.update(returns, strict=False)
    assert lenient.records() == forecaster.update(truth.head(59)).records()
    assert spelling in lenient.notes[0]


def test_a_region_without_a_group_casts_no_groups_vote(truth):
    regions = town.REGIONS.assign(group=["", *town.GROUP[1:]])
    forecast = town.forecaster(regions=regions, rule="double").update(truth)
    assert (forecast.national["groups_total"][0], len(forecast.groups)) == (5, 5)
