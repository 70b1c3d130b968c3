"""Who stands where, when the returns say so and when they are silent."""

import pandas as pd
import pytest

from fhcr_dask import Forecaster, make_panel


@pytest.fixture(scope="module")
def britain(shared_data):
    """A forecaster, and the returns of 2019 with each seat's place in the order of declaration."""
    folder = shared_data / "uk-2005-2019"
    panel = make_panel(
        *(folder / f"{name}.csv" for name in ("results", "regions", "votes")), ballots="region"
    )
    returns, times = (
        pd.read_csv(folder / f"{name}.csv", dtype={"vote": str}) for name in ("results", "arrivals")
    )
    rank = times.query("vote == '2019'").set_index("region")["time"].rank(method="first")
    returns = returns.query("vote == '2019'")
    forecaster = Forecaster(panel, seats={"rule": "plurality"})
    return forecaster, returns, returns["region"].map(rank)


def standing(forecast):
    return set(forecast.regions[["region", "party"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("blank", [None, 0])
def test_rows_without_votes_say_who_stands(britain, blank):
    forecaster, returns, rank = britain
    forecast = forecaster.update(returns.assign(count=returns["count"].where(rank <= 5, blank)))
    assert standing(forecast) == set(zip(returns["region"], returns["party"], strict=True))
    assert forecast.national["counted"][0] == 5


def test_a_party_whose_area_is_silent_stands_as_before(britain):
    forecaster, returns, rank = britain
    forecast = forecaster.update(returns[rank <= 5])
    assert set(forecast.regions.query("party == 'SNP'")["group"]) == {"Scotland"}


def test_a_new_party_may_not_stand_where_the_returns_are_silent(britain):
    forecaster, returns, rank = britain
    brexit = forecaster.update(returns[rank <= 5]).parties.set_index("party").loc["Brexit"]
    assert brexit["low"] < 2.0 < brexit["high"]


def test_a_full_count_gives_the_official_seats(britain):
    forecaster, returns, _ = britain
    parties = forecaster.update(returns).parties.set_index("party")
    assert parties.loc[["Con", "Lab", "SNP", "LD"], "seats_low"].tolist() == [365, 202, 48, 11]
