"""`Best` on elections and on short histories. docs/election-methods.md states the model."""

from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.count import reveal
from fhcr_dask.core.evidence import Ballot, Evidence
from fhcr_dask.core.method import Part, Training
from fhcr_dask.core.outcome import Outcome
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.methods.elections.basis import usual_ballots
from fhcr_dask.methods.elections.earlier import filled_values, lineage, region_votes
from fhcr_dask.methods.elections.errors import Errors
from fhcr_dask.methods.elections.learning import Predictive, fit_responses
from fhcr_dask.methods.elections.parties import election_responses, smoothed
from fhcr_dask.methods.elections.priors import BLOCKS
from fhcr_dask.methods.elections.responses import Response, question_responses
from fhcr_dask.methods.elections.spread import SeparateVotes, VoteSpread
from fhcr_dask.methods.elections.swing import as_shares

_LEAST_SHARE = 1e-6
_LASTING = 0.8  # the part of the last election's departures that is expected to recur
_REPLAYED = 1200  # regions of the last election, at most
_SAMPLED = 200  # regions that stand for all, where a rough variance will do


@dataclass(frozen=True)
class _Rescaled(Outcome):
    """A quantity, moved and stretched to lie where the arcsine of a share does."""

    centre: float
    stretch: float

    def to_model(self, values: Array) -> Array:
        return np.pi / 4 + (values - self.centre) / self.stretch

    def to_values(self, z: Array) -> Array:
        return self.centre + (z - np.pi / 4) * self.stretch

    def slope(self, z: Array) -> Array:
        return np.full_like(z, self.stretch)


def _scale(training: Training, reported: Array) -> Outcome:
    if training.panel.outcome.is_bounded:
        return training.panel.outcome
    earlier = training.once(filled_values)
    samples = [sample for sample in (reported[:, 0], *earlier.T[::-1]) if len(sample)]
    centre = samples[0].mean() if samples else 0.0
    spread = max((sample.std() for sample in samples), default=0) or abs(centre) or 1
    return _Rescaled(centre, 10 * spread)


