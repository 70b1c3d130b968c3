"""The state of each place as its source states it, before any return is doubted."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import State
from fhcr_dask.core.method import Training
from fhcr_dask.core.turnout import usual_turnout
from fhcr_dask.counting.places import Places

_ALWAYS_RETIRED, _RETIRED = 10, 2  # latest votes without a result; the second if it had no gap before
_HANDFUL = 5  # of usual votes: such a region may well cast none
_UNLISTED = 0.02  # of the regions, which a source may leave open when it calls its count final


def stated(training: Training, places: Places, lists_all: bool, is_final: bool | None) -> Array:
    """`is_final` is what the source says of the whole vote, if anything."""
    regions = slice(training.panel.n_regions)
    state = np.full(len(places.region), State.ABSENT if lists_all else State.OPEN)
    state[regions][training.once(retired)] = State.ABSENT
    state[places.is_replaced] = State.ABSENT
    state[places.is_listed] = State.OPEN

    is_unfinished = (places.final == 0) | ((places.part < 1) & (places.final != 1))
    has_votes = ~np.isnan(places.values[:, 0]) & (places.valid != 0)
    state[has_votes] = np.where(is_unfinished[has_votes], State.PARTIAL, State.COMPLETE)

    # Many sources list a region with zeros until it reports.
    casts_none = places.is_confirmed & (is_final is not False)
    casts_none[regions] |= ~training.once(_usually_votes) & ~is_unfinished[regions]
    state[(places.valid == 0) & casts_none] = State.ABSENT
    if is_final and (state <= State.PARTIAL).mean() < _UNLISTED:
        state = np.where(has_votes, State.COMPLETE, State.ABSENT)
    return state


def retired(training: Training) -> Array:
    """Whether a region has dropped out of the latest votes, rather than having a gap in them."""
    present = training.panel.present
    if not present.size:
        return np.zeros(len(present), bool)
    first, missed = present.argmax(1), present[:, ::-1].argmax(1)
    since = present.shape[1] - missed
    had_no_gap = present.sum(1) == since - first
    has_successor = np.isin(since, first[present[:, -1]])  # a region appeared just as it vanished
    return (missed >= _ALWAYS_RETIRED) | (
        had_no_gap & ((missed >= _RETIRED) | ((missed > 0) & has_successor))
    )


def _usually_votes(training: Training) -> Array:
    is_tiny = training.panel.valid is not None and training.once(usual_turnout) < _HANDFUL
    return ~(training.once(retired) | is_tiny)
