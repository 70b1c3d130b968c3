"""A method that is fitted once and updated with each new state of the count."""

import datetime as dt
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError, WorkError
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.inputs import check_inputs
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.threads import one_thread
from fhcr_dask.grid.expand import Grid, read_grid
from fhcr_dask.live.count import Count, counts_of_returns, counts_of_snapshot
from fhcr_dask.live.estimate import Estimate
from fhcr_dask.live.result import Forecast
from fhcr_dask.live.rules import Rule, make_rule
from fhcr_dask.live.settings import choose_method, kept_panel, near
from fhcr_dask.methods.best import Best
from fhcr_dask.methods.conformal import Conformal
from fhcr_dask.sources.switzerland.feed import Snapshot
from fhcr_dask.sources.switzerland.mergers import Successors, read_mergers, stored_mergers
from fhcr_dask.sources.switzerland.swissvotes import read_recommendations
from fhcr_dask.store.models import StoredTraining, has_state
from fhcr_dask.store.storage import Storage
from fhcr_dask.tables.files import Named
from fhcr_dask.tables.labels import fold, hint
from fhcr_dask.tables.returns import read_returns, read_vote_features
from fhcr_dask.tables.spec import Reading

FEWEST_VOTES = 3
Table: TypeAlias = str | Path | pd.DataFrame | Named
_log = logging.getLogger(__name__)


