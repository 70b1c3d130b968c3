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
    order, slot, near = graph.once(toured)
    is_unknown = np.zeros(len(start), np.uint8)
    is_unknown[slot[unknown]] = 1
    trust = np.ones(len(start)) if trust is None else trust[order]
    links = near.start, near.neighbour.view(np.uint32), near.weight, _single(gain[order]), _single(trust)
    blocks = []
    for first in range(0, start.shape[1], _MOST_VOTES):
        votes = slice(first, first + _MOST_VOTES)
        values = _single(start[:, votes]), _single(offset[:, votes]), level[votes]
        result = np.empty_like(values[0], float)
        _relax(*links, slot, is_unknown, *values, iterations, width_token(result.shape[1]), result)
        blocks.append(result)
    return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


def _single(array: Array) -> Array:
    return np.ascontiguousarray(array, np.float32)


@kernel
def _relax(
    first_link: Array,
    neighbour: Array,
    weight: Array,
    gain: Array,
    trust: Array,
    slot: Array,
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
    unknown = np.flatnonzero(is_unknown)

    # Known neighbours never change: add them to the constant once, and keep the links to the others.
    source, factor = np.empty(len(neighbour) + 1, np.uint32), np.empty(len(neighbour) + 1, np.float32)
    known_links, last_link = np.empty(regions + 1, np.uint32), np.empty(len(unknown), np.uint64)
    kept = np.uint64(0)
    for place, row in enumerate(unknown):
        heard, scale = np.uint64(0), gain[row]
        for link in range(np.uint64(first_link[row]), np.uint64(first_link[row + 1])):
            other = neighbour[link]
            source[kept], factor[kept] = other * width, scale * weight[link] * trust[other]
            known_links[heard] = link
            kept += np.uint64(is_unknown[other])
            heard += np.uint64(1 - is_unknown[other])
        last_link[place] = kept
        total = load(constant, row * width, token)
        for link in known_links[:heard]:
            other = neighbour[link]
            total = add_scaled(total, scale * weight[link] * trust[other], load(state, other * width, token))
        store(constant, row * width, total)

    following = aligned(regions, width)
    for row in np.flatnonzero(is_unknown == 0):
        store(following, row * width, load(state, row * width, token))
    for _ in range(iterations):
        begin = np.uint64(0)
        for place, row in enumerate(unknown):
            total = load(constant, row * width, token)
            for link in range(begin, last_link[place]):
                total = add_scaled(total, factor[link], load(state, source[link], token))
            store(following, row * width, total)
            begin = last_link[place]
        state, following = following, state

    for region in range(regions):
        found = state[slot[region]]
        for vote in range(votes):
            result[region, vote] = found[vote] + level[vote]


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
