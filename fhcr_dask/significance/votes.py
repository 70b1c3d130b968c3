"""The table of a run's test votes, and which of them were held on one day."""

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.totals import true_result


def votes_table(tested: Panel) -> pd.DataFrame:
    """In time order, with any name and date. An election's national result is that of its leading party."""
    national = tested.outcome.factor * true_result(tested, "nation").value[0, 0]
    leading = pd.Series(national).fillna(-np.inf).groupby(tested.column_votes).idxmax().to_numpy()
    columns = {
        "vote": tested.votes,
        "name": getattr(tested, "vote_names", None),
        "winner": None if tested.parties is None else tested.parties[leading],
        "national": national[leading],
        "date": None if tested.dates is None else tested.dates.astype("datetime64[s]"),
    }
    return pd.DataFrame({name: column for name, column in columns.items() if column is not None})


def voting_days(tested: pd.DataFrame, every: pd.DataFrame) -> Array:
    """The first of the tested votes of each day. Without dates, or on only one day, each stands alone."""
    alone = np.arange(len(tested))
    if "date" not in tested:
        return alone
    if tested["date"].isna().any():
        # Votes are in time order, so runs as long as the longest known day keep most days together.
        firsts = alone[:: every["date"].value_counts().max()]
    else:
        firsts = np.unique(tested["date"].to_numpy(), return_index=True)[1]
    return firsts if len(firsts) > 1 else alone
