"""Returns of an election in which two parties' votes seem to be exchanged."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.outcome import COMPOSITION
from fhcr_dask.counting.flags import SWAPPED, Screening
from fhcr_dask.counting.places import Places

_FEWEST_RETURNS = 8
_FAR, _NEAR = 4.0, 2.5  # deviations from the usual swing: as reported, and once exchanged
_LEAST_GAIN = 40  # in the sum of their squares
_LEAST_GAP = 0.15  # between the two shares; a smaller change may well be real


def screen_parties(places: Places, rows: Array, found: Screening) -> None:
    """Add to `found` the regions whose swing is wild for two parties, and ordinary with those exchanged."""
    assert places.ballot is not None and places.previous is not None
    shares = places.values[rows]
    if len(rows) < _FEWEST_RETURNS or shares.shape[1] < 2:
        return
    z, before = COMPOSITION.to_model(shares), COMPOSITION.to_model(places.previous.shares[rows])
    swing = np.ma.masked_invalid(np.where(places.ballot.standing[rows], z - before, np.nan))
    usual = np.ma.median(swing, 0)
    scatter = 1.5 * np.ma.median(np.abs(swing - usual), 0).filled(np.nan)
    expected = before + usual.filled(np.nan)
    spread = np.sqrt(np.square(scatter) + 0.25 / np.fmin(places.valid[rows, None], 1e4))
    deviations = np.nan_to_num((swing.filled(np.nan) + before - expected) / spread)

    line = np.arange(len(rows))[:, None]
    pair = np.column_stack([deviations.argmax(1), deviations.argmin(1)])
    exchanged = (z[line, pair[:, ::-1]] - expected[line, pair]) / spread[line, pair]
    is_swapped = (np.abs(deviations[line, pair]) > _FAR).all(1) & (np.abs(exchanged) < _NEAR).all(1)
    is_swapped &= (np.square(deviations[line, pair]) - np.square(exchanged)).sum(1) > _LEAST_GAIN
    is_swapped &= np.ptp(shares[line, pair], axis=1) > _LEAST_GAP
    swapped, pair = rows[is_swapped, None], pair[is_swapped]
    found.flag[swapped] = SWAPPED
    found.if_swapped[swapped, pair] = places.values[swapped, pair[:, ::-1]]
    found.expected[rows] = COMPOSITION.to_values(expected)
