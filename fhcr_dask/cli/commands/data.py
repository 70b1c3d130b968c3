"""`fhcr-dask data`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fhcr_dask.cli.app import GridArgument, StorageOption, app
from fhcr_dask.core.registry import built_in

if TYPE_CHECKING:
    from fhcr_dask.core.panel import Panel

data = typer.Typer(help="Fetch, import and check data sets.", no_args_is_help=True)
app.add_typer(data, name="data")


def _names(kind: str) -> str:
    return ", ".join(built_in()[kind])


@data.command()
def fetch(
    name: Annotated[str, typer.Argument(help=f"A public data set: {_names('downloads')}.")],
    source: Annotated[Path | None, typer.Option("--from", help="A local copy of its archive.")] = None,
    storage: StorageOption = None,
) -> None:
    """Download a public data set, check its SHA-256 and store it."""
    from fhcr_dask.sources import load

    _announce(load.fetch(name, source, storage))


@data.command(
    "import", epilog="\n\n".join(f"{entry.name}: {entry.about}" for entry in built_in()["formats"].values())
)
def import_(
    format: Annotated[str, typer.Argument(metavar="FORMAT", help=f"One of {_names('formats')}.")],
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="The publisher's files, or folders of them.")
    ],
    name: Annotated[str, typer.Option(help="The name to store it under, for a grid's data.source.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace another data set of that name.")
    ] = False,
    storage: StorageOption = None,
) -> None:
    """Build a data set from a publisher's own files and store it."""
    from fhcr_dask.sources.importing import import_data

    _announce(import_data(format, paths, name, storage, overwrite=overwrite))


@data.command()
def check(grid: GridArgument, storage: StorageOption = None) -> None:
    """Read a grid's data and describe them: shape, gaps, each vote's result, and rows set aside."""
    from fhcr_dask.grid.schema import read_grid_file

    spec = read_grid_file(grid).data

    from fhcr_dask.sources.check import check_data
    from fhcr_dask.store.storage import Storage

    for item, description in check_data(spec, grid.parent, Storage(storage)).to_numpy():
        print(f"{item:18}{description}")


def _announce(panel: "Panel") -> None:
    print(
        f"Stored {panel.label}: {panel.n_regions:,} regions x {panel.n_votes:,} votes. Data: {panel.credit}."
    )
