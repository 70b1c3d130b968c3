"""Creating a DaskJob, following it, and removing it."""

import json
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fhcr_dask.core.errors import WorkError
from fhcr_dask.kube.kubectl import Kubectl, KubectlError
from fhcr_dask.kube.manifests import Manifest

_JOB, _POLICY = "daskjobs.kubernetes.dask.org", "networkpolicies.networking.k8s.io"
_HOPELESS = ("InvalidImageName", "ErrImageNeverPull")  # the kubelet tries everything else again
_POLL_SECONDS, _APPEARING_SECONDS, _ENDING_SECONDS = 2.0, 5.0, 30.0
_log = logging.getLogger(__name__)


class LostSightError(WorkError):
    """The API server has long been out of reach, which says nothing against the job."""


class KubeJob:
    """Its NetworkPolicy comes first and goes last, so that no scheduler or worker is ever open.

    The job and each Pod that has been seen own the policy, so this holds whoever deletes the job.
    """

    def __init__(self, kubectl: Kubectl, name: str) -> None:
        self._kubectl, self.name = kubectl, name
        self._owners: dict[str, Manifest] = {}

    def create(self, policy: Manifest, job: Manifest) -> None:
        self._kubectl.create(policy)
        self._own_policy([self._kubectl.create(job)])

    def _own_policy(self, objects: list[Manifest]) -> None:
        new = {
            uid: {
                "apiVersion": one["apiVersion"],
                "kind": one["kind"],
                "name": one["metadata"]["name"],
                "uid": uid,
            }
            for one in objects
            if (uid := one["metadata"].get("uid")) and uid not in self._owners
        }
        if new:
            patch = json.dumps({"metadata": {"ownerReferences": [*self._owners.values(), *new.values()]}})
            self._kubectl("patch", _POLICY, self.name, "--type=merge", f"--patch={patch}")
            self._owners |= new

    def _pods(self) -> list[Manifest]:
        found = self._kubectl.get("pods", f"--selector=dask.org/cluster-name={self.name}")
        return found["items"] if found else []

    def _wait(self, is_done: Callable[[list[Manifest]], bool], seconds: float) -> list[Manifest]:
        deadline = time.monotonic() + seconds
        while not is_done(pods := self._pods()) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS / 4)
        return pods

    def leave(self) -> None:
        """Let it run on its own."""
        listeners = {"scheduler", "worker"}
        self._own_policy(self._wait(lambda pods: listeners <= set(map(_component, pods)), _APPEARING_SECONDS))

    def follow(self, timeout: float, while_running: Callable[[], None]) -> str:
        """Wait for the runner to end. Returns its last words."""
        deadline, has_run, told = time.monotonic() + timeout, False, set[str]()
        while True:
            try:
                pods = self._pods()
                runner = next((pod for pod in pods if _component(pod) == "job-runner"), None)
                if runner is None and (has_run or self._kubectl.get(_JOB, self.name) is None):
                    return "it, or its runner's Pod, was deleted."
                if runner and _has_ended(runner):
                    return _last_words(runner)
                self._own_policy(pods)
            except KubectlError as error:  # a loss of the network must not end a long job
                if time.monotonic() > deadline:
                    raise LostSightError(
                        f"The job {self.name} has been out of sight for {timeout:g} s, and is left as it is. "
                        f"Follow it with: fhcr-dask status. ({error})"
                    ) from error
            else:
                troubles = _troubles(pods)
                for reason in troubles.keys() - told:
                    _log.warning("%s Kubernetes will try again.", troubles[reason])
                    told.add(reason)
                if runner and runner["status"]["phase"] == "Running":
                    deadline, has_run = time.monotonic() + timeout, True
                    while_running()
                elif time.monotonic() > deadline:
                    obstacle = next(iter(troubles.values()), None) or _why_pending(pods)
                    raise WorkError(f"The job {self.name} has not been running for {timeout:g} s. {obstacle}")
            time.sleep(_POLL_SECONDS)

    def remove(self) -> None:
        with suppress(KubectlError):  # the job must go even so
            self._own_policy(self._pods())
        try:
            self._kubectl.delete(_JOB, self.name)
            if all(map(_has_ended, self._wait(lambda pods: all(map(_has_ended, pods)), _ENDING_SECONDS))):
                self._kubectl.delete(_POLICY, self.name)
        except KubectlError as error:
            cure = f"kubectl delete daskjob {self.name}"
            _log.warning("%s\nThe job may still be running. Remove it: %s", error, cure)


def _component(pod: Manifest) -> str:
    return pod["metadata"]["labels"]["dask.org/component"]


def _has_ended(pod: Manifest) -> bool:
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def _states(pod: Manifest, kind: str) -> list[dict[str, Any]]:
    containers = pod["status"].get("containerStatuses", ())
    return [container["state"][kind] for container in containers if kind in container.get("state", {})]


def _troubles(pods: list[Manifest]) -> dict[str, str]:
    """By reason, what keeps containers from starting. What waiting cannot cure is raised."""
    troubles = {}
    for pod in pods:
        for state in _states(pod, "waiting"):
            if "message" in state:
                reason = state.get("reason", "")
                troubles[reason] = (
                    f"The Pod {pod['metadata']['name']} cannot start. {reason}: {state['message']}."
                )
                if reason in _HOPELESS and _component(pod) != "worker":  # the job can do without a worker
                    raise WorkError(troubles[reason])
    return troubles


def _why_pending(pods: list[Manifest]) -> str:
    if not pods:
        return "It has no Pods. Is the Dask operator running, and watching this namespace?"
    conditions = (condition for pod in pods for condition in pod["status"].get("conditions", ()))
    return next((c["message"] for c in conditions if "message" in c), "Its Pods are still pending.")


def _last_words(runner: Manifest) -> str:
    for state in _states(runner, "terminated"):
        if state.get("reason") == "OOMKilled":
            return "its runner ran out of memory. Raise --runner-memory, and submit the grid again."
        if message := state.get("message", "").strip():
            return message.rpartition("\nError: ")[2].removeprefix("Error: ")
    return runner["status"].get("message", "its runner ended without a result in this storage.")
