"""Lifting a method for one share to an election, as scikit-learn's MultiOutputRegressor does."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Method, Part, Training
from fhcr_dask.core.outcome import COMPOSITION, SHARE, Outcome
from fhcr_dask.core.panel import Panel
from fhcr_dask.methods.conformal import Conformal
from fhcr_dask.methods.elections.earlier import inheritance
from fhcr_dask.methods.elections.intervals import AroundBest
from fhcr_dask.methods.elections.swing import as_shares

_INDICATOR = 30.0  # so large that the penalties of ridges on vote features hardly shrink a party's own result


def for_outcome(method: Method, outcome: Outcome) -> Method:
    """The method itself if it predicts this outcome, or else one that makes it do so."""
    if outcome.name in method.outcomes:
        return method
    if outcome == COMPOSITION and isinstance(method, Conformal):  # it would need many earlier elections
        return AroundBest(for_outcome(method.method, outcome))
    if outcome == COMPOSITION and SHARE.name in method.outcomes:
        return PerParty(method)
    raise InputError(
        f"{type(method).__name__} predicts a {' or a '.join(method.outcomes)}, but the data hold a "
        f"{outcome.name}. Choose another method, such as Best."
    )


@dataclass(frozen=True)
class PerParty(Method):
    """Each party's share in each election is one vote to `method`. Its predictions are scaled to sum to one.

    The features of such a vote say which party it is, so a method can tell whose past a party continues.
    """

    method: Method
    outcomes = (COMPOSITION.name,)
    fewest_votes = 1

    @property
    def bootstrap(self) -> Method:
        """Methods that build on the same one are scored together, and share its predictions."""
        return PerParty(getattr(self.method, "bootstrap", self.method))

    def parts(self) -> Iterable[Part]:
        return []  # those of `method` are fitted on other votes than these

    def inputs(self) -> set[str]:
        return self.method.inputs() - {"vote_features"}

    def fit(self, training: Training) -> Arrays:
        """A first prediction fits all the method's parts, which their own training stores."""
        shares = self._training(training)
        nothing = Evidence(
            shares.panel.n_regions, np.empty(0, int), np.empty((0, 1)), shares.panel.vote_features[-1:]
        )
        shares.predict(self.method, nothing)
        return {}

    def _training(self, training: Training) -> Training:
        return training.once(
            _training_on_shares, max(self.method.fewest_votes, training.panel.values.shape[1])
        )

    def predict(self, training: Training, evidence: Evidence) -> Array:
        shares = self._training(training).predict(self.method, evidence.once(_as_votes, training)).mean
        assert evidence.ballot is not None
        return as_shares(shares, evidence.ballot)

    def memory(self, panel: Panel) -> float:
        return _most_memory(self.method, as_votes(panel, self.method.fewest_votes))

    def seconds(self, panel: Panel, votes: int) -> float:
        return self.method.seconds(
            as_votes(panel, self.method.fewest_votes), panel.values.shape[1] // panel.n_votes
        )


def _most_memory(part: Part, panel: Panel) -> float:
    return max([part.memory(panel), *(_most_memory(inner, panel) for inner in part.parts())])


def _party_features(panel: Panel) -> Array:
    """For each column: its party, and its party again if it is that party's latest."""
    assert panel.parties is not None
    is_party = panel.parties[:, None] == np.unique(panel.parties)
    is_latest = is_party & (is_party[::-1].cumsum(0)[::-1] == 1)
    return _INDICATOR * np.hstack([is_party, is_latest])


def as_votes(panel: Panel, fewest: int) -> Panel:
    """The panel with a vote for each election and party. They are repeated if there are not `fewest`."""
    assert panel.parties is not None
    columns = np.sort(np.resize(np.arange(len(panel.parties)), max(fewest, len(panel.parties))))
    votes = panel.column_votes[columns]
    elections = replace(
        panel, values=np.where(panel.present, 0.0, np.nan), official=None, parties=None, party_votes=None
    )
    repeated = elections.select(votes)
    features = np.hstack([_party_features(panel)[columns], repeated.vote_features])
    return replace(
        repeated,
        outcome=SHARE,
        votes=np.char.add(repeated.votes, np.char.add(": ", panel.parties[columns])),
        values=repeated.values + np.nan_to_num(panel.values[:, columns]),
        vote_features=features,
        vote_feature_names=tuple(f"feature {place}" for place in range(features.shape[1])),
        predecessors=None,
    )


def _training_on_shares(training: Training, n_votes: int) -> Training:
    return training.derived(as_votes(training.panel, n_votes))


def _as_votes(evidence: Evidence, training: Training) -> Evidence:
    assert evidence.ballot is not None
    parties = tuple(evidence.ballot.parties.tolist())

    def for_each(by_vote: Array | None) -> Array | None:
        return None if by_vote is None else np.repeat(by_vote, len(parties), 1)

    inherited = inheritance(training, parties).T @ _party_features(training.panel)
    features = np.hstack([inherited, np.repeat(evidence.vote_features, len(parties), 0)])
    valid, eligible = for_each(evidence.valid), for_each(evidence.eligible)
    return replace(
        evidence, vote_features=features, valid=valid, eligible=eligible, ballot=None, partial=None
    )
