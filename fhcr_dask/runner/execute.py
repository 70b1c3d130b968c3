"""Running a plan on a cluster that may lose workers."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from itertools import count
from typing import Any

from distributed import Client, Future, KilledWorker, as_completed

from fhcr_dask.core.errors import WorkError
from fhcr_dask.runner import worker
from fhcr_dask.runner.backlog import Backlog
from fhcr_dask.runner.plan import FitTask, Plan, Task
from fhcr_dask.runner.reduce import Reduction
from fhcr_dask.runner.remote import RESUME, SchedulerLostError, running_workers, threads
from fhcr_dask.runner.worker import Job, UnfitWorkerError
from fhcr_dask.store.storage import StorageError

Progress = Callable[[float, float], None]  # work done and work in all, in estimated seconds
_CRASH = "it killed its worker, again and again. It may need more memory than a worker has."


class Execution:
    """`digests` holds each configuration's model as the client built it, for the workers to compare.

    `fail` is called with the key and the cause as soon as a configuration fails, once for each.
    """

    def __init__(
        self,
        client: Client,
        job: Job,
        digests: dict[str, str],
        reduction: Reduction,
        progress: Progress,
        fail: Callable[[str, str], None],
        timeout: float,
    ) -> None:
        self._client, self._job, self._digests, self._reduction = client, job, digests, reduction
        self._progress, self._fail, self._timeout = progress, fail, timeout
        self._failed: set[str] = set()
        self._done = self._total = 0.0
        self._token, self._numbers = uuid.uuid4().hex[:8], count()  # runs may share a scheduler
        self._pending: dict[Future[Any], FitTask | Task] = {}
        self._completed = as_completed(loop=client.loop, with_results=True, raise_errors=False)
        self._threads = threads(running_workers(client))

    def run(self, plan: Plan) -> None:
        self._total = sum(task.seconds for task in plan.tasks)
        self._progress(0.0, self._total)
        try:
            lost = self._round(plan)
            while lost:
                lost = self._round(replace(plan, fits=[], after={}, tasks=self._without_culprits(plan, lost)))
        finally:
            for future in self._pending:  # the client may be the caller's, and live on
                future.release()
        self._progress(self._total, self._total)

    def _round(self, plan: Plan) -> list[tuple[Task, str]]:
        """Run the steps side by side. Returns the tasks that ended without a shard, each with its cause."""
        backlog, lost = Backlog(plan), list[tuple[Task, str]]()
        while True:
            self._start(backlog.ready())
            self._start(backlog.partly_ready(self._threads - len(self._pending)))
            if not self._pending:
                return lost + [(task, _CRASH) for task in backlog.blocked()]  # by a fit that was lost
            ended = self._ended()
            for step, outcome in ended:
                cause = _cause(outcome) if isinstance(outcome, BaseException) else None
                if isinstance(step, Task) and cause:
                    lost.append((step, cause))
                elif isinstance(step, Task):
                    self._note_failures(outcome.failures)
                    if outcome.shard:
                        self._reduction.add(outcome.shard)
                    self._done += step.seconds
            backlog.finish([step for step, outcome in ended if isinstance(step, FitTask) and outcome is None])
            if self._pending and 0 < self._done < self._total:
                self._progress(self._done, self._total)

    def _start(self, steps: list[tuple[int, FitTask | Task]]) -> None:
        for rank, step in steps:
            key = (type(step).__name__.lower(), self._token, next(self._numbers))
            if isinstance(step, FitTask):
                call: tuple[Any, ...] = worker.fit, self._job, step
            else:
                call = worker.score, self._job, step, [self._digests[key] for key in step.methods]
            future = self._client.submit(*call, key=key, priority=-rank)
            self._pending[future] = step
            self._completed.add(future)

    def _note_failures(self, causes: dict[str, str]) -> None:
        for key in sorted(causes.keys() - self._failed):
            self._failed.add(key)
            self._fail(key, causes[key])

    def _without_culprits(self, plan: Plan, lost: list[tuple[Task, str]]) -> list[Task]:
        """Dask blames every task that a dying worker held. So try each configuration once, all alone."""
        tried: set[str] = set()
        rest = []
        for task, _ in lost:
            untried = task.methods.keys() - tried - self._failed
            for key in sorted(untried):
                for _, cause in self._round(replace(plan, fits=[], after={}, tasks=[task.only([key])])):
                    self._note_failures({key: cause})
            tried |= untried
            if left := task.methods.keys() - untried - self._failed:
                rest.append(task.only(left))
        return rest

    def _ended(self) -> list[tuple[FitTask | Task, Any]]:
        """Reduce shards until some steps end. Returns each with its result or its exception."""
        completed = self._completed
        looked = staffed = time.monotonic()
        while not completed.has_ready():
            if not self._reduction.step():
                with completed.thread_condition:
                    completed.thread_condition.wait_for(completed.has_ready, 0.2)
            if self._client.status != "running":
                raise SchedulerLostError
            if time.monotonic() - looked > 1:
                looked, self._threads = time.monotonic(), threads(running_workers(self._client))
                if self._threads:
                    staffed = looked
                    if len(self._pending) < self._threads and not completed.has_ready():
                        return []  # workers may have joined, for whom there is work to split off
                elif looked - staffed > self._timeout:
                    raise WorkError(f"The cluster has had no worker for {self._timeout:g} s. {RESUME}")
        batch = completed.next_batch(block=False)  # an error comes as a plain tuple, as from sys.exc_info
        return [(self._pending.pop(future), got[1] if type(got) is tuple else got) for future, got in batch]


def _cause(error: BaseException) -> str:
    """Why a task was lost. What would sink every other task too is raised."""
    if isinstance(error, CancelledError):
        raise SchedulerLostError
    if isinstance(error, UnfitWorkerError):
        raise WorkError(f"A worker {error} {RESUME}") from error
    if isinstance(error, StorageError):
        raise StorageError(f"{str(error).rstrip('.')}. {RESUME}") from error
    if isinstance(error, WorkError):
        raise error
    return _CRASH if isinstance(error, KilledWorker) else f"{type(error).__name__}: {error}"
