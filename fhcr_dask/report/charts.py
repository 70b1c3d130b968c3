"""The kinds of chart, as Vega-Lite specs: lines with bands, dots, heat maps and a map."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.report.vega import BLUES, FIRES, GREY, INK, PAPER, SERIES, Spec
from fhcr_dask.report.words import decimals, one_line

Style = tuple[str, str]  # a colour and a shape
MOST_LINES = 6
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right")
_STYLES = len(SERIES) * len(_SHAPES)  # as these share no factor, taking both in turn gives every pair
_GUIDE = {"color": GREY, "strokeDash": [5, 4], "strokeWidth": 1.2}
_DOT = {"type": "point", "filled": True, "opacity": 1, "size": 45}
_REACH = 4  # how many times the largest value an axis may span
_EXCESS = np.array([0.5, 1, 2, 5, 10, 20])  # percent above the best


def _chart(frame: pd.DataFrame, *layers: Spec, **encoding: Spec) -> Spec:
    """The data are held by column, which takes a third of the space."""
    data = {"values": [{name: _shortened(frame[name].to_numpy()) for name in frame}]}
    spec = {"data": data, "transform": [{"flatten": [*frame]}], "encoding": encoding, "layer": layers}
    return spec | {"width": 420, "height": 240}


def _shortened(column: Array) -> list[Any]:
    """Six digits are more than a chart can show, and JSON has no NaN."""
    if column.dtype.kind == "f":
        return [float(f"{value:.6g}") if isfinite(value) else None for value in column.tolist()]
    return [*map(one_line, column)] if column.dtype.kind in "OU" else column.tolist()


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
    charts, given = [*dict.fromkeys(tuple(colours["domain"]) for colours, _ in legends)], dict[str, Style]()
    unused = [(SERIES[turn % len(SERIES)], _SHAPES[turn % len(_SHAPES)]) for turn in range(_STYLES)]
    for name in dict.fromkeys(name for names in charts for name in names):
        beside = {
            part for names in charts if name in names for other in names for part in given.get(other, ())
        }
        given[name] = min(unused, key=lambda style: 2 * (style[0] in beside) + (style[1] in beside))
        unused.append(unused.pop(unused.index(given[name])))
    for colours, shapes in legends:
        colours["range"], shapes["range"] = zip(*(given[name] for name in colours["domain"]), strict=True)


def _reach(points: pd.DataFrame) -> float:
    return _REACH * np.abs(points["value"].to_numpy()).max() or np.inf


def on_bands(points: pd.DataFrame) -> str:
    """What to say under `curves` of these points."""
    ends = np.abs([points["low"].to_numpy(), points["high"].to_numpy()])
    if not (ends > 0).any():
        return ""
    return "Bands are 95% intervals." + " An arrow marks one that goes on." * bool(
        (ends > _reach(points)).any()
    )


def _stage_axis(points: pd.DataFrame) -> Spec:
    if "percent_counted" in points:
        return _number("percent_counted", "Votes counted, in percent", nice=False, padding=8)
    ticks = {"values": np.unique(points["N_k"]).tolist(), "format": ",d", "labelOverlap": "greedy"}
    axis = ticks | {"grid": False, "labelFlush": False}
    return _number("N_k", "Known regions, N_k", type="symlog", nice=False, padding=8) | {"axis": axis}


def by_time(spec: Spec) -> Spec:
    """The same `curves` of snapshots by their times, evenly spaced, since a night's last come days later."""
    ticks = {"labelExpr": "utcFormat(toDate(datum.value), '%d %b %H:%M')", "labelOverlap": "greedy"}
    x = {"field": "time", "type": "ordinal", "title": "Snapshot, in UTC", "axis": ticks | {"labelAngle": 0}}
    layers = [
        layer | {"encoding": layer["encoding"] | {"x": x}} if "x" in layer["encoding"] else layer
        for layer in spec["layer"]
    ]
    return spec | {"layer": layers}


def curves(points: pd.DataFrame, title: str, target: float | None = None) -> Spec:
    """From the columns method, N_k, value, low and high. A band far beyond the values ends in an arrow."""
    x, reach = _stage_axis(points), _reach(points)
    band = {"type": "area", "opacity": 0.11} if points["N_k"].nunique() > 1 else {"type": "rule"}
    colour, shape = (_named("method", points["method"].unique()) for _ in range(2))
    y, tips = _number("value", title), _tips(*points)
    ends = {
        "bottom": np.maximum(points["low"].to_numpy(), -reach),
        "top": np.minimum(points["high"].to_numpy(), reach),
    }
    layers = [
        _layer(band | {"aria": False}, x=x, y=y | {"field": "bottom"}, y2={"field": "top"}, color=colour)
    ]
    for end, whole, arrow in (("top", "high", "↑"), ("bottom", "low", "↓")):
        if (np.abs(points[whole].to_numpy()) > reach).any():
            mark = {"type": "text", "text": arrow, "fontSize": 18, "color": INK}
            layers.append(
                _layer(mark, f"datum.{end} != datum.{whole}", x=x, y=y | {"field": end}, tooltip=tips)
            )
    if target is not None:
        layers.append(_layer({"type": "rule", "aria": False} | _GUIDE, y={"datum": target}))
    layers.append(_layer({"type": "line"}, x=x, y=y, color=colour))
    return _chart(
        points.assign(**ends), *layers, _layer(_DOT, x=x, y=y, color=colour, shape=shape, tooltip=tips)
    )


