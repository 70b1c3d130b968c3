"""One vote's counts as the model reads them: now, and at earlier snapshots."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import LEAST_STATED, UNSTATED_PART
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.panel import Panel

_TYPICAL_VOTES = 2000  # of a region, where nothing gives a number
_MOST_GROUPS = 150  # beyond which they are too small to have effects of their own


@dataclass(frozen=True, eq=False)
class Readings:
    """Each array has a row for every region."""

    counted: Array  # valid votes
    stated: Array  # the part said to be counted, or NaN
    is_complete: Array
    is_provisional: Array  # complete, but only by a stated percentage
    is_partial: Array
    is_empty: Array  # it takes part, and has counted nothing
    group: Array  # all zero without groups

    @property
    def n_groups(self) -> int:
        return int(self.group.max()) + 1

    def by_group(self, columns: Array) -> Any:
        """A sparse design, in which each group has its own coefficients for these columns."""
        from scipy.sparse import csr_array

        rows, width = columns.shape
        places = self.group[:, None] * width + np.arange(width)
        return csr_array((columns.ravel(), places.ravel(), np.arange(rows + 1) * width))


def votes_per_weight(panel: Panel, evidence: Evidence, expected: Array) -> float:
    """One, unless the history has no counts, so that `expected` holds mere sizes."""
    partial = evidence.partial
    if panel.valid is not None or (evidence.valid is not None and len(evidence.known)):
        return 1.0
    if evidence.valid is None or partial is None:
        return _TYPICAL_VOTES / float(np.median(expected[expected > 0]))
    part = np.where(partial.part >= LEAST_STATED, partial.part, UNSTATED_PART)
    return float((partial.valid[:, 0] / part).sum() / expected[partial.rows, 0].sum())


def read(panel: Panel, evidence: Evidence, vote: int, expected: Array) -> Readings:
    """Where returns give shares alone, `expected` stands in for the numbers of votes."""
    counted, stated = np.zeros(panel.n_regions), np.full(panel.n_regions, np.nan)
    is_complete, is_provisional, is_partial = np.zeros((3, panel.n_regions), bool)
    known, partial = evidence.known, evidence.partial
    is_complete[known], is_provisional[evidence.provisional] = True, True
    counted[known] = expected[known] if evidence.valid is None else evidence.valid[:, vote]
    if partial is not None:
        rows, valid = partial.rows, partial.valid[:, vote]
        guess = expected[rows] * np.nan_to_num(partial.part, nan=UNSTATED_PART)
        counted[rows], stated[rows] = np.where(np.isnan(valid), guess, valid), partial.part
        is_partial[rows] = counted[rows] > 0
    is_empty = ~is_complete & ~is_partial
    is_empty[evidence.absent] = False
    has_effects = 0 < len(panel.group_names) <= _MOST_GROUPS
    group = panel.membership if has_effects else np.zeros(panel.n_regions, int)
    return Readings(counted, stated, is_complete, is_provisional & (counted > 0), is_partial, is_empty, group)


def standardised(column: Array) -> Array:
    return np.clip((column - column.mean()) / (column.std() + 1e-9), -3, 3)
