"""Synthetic nights: a vote's regions count in instalments, and their early votes lean."""

from dataclasses import replace

import numpy as np

from fhcr_dask.core.count import State, reveal


def with_counts(panel):
    turnout = np.random.default_rng(0).lognormal(0, 0.04, panel.values.shape)
    return replace(panel, valid=np.round(panel.weights[:, None] * turnout), official=None)


def counted_to(truth, part, lean=0.0, stated=True):
    """Each region has counted its `part`, whose votes exceed the rest by `lean` in the first column."""
    part = np.broadcast_to(part, truth.n_regions).astype(float)
    full = reveal(truth, np.flatnonzero(part > 0))
    shift = ((1 - part) * lean)[:, None]
    if truth.parties is not None:
        rival = 1 + np.nanmean(truth.values[:, 1:], 0).argmax()
        shift = shift * np.subtract(*np.eye(len(truth.parties))[[0, rival]])
    return replace(
        full,
        state=np.where((part > 0) & (part < 1), State.PARTIAL, full.state),
        values=truth.outcome.possible(full.values + shift),
        valid=None if full.valid is None else full.valid * part[:, None],
        part=np.where((part > 0) & (part < 1), part, np.nan) if stated else None,
    )


def leaning_night(truth, seed, size=0.08, times=(0.3, 0.6, 1.0)):
    """The counts at these times, each remembering those before. Groups lean either way, by about `size`."""
    random = np.random.default_rng(seed)
    groups, regions = len(truth.group_names), truth.n_regions
    lean = size * (random.normal(size=groups)[truth.membership] + 0.5 * random.normal(size=regions))
    start, length = random.uniform(0, 0.5, regions), random.uniform(0.3, 1.5, regions)
    count = None
    for time in times:
        count = counted_to(truth, np.clip((time - start) / length, 0, 1), lean).after(
            count and count.readings
        )
        yield count