class Forecaster:
    """Forecasts votes from their returns. It never trains on a vote that it forecasts, nor on that day.

    `rule` applies to every vote, unless `rules` names the vote or a feed states its own. `features` are
    tables like `votes`, for the coming votes. With `before`, training stops short of that day.
    """

    def __init__(
        self,
        panel: Panel,
        method: Method | None = None,
        *,
        rule: str = "popular",
        rules: dict[str, str] | None = None,
        group_weights: dict[str, float] | None = None,
        features: Sequence[Table] = (),
        mergers: Successors | None = None,
        before: dt.date | None = None,
        reading: Reading | None = None,
        label: str = "",
        storage: str | Path | None = None,
    ) -> None:
        self.panel, self.method, self.storage = panel, method or Best(), Storage(storage)
        self.label = label or type(self.method).__name__
        self.features, self.mergers, self.before, self.reading = features, mergers or {}, before, reading
        check_inputs(self.label, self.method, panel)
        if before is not None and panel.dates is None:
            raise InputError("Training before a day needs a date for each vote, which the data lack.")
        self.group_weights = group_weights or {}
        self.rule = self._rule(rule)
        self.rules = {fold(vote): self._rule(name) for vote, name in (rules or {}).items()}
        self._places = {fold(vote): place for place, vote in enumerate(panel.votes.tolist())}
        self._training: StoredTraining | None = None
        self._features: dict[tuple[str, ...], Array] = {}

    @classmethod
    def from_grid(
        cls,
        grid: str | Path | Grid,
        method: str | None = None,
        *,
        rule: str | None = None,
        before: dt.date | None = None,
        storage: str | Path | None = None,
    ) -> Self:
        """With the grid's data and `[forecast]` table. `method` is any name, or a label of its summary."""
        grid = grid if isinstance(grid, Grid) else read_grid(grid)
        data, spec, store = grid.file.data, grid.file.forecast, Storage(storage)
        chosen, panel = choose_method(grid, method), kept_panel(data, grid.folder, store)
        features: list[Table] = [near(grid, spec.features)] if spec.features else []
        features += [read_recommendations(near(grid, spec.swissvotes))] if spec.swissvotes else []
        features += [near(grid, data.votes)] if data.votes else []
        mergers = stored_mergers(data.source, store) if data.source else {}
        mergers |= read_mergers(near(grid, spec.mergers)) if spec.mergers else {}
        try:
            return cls(
                panel,
                chosen.model,
                rule=rule or spec.rule,
                rules=dict(spec.rules),
                group_weights=spec.group_weights,
                features=features,
                mergers=mergers,
                before=before,
                reading=data,
                label=chosen.label,
                storage=store.location,
            )
        except InputError as error:
            raise InputError(f"{grid.path}: {error}") from error

    def fit(self) -> Self:
        """Fit now, or load the kept model, so that the first update is as quick as any."""
        self.update(pd.DataFrame({"region": [], "vote": [], "value": []}, dtype=str)).records()
        return self

    def update(self, returns: Table, *, strict: bool = True) -> Forecast:
        """The forecast from all returns so far. Unless `strict`, a region that the data lack is counted."""
        read = read_returns(returns, self.panel, self.reading, strict=strict)
        notes = [f"{place}: {text}." for place, text in read.notes]
        unknown = read.rows["index"].to_numpy() < 0
        if unknown.any():
            names = self.panel.regions if self.panel.region_names is None else self.panel.region_names
            first, *others = read.rows["region"][unknown].unique()
            which = f'"{first}"' + (f" and {len(others):,} more" if others else "")
            advice = hint(first, [*self.panel.regions.tolist(), *names.tolist()])
            if unknown.all():
                raise InputError(f"{read.name} names no region of the data, only {which}.{advice}")
            notes.append(f"Not in the data, but counted in the national total: {which}.{advice}")
        return self._forecast(counts_of_returns(read), None, notes)

    def update_from_feed(self, snapshot: Snapshot, name: str = "The snapshot") -> Forecast:
        return self._forecast(counts_of_snapshot(snapshot, name, self.panel, self.mergers), snapshot.date, [])

    def _forecast(self, counts: list[Count], day: dt.date | None, notes: list[str]) -> Forecast:
        training = self._trained_before([count.vote for count in counts], day)
        if (left_out := self.panel.n_votes - training.panel.n_votes) > 0:
            notes.append(f"The last {left_out:,} votes of the data are not earlier, and were not trained on.")
        estimates = []
        for count in self._with_features(counts):
            if len(count.absent(training.panel)) == self.panel.n_regions:
                raise InputError(f'No region has cast a vote in "{count.vote}", and none is still open.')
            try:
                with one_thread():
                    method = training.once(_with_intervals, self.method)
                    estimates.append(Estimate(training, method, count, self._rule_of(count)))
            except (InputError, WorkError):
                raise
            except Exception as error:
                raise WorkError(f"{self.label} failed: {type(error).__name__}: {error}") from error
        return Forecast(estimates, self.label, tuple(notes))

    def _trained_before(self, votes: list[str], day: dt.date | None) -> StoredTraining:
        panel, dates = self.panel, self.panel.dates
        count = min(self._places.get(fold(vote), panel.n_votes) for vote in votes)
        cause = f'"{panel.votes[count]}" is a vote of the data, and only' if count < panel.n_votes else "Only"
        if dates is not None:
            days = [np.datetime64(limit) for limit in (day, self.before) if limit] + list(dates[count:][:1])
            count = int(np.searchsorted(dates, min(days))) if days else count
        if count < FEWEST_VOTES:
            raise InputError(f"{cause} {count} earlier votes remain to train on; {FEWEST_VOTES} are needed.")
        if self._training is None or self._training.panel.n_votes != count:
            earlier = panel if count == panel.n_votes else panel.select(slice(count))
            self._training = StoredTraining(earlier, self.storage)
            if has_state(self.method) and not self.storage.exists(self._training.path(self.method)):
                _log.warning("Fitting %s on %d votes. The model is kept for next time.", self.label, count)
        return self._training

    def _with_features(self, counts: list[Count]) -> Iterator[Count]:
        """What the returns do not give comes from the tables of features, or from the data."""
        votes = tuple(count.vote for count in counts)
        if votes not in self._features:
            found = np.full((len(votes), len(self.panel.vote_feature_names)), np.nan)
            for table in self.features if found.size else ():
                more = read_vote_features(table, list(votes), self.panel, self.reading)
                found = np.where(np.isnan(found), more, found)
            for row, vote in zip(found, votes, strict=True):
                if (place := self._places.get(fold(vote))) is not None:
                    np.copyto(row, self.panel.vote_features[place], where=np.isnan(row))
            self._features[votes] = found
        for count, row in zip(counts, self._features[votes], strict=True):
            yield replace(count, features=np.where(np.isnan(count.features), row, count.features))

    def _rule(self, name: str) -> Rule:
        if name != "popular" and not self.panel.is_share:
            raise InputError(
                f'the rule "{name}" needs shares of yes votes, and the data hold another quantity.'
            )
        return make_rule(name, self.panel.group_names, self.group_weights)

    def _rule_of(self, count: Count) -> Rule:
        if fold(count.vote) in self.rules:
            return self.rules[fold(count.vote)]
        try:
            return self.rule if count.rule is None else self._rule(count.rule)
        except InputError as error:
            cure = f'To leave the cantons out, set rules = {{ {count.vote} = "popular" }} under [forecast].'
            raise InputError(f"Vote {count.vote} needs a double majority, but {error} {cure}") from error


def _with_intervals(training: Training, method: Method) -> Method:
    """The method itself if it gives intervals, and otherwise with conformal ones around its estimates."""
    panel = training.panel
    nothing = Evidence(panel.n_regions, np.empty(0, int), np.empty((0, 1)), panel.vote_features[-1:])
    return Conformal(method) if training.predict(method, nothing).uncertainty is None else method


def predict(
    grid: str | Path,
    returns: Table,
    method: str | None = None,
    *,
    rule: str | None = None,
    before: dt.date | None = None,
    storage: str | Path | None = None,
) -> Forecast:
    """Forecast the votes in `returns` from the grid's data. The model is fitted once, and kept."""
    return Forecaster.from_grid(grid, method, rule=rule, before=before, storage=storage).update(returns)
