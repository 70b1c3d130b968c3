"""A method that is fitted once and updated with each new state of the count."""

import codecs
import datetime as dt
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import State
from fhcr_dask.core.errors import InputError, WorkError, placed, suggest
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.inputs import check_history, check_inputs
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.outcome import SHARE
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.threads import one_thread
from fhcr_dask.decisions.majorities import Decision
from fhcr_dask.grid.expand import Grid, read_grid
from fhcr_dask.live.forecast import Forecast
from fhcr_dask.live.geography import matched
from fhcr_dask.live.places import set_out
from fhcr_dask.live.settings import choose_method, kept_panel, near
from fhcr_dask.live.states import stated
from fhcr_dask.live.vote import VoteForecast
from fhcr_dask.methods.best import Best
from fhcr_dask.methods.conformal import Conformal
from fhcr_dask.sources.parsers import Bulletin, Question
from fhcr_dask.sources.switzerland.swissvotes import read_recommendations
from fhcr_dask.store.mergers import stored_mergers
from fhcr_dask.store.models import StoredTraining, has_state
from fhcr_dask.store.storage import Storage
from fhcr_dask.tables.files import Named
from fhcr_dask.tables.labels import fold
from fhcr_dask.tables.mergers import Successors, read_mergers
from fhcr_dask.tables.returns import read_returns, read_vote_features
from fhcr_dask.tables.spec import Reading

