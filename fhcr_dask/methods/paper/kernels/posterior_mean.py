"""The kernel of the histogram update. Values are in bins.

A window of a log posterior is a sum of table rows, with a bin in each lane. Transposing the windows of
several votes puts a vote in each lane instead, so that taking their means needs no sum across a register.
"""

from typing import Any

import numpy as np
from numba import njit

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.paper.kernels.compiling import kernel
from fhcr_dask.methods.paper.kernels.lane_math import (
    add_scaled,
    as_integers,
    bits,
    exp2,
    filled,
    maximum,
    minimum,
    rounded,
    where,
)
from fhcr_dask.methods.paper.kernels.lanes import STEP, aligned, gather, load, store, transpose, width_token

_NEGLIGIBLE = 6.0  # bits below the peak at which a window stops growing
VOTES = 2 * STEP  # at a time, so that one register is worked on while the other waits
_TOKEN = width_token(VOTES)
inline: Any = njit(inline="always")


@kernel
def iterate_means(
    first_link: Array,
    source: Array,
    weight: Array,
    is_wide: Array,
    unknown: Array,
    flat: Array,
    centres: Array,
    votes: int,
    bins: int,
    stride: int,
    token: Any,
    abreast: Any,
    iterations: int,
) -> None:
    """`flat` holds the padded tables: the fixed one, and one for each layer of `centres`.

    The first layer is the state, on which the links' table is centred. The others are the experts'.
    The token `abreast` has a register for each of the votes whose windows are summed together.
    """
    lanes = STEP * len(token)
    (layers, _, width), span = centres.shape, stride * lanes
    tables, origin, length = _windows(flat, stride, lanes), bins + span, 3 * bins + 2 * span
    starts = np.empty(centres.size, np.uint32)  # of each centre's table
    fixed = np.zeros(VOTES, np.uint32)
    for layer in range(1, layers):
        _place(centres, layer, (1 + layer) * length, bins, lanes, starts)
    offsets, by_vote, log_p = np.empty(VOTES, np.uint32), aligned(VOTES, lanes), aligned(lanes, VOTES)
    by_vote[:], numbers = 0, np.arange(VOTES).astype(np.float32)
    for _ in range(iterations):
        _place(centres, 0, length, bins, lanes, starts)
        for row in unknown:
            links = range(np.uint64(first_link[row]), np.uint64(first_link[row + 1]))
            reach = np.inf if is_wide[row] else _NEGLIGIBLE
            for first in range(0, votes, VOTES):
                # Start with a window on the last estimate, and add more on either side while they matter.
                last = rounded(load(centres, row * width + first, _TOKEN))
                around = _clipped(last + (bins - span + stride) // 2, 0, bins - 1)
                at = high = low = filled(0, _TOKEN) if is_wide[row] else around
                mass = moment = left = right = filled(0, _TOKEN)
                peak = filled(-1e30, _TOKEN)
                is_due = load(numbers, 0, _TOKEN) < votes - first
                while bits(is_due) != 0:
                    store(offsets, 0, as_integers((origin + at) * lanes))  # `at` may be below zero
                    for vote in range(0, VOTES, len(abreast)):
                        if (bits(is_due) >> vote) & ((1 << len(abreast)) - 1) == 0:
                            continue
                        total = gather(tables, (offsets, vote), (fixed, vote), token, abreast)
                        for link in links:
                            theirs = starts, source[link] * width + first + vote
                            window = gather(tables, (offsets, vote), theirs, token, abreast)
                            total = add_scaled(total, weight[link], window)
                        store(by_vote, vote * lanes, total)
                    transpose(by_vote, token, log_p, _TOKEN)

                    top = maximum(_largest(log_p, lanes), peak)
                    more_mass, more_moment = _moments(log_p, lanes, top)
                    more_moment = more_moment * stride + (at - around) * more_mass
                    fade, peak = exp2(peak - top), top
                    mass = where(is_due, add_scaled(more_mass, fade, mass), mass)
                    moment = where(is_due, add_scaled(more_moment, fade, moment), moment)

                    left = where(at > low, left, _bin(log_p, 0))
                    right = where(at < high, right, _bin(log_p, lanes - 1))
                    goes_right = is_due & (high < bins - span) & (right > peak - reach)
                    goes_left = is_due & (low > 0) & (left > peak - _NEGLIGIBLE)
                    high = where(goes_right, high + span, high)
                    low = where(goes_right, low, where(goes_left, low - span, low))
                    at, is_due = where(goes_right, high, where(goes_left, low, at)), goes_right | goes_left
                mean = moment / mass + (around + (0.5 - bins / 2))
                store(centres, row * width + first, _clipped(mean, -bins, bins))


@inline
def _bin(log_p: Array, number: int) -> Any:
    return load(log_p, number * VOTES, _TOKEN)


@inline
def _largest(log_p: Array, lanes: int) -> Any:
    """Here and in `_moments`, joining pairs first leaves the CPU a shorter chain to wait on."""
    top = _bin(log_p, 0)
    for lane in range(0, lanes, 4):
        lower = maximum(_bin(log_p, lane), _bin(log_p, lane + 1))
        upper = maximum(_bin(log_p, lane + 2), _bin(log_p, lane + 3))
        top = maximum(maximum(lower, upper), top)
    return top


@inline
def _moments(log_p: Array, lanes: int, top: Any) -> Any:
    """With p = 2 ** (log_p - top): the sum of p, and of p times its bin's number."""
    mass, moment = filled(0, _TOKEN), filled(0, _TOKEN)
    for lane in range(0, lanes, 2):
        even, odd = exp2(_bin(log_p, lane) - top), exp2(_bin(log_p, lane + 1) - top)
        mass, moment = mass + (even + odd), moment + add_scaled(odd, lane, even + odd)
    return mass, moment


@inline
def _clipped(values: Any, least: int, most: int) -> Any:
    """Spare lanes may hold NaN, which this turns into a safe index."""
    return minimum(maximum(values, least), most)


@inline
def _place(centres: Array, layer: int, table: int, bins: int, lanes: int, starts: Array) -> None:
    size = centres.size // len(centres)
    for cell in range(layer * size, (layer + 1) * size, VOTES):
        shift = rounded(_clipped(load(centres, cell, _TOKEN), -bins, bins))
        store(starts, cell, as_integers((table - shift) * lanes))


@inline
def _windows(flat: Array, stride: int, lanes: int) -> Any:
    """Row i holds the window that starts at the index i, so that any shift is one aligned load."""
    windows = aligned(len(flat) - stride * lanes, lanes)
    for first in range(len(windows)):
        for lane in range(lanes):
            windows[first, lane] = flat[first + stride * lane]
    return windows
