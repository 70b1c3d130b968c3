"""What is known of the coming votes before any returns: their features, days and titles."""

from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from fhcr_dask.core.panel import Panel
from fhcr_dask.tables.coming import ComingVotes
from fhcr_dask.tables.content import without_sheet
from fhcr_dask.tables.labels import fold
from fhcr_dask.tables.returns import Returns, read_votes_table, vote_features_in
from fhcr_dask.tables.spec import Reading
from fhcr_dask.tables.table import Table


def file_stamp(path: Path | None) -> object:
    """Changes when the file does."""
    return (path.stat().st_mtime_ns, path.stat().st_size) if path and path.is_file() else None


class Converted(NamedTuple):
    """A file that `read` turns into a table like `votes`."""

    path: Path
    read: Callable[[Path], pd.DataFrame]


VotesTable: TypeAlias = str | Path | pd.DataFrame | Converted


class Agenda:
    """The returns come first, then each table in turn, then the data. An edited file is read again."""

    def __init__(self, panel: Panel, tables: Sequence[VotesTable], reading: Reading) -> None:
        self._panel, self._sources, self._reading = panel, tables, reading
        self._places = {fold(vote): place for place, vote in enumerate(panel.votes.tolist())}
        self._stamp: object = None  # of the files when the tables were read
        self._tables: list[Table] = []
        self._found: dict[tuple[str, ...], ComingVotes] = {}

    def stamp(self) -> object:
        """Changes when any of the files does."""
        given = (table.path if isinstance(table, Converted) else table for table in self._sources)
        paths = [without_sheet(Path(path))[0] for path in given if isinstance(path, str | Path)]
        return list(map(file_stamp, paths))

    def place_of(self, vote: str) -> int:
        """Among the data's votes; their number if it is none of them."""
        return self._places.get(fold(vote), self._panel.n_votes)

    def is_known(self, vote: str) -> bool:
        features, days, titles = self._listed((vote,))
        return fold(vote) in self._places or bool(
            np.isfinite(features).any() or ~np.isnat(days[0]) or titles[0]
        )

    def facts(self, returns: Returns) -> ComingVotes:
        return _either(
            ComingVotes(returns.vote_features, returns.days, returns.titles), self._listed(returns.votes)
        )

    def _refresh(self) -> None:
        """Read the tables, unless they are as they were."""
        if (stamp := self.stamp()) != self._stamp:
            given = (one.read(one.path) if isinstance(one, Converted) else one for one in self._sources)
            self._tables = [read_votes_table(source, self._panel, self._reading) for source in given]
            self._stamp, self._found = stamp, {}

    def _listed(self, votes: tuple[str, ...]) -> ComingVotes:
        self._refresh()
        if votes not in self._found:
            found = [vote_features_in(table, list(votes), self._panel) for table in self._tables]
            self._found[votes] = reduce(_either, [*found, self._in_the_data(votes)])
        return self._found[votes]

    def _in_the_data(self, votes: tuple[str, ...]) -> ComingVotes:
        panel, places = self._panel, list(map(self.place_of, votes))
        given = True if panel.vote_features_given is None else panel.vote_features_given
        features = np.vstack(
            [np.where(given, panel.vote_features, np.nan), np.full(panel.vote_features.shape[1], np.nan)]
        )
        days, titles = (
            np.full(panel.n_votes + 1, "NaT", "datetime64[D]"),
            np.full(panel.n_votes + 1, "", object),
        )
        if panel.dates is not None:
            days[:-1] = panel.dates
        if panel.vote_names is not None:
            titles[:-1] = panel.vote_names
        return ComingVotes(features[places], days[places], tuple(titles[places]))


def _either(first: ComingVotes, second: ComingVotes) -> ComingVotes:
    """Of two days the earlier holds, so that nothing of either is trained on."""
    titles = tuple(one or other for one, other in zip(first.titles, second.titles, strict=True))
    features = np.where(np.isnan(first.features), second.features, first.features)
    return ComingVotes(features, np.fmin(first.days, second.days), titles)
