"""`fhcr-dask storage`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from fhcr_dask.cli.app import StorageOption, app

if TYPE_CHECKING:
    import pandas as pd

space = typer.Typer(help="Show and free the space that the storage takes.", no_args_is_help=True)
app.add_typer(space, name="storage")


@space.command()
def show(storage: StorageOption = None) -> None:
    """Show the size of each kind of file, and how much of it `storage clean` would free."""
    from fhcr_dask.store.cleaning import storage_usage

    _print(storage_usage(storage), "freeable")


@space.command()
def clean(
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]...", help="Runs to remove first.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be freed.")] = False,
    storage: StorageOption = None,
) -> None:
    """Remove the scores, models and uploads that no run needs. Data sets are never removed."""
    from fhcr_dask.store.cleaning import clean_storage

    _print(clean_storage(runs or (), storage=storage, dry_run=dry_run), "freeable" if dry_run else "freed")


def _print(usage: "pd.DataFrame", title: str) -> None:
    from rich.filesize import decimal

    from fhcr_dask.report.terminal import aligned

    kinds = usage.set_index("kind")[["files", "bytes", "freeable_bytes"]]
    rows: list[Any] = [*kinds.itertuples(), ("all", *kinds.sum())]
    body = [[kind, f"{files:,}", decimal(size), decimal(free)] for kind, files, size, free in rows]
    print(f"Storage: {usage.attrs['location']}\n{aligned([['kind', 'files', 'size', title], *body], 1)}")
