"""What the report concludes, against the scores themselves."""

import re
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fhcr_dask
from fhcr_dask.report import charts
from fhcr_dask.report.terminal import summary_tables
from fhcr_dask.report.vega import svg_of
from tests.backtest.test_snapshots import night  # noqa: F401

pytestmark = pytest.mark.xdist_group("report")


def text_of(run):
    return unescape(Path(run.location, "report.html").read_text("utf-8").partition("<script")[0])


def headlines(run):
    return re.findall('<p class="headline">(.*)</p>', text_of(run))


def test_the_winner_is_found_on_the_n_k_that_blocks_share(submit):
    blocks = 'methods = ["BIAS"]\nn_known = [5, 25, 50, 100]\n[[grid]]\nmethods = ["JBG-Ensemble"]'
    run = submit(blocks, "n_known = [25, 50, 100]\ntrials = 1")
    scores = run.scores().query("n_known > 5").pivot_table("rmse", "vote", "method", observed=True)
    gap = (scores["BIAS"] - scores["JBG-Ensemble"]).mean()
    assert headlines(run)[0] == (
        f"JBG-Ensemble wins on RMSE, {gap:.2f} points ({gap / scores['BIAS'].mean():.0%}) better than BIAS, "
        "and its lead is real."
    )
    low, high = stats.ttest_rel(scores["BIAS"], scores["JBG-Ensemble"]).confidence_interval()
    assert f"their difference is {low:.2f} to {high:.2f}." in text_of(run)
    assert f"ahead in {(scores['BIAS'] > scores['JBG-Ensemble']).sum()} of the 20 votes" in text_of(run)
    assert fhcr_dask.compare(run)["method"].iloc[0] == "JBG-Ensemble"


def test_calibration_gives_figures_and_a_conclusion(run):
    held = run.summary["coverage_90"].mean()
    assert f"Best (steps=5) held: regions {held:.1f}%, in line with 90%;" in headlines(run)[-1]


def test_an_election_is_compared_on_winners_and_seats(election):
    for metric in ("rmse", "national_mae", "group_mae", "wrong_winners", "seat_error"):
        table = fhcr_dask.compare(election, metric=metric, blocks="two").set_index(["method", "n_known"])
        scores = election.scores().query("order == 'random'")
        means = scores.groupby(["method", "n_known"], observed=True)[metric].mean()
        assert table["value"].to_dict() == pytest.approx(means.to_dict(), abs=1e-4)
    assert any("on seat error" in line for line in headlines(election))
    assert re.search(r"seats [\d.]+%, too few votes to judge", headlines(election)[-1])


def test_an_election_lists_its_winning_party(election):
    votes = election.table("votes")
    assert votes["vote"].tolist() == ["synthetic-2020", "synthetic-2024"]
    assert votes["winner"].str.endswith(("Red", "Blue")).all()
    assert votes["national"].between(20, 50).all()
    assert np.isfinite(election.table("regions")["rmse"]).mean() > 0.9


def test_one_real_night_shows_no_difference_to_be_real(election):
    rows = election.summary.query("block == 'night'")
    assert rows["rmse_low"].isna().all()
    assert rows["rmse_tied"].all()
    assert fhcr_dask.compare(election, blocks="night")["tied"].all()
    assert any("One vote in one order cannot show" in line for line in headlines(election))


def band(low, high):
    points = pd.DataFrame({"method": "A", "N_k": [1, 10], "value": [93.0, 97.0], "low": low, "high": high})
    spec = charts.curves(points, "Coverage")
    charts.paint([spec])
    return svg_of(spec), charts.on_bands(points)


def test_a_band_is_drawn_whole_or_ends_in_an_arrow():
    svg, note = band(36.0, 100.0)
    assert re.search(r"Y-axis.* from 3[05] to 100", svg)
    assert "↑" not in svg and "arrow" not in note
    svg, note = band(0.0, 9000.0)
    assert svg.count(">↑<") == 2 and "arrow" in note


ODD_RUNS = {
    "is the only configuration": 'methods = ["BIAS"]\nn_known = [0]\ntest_votes = 1\ntrials = 1',
    "no two configurations share an N_k": 'methods = ["BIAS"]\n[[grid]]\nmethods = ["LIN(v)"]\nn_known = [7]',
    "wins this one vote": 'methods = ["LIN(v)", "JBG-Ensemble"]\nn_known = 100\ntest_votes = 1\ntrials = 30',
}


@pytest.mark.parametrize("words", ODD_RUNS)
def test_small_runs_claim_no_more_than_they_show(submit, tmp_path, words):
    run = submit(ODD_RUNS[words])
    assert words in headlines(run)[0]
    assert "svg" in set(fhcr_dask.write_report(run, export=tmp_path, formats="svg")["format"])


def test_snapshots_go_by_their_time_and_the_part_counted(night, tmp_path):  # noqa: F811
    run = fhcr_dask.submit(night / "grid.toml", workers=1, storage=tmp_path)
    heading = f"01 May 21:00, {int(run.summary['percent_counted'].iloc[1])}% (#2)"
    assert f"Every metric at {heading}" in text_of(run)
    assert "regions known" not in text_of(run)
    assert heading in list(summary_tables(run))[1]
    fhcr_dask.write_report(run, export=tmp_path / "exhibits", formats="svg")
    figures = tmp_path / "exhibits/figures"
    assert ">Votes counted, in percent<" in (figures / "block-1-rmse.svg").read_text("utf-8")
    assert ">01 May 21:00<" in (figures / "block-1-rmse-by-time.svg").read_text("utf-8")
