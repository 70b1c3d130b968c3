"""`fhcr-dask k8s`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fhcr_dask import __version__
from fhcr_dask.cli.app import GridArgument, StorageOption, app
from fhcr_dask.cli.commands.submit import print_run, stoppable
from fhcr_dask.cli.progress import show_progress
from fhcr_dask.core.errors import InputError

if TYPE_CHECKING:
    from fhcr_dask.kube.manifests import JobOptions

k8s = typer.Typer(help="Run a grid on Kubernetes, with the Dask operator.", no_args_is_help=True)
app.add_typer(k8s, name="k8s")

Image = Annotated[str, typer.Option(help="An image built from k8s/Dockerfile.")]
Workers = Annotated[int, typer.Option(min=1, help="Worker Pods.")]
Cpus = Annotated[int, typer.Option(min=1, help="The CPUs of a worker Pod; it runs a process on each.")]
Memory = Annotated[str | None, typer.Option(help="The memory of a worker Pod. [default: 3Gi a CPU]")]
RunnerMemory = Annotated[str, typer.Option(help="The memory of the Pod that plans and summarises.")]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="[default: that of the context]")]
Secret = Annotated[str, typer.Option(help="For storage on S3: the Secret with the AWS_... variables.")]
Volume = Annotated[str, typer.Option(help="For storage in a folder: the claim of the volume that it is.")]
ServiceAccount = Annotated[str | None, typer.Option(help="The Pods' account, as for workload identity.")]
PullSecret = Annotated[str | None, typer.Option(help="For a private registry: the Secret that opens it.")]
PullPolicy = Annotated[str, typer.Option(help="IfNotPresent or Never, for an image loaded onto the nodes.")]
Timeout = Annotated[float, typer.Option(min=0, help="Give up after so many seconds without running Pods.")]


def _options(command: typer.Context) -> "JobOptions":
    from dataclasses import fields

    from fhcr_dask.grid.expand import read_grid

    read_grid(command.params["grid"])  # a mistake in it is reported before the slow imports

    from fhcr_dask.kube.manifests import JobOptions

    return JobOptions(**{field.name: command.params[field.name] for field in fields(JobOptions)})


@k8s.command()
def render(
    command: typer.Context,
    grid: GridArgument,
    image: Image = f"fhcr-dask:{__version__}",
    workers: Workers = 2,
    cpus: Cpus = 1,
    memory: Memory = None,
    runner_memory: RunnerMemory = "2Gi",
    namespace: Namespace = None,
    secret: Secret = "fhcr-s3",
    volume: Volume = "fhcr-storage",
    service_account: ServiceAccount = None,
    pull_secret: PullSecret = None,
    pull_policy: PullPolicy = "Always",
    timeout: Timeout = 600,
    storage: StorageOption = None,
) -> None:
    """Print the job's manifests. To create them yourself, first run `k8s upload`."""
    options = _options(command)

    from fhcr_dask.kube.job import render_job

    print(render_job(grid, options, storage), end="")


@k8s.command()
def upload(grid: GridArgument, storage: StorageOption = None) -> None:
    """Put the grid, its data and its plug-ins into the storage, and print the name of its run."""
    from fhcr_dask.kube.upload import upload_grid

    print(upload_grid(grid, storage))


@k8s.command()
def submit(
    command: typer.Context,
    grid: GridArgument,
    image: Image,
    workers: Workers = 2,
    cpus: Cpus = 1,
    memory: Memory = None,
    runner_memory: RunnerMemory = "2Gi",
    namespace: Namespace = None,
    secret: Secret = "fhcr-s3",
    volume: Volume = "fhcr-storage",
    service_account: ServiceAccount = None,
    pull_secret: PullSecret = None,
    pull_policy: PullPolicy = "Always",
    timeout: Timeout = 600,
    context: Annotated[str | None, typer.Option(help="The context of kubectl to use.")] = None,
    detach: Annotated[
        bool, typer.Option("--detach", help="Start the job, and print its run's name.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="Also copy the run folder here.")] = None,
    storage: StorageOption = None,
) -> None:
    """Upload a grid, run it as a DaskJob, print its summary and remove the job."""
    if detach and out:
        raise InputError("--out needs the result, and --detach does not wait for it. Use one of them.")
    with stoppable(), show_progress() as progress:
        options = _options(command)

        from fhcr_dask.kube.job import submit_job

        run = submit_job(
            grid, options, storage=storage, out=out, context=context, detach=detach, progress=progress
        )
    if detach:
        print(name := run.manifest["name"])
        print(f"Follow it with: fhcr-dask status {name}", file=sys.stderr)
    else:
        print_run(run)


@k8s.command(hidden=True)
def run(
    name: Annotated[str, typer.Argument(envvar="FHCR_RUN")],
    scheduler: Annotated[str, typer.Option(envvar="DASK_SCHEDULER_ADDRESS")],
    workers: Annotated[int | None, typer.Option(envvar="FHCR_WORKERS")] = None,
    timeout: Annotated[float, typer.Option(envvar="FHCR_TIMEOUT")] = 600,
    storage: StorageOption = None,
) -> None:
    """The command of the job's runner."""
    from fhcr_dask.kube.upload import run_upload

    with stoppable(), show_progress() as progress:
        finished = run_upload(name, scheduler, storage, workers, timeout, progress)
    print_run(finished)
