"""Moran's I and Geary's C: how much more alike linked regions are than any two regions."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.graph import Graph


def moran_and_geary(graph: Graph, values: Array) -> tuple[Array, Array]:
    """Both statistics for each column of regions x votes, with each region's weights scaled to sum to 1.

    A region with no value in a vote leaves that vote's graph. A vote with no link or no spread gives NaN.
    """
    seen = ~np.isnan(values)
    count, strength = seen.sum(0), graph.matrix @ seen.astype(float)
    linked = seen & (strength > 0)
    share = np.divide(1, strength, out=np.zeros(values.shape), where=linked)
    # Measured from one of its own values, a constant vote is exactly zero and not rounding noise.
    shifted = values - values[seen.argmax(0), np.arange(values.shape[1])]
    with np.errstate(invalid="ignore"):
        deviation = np.where(seen, shifted - np.nansum(shifted, 0) / count, 0)
        squares = np.square(deviation)
        products = (deviation * share * (graph.matrix @ deviation)).sum(0)
        differences = (squares * linked + share * (graph.matrix @ squares)).sum(0) - 2 * products
        scale = linked.sum(0) * squares.sum(0)
        return count * products / scale, (count - 1) * differences / (2 * scale)
