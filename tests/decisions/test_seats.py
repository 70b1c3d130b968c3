from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
from pydantic import ValidationError

from fhcr_dask import InputError, Training
from fhcr_dask.catalog.names import Catalog
from fhcr_dask.catalog.plugins import Plugin
from fhcr_dask.core.count import State, reveal
from fhcr_dask.core.totals import Doubt, Totals
from fhcr_dask.decisions.seats import Tie
from fhcr_dask.decisions.winners import region_leaders
from fhcr_dask.sources.synthetic_election import synthetic_election
from tests.building import build
from tests.elections import election, law_of, seats_of

# Of 1,000 votes, A has 48%, B 34%, C 4%, D 5% and Other 9%. C has 10% in the north.
COUNTRY = election(
    [[100, 60, 40, 0, 0], [130, 20, 0, 20, 30], [200, 230, 0, 20, 50], [50, 30, 0, 10, 10]],
    ["A", "B", "C", "D", "Other"],
    ["north", "north", "south", "abroad"],
)
TABLE = 'rule = "dhondt"\ncount = { north = 10, south = 10, abroad = 0 }\n'


@pytest.mark.parametrize(
    ("law", "seats"),
    [
        ('rule = "plurality"', [3, 1, 0, 0, 0]),
        ('rule = "plurality"\nper = "nation"', [1, 0, 0, 0, 0]),
        ('rule = "plurality"\ncount = { north = 3, South = 7, abroad = 1 }', [4, 7, 0, 0, 0]),
        ('rule = "plurality"\nothers = "A"', [0, 3, 0, 0, 1]),
        ('rule = "hare"\ncount = 91', [48, 34, 4, 5, 0]),
        ('rule = "hare"\ncount = 100\nothers = []', [48, 34, 4, 5, 9]),
        ('rule = "hare"\ncount = 87\nthreshold = 5', [48, 34, 0, 5, 0]),
        ('rule = "hare"\ncount = 86\nthreshold = 6\nexempt = ["c"]', [48, 34, 4, 0, 0]),
        ('rule = "hare"\ncount = 82\nthreshold = 5\nthresholds = { D = 8 }', [48, 34, 0, 0, 0]),
        (TABLE + "threshold = 6", [13, 7, 0, 0, 0]),
        (TABLE + 'threshold = 6\nthreshold_per = "group"', [12, 7, 1, 0, 0]),
        ('rule = "plurality"\ntotal = 10', [5, 5, 0, 0, 0]),
        ('rule = "plurality"\ntotal = 10\ncounts_in = { abroad = "south" }', [4, 6, 0, 0, 0]),
        ('rule = "hare"\ntotal = 7\n[votes.now]\nper = "nation"\ncount = 91', [48, 34, 4, 5, 0]),
    ],
)
def test_a_complete_count_gives_the_seats_of_the_law(law, seats):
    forecast = seats_of(COUNTRY, law)
    assert (forecast.seats.tolist(), forecast.ties, forecast.size) == (seats, [], sum(seats))
    assert (forecast.draws.seats == seats).all()


@pytest.mark.parametrize("rule", ["plurality", "dhondt", "sainte-lague", "hare", "droop", "imperiali"])
@pytest.mark.parametrize(("per", "first"), [("group", "x"), ("region", "r0")])
def test_a_tie_is_stated_and_drawn_by_lot(rule, per, first):
    panel = election([[1001, 7, 1001], [5, 700, 9]], groups="xy")
    forecast = seats_of(panel, f'rule = "{rule}"\nper = "{per}"')
    assert forecast.ties == [Tie(first, ("A", "C"), 1)]
    assert str(forecast.ties[0]).startswith(f"A and C are tied for a seat in {first}")
    columns = forecast.parties()
    assert (columns["seats"].tolist(), columns["seats_high"].tolist()) == ([0, 1, 0], [1, 1, 1])
    assert forecast.draws.seats.mean(0).tolist() == [0.5, 1, 0.5]


