"""The kinds of chart, as Vega-Lite specs: lines with bands, dots, heat maps and a map."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.report.vega import BLUES, FIRES, GREY, INK, PAPER, SERIES, Spec
from fhcr_dask.report.words import decimals, one_line

MOST_LINES = 6
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right")
_GUIDE = {"color": GREY, "strokeDash": [5, 4], "strokeWidth": 1.2}
_DOT = {"type": "point", "filled": True, "opacity": 1, "size": 45}
_EXCESS = np.array([0.5, 1, 2, 5, 10, 20])  # percent above the best


def _chart(frame: pd.DataFrame, *layers: Spec, **encoding: Spec) -> Spec:
    """Five digits are more than a chart can show, and JSON has no NaN."""

    def short(value: Any) -> Any:
        if isinstance(value, float):
            return float(f"{value:.5g}") if np.isfinite(value) else None
        return one_line(value) if isinstance(value, str) else value

    rows = [dict(zip(frame, map(short, row), strict=True)) for row in frame.to_numpy(object).tolist()]
    return {"data": {"values": rows}, "encoding": encoding, "layer": layers, "width": 420, "height": 240}


def _layer(mark: Spec, only: str = "true", **encoding: Any) -> Spec:
    return {"mark": mark, "encoding": encoding, "transform": [{"filter": only}]}


def _number(field: str, title: str | None, **scale: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "scale": {"zero": False} | scale}


def _named(field: str, names: Iterable[str], **scale: Any) -> Spec:
    return {
        "field": field,
        "type": "nominal",
        "title": None,
        "scale": {"domain": [*map(one_line, names)]} | scale,
    }


def _tips(*fields: str) -> list[Spec]:
    return [{"field": field} for field in fields]


def paint(specs: Iterable[Spec]) -> None:
    """Give each method one colour and one shape for all these charts, and no two in a chart the same."""
    legends = [
        (layer["encoding"]["color"]["scale"], layer["encoding"]["shape"]["scale"])
        for spec in specs
        for layer in spec["layer"]
        if "shape" in layer["encoding"]
    ]
    charts = [colours["domain"] for colours, _ in legends]
    for scales, styles in zip(zip(*legends, strict=True), (SERIES, _SHAPES), strict=False):
        given: dict[str, str] = {}
        for name in dict.fromkeys(name for names in charts for name in names):
            beside = [given.get(other) for names in charts if name in names for other in names]
            given[name] = min(styles, key=[*beside * 1000, *given.values()].count)
        for scale in scales:
            scale["range"] = [given[name] for name in scale["domain"]]


def curves(points: pd.DataFrame, title: str, target: float | None = None) -> Spec:
    """From the columns method, N_k, value, low and high. The axis holds every band whole."""
    steps = np.unique(points["N_k"]).tolist()
    x = _number("N_k", "Known regions, N_k", type="symlog", nice=False, padding=8)
    x["axis"] = {
        "values": steps,
        "format": ",d",
        "grid": False,
        "labelOverlap": "greedy",
        "labelFlush": False,
    }
    band = {"type": "area", "opacity": 0.11} if len(steps) > 1 else {"type": "rule"}
    colour, shape = (_named("method", points["method"].unique()) for _ in range(2))
    y, tips = _number("value", title), _tips(*points)
    return _chart(
        points,
        _layer(band, x=x, y=y | {"field": "low"}, y2={"field": "high"}, color=colour),
        *([] if target is None else [_layer({"type": "rule"} | _GUIDE, y={"datum": target})]),
        _layer({"type": "line"}, x=x, y=y, color=colour),
        _layer(_DOT, x=x, y=y, color=colour, shape=shape, tooltip=tips),
    )


def agreement(points: pd.DataFrame, across: str, up: str) -> Spec:
    """From the columns method, x and y, with a dashed line where they are equal."""
    ends = pd.DataFrame({"end": [points[["x", "y"]].min(axis=None), points[["x", "y"]].max(axis=None)]})
    x, y, names = _number("x", across), _number("y", up), points["method"].unique()
    dots = _layer(_DOT | {"color": SERIES[0], "size": 20}, tooltip=_tips(*points))
    if len(names) <= MOST_LINES:
        dots = _layer(
            _DOT, color=_named("method", names), shape=_named("method", names), tooltip=_tips(*points)
        )
    guide = _layer({"type": "line"} | _GUIDE, x=x | {"field": "end"}, y=y | {"field": "end"})
    return _chart(points, guide | {"data": _chart(ends)["data"]}, dots, x=x, y=y)


def frontier(names: Sequence[str], seconds: Array, error: Array, title: str) -> Spec:
    """A line joins those that nothing faster beats; a few of them are named."""
    points = pd.DataFrame({"method": names, "seconds": np.maximum(seconds, 1e-9), "error": error})
    points = points.sort_values(["seconds", "error"])
    points["unbeaten"] = ~points["error"].cummin().duplicated()
    front = points.loc[points["unbeaten"], "method"].to_numpy()[::-1]
    named = front[spaced(len(front), MOST_LINES)]
    points["named"], tips = points["method"].isin(named), _tips("method", "seconds", "error")
    colour, shape = (_named("method", named) for _ in range(2))
    return _chart(
        points,
        _layer({"type": "line"} | _GUIDE, "datum.unbeaten"),
        _layer(_DOT | {"color": GREY, "size": 20}, "!datum.named", tooltip=tips),
        _layer(_DOT | {"size": 110}, "datum.named", color=colour, shape=shape, tooltip=tips),
        x=_number("seconds", "CPU time, in seconds", type="log") | {"axis": {"tickCount": 4, "format": "~g"}},
        y=_number("error", title),
    )


def spaced(count: int, most: int) -> Array:
    """At most so many places among `count`, evenly from the first to the last."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))


