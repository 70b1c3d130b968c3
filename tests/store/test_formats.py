"""What a release stored still opens. Each folder under formats/ holds synthetic data, and never changes."""

import json
import shutil

import numpy as np
import pytest

import fhcr_dask
from fhcr_dask.core.graph import Graph
from fhcr_dask.sources.load import load_source
from fhcr_dask.store.arrays import FORMAT, arrays_bytes, read_arrays
from fhcr_dask.store.mergers import stored_mergers
from fhcr_dask.store.storage import Storage
from tests.command import ROOT, fhcr


@pytest.fixture(params=[path.name for path in sorted((ROOT / "tests/formats").iterdir())])
def stored(request, tmp_path):
    return shutil.copytree(ROOT / f"tests/formats/{request.param}", tmp_path / "storage")


def test_a_run_opens_and_its_data_set_gives_it_again(stored, tmp_path):
    [folder] = stored.glob("runs/grid-*")
    old = fhcr_dask.open_run(folder)
    assert len(old.scores()) == 2 * 2 * 3
    assert fhcr_dask.compare(old)["method"].tolist() == old.summary.sort_values("rmse")["method"].tolist()
    fhcr_dask.write_report(old)
    assert "(synthetic data)" in (folder / "report.html").read_text()
    before = old.summary
    shutil.rmtree(stored / "scores")
    new = fhcr_dask.submit(stored / "grid.toml", workers=1, out=tmp_path / "new")
    assert new.summary["rmse"].tolist() == pytest.approx(before["rmse"].tolist(), rel=1e-5)


@pytest.mark.parametrize("stored", ["2"], indirect=True)
def test_an_election_opens_and_gives_its_run_again(stored, tmp_path):
    [folder] = stored.glob("runs/election-*")
    old = fhcr_dask.open_run(folder)
    fhcr_dask.write_report(old)
    before = old.summary
    shutil.rmtree(stored / "scores")
    new = fhcr_dask.submit(stored / "election.toml", workers=1, out=tmp_path / "new")
    for metric in ("rmse", "wrong_winners", "seat_error"):
        assert new.summary[metric].tolist() == pytest.approx(before[metric].tolist(), rel=1e-5)


def test_data_sets_keep_their_outcome_and_mergers(stored):
    storage = Storage(stored)
    assert load_source("small", storage).outcome.name == "share"
    assert load_source("amounts", storage).outcome.name == "quantity"
    assert stored_mergers("small", storage) == {"former": "synthetic-3"}


def test_status_counts_the_shards_of_a_stopped_run(stored):
    states = {name.partition("-")[0]: state for name, state, *_ in fhcr_dask.list_runs().to_numpy()}
    assert (states["grid"], states["stopped"]) == ("finished", "stopped")
    [folder] = stored.glob("runs/stopped-*")
    assert fhcr_dask.status(folder.name)["done"].tolist() == [2, 2]
    assert "stopped" in fhcr("status", folder.name).stdout


def test_clean_keeps_all_that_its_runs_need(stored):
    files = set(stored.rglob("*.*"))
    assert fhcr_dask.clean_storage()["freeable_files"].sum() == 0
    assert set(stored.rglob("*.*")) == files
    [folder] = stored.glob("runs/stopped-*")
    freed = fhcr_dask.clean_storage(folder.name).set_index("kind")["freeable_files"]
    assert freed[freed > 0].to_dict() == {"runs": 1, "scores": 1, "models": 2, "panels": 1}


def test_models_open(stored):
    files = stored.glob("models/**/*.parquet")
    models = {path.stem.partition("-")[0]: read_arrays(path.read_bytes())[0] for path in files}
    assert models["History"]["centred"].shape == (20, 5)
    assert Graph.from_table(models["Scored"]).strength.tolist() == [3] * 20


def test_an_array_kept_as_bytes_comes_back_equal_and_writable():
    arrays = {"long": np.random.default_rng(0).random((1025, 1024), np.float32), "short": np.arange(3)}
    found = read_arrays(arrays_bytes(arrays).to_pybytes())[0]
    np.testing.assert_array_equal(found["long"], arrays["long"], strict=True)
    assert found["long"].flags.writeable


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(fhcr_dask.InputError, match=f"format {FORMAT + 1}. Upgrade"):
        fhcr_dask.compare(tmp_path)
