"""One grid's way from its data to its run folder."""

import logging
import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fhcr_dask.core.panel import Panel
from fhcr_dask.grid.expand import Grid
from fhcr_dask.runner.manifest import describe, needs, panel_path, run_name, upload_folder
from fhcr_dask.runner.plan import Plan, make_plan, missing_trials
from fhcr_dask.runner.reduce import Reduction
from fhcr_dask.runner.reference import read_reference, with_reference
from fhcr_dask.runner.study import Study
from fhcr_dask.sources.load import load_panel
from fhcr_dask.store.claims import Claim
from fhcr_dask.store.keys import digest
from fhcr_dask.store.panels import write_panel
from fhcr_dask.store.runs import SCORES, Run, stored_run
from fhcr_dask.store.storage import Storage

if TYPE_CHECKING:
    from fhcr_dask.runner.execute import Progress
    from fhcr_dask.runner.remote import Scheduler
    from fhcr_dask.runner.worker import Job

_log = logging.getLogger(__name__)


class Submission:
    """Building one checks all input and finds what is still to do. It starts no work."""

    def __init__(self, grid: Grid, storage: Storage, panel: Panel | None = None) -> None:
        self._began = time.perf_counter()
        self.storage, self._reference = storage, read_reference(grid)
        self.study = Study(grid, panel or load_panel(grid.file.data, grid.folder, storage))
        self.name = run_name(self.study, self._reference)
        self.run = stored_run(storage, self.name)
        self.missing = missing_trials(self.study, storage)
        self._notes: dict[str, Any] = {"tasks": 0, "predictions_computed": 0}
        self._failures: dict[str, str] = {}
        self._claim: Claim | None = None

    @property
    def is_finished(self) -> bool:
        return not self.missing and self.run.is_whole

    @contextmanager
    def claimed(self) -> Iterator[Claim]:
        """While it lasts, `status` shows the run as running, and `storage clean` leaves its files alone."""
        if self._claim is not None:
            yield self._claim
            return
        try:
            with Claim(self.storage, self.name, needs(self.study, self.name)) as self._claim:
                yield self._claim
        finally:
            self._claim = None

    def announce(self, status: str) -> None:
        """Give the run a first manifest. An outcome stays: another submission may be reading it."""
        earlier = self.run.sound_manifest()
        if earlier is None or earlier["status"] not in ("finished", "failed"):
            self.run.write_manifest(describe(self.study, self.name) | {"status": status})

    def publish_data(self) -> None:
        write_panel(self.storage, panel_path(self.study.data_hash), self.study.panel)

    def plan(
        self, scheduler: "Scheduler | None", workers: int | None, task_seconds: float | None = None
    ) -> Plan:
        from fhcr_dask.runner.cluster import local_memory, local_workers

        plan = make_plan(self.study, self.missing, local_workers(workers), task_seconds)
        if scheduler is None:
            plan.check_memory(local_memory(local_workers(workers)))
        return plan

    def compute(
        self,
        plan: Plan,
        reduction: Reduction,
        scheduler: "Scheduler | None",
        workers: int | None,
        progress: "Progress",
        timeout: float = 300,
    ) -> None:
        """`timeout` is the seconds for which the cluster may be without a worker."""
        from fhcr_dask.runner.cluster import local_client, local_workers
        from fhcr_dask.runner.execute import Execution
        from fhcr_dask.runner.remote import check_cluster, remote_client

        study = self.study
        digests = {
            key: digest(study.by_key[key].configuration.model) for key in {key for key, _ in self.missing}
        }
        with self.claimed() as claim:
            job = self.job(claim)

            def report(done: float, total: float) -> None:
                claim.done = done / total
                progress(done, total)

            def fail(key: str, cause: str) -> None:
                label = study.by_key[key].configuration.label
                self._failures[key], claim.failures = cause, claim.failures | {label: cause}
                _log.warning("%s failed: %s", label, cause)

            connection = (
                local_client(local_workers(workers)) if scheduler is None else remote_client(scheduler)
            )
            with connection as client:
                if scheduler is not None:
                    threads = check_cluster(client, job, plan, digests, timeout)
                    if workers is None and threads > plan.workers:
                        plan = make_plan(study, self.missing, threads, plan.task_seconds)
                self.announce("running")
                self.publish_data()
                reduction.add_stored()
                Execution(client, job, digests, reduction, report, fail, timeout).run(plan)
        predictions = sum(task.predictions for task in plan.tasks)
        self._notes = {"tasks": len(plan.fits) + len(plan.tasks), "predictions_computed": predictions}

    def job(self, claim: Claim) -> "Job":
        """Plug-ins go through the storage: a notebook's may refer to more data than a task should carry."""
        from fhcr_dask.runner.worker import Job, package_hash, plugins_name

        plugins = None
        if self.study.grid.catalog.plugins:
            content = pickle.dumps(self.study.grid.catalog.plugins)
            self.storage.write(plugins := f"{upload_folder(self.name)}/{plugins_name(content)}", content)
        seats = tuple(
            (vote, law.model_dump_json(exclude_unset=True)) for vote, law in self.study.seats.items()
        )
        data = panel_path(self.study.data_hash)
        return Job(self.storage.location, claim.path, data, plugins, package_hash(), seats)

    def reduction(self, draft: Run) -> Reduction:
        return Reduction(self.study, self.storage, Path(draft.location, SCORES))

    def summarise(self, reduction: Reduction, draft: Run) -> dict[str, Any]:
        """Write the run's tables into a local folder. Returns its manifest, for the caller to write last."""
        summary: pd.DataFrame = reduction.summary()
        if self._reference is not None:
            summary = with_reference(summary, self._reference, self.study.grid)
        draft.write_table("summary", summary)
        if self.study.panel.groups is not None:
            draft.write_table("groups", reduction.groups())
        manifest = describe(self.study, self.name)
        for key, timing in reduction.timings().items():
            manifest["configurations"][key] |= timing
        failures = self._named_failures(summary)
        timings = {"seconds": round(time.perf_counter() - self._began, 2), **self._notes}
        return manifest | {
            "status": "failed" if failures else "finished",
            "failures": failures,
            "timings": timings,
        }

    def _named_failures(self, summary: pd.DataFrame) -> dict[str, str]:
        trials = {block.name: block.trials for block in self.study.blocks}
        failures = {}
        for row in summary[summary["rmse"].isna()].itertuples():
            unexplained = (
                "it predicted a value that is not a number."
                if row.trials == trials[row.block]
                else "some of its scores have left the storage. Submit the grid again."
            )
            label = self.study.by_key[row.configuration].configuration.label
            failures[label] = self._failures.get(row.configuration, unexplained)
        return failures
