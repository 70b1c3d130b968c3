"""Choosing the settings: those under which later training votes are likeliest, given the earlier ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd import make_vjp
from autograd.builtins import tuple as traced_tuple

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.best.kernel import national_slopes, student_loss
from fhcr_dask.methods.best.past_votes import PastVotes
from fhcr_dask.methods.best.prior import Prior, Settings
from fhcr_dask.methods.shared.rehearsal import complete_batches

BATCH, _NEIGHBOURS, _SIZE_POWER = 400, 160, 0.7
_ORDERS, _KNOWN_SHARES = 12, (0.04, 0.1, 0.25, 0.5)
_RATE, _PULL_TO_START, _FIRMER = 0.06, 3e-5, 400
_AMPLE_VOTES = 60  # in all folds together


@dataclass(frozen=True, eq=False)
class Fold:
    """A history, and some votes that followed it."""

    history: PastVotes
    z: Array  # regions x votes; NaN where missing
    scores: Array  # the outlook for these votes

    @cached_property
    def batches(self) -> list[tuple[Array, Array]]:
        return complete_batches(self.z)

    def sample(self, random: np.random.Generator) -> tuple[Array, Array, Array]:
        """Some regions and votes, and the regions' weights in an estimate of the national total.

        Some regions are neighbours, so that short distances occur. Of the others, large ones come up more.
        """
        rows, votes = self.batches[random.integers(len(self.batches))]
        places = self.history.places
        if len(rows) <= BATCH:
            return rows, votes, places.size[rows]
        hub = random.choice(rows)
        distance = np.square(places.position[rows] - places.position[hub]).sum(1)
        if places.group is not None and not places.position.size:
            distance = places.group[rows] != places.group[hub]
        turn = random.exponential(size=len(rows)) / places.size[rows] ** _SIZE_POWER
        turn[np.lexsort((turn, distance))[:_NEIGHBOURS]] = -1
        rows = rows[np.argsort(turn, kind="stable")[:BATCH]]
        return rows, votes, places.size[rows] ** (1 - _SIZE_POWER) * (np.arange(BATCH) >= _NEIGHBOURS)

    def model(self, settings: Settings, rows: Array, votes: Array) -> Any:
        """The arguments of `student_loss`."""
        history, prior = self.history, Prior(settings, self.history, rows)
        moved = ((self.z[np.ix_(rows, votes)] - history.centre[rows, None]) / history.unit).astype("f4")
        residuals = moved - prior.shift()[:, None] - anp.dot(prior.loadings(), self.scores[:, votes])
        return traced_tuple((prior.local() + anp.diag(prior.noise()), prior.factors(), residuals))

    def slope(
        self, named: Callable[[Any], Settings], point: Array, national: float, random: np.random.Generator
    ) -> Array:
        """The gradient of the likelihood plus `national` times that of the national error, on one sample."""
        rows, votes, weights = self.sample(random)
        backward, model = make_vjp(lambda traced: self.model(named(traced), rows, votes))(point)
        known_sets = []
        for i in range(_ORDERS):
            order = self.history.places.counting.order(rows, random, 2.5 * random.random(), 2 * (i % 3 > 0))
            known_sets.append(order[: int(len(rows) * _KNOWN_SHARES[i % len(_KNOWN_SHARES)])])
        both = zip(student_loss(*model)[1], national_slopes(model, weights, known_sets), strict=True)
        return backward(tuple(likelihood + national * total for likelihood, total in both))

    def loss(self, settings: Settings, batches: int) -> float:
        """Comparable between histories of the same votes."""
        random = np.random.default_rng(0)
        models = (self.model(settings, *self.sample(random)[:2]) for _ in range(batches))
        return np.mean([student_loss(*model)[0] for model in models]) + np.log(self.history.unit)


def tune(settings: Settings, folds: list[Fold], steps: int, national: float) -> Settings:
    """Adam on small samples of regions. The seed is fixed: the same votes give the same settings."""
    random = np.random.default_rng(0)
    start = np.concatenate([setting.ravel() for setting in settings.values()])
    stops = np.cumsum([setting.size for setting in settings.values()])
    # A whole vote is one observation of the outlook and the factors, so their settings are held tighter.
    firmness = [_FIRMER if name.startswith(("outlook gain", "factors")) else 1 for name in settings]
    pull = _PULL_TO_START * np.repeat(firmness, np.diff(stops, prepend=0)).astype(np.float32)
    # Few votes or regions would overfit so many settings.
    scarcity = _AMPLE_VOTES / sum(fold.z.shape[1] for fold in folds) * max(BATCH / len(folds[0].z), 1)
    pull *= max(scarcity, 1) ** 1.5

    # autograd traces one vector many times faster than a dictionary.
    def named(point: Any) -> Settings:
        pieces = zip(settings.items(), stops, strict=True)
        return {name: point[stop - like.size : stop].reshape(like.shape) for (name, like), stop in pieces}

    point, momentum, energy = start.copy(), np.zeros_like(start), np.zeros_like(start)
    for step in range(1, steps + 1):
        slope = folds[step % len(folds)].slope(named, point, national, random) + pull * (point - start)
        momentum += 0.15 * (slope - momentum)
        energy += 0.02 * (slope**2 - energy)
        stride = _RATE * min(1, 2 * (1 - (step - 1) / steps))
        point -= stride * momentum / (1 - 0.85**step) / (np.sqrt(energy / (1 - 0.98**step)) + 1e-5)
    return named(point)
