"""Running a grid from Python."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from fhcr_dask.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from fhcr_dask.core.panel import Panel
    from fhcr_dask.grid.expand import Grid
    from fhcr_dask.runner.remote import Scheduler
    from fhcr_dask.runner.submission import Submission
    from fhcr_dask.store.runs import Run


def submit(
    grid: str | Path | Grid,
    *,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    storage: str | Path | None = None,
    panel: Panel | None = None,
    task_seconds: float | None = None,
    timeout: float = 300,
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> Run:
    """Compute whatever of a grid is not yet in the storage, and return its run.

    A local cluster starts processes, so a script must call this under `if __name__ == "__main__":`.
    `scheduler` is an address, or a Dask `Client` or cluster, which is left running.
    `panel` takes the place of the grid's `[data]`. A configuration that fails is named in `Run.failures`.
    `timeout` is the seconds to wait while a cluster has no worker.
    """
    submission = _submission(grid, storage, panel, workers)

    from fhcr_dask.store.runs import check_out, draft_run

    check_out(out, submission.name, submission.storage)
    run = submission.run
    if submission.is_finished:
        return run if out is None else run.copy_to(out)

    from fhcr_dask.report.finish import finish_run

    planned = submission.plan(scheduler, workers, task_seconds) if submission.missing else None
    with submission.claimed(), draft_run() as draft:
        with submission.reduction(draft) as reduction:
            if planned:
                submission.compute(planned, reduction, scheduler, workers, progress, timeout)
            reduction.finish()
        manifest = submission.summarise(reduction, draft)
        finish_run(draft, manifest, submission.study, submission.storage)
        draft.write_manifest(manifest | {"files": draft.files.list("")})
        draft.copy_to(run.files)
        return run if out is None else draft.copy_to(out)


def plan(
    grid: str | Path,
    *,
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    storage: str | Path | None = None,
    panel: Panel | None = None,
    task_seconds: float | None = None,
) -> pd.DataFrame:
    """The tasks that `submit` would run, one a row. `attrs` holds the data's label and the run's name."""
    import pandas as pd

    submission = _submission(grid, storage, panel, workers)
    planned, by_key = submission.plan(scheduler, workers, task_seconds), submission.study.by_key
    rows = [("fit", fit.name, 0, 0, 0, 0.0) for fit in planned.fits]
    for task in planned.tasks:
        first = by_key[next(iter(task.methods))].configuration
        shared = first.bootstrap or first.method
        rows.append(("score", shared, len(task.methods), len(task.trials), task.predictions, task.seconds))
    frame = pd.DataFrame(rows, columns=["kind", "name", "configurations", "trials", "predictions", "seconds"])
    frame.attrs = {
        "data": submission.study.panel.label,
        "run": submission.name,
        "configurations": len(by_key),
    }
    return frame


def _submission(
    grid: str | Path | Grid, storage: str | Path | None, panel: Panel | None, workers: int | None
) -> Submission:
    # Each step imports only what it needs, so that a mistake in the grid is reported at once.
    from fhcr_dask.grid.expand import Grid, read_grid

    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}.")
    checked = grid if isinstance(grid, Grid) else read_grid(grid, panel is not None)

    from fhcr_dask.runner.submission import Submission
    from fhcr_dask.store.storage import Storage

    return Submission(checked, Storage(storage), panel)
