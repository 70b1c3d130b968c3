"""Returns of regions that the data do not have under that name."""

import pandas as pd

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import Panel
from fhcr_dask.tables.labels import hint
from fhcr_dask.tables.mergers import Successors, merged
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
    """Regions that the data hold as one are summed."""
    regions = pd.Index(panel.regions.tolist())
    heirs = {old: mergers[old] for old in rows["region"][rows["index"] < 0] if mergers.get(old) in regions}
    if not heirs:
        return rows
    is_part = rows["region"].isin([*heirs, *heirs.values()])
    parts = rows[is_part].eval("value = value * valid")
    parts["final"] = parts["final"].where(parts["valid"].notna(), 0)
    sums = merged(parts, heirs, ["value", "valid", "eligible"]).eval("value = value / valid")
    return pd.concat(
        [rows[~is_part], sums.assign(index=regions.get_indexer(sums["region"]))], ignore_index=True
    )
