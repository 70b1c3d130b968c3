"""`fhcr-dask flows`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fhcr_dask.cli.app import GridArgument, StorageOption, app


@app.command()
def flows(
    grid: GridArgument,
    returns: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The regions that have reported so far.")
    ] = None,
    vote: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of the returns or else of the data. [default: the last]"),
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV in place of the table.")] = False,
    storage: StorageOption = None,
) -> None:
    """Show where each earlier party's voters went. These are the flows that Transfers fits."""
    from fhcr_dask.grid.expand import read_grid

    checked = read_grid(grid)  # before the heavy imports, so that a mistake is reported at once

    from fhcr_dask.api.flows import voter_flows
    from fhcr_dask.report.terminal import aligned
    from fhcr_dask.store.text import csv_bytes

    table = voter_flows(checked, returns, vote=vote, storage=storage)
    if csv:
        sys.stdout.buffer.write(csv_bytes(table.stack().rename("percent").round(2).reset_index()))
        return
    about = (
        "{data}: the percent of voters in {earlier} (rows) who chose each side or party in {vote} (columns)."
    )
    print(about.format(**table.attrs))
    rows = [[party, *(f"{percent:.0f}" for percent in row)] for party, *row in table.itertuples()]
    print(aligned([["from", *table.columns], *rows], 1))
    print(f"Fitted to the totals of {table.attrs['regions']:,} regions, which only suggest what voters did.")
