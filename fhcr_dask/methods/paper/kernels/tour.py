"""An order of the regions in which each has nearly the neighbours of the one before.

A kernel that goes through them in this order finds most neighbours' values in the first-level cache. Where
links weigh alike, it can also take a region's sum from the one before, by adding and removing a few.
"""

from typing import Any, NamedTuple

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.graph import Graph
from fhcr_dask.methods.paper.kernels.compiling import kernel

_CANDIDATES = 48  # for each step, which bounds the work on dense graphs
_LONGEST_CHAIN = 32  # of sums that build on each other, which bounds their rounding errors


class Tour(NamedTuple):
    """Compressed rows by slot: the links, or else their difference from those of the slot before."""

    slot: Array  # of each region
    start: Array
    neighbour: Array
    weight: Array
    is_difference: Array


def toured(graph: Graph) -> Tour:
    from scipy.sparse import diags_array

    order = _tour(graph.start, graph.neighbour)
    links = graph.matrix[order][:, order]

    def less_the_one_before(where: Array) -> Any:
        return links - diags_array(where[1:].astype(np.float32), offsets=-1, shape=links.shape) @ links

    may_follow = np.arange(graph.regions) % _LONGEST_CHAIN > 0
    is_difference = np.diff(less_the_one_before(may_follow).indptr) < np.diff(links.indptr)
    rows = less_the_one_before(is_difference).sorted_indices()
    return Tour(
        np.argsort(order),
        rows.indptr.astype(np.uint64),
        rows.indices.astype(np.uint32),
        rows.data,
        is_difference,
    )


@kernel
def _tour(first_link: Array, neighbour: Array) -> Array:
    """Greedy: on to the neighbour that shares the most, or back from a dead end."""
    regions = len(first_link) - 1
    order, path = np.empty(regions, np.intp), np.empty(regions, np.intp)
    is_visited, linked_from = np.zeros(regions, np.bool_), np.full(regions, -1)
    depth = unvisited = 0
    for step in range(regions):
        best, best_overlap = -1, -1.0
        while depth and best < 0:
            here = path[depth - 1]
            theirs = neighbour[first_link[here] : first_link[here + 1]]
            linked_from[theirs] = here
            for other in theirs[~is_visited[theirs]][:_CANDIDATES]:
                shared = 0
                for link in range(first_link[other], first_link[other + 1]):
                    shared += linked_from[neighbour[link]] == here
                overlap = shared / (len(theirs) + first_link[other + 1] - first_link[other] - shared)
                if overlap > best_overlap:
                    best, best_overlap = other, overlap
            depth -= best < 0
        while best < 0:
            best, unvisited = -1 if is_visited[unvisited] else unvisited, unvisited + 1
        order[step] = path[depth] = best
        is_visited[best] = True
        depth += 1
    return order
