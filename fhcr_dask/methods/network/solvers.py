"""Four ways to the means and variances of a Gaussian Markov field."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array, tril

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.methods.network import kernels
from fhcr_dask.methods.network.factor import factorise

_CHECK_EVERY = 4  # sweeps


class NotConverged(InputError):
    """Not a `WorkError`, which would stop a whole grid: only this configuration has to change."""


@dataclass(frozen=True, eq=False)
class MarkovField:
    """Precision Q = diag(`precision`) - `links`, and Q mean = `pull`. Every row of Q sums to at least 1.

    Each solver returns means (regions x votes) and variances (regions).
    """

    precision: Array
    links: csr_array  # symmetric, with sorted indices
    pull: Array

    @property
    def _arrays(self) -> tuple[Array, Array, Array, Array]:
        links = self.links
        return links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data, self.precision

    def error(self, mean: Array) -> float:
        """A bound on the distance of any mean from the exact one, as Q's rows sum to at least 1."""
        return np.abs(self.precision[:, None] * mean - self.links @ mean - self.pull).max()

    def exact(self) -> tuple[Array, Array]:
        factors = factorise(diags_array(self.precision) - self.links)
        lower = tril(factors.L, -1, "csc")
        variance = kernels.inverse_diagonal(lower.indptr, lower.indices, lower.data, factors.U.diagonal())
        return factors.solve(self.pull), variance[factors.perm_c]

    def mean_field(self, start: Array, sweeps: int, tolerance: float) -> tuple[Array, Array]:
        mean, no_noise, arrays = start.copy(), np.zeros(len(start)), self._arrays
        _converge(
            "mean-field",
            lambda: kernels.sweep(*arrays, self.pull, no_noise, mean),
            lambda: self.error(mean) < tolerance,
            sweeps,
        )
        return mean, 1 / self.precision

    def belief_propagation(self, sweeps: int, tolerance: float) -> tuple[Array, Array]:
        arrays, reverse = self._arrays, np.argsort(self.links.indices, kind="stable")
        messages = np.zeros(len(reverse)), np.zeros((len(reverse), self.pull.shape[1]))
        mean, variance = np.empty_like(self.pull), np.empty(len(self.pull))
        _converge(
            "belief-propagation",
            lambda: kernels.pass_messages(*arrays, self.pull, reverse, *messages, mean, variance),
            lambda: self.error(mean) < tolerance,
            sweeps,
        )
        return mean, variance

    def gibbs(
        self, start: Array, sweeps: int, tolerance: float, samples: int, seed: int
    ) -> tuple[Array, Array]:
        """All votes share their random numbers, so a vote's result does not depend on its batch.

        Two more chains have no pull, and start apart. The burn-in ends when they have met, and from then on
        one of them is each vote's deviation from its mean.
        """
        random, arrays, regions = np.random.default_rng(seed), self._arrays, len(start)
        pull = np.column_stack([self.pull, np.zeros((regions, 2))])
        state = np.column_stack([start, np.zeros(regions), np.ones(regions)])

        def draw() -> Array:
            noise = random.standard_normal(regions) / np.sqrt(self.precision)
            kernels.sweep(*arrays, pull, noise, state)
            return noise

        _converge("gibbs", draw, lambda: np.abs(state[:, -1] - state[:, -2]).max() < tolerance, sweeps)
        # Averaging conditional means, and not the draws, takes out most of the sampling error.
        total, noises, squares = np.zeros_like(state), np.zeros(regions), np.zeros(regions)
        for _ in range(samples):
            noise = draw()
            total += state
            noises += noise
            squares += np.square(state[:, -1] - noise)
        return (total[:, :-2] - noises[:, None]) / samples, 1 / self.precision + squares / samples


def _converge(solver: str, sweep: Callable[[], object], settled: Callable[[], bool], sweeps: int) -> None:
    for done in range(1, sweeps + 1):
        sweep()
        if (done % _CHECK_EVERY == 0 or done == sweeps) and settled():
            return
    raise NotConverged(
        f'GaussianField: solver = "{solver}" did not converge in {sweeps:,} sweeps. '
        'Raise sweeps, lower coupling, or use solver = "exact".'
    )
