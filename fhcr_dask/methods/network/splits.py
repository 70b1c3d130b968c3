"""Top-down induction of a predictive clustering tree (Stojanova, 2012, Algorithm 1)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.graph import Graph
from fhcr_dask.methods.network.tree import Tree

_LINKS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Network:
    """The links among a node's regions, each with the squared distance between its ends' targets."""

    ends: Array  # 2 x links
    weight: Array
    distance: Array

    @classmethod
    def of(cls, graph: Graph, targets: Array) -> Self:
        ends = np.array([graph.focal, graph.neighbour])
        blocks = np.array_split(ends, ends.shape[1] // _LINKS_AT_ONCE + 1, axis=1)
        distance = np.concatenate([_squares(targets[one] - targets[other]) for one, other in blocks])
        return cls(ends, graph.weight.astype(float), distance)

    def among(self, chosen: Array) -> Self:
        kept = chosen[self.ends].all(0)
        return type(self)((chosen.cumsum() - 1)[self.ends[:, kept]], self.weight[kept], self.distance[kept])

    def autocorrelation(self, order: Array, scatter: Array) -> Array:
        """1 - C / 2 of the first 1, 2, ... regions in `order`, whose sums of squares are `scatter`.

        Geary's C is taken over all targets together. It is 1 for regions with no link or no spread.
        """
        joins = np.argsort(order)[self.ends].max(0)
        weight, distance = (
            np.bincount(joins, terms, len(order)).cumsum()[:-1]
            for terms in (self.weight, self.weight * self.distance)
        )
        scale = 2 * weight * scatter
        geary = np.divide(np.arange(len(scale)) * distance, scale, out=np.ones(len(scale)), where=scale > 0)
        return np.clip(1 - geary / 2, 0, 1)


@dataclass(frozen=True)
class Induction:
    depth: int
    least_leaf: int
    significance: float
    autocorrelation: float = 0.0

    def grow(self, features: Array, targets: Array, network: Network | None = None) -> Tree:
        """A node's value is its prototype's mean over the targets."""
        nodes: list[list[Any]] = []
        pending = [(np.arange(len(targets)), network, 0, [0, 0], 0)]
        while pending:
            rows, links, depth, siblings, side = pending.pop()
            siblings[side], children = len(nodes), [len(nodes)] * 2
            test = self.best_test(features[rows], targets[rows], links) if depth < self.depth else None
            nodes.append([*(test or (0, 0.0)), children, depth, len(rows), targets[rows].mean()])
            if test:
                above = features[rows, test[0]] > test[1]
                for side, chosen in ((1, above), (0, ~above)):
                    pending.append((rows[chosen], links and links.among(chosen), depth + 1, children, side))
        return Tree(*map(np.array, zip(*nodes, strict=True)))

    def best_test(self, features: Array, targets: Array, network: Network | None) -> tuple[int, float] | None:
        """The feature and threshold of the best acceptable test, if there is one."""
        count = len(targets)
        if count < 2 * self.least_leaf or not np.ptp(targets, axis=0).any():
            return None
        targets = targets - targets.mean(0)
        squares, left = _squares(targets), np.arange(1, count)
        right, total = count - left, squares.sum()
        orders = np.argsort(features.T, axis=1, kind="stable")
        ranked = np.take_along_axis(features.T, orders, 1)
        # The targets sum to zero, so the sums on both sides of a cut have the same length.
        sums = np.array([_squares(targets[order[:-1]].cumsum(0)) for order in orders]).reshape(-1, count - 1)
        reduction = sums / left + sums / right
        acceptable = (np.diff(ranked) > 0) & (np.minimum(left, right) >= self.least_leaf)
        acceptable &= reduction > self._least_reduction(count) * total
        if not acceptable.any():
            return None
        score = _unit_range(reduction[acceptable])
        if network is not None:
            alike = np.zeros_like(reduction)
            for feature in np.flatnonzero(acceptable.any(1)):
                for way in (1, -1):
                    order = orders[feature, ::way]
                    scatter = squares[order[:-1]].cumsum() - sums[feature, ::way] / left
                    alike[feature, ::way] += left * network.autocorrelation(order, scatter)
            score += self.autocorrelation * (_unit_range(alike[acceptable]) - score)
        feature, cut = np.argwhere(acceptable)[score.argmax()]
        low, high = ranked[feature, cut : cut + 2]
        return int(feature), min((low + high) / 2, np.nextafter(high, low))

    def _least_reduction(self, count: int) -> float:
        """The share of the sum of squares that a test must explain to pass F(1, count - 2)."""
        from scipy.special import betaincinv

        if self.significance == 1:
            return 0
        return betaincinv(0.5, count / 2 - 1, 1 - self.significance) if count > 2 else 1


def _squares(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


def _unit_range(scores: Array) -> Array:
    return (scores - scores.min()) / (np.ptp(scores) or 1)
