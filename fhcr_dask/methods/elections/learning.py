"""Fitting the responses to the known regions, in two rounds.

The first finds the variances roughly. Its leave-one-out errors then say how the noise depends on a region's
size and on the party's strength, and which returns are outliers. The second round uses both.
"""

from dataclasses import dataclass, replace

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.elections.priors import SHARE_KINDS, hyperprior
from fhcr_dask.methods.elections.regression import Coefficients, Hyperprior, Sample
from fhcr_dask.methods.elections.responses import Response

TAILS = 4  # the degrees of freedom of a region's error
_STEPS = (3, 2)  # of Fisher scoring, in each round
_FIRST_ROUND = 1200  # regions, at most
_WILD, _LEAST_USUAL, _FEWEST_TO_COMPARE = 4.0, 0.01, 8  # deviations; the least deviation; regions
_EVEN_BALLOTS = 1000  # with which sampling noise is as large as a region's other noise
_SHAPE_PRECISIONS = (1e-3, 4, 1, 1)  # of the log noise's slopes on a constant, size, novelty, strength


@dataclass(frozen=True, eq=False)
class Predictive:
    """One response's predictive distribution: mean + features x factor x N(0, I) + noise."""

    response: Response
    known: Array  # the regions that it was fitted to
    mean: Array
    factor: Array
    noise: Array  # each region's variance
    usual_noise: float  # that of a large region
    surprises: Array  # the known regions' standardised leave-one-out errors; zero for all others
    departures: Array  # of the log variances from those that are usual in any country

    def loadings(self, rows: Array) -> Array:
        return self.response.features(rows) @ self.factor


def _first_trust(changes: Array, deviations: Array) -> Array:
    """Wild changes start with little weight. Otherwise one that is alone in its group, such as a swapped
    return, would be explained by vast differences between all groups."""
    if len(changes) < _FEWEST_TO_COMPARE:
        return np.ones(len(changes))
    distance = np.abs(changes - np.median(changes)) / deviations
    usual = max(1.48 * np.median(distance), _LEAST_USUAL)
    return np.maximum(distance / (_WILD * usual), 1) ** -4


class _Learner:
    def __init__(self, response: Response, known: Array, observed: Array, ballots: Array) -> None:
        is_used = response.stands[known] & np.isfinite(observed)
        self.rows, self.is_share = known[is_used], response.kind in SHARE_KINDS
        self.target = observed[is_used] - response.start[self.rows]
        self.sampling = np.log1p(_EVEN_BALLOTS / ballots)
        self.log_shape = self.sampling + response.novelty * (1 if self.is_share else 3)  # of the noise
        self.trust = _first_trust(self.target, np.exp(self.log_shape[self.rows] / 2))
        self.surprises = np.zeros(len(ballots))
        self.swing = np.average(self.target, weights=self._weights) if len(self.rows) else 0.0
        if not self.is_share:  # the start of turnout may have any unit
            response = replace(response, start=response.start + self.swing)
            self.target -= self.swing
        starts = response.start[self.rows if len(self.rows) else response.stands]
        self.response, self.level = response, starts.sum() / max(len(starts), 1) + self.swing
        self.first_round = np.linspace(0, len(self.rows) - 1, min(len(self.rows), _FIRST_ROUND)).astype(int)

    @property
    def _weights(self) -> Array:
        return self.trust * np.exp(-self.log_shape[self.rows])

    def sample(self, places: Array | slice = slice(None)) -> Sample:
        return Sample.of(
            self.response.features(self.rows[places]), self.target[places], self._weights[places]
        )

    def reweigh(self, posterior: Coefficients) -> None:
        if len(self.rows) < 3:
            return
        fitted, used = self.response.fitted(posterior.mean), self.first_round
        noise = posterior.noise * np.exp(self.log_shape[self.rows])
        loadings = self.response.features(self.rows[used]) @ posterior.factor
        leverage = np.minimum(
            np.einsum("rf,rf->r", loadings, loadings) * self.trust[used] / noise[used], 0.999
        )
        errors = self.target - (fitted - self.response.start)[self.rows]
        errors[used] /= 1 - leverage
        doubt_of_used = noise[used] / self.trust[used] * leverage / (1 - leverage)
        doubt = np.full(len(errors), np.median(doubt_of_used))
        doubt[used] = doubt_of_used

        change = self._noise_change(fitted, np.square(errors) / (noise + doubt), noise / (noise + doubt))
        self.log_shape = self.log_shape + change
        surprises = errors / np.sqrt(noise * np.exp(change[self.rows]) + doubt)
        self.surprises[self.rows] = surprises
        self.trust = np.minimum((TAILS + 1) / (TAILS + np.square(surprises)), 1)

    def _noise_change(self, fitted: Array, squares: Array, noise_part: Array) -> Array:
        """One scoring step of a log-linear model for the scale of Student t errors."""
        strength = np.log(np.clip(fitted, 0.05, 0.7)) * self.is_share
        causes = np.column_stack([np.ones(len(fitted)), self.sampling, self.response.novelty, strength])
        causes[:, 1:] -= causes[self.rows, 1:].mean(0)
        design = causes[self.rows] * noise_part[:, None]
        gradient = (squares * (TAILS + 1) / (TAILS + squares) - 1) @ design / 2
        information = design.T @ design * TAILS / (TAILS + 3) / 2 + np.diag(_SHAPE_PRECISIONS)
        return np.clip(causes[:, 1:] @ np.linalg.solve(information, gradient)[1:], -3, 3)

    def fit(self, posterior: Coefficients, departures: Array) -> Predictive:
        noise = posterior.noise * np.exp(self.log_shape)
        usual = np.median(
            (noise * np.exp(-self.sampling))[self.response.stands | ~self.response.stands.any()]
        )
        mean = self.response.fitted(posterior.mean)
        # From few regions the variances are themselves unsure, which widens the errors.
        caution = 1 + 4 / (len(self.rows) + 8)
        factor = posterior.factor * float(np.sqrt(caution))
        return Predictive(
            self.response, self.rows, mean, factor, caution * noise, usual, self.surprises, departures
        )


def _climb(
    prior: Hyperprior, samples: list[Sample], blocks: list[Array], log_variances: Array, steps: int
) -> tuple[list[Coefficients], Array]:
    for _ in range(steps):
        log_variances = prior.step(list(map(Coefficients, samples, blocks, log_variances)), log_variances)
    return list(map(Coefficients, samples, blocks, log_variances)), log_variances


def fit_responses(
    responses: list[Response], known: Array, observed: Array, ballots: Array, departures: Array | float = 0.0
) -> list[Predictive]:
    """`observed` is known x responses, on the model's scale, and NaN where a region says nothing.

    `departures` are those that history leads one to expect of the log variances.
    """
    learners = [
        _Learner(each, known, column, ballots) for each, column in zip(responses, observed.T, strict=True)
    ]
    levels, swings = np.array([(learner.level, learner.swing) for learner in learners]).T
    usual = hyperprior([each.kind for each in responses], levels, swings)
    prior, blocks = replace(usual, mean=usual.mean + departures), [each.blocks for each in responses]

    samples = [learner.sample(learner.first_round) for learner in learners]
    posteriors, log_variances = _climb(prior, samples, blocks, prior.mean, _STEPS[0])
    for learner, posterior in zip(learners, posteriors, strict=True):
        learner.reweigh(posterior)
    samples = [learner.sample() for learner in learners]
    posteriors, log_variances = _climb(prior, samples, blocks, log_variances, _STEPS[1])
    return list(map(_Learner.fit, learners, posteriors, log_variances - usual.mean))
