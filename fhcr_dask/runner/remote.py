"""Reaching a scheduler that someone else started, and checking its cluster before any work is sent."""

import logging
import ssl
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import dask
from distributed import Client
from distributed.comm import CommClosedError
from distributed.deploy import Cluster
from distributed.versions import VersionMismatchWarning, get_versions

from fhcr_dask.core.errors import InputError, WorkError
from fhcr_dask.runner import worker
from fhcr_dask.runner.plan import Plan
from fhcr_dask.runner.worker import Job, UnfitWorkerError

Scheduler: TypeAlias = str | Client | Cluster
_CONNECT_SECONDS = 10
_SAME = "Install the same fhcr-dask and requirements everywhere, and restart the scheduler and the workers."
RESUME = "Finished work is kept: submit the grid again to resume."
_log = logging.getLogger(__name__)


class UnreachableError(InputError):
    """Nothing answers at the scheduler's address."""


class SchedulerLostError(WorkError):
    def __init__(self) -> None:
        super().__init__(f"The scheduler went away, or cancelled the work. {RESUME}")


@contextmanager
def tls(ca_file: str | Path, cert: str | Path, key: str | Path | None = None) -> Iterator[None]:
    """Within it, schedulers are reached over TLS alone. Dask's own settings for TLS work too."""
    try:
        ssl.create_default_context(cafile=ca_file).load_cert_chain(cert, key)
    except OSError as error:
        files = ", ".join(str(file) for file in (ca_file, cert, key) if file)
        raise InputError(f"The TLS files {files} cannot be used: {error}") from error
    settings = {"tls.ca-file": str(ca_file), "tls.client.cert": str(cert), "tls.client.key": key and str(key)}
    only = {"default-scheme": "tls", "require-encryption": True}
    with dask.config.set({f"distributed.comm.{name}": value for name, value in (settings | only).items()}):
        yield


@contextmanager
def remote_client(scheduler: Scheduler) -> Iterator[Client]:
    """A caller's own client or cluster is left running."""
    if not isinstance(scheduler, str | Client) and not hasattr(scheduler, "scheduler_address"):
        raise InputError(
            f"scheduler must be an address, a Client or a cluster, not {type(scheduler).__name__}."
        )
    if not isinstance(scheduler, str):
        status = getattr(scheduler, "status", "running")
        if getattr(status, "name", status) != "running" or getattr(scheduler, "asynchronous", False):
            raise InputError(
                f"The {type(scheduler).__name__} is closed or asynchronous. Start an ordinary one."
            )
    if isinstance(scheduler, Client):
        try:
            yield scheduler
        except CommClosedError as error:
            raise SchedulerLostError from error
        return
    address = scheduler if isinstance(scheduler, str) else scheduler.scheduler_address
    if (
        scheduler == address
        and address.startswith("tls://")
        and not dask.config.get("distributed.comm.tls.ca-file", None)
    ):
        raise InputError(f"The scheduler {address} needs --tls-ca-file, --tls-cert and --tls-key.")
    with warnings.catch_warnings(), quiet_dask():
        warnings.simplefilter("ignore", VersionMismatchWarning)  # `check_cluster` says which ones matter
        try:
            client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            cause = str(error.__cause__ or error).rpartition(">: ")[2] or "no answer"
            raise UnreachableError(
                f"The scheduler {address} cannot be reached ({cause}). Check that it runs, its address and "
                "port, and whether it expects TLS."
            ) from error
        try:
            yield client
        except CommClosedError as error:
            raise SchedulerLostError from error
        finally:
            with suppress(TimeoutError):
                client.close(timeout=1)


@contextmanager
def quiet_dask() -> Iterator[None]:
    """Dask logs a traceback for each failure that we report in one line."""
    with ExitStack() as stack:
        for handler in logging.getLogger("distributed").handlers:
            stack.callback(handler.setLevel, handler.level)
            handler.setLevel(logging.CRITICAL + 1)
        yield


def _ask(client: Client, question: str, **arguments: Any) -> Any:
    """One of the scheduler's own handlers. It needs no pickle, so it works across versions."""
    if client.scheduler is None:
        raise SchedulerLostError
    return client.sync(getattr(client.scheduler, question), **arguments)


def running_workers(client: Client) -> dict[str, dict[str, Any]]:
    try:
        workers = _ask(client, "identity", n_workers=-1)["workers"]
    except OSError as error:
        raise SchedulerLostError from error
    return {address: about for address, about in workers.items() if about["status"] == "running"}


def threads(workers: dict[str, dict[str, Any]]) -> int:
    return sum(about["nthreads"] for about in workers.values())


def check_cluster(client: Client, job: Job, plan: Plan, digests: dict[str, str], timeout: float) -> int:
    """Raise unless the cluster can do this job; late workers check themselves. Returns its threads."""
    address = getattr(client.scheduler, "address", "")
    _check_versions(f"The scheduler {address}", _ask(client, "versions", packages=[]))
    try:
        code = client.run_on_scheduler(worker.package_hash)
    except (ImportError, AttributeError) as error:
        raise InputError(f"The scheduler {address} cannot load fhcr-dask: {error}. {_SAME}") from error
    if code != job.code:
        raise InputError(f"The scheduler {address} has other fhcr-dask code than this machine. {_SAME}")

    demand = client.submit(int, pure=False)  # an adaptive cluster starts no worker until it has a task
    workers = _wait_for_workers(client, address, timeout)
    versions = _ask(client, "broadcast", msg={"op": "versions", "packages": []}, on_error="ignore")
    for name, theirs in versions.items():
        _check_versions(f"The worker {name}", theirs)
    recipes = {digests[key]: recipe for task in plan.tasks for key, (recipe, _) in task.methods.items()}
    for name, fault in client.run(worker.check, job, recipes, on_error="return").items():
        if isinstance(fault, UnfitWorkerError):
            raise InputError(f"The worker {name} {fault}") from fault
        if isinstance(fault, Exception) and not isinstance(fault, OSError):  # not one that has just left
            raise InputError(f"The worker {name} cannot load fhcr-dask: {fault}. {_SAME}") from fault
    if limits := [about["memory_limit"] for about in workers.values() if about["memory_limit"]]:
        plan.check_memory(min(limits))
    demand.release()
    return threads(workers)


def _wait_for_workers(client: Client, address: str, timeout: float) -> dict[str, dict[str, Any]]:
    deadline = time.monotonic() + timeout
    if not running_workers(client):
        _log.warning("Waiting up to %g s for a worker to join %s.", timeout, address)
    while not (workers := running_workers(client)):
        if time.monotonic() > deadline:
            raise WorkError(
                f"No worker joined {address} within {timeout:g} s. Start one, or raise --timeout."
            )
        time.sleep(0.1)
    return workers


def _check_versions(who: str, theirs: dict[str, Any]) -> None:
    """Those that must agree for a task to be understood at all."""
    ours = get_versions()["packages"]
    for name, digits in (("python", 2), ("dask", 3), ("distributed", 3)):
        here, there = (".".join(str(found[name]).split(".")[:digits]) for found in (ours, theirs["packages"]))
        if here != there:
            raise InputError(f"{who} has {name} {there}, and this machine has {here}. {_SAME}")
