"""What a release stored still opens. Each folder under formats/ holds synthetic data, and never changes."""

import json
import shutil

import numpy as np
import pytest

import fhcr_dask
from fhcr_dask.core.graph import Graph
from fhcr_dask.store.arrays import FORMAT, arrays_bytes, read_arrays
from tests.command import ROOT


@pytest.fixture(params=[path.name for path in sorted((ROOT / "tests/formats").iterdir())])
def stored(request, tmp_path):
    return shutil.copytree(ROOT / f"tests/formats/{request.param}", tmp_path / "storage")


def test_a_run_opens_and_its_data_set_gives_it_again(stored, tmp_path):
    [folder] = stored.glob("runs/*")
    old = fhcr_dask.open_run(folder)
    assert len(old.scores()) == 2 * 2 * 3
    assert fhcr_dask.compare(old)["method"].tolist() == old.summary.sort_values("rmse")["method"].tolist()
    fhcr_dask.write_report(old)
    assert "(synthetic data)" in (folder / "report.html").read_text()
    new = fhcr_dask.submit(stored / "grid.toml", workers=1, out=tmp_path / "new")
    assert new.summary["rmse"].tolist() == pytest.approx(old.summary["rmse"].tolist(), rel=1e-5)


def test_models_open(stored):
    models = {path.stem: read_arrays(path.read_bytes())[0] for path in stored.glob("models/*.parquet")}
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
