"""Scores stand under the votes that were tested, and are resampled by those votes' days."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fhcr_dask
from fhcr_dask.significance.opening import open_results
from fhcr_dask.significance.results import Design
from fhcr_dask.significance.votes import votes_table
from fhcr_dask.sources.synthetic import synthetic_country
from tests.building import write_grid

pytestmark = pytest.mark.xdist_group("tested-votes")
# Votes 20 to 25 have arrivals, and lie on three days. The last six lie on four.
DAYS = np.array([*range(20), 20, 20, 21, 21, 22, 22, 23, 24, 25, 25, 25, 26, 27, 28], "datetime64[D]")
ARRIVALS = np.where((np.arange(34) >= 20) & (np.arange(34) < 26), np.arange(120.0)[:, None], np.nan)
PANEL = replace(synthetic_country(120, 34), dates=DAYS, arrivals=ARRIVALS)
BLOCKS = """name = "recorded"
order = "recorded"
methods = ["BIAS", "LIN(r)", "JBG-Ensemble"]
[[grid]]
name = "random"
methods = ["BIAS", "LIN(r)"]"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("votes")
    return fhcr_dask.submit(write_grid(folder, BLOCKS), panel=PANEL, storage=folder / "storage", workers=1)


def hardest(run, folder):
    fhcr_dask.write_report(run, export=folder, formats="csv")
    return pd.read_csv(folder / "tables/hardest-votes.csv").set_index("vote")


def test_each_block_has_its_own_votes_and_days(run):
    results = open_results(run)
    assert results.votes["vote"].tolist() == [*PANEL.votes[20:26], *PANEL.votes[28:]]
    days = {block["name"]: results.days(Design.of(block)).tolist() for block in results.blocks}
    assert days == {"recorded": [0, 2, 4], "random": [0, 3, 4, 5]}


def test_the_report_sets_each_score_beside_its_vote(run, tmp_path):
    leader = fhcr_dask.compare(run, blocks="recorded")["method"].iloc[0]
    scores = run.scores().query(f"order == 'recorded' and n_known == 20 and method == '{leader}'")
    expected = scores.groupby("vote", observed=True)["rmse"].mean().to_dict()
    assert hardest(run, tmp_path)["rmse"].to_dict() == pytest.approx(expected)


def with_last_votes(run):
    """As format 1 stored it."""
    run.write_table("votes", votes_table(PANEL.select(slice(-6, None))), also_csv=False)
    run.write_table("summary", run.table("summary").assign(rmse_low=0.0))
    return run


def test_a_run_that_lists_the_wrong_votes_is_put_right_from_its_storage(run, tmp_path):
    shutil.copytree(f"{run.location}/../..", tmp_path / "old")
    old = with_last_votes(fhcr_dask.open_run(run.manifest["name"], tmp_path / "old"))
    pd.testing.assert_frame_equal(fhcr_dask.compare(old), fhcr_dask.compare(run))
    pd.testing.assert_series_equal(open_results(old).summary["rmse_low"], run.summary["rmse_low"])
    pd.testing.assert_frame_equal(hardest(old, tmp_path / "a"), hardest(run, tmp_path / "b"))


def test_without_its_storage_it_still_names_the_right_votes_and_resamples_runs_of_them(run, tmp_path):
    old = with_last_votes(run.copy_to(tmp_path / "old"))
    assert hardest(old, tmp_path / "a")["rmse"].equals(hardest(run, tmp_path / "b")["rmse"])
    assert "2 runs of votes, whose dates this folder lacks" in str(fhcr_dask.compare(old).attrs["notes"])
