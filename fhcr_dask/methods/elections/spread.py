"""The `Uncertainty` of a forecast: quantiles and chances for each region, and joint draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import Draws, Level
from fhcr_dask.methods.elections.draws import JointDraws
from fhcr_dask.methods.elections.errors import BIAS, REGION_SCALE, Errors
from fhcr_dask.methods.elections.learning import TAILS
from fhcr_dask.methods.partial.belief import Belief

_CHUNK = 1024  # regions at a time


class VoteSpread:
    def __init__(self, errors: Errors, panel: Panel) -> None:
        self.errors, self._panel = errors, panel
        self._variances = np.full(errors.mean.shape, np.nan)  # filled in as they are asked for

    def _deviations(self, rows: Array) -> Array:
        """Rows x columns: the scales of Student t errors."""
        errors = self.errors
        missing = rows[np.isnan(self._variances[rows, 0])]
        self._variances[missing] = errors.noise[missing] * (1 + 2 * BIAS**2)
        for column, fit in enumerate(errors.fits):
            standing = missing[fit.response.stands[missing]]
            for some in np.split(standing, range(_CHUNK, len(standing), _CHUNK)):
                loadings = fit.loadings(some)
                self._variances[some, column] += np.einsum("rf,rf->r", loadings, loadings)
        return REGION_SCALE * np.sqrt(self._variances[rows] + np.square(errors.gap[rows]))

    def regions(self, levels: Array, rows: Array) -> Array:
        errors = self.errors
        z = errors.centre[rows] + stdtrit(TAILS, levels)[:, None, None] * self._deviations(rows)
        return errors.scale.to_values(z) * errors.standing[rows]

    def leads(self, rows: Array) -> Array:
        """Rows x parties: the chance of coming first, from each party's odds of passing the favourite."""
        errors = self.errors
        z, deviation = errors.centre[rows], self._deviations(rows)
        favourite = np.argmax(errors.mean[rows], 1)
        top = np.arange(len(rows)), favourite
        root = errors.correlation_root[:-1]
        covariance = (root @ root.T)[favourite] * deviation * deviation[top][:, None]
        variance = np.square(deviation) + np.square(deviation[top])[:, None] - 2 * covariance
        passes = stdtr(TAILS, np.minimum(z - z[top][:, None], 0) / np.sqrt(np.maximum(variance, 1e-12)))
        odds = errors.standing[rows] * passes / (1 - passes)
        return odds / np.maximum(odds.sum(1, keepdims=True), 1e-300)

    def belief(self) -> Belief:
        errors = self.errors
        everywhere, root = np.arange(len(errors.votes)), errors.correlation_root[:-1]
        return Belief(
            lambda column: errors.fits[column].loadings(everywhere),
            errors.noise + np.square(errors.gap),
            (root @ root.T).astype(float),
            np.array([errors.bias(fit) for fit in errors.fits]),
        )

    @cached_property
    def _joint(self) -> JointDraws:
        return JointDraws(self.errors, self._panel)

    def draws(self, level: Level, expected: Array) -> Draws:
        if level == "regions":
            return self._joint.regions(expected)
        change, turnout = self._joint.nation if level == "nation" else self._joint.units
        return Draws(expected + change[:, : len(expected)], np.asarray(turnout)[:, : len(expected)])


@dataclass(frozen=True, eq=False)
class SeparateVotes:
    """The `Uncertainty` of a batch of referendums, each forecast apart."""

    votes: list[VoteSpread]

    def regions(self, levels: Array, rows: Array) -> Array:
        return np.concatenate([vote.regions(levels, rows) for vote in self.votes], 2)

    def draws(self, level: Level, expected: Array) -> Draws:
        draws = [vote.draws(level, expected[:, [column]]) for column, vote in enumerate(self.votes)]
        return Draws(*(np.concatenate(parts, 2) for parts in zip(*draws, strict=True)))

    def belief(self) -> Belief:
        beliefs = [vote.belief() for vote in self.votes]
        own, national = (
            np.hstack([each.own for each in beliefs]),
            np.hstack([each.national for each in beliefs]),
        )
        return Belief(lambda column: beliefs[column].loadings(0), own, national=national)
