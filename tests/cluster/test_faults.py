"""Each fault ends with the very summary of an undisturbed run."""

import os
import random
import shlex
import signal
import subprocess
import time

import pytest

import fhcr_dask
from fhcr_dask.runner.status import list_runs
from tests.cluster.processes import SMALL_TASKS, paced_grid, until
from tests.command import COMMAND

pytestmark = pytest.mark.cluster


def summary():
    [name] = list_runs()["run"]
    return fhcr_dask.open_run(name).files.read("summary.csv")


def resumed(grid, threads):
    """The summary after submitting again, which must not compute everything anew."""
    run = fhcr_dask.submit(grid, scheduler=threads)
    assert run.manifest["timings"]["predictions_computed"] < len(run.scores())
    return run.files.read("summary.csv")


@pytest.mark.parametrize("victims", [1, 2], ids=["one worker", "all workers"])
def test_local_workers_are_killed(grid, undisturbed, processes, gate, victims):
    client = processes.fhcr("submit", grid, "--workers", 2, *SMALL_TASKS, GATE=gate)
    for pid in gate.waiting(2)[:victims]:
        os.kill(pid, signal.SIGKILL)
    gate.open()
    client.ends()
    assert summary() == undisturbed


def test_a_worker_that_is_killed_again_and_again_fails_no_configuration(grid, undisturbed, processes, gate):
    client, killed = processes.fhcr("submit", grid, "--workers", 1, *SMALL_TASKS, GATE=gate), set()
    for count in (1, 2):  # after which Dask gives up on every task that the worker held
        [pid] = set(gate.waiting(count)) - killed
        os.kill(pid, signal.SIGKILL)
        killed.add(pid)
    gate.open()
    client.ends()
    assert summary() == undisturbed


def test_all_remote_workers_are_killed_and_another_comes_late(grid, undisturbed, processes, gate):
    scheduler = processes.scheduler()
    client = processes.fhcr("submit", grid, "--scheduler", scheduler.address, *SMALL_TASKS)
    until(lambda: "Waiting up to 300 s for a worker" in client.said)
    first = processes.worker(scheduler, GATE=gate)
    gate.waiting()
    first.kill_family()
    processes.worker(scheduler)
    client.ends()
    assert summary() == undisturbed


def test_all_remote_workers_are_killed_and_none_comes(grid, undisturbed, threads, processes, gate):
    scheduler = processes.scheduler()
    worker = processes.worker(scheduler, GATE=gate)
    until(lambda: "Registered to" in worker.said)
    client = processes.fhcr("submit", grid, "--scheduler", scheduler.address, "--timeout", 1, *SMALL_TASKS)
    gate.waiting()
    worker.kill_family()
    assert "no worker for 1 s" in client.ends(1).said
    assert resumed(grid, threads) == undisturbed


def test_the_scheduler_is_killed(grid, undisturbed, threads, processes, gate):
    scheduler = processes.scheduler()
    processes.worker(scheduler, GATE=gate)
    client = processes.fhcr("submit", grid, "--scheduler", scheduler.address, *SMALL_TASKS)
    gate.waiting()
    scheduler.kill_family()
    assert "The scheduler went away" in client.ends(1).said
    assert resumed(grid, threads) == undisturbed


@pytest.mark.parametrize("seed", range(20))
def test_the_client_is_killed(grid, undisturbed, threads, processes, tmp_path, seed):
    """A moment is a number of files in the storage and a delay, so that it does not depend on the load."""
    draw = random.Random(seed)
    phases = [
        (1, 1.5),
        (draw.randint(3, 37), 0.01),
        (draw.randint(3, 37), 0.01),
        (draw.randint(38, 42), 0.005),
    ]
    files, longest = phases[
        seed % 4
    ]  # while the cluster starts, while it scores, and while the run is written
    client = processes.fhcr("submit", grid, "--workers", 1, *SMALL_TASKS)

    def has_come():
        has_ended = client.poll() is not None
        is_there = sum(len(names) for _, _, names in os.walk(tmp_path / "storage")) >= files
        assert is_there or not has_ended, client.said
        return is_there

    until(has_come, pause=0.004)
    time.sleep(draw.uniform(0, longest))
    client.kill()
    client.wait()
    until(lambda: not client.family(), 20, 0.05)
    assert "running" not in set(list_runs()["state"])
    assert fhcr_dask.submit(grid, scheduler=threads).files.read("summary.csv") == undisturbed


