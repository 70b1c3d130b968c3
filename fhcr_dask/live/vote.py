"""One vote's forecast: screen the returns, let the method predict, and add everything up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import Count, State
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.core.totals import Doubt, Totals
from fhcr_dask.decisions.majorities import Decision
from fhcr_dask.live.flags import Screening, screen
from fhcr_dask.live.places import Places
from fhcr_dask.methods.screening import SLIPPED, SWAPPED, TOO_MANY, UNUSUAL
from fhcr_dask.sources.parsers import Question

_PAST_VOTES, _FEATURES_MATTER_BELOW = 24, 200  # the second in known regions
_NEWCOMER_SPREAD = 0.12  # of the share of an open region that the data lack, around its group's


@dataclass(frozen=True, eq=False)
class VoteForecast:
    """A flagged return counts as reported, but one with an impossible number of votes stays open."""

    training: Training
    method: Method
    vote: str
    question: Question
    decision: Decision
    features: Array  # NaN where not given
    places: Places
    stated: Array  # each place's state before screening

    @cached_property
    def screening(self) -> Screening:
        regions = self.stated[: self.training.panel.n_regions]
        return screen(self.training, self.places, np.flatnonzero(regions == State.COMPLETE))

    @cached_property
    def count(self) -> Count:
        panel, places, state = self.training.panel, self.places, self.stated.copy()
        flag = self.screening.flag
        if (state <= State.PARTIAL).any():
            state[np.isin(flag, [SLIPPED, TOO_MANY])] = State.OPEN
        has_counts = not np.isnan(places.valid).all()
        return Count(
            panel.n_regions,
            state,
            places.group,
            np.where((state == State.OPEN)[:, None], np.nan, places.values),
            np.where(np.isnan(self.features), panel.vote_features.mean(0), self.features)[None],
            places.valid[:, None] if has_counts else None,
            places.eligible[:, None] if has_counts else None,
            distrusted=np.isin(flag, [UNUSUAL, SLIPPED, TOO_MANY]),
        )

    @cached_property
    def totals(self) -> Totals:
        count, swapped = self.count, (self.screening.flag == SWAPPED)[:, None]
        likeliest = replace(count, values=np.where(swapped, 1 - count.values, count.values))
        prediction = self.training.predict(self.method, likeliest.evidence)
        doubts = [*self._of_features(likeliest, prediction), *self._of_newcomers()]
        return Totals(self.training, count, prediction, doubts)

    def _of_features(self, count: Count, prediction: Prediction) -> Iterator[Doubt]:
        """How the open regions would move, had the missing features been those of recent votes."""
        missing, evidence = np.isnan(self.features), count.evidence
        if not missing.any() or len(evidence.known) >= _FEATURES_MATTER_BELOW:
            return
        features = np.where(missing, self.training.panel.vote_features[-_PAST_VOTES:], count.vote_features)
        cells = {name: getattr(count, name) for name in ("values", "valid", "eligible")}
        repeated = {name: cell.repeat(len(features), 1) for name, cell in cells.items() if cell is not None}
        varied = self.training.predict(
            self.method, replace(count, vote_features=features, **repeated).evidence
        )
        changes = np.zeros((len(count.state), len(features)))
        changes[: count.n_regions] = (varied.mean - prediction.mean) / np.sqrt(len(features))
        yield from (Doubt((change * count.is_open)[:, None]) for change in changes.T)

    def _of_newcomers(self) -> Iterator[Doubt]:
        is_awaited = self.count.is_open & (np.arange(len(self.count.state)) >= self.count.n_regions)
        if is_awaited.any():
            yield Doubt(_NEWCOMER_SPREAD * is_awaited[:, None])

    @property
    def is_final(self) -> bool:
        return not self.count.is_open.any()
