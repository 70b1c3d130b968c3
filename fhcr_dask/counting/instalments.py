"""A source that reports regions in parts, and does not say how far each has come."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import PartialCounts
from fhcr_dask.core.method import Training
from fhcr_dask.core.turnout import usual_turnout
from fhcr_dask.counting.vote_numbers import VoteNumbers

# So many of the returns, if they are short or have grown, are no slips and no redrawn borders.
_FEWEST, _MANY = 3, 0.012
_GROWN = 1.05
_NEAR = 0.25  # deviations by which a complete region may fall short of the fullest ones' middle
# While few regions have reported, even the fullest may be far from done. So turnout is not yet believed to
# have fallen by more than this, in logarithms: at the start, and once all have reported.
_FALL = (0.0, 0.6)


def comes_in_parts(numbers: VoteNumbers, is_silent: Array, earlier: PartialCounts | None) -> bool:
    """`is_silent` marks the returns that say nothing of their progress."""
    is_sign = numbers.is_short
    if earlier is not None:
        is_sign[earlier.rows[numbers.valid[earlier.rows] > _GROWN * earlier.valid[:, 0]]] = True
    return bool(np.count_nonzero(is_sign & is_silent) >= max(_FEWEST, _MANY * is_silent.sum()))


def may_be_unfinished(training: Training, numbers: VoteNumbers) -> Array:
    """The places that are not among the fullest, compared with their last votes."""
    usual = training.once(usual_turnout)
    valid, least = numbers.valid[: len(usual)], np.zeros(len(numbers.valid))
    least[: len(usual)] = usual * np.exp(-np.interp(np.mean(valid > 0), (0, 1), _FALL))
    return numbers.valid < np.maximum(numbers.expected, least) * np.exp(-_NEAR * numbers.spread)
