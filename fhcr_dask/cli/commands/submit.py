"""`fhcr-dask submit`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fhcr_dask.api import submitting as api
from fhcr_dask.cli.app import GridArgument, StorageOption, app
from fhcr_dask.cli.progress import show_progress
from fhcr_dask.core.errors import InputError, WorkError

if TYPE_CHECKING:
    from fhcr_dask.store.runs import Run


@app.command()
def submit(
    grid: GridArgument,
    out: Annotated[Path | None, typer.Option(help="Also copy the run folder here.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Local workers. [default: one a core]")] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a running Dask scheduler.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and run nothing.")] = False,
    task_seconds: Annotated[
        float | None, typer.Option(min=1e-6, help="The work in a task. [default: auto]")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=0, help="Give up after so many seconds without a worker.")
    ] = 300,
    tls_ca_file: Annotated[Path | None, typer.Option(help="For TLS: the authority's certificate.")] = None,
    tls_cert: Annotated[Path | None, typer.Option(help="For TLS: this client's certificate.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="For TLS: its private key.")] = None,
    storage: StorageOption = None,
) -> None:
    """Run a grid and print its summary. Only what is not yet stored is computed."""
    options: dict[str, Any] = {
        "workers": workers,
        "scheduler": scheduler,
        "storage": storage,
        "task_seconds": task_seconds,
    }
    if dry_run:
        _print_plan(api.plan(grid, **options))
        return
    with ExitStack() as stack:
        stack.enter_context(stoppable())
        if tls_ca_file or tls_cert or tls_key:
            if not (scheduler and tls_ca_file and tls_cert):
                raise InputError("TLS needs --scheduler, --tls-ca-file and --tls-cert.")
            from fhcr_dask.runner.remote import tls

            stack.enter_context(tls(tls_ca_file, tls_cert, tls_key))
        progress = stack.enter_context(show_progress())
        run = api.submit(grid, out=out, timeout=timeout, progress=progress, **options)
    print_run(run)


@contextmanager
def stoppable() -> Iterator[None]:
    """Ctrl-C and SIGTERM both unwind the work, and say how to go on."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. Finished work is kept: submit the grid again to resume.", file=sys.stderr)
        raise typer.Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, before)


def print_run(run: "Run") -> None:
    from fhcr_dask.report.terminal import summary_tables

    print(*summary_tables(run), sep="\n\n")
    print(f"\nRun folder: {run.location}", file=sys.stderr)
    if failures := run.failures:
        causes = "".join(f"\n  {label}: {cause}" for label, cause in failures.items())
        raise WorkError(f"{len(failures)} of the configurations failed, and have no figures:{causes}")


def _print_plan(plan: Any) -> None:
    from fhcr_dask.report.terminal import aligned

    print(
        f"Run {plan.attrs['run']} on {plan.attrs['data']}: {plan.attrs['configurations']:,} configurations."
    )
    if plan.empty:
        print("Every score is already stored.")
        return
    steps = plan.groupby(["kind", "name"], sort=False)["predictions"].agg(["size", "sum"])
    rows = [[*step, f"{tasks:,}", f"{total:,}" if total else ""] for step, tasks, total in steps.itertuples()]
    print(aligned([["step", "of, or sharing", "tasks", "predictions"], *rows], 2))
    print(f"{len(plan):,} tasks, {plan['predictions'].sum():,} predictions to compute.")
