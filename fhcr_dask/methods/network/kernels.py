"""The loops that no library has."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.paper.kernels.compiling import kernel


@kernel
def sweep(
    start: Array, neighbour: Array, weight: Array, precision: Array, pull: Array, noise: Array, state: Array
) -> None:
    """Set each region in turn to its conditional mean plus its noise."""
    votes = state.shape[1]
    total = np.empty(votes)
    for region in range(len(state)):
        for vote in range(votes):
            total[vote] = pull[region, vote]
        for link in range(start[region], start[region + 1]):
            other, factor = neighbour[link], weight[link]
            for vote in range(votes):
                total[vote] += factor * state[other, vote]
        variance, shock = 1 / precision[region], noise[region]
        for vote in range(votes):
            state[region, vote] = total[vote] * variance + shock


@kernel
def pass_messages(
    start: Array,
    neighbour: Array,
    weight: Array,
    precision: Array,
    pull: Array,
    reverse: Array,
    heard_precision: Array,
    heard_pull: Array,
    mean: Array,
    variance: Array,
) -> None:
    """Gaussian belief propagation: each region in turn sums what it has heard and tells its neighbours."""
    votes = pull.shape[1]
    total, told = np.empty(votes), np.empty(votes)
    for region in range(len(pull)):
        belief = precision[region]
        for vote in range(votes):
            total[vote] = pull[region, vote]
        for link in range(start[region], start[region + 1]):
            belief += heard_precision[link]
            for vote in range(votes):
                total[vote] += heard_pull[link, vote]
        for link in range(start[region], start[region + 1]):
            back, factor = reverse[link], weight[link] / (belief - heard_precision[link])
            heard_precision[back] = -factor * weight[link]
            # Through a buffer, since the compiler will not vectorise a loop from an array into itself.
            for vote in range(votes):
                told[vote] = factor * (total[vote] - heard_pull[link, vote])
            for vote in range(votes):
                heard_pull[back, vote] = told[vote]
        variance[region] = 1 / belief
        for vote in range(votes):
            mean[region, vote] = total[vote] / belief


@kernel
def inverse_diagonal(start: Array, row: Array, lower: Array, pivots: Array) -> Array:
    """The diagonal of the inverse of L D L', from L's columns below the diagonal (Takahashi's recursion)."""
    size = len(pivots)
    diagonal, inverse = np.empty(size), np.empty(len(lower))
    column, product = np.zeros(size), np.zeros(size)
    for j in range(size - 1, -1, -1):
        entries = range(start[j], start[j + 1])
        for entry in entries:
            column[row[entry]], product[row[entry]] = lower[entry], 0
        for entry in entries:
            k, factor = row[entry], lower[entry]
            total = diagonal[k] * factor
            for below in range(np.uint64(start[k]), np.uint64(start[k + 1])):
                i, value = np.uint64(row[below]), inverse[below]
                product[i] += value * factor
                total += value * column[i]
            product[k] += total
        diagonal[j] = 1 / pivots[j]
        for entry in entries:
            inverse[entry] = -product[row[entry]]
            diagonal[j] -= inverse[entry] * lower[entry]
            column[row[entry]] = 0
    return diagonal


@kernel
def descend(feature: Array, threshold: Array, children: Array, depth: int, inputs: Array) -> Array:
    """The node that each column of `inputs` is at after `depth` tests. A leaf is its own child."""
    nodes = np.zeros(inputs.shape[1], np.uint32)
    # Level by level, so that the tests of different columns overlap in the processor.
    for first in range(0, len(nodes), 256):
        for _ in range(depth):
            for column in range(np.uint64(first), np.uint64(min(first + 256, len(nodes)))):
                node = nodes[column]
                nodes[column] = children[node, np.uint8(inputs[feature[node], column] > threshold[node])]
    return nodes
