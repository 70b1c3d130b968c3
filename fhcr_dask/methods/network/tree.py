"""A binary tree as plain arrays, and its leaves as rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.method import Training


@dataclass(frozen=True)
class LeafRule:
    condition: str
    cases: int
    value: float


@runtime_checkable
class HasRules(Protocol):
    def rules(self, training: Training) -> list[LeafRule]:
        """One for each leaf of the fitted tree, in the units of the data."""


@dataclass(frozen=True, eq=False)
class Tree:
    """A case goes to `children[node, 1]` if its feature is above the threshold. Parents precede children."""

    feature: Array
    threshold: Array
    children: Array  # nodes x 2; a leaf is its own child
    depth: Array
    cases: Array
    value: Array

    @classmethod
    def from_sklearn(cls, regressor: Any) -> Self:
        tree = regressor.tree_
        children = np.column_stack([tree.children_left, tree.children_right])
        children = np.where(children < 0, np.arange(tree.node_count)[:, None], children)
        nodes = np.maximum(tree.feature, 0), tree.threshold, children, tree.compute_node_depths() - 1
        return cls(*nodes, tree.n_node_samples, tree.value[:, 0, 0])

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str = "") -> Self:
        return cls(**{name: arrays[prefix + name] for name in cls.__dataclass_fields__})

    def to_arrays(self, prefix: str = "") -> Arrays:
        return {prefix + name: array for name, array in vars(self).items()}

    def leaves(self, inputs: Array) -> Array:
        """The leaf of each column of features x cases."""
        from fhcr_dask.methods.network.kernels import descend

        feature, children = self.feature.astype(np.uint32), self.children.astype(np.uint32)
        return descend(feature, self.threshold.copy(), children, int(self.depth.max()), inputs)

    def predict(self, inputs: Array) -> Array:
        return self.value.astype(inputs.dtype).take(self.leaves(inputs))

    def rules(self, names: Sequence[str]) -> list[LeafRule]:
        return [
            LeafRule(_condition(names, bounds), int(self.cases[leaf]), float(self.value[leaf]))
            for leaf, bounds in self._boxes()
        ]

    def _boxes(self) -> Iterator[tuple[int, dict[int, tuple[float, float]]]]:
        pending: list[tuple[int, dict[int, tuple[float, float]]]] = [(0, {})]
        while pending:
            node, bounds = pending.pop()
            (left, right), feature, cut = self.children[node], self.feature[node], self.threshold[node]
            if left == node:
                yield node, bounds
            else:
                low, high = bounds.get(feature, (-np.inf, np.inf))
                pending += [(right, bounds | {feature: (cut, high)}), (left, bounds | {feature: (low, cut)})]


def _condition(names: Sequence[str], bounds: dict[int, tuple[float, float]]) -> str:
    def test(name: str, low: float, high: float) -> str:
        if high == np.inf:
            return f"{name} > {low:.7g}"
        return f"{name} <= {high:.7g}" if low == -np.inf else f"{low:.7g} < {name} <= {high:.7g}"

    return " and ".join(test(names[feature], *ends) for feature, ends in bounds.items()) or "always"


def feature_names(names: Sequence[str], features: Array, kind: str) -> list[str]:
    """A panel that was built by hand may name none of its features."""
    return list(names) or [f"{kind} feature {column + 1}" for column in range(features.shape[1])]
