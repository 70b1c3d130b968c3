"""Running a plan on a cluster that may lose workers."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any

from distributed import Client, Future, KilledWorker, as_completed

from fhcr_dask.core.errors import WorkError
from fhcr_dask.runner import worker
from fhcr_dask.runner.plan import Fit, Plan, Task
from fhcr_dask.runner.remote import RESUME, SchedulerLostError, running_workers
from fhcr_dask.runner.worker import Job, UnfitWorkerError
from fhcr_dask.store.storage import StorageError

Progress = Callable[[float, float], None]  # work done and work in all, in estimated seconds
_CRASH = "it killed its worker, again and again. It may need more memory than a worker has."


class Execution:
    """`digests` holds each configuration's model as the client built it, for the workers to compare."""

    def __init__(
        self, client: Client, job: Job, digests: dict[str, str], progress: Progress, timeout: float
    ) -> None:
        self._client, self._job, self._digests = client, job, digests
        self._progress, self._timeout = progress, timeout
        self._failures: dict[str, str] = {}
        self._done = self._total = 0.0

    def run(self, plan: Plan) -> dict[str, str]:
        """Run every task. Returns the cause for each configuration that failed, by key."""
        self._total = sum(task.seconds for task in plan.tasks)
        self._progress(0.0, self._total)
        lost = self._round(plan.tasks, plan.fits)
        while lost:
            lost = self._round(self._without_culprits(lost))
        self._progress(self._total, self._total)
        return self._failures

    def _round(self, tasks: Sequence[Task], steps: Sequence[Fit] = ()) -> list[tuple[Task, str]]:
        """Run the tasks side by side. Returns those that ended without a shard, each with its cause."""
        client, token = self._client, uuid.uuid4().hex[:8]  # runs may share a scheduler
        fits: dict[str, Future[None]] = {}
        for step in steps:
            after = [fits[key] for key in step.after]
            key = (f"fit-{step.name}", token, step.key)
            fits[step.key] = client.submit(worker.fit, self._job, step, *after, key=key, priority=1)
        pending = {}
        for number, task in enumerate(tasks):
            after = [fits[key] for key in task.after if key in fits]
            arguments = self._job, task, [self._digests[key] for key in task.methods], *after
            pending[
                client.submit(worker.score, *arguments, key=("score", token, number), priority=-number)
            ] = task
        lost = []
        for future, outcome in self._outcomes(pending):
            task = pending.pop(future)
            if isinstance(outcome, dict):
                self._failures = outcome | self._failures
                self._done += task.seconds
                if pending:
                    self._progress(min(self._done, self._total), self._total)
            else:
                lost.append((task, _cause(outcome)))
        return lost

    def _without_culprits(self, lost: list[tuple[Task, str]]) -> list[Task]:
        """Dask blames every task that a dying worker held. So try each configuration once, all alone."""
        tried, rest = set(), []
        for task, _ in lost:
            left = {}
            for key, method in task.methods.items():
                if key in tried:
                    left[key] = method
                elif key not in self._failures:
                    tried.add(key)
                    for _, cause in self._round([_with(task, {key: method})]):
                        self._failures[key] = cause
            if left := {key: method for key, method in left.items() if key not in self._failures}:
                rest.append(_with(task, left))
        return rest

    def _outcomes(self, futures: dict[Future[Any], Task]) -> Iterator[tuple[Future[Any], Any]]:
        completed = as_completed(futures, loop=self._client.loop, with_results=True, raise_errors=False)
        looked = staffed = time.monotonic()
        while not completed.is_empty():
            if completed.has_ready():
                yield next(completed)
                looked = staffed = time.monotonic()
                continue
            with completed.thread_condition:
                completed.thread_condition.wait_for(completed.has_ready, 0.2)
            if self._client.status != "running":
                raise SchedulerLostError
            if time.monotonic() - looked > 1:
                looked = time.monotonic()
                if running_workers(self._client):
                    staffed = looked
                elif looked - staffed > self._timeout:
                    raise WorkError(f"The cluster has had no worker for {self._timeout:g} s. {RESUME}")


def _with(task: Task, methods: dict[str, Any]) -> Task:
    return replace(task, methods=methods, seconds=task.seconds * len(methods) / len(task.methods))


def _cause(outcome: Any) -> str:
    """Why a task was lost. What would sink every other task too is raised."""
    error = outcome[1] if isinstance(outcome, tuple) else outcome
    if isinstance(error, CancelledError):
        raise SchedulerLostError
    if isinstance(error, UnfitWorkerError):
        raise WorkError(f"A worker {error} {RESUME}") from error
    if isinstance(error, StorageError):
        raise StorageError(f"{str(error).rstrip('.')}. {RESUME}") from error
    if isinstance(error, WorkError):
        raise error
    return _CRASH if isinstance(error, KilledWorker) else f"{type(error).__name__}: {error}"
