"""The contract of every method: fit on training votes, then predict from evidence."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import ClassVar

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays, Memo
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import Prediction


@dataclass(frozen=True)
class Part:
    """Something fitted on training votes. A subclass is a frozen dataclass whose fields are its parameters.

    Parts that are equal are fitted once and shared by all the methods that use them.
    """

    requires: ClassVar[tuple[str, ...]] = ()  # optional `Panel` fields that it cannot do without

    def fit(self, training: Training) -> Arrays:
        """The fitted state. Read it back with `training[self]`."""
        return {}

    def parts(self) -> Iterable[Part]:
        """The parts that it reads, so that a plan can fit them first. By default, those among its fields."""
        return [value for item in fields(self) if isinstance(value := getattr(self, item.name), Part)]

    def inputs(self) -> set[str]:
        """All that it and its parts require."""
        return set(self.requires).union(*(part.inputs() for part in self.parts()))

    def memory(self, panel: Panel) -> float:
        """Peak bytes to fit and use it, where that is far more than a few copies of the panel."""
        return 0.0


@dataclass(frozen=True)
class Links(Part):
    """A link set. `fit` returns `Graph.to_table()`; read it back with `training.graph(links)`."""

    def graph(self, training: Training, evidence: Evidence) -> Graph:
        """The links to predict with. Most link sets do not depend on which regions are known."""
        return training.graph(self)

    def edges(self, panel: Panel) -> float:
        """Roughly how many links it will hold."""
        return 10.0 * panel.n_regions


@dataclass(frozen=True)
class Method(Part):
    """A way to predict unknown regions. A grid fills the fields `links` and `bootstrap`, if it has them."""

    outcomes: ClassVar[tuple[str, ...]] = ("share", "quantity")  # the names of those that it predicts itself
    fewest_votes: ClassVar[int] = 3  # that it can train on

    def predict(self, training: Training, evidence: Evidence) -> Array | Prediction:
        """A new regions x votes array. Callers use `training.predict`, which clips and restores the known."""
        raise NotImplementedError(f"{type(self).__name__} does not define predict()")

    def seconds(self, panel: Panel, votes: int) -> float:
        """The rough time of one `predict` for a batch of votes. It only sizes tasks."""
        return 1e-3 + 1e-8 * panel.n_regions * votes


@dataclass(frozen=True)
class Earlier(Part):
    """In `parts()`, declares that `part` is read from `training.earlier(held_out)`."""

    part: Part
    held_out: int

    def kept(self, n_votes: int) -> int:
        """On how many of the first votes the part is fitted."""
        return votes_before(n_votes, self.held_out)


def votes_before(n_votes: int, held_out: int) -> int:
    """How many votes remain when the last are held out: never more than a third of them, but at least one."""
    return max(n_votes - max(min(held_out, n_votes // 3), 1), 1)


class Training(Memo):
    """The training votes, and the parts fitted on them so far."""

    # Whether its questions follow one count, so that a method may build on its last answer. That changes the
    # rounding, which a backtest's scores must not depend on: its questions reach a worker in any order.
    is_live = False

    def __init__(self, panel: Panel) -> None:
        self.panel = panel.locked()

    def __getitem__(self, part: Part) -> Arrays:
        """The part's fitted state, fitting it on first use."""
        return self.once(type(self).obtain, part)

    def obtain(self, part: Part) -> Arrays:
        # One layout, so that fresh and stored arrays give the same bits.
        return {name: np.asarray(array, order="C") for name, array in part.fit(self).items()}

    def graph(self, links: Links) -> Graph:
        return self.once(_graph, links)

    def earlier(self, held_out: int) -> Training:
        """The same training without its last votes, for validation on those."""
        return self.once(type(self).first, votes_before(self.panel.n_votes, held_out))

    def first(self, n_votes: int) -> Training:
        return self.derived(self.panel.select(slice(n_votes)))

    def derived(self, panel: Panel) -> Training:
        """A training of the same kind, on a panel that is made from this one's."""
        return Training(panel)

    def predict(self, method: Method, evidence: Evidence) -> Prediction:
        """The method's prediction, with shares kept within [0, 1] and known regions as they reported."""
        result = method.predict(self, evidence)
        prediction = result if isinstance(result, Prediction) else Prediction(result)
        mean = np.require(prediction.mean, float, ["C", "W", "O"])
        if mean.shape != (shape := (evidence.n_regions, evidence.n_columns)):
            raise ValueError(f"predict() gave the shape {mean.shape}, not regions x votes {shape}")
        may_grow = mean[evidence.provisional]
        mean[evidence.known] = evidence.values
        if prediction.out is not None:
            mean[evidence.provisional] = may_grow
        if not np.isfinite(mean).all():
            raise ValueError(f"its prediction at N_k = {len(evidence.known)} is not finite")
        if evidence.ballot is not None:
            mean *= evidence.ballot.standing
        return replace(prediction, mean=self.panel.outcome.possible(mean, mean))

    def shared(self, method: Method, evidence: Evidence) -> Prediction:
        """`predict`, computed once for all who ask, as befits a bootstrap."""
        return evidence.once(_predict, self, method)


def _graph(training: Training, links: Links) -> Graph:
    return Graph.from_table(training.obtain(links))


def _predict(evidence: Evidence, training: Training, method: Method) -> Prediction:
    return training.predict(method, evidence)
