"""Returns of regions that the data do not have under that name."""

import pandas as pd

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import Panel
from fhcr_dask.tables.labels import hint
from fhcr_dask.tables.mergers import Successors
from fhcr_dask.tables.returns import Returns


def matched(
    returns: Returns, panel: Panel, mergers: Successors, lists_all: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The rows with merged regions summed, and notes on them."""
    rows, notes = (
        _merged(returns.rows, panel, mergers),
        [f"{place}: {text}." for place, text in returns.notes],
    )
    if (unknown := rows["index"].to_numpy() < 0).any():
        names = panel.regions if panel.region_names is None else panel.region_names
        first, *others = rows["region"][unknown].unique()
        which = f'"{first}"' + (f" and {len(others):,} more" if others else "")
        advice = "" if lists_all else hint(first, [*panel.regions.tolist(), *names.tolist()])
        if unknown.mean() > (0.5 if lists_all else 0.999):
            raise InputError(f"{returns.name} does not fit the data, which lack {which}.{advice}")
        notes += [f"Not in the data, but counted in the totals: {which}.{advice}"] * (not lists_all)
    return rows, notes


def _merged(rows: pd.DataFrame, panel: Panel, mergers: Successors) -> pd.DataFrame:
    """Regions that the data hold as one are summed. The sum is complete once all its parts are."""
    if not mergers or (rows["index"] >= 0).all():
        return rows
    heir = pd.Index(panel.regions.tolist()).get_indexer(rows["region"].map(mergers))
    heir[rows["index"] >= 0] = -1
    if (heir < 0).all():
        return rows
    is_part = (heir >= 0) | rows["index"].isin(heir[heir >= 0])
    parts = rows.assign(
        index=rows["index"].where(heir < 0, heir),
        amount=rows["value"] * rows["valid"],
        final=rows["final"].where(rows["valid"].notna(), 0),
    )
    # An id that survives its merger comes first, so that it gives the name and the group.
    parts = parts.iloc[heir.argsort(kind="stable")].loc[is_part].groupby(["vote", "index"], sort=False)
    sums = parts[["amount", "valid", "eligible"]].sum(min_count=1)
    sums = sums.join([parts[["row", "region", "name", "group"]].first(), parts["final"].min()])
    sums["value"] = sums.pop("amount") / sums["valid"]
    return pd.concat([rows[~is_part], sums.reset_index()], ignore_index=True)