ReturnsSource: TypeAlias = str | Path | pd.DataFrame | Named | Bulletin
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
        features: Sequence[Path | pd.DataFrame] = (),
        mergers: Successors | None = None,
        before: dt.date | None = None,
        reading: Reading | None = None,
        label: str = "",
        catalog: Catalog | None = None,
        storage: str | Path | None = None,
    ) -> None:
        self.panel, self.method, self.storage = panel, method or Best(), Storage(storage)
        self.label = label or type(self.method).__name__
        self.features, self.mergers, self.before, self.reading = features, mergers or {}, before, reading
        check_inputs(self.label, self.method, panel)
        if before is not None and panel.dates is None:
            raise InputError("Training before a day needs a date for each vote, which the data lack.")
        self.catalog, self.group_weights = catalog or Catalog(), group_weights or {}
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
        features: list[Path | pd.DataFrame] = [near(grid, spec.features)] if spec.features else []
        features += [read_recommendations(near(grid, spec.swissvotes))] if spec.swissvotes else []
        features += [near(grid, data.votes)] if data.votes else []
        mergers = stored_mergers(data.source, store) if data.source else {}
        mergers |= read_mergers(near(grid, spec.mergers)) if spec.mergers else {}
        with placed(grid.path):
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
                catalog=grid.catalog,
                storage=store.location,
            )

    def fit(self) -> Self:
        """Fit now, or load the kept model, so that the first update is as quick as any."""
        self.update(pd.DataFrame({"region": [], "vote": [], "value": []}, dtype=str)).records()
        return self

    def update(self, returns: ReturnsSource, *, strict: bool = True) -> Forecast:
        """The forecast from all returns so far. Unless `strict`, a region that the data lack is counted."""
        bulletin = returns if isinstance(returns, Bulletin) else None
        if isinstance(returns, Bulletin):
            read = read_returns(Named("the feed", returns.returns), self.panel, strict=False)
        else:
            read = read_returns(returns, self.panel, self.reading, strict=strict)
        rows, notes = matched(read, self.panel, self.mergers, bulletin is not None and bulletin.lists_all)
        training = self._trained_before(read.votes, bulletin.day if bulletin else None)
        if (left_out := self.panel.n_votes - training.panel.n_votes) > 0:
            notes.append(f"The last {left_out:,} votes of the data are not earlier, and were not trained on.")
        features = np.where(np.isnan(read.vote_features), self._features_of(read.votes), read.vote_features)
        votes = [
            self._forecast(training, vote, of_vote, rows[rows["vote"] == vote], bulletin)
            for vote, of_vote in zip(read.votes, features, strict=True)
        ]
        return Forecast(votes, self.label, tuple(notes))

    def parse(self, source: Named) -> Named | Bulletin:
        """A snapshot as the first parser that recognises it reads it, a plug-in's first; or else as it is."""
        assert isinstance(source.content, bytes)
        content = source.content.removeprefix(codecs.BOM_UTF8)
        for entry in reversed(self.catalog.entries("parsers")):
            parser = entry.load()()
            try:
                if parser.recognises(content):
                    found = parser.parse(content)
                    return found if isinstance(found, Bulletin) else Bulletin(found)
            except Exception as error:
                cause = error if isinstance(error, InputError) else f"{entry.name} failed on it: {error!r}"
                raise InputError(f"{source.name}: {cause}") from error
        if content.lstrip().startswith((b"{", b"[")):
            raise InputError(f"{source.name} is JSON that no feed parser recognises. A plug-in can add one.")
        return source

    def _forecast(
        self, training: Training, vote: str, features: Array, rows: pd.DataFrame, bulletin: Bulletin | None
    ) -> VoteForecast:
        question = (bulletin.questions if bulletin else {}).get(vote, Question())
        places = set_out(rows, training.panel, bulletin)
        state = stated(training, places, bulletin is not None and bulletin.lists_all)
        if (state[: self.panel.n_regions] == State.ABSENT).all():
            raise InputError(f'No region has cast a vote in "{vote}", and none is still open.')
        decision = self._rule_of(vote, question)
        try:
            with one_thread():
                method = training.once(_with_intervals, self.method)
                forecast = VoteForecast(training, method, vote, question, decision, features, places, state)
                forecast.totals.at("nation")  # so that a method fails here, and not when a table is read
        except (InputError, WorkError):
            raise
        except Exception as error:
            raise WorkError(f"{self.label} failed: {type(error).__name__}: {error}") from error
        return forecast

    def _trained_before(self, votes: Sequence[str], day: dt.date | None) -> StoredTraining:
        panel, dates = self.panel, self.panel.dates
        count = min(self._places.get(fold(vote), panel.n_votes) for vote in votes)
        if dates is not None:
            days = [np.datetime64(limit) for limit in (day, self.before) if limit] + list(dates[count:][:1])
            count = panel.votes_before(min(days)) if days else count
        check_history(self.label, self.method, count, f'Few votes of the data come before "{votes[0]}"')
        if self._training is None or self._training.panel.n_votes != count:
            earlier = panel if count == panel.n_votes else panel.select(slice(count))
            self._training = StoredTraining(earlier, self.storage)
            if has_state(self.method) and not self.storage.exists(self._training.path(self.method)):
                _log.warning("Fitting %s on %d votes. The model is kept for next time.", self.label, count)
        return self._training

    def _features_of(self, votes: tuple[str, ...]) -> Array:
        """From the tables of features, or else from the data."""
        if votes not in self._features:
            found = np.full((len(votes), len(self.panel.vote_feature_names)), np.nan)
            for table in self.features if found.size else ():
                more = read_vote_features(table, list(votes), self.panel, self.reading).features
                found = np.where(np.isnan(found), more, found)
            for row, vote in zip(found, votes, strict=True):
                if (place := self._places.get(fold(vote))) is not None:
                    np.copyto(row, self.panel.vote_features[place], where=np.isnan(row))
            self._features[votes] = found
        return self._features[votes]

    def _rule(self, name: str) -> Decision:
        entry, groups = self.catalog.find("rules", name), self.panel.group_names
        if entry.name != "popular" and self.panel.outcome != SHARE:
            raise InputError(f'the rule "{name}" needs shares of yes votes, which the data do not hold.')
        weights = dict.fromkeys(map(fold, groups.tolist()), 1.0)
        for group, weight in self.group_weights.items():
            if fold(group) not in weights:
                raise InputError(
                    f'group_weights: there is no group "{group}".{suggest(group, groups.tolist())}'
                )
            weights[fold(group)] = weight
        return replace(
            entry.load()(groups, np.array([*weights.values()])), name=entry.name, about=entry.about
        )

    def _rule_of(self, vote: str, question: Question) -> Decision:
        if fold(vote) in self.rules or question.rule is None:
            return self.rules.get(fold(vote), self.rule)
        try:
            return self._rule(question.rule)
        except InputError as error:
            cure = f'To leave the groups out, set rules = {{ {vote} = "popular" }} under [forecast].'
            raise InputError(f"The feed gives vote {vote} its rule, but {error} {cure}") from error


def _with_intervals(training: Training, method: Method) -> Method:
    """The method itself if it gives intervals, and otherwise with conformal ones around its estimates."""
    panel = training.panel
    nothing = Evidence(panel.n_regions, np.empty(0, int), np.empty((0, 1)), panel.vote_features[-1:])
    return Conformal(method) if training.predict(method, nothing).uncertainty is None else method


def predict(
    grid: str | Path,
    returns: ReturnsSource,
    method: str | None = None,
    *,
    rule: str | None = None,
    before: dt.date | None = None,
    storage: str | Path | None = None,
) -> Forecast:
    """Forecast the votes in `returns` from the grid's data. The model is fitted once, and kept."""
    return Forecaster.from_grid(grid, method, rule=rule, before=before, storage=storage).update(returns)
