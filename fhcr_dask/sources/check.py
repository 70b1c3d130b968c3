"""What was read: the shape, the gaps, the ranges, and all that was set aside."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.plurals import counted
from fhcr_dask.core.turnout import sizes
from fhcr_dask.sources.load import load_source, read_files
from fhcr_dask.store.storage import Storage
from fhcr_dask.tables.spec import DataSpec
from fhcr_dask.tables.table import Note

_SHOWN = 12


def check_data(spec: DataSpec, folder: Path, storage: Storage) -> pd.DataFrame:
    """Read the data that a grid names, and describe them."""
    if spec.source:
        return describe_panel(load_source(spec.source, storage))
    return describe_panel(*read_files(spec, folder))


def describe_panel(panel: Panel, notes: Sequence[Note] = ()) -> pd.DataFrame:
    """One row for each `item`, with a `description`. Items that the data lack say "none"."""
    rows = [
        *_shape(panel),
        *_values(panel),
        *_inputs(panel),
        *_results(panel),
        *(("note", f"{place}: {text}") for place, text in notes),
    ]
    return pd.DataFrame(rows, columns=["item", "description"])


def _shape(panel: Panel) -> Iterator[tuple[str, str]]:
    yield "data", panel.label
    if panel.credit:
        yield "credit", panel.credit
    yield "regions", f"{panel.n_regions:,}: {_ends(panel.regions)}"
    if not panel.n_votes:
        yield "votes", "none; forecasts rest on the regions' features"
        return
    yield "votes", f"{panel.n_votes:,}: {_ends(panel.votes)}"
    if panel.parties is not None:
        yield "parties", _listed(list(dict.fromkeys(panel.parties.tolist())))
    if panel.predecessors is not None:
        yield "predecessors", ", ".join(f"{party} from {earlier}" for party, earlier in panel.predecessors)
    if panel.dates is None:
        yield "dates", "none; the votes are in the order listed"
    else:
        yield "dates", f"{panel.dates[0]} to {panel.dates[-1]}, {len(np.unique(panel.dates)):,} days"


def _values(panel: Panel) -> Iterator[tuple[str, str]]:
    if not panel.n_votes:
        return
    missing = ~panel.present
    gaps = f"{missing.sum():,} of {missing.size:,} cells ({missing.mean():.1%})"
    if missing.any():
        worst = int(missing.sum(1).argmax())
        gaps += (
            f", in {counted(missing.any(1).sum(), 'region')} and {counted(missing.any(0).sum(), 'vote')}; "
            f'most in region "{panel.regions[worst]}" ({missing[worst].sum():,})'
        )
    yield "missing", gaps
    factor, unit = panel.outcome.factor, " percent" * panel.outcome.is_bounded
    yield "values", f"{_range(panel.values, factor)}{unit}, mean {factor * np.nanmean(panel.values):.6g}"
    yield "official results", "none" if panel.official is None else _range(panel.official, factor) + unit
    yield "valid votes", _range(panel.valid)
    yield "eligible voters", _range(panel.eligible)
    if (
        panel.valid is not None
        and panel.eligible is not None
        and (over := (panel.valid > panel.eligible).sum())
    ):
        yield "note", f"{over:,} cells have more valid votes than eligible voters"


def _inputs(panel: Panel) -> Iterator[tuple[str, str]]:
    yield "weights", _range(panel.weights)
    yield "groups", _listed(panel.group_names.tolist())
    extent = None if panel.coordinates is None else np.ptp(panel.coordinates, axis=0)
    yield "coordinates", "none" if extent is None else f"{extent[0]:,.0f} km by {extent[1]:,.0f} km"
    yield "region features", _features(panel.region_feature_names, panel.region_features)
    yield "vote features", _features(panel.vote_feature_names, panel.vote_features)
    recorded = 0 if panel.arrivals is None else np.isfinite(panel.arrivals).any(0).sum()
    yield "arrivals", f"recorded for {counted(recorded, 'vote')}" if recorded else "none"
    edges = panel.edges
    yield (
        "edges",
        f"{edges.degree.sum():,}; {(edges.degree == 0).sum():,} regions have none" if edges else "none",
    )


def _results(panel: Panel) -> Iterator[tuple[str, str]]:
    """Each vote's total votes and weighted result, to hold against the official ones."""
    present, factor, unit = panel.present, panel.outcome.factor, "%" * panel.outcome.is_bounded
    for place, vote in enumerate(panel.votes):
        if panel.valid is not None:
            weight = np.where(present[:, place], panel.valid[:, place], 0)
        else:
            weight = present[:, place] * sizes(panel.select(np.array([place])))
        columns = np.flatnonzero(panel.column_votes == place)
        amounts = weight @ np.nan_to_num(panel.values[:, columns])
        results = factor * amounts / weight.sum()
        cast = "" if panel.valid is None else f"{weight.sum():,.0f} votes in "
        head = f'"{vote}": {cast}{counted(present[:, place].sum(), "region")}'
        if panel.parties is None:
            official = np.nan if panel.official is None else factor * panel.official[place]
            yield (
                "result",
                f"{head}, {results[0]:.2f}{unit}"
                + f" (official: {official:.2f}{unit})" * (not np.isnan(official)),
            )
            continue
        yield "result", head
        for party in np.argsort(-amounts, kind="stable"):
            count = "" if panel.valid is None else f"{amounts[party]:,.0f} votes, "
            stands = np.isfinite(panel.values[:, columns[party]]).sum()
            yield "", f"  {panel.parties[columns[party]]}: {count}{results[party]:.2f}%, stands in {stands:,}"


def _ends(labels: Array) -> str:
    return " to ".join(dict.fromkeys(f'"{label[:50]}"' for label in labels[[0, -1]]))


def _range(values: Array | None, factor: int = 1) -> str:
    if values is None:
        return "none"
    return f"{factor * np.nanmin(values):,.7g} to {factor * np.nanmax(values):,.7g}"


def _features(names: Sequence[str], features: Array) -> str:
    if not names:
        return "none"
    constant = np.ptp(features, axis=0) == 0
    return _listed([name + " (constant)" * bool(flat) for name, flat in zip(names, constant, strict=True)])


def _listed(names: Sequence[str]) -> str:
    return (
        f"{len(names):,}: {', '.join(names[:_SHOWN])}{', ...' * (len(names) > _SHOWN)}" if names else "none"
    )
