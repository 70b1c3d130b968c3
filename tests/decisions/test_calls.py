from dataclasses import replace
from statistics import NormalDist
from types import SimpleNamespace

import numpy as np
import pytest

from fhcr_dask.core.count import reveal
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.totals import Doubt, Totals
from fhcr_dask.decisions.calls import NO, YES, Races
from fhcr_dask.decisions.majorities import GroupMajority
from fhcr_dask.decisions.seat_forecast import SeatForecast
from fhcr_dask.decisions.winners import NOBODY, first_chances
from fhcr_dask.sources.synthetic_election import synthetic_election
from tests.building import build
from tests.elections import election, law_of, totals_of


def referendum(shares, groups):
    values = np.array(shares)[:, None]
    regions = np.arange(len(values)).astype(str)
    return Panel(regions, np.array(["now"]), values, groups=np.array(list(groups)), valid=100 + 0 * values)


def two_parties(shares, groups):
    return election([[100 * share, 100 * (1 - share)] for share in shares], groups=groups)


def doubt(panel, row, size, chance=1e-6):
    change = np.zeros(panel.values.shape)
    change[row] = size * np.array([1, -1])[: change.shape[1]]
    return Doubt(change, chance)


def called(totals, level, *call_at, **how):
    return Races(totals, **how).called(level, *call_at)[:, 0].tolist()


# YES and NO are also the columns of the first and second party.
either_kind = pytest.mark.parametrize("make", [referendum, two_parties])


@either_kind
def test_a_race_is_called_at_the_threshold(make):
    # 2.576 deviations leave half a percent.
    totals = totals_of(make([0.4, 0.527, 0.525, 0.473], "abcd"), known=[0], swing=0.01)
    for level in ("groups", "regions"):
        assert called(totals, level) == [NO, YES, NOBODY, NO]
        assert called(totals, level, 95) == [NO, YES, YES, NO]
    assert called(totals, "nation") == [NOBODY]
    assert called(totals, "nation", 99) == [NO]


@either_kind
def test_nothing_is_called_from_the_prior_alone(make):
    totals = totals_of(make([0.9, 0.9], "ab"), known=[], swing=0.01)
    assert {*called(totals, "nation"), *called(totals, "groups"), *called(totals, "regions")} == {NOBODY}


@either_kind
def test_a_doubt_that_could_overturn_a_race_holds_it_however_unlikely(make):
    panel = make([0.55, 0.55, 0.55, 0.55], "aabb")
    harmful, harmless, helpful = (
        doubt(panel, 0, -0.12),
        doubt(panel, 2, -0.09, 0.5),
        doubt(panel, 1, 0.3, 0.999),
    )
    totals = totals_of(panel, doubts=[harmful])
    assert called(totals, "regions") == [NOBODY, YES, YES, YES]
    assert (called(totals, "groups"), called(totals, "nation")) == ([NOBODY, YES], [YES])
    together = totals_of(panel, doubts=[harmful, harmless, helpful])
    assert (called(together, "groups"), called(together, "nation")) == ([NOBODY, YES], [NOBODY])


def test_a_tied_election_is_not_called_and_a_tied_referendum_fails():
    for level in ("nation", "groups", "regions"):
        assert called(totals_of(two_parties([0.5], "a")), level) == [NOBODY]
        assert called(totals_of(referendum([0.5], "a")), level) == [NO]
        assert first_chances(totals_of(two_parties([0.5], "a")), level).tolist() == [[0.5, 0.5]]


def test_the_whole_vote_goes_by_its_rule():
    shares = [0.9, 0.45, 0.45]
    panel = referendum(shares, "abc")
    double = GroupMajority(weights=np.ones(3))
    assert called(totals_of(panel), "nation") == [YES]
    assert called(totals_of(panel), "nation", decision=double) == [NO]
    assert called(totals_of(panel, doubts=[doubt(panel, 1, 0.1)]), "nation", decision=double) == [NOBODY]


@pytest.mark.parametrize("per", ["group", "region"])
def test_an_election_goes_to_the_most_seats(per):
    panel = two_parties([0.9, 0.45, 0.45], "abc")
    law = law_of(panel, f'rule = "plurality"\nper = "{per}"')
    for doubts, winner in (([], 1), ([doubt(panel, 1, 0.04, 0.5)], 1), ([doubt(panel, 1, 0.1)], NOBODY)):
        totals = totals_of(panel, doubts=doubts)
        assert called(totals, "nation", seats=SeatForecast(law, totals, panel.parties)) == [winner]


@pytest.mark.parametrize("level", ["groups", "regions"])
def test_the_chance_of_coming_first(level):
    totals = totals_of(election([[1, 2, 7], [45, 40, 15], [30, 50, 20]], groups="abc"), [0], swing=0.025)
    ahead = NormalDist().cdf(1)
    expected = [[0, 0, 1], [ahead, 1 - ahead, 0], [0, 1, 0]]
    assert first_chances(totals, level) == pytest.approx(np.array(expected), abs=1e-3)


def test_chances_from_quantiles_are_near_the_methods_own_and_no_bolder():
    panel = synthetic_election(100)
    training, count = Training(panel.select(slice(-1))), reveal(panel.select(slice(-1, None)), np.arange(20))
    prediction = training.predict(build("Best"), count.evidence)
    plainer = replace(prediction, uncertainty=SimpleNamespace(regions=prediction.uncertainty.regions))
    own, cautious = (first_chances(Totals(training, count, one), "regions") for one in (prediction, plainer))
    assert cautious.sum(1) == pytest.approx(1)
    assert 0 < np.abs(own - cautious).mean() < 0.02
    assert cautious.max(1).mean() < own.max(1).mean()
