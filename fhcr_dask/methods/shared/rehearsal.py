"""Rehearsing voting day on held-out training votes, for methods that learn from their own errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import Count, reveal
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Earlier, Part, Training
from fhcr_dask.core.orders import Counting
from fhcr_dask.core.panel import Panel
from fhcr_dask.methods.shared.centring import History

Lateness = tuple[float, float]  # how late large regions report, and how much areas differ
_KNOWN, _KNOWN_SHARES = (0, 1, 4, 16, 64, 256, 1024, 4096, 16384), (0.45, 0.9)
_SCORED_REGIONS = 300
_HELD_OUT = 60


@dataclass(frozen=True, eq=False)
class Rehearsal:
    count: Count
    truth: Panel
    rows: Array  # the unknown regions to score

    @property
    def evidence(self) -> Evidence:
        return self.count.evidence

    @property
    def answers(self) -> Array:
        """Rows x votes; NaN where a region has no value."""
        return self.truth.values[self.rows]


def rehearsal(training: Training, votes: Array, known: Array) -> Rehearsal:
    """Of any training votes. Where a known region has a gap, it reports the value that fills it."""
    history, truth = training[History()], training.panel.select(votes)
    filled = history["centred"][:, votes] + history["level"][votes]
    count = reveal(replace(truth, values=filled, valid=None, eligible=None), known)
    return Rehearsal(count, truth, count.evidence.unknown)


def rehearsal_parts(*parts: Part) -> list[Part]:
    """What a method that calls `at_random` with `parts` must declare."""
    return [History(), *(Earlier(part, _HELD_OUT) for part in (History(), *parts))]


def at_random(training: Training, count: int, votes: int, seed: int = 0) -> tuple[Training, list[Rehearsal]]:
    """The training without the last votes, and rehearsals of some of those, from one region to nearly all."""
    panel, earlier, random = training.panel, training.earlier(_HELD_OUT), np.random.default_rng(seed)
    rehearsals = []
    # Cubes lie between a linear ladder, which skips the first returns, and a geometric one, which skips most.
    for n_known in np.linspace(1, np.cbrt(max(0.9 * panel.n_regions, 1)), count) ** 3:
        chosen = random.permutation(np.arange(earlier.panel.n_votes, panel.n_votes))[:votes]
        rehearsals.append(rehearsal(training, chosen, random.permutation(panel.n_regions)[: int(n_known)]))
    return earlier, rehearsals


def ladder(panel: Panel) -> Array:
    """Numbers of known regions to rehearse at."""
    regions = np.median((~np.isnan(panel.values[:, -30:])).sum(0))
    few = [count for count in _KNOWN if count < 0.7 * regions * _KNOWN_SHARES[0]]
    return np.unique([0, *few, *(int(regions * share) for share in _KNOWN_SHARES)])


def complete_batches(values: Array) -> list[tuple[Array, Array]]:
    """(regions, votes) without a gap: runs of votes, short enough that most regions took part in all."""
    present = ~np.isnan(values)

    def split(votes: Array) -> list[tuple[Array, Array]]:
        rows = np.flatnonzero(present[:, votes].all(1))
        if len(votes) == 1 or len(rows) >= 0.93 * present[:, votes].sum(0).mean():
            return [(rows, votes)] if len(rows) else []
        return [batch for half in np.array_split(votes, 2) for batch in split(half)]

    return split(np.arange(values.shape[1]))


def in_orders(
    later: Panel, counting: Counting, known: Array, orders: Sequence[Lateness]
) -> Iterator[tuple[int, int, Rehearsal]]:
    """All of `later` in each order and at each number known, after the places of both. No gap is filled."""
    random = np.random.default_rng(0)
    for present, votes in complete_batches(later.values):
        values = np.full((later.n_regions, len(votes)), np.nan)
        values[present] = later.values[np.ix_(present, votes)]
        truth = replace(later.select(votes), values=values)
        for number, lateness in enumerate(orders):
            order = present[counting.order(present, random, *lateness)]
            for rung, count in enumerate(np.minimum(known, len(order) - 1)):
                rows = random.permutation(order[count:])[:_SCORED_REGIONS]
                yield number, rung, Rehearsal(reveal(truth, order[:count]), truth, rows)
