"""Our image in real containers, under the restricted Pod security standard."""

import json
import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest

import fhcr_dask
from tests.building import write_grid
from tests.cluster.node import ADDRESS, Registry, kills_for_memory, start_node
from tests.cluster.processes import Processes, until
from tests.cluster.servers import OF_A_JOB, Kubernetes, Minio

pytestmark = pytest.mark.node
SMALL = "--memory=1Gi", "--runner-memory=1Gi", "--pull-secret=registry", "--timeout=180"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("node")) as processes, Registry() as registry:
        kubernetes = Kubernetes(processes)
        start_node(kubernetes, processes, registry)
        user, password = registry.password.split(":")
        login = (
            f"--docker-server={registry.host}",
            f"--docker-username={user}",
            f"--docker-password={password}",
        )
        kubernetes.kubectl("create", "secret", "docker-registry", "registry", *login)
        yield kubernetes, registry
        registry.shutdown()


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid")
    shutil.copy(Path(__file__).with_name("ordered.py"), folder)
    block = 'methods = ["BIAS", "WeightedVec", "Ordered"]'
    return write_grid(folder, block, top='plugins = ["ordered.py"]')


@pytest.fixture
def submit(cluster, processes, grid, threads, tmp_path):
    """Starts a job. Once the test is over, it must have given the local summary and left nothing behind."""
    kubernetes, registry = cluster
    local = fhcr_dask.submit(grid, scheduler=threads, storage=tmp_path / "local").summary
    image = f"--image={registry.host}/fhcr-dask:test"
    yield lambda *options, **variables: processes.fhcr(
        "k8s",
        "submit",
        grid,
        image,
        *SMALL,
        *options,
        "--out",
        tmp_path / "out",
        **kubernetes.variables | variables,
    )
    # The image's kernels are compiled for a kind of CPU, so the last bits may differ.
    pd.testing.assert_frame_equal(fhcr_dask.open_run(tmp_path / "out").summary, local, rtol=1e-4)
    until(
        lambda: not kubernetes.get(OF_A_JOB) and not list(Path("/run/containerd").glob("*/k8s.io/*")),
        pause=0.5,
    )


class Orders(BaseHTTPRequestHandler):
    def do_GET(self):
        pod = self.path[1:]
        self.server.asking.add(pod)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.once.pop(pod, self.server.standing).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def orders(cluster):
    with ThreadingHTTPServer((ADDRESS, 0), Orders) as server:
        server.asking, server.once, server.standing = set(), {}, "wait"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_job_outlives_a_failed_pull_a_deleted_worker_and_one_killed_for_memory(
    cluster, submit, processes, orders
):
    kubernetes, _ = cluster
    minio = Minio(processes, ADDRESS)
    variables = minio.variables | {"ORDERS": f"http://{ADDRESS}:{orders.server_port}"}
    literals = [f"--from-literal={name}={value}" for name, value in variables.items()]
    kubernetes.kubectl("create", "secret", "generic", "fhcr-s3", *literals)
    job = submit("--workers=1", f"--storage={minio.url}", **minio.variables)

    def next_busy_worker():
        orders.asking.clear()
        until(lambda: orders.asking or job.poll() is not None, 240)
        assert orders.asking, job.said
        return min(orders.asking)

    kubernetes.kubectl("delete", "pod", next_busy_worker())
    orders.once[victim := next_busy_worker()] = "eat"
    [log] = Path("/var/log/pods").glob(f"*_{victim}_*/worker/0.log")
    assert re.search(r"Memory: +1.00 GiB", log.read_text())
    until(kills_for_memory, pause=0.2)
    orders.standing = "go"
    assert "403 Forbidden" in job.ends().said
    assert not kubernetes.get("networkpolicies")


def test_pods_write_to_a_volume_that_another_user_owns(cluster, submit, tmp_path):
    kubernetes, _ = cluster
    (volume := tmp_path / "volume").mkdir(0o755)
    os.chown(volume, 1000, 1000)
    shared = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    offer = shared | {"capacity": {"storage": "1Gi"}, "hostPath": {"path": str(volume)}}
    claim = shared | {"resources": {"requests": {"storage": "1Gi"}}, "volumeName": "fhcr-storage"}
    for kind, spec in (("PersistentVolume", offer), ("PersistentVolumeClaim", claim)):
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": {"name": "fhcr-storage"}, "spec": spec}
        kubernetes.kubectl("create", "--filename=-", content=json.dumps(manifest))
    submit("--workers=1", f"--storage={volume}").ends()
    assert {path.stat().st_uid for path in volume.glob("scores/*/*/*")} == {10001}
