"""The regions or the votes of a panel, and the rows of any table that speak of each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.tables.cells import ResultCells
from fhcr_dask.tables.changes import Origins
from fhcr_dask.tables.dates import dates_in_ids, read_dates
from fhcr_dask.tables.labels import Labels, fold, hint, natural
from fhcr_dask.tables.table import Note, Table

_YEAR = re.compile(r"(?<!\d)(?:18|19|20)\d\d(?!\d)")


@dataclass(frozen=True, eq=False)
class Subjects:
    role: str
    ids: list[str]
    own: Table | None
    results: Table
    origins: Origins = field(default_factory=dict)

    def table(self, role: str) -> Table | None:
        tables = (table for table in (self.own, self.results) if table is not None and self.ids)
        return next((table for table in tables if table.has(role) and table.has(self.role)), None)

    def codes(self, table: Table) -> Array:
        """Each subject's label in the table, or -1. A merged region may go by its largest part."""
        labels = table.labels(self.role)
        code_of = dict(zip(map(fold, labels.names), range(len(labels.names)), strict=True))
        if self.origins:
            code_of = {name: code_of[name] for name in map(fold, labels.used())}
        known = (
            [code_of[key] for key in map(fold, [name, *self.origins.get(name, [])]) if key in code_of]
            for name in self.ids
        )
        return np.array([codes[0] if codes else -1 for codes in known], int)

    def places(self, labels: Labels) -> tuple[Array, Array]:
        """Pairs of a row and its subject. A dissolved region's rows go to those that took it in."""
        places = labels.index_in(self.ids)
        rows = np.flatnonzero(places >= 0)
        if not self.origins:
            return rows, places[rows]
        heirs = [
            (fold(old), place) for place, new in enumerate(self.ids) for old in self.origins.get(new, [])
        ]
        others = np.flatnonzero(places < 0)
        named = pd.DataFrame({"row": others, "old": labels.spread(map(fold, labels.names), "")[others]})
        pairs = named.merge(pd.DataFrame(heirs, columns=["old", "place"]).astype({"old": str}))
        return np.r_[rows, pairs["row"]].astype(int), np.r_[places[rows], pairs["place"]].astype(int)

    def rows(self, table: Table) -> Array:
        """Each subject's last row."""
        labels = table.labels(self.role)
        rows = np.zeros(len(labels.names) + 1, int)
        rows[labels.codes] = np.arange(len(table))
        return rows[self.codes(table)]

    def read(self, role: str, reader: Callable[[Table, str], Array]) -> Array | None:
        """One value for each subject, from whichever of its rows give it."""
        if (table := self.table(role)) is None:
            return None
        key, labels, codes = table.need(role)[0], table.labels(self.role), self.codes(table)
        values = reader(table, key)
        first = pd.Series(values).groupby(labels.codes).first().reindex(range(len(labels.names) + 1))
        table.refuse(
            pd.notna(values)
            & np.isin(labels.codes, codes[codes >= 0])
            & (first.to_numpy()[labels.codes] != values),
            lambda row: (
                f"{table.cell(key, row)} differs from an earlier row of "
                f'{self.role} "{labels.at(row)}". Each {self.role} has one {role}.'
            ),
        )
        result = first.to_numpy(values.dtype)[codes]
        return result if pd.notna(result).any() else None

    def text(self, role: str, votes: Sequence[str] = ()) -> Array | None:
        """A label for each subject, empty if it has none. Of several, that of the last of the `votes`."""
        if (table := self.table(role)) is None:
            return None
        labels, subject = table.labels(role), table.labels(self.role)
        names = ["", *sorted(labels.names)]
        # A vote without results is still to come, and so the last.
        time = table.labels("vote").index_in(votes) % (len(votes) + 1) if table.has("vote") else 0
        rank = np.where(labels.codes < 0, 0, time * np.int64(len(names)) + labels.index_in(names))
        latest = np.zeros(len(subject.names) + 1, int)
        np.maximum.at(latest, subject.codes, rank)
        latest[-1] = 0
        chosen = latest[self.codes(table)] % len(names)
        return np.array([names[name] for name in chosen]) if chosen.any() else None

    def refuse(self, role: str, wrong: Array, cause: str) -> None:
        if wrong.any() and (table := self.table(role)) is not None:
            table.refuse(wrong, lambda item: f'{self.role} "{self.ids[item]}" {cause}', self.rows(table))

    def note(self, role: str, text: str) -> None:
        if (table := self.table(role)) is not None:
            table.notes.append(Note(table.name, text))