def agreement(points: pd.DataFrame, across: str, up: str) -> Spec:
    """From the columns method, x and y, with a dashed line where they are equal."""
    both, names = points[["x", "y"]].to_numpy(), points["method"].unique()
    x, y = _number("x", across), _number("y", up)
    tips = [*_tips(*points.columns[:-2]), {"field": "x", "title": "stated"}, {"field": "y", "title": "found"}]
    dots = _layer(_DOT | {"color": GREY, "size": 20}, tooltip=tips)
    if len(names) <= len(SERIES):
        dots = _layer(_DOT, color=_named("method", names), shape=_named("method", names), tooltip=tips)
    ends = {"values": [{"x": end, "y": end} for end in (float(both.min()), float(both.max()))]}
    return _chart(points, _layer({"type": "line"} | _GUIDE) | {"data": ends}, dots, x=x, y=y)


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
        x=_number("seconds", "CPU time, in seconds", type="log")
        | {"axis": {"tickCount": 3, "grid": False, "format": "~g"}},
        y=_number("error", title),
    )


def spaced(count: int, most: int) -> Array:
    """At most so many places among `count`, evenly from the first to the last."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))


def heat_map(rows: Sequence[str], columns: Sequence[str], values: Array, best: Array, tied: Array) -> Spec:
    """Coloured by how far each value lies above `best`. Tied values are bold."""
    shades = (values[..., None] > best[..., None] * (1 + _EXCESS / 100)).sum(-1)
    steps = [*(f"≤ {step:g}%" for step in _EXCESS), "more"]
    places = decimals(values)
    cells = [
        (rows[at[0]], columns[at[1]], f"{values[at]:.{places}f}", steps[shades[at]], bool(tied[at]))
        for at in zip(*np.nonzero(np.isfinite(values)), strict=True)
    ]
    ink = {"condition": {"test": {"field": "step", "oneOf": steps[:2]}, "value": PAPER}, "value": INK}
    width = 7 * max(len(cell[2]) for cell in cells)
    text = {"type": "text", "opacity": {"expr": f"bandwidth('x') >= {width - 4} ? 1 : 0"}}
    legend = _named("step", steps, range=BLUES) | {"title": "Above the best", "legend": {"columns": 4}}
    # Names stand above their rows, so that a phone has room for both.
    above = {"ticks": False, "labelAlign": "left", "labelPadding": 0, "labelOffset": -19, "labelLimit": 0}
    return _chart(
        pd.DataFrame(cells, columns=["row", "column", "text", "step", "tied"]),
        _layer({"type": "rect", "stroke": PAPER}, color=legend, tooltip=_tips("row", "column", "text")),
        _layer(text, "!datum.tied", text={"field": "text"}, color=ink),
        _layer(text | {"fontWeight": "bold"}, "datum.tied", text={"field": "text"}, color=ink),
        x=_named("column", columns)
        | {"axis": {"orient": "top", "labelAngle": -45, "ticks": False, "offset": 18}},
        y=_named("row", rows, paddingInner=0.45, paddingOuter=0) | {"axis": above},
    ) | {"width": max((width + 20) * len(columns), 260), "height": {"step": 42}}


def _numbered(places: pd.DataFrame, count: int) -> list[dict[str, Any]]:
    """The first places, with their ranks. Those whose numbers would overlap share one label."""
    spots = places[["x", "y"]].to_numpy()
    first, reach = places.head(count), 0.05 * np.ptp(spots, 0).max()
    owners = (np.abs(spots[:count, None] - spots[:count]).max(-1) <= reach).argmax(1)
    ranks = [", ".join(map(str, np.flatnonzero(owners == place) + 1)) for place in range(len(first))]
    columns = {name: _shortened(first[name].to_numpy()) for name in first} | {"ranks": ranks}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def dot_map(places: pd.DataFrame, title: str, ringed: int) -> Spec:
    """From the columns place, x, y and value. Each colour holds a sixth; the first few are numbered."""
    limits = np.quantile(places["value"], np.linspace(0, 1, len(FIRES) + 1))
    digits = decimals(limits)
    steps = [f"{low:.{digits}f} to {high:.{digits}f}" for low, high in pairwise(limits)]
    colours = dict(zip(steps, FIRES, strict=True))
    legend = _named("step", colours, range=[*colours.values()]) | {"title": title, "legend": {"columns": 2}}
    dot = {"type": "circle", "opacity": 1, "size": np.clip(4e4 / len(places), 4, 120), "aria": False}
    ring = {"type": "point", "opacity": 1, "size": 170, "color": INK, "strokeWidth": 1.5}
    number = {"type": "text", "color": INK, "fontWeight": "bold", "fontSize": 13, "dy": -15}
    tips = _tips("place", "value")
    points = places.assign(shade=limits[1:-1].searchsorted(places["value"]))
    worst = {"data": {"values": _numbered(places, ringed)}}
    spec = _chart(
        points.iloc[np.random.default_rng(0).permutation(len(points))],  # no colour always lies on top
        _layer(dot, color=legend, tooltip=tips),
        _layer(ring, tooltip=tips) | worst,
        _layer(number | {"stroke": PAPER, "strokeWidth": 4, "aria": False}, text={"field": "ranks"}) | worst,
        _layer(number, text={"field": "ranks"}) | worst,
        longitude={"field": "x"},
        latitude={"field": "y"},
    )
    spec["transform"].append({"calculate": f"{steps}[datum.shade]", "as": "step"})
    shape = np.clip(np.ptp(places["y"]) / (np.ptp(places["x"]) or 1), 0.3, 1.1)
    return spec | {
        "projection": {"type": "identity", "reflectY": True},
        "width": 720,
        "height": round(720 * shape),
    }
