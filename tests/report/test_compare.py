"""`compare` and the summary's intervals, on real runs."""

import pytest
from scipy import stats

import fhcr_dask
from fhcr_dask.sources.synthetic import synthetic_country
from tests.command import fhcr

pytestmark = pytest.mark.xdist_group("report")


def test_the_summary_has_intervals_and_ties(run):
    summary = run.summary.query("n_known == 100 and block != 'table-2'").set_index("method")
    assert ((summary["rmse_low"] < summary["rmse"]) & (summary["rmse"] < summary["rmse_high"])).all()
    assert summary["rmse_tied"].iloc[summary["rmse"].argmin()]
    assert not summary.loc["BIAS", "rmse_tied"]


def test_two_runs_are_compared_on_the_trials_that_they_share(run, submit):
    other = submit('methods = ["LIN(v)"]', "trials = 2\nfirst_trial = 10")
    table = fhcr_dask.compare(run, other, baseline="BIAS")
    [row] = table.query("method == 'LIN(v)' and n_known == 20").to_dict("records")
    theirs, ours = (
        some.scores().query(f"method == '{name}' and n_known == 20 and trial == 10")["rmse"].to_numpy(float)
        for some, name in ((run, "BIAS"), (other, "LIN(v)"))
    )
    paired = stats.ttest_rel(ours, theirs).confidence_interval()
    assert (row["uncorrected_low"], row["uncorrected_high"]) == pytest.approx(paired, abs=1e-4)
    assert row["low"] < row["uncorrected_low"]
    assert "LIN(v)" in fhcr("compare", run.location, other.location).stdout


def test_unpaired_runs_are_refused(run, submit):
    with pytest.raises(fhcr_dask.InputError, match="unpaired, because no trial"):
        fhcr_dask.compare(run, submit('methods = ["BIAS"]', 'order = "small-first"'))
    with pytest.raises(fhcr_dask.InputError, match="unpaired, because their data differ"):
        fhcr_dask.compare(run, submit('methods = ["BIAS"]', panel=synthetic_country(120, 60, seed=1)))
