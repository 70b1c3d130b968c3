"""Against a real API server, its controllers and the real Dask operator. There is no kubelet."""

import signal

import pytest
import yaml

import fhcr_dask
from tests.cluster.pods import Node, component
from tests.cluster.processes import Processes, until
from tests.cluster.servers import OF_A_JOB, Kubernetes
from tests.command import ROOT

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("kubernetes")]
IMAGE = "registry.example.org/fhcr-dask:test"


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("kubernetes")) as processes:
        yield Kubernetes(processes)


@pytest.fixture
def kubernetes(servers):
    """Whatever a test does, it must leave nothing of its job behind."""
    yield servers
    until(lambda: not servers.get(OF_A_JOB), pause=0.3)


def submit(processes, kubernetes, grid, *options):
    return processes.fhcr("k8s", "submit", grid, "--image", IMAGE, *options, **kubernetes.variables)


def pods_of(kubernetes, job, *components):
    def found():
        assert job.poll() in (None, 0), job.said
        pods = [pod for pod in kubernetes.get("pods") if component(pod) in components]
        return len(pods) == len(components) and pods

    return until(found, pause=0.3)


def test_the_pods_own_commands_give_the_local_summary(
    kubernetes, grid, undisturbed, processes, minio, tmp_path
):
    literals = [f"--from-literal={name}={value}" for name, value in minio.variables.items()]
    kubernetes.kubectl("create", "secret", "generic", "fhcr-s3", *literals)
    job = submit(processes, kubernetes, grid, "--workers", 2, "--out", tmp_path / "out")
    pods = pods_of(kubernetes, job, "job-runner", "scheduler", "worker", "worker")
    [policy] = kubernetes.get("networkpolicies")
    for pod in pods:
        assert policy["spec"]["podSelector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
        assert pod["spec"]["containers"][0]["image"] == IMAGE
        assert pod["spec"]["automountServiceAccountToken"] is False
    manifests = kubernetes.kubectl("get", OF_A_JOB, "--output=json")

    node = Node(kubernetes, processes)
    started = {component(pod): (pod, node.start(pod)) for pod in pods}
    pod, runner = started["job-runner"]
    runner.ends()
    kubernetes.set_status(pod, phase="Succeeded")
    job.ends()
    assert (tmp_path / "out/summary.csv").read_bytes() == undisturbed
    assert "Paced" in job.output

    written = [*processes.folder.glob("*.log"), *processes.folder.glob("*.out"), *tmp_path.glob("out/*")]
    for content in [manifests.encode(), *(path.read_bytes() for path in written)]:
        assert minio.key.encode() not in content
        assert minio.secret.encode() not in content


def test_detached_jobs_have_their_own_names_and_their_clusters_end_with_them(kubernetes, grid, processes):
    jobs = [submit(processes, kubernetes, grid, "--detach").ends() for _ in range(2)]
    [run] = {job.output.strip() for job in jobs}
    assert fhcr_dask.status(run).attrs["state"] == "queued"
    assert len(kubernetes.get("daskjobs")) == 2
    for runner in pods_of(kubernetes, jobs[0], "job-runner", "job-runner"):
        kubernetes.set_status(runner, phase="Succeeded")
    until(lambda: not kubernetes.get("daskclusters,deployments"), pause=0.3)
    kubernetes.kubectl("delete", "daskjobs", "--all")


def test_ctrl_c_removes_the_job(kubernetes, grid, processes):
    job = submit(processes, kubernetes, grid)
    pods_of(kubernetes, job, "job-runner")
    job.send_signal(signal.SIGINT)
    job.ends(130)


@pytest.mark.parametrize(("overlay", "storage"), [("base", "s3://BUCKET/PREFIX"), ("volume", "folder")])
def test_render_agrees_with_kustomize(kubernetes, grid, overlay, storage):
    rendered = fhcr_dask.render_job(grid, storage=storage)
    kubernetes.kubectl("create", "--dry-run=server", "--filename=-", content=rendered)
    name = next(yaml.safe_load_all(rendered))["metadata"]["name"]
    rendered = rendered.replace(name, "fhcr-job").replace(fhcr_dask.plan(grid).attrs["run"], "RUN")
    built = kubernetes.kubectl("kustomize", ROOT / "k8s" / overlay)
    ours, theirs = ({item["kind"]: item for item in yaml.safe_load_all(text)} for text in (rendered, built))
    assert ours == theirs
