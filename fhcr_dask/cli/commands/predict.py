"""`fhcr-dask predict`."""

from __future__ import annotations

import datetime as dt
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fhcr_dask.cli.app import GridArgument, StorageOption, app
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.registry import built_in

if TYPE_CHECKING:
    from fhcr_dask.live.forecaster import Forecaster

MethodOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A method, or a configuration of the grid. [default: Best]")
]
RuleOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help=f"One of {', '.join(built_in()['rules'])}. [default: the grid's]"),
]
BeforeOption = Annotated[
    dt.datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DAY", help="Train on earlier days only.")
]


@app.command()
def predict(
    grid: GridArgument,
    returns: Annotated[Path, typer.Option(metavar="FILE", help="The regions that have reported so far.")],
    method: MethodOption = None,
    rule: RuleOption = None,
    before: BeforeOption = None,
    regions: Annotated[bool, typer.Option("--regions", help="List every region in the table.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV in place of the table.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write .json, .csv or .parquet.")
    ] = None,
    storage: StorageOption = None,
) -> None:
    """Forecast a vote from the returns so far. The model is fitted once, and kept."""
    if json and csv:
        raise InputError("Give --json or --csv, not both.")
    forecaster = forecaster_of(grid, method, rule, before, storage)

    from fhcr_dask.live.forecast import check_target
    from fhcr_dask.live.text import forecast_text
    from fhcr_dask.store.text import csv_bytes

    if out is not None:
        check_target(out)
    forecast = forecaster.update(returns, afresh=True)
    for note in forecast.notes:
        print(note, file=sys.stderr)
    if out is not None:
        forecast.save(out)
    if csv:
        sys.stdout.buffer.write(csv_bytes(forecast.table()))
    else:
        print(forecast.to_json() if json else forecast_text(forecast.records(), regions))


def forecaster_of(
    grid: Path, method: str | None, rule: str | None, before: dt.datetime | None, storage: str | None
) -> Forecaster:
    from fhcr_dask.grid.expand import read_grid

    checked = read_grid(grid)  # before the heavy imports, so that a mistake is reported at once

    from fhcr_dask.live.forecaster import Forecaster

    day = before.date() if before else None
    return Forecaster.from_grid(checked, method, rule=rule, before=day, storage=storage)
