"""The section on whether intervals hold the truth as often as they say."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fhcr_dask.report import charts
from fhcr_dask.report.blocks import metric_figure
from fhcr_dask.report.exhibits import Figure, FigureTable, Group, Section, TableCell
from fhcr_dask.report.findings import Standings
from fhcr_dask.report.layout import Layout
from fhcr_dask.report.words import stages

_LEVELS, _STATED = (50, 70, 90), 90
# By the prefix of their metrics
_PLACES = {"": "Regions", "national_": "The national result", "group_": "Groups", "seat_": "Seats"}
_VAGUE = 30  # an interval of coverage that is this wide decides nothing


def calibration(found: list[Standings]) -> Section:
    standings = next((each for each in found if each.league.has("coverage_90")), None)
    if standings is None:
        return Section("Calibration", "No method in this run gives intervals. Best and Conformal do.")
    layout = Layout.of(standings.results, standings.league.rows.dropna(subset="coverage_90"))
    prefixes = [prefix for prefix in _PLACES if standings.league.has(f"{prefix}coverage_90")]
    held = pd.concat([_held(standings, layout, prefix) for prefix in prefixes])
    held = held.sort_values("place", kind="stable").drop(columns="place")
    figures = [figure for prefix in prefixes for figure in _figures(standings, layout, prefix)]
    own = held[held["method"] == held["method"].iloc[0]]
    findings = "; ".join(f"{row.of.lower()} {row.held_90:.1f}%, {row.conclusion}" for row in own.itertuples())
    group = Group(
        [*figures, _table(standings, held)],
        headline=f"The 90% intervals of {own['method'].iloc[0]} held: {findings}.",
        text=_weak_stages(layout),
    )
    about = "How often a method's intervals held the truth. Below the dashes, they are too narrow."
    return Section("Calibration", about, [group])


def _held(standings: Standings, layout: Layout, prefix: str) -> pd.DataFrame:
    """Each configuration's coverage over all N_k. `place` is its rank on RMSE."""
    figures = standings.league.figures(f"{prefix}coverage_90")
    lines = pd.Index(layout.heads["configuration"]).get_indexer(pd.Index(figures.rows["configuration"]))
    lines, estimate = figures.pooled(np.flatnonzero(lines >= 0), lines[lines >= 0])
    low, high = figures.limits(estimate.mean, estimate)
    conclusions = {
        "too narrow": high < _STATED,
        "wider than needed": low > _STATED,
        "in line with 90%": high - low < _VAGUE,
    }
    means = {
        f"held_{level}": pd.DataFrame(layout[f"{prefix}coverage_{level}"][lines]).mean(axis=1).to_numpy()
        for level in _LEVELS
    }
    columns = {"method": [layout.names[line] for line in lines], "of": _PLACES[prefix]}
    conclusion = np.select([*conclusions.values()], [*conclusions], "too few votes to judge")
    frame = pd.DataFrame(columns | {"conclusion": conclusion} | means | {"low": low, "high": high})
    return frame.assign(place=np.argsort(layout.ranking("rmse"))[lines])


def _table(standings: Standings, held: pd.DataFrame) -> FigureTable:
    rows = [
        [
            *map(TableCell, (method, of, conclusion)),
            *(TableCell("-" if np.isnan(share) else f"{share:.1f}") for share in shares),
            TableCell("-" if np.isnan(low) else f"{low:.1f} to {high:.1f}"),
        ]
        for method, of, conclusion, *shares, low, high in held.to_numpy(object).tolist()
    ]
    header = ["Configuration", "Of", "Conclusion", *(f"{level}% held" for level in _LEVELS), "Range for 90%"]
    note = f"The range is a 95% interval. {standings.protocol}"
    return FigureTable("calibration", "Coverage in percent, averaged over N_k", header, rows, held, 3, note)


def _weak_stages(layout: Layout) -> str:
    line = layout.ranking("rmse")[0]
    steps = layout.n_known[layout["coverage_90_high"][line] < _STATED].tolist()
    return f"Its regions' intervals are too narrow at {stages(steps)}." if steps else ""


def _figures(standings: Standings, layout: Layout, prefix: str) -> Iterator[Figure]:
    metric, place = f"{prefix}coverage_90", _PLACES[prefix]
    lines = [line for line in layout.drawn("rmse") if np.isfinite(layout[metric][line]).any()]
    if not lines:
        return
    if f"{prefix}coverage_50" in layout.rows:
        points = [
            (layout.names[line], level, np.nanmean(layout[f"{prefix}coverage_{level}"][line]))
            for line in lines
            for level in _LEVELS
        ]
        frame = pd.DataFrame(points, columns=["method", "x", "y"])
        spec = charts.agreement(frame, "Stated level, in percent", "Coverage, in percent")
        note = f"Averaged over N_k. {standings.protocol}"
        yield Figure(f"{prefix}calibration", f"{place}: stated and observed", spec, note)
    yield metric_figure(
        f"{prefix}coverage", f"{place}: 90% intervals", layout, lines, metric, standings.protocol
    )
