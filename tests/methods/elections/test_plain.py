"""Swing, Transfers, and other methods lifted to elections."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from fhcr_dask import InputError, check_method, voter_flows
from fhcr_dask.core.count import reveal
from fhcr_dask.core.method import Training
from fhcr_dask.core.outcome import COMPOSITION, QUANTITY, SHARE
from fhcr_dask.core.registry import built_in
from fhcr_dask.core.totals import Totals, true_result
from fhcr_dask.methods.conformal import Conformal
from fhcr_dask.methods.elections import for_outcome, with_intervals
from fhcr_dask.methods.elections.swing import Swing
from fhcr_dask.methods.elections.transfers import Transfers
from fhcr_dask.sources.synthetic_election import synthetic_election
from fhcr_dask.store.models import StoredTraining
from fhcr_dask.store.storage import Storage
from tests.building import build
from tests.command import environment, fhcr
from tests.elections import election
from tests.test_docs import blocks, run_commands

FLOWS = np.array([[0.8, 0.0, 0.2], [0.1, 0.6, 0.3], [0.5, 0.5, 0.0]])  # from A, B and C to A, B and D


def predicted(method, before, now, known):
    evidence = reveal(now, np.array(known, int)).evidence
    return Training(before).predict(for_outcome(method, now.outcome), evidence).mean


@pytest.mark.parametrize("method", [Swing(), Transfers(), for_outcome(build("Joint(r,v)"), COMPOSITION)])
def test_the_contract(method):
    check_method(method)


def test_swing_weighs_regions_by_their_votes():
    before, now = election([[50, 50], [30, 70], [80, 20]]), election([[180, 120], [30, 70], [1, 1]])
    np.testing.assert_allclose(predicted(Swing(), before, now, [0, 1])[2], [0.875, 0.125])


def test_swing_follows_mergers_and_newcomers_and_the_ballot():
    before = replace(
        election([[30, 20, 50]] * 2 + [[10, 10, 80]] * 2), predecessors=np.array([["U", "A"], ["U", "B"]])
    )
    now = election([[50, 40, 10], [50, 50, np.nan], [1, 1, 1], [1, 1, np.nan]], "UCN")
    expected = [np.array([20, 75, 10]) / 105, np.array([20, 75, 0]) / 95]
    np.testing.assert_allclose(predicted(Swing(), before, now, [0, 1])[2:], expected)


def test_swing_in_a_referendum(country):
    before, now = country.select(slice(1)), country.select(slice(1, 3))
    change = np.average(now.values[:9] - before.values[:9], 0, now.weights[:9])
    expected = np.clip(before.values + change, 0, 1)[9:]
    np.testing.assert_allclose(predicted(Swing(), before, now, range(9))[9:], expected)


@pytest.fixture
def flowing(tmp_path):
    before = np.random.default_rng(0).multinomial(100, [1 / 3] * 3, 300) ** 2 * 10
    lines = ["region,vote,party,count"]
    for vote, parties, counts in (("2020", "ABC", before), ("2024", "ABD", before @ FLOWS)):
        lines += [f"r{r},{vote},{parties[p]},{count:.0f}" for (r, p), count in np.ndenumerate(counts)]
    (tmp_path / "results.csv").write_text("\n".join(lines))
    (tmp_path / "returns.csv").write_text("\n".join([lines[0], *lines[901:1501]]).replace("2024", "2028"))
    (tmp_path / "earlier.csv").write_text("\n".join(lines[:901]))
    for name in ("results", "earlier"):
        (tmp_path / f"{name}.toml").write_text(f'[data]\nresults = "{name}.csv"')
    return tmp_path


def test_transfers_finds_the_true_flows(flowing):
    past, live = (
        voter_flows(flowing / "results.toml"),
        voter_flows(flowing / "earlier.toml", flowing / "returns.csv"),
    )
    for table, regions in ((past, 300), (live, 200)):
        np.testing.assert_allclose(table.loc[list("ABC"), list("ABD")], 100 * FLOWS, atol=1.5)
        assert (table.attrs["earlier"], table.attrs["regions"]) == ("2020", regions)


def test_the_flows_command(flowing):
    rows = [line.split() for line in fhcr("flows", flowing / "results.toml").stdout.splitlines()]
    assert ["from", "A", "B", "D"] in rows and ["A", "80", "0", "20"] in rows


@pytest.mark.parametrize(
    ("vote", "cause"), [("2020", "need an earlier vote"), ("2042", 'Did you mean "2024"')]
)
def test_flows_that_cannot_be_fitted(flowing, vote, cause):
    with pytest.raises(InputError, match=cause):
        voter_flows(flowing / "results.toml", vote=vote)


@pytest.mark.parametrize("name", [name for name in built_in()["methods"] if name != "Conformal"])
def test_every_method_forecasts_an_election_from_one_earlier(name):
    panel = synthetic_election(80, 2)
    now = panel.select(slice(1, 2))
    mean = predicted(build(name), panel.select(slice(1)), now, range(40))
    np.testing.assert_allclose(mean.sum(1), 1)
    assert not mean[np.isnan(now.values)].any()
    assert np.nanmean(np.abs(mean - now.values)[40:]) < 0.08


def test_two_parties_are_enough_history_for_a_method_that_needs_three_votes():
    before, now = election([[60, 40], [40, 60], [20, 80]]), election([[60, 40], [40, 60], [20, 80]])
    np.testing.assert_allclose(predicted(build("LIN(v)"), before, now, [1]), now.values, atol=0.01)


def test_fitting_a_lifted_method_stores_all_its_parts(tmp_path):
    panel, method = election([[5, 3, 2], [1, 1, 8], [4, 4, 2]]), for_outcome(build("LIN(v)"), COMPOSITION)

    def stored():
        return {path.name: path.stat().st_mtime_ns for path in tmp_path.rglob("*.parquet")}

    StoredTraining(panel, Storage())[method]
    fitted = stored()
    assert {name.partition("-")[0] for name in fitted} == {"PerParty", "ByVote", "History"}
    StoredTraining(panel, Storage()).predict(method, reveal(panel, np.array([0])).evidence)
    assert stored() == fitted


def test_an_outcome_that_a_method_cannot_predict_is_named():
    assert for_outcome(Transfers(), SHARE) == Transfers()
    with pytest.raises(InputError, match="but the data hold a quantity"):
        for_outcome(Transfers(), QUANTITY)


@pytest.mark.parametrize("name", ["Swing", "BIAS"])
def test_intervals_around_any_method_hold_the_truth(name):
    regions, nation = [], []
    for seed in range(5):
        panel = synthetic_election(150, 2, seed)
        training, now = Training(panel.select(slice(1))), panel.select(slice(1, 2))
        count, method = (
            reveal(now, np.argsort(now.arrivals[:, 0])[:30]),
            for_outcome(build(name), COMPOSITION),
        )
        prediction = training.predict(with_intervals(training, method), count.evidence)
        np.testing.assert_allclose(prediction.mean, training.predict(method, count.evidence).mean)
        totals, rows, levels = (
            Totals(training, count, prediction),
            count.evidence.unknown,
            np.array([0.05, 0.95]),
        )
        (low, high), truth = totals.region_quantiles(levels, rows), now.values[rows]
        regions += list(((low <= truth) & (truth <= high))[~np.isnan(truth)])
        (low, high), truth = totals.at("nation").quantiles(levels), true_result(now, "nation").value[0]
        nation += list(((low <= truth) & (truth <= high))[0])
    assert 0.85 < np.mean(regions) < 0.995
    assert np.mean(nation) > 0.8


def test_which_intervals_a_method_gets(country):
    assert with_intervals(Training(country), Swing()) == Conformal(Swing())
    short = Training(country.select(slice(2)))
    assert with_intervals(short, build("Best")) == build("Best")
    assert with_intervals(short, Swing()) == for_outcome(Conformal(Swing()), COMPOSITION)


def test_the_manuals_flows(tmp_path):
    run_commands("docs/election-methods.md", tmp_path)
    script = [sys.executable, "-c", blocks("docs/election-methods.md", "python")[0]]
    assert "Red" in subprocess.check_output(script, cwd=tmp_path, env=environment(), text=True)
