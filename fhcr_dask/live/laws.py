"""Which rule decides each vote, and which law gives out its seats."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.outcome import SHARE
from fhcr_dask.core.panel import NO_GROUP, Panel
from fhcr_dask.decisions.majorities import Decision
from fhcr_dask.decisions.seat_law import SeatLaw
from fhcr_dask.grid.laws import seat_law
from fhcr_dask.grid.seats import SeatsSpec
from fhcr_dask.tables.labels import fold
from fhcr_dask.tables.returns import UNNAMED_VOTE


class Laws:
    def __init__(
        self,
        panel: Panel,
        catalog: Catalog,
        rule: str,
        rules: Mapping[str, str],
        group_weights: Mapping[str, float],
        seats: SeatsSpec | dict[str, Any] | None,
        folder: Path,
    ) -> None:
        self._panel, self._catalog, self._folder = panel, catalog, folder
        groups = panel.group_names.tolist()
        weights = {fold(group): float(group != NO_GROUP) for group in groups}  # no group, no group's vote
        for group, weight in group_weights.items():
            if group == NO_GROUP or fold(group) not in weights:
                raise InputError(f'group_weights: there is no group "{group}".{suggest(group, groups)}')
            weights[fold(group)] = weight
        self._weights = np.array([weights[fold(group)] for group in groups])
        self._usual, self._ruled_votes = self._named(rule), list(rules)
        self._by_vote = {fold(vote): self._named(name) for vote, name in rules.items()}
        try:
            self._seats = None if seats is None else SeatsSpec.model_validate(seats)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{'.'.join(['seats', *map(str, first['loc'])])}: {first['msg']}.") from error
        self._seat_laws: dict[str, SeatLaw] = {}

    def _named(self, name: str) -> Decision:
        entry = self._catalog.find("rules", name)
        if entry.name != "popular" and self._panel.outcome != SHARE:
            raise InputError(f'the rule "{name}" needs shares of yes votes, which the data do not hold.')
        return replace(
            entry.load()(self._panel.group_names, self._weights), name=entry.name, about=entry.about
        )

    def decision(self, vote: str, stated: str | None) -> Decision:
        """`stated` is the rule that the feed gives the vote, if any."""
        if fold(vote) in self._by_vote or stated is None:
            return self._by_vote.get(fold(vote), self._usual)
        try:
            return self._named(stated)
        except InputError as error:
            cure = f'To leave the groups out, set rules = {{ {vote} = "popular" }} under [forecast].'
            raise InputError(f"The feed gives vote {vote} its rule, but {error} {cure}") from error

    def check_votes(self, votes: Sequence[str], is_known: Callable[[str], bool]) -> None:
        """Refuse a rule for a vote that nothing else names, while a vote of the returns goes without one."""
        unruled = [vote for vote in votes if fold(vote) not in self._by_vote and vote != UNNAMED_VOTE]
        for vote in self._ruled_votes if unruled else ():
            if fold(vote) not in map(fold, votes) and not is_known(vote):
                cure = suggest(vote, unruled) or " Give it a row in the returns, with no counts."
                raise InputError(f'forecast.rules: there is no vote "{vote}".{cure}')

    def without_seats(self) -> Self:
        laws = copy(self)
        laws._seats, laws._seat_laws = None, {}
        return laws

    def seat_law(self, vote: str) -> SeatLaw | None:
        if self._seats is not None and vote not in self._seat_laws:
            named = None if vote == UNNAMED_VOTE else vote
            self._seat_laws[vote] = seat_law(self._seats, self._catalog, self._panel, named, self._folder)
        return self._seat_laws.get(vote)