@dataclass(frozen=True)
class LastElection(Part):
    """What explained each party's change in the last election, given those before it."""

    def fit(self, training: Training) -> Arrays:
        panel = training.panel
        if panel.parties is None or panel.n_votes < 2:
            return {}
        earlier, last = Training(panel.select(slice(-1))), panel.select(slice(-1, None))
        present = np.flatnonzero(last.present)
        evidence = reveal(last, present[:: len(present) // _REPLAYED + 1]).evidence
        assert evidence.ballot is not None
        fits, _, _ = _fitted(
            earlier, evidence, election_responses(earlier, evidence.ballot), slice(None), 0.0
        )
        departures = np.array([fit.departures for fit in fits]) * (np.array(BLOCKS) != "level")
        shared = np.average(departures[:-1], 0, evidence.values.sum(0))
        return {"shared": shared, "own": departures - shared}


def _expected_departures(training: Training, ballot: Ballot) -> Array | float:
    """Only an election like the last one takes after it."""
    continues, reference, _ = training.once(lineage, tuple(ballot.parties.tolist()))
    if reference < max(training.panel.n_votes - 1, 1):
        return 0.0
    last, heirs = training[LastElection()], continues[training.panel.column_votes == reference].T
    own = heirs @ last["own"][:-1] / np.maximum(heirs.sum(1, keepdims=True), 1)
    return _LASTING * (last["shared"] + np.vstack([own, last["own"][-1]]))


def forecast(training: Training, evidence: Evidence, around: Array | None = None) -> Prediction:
    """With `around`, another method's prediction, the uncertainty is of that method's errors."""
    if evidence.ballot is not None:
        responses = election_responses(training, evidence.ballot)
        departures = _expected_departures(training, evidence.ballot)
        return _one_vote(training, evidence, responses, slice(None), departures, around)
    responses = training.once(question_responses)
    columns = [slice(vote, vote + 1) for vote in range(evidence.n_votes)]
    votes = [_one_vote(training, evidence, responses, column, 0.0, around) for column in columns]
    weights = [vote.weights for vote in votes if vote.weights is not None]
    return Prediction(
        np.hstack([vote.mean for vote in votes]),
        weights=np.hstack(weights) if weights else None,
        uncertainty=SeparateVotes(
            [vote.uncertainty for vote in votes if isinstance(vote.uncertainty, VoteSpread)]
        ),
    )


def _fitted(
    training: Training,
    evidence: Evidence,
    responses: list[Response],
    columns: slice,
    departures: Array | float,
) -> tuple[list[Predictive], Array, Outcome]:
    """The fits, each region's number of ballots, and the scale on which values are modelled."""
    known, reported = evidence.known, evidence.values[:, columns]
    valid = np.full(len(known), np.nan) if evidence.valid is None else evidence.valid[:, columns][:, 0]
    ballots, scale = _ballots(training, known, valid), _scale(training, reported)
    z = scale.to_model(smoothed(reported, ballots[known, None]) if scale.is_bounded else reported)
    z[valid == 0] = np.nan
    observed = np.column_stack([z, np.log(np.where(valid > 0, valid, np.nan))])
    return fit_responses(responses, known, observed, ballots, departures), ballots, scale


def _one_vote(
    training: Training,
    evidence: Evidence,
    responses: list[Response],
    columns: slice,
    departures: Array | float,
    around: Array | None,
) -> Prediction:
    (*fits, turnout), ballots, scale = _fitted(training, evidence, responses, columns, departures)
    is_open = np.ones(evidence.n_regions, bool)
    is_open[evidence.known] = is_open[evidence.absent] = False
    if not scale.is_bounded:
        mean = scale.to_values(fits[0].mean[:, None])
    else:
        mean = _expected_shares(fits, ballots)
        if evidence.ballot is not None:
            mean = _summing_to_one(mean, fits, evidence.ballot, is_open)
    has_counts = evidence.valid is not None
    votes = (
        np.exp(turnout.mean + np.minimum(turnout.noise, 2) / 2) if has_counts else training.once(region_votes)
    )
    errors = Errors(
        fits,
        turnout if has_counts else None,
        scale,
        mean,
        mean if around is None else around[:, columns],
        votes,
        is_open,
    )
    return Prediction(
        mean, weights=votes[:, None] if has_counts else None, uncertainty=VoteSpread(errors, training.panel)
    )


def _ballots(training: Training, known: Array, valid: Array) -> Array:
    """Roughly how many ballots each region casts tonight, which sets its sampling noise."""
    ballots, counted = training.once(usual_ballots), known[valid > 0]
    if len(counted):
        ballots = np.maximum(ballots * np.median(valid[valid > 0] / ballots[counted]), 1)
        ballots[counted] = np.maximum(valid[valid > 0], 1)
    return ballots


def _expected_shares(fits: list[Predictive], ballots: Array) -> Array:
    """E sin^2 z = (1 - cos(2 mean) exp(-2 variance)) / 2, with the smoothing undone."""
    z = np.clip(np.column_stack([fit.mean for fit in fits]), 0, np.pi / 2)
    shares = (1 - np.cos(2 * z) * np.exp(-2 * np.column_stack([fit.noise for fit in fits]))) / 2
    return np.clip(shares + (2 * shares - 1) / (4 * ballots[:, None]), _LEAST_SHARE, 1 - _LEAST_SHARE)


def _summing_to_one(shares: Array, fits: list[Predictive], ballot: Ballot, is_open: Array) -> Array:
    """Conditions on the sum, so that the parties of which least is known make up the difference."""
    variance = np.column_stack([fit.noise + _typical_doubt(fit, is_open) for fit in fits])
    shares = shares * ballot.standing
    variance *= shares * (1 - shares)
    shares += (
        (1 - shares.sum(1, keepdims=True)) * variance / np.maximum(variance.sum(1, keepdims=True), 1e-30)
    )
    return as_shares(shares, ballot)


def _typical_doubt(fit: Predictive, is_open: Array) -> float:
    rows = np.flatnonzero(is_open & fit.response.stands)
    rows = rows[:: len(rows) // _SAMPLED + 1]
    return float(np.square(fit.loadings(rows)).sum() / max(len(rows), 1))