def refuse_unknown(
    table: Table, labels: Labels, role: str, known: Sequence[str], where: str, rows: Array | None = None
) -> None:
    table.refuse(
        labels.index_in(known) < 0,
        lambda item: (
            f'{role} "{labels.at(item)}" is not in {where}.{hint(labels.at(item), known)}'
            if labels.at(item)
            else f"the {role} is not named."
        ),
        rows,
    )


def listing(table: Table, role: str) -> Table:
    """A table with one row for each region or vote."""
    table = table.without(table.labels(role).codes < 0, f"no {role} is named")
    labels = table.labels(role)
    table.refuse_repeats(labels.codes, np.arange(len(table)), lambda row: f'"{labels.at(row)}"')
    return table


def choose_regions(results: Table, cells: ResultCells, own: Table | None, origins: Origins) -> Subjects:
    """In the order of their ids, so that the order of the rows changes nothing."""
    if own is None:
        ids = cells.region[cells.given].used()
    else:
        listed = {fold(region): region for region in own.labels("region").used()}
        heirs = {fold(new): new for new, olds in origins.items() if any(fold(old) in listed for old in olds)}
        known = heirs | listed
        given = cells.given
        refuse_unknown(results, cells.region[given], "region", [*known.values()], own.name, cells.row[given])
        # A region that is in both files is kept without any result: it is new, and will report on voting day.
        named = map(fold, cells.region.used()) if len(results) else listed
        ids = [known[region] for region in named if region in known]
        parts = [old for olds in origins.values() for old in olds]
        own = own.without(own.labels("region").index_in(ids + parts) < 0, f"not in {results.name}")
    _note_left_out(results, cells.region, ids, "region")
    spelling = {fold(region): region for region in ids}
    origins = {spelling.get(fold(new), new): olds for new, olds in origins.items()}
    return Subjects("region", sorted(ids, key=natural), own, results, origins)


def choose_votes(results: Table, cells: ResultCells, own: Table | None) -> tuple[Subjects, Array | None]:
    """In time order with their dates, or else as they are listed."""
    labels = cells.vote[cells.given]
    ids = labels.used()
    if own is not None:
        own = listing(own, "vote")
        refuse_unknown(results, labels, "vote", own.labels("vote").used(), own.name, cells.row[cells.given])
        own = own.without(own.labels("vote").index_in(ids) < 0, "no results yet")
        ids = own.labels("vote").used()
    _note_left_out(results, cells.vote, ids, "vote")
    votes = Subjects("vote", ids, own, results)
    dates = votes.read("date", lambda table, _: read_dates(table, "date"))
    days = dates_in_ids(ids) if dates is None else dates
    if dates is None and (not ids or np.isnat(days).any()):
        return replace(votes, ids=_by_year(ids)), None
    votes.refuse("date", np.isnat(days), "has no date, though others have.")
    order = sorted(range(len(ids)), key=lambda vote: (days[vote], natural(ids[vote])))
    return replace(votes, ids=[ids[vote] for vote in order]), days[order]


def _by_year(votes: list[str]) -> list[str]:
    """Offices often list the newest vote first. Where each id holds a year, that tells."""
    found = [_YEAR.findall(vote) for vote in votes]
    if not all(len(years) == 1 for years in found) or found == sorted(found):
        return votes
    year = dict(zip(votes, found, strict=True))
    return sorted(votes[::-1] if found == sorted(found, reverse=True) else votes, key=year.__getitem__)


def _note_left_out(results: Table, labels: Labels, ids: list[str], role: str) -> None:
    if (left_out := labels.index_in(ids) < 0).any():
        names = labels[left_out].used()
        text = f'set aside: {len(names):,} {role}s without any result, such as "{names[0]}"'
        results.notes.append(Note(results.name, text))
