"""A cluster on this machine, listening on loopback alone."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any

import dask
import psutil
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Nanny
from distributed.system import MEMORY_LIMIT

from fhcr_dask.core.errors import WorkError
from fhcr_dask.runner.remote import quiet_dask

# k8s/base/daskjob.yaml gives its workers the settings that matter most.
SETTINGS = {
    # Dask's default makes glibc return every large array to the system, to be faulted in again at once.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**27,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    # With a worker on every core, each timer of Dask's takes its time from one of them.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.memory.monitor-interval": "500ms",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    # Dask holds none of a worker's memory, so a paused worker would never resume.
    "distributed.worker.memory.pause": False,
    "distributed.scheduler.allowed-failures": 1,
    "distributed.scheduler.work-stealing-interval": "200ms",  # or the last tasks wait beside an idle worker
}


def local_workers(workers: int | None) -> int:
    return workers or CPU_COUNT


def local_memory(workers: int) -> float:
    return MEMORY_LIMIT / workers


class _Nanny(Nanny):
    def __init__(self, *arguments: Any, family: list[Nanny], **options: Any) -> None:
        super().__init__(*arguments, **options)
        family.append(self)


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    nannies: list[Nanny] = []
    with dask.config.set(SETTINGS), quiet_dask(), ExitStack() as stack:
        with _uninterrupted(), _deaf_children():
            cluster = stack.enter_context(_start(workers, nannies))
            stack.callback(cluster.sync, _kill, nannies)
            client = stack.enter_context(Client(cluster, set_as_default=False))
        yield client


def _start(workers: int, nannies: list[Nanny]) -> LocalCluster:
    try:
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=int(local_memory(workers)),
            silence_logs=logging.CRITICAL,
            worker_class=_Nanny,
            family=nannies,
        )
    except RuntimeError as error:
        raise WorkError(
            "The local workers did not start. A script must call submit() under "
            f'`if __name__ == "__main__":`. ({error})'
        ) from error


async def _kill(nannies: list[Nanny]) -> None:
    """Workers hold nothing worth saving, and a polite stop would wait for their tasks."""
    for nanny in nannies:
        nanny.close_gracefully()
        if nanny.pid:
            with suppress(psutil.NoSuchProcess):
                psutil.Process(nanny.pid).kill()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds Ctrl-C and SIGTERM back for a second: Dask cannot close a cluster that is half started."""
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda got, _: caught.append(got)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Threads started here, and their processes, miss the terminal's Ctrl-C. The client stops them."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # when it starts, it lifts the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
