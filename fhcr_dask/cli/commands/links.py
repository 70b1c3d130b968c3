"""`fhcr-dask links`."""

import math
from typing import Annotated

import typer

from fhcr_dask.cli.app import GridArgument, StorageOption, app


@app.command()
def links(
    grid: GridArgument,
    names: Annotated[
        list[str] | None, typer.Option("--links", help="A link set; repeatable. [default: the grid's]")
    ] = None,
    storage: StorageOption = None,
) -> None:
    """Show whether link sets carry signal. It gives Moran's I and Geary's C on the training votes."""
    from fhcr_dask.api.inspection import link_autocorrelation

    frame = link_autocorrelation(grid, names or (), storage=storage)

    from fhcr_dask.report.terminal import aligned

    rows = [
        [name, f"{edges:,}", f"{isolated:,}", *("-" if math.isnan(x) else f"{x:.3f}" for x in statistics)]
        for name, edges, isolated, *statistics in frame.itertuples(index=False)
    ]
    print(f"{frame.attrs['data']}: means over {frame.attrs['votes']:,} training votes.")
    print(
        aligned([["links", "edges", "isolated", "Moran I", "Geary C", "held-out I", "held-out C"], *rows], 1)
    )
    print(f"Held out: the last {frame.attrs['held_out']} of them, with links chosen on the others.")
    print("Links with no signal have a held-out I near 0 and C near 1. Higher I and lower C are better.")
