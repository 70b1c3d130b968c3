"""`fhcr-dask rules`."""

from typing import Annotated

import typer

from fhcr_dask.cli.app import GridArgument, StorageOption, app


@app.command()
def rules(
    grid: GridArgument,
    method: Annotated[
        str | None, typer.Option(help="PCT, NCLUS or TreeICA. [default: every tree in the grid]")
    ] = None,
    storage: StorageOption = None,
) -> None:
    """Print a fitted tree as one rule for each leaf.

    For PCT and NCLUS a rule gives how far its regions usually are above the mean of all regions. For TreeICA
    it gives what is added to the bootstrap. Shares are fractions.
    """
    from fhcr_dask.api.inspection import tree_rules

    frame = tree_rules(grid, method, storage=storage)
    print(f"{frame.attrs['data']}: fitted on {frame.attrs['votes']:,} training votes.")
    for label, leaves in frame.groupby("configuration", sort=False):
        print(f"\n{label}: {len(leaves):,} {'rule' if len(leaves) == 1 else 'rules'}")
        for leaf in leaves.itertuples():
            print(f"if {leaf.condition} then {leaf.value:+.4g} (n = {leaf.cases:,})")
