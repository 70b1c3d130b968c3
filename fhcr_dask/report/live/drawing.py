"""The geometry of the page's chart and map."""

import datetime as dt
from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.turnout import sizes
from fhcr_dask.report.live.words import is_final

MOST_DOTS = 6000
SHARE_STEPS = (25, 35, 45, 50, 55, 65, 75)
_MAP_WIDTH = 1000
_CLOCK_STEPS = 60 * np.array([1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440])


def chart(history: list[dict[str, Any]], is_share: bool) -> dict[str, Any]:
    """Places are in percent of the plot, from its top left. It spans the first return to the full count."""
    points = [point for point in history if point["counted"]] or history[-1:]
    last = points[-1]
    while len(points) > 1 and is_final(points[-2]) and is_final(last):
        points = [*points[:-2], last | {"time": points[-2]["time"]}]
    times = [dt.datetime.fromisoformat(point["time"]) for point in points]
    seconds = np.maximum.accumulate([time.timestamp() for time in times])
    span = seconds[-1] - seconds[0]
    across = 100 * (seconds - seconds[0]) / span if span else np.linspace(0, 100, max(len(points), 2))
    series = {
        name: np.resize(np.array([point[name] for point in points], float), len(across))
        for name in ("estimate", "low", "high", "tally")
    }
    values = np.concatenate(list(series.values()))
    low, high = np.nanmin(values), np.nanmax(values)
    if is_share and low - 2 < 50 < high + 2:
        low, high = min(low, 50), max(high, 50)
    margin = max(0.08 * (high - low), 0.3 if is_share else 1e-3 * abs(high)) or 1
    low, high = low - margin, high + margin

    def down(value: Any) -> Any:
        return 100 * (high - value) / (high - low)

    def line(name: str) -> list[str]:
        return [f"{x:.2f},{y:.2f}" for x, y in zip(across, down(series[name]), strict=True) if y == y]

    return {
        "estimate": " ".join(line("estimate")),
        "tally": " ".join(line("tally")),
        "band": " ".join(line("high") + line("low")[::-1]),
        "levels": [(round(down(level), 2), level) for level in _round_levels(low, high)],
        "clock": _clock(times[0], span),
    }


def _round_levels(low: float, high: float) -> list[float]:
    steps = 10 ** np.floor(np.log10((high - low) / 6)) * np.array([1, 2, 5, 10])
    step = steps[steps >= (high - low) / 6][0]
    return [float(f"{level:.10g}") for level in np.arange(np.ceil(low / step), high / step) * step]


def _clock(start: dt.datetime, span: float) -> list[tuple[float, str]]:
    step = next((step for step in _CLOCK_STEPS.tolist() if span / step <= 5), span / 4)
    past = (start - start.replace(hour=0, minute=0, second=0)).total_seconds()
    offsets = np.arange(-past % step, span, step).tolist() or [0]
    form = "%H:%M" if step < 43200 else "%d %b"
    return [
        (round(100 * offset / (span or 1), 2), (start + dt.timedelta(seconds=offset)).strftime(form))
        for offset in offsets
    ]


def dot_map(regions: list[dict[str, Any]], panel: Panel) -> dict[str, Any] | None:
    """A dot for each region, its area growing with its size. `regions` start with the panel's, in order."""
    if panel.coordinates is None:
        return None
    size = sizes(panel)
    values = np.array([region["estimate"] for region in regions[: panel.n_regions]], float)
    shown = np.flatnonzero(~np.isnan(values) & np.isfinite(panel.coordinates).all(1))
    rows = shown[np.argsort(-size[shown], kind="stable")][:MOST_DOTS]
    if not len(rows):
        return None
    places = panel.coordinates[rows] * [1, -1]
    places -= places.min(0)
    places *= _MAP_WIDTH / (places.max() or 1)
    width, height = np.maximum(places.max(0), 100)
    usual = min(0.2 * np.sqrt(width * height / len(rows)), 16)
    radius = usual * np.clip((size[rows] / (np.median(size[rows]) or 1)) ** 0.3, 0.7, 4)
    steps: Array = np.array(SHARE_STEPS)
    if not panel.outcome.is_bounded:
        steps = np.quantile(values[rows], np.arange(1, 8) / 8)
    shades = np.searchsorted(steps, values[rows])
    dots = zip(
        rows.tolist(),
        places.round().astype(int).tolist(),
        radius.round(1).tolist(),
        shades.tolist(),
        strict=True,
    )
    edge = round(radius.max()) + 3
    return {
        "box": f"{-edge} {-edge} {width + 2 * edge:.0f} {height + 2 * edge:.0f}",
        "dots": [(*place, reach, shade, regions[row]) for row, place, reach, shade in dots],
        "steps": steps.tolist(),
        "left_out": len(shown) - len(rows),
    }
