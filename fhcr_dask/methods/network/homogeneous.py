"""Collective regression with one model for all regions, learned on replays of the last training votes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Links, Method, Part, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import AtLeastOne, AtLeastZero, Fraction
from fhcr_dask.methods.network.cells import AGGREGATES, CellInputs, input_names, input_scales
from fhcr_dask.methods.network.tree import LeafRule, Tree
from fhcr_dask.methods.shared.rehearsal import Rehearsal, at_random, rehearsal_parts

_REHEARSALS, _REHEARSED_CELLS = 24, 16_000  # of regions x votes in each
Samples = Annotated[int, Ge(100), Le(1_000_000)]
Examples = tuple[Array, Array, Array]  # inputs (cases x inputs), targets, and each case's region


class Practice:
    """A rehearsal under way, with the answers."""

    def __init__(self, cells: CellInputs, day: Rehearsal) -> None:
        self.cells, self.start, self.unknown = cells, cells.estimate.copy(), day.evidence.unknown
        self.truth = cells.scaled(day.answers)
        self._scored = np.flatnonzero(np.isfinite(self.truth))

    def examples(self, inputs: Array, anchor: Array, count: int, random: np.random.Generator) -> Examples:
        chosen = random.choice(self._scored, min(count, len(self._scored)), replace=False)
        targets = self.truth.flat[chosen] - anchor.flat[chosen]
        return inputs[:, chosen].T, targets, self.unknown[chosen // self.truth.shape[1]]


def _joined(examples: Iterable[Examples]) -> Examples:
    inputs, targets, regions = map(np.concatenate, zip(*examples, strict=True))
    if not len(targets):
        raise InputError("The last training votes hold too few values to learn from.")
    return inputs, targets, regions


@dataclass(frozen=True)
class Homogeneous(Method):
    links: Links
    bootstrap: Method
    seed: AtLeastZero = 0

    def parts(self) -> Iterable[Part]:
        return [*super().parts(), *rehearsal_parts(self.links, self.bootstrap)]

    def cells(self, training: Training, evidence: Evidence) -> CellInputs:
        return CellInputs(self.links, self.bootstrap, training, evidence, training.once(input_scales))

    def practices(self, training: Training) -> list[Practice]:
        scales, votes = training.once(input_scales), _rehearsed_votes(training.panel)
        earlier, days = at_random(training, _REHEARSALS, votes, self.seed)
        return [
            Practice(CellInputs(self.links, self.bootstrap, earlier, day.evidence, scales), day)
            for day in days
        ]

    def memory(self, panel: Panel) -> float:
        inputs = AGGREGATES + panel.region_features.shape[1] + panel.vote_features.shape[1]
        cells = panel.n_regions * max(_REHEARSALS * _rehearsed_votes(panel), panel.n_votes)
        return (4 * inputs + 50) * cells + 20 * _REHEARSALS * self.links.edges(panel)


def _rehearsed_votes(panel: Panel) -> int:
    return min(max(_REHEARSED_CELLS // panel.n_regions, 3), 30)


@dataclass(frozen=True)
class Iterated(Homogeneous):
    """y <- bootstrap + f(features, bootstrap, neighbours of y), with the same f in every iteration.

    f is fitted on neighbours at their bootstrap, and again with neighbours as that first f leaves them.
    """

    iterations: AtLeastOne = 3
    samples: Samples = 24_000

    def learn(self, training: Training, examples: Examples) -> Arrays:
        raise NotImplementedError

    def model(self, training: Training, fitted: Arrays, unknown: Array) -> Callable[[Array], Array]:
        """f, from the inputs of `CellInputs`."""
        raise NotImplementedError

    def fit(self, training: Training) -> Arrays:
        practices, random = self.practices(training), np.random.default_rng(self.seed)

        def examples() -> list[Examples]:
            count = self.samples // (2 * len(practices))
            return [day.examples(day.cells.inputs(day.start), day.start, count, random) for day in practices]

        first = examples()
        fitted = self.learn(training, _joined(first))
        for day in practices:
            self._iterate(day.cells, self.model(training, fitted, day.unknown))
        return self.learn(training, _joined(first + examples()))

    def _iterate(self, cells: CellInputs, model: Callable[[Array], Array]) -> None:
        start = cells.estimate
        for _ in range(self.iterations):
            cells.estimate = start + model(cells.inputs(start)).reshape(start.shape)

    def predict(self, training: Training, evidence: Evidence) -> Array:
        cells = self.cells(training, evidence)
        self._iterate(cells, self.model(training, training[self], evidence.unknown))
        return cells.values()


@dataclass(frozen=True)
class TreeICA(Iterated):
    """A regression tree, after Loglisci et al."""

    samples: Samples = 60_000
    depth: AtLeastOne = 6
    least_leaf: AtLeastOne = 300

    def learn(self, training: Training, examples: Examples) -> Arrays:
        from sklearn.tree import DecisionTreeRegressor

        tree = DecisionTreeRegressor(
            max_depth=self.depth, min_samples_leaf=self.least_leaf, random_state=self.seed
        )
        return Tree.from_sklearn(tree.fit(*examples[:2])).to_arrays()

    def model(self, training: Training, fitted: Arrays, unknown: Array) -> Callable[[Array], Array]:
        return Tree.from_arrays(fitted).predict

    def rules(self, training: Training) -> list[LeafRule]:
        tree, (centre, scale) = Tree.from_arrays(training[self]), input_scales(training)
        threshold = centre[tree.feature] + scale[tree.feature] * tree.threshold
        raw = replace(tree, threshold=threshold, value=scale[0] * tree.value)
        return raw.rules(input_names(training.panel))

    def seconds(self, panel: Panel, votes: int) -> float:
        return 3e-3 + 5e-8 * (self.iterations + 2) * panel.n_regions * votes


@dataclass(frozen=True)
class BoostedICA(Homogeneous):
    """Gradient boosting that passes each round's estimates along the links (Alodah and Neville)."""

    rounds: AtLeastOne = 40
    rate: Fraction = 0.12
    depth: AtLeastOne = 5
    least_leaf: AtLeastOne = 300
    samples: Samples = 12_000  # drawn anew in each round

    def fit(self, training: Training) -> Arrays:
        from sklearn.tree import DecisionTreeRegressor

        practices, random = self.practices(training), np.random.default_rng(self.seed)
        fitted: Arrays = {}
        for number in range(self.rounds):
            inputs = [day.cells.inputs(day.cells.estimate) for day in practices]
            examples = _joined(
                day.examples(columns, day.cells.estimate, self.samples // len(practices), random)
                for day, columns in zip(practices, inputs, strict=True)
            )
            regressor = DecisionTreeRegressor(
                max_depth=self.depth, min_samples_leaf=self.least_leaf, random_state=self.seed
            )
            tree = Tree.from_sklearn(regressor.fit(*examples[:2]))
            fitted |= tree.to_arrays(f"{number}.")
            for day, columns in zip(practices, inputs, strict=True):
                self._step(day.cells, tree, columns)
        return fitted

    def _step(self, cells: CellInputs, tree: Tree, inputs: Array) -> None:
        cells.estimate += self.rate * tree.predict(inputs).reshape(cells.estimate.shape)

    def predict(self, training: Training, evidence: Evidence) -> Array:
        cells = self.cells(training, evidence)
        for number in range(self.rounds):
            self._step(cells, Tree.from_arrays(training[self], f"{number}."), cells.inputs(cells.estimate))
        return cells.values()

    def seconds(self, panel: Panel, votes: int) -> float:
        return 3e-3 + 4e-8 * (self.rounds + 2) * panel.n_regions * votes
