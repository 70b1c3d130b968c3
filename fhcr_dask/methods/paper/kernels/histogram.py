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
    kernel,
    load,
    moments,
    outline,
    width_token,
)

_WINDOW = 48
_TOKEN = width_token(_WINDOW)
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
    margin = STEP * -(-(bins + _WINDOW) // STEP)
    padding = margin, 2 * margin - bins
    tables = [np.pad(fixed, padding, constant_values=-1e9)]
    tables += [np.pad(table, padding, mode="edge") for table in (link, *(table for table, _ in shifted))]
    flat = (np.concatenate(tables) / np.log(2)).astype(np.float32)
    # Copy c starts c bins on, so that a window at any shift is an aligned load from one of them.
    copies = np.array([np.roll(flat, -first) for first in range(STEP)])
    centres = np.empty((start.shape[1], len(start), len(shifted)), np.float32)
    for place, (_, centre) in enumerate(shifted):
        centres[:, :, place] = centre.T / width
    state = np.ascontiguousarray(start.T / width, np.float32)
    links = graph.start, graph.neighbour.view(np.uint32), graph.weight, graph.strength < _NARROW
    _iterate(*links, unknown, copies, margin, centres, bins, iterations, state)
    return np.multiply(state.T, width, dtype=float, order="C")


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
def _aligned(index: int, length: int) -> np.uint32:
    """Where among the copies a table's index starts a register."""
    return np.uint32((index & (STEP - 1)) * length + (index & -STEP))


@kernel
def _iterate(
    first_link: Array,
    neighbour: Array,
    weight: Array,
    is_wide: Array,
    unknown: Array,
    copies: Array,
    margin: int,
    centres: Array,
    bins: int,
    iterations: int,
    state: Array,
) -> None:
    tables = copies.copy()  # Numba aligns what it allocates
    regions, experts, length = state.shape[1], centres.shape[2], tables.shape[1]
    link_at, expert_at = np.zeros(regions, np.uint32), np.empty((regions, experts), np.uint32)
    moved, due, window = (
        np.empty(regions, np.uint8),
        np.empty(regions + 1, np.uint32),
        np.empty(regions, np.int32),
    )
    for vote in range(len(state)):
        value = state[vote]
        for row in unknown:
            for expert in range(experts):
                origin = (3 * (2 + expert) + 1) * margin
                expert_at[row, expert] = _aligned(origin - _shift(centres[vote, row, expert], bins), length)
        for iteration in range(iterations):
            for row in range(regions):
                shift = _shift(value[row], bins)
                now = _aligned(4 * margin - shift, length)
                moved[row], link_at[row] = now != link_at[row], now
                window[row] = min(max(shift + (bins - _WINDOW + STEP) // 2, 0), bins - STEP) & -STEP

            # A region sees only its neighbours' bins, so it cannot change unless one of those has.
            queued = np.uint64(0)
            for row in unknown:
                stirred = np.uint8(iteration == 0)
                for link in range(np.uint64(first_link[row]), np.uint64(first_link[row + 1])):
                    stirred |= moved[neighbour[link]]
                due[queued] = row
                queued += np.uint64(stirred)

            for row in due[:queued]:
                # Start with a window on the last estimate, and add more on either side while they matter.
                wide = is_wide[row]
                at = high = low = 0 if wide else window[row]
                peak, mass, moment = np.float32(-1e30), np.float32(0), np.float32(0)
                left = right = np.float32(0)
                while True:
                    log_p = load(tables, margin + at, _TOKEN)
                    for expert in range(experts):
                        log_p = add_scaled(log_p, 1.0, load(tables, expert_at[row, expert] + at, _TOKEN))
                    for link in range(np.uint64(first_link[row]), np.uint64(first_link[row + 1])):
                        log_p = add_scaled(
                            log_p, weight[link], load(tables, link_at[neighbour[link]] + at, _TOKEN)
                        )
                    first, top, last = outline(log_p)
                    if mass > 0 and top > peak:
                        fade = np.exp2(peak - top)
                        mass, moment = mass * fade, moment * fade
                    peak = top if top > peak else peak
                    more_mass, more_moment = moments(log_p, peak)
                    mass, moment = mass + more_mass, moment + more_moment + np.float32(at) * more_mass
                    left = first if at == low else left
                    right = last if at == high else right
                    if high + _WINDOW < bins and (wide or right > peak - _NEGLIGIBLE):
                        at = high = high + _WINDOW
                    elif low > 0 and left > peak - _NEGLIGIBLE:
                        at = low = low - _WINDOW
                    else:
                        break
                value[row] = moment / mass + np.float32(0.5 - bins / 2)
