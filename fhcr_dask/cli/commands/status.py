"""`fhcr-dask status`."""

from typing import Annotated

import typer

from fhcr_dask.cli.app import StorageOption, app


@app.command()
def status(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run's name, folder or URL. [default: list all]")
    ] = None,
    storage: StorageOption = None,
) -> None:
    """List the runs, or show how far one has come."""
    from fhcr_dask.report.terminal import MOST_ROWS, aligned
    from fhcr_dask.runner import status as runs

    if run is None:
        listed = runs.list_runs(storage)
        print(
            aligned([list(listed), *listed.to_numpy().tolist()], 4) if len(listed) else "There are no runs."
        )
        return
    table = runs.status(run, storage)
    about, done, wanted = table.attrs, table["done"].sum(), table["wanted"].sum()
    print(f"Run {about['name']}: {about['state']}. Started {about['started']} on {about['data']}.")
    print(
        f"{done:,} of {wanted:,} cells (configurations x N_k x trials) are stored: {100 * done // wanted}%."
    )
    behind = table[table["done"] < table["wanted"]].astype(str)
    if len(behind):
        print(f"\n{aligned([list(behind), *behind.head(MOST_ROWS).to_numpy().tolist()], 4)}")
    if len(behind) > MOST_ROWS:
        print(f"and {len(behind) - MOST_ROWS:,} more")
    for label, cause in about["failures"].items():
        print(f"Failed: {label}: {cause}")
    if about["state"] in ("stopped", "failed"):
        print("Submit the grid again to compute what is missing.")
    print(f"Run folder: {about['location']}")