@pytest.mark.parametrize(
    ("rule", "counts", "seats", "tie"),
    [
        ("dhondt", [3 * 4567, 2 * 4567, 4567], 4, Tie(None, ("A", "B", "C"), 1)),
        ("sainte-lague", [5 * 98765, 3 * 98765, 11], 4, Tie(None, ("A", "B"), 1)),
        ("hare", [7 * 1111, 4 * 1111, 1111], 8, Tie(None, ("A", "B", "C"), 2)),
    ],
)
def test_unequal_votes_can_tie_however_they_were_added_up(rule, counts, seats, tie):
    random = np.random.default_rng(0)
    panel = election(np.transpose([random.multinomial(count, [1 / 97] * 97) for count in counts]))
    forecast = seats_of(panel, f'rule = "{rule}"\ncount = {seats}')
    assert forecast.ties == [tie] and forecast.seats.sum() == seats - tie.seats


def test_groups_can_tie_for_a_shared_seat():
    forecast = seats_of(election([[9, 1], [1, 9]], groups="xy"), 'rule = "plurality"\ntotal = 3')
    assert (forecast.seats.tolist(), forecast.ties) == ([1, 1], [Tie(None, ("A", "B"), 1)])


def test_a_level_estimate_is_no_tie():
    forecast = seats_of(election([[5, 5], [6, 4]]), 'rule = "plurality"', known=[1], swing=0.05)
    assert forecast.ties == [] and forecast.seats.sum() == 2


def test_chances_come_from_the_draws():
    # With a swing of s in the open half, A has 46% + s / 2, and B 6% - s / 2.
    panel = election([[46, 6, 48]] * 2)
    law = (
        'rule = "sainte-lague"\ncount = 1001\nthreshold = 5\ncoalitions = { left = ["A", "B"], alone = "C" }'
    )
    forecast = seats_of(panel, law, known=[0], swing=0.02)
    parties, coalitions, passes = forecast.parties(), forecast.coalitions(), NormalDist().cdf(1)
    assert parties["p_threshold"] == pytest.approx([1, passes, 1], abs=1e-3)
    assert parties["p_most_seats"][0] == pytest.approx(NormalDist().cdf(-2), abs=5e-3)
    assert (parties["seats_low"][1], parties["seats"][1], parties["seats_high"][1]) == (0, 60, 77)
    assert coalitions["coalition"].tolist() == ["left", "alone"]
    # Once B drops out, the coalition needs A to overtake C.
    assert coalitions["p_majority"][0] == pytest.approx(passes + NormalDist().cdf(-2), abs=5e-3)
    assert coalitions["p_majority"].sum() == pytest.approx(1)


@pytest.mark.parametrize("seats", ["count = 2", "total = 2", "count = { x = 2 }"])
def test_regions_without_a_group_have_no_seat(seats):
    panel = election([[6, 4], [1, 9]], groups=["x", ""])
    assert seats_of(panel, f'rule = "plurality"\nper = "group"\n{seats}').seats.tolist() == [2, 0]


def test_a_whole_quota_needs_no_counts():
    panel = election([[810, 130, 60]])
    for known in (panel, replace(panel, valid=None)):
        assert seats_of(known, 'rule = "droop"\ncount = 20').seats.tolist() == [17, 2, 1]


def test_half_the_seats_are_no_majority():
    assert not seats_of(election([[6, 4], [4, 6]]), 'rule = "plurality"').parties()["p_majority"].any()


@pytest.mark.parametrize(
    "table",
    [
        "group,seats\nnorth,3\nsouth,7\nabroad,1\n",
        "Group;Vote;Seats\nnorth;;3\nsouth;;2\nsouth;now;7\nsouth;old;1\nAbroad;;1",
        "region,seats\nr0,1\nr1,2\nr2,7\nr3,1\n",
    ],
)
def test_seats_from_a_file(tmp_path, table):
    (tmp_path / "seats.csv").write_text(table)
    forecast = seats_of(COUNTRY, 'rule = "plurality"\ncount = "seats.csv"', folder=tmp_path)
    assert forecast.seats.tolist() == [4, 7, 0, 0, 0]


