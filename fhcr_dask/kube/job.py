"""Creating a job, following it, and removing it."""

import json
import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fhcr_dask.core.errors import WorkError
from fhcr_dask.grid.expand import read_grid
from fhcr_dask.kube.kubectl import Kubectl, KubectlError
from fhcr_dask.kube.manifests import JobOptions, Manifest, as_yaml, job_manifests, job_name
from fhcr_dask.kube.upload import upload
from fhcr_dask.runner.manifest import run_name
from fhcr_dask.runner.reference import read_reference
from fhcr_dask.runner.study import Study
from fhcr_dask.runner.submission import Submission
from fhcr_dask.sources.load import load_panel
from fhcr_dask.store.claims import live_claims
from fhcr_dask.store.runs import Run, check_out
from fhcr_dask.store.storage import Storage

_JOB, _POLICY = "daskjobs.kubernetes.dask.org", "networkpolicies.networking.k8s.io"
_HOPELESS = ("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError")
_POLL_SECONDS = 2
_log = logging.getLogger(__name__)


def render_job(grid: str | Path, options: JobOptions | None = None, storage: str | Path | None = None) -> str:
    """The manifests that `submit_job` would create, as YAML. Nothing is uploaded or created."""
    checked, home = read_grid(grid), Storage(storage)
    run = run_name(
        Study(checked, load_panel(checked.file.data, checked.folder, home)), read_reference(checked)
    )
    return as_yaml(job_manifests(job_name(run), run, home, options or JobOptions()))


def submit_job(
    grid: str | Path,
    options: JobOptions,
    *,
    storage: str | Path | None = None,
    out: str | Path | None = None,
    context: str | None = None,
    detach: bool = False,
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> Run:
    """Run a grid on Kubernetes, and remove the job however it ends. With `detach`, only start it."""
    checked, kubectl = read_grid(grid), Kubectl(options.namespace, context)
    check_out(out)
    submission = Submission(checked, Storage(storage))
    run = submission.run
    if not submission.is_finished:
        name = job_name(submission.name)
        policy, job = job_manifests(name, submission.name, submission.storage, options)
        kubectl("create", "--filename=-", "--dry-run=server", content=job)  # a refusal leaves nothing behind
        upload(submission)
        before, is_left = run.manifest, False
        try:
            _create(kubectl, policy, job)
            _log.warning("Created the DaskJob %s for the run %s.", name, submission.name)
            is_left = detach
            if detach:
                return run
            ending = _follow(kubectl, name, submission, options.timeout, progress)
        finally:
            if not is_left:
                _remove(kubectl, name)
        after = run.manifest
        if not run.is_whole and (after == before or after["status"] != "failed"):
            raise WorkError(f"The job {name} failed: {ending}")
        progress(1, 1)
    return run if out is None else run.copy_to(out)


def _create(kubectl: Kubectl, policy: Manifest, job: Manifest) -> None:
    """The policy comes first, so that the scheduler is never open. It is then made to go with the job."""
    kubectl.create(policy)
    created = kubectl.create(job)["metadata"]
    owner = {
        "apiVersion": job["apiVersion"],
        "kind": job["kind"],
        "name": created["name"],
        "uid": created["uid"],
    }
    patch = json.dumps({"metadata": {"ownerReferences": [owner]}})
    kubectl("patch", _POLICY, created["name"], "--type=merge", f"--patch={patch}")


def _remove(kubectl: Kubectl, name: str) -> None:
    try:
        kubectl.delete(_JOB, name)
        kubectl.delete(_POLICY, name)
    except KubectlError as error:
        _log.warning("%s\nThe job may still be running. Remove it: kubectl delete daskjob %s", error, name)


def _follow(
    kubectl: Kubectl,
    name: str,
    submission: Submission,
    timeout: float,
    progress: Callable[[float, float], None],
) -> str:
    """Wait for the runner to end. Returns its last words."""
    deadline, has_run = time.monotonic() + timeout, False
    while True:
        try:
            pods = (kubectl.get("pods", f"--selector=dask.org/cluster-name={name}") or {"items": []})["items"]
            runner = next((pod for pod in pods if pod["metadata"]["name"] == f"{name}-runner"), None)
            if runner is None and (has_run or kubectl.get(_JOB, name) is None):
                return "it, or its runner's Pod, was deleted."
        except KubectlError as error:  # a short loss of the network must not end a long job
            obstacle = str(error)
        else:
            phase = runner["status"]["phase"] if runner else None
            if runner and phase in ("Succeeded", "Failed"):
                return _last_words(runner)
            obstacle = _obstacle(pods)
            if phase == "Running":
                deadline, has_run = time.monotonic() + timeout, True
                shares = [
                    c["done"] for c in live_claims(submission.storage).values() if c["run"] == submission.name
                ]
                if shares and max(shares) < 1:
                    progress(max(shares), 1)
        if time.monotonic() > deadline:
            raise WorkError(f"The job {name} has not been seen running for {timeout:g} s: {obstacle}")
        time.sleep(_POLL_SECONDS)


def _states(pod: Manifest, kind: str) -> list[dict[str, Any]]:
    containers = pod["status"].get("containerStatuses", ())
    return [container["state"][kind] for container in containers if kind in container.get("state", {})]


def _obstacle(pods: list[Manifest]) -> str:
    """Why the job may not be running yet. What waiting cannot cure is raised."""
    if not pods:
        return "it has no Pods. Is the Dask operator running, and watching this namespace?"
    for pod in pods:
        # The job can do without one of its workers.
        if pod["metadata"]["labels"]["dask.org/component"] != "worker":
            for state in _states(pod, "waiting"):
                if state.get("reason") in _HOPELESS:
                    cause = f"{state['reason']}: {state.get('message', '')}"
                    raise WorkError(f"The Pod {pod['metadata']['name']} cannot start. {cause}")
    conditions = (condition for pod in pods for condition in pod["status"].get("conditions", ()))
    return next((c["message"] for c in conditions if "message" in c), "its Pods are still pending.")


def _last_words(runner: Manifest) -> str:
    for state in _states(runner, "terminated"):
        if state.get("reason") == "OOMKilled":
            return "its runner ran out of memory. Raise --runner-memory, and submit the grid again."
        if message := state.get("message", "").strip():
            return message.rpartition("\nError: ")[2].removeprefix("Error: ")
    return runner["status"].get("message", "its runner ended without a result in this storage.")
