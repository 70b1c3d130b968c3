"""Conditioning that follows a count: only the regions that have changed since the last question cost time.

The sweep operator (Goodnight, 1979) keeps, for the known regions k and the unknown u,

    S_kk = -inv(B_kk),    S_ku = inv(B_kk) B_ku,    S_uu = B_uu - B_uk inv(B_kk) B_ku

A region goes in or out at the cost of one rank-one update, so withdrawn returns, and votes of one day
that differ in a few regions, are as cheap as new returns. The order changes the rounding, and nothing else.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.shared.conditioning import Whitener, sparse_rows

_FEWEST_REGIONS = 500  # with fewer, conditioning anew takes a millisecond or two
_NEAR = 0.2  # of the regions: beyond such a change, conditioning anew is quicker
_BATCH = 192  # regions at a time, which keeps the triangular work small beside the update
_MOST_SWEEPS = 4  # for each region, before starting again bounds the rounding errors


class Sweep:
    """S for the covariance B with the inverse `precision`, and the same operation on `factors`."""

    def __init__(self, covariance: Array, precision: Array, factors: Array) -> None:
        self._covariance, self._precision, self._factors = covariance, precision, factors
        self._asked, self._is_known = np.zeros((2, len(covariance)), bool)
        self._lower, self._swept_factors = np.zeros(covariance.shape, np.float32), factors
        self._sweeps_left, self._lock = -1, threading.Lock()

    def given(self, is_known: Array) -> "Swept | None":
        """None where this question is too far from the last for following them to pay."""
        before, self._asked = self._asked, is_known
        if len(is_known) < _FEWEST_REGIONS or (before != is_known).mean() > _NEAR:
            return None
        return Swept(self, is_known)

    @contextmanager
    def at(self, is_known: Array) -> Iterator[tuple[Array, Array]]:
        """The lower triangle of S, with zeros above it, and the swept factors. Both are only on loan."""
        with self._lock:
            changes, afresh = (is_known != self._is_known).sum(), min(is_known.sum(), (~is_known).sum())
            if changes > min(self._sweeps_left, afresh + _BATCH):
                self._start(all_known=is_known.mean() > 0.5)
            going, coming = self._is_known & ~is_known, is_known & ~self._is_known
            sweeps_left, self._sweeps_left = self._sweeps_left, -1  # an interrupted sweep is not built on
            for sign, regions in ((-1, np.flatnonzero(going)), (1, np.flatnonzero(coming))):
                for first in range(0, len(regions), _BATCH):
                    self._sweep(regions[first : first + _BATCH], sign)
            self._is_known, self._sweeps_left = is_known, sweeps_left - int((going | coming).sum())
            yield self._lower, self._swept_factors

    def _start(self, all_known: bool) -> None:
        self._sweeps_left = -1
        matrix, sign = (self._precision, -1) if all_known else (self._covariance, 1)
        for place, row in enumerate(matrix):  # in place, and a fifth of the time of `tril`
            np.multiply(row[: place + 1], sign, out=self._lower[place, : place + 1])
        self._swept_factors = self._precision @ self._factors if all_known else self._factors.copy()
        self._is_known = np.full(len(self._lower), all_known)
        self._sweeps_left = _MOST_SWEEPS * len(self._lower)

    def _sweep(self, regions: Array, sign: int) -> None:
        """Make the regions known (1) or unknown (-1)."""
        from scipy.linalg.blas import ssyrk

        lower, factors, places = self._lower, self._swept_factors, np.arange(len(regions))
        rows = lower[regions]
        lower[regions] = 0
        for row, region in zip(rows, regions.tolist(), strict=True):
            row[region + 1 :] = lower[region + 1 :, region]
            lower[region + 1 :, region] = 0
        pivots = rows[:, regions]  # the lower triangle, since the rest was cleared with its rows
        whiten = Whitener(sign * pivots.T, places, inverted=True)

        rows[:, regions] = 0
        rows[places, regions] = -sign
        rows, theirs = whiten(rows), whiten(factors[regions])
        ssyrk(-sign, rows.T, 1.0, lower.T, overwrite_c=True)
        factors[regions] = 0
        factors -= sign * (rows.T @ theirs)


class Swept:
    """What `FewKnown` gives, read from a sweep. If that has moved on since, it is brought back."""

    def __init__(self, sweep: Sweep, is_known: Array) -> None:
        self._sweep, self._is_known = sweep, is_known
        with sweep.at(is_known) as (lower, factors):
            self._diagonal, self.factors = lower.diagonal().copy(), factors.copy()

    def _times_known(self, right: Array) -> Array:
        from scipy.linalg.blas import ssymm, ssymv

        right = np.where(self._is_known[:, None], right, 0)
        with self._sweep.at(self._is_known) as (lower, _):
            if right.shape[1] == 1:
                return ssymv(1.0, lower.T, right[:, 0])[:, None]
            return ssymm(1.0, lower.T, right)

    def solve(self, right: Array) -> Array:
        return np.where(self._is_known[:, None], -self._times_known(right), 0)

    def precisions(self) -> Array:
        return np.where(self._is_known, -self._diagonal, 0)

    def extend(self, right: Array) -> Array:
        return np.where(self._is_known[:, None], right, self._times_known(right))

    def variances(self, rows: Array) -> Array:
        return self._diagonal[rows]

    def covariance_times(self, right: Array) -> Array:
        from scipy.linalg.blas import ssymm

        unknown, result = np.flatnonzero(~self._is_known), np.zeros_like(right)
        if len(unknown):
            with self._sweep.at(self._is_known) as (lower, _):
                among_unknown = lower[unknown].take(unknown, 1)
            result[unknown] = ssymm(1.0, among_unknown.T, right[unknown].T, side=1).T
        return result

    def covariance_of(self, sums: Array) -> Array:
        with self._sweep.at(self._is_known) as (lower, _):
            half = (sparse_rows(sums.T) @ lower - sums.T * (self._diagonal / 2)) @ sums
        return half + half.T
