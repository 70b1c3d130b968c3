"""Least squares in which each row of the solution is a set of fractions that sum to one."""

import numpy as np

from fhcr_dask.core.arrays import Array

_MOST_STEPS, _TOLERANCE = 200, 1e-10


def least_squares_on_simplices(gram: Array, moment: Array) -> Array:
    """The X >= 0 with unit row sums that minimises the sum over columns x of x' gram x / 2 - moment' x.

    `gram` has a matrix for each column.

    A primal-dual active set method: solve with some entries held at zero, then hold those that came out
    negative and free those that would rise. It usually ends in a few steps, but may cycle; after a repeat
    it therefore changes only the first wrong entry (Murty's rule).
    """
    rows = np.arange(len(moment))
    diagonals = gram.diagonal(0, 1, 2)
    is_free, seen, is_careful = np.ones(moment.shape, bool), set(), False
    for _ in range(_MOST_STEPS * moment.size):
        # Columns are coupled only by the row sums, whose multipliers solve one small system.
        kept = is_free.T[:, :, None] & is_free.T[:, None, :]
        blocks = gram * kept
        blocks[:, rows, rows] = diagonals
        inverses = np.linalg.inv(blocks) * kept
        unconstrained = (inverses @ moment.T[..., None])[..., 0]
        multipliers = np.linalg.solve(inverses.sum(0), unconstrained.sum(0) - 1)
        solution = (unconstrained - inverses @ multipliers).T
        gradient = (gram @ solution.T[..., None])[..., 0].T - moment + multipliers[:, None]
        is_wrong = np.where(is_free, solution, gradient / diagonals.T) < -_TOLERANCE
        if not is_wrong.any():
            return np.maximum(solution, 0)
        is_careful = is_careful or is_free.tobytes() in seen
        seen.add(is_free.tobytes())
        if is_careful:
            is_wrong.flat[is_wrong.argmax() + 1 :] = False
        is_free = is_free ^ is_wrong
    raise np.linalg.LinAlgError("the flows did not converge")
