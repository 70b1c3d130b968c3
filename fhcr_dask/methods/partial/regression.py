"""Bayesian linear regression with Student t noise, whose variances are learned from the same data.

    y = [dense | sparse] coefficients + noise

Each variance is a sum of terms. A term is a fixed pattern times learned multipliers with log-normal priors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.shared.conditioning import inverse

FREEDOM = 4.0
_ROUNDS = 5
_FEW_ROWS, _FAR = 600, 2.0  # the second in deviations of a leave-one-out error


class Multiplier:
    """A learned factor of some variances, for `count` labels. Its logarithm has the spread `doubt`."""

    def __init__(self, doubt: float, count: int = 1) -> None:
        self.value, self._firmness = np.ones(count), 2 / doubt**2

    def update(self, observed: Array, expected: Array) -> None:
        """Go to the mode, where observed exp(-step) - expected = firmness (log value + step)."""
        from scipy.special import wrightomega

        prior = expected / self._firmness
        pull = np.log(np.maximum(observed, 1e-12) * self.value / self._firmness)
        self.value = np.exp(wrightomega(pull + prior).real - prior)


@dataclass(frozen=True, eq=False)
class Term:
    """A part of the variance of each row's noise, or of each sparse coefficient."""

    pattern: Array
    overall: Multiplier | None = None
    by_label: tuple[Multiplier, Array] | None = None

    def at(self, rows: Array, factors: Array) -> "Term":
        """Some of its rows, each scaled, under the same multipliers."""
        by_label = self.by_label and (self.by_label[0], self.by_label[1][rows])
        return Term(factors * self.pattern[rows], self.overall, by_label)

    @property
    def multipliers(self) -> list[tuple[Multiplier, Array]]:
        overall = [] if self.overall is None else [(self.overall, np.zeros(len(self.pattern), int))]
        return overall + ([] if self.by_label is None else [self.by_label])

    @property
    def variance(self) -> Array:
        return self.pattern * np.prod([each.value[labels] for each, labels in self.multipliers], 0)


def _total(terms: Sequence[Term]) -> Array:
    return np.sum([term.variance for term in terms], 0)


class Regression:
    """`dense` has the first rows alone, and its coefficients are standard normal."""

    def __init__(
        self, dense: Array, sparse: Any, y: Array, prior: Sequence[Term], noise: Sequence[Term]
    ) -> None:
        touched, factors = np.flatnonzero(abs(sparse).sum(0)), dense.shape[1]
        self._used = np.r_[np.arange(factors), factors + touched]
        self._dense, self._used_sparse, self._y = dense, sparse[:, touched], y
        self._prior, self._noise = prior, noise
        self.trust = np.ones(len(y))  # each row's precision, over that of a normal error
        if len(y) <= _FEW_ROWS:  # first, so that no variance grows to explain a wild row
            self._solve()
            self.trust = np.minimum(self._most_trust(), 1)
        for done in range(1, _ROUNDS + 1):
            self._solve()
            if done < _ROUNDS:
                self._learn(labelled=done > 1)

    def _solve(self) -> None:
        """The coefficients that no row touches keep their priors."""
        dense, sparse, used = self._dense, self._used_sparse, self._used
        rows, factors = dense.shape
        self.noise = _total(self._noise)
        self._variances = np.r_[np.ones(factors), _total(self._prior)]
        weights = self.trust / self.noise
        weighted = sparse.multiply(weights[:, None]).tocsr()
        whitened = dense * np.sqrt(weights[:rows, None])
        precision = np.diag(1 / self._variances[used])
        precision[:factors, :factors] += whitened.T @ whitened
        precision[factors:, :factors] = weighted[:rows].T @ dense
        precision[:factors, factors:] = precision[factors:, :factors].T
        precision[factors:, factors:] += (weighted.T @ sparse).toarray()
        self._used_covariance = inverse(precision)[0] if len(used) else precision
        self.mean = np.zeros(len(self._variances))
        self.mean[used] = (
            self._used_covariance @ np.r_[(weights * self._y)[:rows] @ dense, weighted.T @ self._y]
        )
        self.residuals = self._y - sparse @ self.mean[used[factors:]]
        self.residuals[:rows] -= dense @ self.mean[:factors]

    @cached_property
    def covariance(self) -> Array:
        covariance = np.diag(self._variances)
        covariance[np.ix_(self._used, self._used)] = self._used_covariance
        return covariance

    def _most_trust(self) -> Array:
        """Among few rows, a wild one draws the fit to itself and leaves no residual. So it is judged by the
        others, and its noise is raised until its leave-one-out error is no longer far."""
        rows, factors = self._dense.shape
        design = np.c_[np.zeros((len(self._y), factors)), self._used_sparse.toarray()]
        design[:rows, :factors] = self._dense
        fitted = np.einsum("rk,rk->r", design @ self._used_covariance, design)
        free = np.maximum(1 - fitted * self.trust / self.noise, 1e-9)
        excess = np.square(self.residuals / free / _FAR) - (self.noise + fitted / free)
        return np.where(excess > 0, self.noise / (self.noise + np.abs(excess)), np.inf)

    def _learn(self, labelled: bool) -> None:
        """One of MacKay's fixed-point steps. Labels wait until the overall sizes are about right."""
        factors = self._dense.shape[1]
        determined = np.zeros(len(self._variances))
        determined[self._used] = 1 - self._used_covariance.diagonal() / self._variances[self._used]
        free = np.full(len(self._y), max(1 - determined.sum() / max(len(self._y), 1), 0.05))
        squares = np.square(self.residuals) / self.noise
        most = self._most_trust() if len(self._y) <= _FEW_ROWS else np.inf
        self.trust = np.minimum((FREEDOM + 1) / (FREEDOM + squares + 1 - free), most)
        sizes = (np.square(self.mean) / self._variances)[factors:]
        sums: dict[Multiplier, Array] = {}
        for terms, observed, expected in (
            (self._noise, self.trust * squares, free),
            (self._prior, sizes, determined[factors:]),
        ):
            total = _total(terms)
            for term in terms:
                share = term.variance / total
                for multiplier, labels in term.multipliers:
                    if labelled or multiplier is term.overall:
                        count = len(multiplier.value)
                        both = [np.bincount(labels, share * side, count) for side in (observed, expected)]
                        sums[multiplier] = sums.get(multiplier, 0) + np.array(both)
        for multiplier, (observed, expected) in sums.items():
            multiplier.update(observed, np.maximum(expected, 0))
