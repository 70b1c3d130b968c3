"""Backtests of elections, against scores worked out plainly."""

import numpy as np
import pytest

import fhcr_dask
from fhcr_dask.backtest.protocol import Backtest, Setting
from fhcr_dask.backtest.scores import score
from fhcr_dask.core.method import Training
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.grid.expand import read_grid
from fhcr_dask.runner.study import Study
from fhcr_dask.sources.synthetic_election import synthetic_election
from tests.elections import CommonSwing, election, law_of

PLUG_IN = """
import numpy as np
from fhcr_dask import Method, SeatRule, most_votes

class Tally(Method):
    outcomes, fewest_votes = ("composition",), 1

    def predict(self, training, evidence):
        return np.tile(evidence.valid[:, 0] @ evidence.values / evidence.valid.sum(), (evidence.n_regions, 1))

class Bonus(SeatRule):
    def allocate(self, contest):
        return most_votes(contest.votes, contest.seats + 1)
"""
GRID = """
plugins = "mine.py"
data = { source = "synthetic-election-60" }
protocol = { test_votes = 1, trials = 1, n_known = [5], order = "recorded" }
grid = [{ methods = "Tally", show = ["seat_error", "wrong_winners"] }]
[seats]
rule = "Bonus"
count = "seats.csv"
"""


@pytest.fixture
def grid(tmp_path):
    (tmp_path / "mine.py").write_text(PLUG_IN)
    (tmp_path / "seats.csv").write_text("group,seats\n" + "".join(f"province {n},{n}\n" for n in range(1, 7)))
    (tmp_path / "grid.toml").write_text(GRID)
    return tmp_path / "grid.toml"


def test_a_submission_gives_the_summary_of_an_election(grid):
    row = fhcr_dask.submit(grid, workers=1).summary.iloc[0]

    panel = synthetic_election(60)
    last, size = panel.select(slice(-1, None)), panel.valid[:, -2]
    order, shares, valid = np.argsort(last.arrivals[:, 0]), np.nan_to_num(last.values), last.valid[:, 0]
    known, scored = order[:5], order[54:]
    guess = valid[known] @ shares[known] * ~np.isnan(last.values)
    guess /= guess.sum(1, keepdims=True)
    votes, true_votes = (
        guess * size[:, None] * valid[known].sum() / size[known].sum(),
        shares * valid[:, None],
    )
    votes[known] = true_votes[known]
    is_large = true_votes.sum(0) / valid.sum() >= 0.02

    def error(rows):
        miss = votes[rows].sum(0) / votes[rows].sum() - true_votes[rows].sum(0) / valid[rows].sum()
        return 100 * np.abs(miss[is_large]).mean()

    groups, seats = [last.groups == name for name in last.group_names], np.zeros(len(last.parties))
    for number, rows in enumerate(groups, 2):
        seats[votes[rows].sum(0).argmax()] += number
        seats[true_votes[rows].sum(0).argmax()] -= number
    expected = {
        "rmse": 100 * np.sqrt(np.nanmean(np.square(guess - last.values)[scored])),
        "national_mae": error(slice(None)),
        "group_mae": np.mean([error(rows) for rows in groups]),
        "wrong_winners": (votes.argmax(1) != shares.argmax(1)).sum(),
        "seat_error": np.abs(seats).sum() / 2,
    }
    assert min(expected.values()) > 0
    assert row[list(expected)].to_dict() == pytest.approx(expected)


def test_the_law_is_part_of_a_scores_key(grid):
    def key(file=grid, old="", new=""):
        file.write_text(file.read_text().replace(old, new))
        return Study(read_grid(grid), synthetic_election(60)).series[0].key

    first = key()
    assert key(grid, "[seats]", '[seats]\ncoalitions = { left = ["Red", "Green"] }') == first
    changed = [
        key(grid.with_name("seats.csv"), "1,1", "1,2"),
        key(grid, "[seats]", "[seats]\nthreshold = 5"),
        key(grid, '"Bonus"', '"dhondt"'),
        key(grid, "[seats]", "[forecast]\ncall_at = 99\n[seats]"),
    ]
    assert len({first, *changed}) == 5


def test_intervals_sure_winners_and_calls_are_scored():
    # C is small and stands in the first region alone. The last two regions are scored.
    counts = [[30, 69, 1]] + [[60, 40, np.nan]] * 17 + [[45, 55, np.nan], [52, 48, np.nan]]
    panel = election(counts, groups="x" * 18 + "yz")
    backtest = Backtest(panel, Setting(1), {"now": law_of(panel, 'rule = "plurality"')})
    case = next(backtest.cases(Training(panel.select(slice(0))), np.arange(20), [16]))
    mean = np.nan_to_num(panel.values)
    mean[18:] = [[0.6, 0.4, 0], [0.51, 0.49, 0]]
    prediction = Prediction(mean, uncertainty=CommonSwing(mean, np.array([0.01, -0.01, 0])))
    scores = {name: value.item() for name, value in score(Training(panel), case, prediction)[0].items()}
    expected = {
        "coverage_90": 50,
        "national_coverage_90": 0,
        "wrong_winners": 1,
        "seat_error": 1,
        "seat_coverage_90": 100,
        "seat_width_90": 1,
        "sure_winners": 3,
        "wrong_sure_winners": 1,
        "wrong_calls": 2,
        "national_called": 100,
        "groups_called": 100 / 3,
        "regions_called": 90,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_the_synthetic_election_is_sound_and_grows_without_changing():
    panel, longer = synthetic_election(50), synthetic_election(50, votes=5)
    assert "synthetic" in panel.label
    for name in ("values", "valid", "arrivals", "region_features"):
        assert np.array_equal(getattr(panel, name), getattr(longer.select(slice(4)), name), equal_nan=True)
    before, last = panel.select(slice(2, 3)), panel.select(slice(3, 4))
    assert set(before.parties) ^ set(last.parties) == {"Grey", "Violet"}
    assert np.nansum(last.values, 1) == pytest.approx(1)
    assert np.array_equal(np.isnan(last.values).any(1), last.groups != "province 1")