@pytest.mark.parametrize("moment", ["starting", "scoring", "terminated"])
def test_ctrl_c(grid, undisturbed, threads, processes, gate, moment, record_property):
    client = processes.fhcr("submit", grid, "--workers", 2, *SMALL_TASKS, GATE=gate)
    until(lambda: len(client.family()) >= 4) if moment == "starting" else gate.waiting(2)
    began = time.monotonic()
    client.terminate() if moment == "terminated" else os.killpg(client.pid, signal.SIGINT)
    client.ends(130)  # its workers are in tasks that never end
    until(lambda: not client.family(), 20)
    record_property("seconds_to_stop", time.monotonic() - began)
    assert client.said.endswith("submit the grid again to resume.\n")
    assert fhcr_dask.submit(grid, scheduler=threads).files.read("summary.csv") == undisturbed


def test_a_local_cluster_listens_on_loopback_alone(grid, processes, gate):
    client = processes.fhcr("submit", grid, "--workers", 1, *SMALL_TASKS, GATE=gate)
    gate.waiting()
    sockets = [socket for process in client.family() for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def test_the_disk_is_full(grid, undisturbed, processes, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"]).returncode:
        pytest.skip("A small disk needs a mount namespace.")
    submit = shlex.join(map(str, [*COMMAND, "submit", grid, "--workers=1", "--storage=disk", *SMALL_TASKS]))
    script = f"""mkdir disk && mount -t tmpfs -o size=360k none disk || exit
        {submit}; echo "status $?"; find disk/scores -type f | wc -l; find disk -name '.*'
        mount -o remount,size=10m disk && {submit} --out {tmp_path}/out >/dev/null"""
    shell = processes.start(*private, "sh", "-c", script).ends()
    status, shards = shell.output.splitlines()  # and no draft
    assert status == "status 1"
    assert int(shards) > 0
    assert "No space left on device. Finished work is kept" in shell.said
    assert (tmp_path / "out/summary.csv").read_bytes() == undisturbed


def test_s3_is_down_for_a_while(grid, undisturbed, processes, gate, minio):
    client = processes.fhcr("submit", grid, "--workers", 1, *SMALL_TASKS, GATE=gate)
    gate.waiting()
    minio.process.kill_family()
    gate.open()
    until(lambda: "does not answer. Waiting for it." in client.said)
    minio.start()
    client.ends()
    assert summary() == undisturbed


@pytest.mark.parametrize("storage", ["folder", "s3"])
def test_two_submissions_at_once(grid, undisturbed, processes, gate, tmp_path, request, storage):
    if storage == "s3":
        request.getfixturevalue("minio")
    outs = tmp_path / "one", tmp_path / "two"
    clients = [
        processes.fhcr("submit", grid, "--workers=1", "--out", out, f"--task-seconds={seconds}", GATE=gate)
        for out, seconds in zip(outs, (1e-6, 0.01), strict=True)
    ]
    gate.waiting(2)
    gate.open()
    for client, out in zip(clients, outs, strict=True):
        client.ends()
        assert (out / "summary.csv").read_bytes() == undisturbed
        assert len(fhcr_dask.open_run(out).scores()) == 4 * 2 * 4 * 6


@pytest.mark.parametrize("how", ["crash", "crash-in-fit"])
def test_a_configuration_that_kills_its_worker_sinks_no_other(processes, threads, tmp_path, how):
    block = 'bootstraps = ["LIN(v)"]\nmethods = ["BIAS", "LIN(v)", "WeightedVec"{}]'
    grid = paced_grid(tmp_path, block.format(f', {{ name = "Broken", how = "{how}" }}'))
    client = processes.fhcr("submit", grid, "--workers", 1, "--out", tmp_path / "out").ends(1)
    assert "1 of the configurations failed" in client.said
    assert "it killed its worker" in client.said
    sound = fhcr_dask.submit(
        paced_grid(tmp_path, block.format("")), scheduler=threads, storage=tmp_path / "other"
    )
    assert fhcr_dask.open_run(tmp_path / "out").summary.head(6).equals(sound.summary)
