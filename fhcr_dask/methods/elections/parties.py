"""The responses of an election: where each party starts, and the features that are its own."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import softmax

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Ballot
from fhcr_dask.core.method import Training
from fhcr_dask.core.outcome import SHARE
from fhcr_dask.methods.elections import basis
from fhcr_dask.methods.elections.earlier import filled_values, group_means, inheritance, last_shares, lineage
from fhcr_dask.methods.elections.features import centred, principal, winsorised
from fhcr_dask.methods.elections.priors import Kind
from fhcr_dask.methods.elections.responses import Response, SharedFeatures

_NEWCOMER = 0.03  # a new party's expected share, beyond its part of what vanished parties leave
_WEAK_PLACE = (
    0.25  # parties skip their weakest places: one starts in a new place at this quantile of its errors
)
_PENALTY = 10
_USUAL_CHANGE = 0.06  # in a margin, from one election to the next
_UPHEAVAL = 4  # the novelty of a region in which all votes have to find another party
_SLOPED_GROUPS = 30


def smoothed(shares: Array, ballots: Array) -> Array:
    """With a quarter of a vote more for and against, which steadies the arcsine of a few votes."""
    return (shares * ballots + 0.25) / (ballots + 0.5)


def election_responses(training: Training, ballot: Ballot) -> list[Response]:
    """One for each party, and then the turnout's."""
    return training.once(_last_ballot)(tuple(ballot.parties.tolist()), ballot.standing.tobytes())


def _last_ballot(training: Training) -> Callable[[tuple[str, ...], bytes], list[Response]]:
    """A live count may learn who stands as it goes, so only the last ballot's responses are kept."""

    @lru_cache(1)
    def responses(parties: tuple[str, ...], standing: bytes) -> list[Response]:
        return _Field(training, parties, np.frombuffer(standing, bool).reshape(-1, len(parties))).responses()

    return responses


