"""A method that is fitted once and updated with each new state of the count."""

import datetime as dt
import logging
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from fhcr_dask.catalog.build import Recipe, configure
from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError, WorkError, placed
from fhcr_dask.core.evidence import PartialCounts
from fhcr_dask.core.inputs import check_history, check_inputs
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.outcome import COMPOSITION
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.plurals import counted
from fhcr_dask.core.threads import one_thread
from fhcr_dask.counting.ballots import stood_by_group
from fhcr_dask.counting.doubts import doubted_totals
from fhcr_dask.counting.geography import Geography, without_misspelt
from fhcr_dask.counting.places import set_out
from fhcr_dask.counting.screened import prepare_screening, screened
from fhcr_dask.decisions.calls import CALL_AT
from fhcr_dask.grid.expand import Grid, read_grid
from fhcr_dask.grid.page import PageSpec
from fhcr_dask.grid.seats import SeatsSpec
from fhcr_dask.live.agenda import Agenda, Converted, VotesTable
from fhcr_dask.live.calls import Desk
from fhcr_dask.live.forecast import Forecast
from fhcr_dask.live.laws import Laws
from fhcr_dask.live.settings import DEFAULT_METHOD, choose_method, kept_panel, near
from fhcr_dask.live.vote import VoteForecast, with_rivals
from fhcr_dask.methods.elections import for_outcome, with_intervals
from fhcr_dask.sources.parsers import Bulletin, Question
from fhcr_dask.sources.switzerland.swissvotes import read_recommendations
from fhcr_dask.store.mergers import stored_mergers
from fhcr_dask.store.models import StoredTraining, has_state
from fhcr_dask.store.storage import Storage
from fhcr_dask.tables.files import Named
from fhcr_dask.tables.mergers import read_mergers, read_splits
from fhcr_dask.tables.returns import read_returns
from fhcr_dask.tables.spec import Reading

ReturnsSource: TypeAlias = str | Path | pd.DataFrame | Named | Bulletin
_SLOW_FROM = 3  # training votes
_log = logging.getLogger(__name__)


