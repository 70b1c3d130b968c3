"""Uniform swing: the plain forecast of every election night."""

from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Ballot, Evidence
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.outcome import COMPOSITION, OUTCOMES
from fhcr_dask.core.panel import Panel
from fhcr_dask.methods.elections.earlier import filled_values, last_shares, region_votes

_LEAST_SHARE = 1e-12  # so that a region's votes go somewhere even if every party in it falls to zero


@dataclass(frozen=True)
class Swing(Method):
    """Each region's last result, plus the change in the known regions, weighted by their votes.

    A party's change is taken where it stands. It starts from the sum of its predecessors, or from zero.
    """

    outcomes = tuple(OUTCOMES)
    fewest_votes = 1

    def predict(self, training: Training, evidence: Evidence) -> Array:
        if evidence.ballot is None:
            return swung(training.once(filled_values)[:, -1:], training, evidence)
        return swung(training.once(last_shares, tuple(evidence.ballot.parties.tolist())), training, evidence)

    def seconds(self, panel: Panel, votes: int) -> float:
        return 3e-4 + 1e-7 * panel.n_regions * votes


def known_votes(evidence: Evidence, training: Training) -> Array:
    """Known x votes, or x 1."""
    return training.once(region_votes)[evidence.known, None] if evidence.valid is None else evidence.valid


def swung(start: Array, training: Training, evidence: Evidence) -> Array:
    """`start`, moved so that the known regions are right on average."""
    weights = known_votes(evidence, training)
    if evidence.ballot is not None:
        weights = weights * evidence.ballot.standing.take(evidence.known, 0)
    change = evidence.values - start.take(evidence.known, 0)
    weights = np.broadcast_to(weights, change.shape)
    mean = start + np.einsum("rc,rc->c", weights, change) / np.maximum(np.einsum("rc->c", weights), 1e-300)
    return mean if evidence.ballot is None else as_shares(mean, evidence.ballot)


def as_shares(estimates: Array, ballot: Ballot) -> Array:
    """In place: none is negative, only parties that stand have any, and they sum to one."""
    np.maximum(estimates, _LEAST_SHARE, out=estimates)
    estimates *= ballot.standing
    return COMPOSITION.possible(estimates, estimates)
