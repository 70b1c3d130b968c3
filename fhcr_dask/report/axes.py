"""Scales with their ticks, and the frame of a chart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.report.svg import GREY, LETTER, RULE, Canvas, Point

WIDTH, HEIGHT = 440, 300
_SECONDS = ("1 ns", "10 ns", "100 ns", "1 µs", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms")


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    warp: Callable[[Array], Array] = np.asarray

    def share(self, values: Sequence[float] | Array) -> Array:
        """From 0 at the low end to 1 at the high end. What lies beyond stays at the edge."""
        low, high = self.warp(np.array([self.low, self.high], float))
        if high == low:
            return np.full(len(values), 0.5)
        return np.clip((self.warp(np.asarray(values, float)) - low) / (high - low), 0, 1)


def linear(title: str, values: Sequence[float] | Array) -> Axis:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0
    power = int(np.floor(np.log10(span / 6)))
    step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power >= span / 6)
    first = np.floor(low / step)
    ticks = step * np.arange(first, max(np.ceil(high / step), first + 1) + 1) + 0.0
    places = max(-int(np.floor(np.log10(step) + 1e-9)), 0)
    form = f",.{places}f" if places < 6 and abs(high) < 1e7 else ".4g"
    return Axis(title, ticks[0], ticks[-1], {tick: format(tick, form) for tick in ticks.tolist()})


def known_regions(n_known: Array) -> Axis:
    ticks = {float(n): f"{n:,}" for n in np.unique(n_known).tolist()}
    return Axis("Known regions, N_k", min(ticks), max(ticks), ticks, lambda n: np.log(np.maximum(n, 0.4)))


def seconds(title: str, values: Array) -> Axis:
    powers = np.log10(np.maximum(values, 1e-9))
    ticks = {
        10.0**power: _SECONDS[power] if power < 0 else f"{10**power:,} s"
        for power in range(int(np.floor(powers.min())), int(np.floor(powers.max())) + 2)
    }
    return Axis(title, min(ticks), max(ticks), ticks, lambda time: np.log(np.maximum(time, 1e-9)))


class Plot(Canvas):
    def __init__(self, x: Axis, y: Axis) -> None:
        super().__init__(WIDTH, HEIGHT)
        self.x, self.y = x, y
        self._left, self._right = 32 + LETTER * max(map(len, y.ticks.values())), WIDTH - 22.0
        self._top, self._bottom = 10.0, HEIGHT - 42.0
        for (_, at), label in zip(self.at([x.low] * len(y.ticks), [*y.ticks]), y.ticks.values(), strict=True):
            self.line([(self._left - 4, at), (self._right + 4, at)], RULE)
            self.text((self._left - 9, at + 4), label, "end")
        taken = -np.inf
        for (at, _), label in zip(self.at([*x.ticks], [y.low] * len(x.ticks)), x.ticks.values(), strict=True):
            self.line([(at, self._bottom), (at, self._bottom + 5)], GREY)
            if at - (half := 0.45 * LETTER * len(label)) > taken + 2:
                self.text((at, self._bottom + 18), label, "middle")
                taken = at + half
        self.text(((self._left + self._right) / 2, HEIGHT - 5), x.title, "middle")
        self.text((12, (self._top + self._bottom) / 2), y.title, "middle", turn=-90)

    def at(self, xs: Sequence[float] | Array, ys: Sequence[float] | Array) -> list[Point]:
        across = self._left + self.x.share(xs) * (self._right - self._left)
        down = self._bottom - self.y.share(ys) * (self._bottom - self._top)
        return list(zip(across.tolist(), down.tolist(), strict=True))

    def guide(self, xs: Sequence[float], ys: Sequence[float]) -> None:
        self.line(self.at(xs, ys), GREY, 1.2, dashed=True)
