"""Reference figures, such as a paper's, set beside ours."""

import pandas as pd

from fhcr_dask.core.errors import InputError
from fhcr_dask.grid.expand import Grid

_KEYS = ["method", "links", "n_known"]
_TYPES = {"method": str, "links": str, "metric": str, "n_known": int, "value": float}


def read_reference(grid: Grid) -> pd.DataFrame | None:
    if grid.file.reference is None:
        return None
    path = grid.folder / grid.file.reference
    try:
        figures = pd.read_csv(
            path, usecols=list(_TYPES), dtype=_TYPES, keep_default_na=False
        ).drop_duplicates()
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} must be a CSV file with the columns {', '.join(_TYPES)}: {error}"
        ) from error
    for row in figures[figures.duplicated([*_KEYS, "metric"])].itertuples():
        raise InputError(
            f"{path}, row {row.Index + 2}: a second {row.metric} for {row.method} at {row.n_known}."
        )
    return figures


def with_reference(summary: pd.DataFrame, figures: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    """Add a column `reference_<metric>`, filled in the blocks that show that metric."""
    for metric, some in figures.groupby("metric", sort=False):
        shown = summary["block"].isin([block.name for block, _ in grid.blocks if metric in block.show])
        values = summary[_KEYS].merge(some, on=_KEYS, how="left")["value"]
        summary = summary.assign(**{f"reference_{metric}": values.where(shown)})
    return summary
