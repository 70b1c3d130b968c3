"""Schedulers and workers that were started apart from the client."""

import shutil

import pytest
from distributed import LocalCluster

import fhcr_dask
from tests.api.test_submit import documented
from tests.building import write_grid
from tests.cluster.processes import until
from tests.cluster.servers import certificate
from tests.command import ROOT

pytestmark = pytest.mark.cluster


def test_the_documented_plugin_runs_on_s3_where_its_file_is_not(processes, minio, tmp_path):
    scheduler = processes.scheduler()
    processes.worker(scheduler)
    (tmp_path / "twin.py").write_text(documented("twin.py"))
    grid = write_grid(tmp_path, 'methods = ["BIAS", "Twin"]', top='plugins = ["twin.py"]')
    client = processes.fhcr("submit", grid, "--scheduler", scheduler.address, "--timeout", 60)
    until(lambda: "%" in client.said)
    (tmp_path / "twin.py").unlink()
    client.ends()
    [name] = fhcr_dask.list_runs()["run"]
    errors = fhcr_dask.open_run(name).summary.query("n_known == 100").set_index("method")["rmse"]
    assert errors["Twin"] < errors["BIAS"]
    assert "finished" in processes.fhcr("status", name).ends().output


def test_tls(grid, undisturbed, processes, tmp_path):
    cert, key = certificate(tmp_path, "dask")
    tls = f"--tls-ca-file={cert}", f"--tls-cert={cert}", f"--tls-key={key}"
    scheduler = processes.scheduler(*tls, protocol="tls")
    processes.worker(scheduler, *tls)
    submit = "submit", grid, "--scheduler", scheduler.address, "--out", tmp_path / "out"
    assert "needs --tls-ca-file" in processes.fhcr(*submit).ends(2).said
    processes.fhcr(*submit, *tls).ends()
    assert (tmp_path / "out/summary.csv").read_bytes() == undisturbed


def test_an_adaptive_cluster_starts_from_no_workers(grid, undisturbed):
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **options) as cluster:
        cluster.adapt(minimum=0, maximum=2, interval="100ms")
        run = fhcr_dask.submit(grid, scheduler=cluster.scheduler_address, timeout=60)
    assert run.files.read("summary.csv") == undisturbed


def test_an_unfit_cluster_is_refused_before_any_work(grid, processes, minio, tmp_path):
    scheduler = processes.scheduler()

    def refusal(kind, *arguments, **variables):
        worker = processes.worker(scheduler, *arguments, **variables)
        with pytest.raises(kind) as raised:
            fhcr_dask.submit(grid, scheduler=scheduler.address)
        removed = scheduler.said.count("Remove worker")
        worker.kill_family()
        until(lambda: scheduler.said.count("Remove worker") > removed)
        return str(raised.value)

    with pytest.raises(fhcr_dask.WorkError, match="No worker joined"):
        fhcr_dask.submit(grid, scheduler=scheduler.address, timeout=0.2)
    shutil.copytree(ROOT / "fhcr_dask", tmp_path / "other/fhcr_dask")
    with (tmp_path / "other/fhcr_dask/core/totals.py").open("a") as source:
        source.write("EDITED = True\n")
    assert "has other fhcr-dask code" in refusal(fhcr_dask.InputError, PYTHONPATH=tmp_path / "other")
    assert "cannot reach the storage" in refusal(fhcr_dask.InputError, AWS_SECRET_ACCESS_KEY="wrong-secret")
    assert "needs about" in refusal(fhcr_dask.InputError, "--memory-limit=390MB")
    assert fhcr_dask.list_runs().empty
