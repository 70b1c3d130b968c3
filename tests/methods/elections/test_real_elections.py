"""The shipped jobs, on the real elections of four countries."""

from statistics import geometric_mean

import numpy as np
import pandas as pd
import pytest

from fhcr_dask.backtest.trials import run_trials
from fhcr_dask.core.method import Training
from tests.election_jobs import RIDGE, RIDGE_WRONG_WINNERS, job, run, scores, study_of


@pytest.fixture(scope="module")
def best(shared_data, tmp_path_factory):
    """British seats are left to the job itself, since drawing every constituency takes long."""
    folder, trials = tmp_path_factory.mktemp("jobs"), {"germany": 6}
    return {
        name: scores(job(name, shared_data, folder, ["Best"], name != "uk", trials=trials.get(name, 1)))
        for name in RIDGE
    }


def test_best_beats_a_plain_ridge(best):
    ratios = [best[name]["national_mae"].mean() / ridge for name, ridge in RIDGE.items()]
    assert geometric_mean(ratios) <= 0.85 and max(ratios) <= 1.1
    assert best["uk"]["wrong_winners"].mean() <= 0.95 * RIDGE_WRONG_WINNERS


def test_its_intervals_hold_and_its_sure_winners_win(best):
    pooled = pd.concat(best.values()).groupby("vote").mean(numeric_only=True).mean()
    assert 85 <= pooled["coverage_90"] <= 95
    assert 80 <= pooled["national_coverage_90"] <= 97
    assert pooled["seat_coverage_90"] >= 80
    assert best["uk"]["wrong_sure_winners"].sum() < 0.015 * best["uk"]["sure_winners"].sum()


def test_trials_that_ask_the_same_share_an_answer_and_no_other_does(shared_data, tmp_path):
    path = job("uk", shared_data, tmp_path, ["Swing"], False, trials=8, n_known=[25, 200])
    study = study_of(path)
    together, [backtest] = run(study), study.backtests.values()
    assert len(backtest.answers) < 0.8 * 4 * len(together)
    for (label, n_known, trial), cell in together.items():
        backtest.answers.clear()
        methods = {label: (study.series[0].configuration.model, [n_known])}
        alone, _ = run_trials(backtest, lambda votes: Training(study.panel.before(votes)), methods, [trial])
        np.testing.assert_equal(alone[label, n_known, trial].scores, cell.scores)