class _Field:
    """Tonight's parties, set against their past. Arrays are regions x parties."""

    def __init__(self, training: Training, parties: tuple[str, ...], standing: Array) -> None:
        panel = training.panel
        self.training, self.parties, self.standing = training, parties, standing
        self.weights, self.lineage = training.once(basis.importance), training.once(lineage, parties)
        self.is_new = self.lineage.source < 0
        self.last, self.stood = training.once(last_shares, parties), self._stood(back=0)
        self.took_part = np.column_stack([panel.present, np.ones(panel.n_regions, bool)])[
            :, self.lineage.source
        ]
        self.shares, self.gained = self._starting_shares(), self._incumbents_gained()

    def _stood(self, back: int) -> Array:
        return ~np.isnan(self.training.panel.values) @ inheritance(self.training, self.parties, back) > 0

    def _starting_shares(self) -> Array:
        """If nothing changed but the ballot."""
        shares = self.last.copy()
        for party in np.flatnonzero(self.stood.any(0)).tolist():
            enters = self.standing[:, party] & ~self.stood[:, party] & (shares[:, party] == 0)
            if enters.any():
                shares[enters, party] = self._had_it_stood(party)[enters]
        vanished = max(1 - self.weights @ self.last.sum(1), 0)
        # Unless they leave much, the voters of vanished parties also go to the parties that remain.
        heirs = np.maximum((self.standing & self.is_new).sum(1, keepdims=True), 1 + (vanished < 0.3))
        shares += self.is_new * (_NEWCOMER + vanished / heirs)
        shares = self.standing * smoothed(shares, self.training.once(basis.usual_ballots)[:, None])
        return shares / np.maximum(shares.sum(1, keepdims=True), 1e-30)

    def _had_it_stood(self, party: int) -> Array:
        """From the places like it in which it did, by a ridge regression."""
        stood = self.stood[:, party]
        design = np.hstack(list(self.training.once(basis.surroundings).values()))
        design -= design[stood].mean(0)
        seen, z = design[stood], SHARE.to_model(self.last[stood, party])
        fitted = design @ np.linalg.solve(seen.T @ seen + _PENALTY * np.eye(len(seen.T)), z @ seen)
        return SHARE.to_values(np.maximum(fitted + np.quantile(z - fitted[stood], _WEAK_PLACE), z.min()))

    def _ballot_changes(self) -> Array:
        """Where parties enter or withdraw, each weighed by its strength."""
        strength = np.sqrt(self.weights @ self.shares / np.maximum(self.weights @ self.standing, 1e-30))
        entering = (
            (self.standing.astype(float) - self.stood) * self.took_part * self.standing.any(1, keepdims=True)
        )
        return principal(winsorised(entering) * np.minimum(strength, 0.3), self.weights, 8)

    def _incumbents_gained(self) -> Array:
        """Where each region is a race of its own: 1 for a party that gained it last time, -1 for the loser.

        A first term brings a personal vote that the last result does not yet hold. With a single earlier
        election, a narrow winner probably gained the seat.
        """
        training, is_voting = self.training, self.standing.any(1, keepdims=True)
        in_group = group_means(training.panel, np.where(is_voting, self.standing, np.nan), self.weights)
        is_mixed = ((in_group > 0.01) & (in_group < 0.99)).any(1)
        if self.weights @ is_mixed < 0.5 or not len(training.panel.group_names):
            return np.zeros(self.standing.shape)
        before = training.once(filled_values) @ inheritance(training, self.parties, 1)
        is_first, was_first = (
            (shares == shares.max(1, keepdims=True)) & (shares > 0) for shares in (self.last, before)
        )
        likely_first = softmax(self.last / _USUAL_CHANGE, 1)
        return 1.0 * is_first - np.where(was_first.any(1, keepdims=True), was_first, likely_first)

    def _own(self, party: int, design: SharedFeatures, z: Array) -> Arrays:
        """The features that come from a party's own past."""
        training, stood = self.training, self.stood[:, party]
        weights, values = design.weights(self.standing[:, party]), training.once(filled_values)
        level = centred(z, weights)
        now, before = (inheritance(training, self.parties, back)[:, party] for back in (0, 1))
        stood_twice = stood & ~np.isnan(training.panel.values[:, before > 0]).all(1)
        trend = SHARE.to_model(self.last[:, party]) - SHARE.to_model(values @ before)
        # On the arcsine scale, a sum of shares moves with each part by the root of that part's size.
        parts = np.sqrt(self.weights @ values * now)
        local = stood * (training.once(basis.local_residuals) @ parts) / max(np.linalg.norm(parts), 1e-30)
        groups = training.once(basis.group_indicators)[:, :_SLOPED_GROUPS]
        group_level = groups @ ((weights * z) @ groups / np.maximum(weights @ groups, 1e-30))
        traits = training.once(basis.traits, self.lineage.reference)
        main_traits = np.hstack([axes[:, :most] for axes, most in zip(traits, (4, 3, 2), strict=True)])
        return {
            "slope": level,
            "curve": np.hypot(level, np.sqrt(weights @ np.square(level))),
            "trend": stood_twice * centred(trend, design.weights(stood_twice)),
            "local": local,
            "chance": local * training.once(basis.noise_fraction),
            "rank": ((self.shares > self.shares[:, [party]]).sum(1)[:, None] == [0, 1]).astype(float),
            "gained": self.gained[:, party],
            "untried": 1.0 * (self.standing[:, party] & ~stood & self.took_part[:, party]),
            "group_slope": groups * (z - group_level)[:, None],
            "mixed": level[:, None] * centred(main_traits, weights),
        }

    def responses(self) -> list[Response]:
        continues, reference, _ = self.lineage
        design = SharedFeatures(
            self.training, reference, continues.sum(1) > 0, {"ballot": self._ballot_changes()}
        )
        # What is learned where a small party withdraws must not be stretched to where the winner does.
        freed = winsorised((1 - (self.last * self.standing).sum(1)) * self.standing.any(1))
        upheaval = np.abs(self.shares - self.last).sum(1) / 2
        upheaval = _UPHEAVAL * np.maximum(upheaval - np.median(upheaval), 0)
        responses = []
        for party, (stands, z) in enumerate(zip(self.standing.T, SHARE.to_model(self.shares).T, strict=True)):
            kind: Kind = "first" if reference < 0 else "new" if self.is_new[party] else "party"
            own = {"freed": freed} | (self._own(party, design, z) if kind == "party" else {})
            untried = stands & ~self.stood[:, party] & (kind == "party")
            responses.append(design.response(kind, z, stands, untried + upheaval, own))
        return [*responses, design.turnout()]
