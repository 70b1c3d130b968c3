"""`fhcr-dask report`."""

from pathlib import Path
from typing import Annotated

import typer

from fhcr_dask.cli.app import StorageOption, app
from fhcr_dask.core.errors import InputError


@app.command()
def report(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's folder, or its name in the storage.")],
    export: Annotated[
        Path | None, typer.Option(help="Write the report here instead, with each figure and table as files.")
    ] = None,
    format: Annotated[
        list[str] | None, typer.Option(help="Export only these, of svg, pdf, csv, md and tex. [default: all]")
    ] = None,
    storage: StorageOption = None,
) -> None:
    """Write a run's report.html, or export its figures and tables."""
    if format and export is None:
        raise InputError("--format chooses among the exports. Name their folder with --export.")

    from fhcr_dask.report.export import FORMATS, write_report

    formats = [name.strip().lower() for names in format or FORMATS for name in names.split(",")]
    print(*write_report(run, export=export, formats=formats, storage=storage)["path"], sep="\n")
