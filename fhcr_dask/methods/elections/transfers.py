"""Voter flows: tonight's shares as a mixture of the earlier parties' voters.

    shares now = shares before x flows,    flows >= 0,    each row of flows sums to one

They are fitted to the known regions by least squares, and held towards the least movement that explains
the swing.
"""

from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.outcome import COMPOSITION, SHARE
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import Positive
from fhcr_dask.methods.elections.earlier import filled_values, lineage, region_votes
from fhcr_dask.methods.elections.simplex import least_squares_on_simplices
from fhcr_dask.methods.elections.swing import known_votes, swung

_FULL_WEIGHT = 1000  # votes: beyond about this many, a larger region is no more telling


@dataclass(frozen=True, eq=False)
class EarlierVote:
    """The vote that the flows start from."""

    vote: int
    parties: Array
    shares: Array  # regions x parties
    national: Array
    loyal: Array  # parties x tonight's parties: the flows if every voter stayed


def earlier_vote(training: Training, parties: tuple[str, ...] | None) -> EarlierVote:
    """A referendum, which has no `parties`, flows from the last one's yes and no to its own."""
    panel, values = training.panel, training.once(filled_values)
    if parties is None:
        vote, names, loyal = panel.n_votes - 1, np.array(["yes", "no"]), np.eye(2)
        shares = np.column_stack([values[:, -1], 1 - values[:, -1]])
    else:
        assert panel.parties is not None
        continues, vote, _ = training.once(lineage, parties)
        columns = panel.column_votes == vote
        names, shares, loyal = (
            panel.parties[columns],
            np.ascontiguousarray(values[:, columns]),
            continues[columns],
        )
    return EarlierVote(vote, names, shares, np.average(shares, 0, training.once(region_votes)), loyal)


def _least_movement(loyal: Array, before: Array, now: Array) -> Array:
    """Voters leave only the parties that lose or vanish, and join the others in proportion to their gains."""
    inherited = before @ loyal
    staying = loyal * np.minimum(now / np.maximum(inherited, 1e-12), 1)
    gains = np.maximum(now - inherited, 0) + 1e-9
    return staying + np.outer(1 - staying.sum(1), gains / gains.sum())


@dataclass(frozen=True)
class Transfers(Method):
    """The earlier vote times the fitted flows, plus a uniform swing for what they leave unexplained."""

    penalty: Positive = 0.05  # on the squared distance from the least movement
    outcomes = (SHARE.name, COMPOSITION.name)
    fewest_votes = 1

    def flows(self, training: Training, evidence: Evidence) -> tuple[EarlierVote, list[Array]]:
        """For each vote of the evidence, the part of each earlier party's voters that goes to each party."""
        ballot, weights = evidence.ballot, known_votes(evidence, training)
        earlier = training.once(earlier_vote, None if ballot is None else tuple(ballot.parties.tolist()))
        if evidence.valid is not None:
            weights = weights / (weights + _FULL_WEIGHT)
        if ballot is not None:
            return earlier, [self._fit(earlier, evidence.known, evidence.values, weights[:, 0])]
        by_vote = zip(evidence.values.T, np.broadcast_to(weights, evidence.values.shape).T, strict=True)
        return earlier, [
            self._fit(earlier, evidence.known, np.column_stack([yes, 1 - yes]), each) for yes, each in by_vote
        ]

    def _fit(self, earlier: EarlierVote, known: Array, now: Array, weights: Array) -> Array:
        if not weights.any():
            inherited = earlier.national @ earlier.loyal
            is_heir = inherited == 0 if (inherited == 0).any() else inherited
            return _least_movement(earlier.loyal, earlier.national, inherited + is_heir)
        before, weights = earlier.shares.take(known, 0), weights / weights.mean()
        usual = _least_movement(earlier.loyal, weights @ before, weights @ now)
        weighted = before.T * weights
        gram = weighted @ before + self.penalty * np.eye(len(usual))
        return least_squares_on_simplices(gram, weighted @ now + self.penalty * usual)

    def predict(self, training: Training, evidence: Evidence) -> Array:
        earlier, flows = self.flows(training, evidence)
        columns = np.column_stack([each[:, 0] for each in flows]) if evidence.ballot is None else flows[0]
        return swung(earlier.shares @ columns, training, evidence)

    def seconds(self, panel: Panel, votes: int) -> float:
        return votes * (5e-4 + 1.5e-7 * panel.n_regions)
