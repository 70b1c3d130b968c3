"""From what a source lists to the state of each place."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import State
from fhcr_dask.core.method import Training
from fhcr_dask.live.places import Places

_RETIRED_AFTER = 10  # votes without a result


def stated(training: Training, places: Places, lists_all: bool) -> Array:
    state = np.full(len(places.region), State.ABSENT if lists_all else State.OPEN)
    state[training.once(_retired)] = State.ABSENT
    state[places.is_listed] = State.OPEN
    state[~np.isnan(places.values[:, 0]) & (places.final != 0)] = State.COMPLETE
    state[(places.valid == 0) & (places.final != 0)] = State.ABSENT
    return state


def _retired(training: Training) -> Array:
    present = training.panel.present
    return np.flatnonzero(present.any(1) & ~present[:, -_RETIRED_AFTER:].any(1))
