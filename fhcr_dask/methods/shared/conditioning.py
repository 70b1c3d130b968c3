"""Conditioning a Gaussian with the covariance B + F F' on its known regions k.

`condition` handles B, from whichever side is smaller, in single precision. Its matrices have a row for every
region, and are zero in the rows that do not apply. `Factors` adds F by Woodbury's identity.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from fhcr_dask.core.arrays import Array


def inverse(covariance: Array) -> tuple[Array, float]:
    """The inverse of a positive definite matrix, and the logarithm of its determinant."""
    from scipy.linalg import cholesky, get_lapack_funcs

    root = cholesky(covariance.T, lower=True, check_finite=False)  # its zeros above the diagonal stay
    log_determinant = 2 * np.log(root.diagonal().astype(float)).sum()
    lower = get_lapack_funcs("potri", [root])(root, lower=True, overwrite_c=True)[0]
    whole = np.add(lower, lower.T, order="C")
    np.fill_diagonal(whole, lower.diagonal())
    return whole, log_determinant


class Whitener:
    """Applies inv(L), where L L' is `matrix[:, rows]`. Inverting L pays once it is applied many times."""

    def __init__(self, matrix: Array, rows: Array, inverted: bool) -> None:
        from scipy.linalg import blas, lapack

        self.lower, self._product = np.empty((0, 0), np.float32), blas.strmm if inverted else blas.strsm
        if len(rows):
            self.lower, failed = lapack.spotrf(matrix.take(rows, 1).T, lower=True, overwrite_a=True)
            if failed:
                raise np.linalg.LinAlgError("The covariance of the known regions is not positive definite.")
            if inverted:
                self.lower = lapack.strtri(self.lower, lower=True, overwrite_c=True)[0]

    def __call__(self, right: Array, transposed: bool = False) -> Array:
        """It may overwrite `right`."""
        if not right.size:
            return right
        return self._product(
            1.0, self.lower, right.T, side=1, lower=1, trans_a=not transposed, overwrite_b=1
        ).T

    def solve(self, right: Array) -> Array:
        return self(self(right), transposed=True)

    @cached_property
    def inverse_diagonal(self) -> Array:
        """Of L L'. L must have been inverted."""
        return _column_squares(self.lower)


def _column_squares(matrix: Array) -> Array:
    return np.einsum("ij,ij->j", matrix, matrix)


def sparse_rows(matrix: Array) -> Any:
    """Its cells that are not zero. SciPy's own conversion goes by way of another format."""
    from scipy.sparse import csr_array

    cells = np.flatnonzero(matrix != 0)
    starts = np.searchsorted(cells, matrix.shape[1] * np.arange(len(matrix) + 1))
    return csr_array((matrix.flat[cells], cells % matrix.shape[1], starts), matrix.shape)


class FewKnown:
    """Works with the covariance of the known regions."""

    def __init__(self, covariance: Array, is_known: Array, inverted: bool) -> None:
        self.covariance, self.known = covariance, np.flatnonzero(is_known)
        self.across = covariance[self.known]
        self.whiten = Whitener(self.across, self.known, inverted)

    def solve(self, right: Array) -> Array:
        """inv(B_kk) right_k."""
        result = np.zeros_like(right)
        result[self.known] = self.whiten.solve(right[self.known])
        return result

    def swept(self, right: Array) -> Array:
        """`solve` in the known rows, and in the others what `extend` leaves unexplained."""
        solved = self.whiten.solve(right[self.known])
        result = right - self.across.T @ solved
        result[self.known] = solved
        return result

    def precisions(self) -> Array:
        """The diagonal of inv(B_kk)."""
        result = np.zeros(len(self.covariance), np.float32)
        result[self.known] = self.whiten.inverse_diagonal
        return result

    def extend(self, right: Array) -> Array:
        """B_.k inv(B_kk) right_k: the known rows as they are, and what they imply for the others."""
        return self.across.T @ self.whiten.solve(right[self.known])

    def variances(self, rows: Array) -> Array:
        """Of these unknown regions, given the known."""
        return self.covariance.diagonal()[rows] - _column_squares(self.whiten(self.across.take(rows, 1)))

    def covariance_times(self, right: Array) -> Array:
        """The covariance of the unknown regions given the known, times a matrix."""
        used = right.any(1)
        product = self.covariance[used].T @ right[used]
        return product - self.extend(product)

    def covariance_of(self, sums: Array) -> Array:
        """Of weighted sums of unknown regions, one a column, given the known."""
        from scipy.linalg.blas import ssymv

        if sums.shape[1] == 1:  # the product is bound by memory, and this reads one triangle
            spread = ssymv(1.0, self.covariance.T, sums[:, 0])[:, None]
        else:
            spread = (sparse_rows(sums.T) @ self.covariance).T
        explained = self.whiten(spread[self.known])
        return sums.T @ spread - explained.T @ explained


