"""One vote's recorded snapshots, screened in turn by the code that screens live returns."""

import datetime as dt
from typing import Any

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Ballot
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.snapshots import Snapshots
from fhcr_dask.core.turnout import sizes
from fhcr_dask.counting.ballots import ballot_of
from fhcr_dask.counting.places import Places
from fhcr_dask.counting.screened import Screened, screened


class Night:
    """Its stages are numbered from 1. Past the last, the count stays as it then was."""

    def __init__(self, snapshots: Snapshots, vote: int, truth: Panel) -> None:
        rows = np.flatnonzero(snapshots.vote == vote)
        self._stages = np.split(rows, np.flatnonzero(np.diff(snapshots.number[rows])) + 1)
        self._snapshots, self._truth = snapshots, truth
        self._n_places = max(truth.n_regions, snapshots.region[rows].max() + 1)
        self._reached: tuple[int, Screened | None] = (0, None)

    def __len__(self) -> int:
        return len(self._stages)

    def _at(self, stage: int) -> Snapshots:
        shown = self._snapshots.take(self._stages[min(stage, len(self)) - 1])
        return shown.take(self._padded(self._truth.present[:, 0], True)[shown.region])

    def _padded(self, of_regions: Array, of_newcomers: object) -> Array:
        return np.append(of_regions, np.full(self._n_places - len(of_regions), of_newcomers))

    def progress(self, stage: int) -> dict[str, Any]:
        """The time, the percentage of the final votes counted, and the regions said to be complete."""
        shown, truth = self._at(stage), self._truth
        shown = shown.take(shown.region < truth.n_regions)
        final = np.where(truth.present[:, 0], sizes(truth) if truth.valid is None else truth.valid[:, 0], 0)
        has_votes = np.isfinite(shown.values).any(1)
        counted = final[shown.region] * np.nan_to_num(shown.part, nan=1) * has_votes
        if truth.valid is not None:
            counted = np.where(np.isnan(shown.valid), counted, shown.valid)
        seconds = self._snapshots.time[self._stages[min(stage, len(self)) - 1][0]]
        return {
            "time": f"{dt.datetime.fromtimestamp(seconds, dt.UTC):%Y-%m-%dT%H:%M:%SZ}",
            "percent_counted": 100 * counted.sum() / final.sum(),
            "complete": np.count_nonzero(has_votes & (shown.final != 0) & ~(shown.part < 1)),
        }

    def screened(self, training: Training, stage: int) -> Screened:
        """It goes on from the last stage asked for, since each count remembers those before it."""
        stage, reached = min(stage, len(self)), self._reached
        done, count = reached if reached[0] <= stage else (0, None)
        features = self._truth.after(training.panel).vote_features[0]
        for following in range(done + 1, stage + 1):
            places = self._places(training, self._at(following))
            count = screened(
                training, places, features, earlier=None if count is None else count.count.readings
            )
        assert count is not None
        self._reached = stage, count
        return count

    def _places(self, training: Training, shown: Snapshots) -> Places:
        """As in every backtest, it is known which regions take part and who stands in them."""
        truth, ballot, previous = self._truth, None, None

        def spread(figures: Array) -> Array:
            cells = np.full((self._n_places, *figures.shape[1:]), np.nan)
            cells[shown.region] = figures
            return cells

        values = spread(shown.values[:, : truth.values.shape[1]])
        if truth.parties is not None:
            ballot = Ballot(truth.parties, ~np.isnan(truth.values))
            values = np.where(np.isfinite(values).any(1, keepdims=True), np.nan_to_num(values), np.nan)
            _, previous, _ = ballot_of(
                training.panel, pd.DataFrame(ballot.standing, columns=truth.parties), False
            )
            previous = previous._replace(shares=previous.shares[:, : len(truth.parties)])
        labels, present = self._padded(truth.regions, ""), truth.present[:, 0]
        return Places(
            region=labels,
            name=labels,
            group=self._padded(truth.group_of, -1),
            group_names=truth.group_names,
            is_listed=self._padded(present, True),
            is_replaced=self._padded(~present, False),
            values=values,
            **{name: spread(getattr(shown, name)) for name in ("valid", "eligible", "part", "final")},
            ballot=ballot,
            previous=previous,
        )
