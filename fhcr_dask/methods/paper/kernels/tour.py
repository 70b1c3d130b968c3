"""An order of the regions in which each has nearly the neighbours of the one before.

A kernel that goes through them in this order finds most neighbours' values in the first-level cache.
"""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.graph import Graph
from fhcr_dask.methods.paper.kernels.compiling import kernel

_CANDIDATES = 48  # for each step, which bounds the work on dense graphs


def toured(graph: Graph) -> tuple[Array, Array, Graph]:
    """The old and the new numbers of the regions, and the graph under the new."""
    order = _tour(graph.start, graph.neighbour)
    slot = np.argsort(order)
    return (
        order,
        slot,
        Graph.from_edges(graph.regions, slot[graph.focal], slot[graph.neighbour], graph.weight),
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
