"""The summary's columns of uncertainty."""

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.significance.metrics import is_ranked
from fhcr_dask.significance.paired import Figures
from fhcr_dask.significance.results import Design, RunResults


def metrics_of(summary: pd.DataFrame) -> list[str]:
    names = list(summary.columns)
    return names[names.index("n_known") + 1 : names.index("trials")]


def with_uncertainty(results: RunResults) -> pd.DataFrame:
    """Add `_low` and `_high` for each metric, and `_tied`: cannot be told from the best of its column."""
    summary, columns = results.summary, dict[str, Array]()
    places = summary.groupby("block", sort=False).indices
    for metric in metrics_of(summary):
        values, needed = summary[metric].to_numpy(), summary[["configuration", "n_known", "trials", metric]]
        low, high = np.full((2, len(summary)), np.nan)
        tied = np.zeros(len(summary), bool)
        for block in results.blocks:
            rows = places[block["name"]]
            if len(rows := rows[np.isfinite(values[rows])]):
                figures = Figures([results], needed.iloc[rows], metric, Design.of(block))
                low[rows], high[rows] = figures.limits(values[rows], figures.estimate())
                if is_ranked(metric):
                    tied[rows] = figures.against(*figures.best(values[rows]))["tied"]
        columns |= {f"{metric}_low": low, f"{metric}_high": high}
        if is_ranked(metric):
            columns[f"{metric}_tied"] = tied
    return pd.concat([summary.drop(columns=[*columns], errors="ignore"), pd.DataFrame(columns)], axis=1)
