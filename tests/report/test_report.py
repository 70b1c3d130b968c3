"""`compare`, `report.html` and the exports, on a real run whose names are hostile."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

import fhcr_dask
from fhcr_dask.sources.synthetic import synthetic_country
from tests.browser import DESKTOP, PHONE, open_page
from tests.building import write_grid
from tests.command import fhcr

pytestmark = pytest.mark.xdist_group("report")
NAME = r"=<script>alert(1)</script> | \input{x} & _a_"
BLOCK = f"""name = '{NAME}'
methods = ["BIAS", "WeightedVec", "WeightedVec+Delta", {{ name = "Best", steps = 5 }}]
links = ["Corr-10", "Prox-10km"]"""


@pytest.fixture(scope="module")
def submit(tmp_path_factory):
    folder, country = tmp_path_factory.mktemp("runs"), synthetic_country(120, 60)
    names = {name: np.char.add(NAME, getattr(country, name)) for name in ("regions", "votes", "groups")}
    hostile = replace(country, name=NAME, dates=np.arange(60).astype("datetime64[D]"), **names)

    def submit(block, protocol="", panel=hostile):
        grid = write_grid(folder, block, f"test_votes = 20\n{protocol}")
        return fhcr_dask.submit(grid, panel=panel, storage=folder, workers=1)

    return submit


@pytest.fixture(scope="module")
def run(submit):
    return submit(BLOCK)


def test_the_summary_has_intervals_and_ties(run):
    summary = run.summary.query("n_known == 100").set_index("method")
    assert ((summary["rmse_low"] < summary["rmse"]) & (summary["rmse"] < summary["rmse_high"])).all()
    assert summary["rmse_tied"].iloc[summary["rmse"].argmin()]
    assert not summary.loc["BIAS", "rmse_tied"]


def test_two_runs_are_compared_on_the_trials_that_they_share(run, submit):
    other = submit('methods = ["LIN(v)"]', "trials = 2\nfirst_trial = 3")
    table = fhcr_dask.compare(run, other, baseline="BIAS")
    [row] = table.query("method == 'LIN(v)' and n_known == 20").to_dict("records")
    theirs, ours = (
        some.scores().query(f"method == '{name}' and n_known == 20 and trial == 3")["rmse"].to_numpy(float)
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


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_page_is_offline_and_names_are_text(run, width):
    with open_page(f"file://{run.location}/report.html", width) as visit:
        assert visit.page.inner_text("h1") == f"{NAME} (synthetic data)"
        titles = visit.page.locator("h2").all_text_contents()
        assert (titles[0], titles[-1], len(titles)) == ("Verdict", "Manifest", 11)
        visit.page.wait_for_selector(".canvas svg")
        assert visit.page.locator("script").count() == 3
        assert (visit.errors, len(visit.requests), visit.overflows()) == ([], 1, False)


def test_exports_keep_names_as_text(run, tmp_path):
    files = fhcr_dask.write_report(run, export=tmp_path)
    assert set(files["format"]) == {"html", "svg", "pdf", "csv", "md", "tex"}
    assert all(path.read_bytes().startswith(b"%PDF") for path in tmp_path.rglob("*.pdf"))
    for path in tmp_path.rglob("*.svg"):
        root = ElementTree.parse(path).getroot()
        assert not root.findall(".//{*}script")
        assert "synthetic" in "".join(root.itertext())
    csv, md, tex = (
        "".join(path.read_text() for path in tmp_path.rglob(f"*.{suffix}")) for suffix in ("csv", "md", "tex")
    )
    assert csv.count(f"'{NAME}") == csv.count(NAME) > 0
    assert r"=\<script\>alert(1)\</script\> \| \\input{x} \& \_a\_" in md
    assert r"\textbackslash{}input\{x\} \& \_a\_" in tex
    assert "<script>" not in md
    assert r"\input" not in tex