def test_returns_without_a_vote_take_the_one_that_is_to_come(tmp_path):
    law, table = 'rule = "hare"\ncount = "seats.csv"', "vote,seats\nnow,5\nnext,9\n"
    (tmp_path / "seats.csv").write_text(table)
    assert law_of(COUNTRY, law, None, tmp_path).seats == (9,)
    (tmp_path / "seats.csv").write_text(table + "later,4\n")
    with pytest.raises(InputError, match='could be of "next" or "later"'):
        law_of(COUNTRY, law, None, tmp_path)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("group,seats\nnorth,3\nsouth,7\n", 'seats.csv has no seats for group "abroad"'),
        ("group,seats\nnorht,3\n", 'seats.csv: group "norht" is not in the data. Did you mean "north"'),
        ("group,seats\nnorth,3\nNorth,4\n", "seats.csv, row 3: .* duplicate of row 2"),
        ("group,seats\nnorth,-3\n", "seats.csv, row 2: .* not a whole number"),
        ("group,seats\nnorth,2.5\n", "seats.csv, row 2: .* whole number"),
        ("group,vote,seats\nnorth,old,3\n", 'seats.csv has no row for vote "now"'),
        ("state,seats\nnorth,3\n", 'no column "group"'),
        ("group,mandates\nnorth,3\n", 'no column "seats"'),
    ],
)
def test_a_bad_table_is_named(tmp_path, table, message):
    (tmp_path / "seats.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        law_of(COUNTRY, 'rule = "dhondt"\nper = "group"\ncount = "seats.csv"', folder=tmp_path)


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ('rule = "dhont"', 'no seat rule "dhont". Did you mean "dhondt"'),
        ('rule = "hare"\nexempt = ["Othr"]', 'no party "Othr". Did you mean "Other"'),
        ('rule = "hare"\ncoalitions = { left = ["A", "Z"] }', 'coalitions.left: there is no party "Z"'),
        ('rule = "hare"\ntotal = 5\ncounts_in = { abroad = "west" }', 'group "west" is not in the data'),
        (TABLE + 'counts_in = { north = "south" }', '"north" has seats'),
        ('rule = "hare"\n[votes.nwo]\ncount = 5', 'no vote "nwo". Did you mean "now"'),
        ('rule = "hare"\ncount = 0', "whole number from 1"),
        ('rule = "hare"\ncount = 5\ntotal = 5', "not both"),
    ],
)
def test_a_bad_law_is_named(law, message):
    with pytest.raises((InputError, ValidationError), match=message):
        seats_of(COUNTRY, law)


@pytest.mark.parametrize(
    ("answer", "message"),
    [("contest.seats", "gave the shape"), ("contest.votes / 7", "not whole"), ("1 / 0", "ZeroDivisionError")],
)
def test_a_faulty_plug_in_is_named(tmp_path, answer, message):
    source = (
        f"from fhcr_dask import SeatRule\nclass Mine(SeatRule):\n  allocate = lambda _, contest: {answer}"
    )
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=f"Mine.*{message}"):
        seats_of(COUNTRY, 'rule = "Mine"', catalog=Catalog([Plugin.read(tmp_path / "mine.py")]))


def test_the_leaders_of_regions_are_those_of_their_full_draws():
    panel = synthetic_election(60)
    training, count = Training(panel.select(slice(-1))), reveal(panel.select(slice(-1, None)), np.arange(20))
    is_partial = np.arange(60) < 8
    count = replace(count, state=np.where(is_partial, State.PARTIAL, count.state))
    count = replace(count, valid=count.valid * np.where(is_partial, 0.3, 1)[:, None])
    change = np.zeros(count.values.shape)
    change[5:25] = np.roll(count.values, 1, 1)[5:25] / 2 - count.values[5:25] / 2
    doubts = [Doubt(np.nan_to_num(change), 0.3)]
    totals = Totals(training, count, training.predict(build("Best"), count.evidence), doubts)
    plain = totals.draws("regions").value.argmax(2)
    assert np.ptp(plain[:, :8], axis=0).any() and np.ptp(plain[:, 8:20], axis=0).any()
    assert (region_leaders(totals) == plain).mean() > 0.999


def test_too_many_regions_are_refused():
    forecast = seats_of(election(np.tile([3, 2, 1], (3400, 1))), 'rule = "dhondt"\nper = "region"')
    with pytest.raises(InputError, match="3,400 regions x 3 parties"):
        forecast.parties()