class FewUnknown:
    """The same, from the precision P = inv(B): the unknown regions u have the covariance inv(P_uu)."""

    def __init__(self, precision: Array, is_known: Array, inverted: bool) -> None:
        self.precision = precision
        self.known, self.unknown = np.flatnonzero(is_known), np.flatnonzero(~is_known)
        self.across = precision[self.unknown]
        self.whiten = Whitener(self.across, self.unknown, inverted)

    def solve(self, right: Array) -> Array:
        result = self.precision @ self.extend(right)
        result[self.unknown] = 0
        return result

    def swept(self, right: Array) -> Array:
        extended = self.extend(right)
        result = self.precision @ extended
        result[self.unknown] = (right - extended)[self.unknown]
        return result

    def precisions(self) -> Array:
        lost = self.whiten(self.across.take(self.known, 1))
        result = np.zeros(len(self.precision), np.float32)
        result[self.known] = self.precision.diagonal()[self.known] - _column_squares(lost)
        return result

    def extend(self, right: Array) -> Array:
        result = right.copy()
        result[self.unknown] = 0
        result[self.unknown] = -self.whiten.solve(self.across @ result)
        return result

    def variances(self, rows: Array) -> Array:
        return self.whiten.inverse_diagonal[np.searchsorted(self.unknown, rows)]

    def covariance_times(self, right: Array) -> Array:
        result = np.zeros_like(right)
        result[self.unknown] = self.whiten.solve(right[self.unknown])
        return result

    def covariance_of(self, sums: Array) -> Array:
        root = self.whiten(sums[self.unknown])
        return root.T @ root


def condition(
    covariance: Array, precision: Callable[[], Array], is_known: Array, mean_only: bool = False
) -> FewKnown | FewUnknown:
    """With `mean_only` it is set up sooner, but serves `solve` and `extend` alone."""
    if is_known.mean() < 0.51:
        return FewKnown(covariance, is_known, not mean_only)
    return FewUnknown(precision(), is_known, not mean_only)


class Factors:
    """The standard normal scores s of r = F s + e, where e has the covariance B. All rows are known regions.

    Given r, the scores have the covariance inv(I + F' inv(B) F) = `root` `root`'.
    """

    def __init__(self, information: Array, solved: Array) -> None:
        """From F' inv(B) F and inv(B) F."""
        self.root = np.linalg.inv(np.linalg.cholesky(np.eye(len(information)) + information)).T
        self._solved = solved

    @classmethod
    def beside_noise(cls, loadings: Array, variances: Array) -> Self:
        """Where B is diagonal."""
        scales = variances[:, None] ** -0.5
        whitened = loadings * scales
        information = whitened.T @ whitened
        return cls(information, np.multiply(whitened, scales, out=whitened))

    @classmethod
    def from_rounded(cls, loadings: Array, solved: Array) -> Self:
        """From F and an inv(B) F of single precision, whose product may have negative eigenvalues."""
        information = loadings.T @ solved
        strength, directions = np.linalg.eigh((information + information.T) / 2)
        return cls(directions * np.maximum(strength, 0) @ directions.T, solved)

    def scores(self, residuals: Array) -> Array:
        """Their mean, given r."""
        return self.root @ self._whitened(residuals)

    def _whitened(self, residuals: Array) -> Array:
        return self.root.T @ (self._solved.T @ residuals)

    def solve(self, residuals: Array, solved: Array) -> Array:
        """P r with P = inv(B + F F'), from r and inv(B) r. Leave-one-out errors are P r / diag(P)."""
        return solved - self._solved @ self.scores(residuals)

    def explained(self, residuals: Array) -> Array:
        """For each column, r' inv(B) r less r' P r."""
        return _column_squares(self._whitened(residuals))

    def precisions(self, local: Array) -> Array:
        """The diagonal of P, from that of inv(B)."""
        return np.maximum(local - _column_squares((self._solved @ self.root).T), 1e-9 * local)
