"""Following and removing a job, against a scripted stand-in for the API server."""

import json
import stat

import pytest
import yaml

import fhcr_dask
from fhcr_dask.kube.kubectl import Kubectl, KubectlError
from fhcr_dask.store.storage import Storage, StorageError
from tests.building import write_grid


class Script:
    """Each look at the Pods takes the next step: the runner's phase, a reason to wait, or "Away"."""

    def __init__(self, steps):
        self.steps, self.calls, self.owners = list(steps), [], []

    def __call__(self, verb, *arguments, content=None):
        self.calls.append(f"{verb} {arguments[0].partition('.')[0]}")
        if verb == "create":
            return json.dumps(content | {"metadata": content["metadata"] | {"uid": "job"}})
        if verb == "patch":
            patch = json.loads(arguments[-1].removeprefix("--patch="))
            self.owners = [owner["uid"] for owner in patch["metadata"]["ownerReferences"]]
        return json.dumps({"items": self._pods()}) if arguments[0] == "pods" else "{}"

    def _pods(self):
        step = self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]
        if step == "Away":
            raise KubectlError("no route")
        if step == "Gone":
            return []
        is_phase = step in ("Running", "Succeeded")
        waiting = {"state": {"waiting": {"reason": step, "message": "429"}}}
        status = {"phase": step} if is_phase else {"phase": "Pending", "containerStatuses": [waiting]}
        about = {"name": "runner", "uid": "pod", "labels": {"dask.org/component": "job-runner"}}
        return [{"apiVersion": "v1", "kind": "Pod", "metadata": about, "status": status}]


@pytest.fixture
def grid(tmp_path):
    return write_grid(tmp_path, 'methods = ["BIAS"]')


@pytest.fixture
def play(grid, monkeypatch):
    """No runner runs, so that every submission ends in an error. Returns the script and that error."""

    def play(*steps, timeout=600):
        script = Script(steps)
        monkeypatch.setattr("shutil.which", lambda name: name)
        monkeypatch.setattr(Kubectl, "__call__", script)
        monkeypatch.setattr("fhcr_dask.kube.lifecycle._POLL_SECONDS", 0)
        with pytest.raises(fhcr_dask.WorkError) as raised:
            fhcr_dask.submit_job(grid, fhcr_dask.JobOptions(timeout=timeout))
        return script, str(raised.value)

    return play


def test_a_failed_pull_is_named_and_waited_out(play, caplog):
    _, error = play("ErrImagePull", "ImagePullBackOff", "ImagePullBackOff", "Running", "Succeeded")
    assert "its runner ended" in error
    assert caplog.text.count("ImagePullBackOff: 429") == 1


@pytest.mark.parametrize(("reason", "timeout"), [("ImagePullBackOff", 0), ("InvalidImageName", 600)])
def test_a_pod_that_never_starts_ends_the_job(play, reason, timeout):
    script, error = play(reason, "Gone", timeout=timeout)
    assert f"cannot start. {reason}" in error
    assert "delete daskjobs" in script.calls


def test_a_job_outlives_the_clients_access_to_the_storage(play, monkeypatch):
    def expired(_):
        raise StorageError("ExpiredToken")

    monkeypatch.setattr("fhcr_dask.kube.job.live_claims", expired)
    assert "its runner ended" in play("Running", "Running", "Succeeded")[1]


def test_a_failed_configuration_is_named_while_the_job_runs(play, grid, monkeypatch, caplog):
    claim = {"run": fhcr_dask.plan(grid).attrs["run"], "done": 0.5, "failures": {"Mine": "no luck"}}
    monkeypatch.setattr("fhcr_dask.kube.job.live_claims", lambda _: {"": claim})
    play("Running", "Running", "Succeeded")
    assert caplog.text.count("Mine failed: no luck") == 1


def test_a_job_that_is_out_of_sight_is_left_running(play):
    script, error = play("Running", "Away", timeout=0)
    assert "left as it is" in error
    assert not any(call.startswith("delete") for call in script.calls)


def test_the_policy_outlasts_every_pod(play):
    script, _ = play("Succeeded", "Running", "Running", "Running", "Gone")
    assert script.calls[-5:] == ["delete daskjobs", *["get pods"] * 3, "delete networkpolicies"]
    assert script.owners == ["job", "pod"]


def pods(grid, **options):
    _, job = yaml.safe_load_all(fhcr_dask.render_job(grid, fhcr_dask.JobOptions(**options)))
    cluster = job["spec"]["cluster"]["spec"]
    return job["spec"]["job"]["spec"], cluster["worker"]["spec"], cluster["scheduler"]["spec"]


def test_every_pod_can_pull_a_fresh_private_image(grid):
    for pod in pods(grid, pull_secret="registry", service_account="puller"):
        assert (pod["imagePullSecrets"], pod["serviceAccountName"]) == ([{"name": "registry"}], "puller")
        assert pod["containers"][0]["imagePullPolicy"] == "Always"


def test_pods_can_write_what_the_client_put_on_a_volume(grid, tmp_path):
    Storage().write("scores/earlier/shard", b"")
    fhcr_dask.upload_grid(grid)
    Storage().write("claims/later/claim", b"")
    for path in (tmp_path / "storage", *(tmp_path / "storage").rglob("*")):
        assert path.stat().st_mode & (stat.S_IWGRP if path.is_dir() else stat.S_IRGRP)
        assert not path.stat().st_mode & stat.S_IWOTH
    for pod in pods(grid)[:2]:
        assert pod["securityContext"]["fsGroup"] == (tmp_path / "storage").stat().st_gid
