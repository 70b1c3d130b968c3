"""The histogram update: the mean of a product of shifted histograms, for each region and vote.

Tables are log densities on bins of one width around zero, and keep their edge values beyond them.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.graph import Graph
from fhcr_dask.methods.paper.kernels.lanes import (
    STEP,
    add_scaled,
    aligned,
    kernel,
    load,
    moments,
    outline,
    width_token,
)

_LONGEST_STRIDE, _FEW_BINS, _MANY_BINS = 4, 16, 48
_SMOOTH = 0.06  # the noise of a log posterior, above which no bin may be skipped
_NEGLIGIBLE = 6.0  # bits below the peak at which the window stops growing
_NARROW = 3.0  # the total link weight above which the posterior's far tails hold no mass


def mean_of_pair(fixed: Array, shifted: list[tuple[Array, Array]], width: float) -> Array:
    """The mean of exp(fixed(y) + first(y - a) + second(y - b)) for each pair of centres.

    It depends on the bins of a and b alone, so one matrix product tabulates it for all regions and votes.
    """
    bins, densities, places = len(fixed), [], []
    for table, centre in shifted:
        shift = np.clip(np.rint(centre / width), -bins, bins).astype(np.intp)
        windows = sliding_window_view(np.pad(_density(table), bins, mode="edge"), bins)
        densities.append(windows[bins - np.arange(shift.min(), shift.max() + 1)])
        places.append(shift - shift.min())
    first, second = densities[0] * _density(fixed), densities[1].T
    grid = np.arange(bins, dtype=np.float32) + (0.5 - bins / 2)
    return width * ((first * grid) @ second / (first @ second)).astype(float)[places[0], places[1]]


def _density(table: Array) -> Array:
    return np.exp(table - table.max()).astype(np.float32)


def iterate(
    graph: Graph,
    unknown: Array,
    start: Array,
    link: Array,
    fixed: Array,
    shifted: list[tuple[Array, Array]],
    width: float,
    iterations: int,
) -> Array:
    """Repeat y_i <- the mean of exp(fixed(y) + sum table(y - centre_i) + sum_j weight_ij link(y - y_j))."""
    bins = len(fixed)
    lanes, stride = _window(link, [fixed, *(table for table, _ in shifted)], graph)
    margin = bins + lanes * stride
    tables = [np.pad(fixed, margin, constant_values=-1e9)]
    tables += [np.pad(table, margin, mode="edge") for table in (link, *(table for table, _ in shifted))]
    flat = (np.concatenate(tables) / np.log(2)).astype(np.float32)
    centres = np.empty((len(shifted), *start.shape), np.float32)
    for place, (_, centre) in enumerate(shifted):
        np.multiply(centre, 1 / width, out=centres[place], casting="same_kind")
    state = np.multiply(start, 1 / width, dtype=np.float32, order="C")
    links = graph.start, graph.neighbour.view(np.uint32), graph.weight, graph.strength < _NARROW
    _iterate(
        *links, unknown.astype(np.uint32), flat, centres, bins, stride, width_token(lanes), iterations, state
    )
    return np.multiply(state, width, dtype=float)


def _window(link: Array, experts: list[Array], graph: Graph) -> tuple[int, int]:
    """At how many bins a posterior is taken at once, and how far apart they are.

    A sum over every few bins gives a density's mean, if it is smooth and they lie about a deviation apart.
    """
    strongest = graph.strength.max()
    deviation = (link > link.max() - 0.5).sum() / 2 / np.sqrt(strongest + 2)
    noise = np.hypot(_roughness(link) * np.sqrt(strongest), max(map(_roughness, experts)))
    stride = int(np.clip(round(deviation), 1, _LONGEST_STRIDE)) if noise < _SMOOTH else 1
    return _FEW_BINS if deviation < 1.6 * stride else _MANY_BINS, stride


def _roughness(table: Array) -> float:
    """The sampling noise of a log density in the bins around zero, from its second differences."""
    middle = table[len(table) * 9 // 20 - 1 : len(table) * 11 // 20 + 2]
    return float(np.sqrt(np.square(np.diff(middle, 2)).mean() / 6))


@kernel
def count(values: Array, width: float, counts: Array) -> None:
    """Add the values to a histogram around zero, ignoring those outside it."""
    scale, bins = 1 / width, len(counts)
    for value in values:
        place = value * scale + bins / 2
        if 0 <= place < bins:
            counts[np.uint64(place)] += 1


@njit(inline="always")
def _shift(centre: np.float32, bins: int) -> Any:
    limit = np.float32(bins)
    return np.int32(np.rint(-limit if centre < -limit else limit if centre > limit else centre))


@njit(inline="always")
def _windows(flat: Array, stride: int, lanes: int) -> Any:
    """Row i holds the window that starts at the index i, so that any shift is one aligned load."""
    windows = aligned(len(flat) - stride * lanes, lanes)
    for first in range(len(windows)):
        for lane in range(lanes):
            windows[first, lane] = flat[first + stride * lane]
    return windows


@kernel
def _iterate(
    first_link: Array,
    neighbour: Array,
    weight: Array,
    is_wide: Array,
    unknown: Array,
    flat: Array,
    centres: Array,
    bins: int,
    stride: int,
    token: Any,
    iterations: int,
    state: Array,
) -> None:
    """`flat` holds the padded tables: the fixed one, the links', and each expert's. Values are in bins."""
    lanes = STEP * len(token)
    (regions, votes), experts, span = state.shape, len(centres), stride * lanes
    tables, origin, length = _windows(flat, stride, lanes), bins + span, 3 * bins + 2 * span
    link_at = np.zeros((regions, votes), np.int32)  # where the table of links to a region starts
    moved, stirred = np.empty((regions, votes), np.uint8), np.empty(votes, np.uint8)
    due = np.empty(votes + 1, np.uint32)
    for iteration in range(iterations):
        for region in range(regions):
            for vote in range(votes):
                now = np.int32(lanes * (length + origin - _shift(state[region, vote], bins)))
                moved[region, vote], link_at[region, vote] = now != link_at[region, vote], now

        for row in unknown:
            links = range(np.uint64(first_link[row]), np.uint64(first_link[row + 1]))
            # A region sees only its neighbours' bins, so it cannot change unless one of those has.
            stirred[:] = iteration == 0
            for link in links:
                theirs = moved[neighbour[link]]
                for vote in range(votes):
                    stirred[vote] |= theirs[vote]
            queued = np.uint64(0)
            for vote in range(votes):
                due[queued] = vote
                queued += np.uint64(stirred[vote])

            wide = is_wide[row]
            for vote in due[:queued]:
                # Start with a window on the last estimate, and add more on either side while they matter.
                around = min(max(_shift(state[row, vote], bins) + (bins - span + stride) // 2, 0), bins - 1)
                at = high = low = 0 if wide else around
                peak, mass, moment = np.float32(-1e30), np.float32(0), np.float32(0)
                left = right = np.float32(0)
                while True:
                    log_p = load(tables, lanes * (origin + at), token)
                    for expert in range(experts):
                        start = (2 + expert) * length + origin - _shift(centres[expert, row, vote], bins)
                        log_p = add_scaled(log_p, 1.0, load(tables, lanes * (start + at), token))
                    for link in links:
                        theirs_at = link_at[neighbour[link], vote] + lanes * at
                        log_p = add_scaled(log_p, weight[link], load(tables, theirs_at, token))
                    first, top, last = outline(log_p)
                    if mass > 0 and top > peak:
                        fade = np.exp2(peak - top)
                        mass, moment = mass * fade, moment * fade
                    peak = top if top > peak else peak
                    more_mass, more_moment = moments(log_p, peak)
                    mass += more_mass
                    moment += np.float32(stride) * more_moment + np.float32(at - around) * more_mass
                    left = first if at == low else left
                    right = last if at == high else right
                    if high + span < bins and (wide or right > peak - _NEGLIGIBLE):
                        at = high = high + span
                    elif low > 0 and left > peak - _NEGLIGIBLE:
                        at = low = low - span
                    else:
                        break
                state[row, vote] = moment / mass + np.float32(around + 0.5 - bins / 2)
