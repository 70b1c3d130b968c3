"""The federal feed and its rules, on a synthetic country."""

import numpy as np
import pytest

from fhcr_dask.live.text import headline
from fhcr_dask.sources.switzerland.feed import parse_snapshot
from tests import federal_feed
from tests.federal_feed import CANTON, snapshot, yes_votes
from tests.night import Night

TWO = {6900: yes_votes(0.6), 6910: yes_votes(0.4)}
LATER = "2026-03-08T14:00:00"


@pytest.fixture(scope="module")
def forecaster(tmp_path_factory):
    return federal_feed.forecaster(storage=tmp_path_factory.mktemp("models"))


@pytest.mark.parametrize(
    ("cantons", "there", "elsewhere", "initiative_wins"),
    [
        (20, 0.55, 0.30, True),
        (6, 0.9, 0.45, False),
        (26, 0.55, 0, True),
        (0, 0, 0.45, False),
        (12, 0.8, 0.49, True),
    ],
    ids=["49% + 74%", "55% + 24%", "both", "neither", "63% + 46%"],
)
def test_a_tie_break_goes_by_the_sum_of_percentages(forecaster, cantons, there, elsewhere, initiative_wins):
    tie_break = np.round(1000 * np.where(cantons >= CANTON, there, elsewhere)).astype(int)
    feed = snapshot({6901: yes_votes(0.62), 6902: yes_votes(0.64), 6903: tie_break})
    votes = forecaster.update(parse_snapshot(feed)).records()
    assert [vote["national"]["p_pass"] for vote in votes] == [1, 1, initiative_wins]
    assert [vote["national"]["p_in_force"] for vote in votes[:2]] == [initiative_wins, not initiative_wins]
    assert headline(votes[initiative_wins]).count("beaten in the tie-break") == 1


def test_the_tie_break_does_not_matter_if_one_option_fails(forecaster):
    feed = snapshot({6901: yes_votes(0.4), 6902: yes_votes(0.6), 6903: yes_votes(0.7)})
    assert forecaster.update(parse_snapshot(feed)).national["p_in_force"][:2].tolist() == [0, 1]


@pytest.mark.parametrize("counted", [False, CANTON < 9], ids=["before the count", "during it"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda counted: snapshot(TWO, counted, time=LATER)[:-40],
        lambda counted: snapshot(TWO, counted, time="2026-03-08T12:00:00"),
        lambda counted: snapshot(TWO, day="20251130", time=LATER),
        lambda counted: snapshot(TWO, counted, day="20260614", time="2026-06-14T12:00:00"),
        lambda counted: snapshot({6900: TWO[6900]}, counted, time=LATER),
        lambda counted: snapshot(TWO, counted, time=LATER, cantons=range(1, 26)),
        lambda counted: b"region,vote,yes,no\n",
    ],
    ids=["cut", "older", "an earlier day", "a later day", "lacks a vote", "lacks a canton", "no JSON"],
)
def test_a_bad_snapshot_leaves_the_last_forecast_up(forecaster, tmp_path, counted, spoil):
    night = Night(forecaster, tmp_path)
    good = night.send(snapshot(TWO, counted)).votes
    board = night.send(spoil(counted))
    assert (board.votes, bool(board.problem)) == (good, True)


def test_a_first_snapshot_that_lacks_a_canton_is_refused(forecaster, tmp_path):
    assert "no region of" in Night(forecaster, tmp_path).send(snapshot(TWO, cantons=range(1, 26))).problem


def test_the_next_voting_day_takes_over_from_a_final_count(forecaster, tmp_path):
    night = Night(forecaster, tmp_path)
    night.send(snapshot(TWO))
    board = night.send(snapshot({6920: yes_votes(0.5)}, CANTON < 3, "20260614", "2026-06-14T12:00:00"))
    assert (board.problem, [point["vote"] for point in board.history]) == (None, ["6920"])
