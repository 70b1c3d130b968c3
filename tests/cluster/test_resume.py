"""What is computed again, what a failure sinks, and what `storage clean` frees. No servers are needed."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
from distributed import LocalCluster

import fhcr_dask
from fhcr_dask.sources.synthetic import synthetic_country
from fhcr_dask.store.storage import Storage
from tests.cluster.processes import METHODS, paced_grid
from tests.command import fhcr

CELL = 6  # predictions: one for each test vote


def missing(grid, **options):
    return fhcr_dask.plan(grid, **options)["predictions"].sum()


def test_only_what_is_missing_is_computed(grid, threads, tmp_path):
    fhcr_dask.submit(grid, scheduler=threads)
    reordered = 'methods = ["Paced", "WeightedVec"]\nbootstraps = ["LIN(v)"]\n[[grid]]\nmethods = ["BIAS"]'
    assert missing(paced_grid(tmp_path, reordered), workers=7) == 0
    assert missing(paced_grid(tmp_path, METHODS.replace('"BIAS"', '"BIAS", "LIN(r)"'))) == 2 * 4 * CELL
    longer = paced_grid(tmp_path, protocol="trials = 5")
    assert missing(longer) == 4 * 2 * CELL
    resumed, whole = (
        fhcr_dask.submit(longer, scheduler=threads, storage=to) for to in (None, tmp_path / "new")
    )
    assert resumed.files.read("summary.csv") == whole.files.read("summary.csv")


def test_changed_data_are_never_stale(grid, threads):
    everything, panel = missing(grid), synthetic_country(60)
    fhcr_dask.submit(grid, scheduler=threads)
    assert missing(grid, panel=panel) == 0
    values = panel.values.copy()
    values[0, 0] += 1e-9
    assert missing(grid, panel=replace(panel, values=values)) == everything


@pytest.mark.parametrize("kind", ["scores", "models", "runs"])
def test_a_truncated_file_is_made_again(grid, undisturbed, threads, kind):
    fhcr_dask.submit(grid, scheduler=threads)
    root = Path(Storage().location)
    for path in [*root.glob(f"{kind}/**/*.parquet"), next(root.glob("scores/**/*.parquet"))]:
        path.write_bytes(path.read_bytes()[:-100])
    assert fhcr_dask.submit(grid, scheduler=threads).files.read("summary.csv") == undisturbed


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("raise", "no regions left"),
        ("nan", "is not finite"),
        ("exit", "SystemExit"),
        ("interrupt", "KeyboardInterrupt"),
    ],
)
def test_a_failing_configuration_sinks_no_other(threads, tmp_path, how, cause):
    grid = paced_grid(tmp_path, METHODS.replace('"Paced"', f'{{ name = "Broken", how = "{how}" }}'))
    result = fhcr("submit", grid, "--scheduler", threads, "--out", tmp_path / "out")
    assert result.returncode == 1
    assert result.stderr.index(f"Broken (how={how}) / LIN(v) failed") < result.stderr.index("100%")
    assert cause in result.stderr
    summary = fhcr_dask.open_run(tmp_path / "out").summary
    lacks_trials = summary["trials"] < 4
    assert summary["rmse"].isna().tolist() == lacks_trials.tolist()
    assert all(method.startswith("Broken") for method in summary["method"][lacks_trials])
    assert fhcr_dask.status(tmp_path / "out").attrs["state"] == "failed"


def test_a_cluster_object_is_used_and_left_running(grid, undisturbed):
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        assert fhcr_dask.submit(grid, scheduler=cluster).files.read("summary.csv") == undisturbed
        assert cluster.status.name == "running"
    for unusable, cause in ((cluster, "is closed"), (8786, "must be an address")):
        with pytest.raises(fhcr_dask.InputError, match=cause):
            fhcr_dask.submit(grid, scheduler=unusable, storage=Storage().url("other"))


def test_no_file_is_open_when_its_folder_is_removed(grid, threads, monkeypatch):
    """Windows would refuse to remove it."""
    held, cleanup = [], TemporaryDirectory.cleanup

    def watched(folder):
        held.append(
            [file.path for file in psutil.Process().open_files() if file.path.startswith(folder.name)]
        )
        cleanup(folder)

    monkeypatch.setattr(TemporaryDirectory, "cleanup", watched)
    fhcr_dask.submit(grid, scheduler=threads)
    assert held == [[]]


def test_out_replaces_only_a_kept_run_of_the_same_grid(threads, tmp_path, caplog):
    def submit(name="grid.toml", protocol="", **options):
        grid = paced_grid(tmp_path, 'methods = ["BIAS"]', protocol, name=name)
        return fhcr_dask.submit(grid, scheduler=threads, out=tmp_path / "out", **options).manifest["name"]

    first = submit()
    with pytest.raises(fhcr_dask.InputError, match=f"{first}, of another grid"):
        submit("other.toml")
    with pytest.raises(fhcr_dask.InputError, match="has no copy"):
        submit(protocol="seed = 5", storage=tmp_path / "new")
    assert submit() == first != submit(protocol="seed = 5")
    assert f"{first} in {tmp_path / 'out'} will be replaced" in caplog.text
    (tmp_path / "out/manifest.json").write_text('{"format": 1, "mine": true}')
    with pytest.raises(fhcr_dask.InputError, match="not from a run"):
        submit()


def test_clean_frees_only_what_no_run_needs(grid, threads, tmp_path):
    kept = fhcr_dask.submit(grid, scheduler=threads)
    other = fhcr_dask.submit(paced_grid(tmp_path, protocol="seed = 5"), scheduler=threads).manifest["name"]
    Storage().write("scores/mine.txt", b"not ours")
    assert fhcr_dask.storage_usage()["freeable_bytes"].sum() == 0
    assert "freed" in fhcr("storage", "clean", other).stdout
    assert fhcr_dask.list_runs()["run"].tolist() == [kept.manifest["name"]]
    assert (missing(grid), missing(tmp_path / "grid.toml")) == (0, 4 * 2 * 4 * CELL)
    assert Storage().read("scores/mine.txt") == b"not ours"


@pytest.mark.parametrize("url", ["s3://key:hunter2@bucket/prefix", "s3://bucket/prefix?secret_key=hunter2"])
def test_credentials_in_a_url_are_refused_and_not_repeated(url):
    with pytest.raises(fhcr_dask.InputError, match="AWS_SECRET_ACCESS_KEY") as raised:
        Storage(url)
    assert "hunter2" not in str(raised.value)
