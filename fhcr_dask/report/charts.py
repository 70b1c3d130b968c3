"""The kinds of chart: lines with bands, dots, heat maps and a map."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.report.axes import Axis, Plot, linear, seconds
from fhcr_dask.report.svg import BLUES, FIRES, GREY, INK, LETTER, PAPER, SERIES, Canvas
from fhcr_dask.report.words import decimals, shortened

_EXCESS = (0.5, 1, 2, 5, 10, 20)  # percent above the best
_MAP_WIDTH, _MAP_HEIGHT, _LAYERS = 640, 460, 8


@dataclass(frozen=True)
class Curve:
    name: str
    x: Array
    y: Array
    low: Array
    high: Array


def curves(found: Sequence[Curve], x: Axis, title: str, target: Array | None = None) -> Canvas:
    """`target` holds the heights of a dashed line at both ends. Very wide bands are cut off."""
    values = np.concatenate([*(curve.y for curve in found), [] if target is None else target])
    reach = np.ptp(values) or np.inf
    ends = np.concatenate([end for curve in found for end in (curve.low, curve.high)])
    plot = Plot(x, linear(title, np.append(values, ends.clip(values.min() - reach, values.max() + reach))))
    if target is not None:
        plot.guide([x.low, x.high], target.tolist())
    coloured = list(zip(SERIES, found, strict=False))
    for colour, curve in coloured:
        if np.isfinite(curve.low).all():
            outline = plot.at(curve.x, curve.low) + plot.at(curve.x, curve.high)[::-1]
            plot.band(outline, colour) if len(curve.x) > 1 else plot.line(outline, colour)
    places = decimals(values)
    for colour, curve in reversed(coloured):
        plot.line(points := plot.at(curve.x, curve.y), colour, 1.8)
        for point, value in zip(points, curve.y, strict=True):
            plot.dot(point, colour, 2.8, f"{curve.name}: {value:.{places}f}")
    plot.legend = [(colour, curve.name) for colour, curve in coloured]
    return plot


def frontiers(names: Sequence[str], times: Sequence[Array], error: Array, title: str) -> list[Canvas]:
    """One for each kind of time. A line joins those that nothing faster beats; a few of them are named."""
    orders = (np.lexsort((error, time)) for time in times)
    fronts = [order[np.diff(np.minimum.accumulate(error[order]), prepend=np.inf) < 0] for order in orders]
    unbeaten = np.array(sorted({*np.concatenate(fronts)}, key=lambda place: (error[place], place)))
    named = list(zip(SERIES, unbeaten[spaced(len(unbeaten), len(SERIES))], strict=False))
    y, places = linear(title, np.minimum(error, 3 * np.median(error))), decimals(error)
    plots: list[Canvas] = []
    for time, front in zip(times, fronts, strict=True):
        plots.append(plot := Plot(seconds("CPU time", time), y))
        points = plot.at(time, error)
        tips = [f"{name}: {error[i]:.{places}f}, {time[i]:.2g} s" for i, name in enumerate(names)]
        plot.line([points[place] for place in front], GREY, 1.2, dashed=True)
        for point, tip in zip(points, tips, strict=True):
            plot.dot(point, GREY, 3 if len(points) < 100 else 1.8, tip)
        for colour, place in named:
            plot.dot(points[place], colour, 5, tips[place])
            plot.legend.append((colour, names[place]))
    return plots


def spaced(count: int, most: int) -> Array:
    """At most so many places among `count`, evenly from the first to the last."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))


def agreement(tips: Sequence[str], theirs: Array, ours: Array) -> Canvas:
    both = np.append(theirs, ours)
    plot = Plot(linear("Published", both), linear("This run", both))
    plot.guide(*[[plot.x.low, plot.x.high]] * 2)
    for point, tip in zip(plot.at(theirs, ours), tips, strict=True):
        plot.dot(point, SERIES[0], 2.2, tip)
    return plot


def heat_map(rows: Sequence[str], columns: Sequence[str], values: Array, best: Array, tied: Array) -> Canvas:
    """Coloured by how far each value lies above `best`. Tied values are bold."""
    rows, columns = [shortened(name, 44) for name in rows], [shortened(name, 26) for name in columns]
    places = decimals(values)
    width, height = max(50, 12 + LETTER * len(f"{np.nanmax(values):.{places}f}")), 26
    left, slant = 10 + LETTER * max(map(len, rows)), LETTER * max(map(len, columns))
    top = 18 + 0.58 * slant
    canvas = Canvas(
        left + width * (len(columns) - 0.5) + max(0.82 * slant, width), top + height * len(rows), "heat"
    )
    shades = (values[..., None] > best[..., None] * (1 + np.array(_EXCESS) / 100)).sum(-1)
    for column, name in enumerate(columns):
        canvas.text((left + width * (column + 0.4), top - 7), name, colour=INK, turn=-35)
    for row, name in enumerate(rows):
        y = top + height * row
        canvas.text((left - 8, y + 17), name, "end", INK)
        for column in np.flatnonzero(np.isfinite(values[row])).tolist():
            x, shade, text = left + width * column, shades[row, column], f"{values[row, column]:.{places}f}"
            canvas.box((x, y), width - 1, height - 1, BLUES[shade])
            ink = PAPER if shade < 2 else INK
            canvas.text((x + width / 2, y + 17), text, "middle", ink, bold=bool(tied[row, column]))
    steps = [f"within {_EXCESS[0]}% of the best", *(f"{step}%" for step in _EXCESS[1:]), "further"]
    canvas.legend = list(zip(BLUES, steps, strict=True))
    return canvas


def dot_map(east: Array, north: Array, values: Array) -> Canvas:
    """Each colour holds a sixth of the regions. Regions that fall on one pixel are averaged."""
    spans = np.array([np.ptp(east), np.ptp(north)])
    zoom = 1 / (max(spans / [_MAP_WIDTH, _MAP_HEIGHT]) or 1)
    canvas = Canvas(max(zoom * spans[0] + 24, 200), zoom * spans[1] + 24, "map")
    across = (east - east.min() - spans[0] / 2) * zoom + canvas.width / 2
    pixels, which = np.unique(
        np.rint(across) + 1j * np.rint((north.max() - north) * zoom + 12), return_inverse=True
    )
    means = np.bincount(which, values) / np.bincount(which)
    limits = np.quantile(values, np.linspace(0, 1, len(FIRES) + 1))
    shades, places = limits[1:-1].searchsorted(means), decimals(values)
    radius = np.clip(0.24 * np.sqrt(canvas.width * canvas.height / len(pixels)), 1.2, 8)
    for layer in range(_LAYERS):  # so that no colour always lies on top
        for shade, colour in enumerate(FIRES):
            if len(some := pixels[shades == shade][layer::_LAYERS]):
                canvas.dots(zip(some.real.tolist(), some.imag.tolist(), strict=True), colour, radius)
    steps = (f"{low:.{places}f} to {high:.{places}f}" for low, high in pairwise(limits))
    canvas.legend = list(zip(FIRES, steps, strict=True))
    return canvas