def heat_map(rows: Sequence[str], columns: Sequence[str], values: Array, best: Array, tied: Array) -> Spec:
    """Coloured by how far each value lies above `best`. Tied values are bold."""
    shades = (values[..., None] > best[..., None] * (1 + _EXCESS / 100)).sum(-1)
    steps = [f"within {_EXCESS[0]}% of the best", *(f"{step:g}%" for step in _EXCESS[1:]), "further"]
    places = decimals(values)
    cells = [
        (rows[at[0]], columns[at[1]], f"{values[at]:.{places}f}", steps[shades[at]], bool(tied[at]))
        for at in zip(*np.nonzero(np.isfinite(values)), strict=True)
    ]
    ink = {"condition": {"test": {"field": "step", "oneOf": steps[:2]}, "value": PAPER}, "value": INK}
    return _chart(
        pd.DataFrame(cells, columns=["row", "column", "text", "step", "tied"]),
        _layer({"type": "rect", "stroke": PAPER}, color=_named("step", steps, range=BLUES)),
        _layer({"type": "text"}, "!datum.tied", text={"field": "text"}, color=ink),
        _layer({"type": "text", "fontWeight": "bold"}, "datum.tied", text={"field": "text"}, color=ink),
        x=_named("column", columns) | {"axis": {"orient": "top", "labelAngle": -35, "ticks": False}},
        y=_named("row", rows) | {"axis": {"ticks": False, "labelLimit": 300}},
    ) | {"width": {"step": max(50, 8 * max(len(cell[2]) for cell in cells))}, "height": {"step": 26}}


def dot_map(places: pd.DataFrame) -> Spec:
    """From the columns place, x, y and value. Each colour holds a sixth of the places."""
    limits = np.quantile(places["value"], np.linspace(0, 1, len(FIRES) + 1))
    digits = decimals(limits)
    steps = np.array([f"{low:.{digits}f} to {high:.{digits}f}" for low, high in pairwise(limits)])
    colours = dict(zip(steps.tolist(), FIRES, strict=True))
    dots = _layer(
        {"type": "circle", "opacity": 1, "size": np.clip(6e4 / len(places), 4, 150), "aria": False},
        color=_named("step", colours, range=[*colours.values()]),
        tooltip=_tips("place", "value"),
    )
    points = places.assign(step=steps[limits[1:-1].searchsorted(places["value"])])
    spec = _chart(points, dots, longitude={"field": "x"}, latitude={"field": "y"})
    return spec | {"projection": {"type": "identity", "reflectY": True}, "width": 640, "height": 420}
