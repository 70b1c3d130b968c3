import re
import shlex
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fhcr_dask.api.inspection import link_autocorrelation, tree_rules
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.method import Training
from fhcr_dask.core.outcome import QUANTITY
from fhcr_dask.grid.expand import read_grid
from fhcr_dask.methods.links.autocorrelation import moran_and_geary
from fhcr_dask.methods.shared.centring import centred_history
from tests.command import ROOT, fhcr

GRID = """
[data]
source = "synthetic-150"
[protocol]
test_votes = 5
[[grid]]
methods = ["BIAS", { name = "PCT", depth = 3 }, { name = "TreeICA", depth = 2, samples = 4800 }]
links = ["Corr-10-Wt"]
[[grid]]
methods = ["Harmonic"]
links = ["prox-5km", "Corr-10-Wt", "Corr-1.5"]
"""


@pytest.fixture
def grid(tmp_path):
    (path := tmp_path / "grid.toml").write_text(GRID)
    return path


@pytest.mark.parametrize("links", ["Corr-10-Wt", "Prox-5km"])
def test_both_statistics_agree_with_esda(build, training, links):
    esda, libpysal = pytest.importorskip("esda"), pytest.importorskip("libpysal")
    graph, values = training.graph(build("Harmonic", links).links), training.panel.values[:, :3].copy()
    values[::7, 1] = values[:40, 2] = np.nan
    for vote, ours in zip(values.T, np.transpose(moran_and_geary(graph, values)), strict=True):
        seen = np.flatnonzero(~np.isnan(vote))
        with warnings.catch_warnings(action="ignore"):  # of islands
            weights = libpysal.weights.full2W(graph.matrix.toarray().astype(float)[np.ix_(seen, seen)])
            theirs = (
                esda.Moran(vote[seen], weights, permutations=0).I,
                esda.Geary(vote[seen], weights, permutations=0).C,
            )
        np.testing.assert_allclose(ours, theirs, rtol=1e-10)


def test_a_constant_or_empty_vote_has_no_statistic(build, training):
    values = np.tile([0.1, np.nan], (150, 1))
    assert np.isnan(moran_and_geary(training.graph(build("Harmonic").links), values)).all()


def test_held_out_statistics_tell_signal_from_noise(grid, country):
    real = link_autocorrelation(grid, panel=country).set_index("links")
    assert list(real.index) == ["Corr-10-Wt", "Prox-5km", "Corr-1.5"]
    assert real.loc["Corr-10-Wt", "moran_held_out"] > 0.4
    assert real.loc["Corr-1.5", "isolated"] == 150
    noise = replace(country, values=np.random.default_rng(0).random(country.values.shape))
    row = link_autocorrelation(grid, "Corr-10", panel=noise).iloc[0]
    assert row["moran"] > 0.15
    assert (row["moran_held_out"], row["geary_held_out"]) == pytest.approx((0, 1), abs=0.04)


@pytest.mark.parametrize("inspect", [link_autocorrelation, tree_rules])
def test_test_votes_are_not_read(grid, country, inspect):
    values = country.values.copy()
    values[:, -5:] = values[::-1, -5:]
    changed = inspect(grid, panel=replace(country, values=values))
    pd.testing.assert_frame_equal(inspect(grid, panel=country), changed)


def test_rules_select_their_leaves_regions(grid, country):
    names = tuple(name.replace(" ", "_") for name in country.region_feature_names)
    rules = tree_rules(grid, "pct", panel=replace(country, region_feature_names=names))
    regions = pd.DataFrame(country.region_features, columns=names)
    lean = centred_history(Training(country.select(slice(-5)))).mean(1)
    assert set(rules["configuration"]) == {"PCT (depth=3)"}
    assert rules["cases"].sum() == 150
    for rule in rules.itertuples():
        chosen = regions.query(rule.condition).index
        assert (len(chosen), lean[chosen].mean()) == pytest.approx((rule.cases, rule.value))


def test_tree_ica_rules_are_in_the_units_of_the_data(grid, country):
    real = replace(country, outcome=QUANTITY, official=None)
    small, large = (tree_rules(grid, "TreeICA", panel=replace(real, values=k * real.values)) for k in (1, 64))
    np.testing.assert_allclose(large["value"], 64 * small["value"])
    first = [float(re.match(r"neighbours - estimate <= (\S+)", r["condition"][0])[1]) for r in (small, large)]
    assert first[1] == pytest.approx(64 * first[0])


def test_mistakes_are_named(grid, country):
    with pytest.raises(InputError, match="Harmonic is not a single tree"):
        tree_rules(grid, "Harmonic")
    with pytest.raises(InputError, match='Did you mean "NCLUS"'):
        tree_rules(grid, "NCLUSS")
    with pytest.raises(InputError, match="Prox-5km needs coordinates"):
        link_autocorrelation(grid, panel=replace(country, coordinates=None))
    with pytest.raises(InputError, match="at least 3 must train"):
        link_autocorrelation(grid, panel=country.select(slice(6)))


def test_the_manuals_commands_and_example(tmp_path, grid, monkeypatch):
    page, job = (ROOT / "docs/field.md").read_text(), ROOT / "jobs/field.toml"
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/field.toml").write_text(GRID)
    printed = ""
    for command in re.findall(r"^fhcr-dask ((?:links|rules) .*)", page, re.MULTILINE):
        result = fhcr(*shlex.split(command), cwd=tmp_path)
        assert (result.returncode, result.stderr) == (0, "")
        printed += result.stdout
    assert printed.count("(synthetic data)") == 2
    assert re.search(r"^Corr-10-Wt +1,500 +0 +0\.\d{3}", printed, re.MULTILINE)
    assert re.search(r"^if .+ then [+-]0\.\d+ \(n = \d+\)$", printed, re.MULTILINE)
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})

    pytest.importorskip("predikon")
    for _, configurations in read_grid(job).blocks:
        assert all(f"`{one.method.partition(' (')[0]}`" in page for one in configurations)
