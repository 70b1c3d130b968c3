"""The state of a count. Backtests and live forecasts both build one, and nothing else infers it."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from fhcr_dask.core.arrays import Array, Memo
from fhcr_dask.core.evidence import Ballot, Evidence, PartialCounts
from fhcr_dask.core.panel import Panel

LEAST_STATED = (
    0.03  # a smaller stated part is mostly rounding, and tells nothing of the final number of votes
)
UNSTATED_PART = 0.5  # of a partly counted region that gives neither its votes nor a percentage


class State(IntEnum):
    OPEN = 0
    PARTIAL = 1
    COMPLETE = 2
    ABSENT = 3  # it takes no part


@dataclass(frozen=True, eq=False)
class Count(Memo):
    """A batch of votes at one moment, with a row for each place.

    The places are the panel's regions and then any newcomers, which count in the totals but reach no method.
    """

    n_regions: int
    state: Array
    group: Array  # the place's index in the panel's `group_names`, or -1
    values: Array  # places x columns; NaN where nothing is counted
    vote_features: Array  # votes x features
    valid: Array | None = None  # places x votes: the votes counted
    eligible: Array | None = None
    distrusted: Array | None = None  # places whose votes count, but say nothing about the others
    ballot: Ballot | None = None
    part: Array | None = None  # the fraction of each place that its source says is counted; NaN if none
    earlier: PartialCounts | None = None  # what regions showed at earlier snapshots; see `after`
    unsure: Array | None = None  # provisional places that may well be partly counted

    @cached_property
    def has_votes(self) -> Array:
        return (self.state == State.PARTIAL) | (self.state == State.COMPLETE)

    @cached_property
    def is_open(self) -> Array:
        """Whether the place has votes still out."""
        return self.state <= State.PARTIAL

    @cached_property
    def is_provisional(self) -> Array:
        """Complete by its stated percentage alone. Such a place may still grow while any other is open."""
        if self.part is None or not self.is_open.any():
            return np.zeros(len(self.state), bool)
        return (self.state == State.COMPLETE) & ~np.isnan(self.part)

    @property
    def readings(self) -> PartialCounts | None:
        """What regions have shown up to now, for the next snapshot's `after`."""
        is_read = self.has_votes if self.distrusted is None else self.has_votes & ~self.distrusted
        now, earlier = self._partial(np.flatnonzero(is_read[: self.n_regions])), self.earlier
        return now or earlier if now is None or earlier is None else earlier.joined(now)

    def after(self, readings: PartialCounts | None) -> Self:
        """This count, remembering the readings that it has outgrown. Those above it were wrong."""
        if readings is None or self.valid is None or not np.array_equal(readings.parties, self._parties):
            return self
        is_outgrown = readings.valid.sum(1) < self.valid[readings.rows].sum(1)
        return replace(self, earlier=readings.take(is_outgrown | ~self.has_votes[readings.rows]))

    @property
    def _parties(self) -> Array:
        return np.empty(0, str) if self.ballot is None else self.ballot.parties

    @cached_property
    def evidence(self) -> Evidence:
        regions = slice(self.n_regions)
        is_known = self.state[regions] == State.COMPLETE
        if self.distrusted is not None:
            is_known &= ~self.distrusted[regions]
        known = np.flatnonzero(is_known)
        return Evidence(
            self.n_regions,
            known,
            self.values[known],
            self.vote_features,
            None if self.valid is None else self.valid[known],
            None if self.eligible is None else self.eligible[known],
            np.flatnonzero(~is_known & ~self.is_open[regions]),
            self.ballot,
            self._partial(np.flatnonzero(self.state[regions] == State.PARTIAL)),
            np.flatnonzero(is_known & self.is_provisional[regions]),
            self.earlier,
            np.flatnonzero(is_known & (self.unsure is not None and self.unsure[regions])),
        )

    def _partial(self, rows: Array) -> PartialCounts | None:
        if not len(rows):
            return None
        valid = (
            np.full((len(rows), len(self.vote_features)), np.nan) if self.valid is None else self.valid[rows]
        )
        part = np.full(len(rows), np.nan) if self.part is None else self.part[rows]
        return PartialCounts(rows, self.values[rows], valid, part, self._parties)


def reveal(truth: Panel, known: Array) -> Count:
    """The count once `known` are complete. `truth` is one election, or votes with the same regions."""

    def of_known(cells: Array, fill: float | None = None) -> Array:
        shown = np.full(cells.shape, np.nan)
        shown[known] = cells.take(known, 0) if fill is None else np.nan_to_num(cells.take(known, 0), nan=fill)
        return shown

    state = np.where(truth.present[:, 0], State.OPEN, State.ABSENT)
    state[known] = State.COMPLETE
    ballot = None if truth.parties is None else Ballot(truth.parties, ~np.isnan(truth.values))
    return Count(
        truth.n_regions,
        state,
        truth.group_of,
        of_known(truth.values, None if ballot is None else 0),
        truth.vote_features.copy(),
        None if truth.valid is None else of_known(truth.valid),
        None if truth.eligible is None else of_known(truth.eligible),
        ballot=ballot,
    )
