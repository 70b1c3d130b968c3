"""The histogram update: the mean of a product of shifted histograms, for each region and vote.

Tables are log densities on bins of one width around zero, and keep their edge values beyond them.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.graph import Graph
from fhcr_dask.methods.paper.kernels.compiling import kernel
from fhcr_dask.methods.paper.kernels.lanes import STEP, width_token
from fhcr_dask.methods.paper.kernels.posterior_mean import VOTES, iterate_means

_LONGEST_STRIDE, _FEW_BINS, _MANY_BINS = 4, 16, 48
_SUMS = 12  # registers that sums may take
_SMOOTH = 0.06  # the noise of a log posterior, above which no bin may be skipped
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
    regions, votes = start.shape
    centres = np.zeros((1 + len(shifted), regions, -(-votes // VOTES) * VOTES), np.float32)
    for cells, centre in zip(centres, (start, *(centre for _, centre in shifted)), strict=True):
        np.multiply(centre, 1 / width, out=cells[:, :votes], casting="same_kind")
    terms = graph.once(_with_experts, len(shifted))
    is_wide, token = graph.strength < _NARROW, width_token(lanes)
    abreast = width_token(STEP * 2 ** int(np.log2(_SUMS / len(token))))
    iterate_means(*terms, is_wide, unknown, flat, centres, votes, bins, stride, token, abreast, iterations)
    return np.multiply(centres[0, :, :votes], width, dtype=float)


def _with_experts(graph: Graph, experts: int) -> tuple[Array, Array, Array]:
    """Compressed rows, in which each region also links to its own centre under each expert."""
    regions, ends = np.arange(graph.regions), graph.start[1:].repeat(experts)
    own = (regions[:, None] + graph.regions * np.arange(1, experts + 1)).ravel()
    return (
        graph.start + experts * np.arange(graph.regions + 1),
        np.insert(graph.neighbour, ends, own).view(np.uint32),
        np.insert(graph.weight, ends, 1),
    )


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
