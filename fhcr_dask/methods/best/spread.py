"""The distribution of the votes still out, from the joint posterior."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.outcome import Outcome
from fhcr_dask.core.prediction import DRAWS, EVEN_LEVELS, Draws, Level
from fhcr_dask.core.totals import OFFSET_FADES_BELOW, members
from fhcr_dask.methods.best.belief import low_rank
from fhcr_dask.methods.best.posterior import Posterior
from fhcr_dask.methods.best.turnout import TurnoutPosterior
from fhcr_dask.methods.partial.belief import Belief

TAILS = 7  # degrees of freedom of every predictive distribution
_DEVIATION = (TAILS / (TAILS - 2)) ** 0.5  # its standard deviation, at a spread of one


def student_quantiles(levels: Array) -> Array:
    from scipy.special import stdtrit

    return stdtrit(TAILS, np.asarray(levels, float))


@cache
def _even_draws() -> Array:
    return student_quantiles(EVEN_LEVELS)[:, None]


@cache
def _student_draws(dimensions: int) -> Array:
    """Dimensions x draws, which rise in the first dimension."""
    random = np.random.default_rng(0)
    draws = np.sqrt(TAILS / random.chisquare(TAILS, DRAWS)) * random.standard_normal((dimensions, DRAWS))
    return draws.take(np.argsort(draws[0]), 1).astype(np.float32)


def _reflection(direction: Array) -> Array:
    """Householder's, which turns the first axis into this direction."""
    mirror = direction / max(np.linalg.norm(direction), 1e-300)
    mirror[0] += 1
    return 2 * np.outer(mirror, mirror) / (mirror @ mirror) - np.eye(len(mirror))


@dataclass(frozen=True, eq=False)
class Spread:
    """The `Uncertainty` of `Best`: Student t distributions on the model's scale."""

    posterior: Posterior
    turnout: TurnoutPosterior | None
    scale: Outcome
    mean: Array  # regions x votes
    usual: Array  # the regions' weights whatever the vote; zero for the absent
    labels: Array  # each region's group; all zero without groups
    offset_spread: Array
    widening: Array  # of regions, groups and the nation

    def regions(self, levels: Array, rows: Array) -> Array:
        return self._around(self.mean[rows], student_quantiles(levels)[:, None], self.of_regions(rows))

    def draws(self, level: Level, expected: Array) -> Draws:
        standard = _even_draws() if level == "nation" else self._group_draws()[:, : len(expected)]
        return Draws(self._around(expected, standard, self.of_sums(level, expected)))

    def belief(self) -> Belief:
        """Groups and regions keep their calibrated spreads, and the nation whatever it has beyond theirs."""
        posterior, volatility = self.posterior, self.posterior.volatility
        loadings = self.widening[1] * low_rank(posterior, self._open_weights, self.labels)
        variance, unknown = np.zeros(self.mean.shape), np.flatnonzero(~posterior.is_known)
        variance[unknown] = np.square(self.of_regions(unknown))
        own = np.maximum(variance - np.square(loadings).sum(1)[:, None] * volatility**2, 0.02 * variance)
        nation = (self._open_weights @ self.mean)[None]
        of_groups = (
            np.square(self._open_weights @ loadings).sum() * volatility**2 + self._open_weights**2 @ own
        )
        beyond = np.sqrt(np.maximum(np.square(self.of_sums("nation", nation)[0]) - of_groups, 0))
        return Belief(lambda vote: loadings * volatility[vote], own, national=beyond)

    def _around(self, centre: Array, standard: Array, spread: Array) -> Array:
        # Single precision makes the sines several times faster, and is enough for shares.
        kind = np.float32 if self.scale.is_bounded else float
        z = standard.astype(kind, copy=False)[:, :, None] * spread.astype(kind)
        z += self.scale.to_model(centre).astype(kind)
        return self.scale.to_values(z)

    def _group_draws(self) -> Array:
        """With the correlation of the groups' open parts, in the order of the nation's draws.

        Neither the symmetric root nor the reflection jumps with the rounding, so no draw does.
        """
        strength, directions = np.linalg.eigh(self._covariance)
        root = directions * np.sqrt(np.maximum(strength, 0)) @ directions.T
        root = root @ _reflection(root @ self._open_shares)
        root /= np.maximum(np.linalg.norm(root, axis=1, keepdims=True), 1e-300)
        return (root.astype(np.float32) @ _student_draws(len(root))).T

    def of_regions(self, unknown: Array) -> Array:
        return self.widening[0] * self.posterior.spread(unknown)

    def of_sums(self, level: Level, expected: Array) -> Array:
        """Sums x votes: the spread of the mean of the votes still out.

        The errors in turnout and in the offset count as the errors in that mean which have the same effect.
        """
        slope = np.maximum(self.scale.slope(self.scale.to_model(expected)), 0.1)
        if level == "groups":
            variance, offset = self._covariance.diagonal()[: len(expected), None], np.zeros(())
        else:
            variance = self._open_shares @ self._covariance @ self._open_shares
            part_out = self.usual[~self.posterior.is_known].sum() / (self.usual.sum() or 1)
            offset = self.offset_spread / max(part_out, OFFSET_FADES_BELOW)
        spread = np.sqrt(np.maximum(variance, 0)) * self.posterior.volatility
        if self.turnout and len(expected):
            by_turnout = self.turnout.deviation(self.mean, members(level, self.labels, len(expected)))
            spread = np.hypot(spread, by_turnout / slope)
        return np.hypot(self.widening[1 if level == "groups" else 2] * spread, offset / _DEVIATION / slope)

    @cached_property
    def _open_weights(self) -> Array:
        weights = self.usual * ~self.posterior.is_known
        return weights / (weights.sum() or 1)

    @cached_property
    def _open_shares(self) -> Array:
        return np.bincount(self.labels, self._open_weights)

    @cached_property
    def _covariance(self) -> Array:
        """Of the mean of each group's open part."""
        sums = self._open_shares
        weights = self._open_weights / np.where(sums > 0, sums, 1)[self.labels]
        return self.posterior.covariance_of(weights, self.labels, len(sums))
