"""How many votes each region casts, which is its weight in the totals."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import Panel


def sizes(panel: Panel) -> Array:
    return np.ones(panel.n_regions) if panel.weights is None else panel.weights


def usual_turnout(training: Training) -> Array:
    """Each region's last count of valid votes or, without counts, its size."""
    panel = training.panel
    size = sizes(panel)
    if panel.valid is None or not (panel.valid > 0).any():
        return size
    counted = panel.valid > 0
    last = panel.valid[np.arange(panel.n_regions), panel.n_votes - 1 - counted[:, ::-1].argmax(1)]
    seen = counted.any(1)
    # A region that has never voted gets the turnout that its size suggests.
    return np.where(seen, last, size * last[seen].sum() / size[seen].sum())


def expected_turnout(evidence: Evidence, training: Training) -> Array:
    """The usual turnout, scaled as that of the known regions has changed: regions x votes, or x 1."""
    usual = training.once(usual_turnout)[:, None]
    before = usual[evidence.known].sum()
    if evidence.valid is None or not before:
        return usual
    return usual * (evidence.valid.sum(0) / before)
