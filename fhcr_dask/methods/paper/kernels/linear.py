"""The linear update, for up to 64 votes side by side."""

from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.graph import Graph
from fhcr_dask.methods.paper.kernels.compiling import kernel
from fhcr_dask.methods.paper.kernels.lane_math import add_scaled
from fhcr_dask.methods.paper.kernels.lanes import STEP, aligned, load, store, width_token
from fhcr_dask.methods.paper.kernels.tour import toured

_MOST_VOTES = 64  # eight AVX2 registers, or four of AVX-512


def relax(
    graph: Graph,
    unknown: Array,
    start: Array,
    offset: Array,
    gain: Array,
    trust: Array | None,
    iterations: int,
    level: Array,
) -> Array:
    """Repeat y_i <- offset_i + gain_i sum_j weight_ij trust_j y_j on the unknown rows, then add `level`."""
    tour = graph.once(toured)
    is_unknown, (gains, trusts) = np.zeros(len(start), np.uint8), np.empty((2, len(start)), np.float32)
    is_unknown[tour.slot[unknown]] = 1
    gains[tour.slot], trusts[tour.slot] = gain, 1 if trust is None else trust
    blocks = []
    for first in range(0, start.shape[1], _MOST_VOTES):
        votes = slice(first, first + _MOST_VOTES)
        values = _single(start[:, votes]), _single(offset[:, votes]), level[votes]
        result = np.empty_like(values[0], float)
        _relax(*tour, gains, trusts, is_unknown, *values, iterations, width_token(result.shape[1]), result)
        blocks.append(result)
    return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


def _single(array: Array) -> Array:
    return np.ascontiguousarray(array, np.float32)


@kernel
def _relax(
    slot: Array,
    first_link: Array,
    neighbour: Array,
    weight: Array,
    is_difference: Array,
    gain: Array,
    trust: Array,
    is_unknown: Array,
    start: Array,
    offset: Array,
    level: Array,
    iterations: int,
    token: Any,
    result: Array,
) -> None:
    """All but `start`, `offset` and `result` is indexed by slot."""
    regions, votes = start.shape
    width = STEP * len(token)
    state, constant = _padded(start, slot, width, token), _padded(offset, slot, width, token)
    following, zeros = aligned(regions, width), load(np.zeros(width, np.float32), 0, token)
    for row in np.flatnonzero(is_unknown == 0):
        store(following, row * width, load(state, row * width, token))
    rows = _needed(is_unknown, is_difference)

    # Known neighbours never change: add them to the constant once, and keep the links to the others.
    source, factor = np.empty(len(neighbour) + 1, np.uint32), np.empty(len(neighbour) + 1, np.float32)
    known_links, last_link = np.empty(regions + 1, np.uint32), np.empty(len(rows), np.uint64)
    kept, total = np.uint64(0), zeros
    for place, row in enumerate(rows):
        heard = np.uint64(0)
        for link in range(first_link[row], first_link[row + 1]):
            other = neighbour[link]
            source[kept], factor[kept] = other * width, weight[link] * trust[other]
            known_links[heard] = link
            kept += np.uint64(is_unknown[other])
            heard += np.uint64(1 - is_unknown[other])
        last_link[place] = kept
        total = total if is_difference[row] else zeros
        for link in known_links[:heard]:
            other = neighbour[link]
            total = add_scaled(total, weight[link] * trust[other], load(state, other * width, token))
        store(constant, row * width, add_scaled(load(constant, row * width, token), gain[row], total))

    for _ in range(iterations):
        begin = np.uint64(0)
        for place, row in enumerate(rows):
            total = total if is_difference[row] else zeros
            for link in range(begin, last_link[place]):
                total = add_scaled(total, factor[link], load(state, source[link], token))
            begin = last_link[place]
            if is_unknown[row]:
                store(
                    following, row * width, add_scaled(load(constant, row * width, token), gain[row], total)
                )
        state, following = following, state

    for region in range(regions):
        found = state[slot[region]]
        for vote in range(votes):
            result[region, vote] = found[vote] + level[vote]


@kernel
def _needed(is_unknown: Array, is_difference: Array) -> Array:
    """The unknown slots, and those on whose sums theirs build."""
    is_needed = is_unknown.copy()
    for row in range(len(is_needed) - 1, 0, -1):
        is_needed[row - 1] |= is_needed[row] & is_difference[row]
    return np.flatnonzero(is_needed).astype(np.uint32)


@kernel
def _padded(values: Array, slot: Array, width: int, token: Any) -> Array:
    """Rows in their slots, widened to whole registers. Nothing reads what the spare lanes hold."""
    regions, votes = values.shape
    padded = aligned(regions, width)
    safe = max(regions - STEP, 0)  # a wide load from a later row would pass the end
    for region in range(safe):
        store(padded, slot[region] * width, load(values, region * votes, token))
    for region in range(safe, regions):
        for vote in range(width):
            padded[slot[region], vote] = values[region, vote] if vote < votes else 0
    return padded
