"""`fhcr-dask init`."""

from pathlib import Path
from typing import Annotated

import typer

from fhcr_dask.api import starter
from fhcr_dask.cli.app import app


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="Where to write.")] = Path(),
    jobs: Annotated[bool, typer.Option("--jobs", help="Also write the shipped grids into jobs/.")] = False,
) -> None:
    """Write commented grids for referendums and an election that run as they are. No file is overwritten."""
    for path in starter.init(folder, jobs=jobs):
        print(f"Wrote {path}")