class Forecaster:
    """Forecasts votes from their returns. It never trains on a vote that it forecasts, nor on that day.

    `method` is a method or its name. `rule` applies to every vote, unless `rules` names the vote or a feed
    states its own. `features` are tables like `votes`, for the coming votes. `seats` is a grid's `[seats]`
    table. A race is called at a chance of `call_at` percent, unless the editor's file `calls` says otherwise.
    With `before`, training stops short of that day.
    """

    def __init__(
        self,
        panel: Panel,
        method: Method | str | None = None,
        *,
        rule: str = "popular",
        rules: dict[str, str] | None = None,
        group_weights: dict[str, float] | None = None,
        seats: SeatsSpec | dict[str, Any] | None = None,
        call_at: float = CALL_AT,
        calls: str | Path | None = None,
        features: Sequence[VotesTable] = (),
        mergers: Mapping[str, str | tuple[str, ...]] | None = None,
        before: dt.date | None = None,
        reading: Reading | None = None,
        label: str = "",
        catalog: Catalog | None = None,
        page: PageSpec | None = None,
        folder: Path = Path(),
        storage: str | Path | None = None,
    ) -> None:
        self.panel, self.catalog, self.storage = panel, catalog or Catalog(), Storage(storage)
        if not isinstance(method, Method):
            named = configure(self.catalog, Recipe(method or DEFAULT_METHOD))
            method, label = named.model, label or named.label
        self.method, self.label = method, label or type(method).__name__
        self.before, self.reading, self.page, self.folder = before, reading or Reading(), page, folder
        check_inputs(self.label, self.lifted, panel)
        if before is not None and panel.dates is None:
            raise InputError("Training before a day needs a date for each vote, which the data lack.")
        self.laws = Laws(panel, self.catalog, rule, rules or {}, group_weights or {}, seats, folder)
        if not 50 < call_at <= 100:
            raise InputError(f"call_at is a chance in percent, over 50 and at most 100; found {call_at!r}.")
        self.desk = Desk(call_at, None if calls is None else Path(calls))
        self.agenda = Agenda(panel, features, self.reading)
        heirs = {old: (new,) if isinstance(new, str) else new for old, new in (mergers or {}).items()}
        self.geography = Geography(heirs)
        self._training: StoredTraining | None = None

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
        features: list[VotesTable] = [near(grid, spec.features)] if spec.features else []
        features += [Converted(near(grid, spec.swissvotes), read_recommendations)] if spec.swissvotes else []
        features += [near(grid, data.votes)] if data.votes else []
        mergers: dict[str, str | tuple[str, ...]] = {
            **(stored_mergers(data.source, store) if data.source else {})
        }
        for name in filter(None, (data.mergers, spec.mergers)):
            mergers |= read_mergers(near(grid, name), reading=data) | read_splits(
                near(grid, name), reading=data
            )
        with placed(grid.path):
            return cls(
                panel,
                chosen.model,
                rule=rule or spec.rule,
                rules=dict(spec.rules),
                group_weights=spec.group_weights,
                seats=grid.file.seats,
                call_at=spec.call_at,
                calls=near(grid, spec.calls) if spec.calls else None,
                features=features,
                mergers=mergers,
                before=before,
                reading=data,
                label=chosen.label,
                catalog=grid.catalog,
                page=grid.file.page,
                folder=grid.folder,
                storage=store.location,
            )

    @property
    def lifted(self) -> Method:
        """The method, as it runs on this kind of vote."""
        return for_outcome(self.method, self.panel.outcome)

    def fit(self) -> Self:
        """Fit now, or load the kept model, so that the first update is as quick as any."""
        columns = ["party", "count"] if self.panel.outcome == COMPOSITION else ["value"]
        if self.panel.n_votes:  # without any, there is nothing to fit and no party to forecast
            # The seats and the editor may name a vote or a party that only real returns have.
            plain = copy(self)
            plain.laws, plain.desk = self.laws.without_seats(), Desk()
            plain.update(Bulletin(pd.DataFrame(columns=["region", "vote", *columns], dtype=str))).records()
            self._training = plain._training
            assert self._training is not None
            prepare_screening(self._training)
        return self

    def update(
        self,
        returns: ReturnsSource,
        *,
        strict: bool = True,
        earlier: Mapping[str, PartialCounts] | None = None,
        afresh: bool = False,
    ) -> Forecast:
        """The forecast from all returns so far. Unless `strict`, a faulty row is set aside with a note.

        `earlier` is the last forecast's `readings`, from which `Best` learns how partial counts have moved.
        Unless `afresh`, it builds on the last update, which is quicker but changes the rounding.
        """
        if isinstance(returns, Bulletin):
            bulletin, read = (
                returns,
                read_returns(Named("the feed", returns.returns), self.panel, strict=strict),
            )
        else:
            read = read_returns(returns, self.panel, self.reading, strict=strict)
            bulletin = Bulletin(read.rows)
        if "party" in read.rows and self.panel.parties is None:  # region features alone fit any kind of vote
            no_parties: dict[str, Any] = {"parties": np.empty(0, str), "party_votes": np.empty(0, int)}
            self.panel, self._training = replace(self.panel, outcome=COMPOSITION, **no_parties), None
        facts = self.agenda.facts(read)
        self.laws.check_votes(read.votes, self.agenda.is_known)
        days = [*facts.days, bulletin.day]
        training = self._trained_before(read.votes[0], days, min(map(self.agenda.place_of, read.votes)))
        training.is_live = not afresh
        notes = [f"{place}: {text}." for place, text in read.notes]
        if (left_out := self.panel.n_votes - training.panel.n_votes) > 0:
            notes.append(
                f"Not trained on, since not earlier: the last {counted(left_out, 'vote')} of the data."
            )

        votes, trained = [], self.panel.feature_columns(training.panel)
        for vote, features, title in zip(read.votes, facts.features[:, trained], facts.titles, strict=True):
            rows = read.rows[read.rows["vote"] == vote] if len(read.votes) > 1 else read.rows
            rows = self.geography.matched(rows, self.panel.regions)
            rows, on_regions = without_misspelt(training, rows, read.name, strict, bulletin.lists_all)
            question = bulletin.questions.get(vote, Question(title))
            readings = (earlier or {}).get(vote)
            votes.append(self._forecast(training, vote, question, features, rows, bulletin, readings))
            notes += on_regions + votes[-1].notes
        day = min((pd.Timestamp(day).date() for day in days if not pd.isna(day)), default=None)
        if self.desk.file is not None and not self.desk.file.exists():
            notes.append(f"{self.desk.file.name} does not exist, so no call is held or forced.")
        forecast = Forecast(with_rivals(votes, bulletin.rivalries), self.label, tuple(notes), day)
        return forecast.called(self.desk, strict)

    def _forecast(
        self,
        training: Training,
        vote: str,
        question: Question,
        features: Array,
        rows: pd.DataFrame,
        bulletin: Bulletin,
        earlier: PartialCounts | None,
    ) -> VoteForecast:
        decision, law = self.laws.decision(vote, question.rule), self.laws.seat_law(vote)
        ballots = self.reading.ballots if self.panel.outcome == COMPOSITION else "group"
        by_group = ballots == "group" if ballots else training.once(stood_by_group)
        replaced = self.geography.replaced(rows, self.panel.regions)
        try:
            with one_thread(), placed(f'Vote "{vote}"'):
                places = set_out(rows, training.panel, by_group, bulletin.group_names, replaced)
                count = screened(training, places, features, bulletin.lists_all, question.is_final, earlier)
                totals = doubted_totals(training, training.once(with_intervals, self.lifted), count)
                return VoteForecast.of(vote, question, count, totals, decision, law)
        except (InputError, WorkError):
            raise
        except Exception as error:
            raise WorkError(f"{self.label} failed: {type(error).__name__}: {error}") from error

    def _trained_before(self, vote: str, days: list[Any], count: int) -> StoredTraining:
        """On the first `count` votes, less those that are not earlier than any of the days."""
        panel = self.panel
        known_days = [np.datetime64(day, "D") for day in (*days, self.before) if not pd.isna(day)]
        if panel.dates is not None and known_days:
            count = min(count, panel.votes_before(min(known_days)))
        check_history(self.label, self.lifted, count, f'Few votes of the data come before "{vote}"')
        if self._training is None or self._training.panel.n_votes != count:
            self._training = StoredTraining(panel.before(count), self.storage)
            is_slow = has_state(self.method) and panel.outcome != COMPOSITION and count >= _SLOW_FROM
            if is_slow and not self.storage.exists(self._training.path(self.method)):
                _log.warning("Fitting %s on %d votes. The model is kept for next time.", self.label, count)
        return self._training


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
    forecaster = Forecaster.from_grid(grid, method, rule=rule, before=before, storage=storage)
    return forecaster.update(returns, afresh=True)
