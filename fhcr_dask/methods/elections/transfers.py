"""Voter flows: tonight's shares as a mixture of the earlier parties' voters.

    shares now = shares before x flows,    flows >= 0,    each row of flows sums to one

They are fitted to the known regions by least squares, and held towards the least movement that explains
the swing.
"""

from dataclasses import dataclass
from typing import NamedTuple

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

_LEAST_REACH = 1e-3
_FULL_WEIGHT = 1000  # votes: beyond about this many, a larger region is no more telling


@dataclass(frozen=True, eq=False)
class EarlierVote:
    """The vote that the flows start from."""

    vote: int
    parties: Array
    shares: Array  # regions x parties
    national: Array
    voters: Array  # parties x regions: the part of each party's voters that lives in each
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
    votes = shares.T * training.once(region_votes) + 1e-12
    totals = votes.sum(1)
    return EarlierVote(vote, names, shares, totals / totals.sum(), votes / totals[:, None], loyal)


def _least_movement(loyal: Array, reach: Array, inherited: Array, now: Array) -> Array:
    """Voters leave only the parties that lose or vanish, and join the others in proportion to their gains."""
    staying = reach * loyal * np.minimum((now + 1e-12) / (inherited + 1e-12), 1)
    gains = reach * (np.maximum(now - inherited, 0) + 1e-9)
    return staying + (1 - staying.sum(1, keepdims=True)) * gains / gains.sum(1, keepdims=True)


class Flows(NamedTuple):
    """Earlier parties x tonight's: the part of each one's voters that goes to each."""

    overall: Array
    where_standing: Array  # of those who can vote for the party


@dataclass(frozen=True)
class Transfers(Method):
    """The earlier vote times the fitted flows, plus a uniform swing for what they leave unexplained."""

    penalty: Positive = 0.03  # on the squared distance from the least movement
    outcomes = (SHARE.name, COMPOSITION.name)
    fewest_votes = 1

    def flows(self, training: Training, evidence: Evidence) -> tuple[EarlierVote, list[Flows]]:
        """The vote that they start from, and the flows to each vote of the evidence."""
        ballot, weights = evidence.ballot, known_votes(evidence, training)
        earlier = training.once(earlier_vote, None if ballot is None else tuple(ballot.parties.tolist()))
        if evidence.valid is not None:
            weights = weights / (weights + _FULL_WEIGHT)
        is_uniform = ballot is not None and np.delete(ballot.standing, evidence.absent, 0).all()
        standing = None if ballot is None or is_uniform else ballot.standing
        nows = [evidence.values] if ballot else [np.column_stack([yes, 1 - yes]) for yes in evidence.values.T]
        by_vote = zip(nows, np.broadcast_to(weights.T, (len(nows), len(weights))), strict=True)
        return earlier, [self._fit(earlier, standing, evidence.known, *vote) for vote in by_vote]

    def _fit(
        self, earlier: EarlierVote, standing: Array | None, known: Array, now: Array, weights: Array
    ) -> Flows:
        """Each party's column is fitted where it stands. `standing` is None if all stand everywhere."""
        reach, weights = (
            np.ones(earlier.loyal.shape),
            weights[None] / (weights.mean() if weights.any() else 1),
        )
        if standing is not None:
            reach, weights = np.maximum(earlier.voters @ standing, _LEAST_REACH), weights * standing[known].T
        before = earlier.shares.take(known, 0)
        weighted = before.T * weights[:, None]  # (one, or each party) x earlier parties x known
        inherited = np.einsum("pq,qp->p", weighted.sum(2), earlier.loyal)
        seen = np.maximum(weights.sum(1), 1e-12)
        gram, moment = weighted @ before, before.T @ (weights.T * now)
        usual = _least_movement(earlier.loyal, reach, inherited / seen, moment.sum(0) / seen)
        # In terms of the overall flows, which are those where a party stands times its reach.
        gram = (gram + self.penalty * np.eye(len(reach))) / (reach.T[:, :, None] * reach.T[:, None])
        overall = least_squares_on_simplices(gram, (moment + self.penalty * usual / reach) / reach)
        return Flows(overall, overall / reach)

    def predict(self, training: Training, evidence: Evidence) -> Array:
        earlier, flows = self.flows(training, evidence)
        columns = (
            flows[0].where_standing if evidence.ballot else np.array([each.overall[:, 0] for each in flows]).T
        )
        return swung(earlier.shares @ columns, training, evidence)

    def seconds(self, panel: Panel, votes: int) -> float:
        return votes * (5e-4 + 1.5e-7 * panel.n_regions)
