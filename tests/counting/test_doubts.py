"""Both readings of a doubtful return are weighed."""

import numpy as np
import pandas as pd
import pytest

from fhcr_dask import Forecaster
from fhcr_dask.sources.synthetic_election import synthetic_election
from tests import town


def assert_holds_both(forecast, *readings):
    low, high = forecast.national[["low", "high"]].iloc[0]
    assert all(low <= reading <= high for reading in readings)


@pytest.mark.parametrize("reported", [30, 60])
def test_a_swapped_city_leaves_no_narrow_interval(forecaster, truth, reported):
    clean = truth.tail(reported)
    forecast = forecaster.update(town.swapped(clean, clean.index == 59))
    assert forecast.flags[["name", "flag"]].to_numpy().tolist() == [["Capital City", "swapped"]]
    assert not forecast.national["final"][0]
    assert_holds_both(
        forecast, forecaster.update(clean).national["estimate"][0] - 1e-6, forecast.national["estimate"][0]
    )


def test_the_source_can_confirm_a_flagged_return(forecaster, truth):
    returns = town.swapped(truth, truth.index == 59)
    found = forecaster.update(returns.assign(final=True)).national.iloc[0]
    assert (found["final"], found["low"]) == (True, pytest.approx(town.share_of(returns)))


@pytest.mark.parametrize("group", ["G0", "G4"])
def test_a_swapped_group_is_flagged_and_does_not_drag_the_others(forecaster, truth, group):
    clean = truth.head(45)
    before, after = (forecaster.update(one) for one in (clean, town.swapped(clean, town.GROUP[:45] == group)))
    assert after.flags[["region", "group", "flag"]].to_numpy().tolist() == [["", group, "swapped"]]
    np.testing.assert_allclose(after.regions["estimate"][45:], before.regions["estimate"][45:], atol=1e-4)
    assert_holds_both(after, town.share_of(truth), after.national["estimate"][0])


def test_a_real_upset_across_one_half_is_used_as_reported(forecaster):
    clean = town.vote("new", 100, level=0.5).head(40)
    share = clean["yes"] / (clean["yes"] + clean["no"])
    victim = (share - 0.545).abs().argmin()
    before, after = (forecaster.update(one) for one in (clean, town.swapped(clean, clean.index == victim)))
    assert after.flags.empty
    assert after.regions["estimate"][40:].mean() < before.regions["estimate"][40:].mean()


def test_two_parties_with_each_others_votes_are_flagged():
    panel = synthetic_election(200)
    last = panel.select([-1])
    counts = pd.DataFrame(
        np.round(last.values * last.valid), pd.Index(panel.regions, name="region"), last.parties
    )
    counts, forecaster = counts.head(120), Forecaster(panel, "Swing")

    def forecast():
        rows = counts.reset_index().melt("region", var_name="party", value_name="count").dropna()
        return forecaster.update(rows.assign(vote=last.votes[0]))

    assert forecast().flags.empty
    victim = (counts["Red"] - counts["Other"]).idxmax()
    counts.loc[victim, ["Red", "Other"]] = counts.loc[victim, ["Other", "Red"]].to_numpy()
    assert forecast().flags[["region", "party", "flag"]].to_numpy().tolist() == [[victim, "Other", "swapped"]]
