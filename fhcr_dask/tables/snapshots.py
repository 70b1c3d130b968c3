"""A recorded night: returns at many times, read as live ones are."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.snapshots import Snapshots
from fhcr_dask.tables import limits
from fhcr_dask.tables.dates import read_times
from fhcr_dask.tables.files import Source
from fhcr_dask.tables.labels import fold
from fhcr_dask.tables.returns import Returns, read_returns_table, returns_in
from fhcr_dask.tables.spec import Reading

MOST_SNAPSHOTS = 2000


def read_snapshots(source: Source, panel: Panel, reading: Reading) -> Snapshots:
    """From a table with the column `time`, in which each time has all the returns so far."""
    table = read_returns_table(source, panel, reading)
    table.need("time")
    times = read_times(table, "time")
    table.refuse(np.isnan(times), "the time is empty.")
    moments = np.unique(times)
    limits.at_most(len(moments), MOST_SNAPSHOTS, "snapshots (distinct times)", table.name)
    read = ((time, returns_in(table.without(times != time), panel)) for time in moments.tolist())
    return record(table.name, read, panel)


def record(name: str, night: Iterable[tuple[float, Returns]], panel: Panel) -> Snapshots:
    """Returns that name no vote, and so are named after their file, are of the last vote."""
    places = {fold(vote): place for place, vote in enumerate(panel.votes.tolist())}
    places.setdefault(fold(Path(name).name.partition(".")[0]), panel.n_votes - 1)
    pieces: list[Snapshots] = []
    newcomers: dict[str, int] = {}
    left_out: dict[str, str] = {}  # an example of each kind
    for number, (time, returns) in enumerate(night):
        for label, rows in returns.rows.groupby("vote", sort=False):
            if (vote := places.get(fold(label), -1)) < 0:
                left_out.setdefault("votes", label)
                continue
            index, unknown = (
                rows["index"].to_numpy(int, copy=True),
                rows["region"][rows["index"] < 0].tolist(),
            )
            if _has_official(panel, vote):  # which holds regions that the results lack, such as voters abroad
                index[index < 0] = [
                    newcomers.setdefault(one, panel.n_regions + len(newcomers)) for one in unknown
                ]
            elif unknown:
                left_out.setdefault("regions", unknown[0])
            pieces += _piece(returns.name, rows.assign(index=index)[index >= 0], panel, vote, number, time)
    lacking = [f'{kind} such as "{example}"' for kind, example in left_out.items()]
    if not any((piece.region < panel.n_regions).any() for piece in pieces):
        cause = f" The results lack its {lacking[0]}." if lacking else ""
        raise InputError(f"{name} holds no returns of a vote and region in the results.{cause}")
    for some in lacking:
        logging.getLogger(__name__).warning("%s: %s are not in the results, and are left out.", name, some)
    return Snapshots.joined(pieces)


def _has_official(panel: Panel, vote: int) -> bool:
    return panel.official is not None and bool(np.isfinite(panel.official[panel.column_votes == vote]).all())


def _piece(
    name: str, rows: pd.DataFrame, panel: Panel, vote: int, number: int, time: float
) -> Iterator[Snapshots]:
    if rows.empty:
        return
    regions, first, place = np.unique(rows["index"].to_numpy(int), return_index=True, return_inverse=True)
    values = np.full((len(regions), np.count_nonzero(panel.column_votes == vote)), np.nan)
    column = _columns(name, rows, panel, vote)
    values[place[column >= 0], column[column >= 0]] = rows["value"].to_numpy(float)[column >= 0]
    figures = {each: rows[each].to_numpy(float)[first] for each in ("valid", "eligible", "part", "final")}
    stamps = {"number": number, "time": time, "vote": vote}
    figures |= {each: np.full(len(regions), stamp) for each, stamp in stamps.items()}
    yield Snapshots(region=regions, values=values, **figures)


def _columns(name: str, rows: pd.DataFrame, panel: Panel, vote: int) -> Array:
    """Each row's place among its vote's columns; -1 for a party without votes that the results lack."""
    if panel.parties is None:
        return np.zeros(len(rows), int)
    parties = panel.parties[panel.column_votes == vote].tolist()
    column = pd.Index(parties).get_indexer(rows["party"])
    if (is_unknown := (column < 0) & (rows["value"] > 0).to_numpy()).any():
        row, party = rows[is_unknown][["row", "party"]].iloc[0]
        cause = f'"{party}" has no result in the vote "{panel.votes[vote]}".'
        raise InputError(f"{name}, row {row}: {cause}{suggest(party, parties)}")
    return column
