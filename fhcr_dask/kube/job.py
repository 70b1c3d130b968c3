"""Running a grid as a job, from its upload to its result."""

import logging
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from fhcr_dask.core.errors import WorkError
from fhcr_dask.grid.expand import read_grid
from fhcr_dask.kube.kubectl import Kubectl
from fhcr_dask.kube.lifecycle import KubeJob, LostSightError
from fhcr_dask.kube.manifests import JobOptions, Manifest, as_yaml, job_manifests, job_name
from fhcr_dask.kube.upload import upload
from fhcr_dask.runner.manifest import run_name
from fhcr_dask.runner.reference import read_reference
from fhcr_dask.runner.study import Study
from fhcr_dask.runner.submission import Submission
from fhcr_dask.sources.load import load_panel
from fhcr_dask.store.claims import live_claims
from fhcr_dask.store.runs import Run, check_out
from fhcr_dask.store.storage import Storage, StorageError

Progress = Callable[[float, float], None]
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
    progress: Progress = lambda done, total: None,
) -> Run:
    """Run a grid on Kubernetes, and remove the job however it ends. With `detach`, only start it."""
    checked, kubectl = read_grid(grid), Kubectl(options.namespace, context)
    submission = Submission(checked, Storage(storage))
    check_out(out, submission.name, submission.storage)
    run = submission.run
    if not submission.is_finished:
        name = job_name(submission.name)
        manifests = job_manifests(name, submission.name, submission.storage, options)
        kubectl("create", "--filename=-", "--dry-run=server", content=manifests[-1])  # before any upload
        upload(submission)
        before = run.manifest
        ending = _run(KubeJob(kubectl, name), manifests, submission, options.timeout, detach, progress)
        if detach:
            return run
        try:
            after = run.manifest
        except StorageError as error:
            raise StorageError(
                f"The job {name} has ended, but this machine cannot read its result: {error}. "
                "Submit the grid again to fetch it."
            ) from error
        if not run.is_whole and (after == before or after["status"] != "failed"):
            raise WorkError(f"The job {name} failed: {ending}")
        progress(1, 1)
    return run if out is None else run.copy_to(out)


def _run(
    job: KubeJob,
    manifests: list[Manifest],
    submission: Submission,
    timeout: float,
    detach: bool,
    progress: Progress,
) -> str:
    """Returns the runner's last words."""
    is_left = False
    try:
        job.create(*manifests)
        _log.warning("Created the DaskJob %s for the run %s.", job.name, submission.name)
        if detach:
            job.leave()
            is_left = True
            return ""
        return job.follow(timeout, _Onlooker(submission, progress).look)
    except LostSightError:
        is_left = True
        raise
    finally:
        if not is_left:
            job.remove()


class _Onlooker:
    """Passes on what the runner writes into its claim. The job does not depend on it."""

    def __init__(self, submission: Submission, progress: Progress) -> None:
        self._storage, self._run, self._progress = submission.storage.waiting(0), submission.name, progress
        self._say = cache(partial(_log.warning, "%s"))  # each thing once

    def look(self) -> None:
        try:
            claims = [claim for claim in live_claims(self._storage).values() if claim["run"] == self._run]
        except StorageError:
            self._say("The job runs on, but this machine cannot read its progress from the storage.")
            return
        for claim in claims:
            for label, cause in claim.get("failures", {}).items():
                self._say(f"{label} failed: {cause}")
        if claims and (share := max(claim["done"] for claim in claims)) < 1:
            self._progress(share, 1)
