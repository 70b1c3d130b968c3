"""A job's manifests: the Kustomize base under k8s/, filled in."""

import json
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from fhcr_dask import __version__
from fhcr_dask.core.errors import InputError
from fhcr_dask.store.storage import Storage

_PLACEHOLDER, _MOUNT = "fhcr-job", "/storage"
_NAME = r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?"
_PULL_POLICIES = ("Always", "IfNotPresent", "Never")
Manifest = dict[str, Any]


@dataclass(frozen=True)
class JobOptions:
    image: str = f"fhcr-dask:{__version__}"
    workers: int = 2  # Pods
    cpus: int = 1  # of each, and so its processes
    memory: str | None = None  # of each; by default 3Gi for each CPU
    runner_memory: str = "2Gi"
    namespace: str | None = None  # by default, that of kubectl's context
    secret: str = "fhcr-s3"  # with storage on S3: it holds the AWS_... variables
    volume: str = "fhcr-storage"  # with storage in a folder: the claim of the volume which that folder is
    service_account: str | None = None
    timeout: float = 600  # seconds to wait for Pods to start
    pull_secret: str | None = None  # for a private registry
    pull_policy: str = "Always"  # or a node would keep an image that was rebuilt under the same tag

    def __post_init__(self) -> None:
        if self.workers < 1 or self.cpus < 1:
            raise InputError("A job needs at least one worker of one CPU.")
        if not re.fullmatch(r"\w[\w.:/@+\[\]-]*", self.image) or "://" in self.image:
            raise InputError("--image must look like registry.example.org/fhcr-dask:0.2.0.")
        if self.pull_policy not in _PULL_POLICIES:
            raise InputError(f"--pull-policy must be one of {', '.join(_PULL_POLICIES)}.")
        for option, size in (("memory", self.memory), ("runner-memory", self.runner_memory)):
            if size is not None and not re.fullmatch(r"\d+(\.\d+)?[MGT]i?", size):
                raise InputError(f'--{option} "{size}" must be a size as Kubernetes writes it, such as 4Gi.')
        for option in ("namespace", "secret", "volume", "service_account", "pull_secret"):
            if (name := getattr(self, option)) is not None and not re.fullmatch(_NAME, name):
                raise InputError(f"--{option.replace('_', '-')} must be a name of a-z, 0-9 and hyphens.")


def job_name(run: str) -> str:
    """New each time, and short enough for the names that the operator derives from it."""
    stem = re.sub("[^a-z0-9]+", "-", run.rpartition("-")[0].lower())[:16].strip("-")
    return "-".join(filter(None, ["fhcr", stem, secrets.token_hex(4)]))


def job_manifests(name: str, run: str, storage: Storage, options: JobOptions) -> list[Manifest]:
    """The NetworkPolicy, then the DaskJob."""
    policy, job = (_template(file, name) for file in ("networkpolicy.yaml", "daskjob.yaml"))
    if options.namespace:
        policy["metadata"]["namespace"] = job["metadata"]["namespace"] = options.namespace
    cluster = job["spec"]["cluster"]["spec"]
    runner, worker = job["spec"]["job"]["spec"], cluster["worker"]["spec"]
    for pod in (runner, worker, cluster["scheduler"]["spec"]):
        pod["containers"][0] |= {"image": options.image, "imagePullPolicy": options.pull_policy}
        if options.pull_secret:
            pod["imagePullSecrets"] = [{"name": options.pull_secret}]
        if options.service_account:  # it may hold the pull secret, which the scheduler needs too
            pod["serviceAccountName"] = options.service_account
    for pod in (runner, worker):
        _attach_storage(pod, storage, options)
    _set_variable(runner, "FHCR_RUN", run)
    _set_variable(runner, "FHCR_TIMEOUT", f"{options.timeout:g}")
    _set_variable(runner, "FHCR_WORKERS", str(options.workers * options.cpus))
    _set_resources(runner, memory=options.runner_memory)
    _set_resources(worker, cpu=str(options.cpus), memory=options.memory or f"{3 * options.cpus}Gi")
    cluster["worker"]["replicas"] = options.workers
    return [policy, job]


def as_yaml(manifests: list[Manifest]) -> str:
    return yaml.safe_dump_all(manifests, sort_keys=False)


def _template(file: str, name: str) -> Manifest:
    package = Path(__file__).parents[1]
    folder = (
        package / "k8s" if (package / "k8s").is_dir() else package.parent / "k8s"
    )  # installed, or a clone
    loaded = yaml.safe_load((folder / "base" / file).read_text("utf-8"))
    return json.loads(json.dumps(loaded).replace(_PLACEHOLDER, name))  # which also unshares YAML's anchors


def _attach_storage(pod: Manifest, storage: Storage, options: JobOptions) -> None:
    container = pod["containers"][0]
    if storage.is_folder:
        folder = Path(storage.location)
        group = folder.stat().st_gid if folder.is_dir() else pod["securityContext"]["runAsGroup"]
        pod["securityContext"] |= {"fsGroup": group, "fsGroupChangePolicy": "OnRootMismatch"}
        pod["volumes"] = [{"name": "storage", "persistentVolumeClaim": {"claimName": options.volume}}]
        container["volumeMounts"] = [{"name": "storage", "mountPath": _MOUNT}]
        del container["envFrom"]
    else:
        container["envFrom"][0]["secretRef"]["name"] = options.secret
    _set_variable(pod, "FHCR_STORAGE", _MOUNT if storage.is_folder else storage.location)


def _set_variable(pod: Manifest, name: str, value: str) -> None:
    [variable] = [variable for variable in pod["containers"][0]["env"] if variable["name"] == name]
    variable["value"] = value.replace("$", "$$")  # Kubernetes would expand $(NAME)


def _set_resources(pod: Manifest, **amounts: str) -> None:
    for bound in pod["containers"][0]["resources"].values():
        bound.update(amounts)
