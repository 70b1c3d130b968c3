"""Bayesian linear regressions, one for each party, that learn their prior variances together.

    y = X b + e,    b_j ~ N(0, v[block of j]),    e_r ~ N(0, v[noise] / weight_r)

The logarithms of the variances have a normal prior in which the parties share a part. So ten regions and ten
parties say more about what explains tonight's change than ten regions alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from fhcr_dask.core.arrays import Array

_LONGEST_STEP, _FARTHEST = 2.0, 7.0  # in a log variance: in one step, and from its prior mean


class Sample(NamedTuple):
    """The sufficient statistics of weighted observations."""

    gram: Array  # X' W X
    moment: Array  # X' W y
    square: float  # y' W y
    size: int

    @classmethod
    def of(cls, design: Array, target: Array, weight: Array) -> Self:
        """The products are taken in the design's own precision, and the design is overwritten."""
        root = np.sqrt(weight).astype(design.dtype)
        design *= root[:, None]
        target = target.astype(design.dtype) * root
        gram = (design.T @ design).astype(float)
        gram.flat[:: len(gram) + 1] *= 1 + 100 * float(np.finfo(design.dtype).eps)  # beyond any rounding
        return cls(gram, (target @ design).astype(float), float(target @ target), len(target))


class Coefficients:
    """Their posterior. `log_variances` has one for each block and, last, that of the noise."""

    def __init__(self, sample: Sample, blocks: Array, log_variances: Array) -> None:
        self._sample, self._blocks, self._n_blocks = sample, blocks, len(log_variances) - 1
        self.noise = np.exp(log_variances[-1])
        self._deviation = np.exp(log_variances[blocks] / 2)
        # In units of the prior deviations, the precision is the identity plus what the data add.
        scale = self._deviation / np.sqrt(self.noise)
        precision = sample.gram * scale
        precision *= scale[:, None]
        precision.flat[:: len(scale) + 1] += 1
        self._cholesky, failed = lapack.dpotrf(precision.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the precision of the coefficients is not positive definite")
        self._shift = self._deviation * sample.moment / self.noise
        self._standard_mean = lapack.dpotrs(self._cholesky, self._shift, lower=True)[0]
        self.mean = self._deviation * self._standard_mean

    @cached_property
    def factor(self) -> Array:
        """F, upper triangular, such that the covariance is F F'."""
        inverse = lapack.dtrtri(self._cholesky, lower=True)[0]
        return (self._deviation[:, None] * inverse.T).astype(np.float32)

    def score(self) -> tuple[Array, Array]:
        """The gradient of the log marginal likelihood in the log variances, and its Fisher information."""
        lower = lapack.dpotri(self._cholesky, lower=True)[0]
        determined = 1 - lower.diagonal()  # how far the data, not the prior, set each coefficient
        np.fill_diagonal(lower, determined / np.sqrt(2))
        in_block = np.eye(self._n_blocks)[self._blocks]
        overlap = in_block.T @ np.square(lower, out=lower) @ in_block
        overlap += overlap.T
        explained, used = np.square(self._standard_mean) @ in_block, determined @ in_block
        misfit = self._sample.square / self.noise - self._shift @ self._standard_mean - explained.sum()
        freedom = self._sample.size - used.sum()

        gradient = np.append(explained - used, misfit - freedom)
        with_noise = used - overlap.sum(0)
        information = np.block([[overlap, with_noise[:, None]], [with_noise, freedom - with_noise.sum()]])
        return gradient / 2, information / 2


@dataclass(frozen=True, eq=False)
class Hyperprior:
    """log variances = mean + a part that all regressions share + a part of each one's own."""

    mean: Array  # regressions x (blocks + 1)
    shared: Array  # the covariances of the two parts
    own: Array

    def step(self, posteriors: Sequence[Coefficients], log_variances: Array) -> Array:
        """One step of Fisher scoring towards the most probable log variances."""
        gradient, information = map(np.array, zip(*(each.score() for each in posteriors), strict=True))
        identity = np.eye(len(self.own))
        # The likelihood is taken as Gaussian, and each regression's own part is integrated out.
        shift = gradient[..., None] + information @ (log_variances - self.mean)[..., None]
        damping = np.linalg.inv(identity + information @ self.own)
        shift, information = damping @ shift, damping @ information
        shared = self.shared @ np.linalg.solve(identity + information.sum(0) @ self.shared, shift.sum(0))
        own = self.own @ (shift - information @ shared)
        step = self.mean + np.clip((shared + own)[..., 0], -_FARTHEST, _FARTHEST) - log_variances
        return log_variances + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
