"""Swiss federal votes by municipality, from the files of the Federal Statistical Office's feed."""

import datetime as dt
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import Panel
from fhcr_dask.sources.importing import files_in
from fhcr_dask.sources.parsers import Bulletin
from fhcr_dask.sources.switzerland.feed import ABROAD, ForeignFeed, is_tie_break, parse_snapshot
from fhcr_dask.sources.switzerland.swissvotes import read_recommendations
from fhcr_dask.tables import limits
from fhcr_dask.tables.content import read_content
from fhcr_dask.tables.dates import read_dates, read_times
from fhcr_dask.tables.files import Named, Source, read_table
from fhcr_dask.tables.header import NoHeader
from fhcr_dask.tables.mergers import Successors, merged, read_mergers
from fhcr_dask.tables.numbers import read_numbers
from fhcr_dask.tables.panels import read_own, warn
from fhcr_dask.tables.spec import Reading
from fhcr_dask.tables.table import Note, stack

CREDIT = (
    "Swiss Federal Statistical Office. Any recommendations: Swissvotes (2025): Swissvotes \N{EN DASH} die "
    "Datenbank der eidgenössischen Volksabstimmungen. Année Politique Suisse, Universität Bern. "
    "Online: www.swissvotes.ch (CC BY 4.0)"
)
_READING = Reading(columns={"region": "region_id", "group": "canton_id"})
_COUNTS = ["yes", "no", "eligible"]
_TABLES = {
    "swissvotes": ["anr", "br-pos"],
    "mergers": ["old_id", "new_id", "date"],
    "arrivals": ["region", "vote", "time"],
    "regions": ["region", "lon", "lat"],
    "results": ["region", "vote", *_COUNTS],
    "votes": ["vote", "date", "official"],
}
_SINGLE = ("swissvotes", "mergers", "regions")  # the other kinds may come in several files


def build(paths: list[Path]) -> tuple[Panel, Successors]:
    """Snapshots, and any of the `_TABLES`, which are told apart by their columns."""
    files = files_in(paths, "*.json*", "*.csv*")
    notes: list[Note] = []
    tables = _classify([file for file in files if ".json" not in file.name.lower()], paths, notes)
    mergers = read_mergers(tables["mergers"][0], dt.date.today()) if tables["mergers"] else {}
    days, arrivals = _read_days(
        [file for file in files if ".json" in file.name.lower()], paths, mergers, notes
    )
    results, votes = _finished(days, mergers, notes)

    if tables["results"]:
        more_results, more_votes = _other_votes(tables, mergers, votes["vote"])
        # The feed's rows come last, so that they give each municipality's weight.
        results, votes = pd.concat([more_results, results]), pd.concat([votes, more_votes])

    for file in tables["swissvotes"]:
        recommendations = read_recommendations(file)
        for vote in votes["vote"][~votes["vote"].isin(recommendations["vote"])]:
            raise InputError(f"{file} lacks vote {vote}. Download a newer copy.")
        # Once a vote is over, a party with nothing on record gave no recommendation.
        votes = votes.merge(recommendations.fillna(0))
    described = next(iter(tables["regions"]), None)
    sources: dict[str, Source] = {
        "regions": Named(str(described or "the municipalities"), _regions(results, described)),
        "votes": Named("the votes", votes),
    }
    recorded = [_recorded(file, mergers) for file in tables["arrivals"]]
    arrivals = pd.concat([*recorded, arrivals]).drop_duplicates(["vote", "region"])
    if len(arrivals := arrivals.merge(results[["vote", "region"]])):
        sources["arrivals"] = Named("the snapshots", arrivals)
    counts = Named(
        "the snapshots",
        results[["region", "vote", "yes", "no", "eligible"]].assign(weight=results["eligible"].to_numpy()),
    )
    panel, more_notes = read_own([counts], sources, Reading())
    warn(notes + more_notes)
    return replace(panel, group_titles=np.array(list(days[-1].group_names.items()), str)), mergers


def _classify(files: list[Path], named: list[Path], notes: list[Note]) -> dict[str, list[Path]]:
    tables: dict[str, list[Path]] = {kind: [] for kind in _TABLES}
    for file in files:
        kind = next((kind for kind, needs in _TABLES.items() if _has_columns(file, needs)), None)
        if kind in _SINGLE and tables[kind]:
            raise InputError(f"{tables[kind][0]} and {file} are both tables of {kind}. Give one of them.")
        if kind:
            tables[kind].append(file)
        elif file in named:
            kinds = "; ".join(f"{kind} ({', '.join(needs)})" for kind, needs in _TABLES.items())
            raise InputError(f"{file} is neither a .json snapshot nor a table of {kinds}.")
        else:
            notes.append(Note(str(file), "set aside: not a table that this format uses"))
    return tables


def _has_columns(file: Path, needs: list[str]) -> bool:
    try:
        read_table(file, _READING, needs)
    except NoHeader:
        return False
    return True


def _read_days(
    files: list[Path], named: list[Path], mergers: Successors, notes: list[Note]
) -> tuple[list[Bulletin], pd.DataFrame]:
    """Each day's last snapshot, and when the snapshots of the day itself first have each region counted."""
    last: dict[dt.date, tuple[dt.datetime, Bulletin]] = {}
    seen = [pd.DataFrame(columns=["vote", "region", "time"])]
    for file in files:
        try:
            snapshot = parse_snapshot(read_content(file, limits.SNAPSHOT_BYTES), str(file))
        except ForeignFeed:
            if file in named:
                raise
            notes.append(Note(str(file), "set aside: not a federal feed"))
            continue
        day, time = snapshot.day, snapshot.time
        assert day and time
        if day not in last or time > last[day][0]:
            last[day] = time, snapshot
        if time.date() == day:
            counted = merged(snapshot.returns, mergers, _COUNTS).query("final")
            seen.append(counted[["vote", "region"]].assign(time=time.timestamp()))
    arrivals = pd.concat(seen).astype({"time": float}).groupby(["vote", "region"], as_index=False).min()
    has_order = arrivals.groupby("vote")["time"].transform("nunique") > 1
    return [last[day][1] for day in sorted(last)], arrivals[has_order]


def _recorded(file: Path, mergers: Successors) -> pd.DataFrame:
    """A table of arrivals. A merged municipality has arrived once its last part has."""
    table = read_table(file, _READING, _TABLES["arrivals"])
    regions = [mergers.get(region, region) for region in table.labels("region").texts().tolist()]
    times = pd.DataFrame(
        {"vote": table.labels("vote").texts(), "region": regions, "time": read_times(table, "time")}
    )
    return times.groupby(["vote", "region"], as_index=False).max().dropna()


def _finished(
    days: list[Bulletin], mergers: Successors, notes: list[Note]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The municipalities' counts and the votes, without tie-break questions and unfinished counts."""
    results, votes = [], []
    for day in days:
        entries = merged(day.returns, mergers, _COUNTS)
        entries = entries[entries["final"] & (entries["region"].astype(int) < ABROAD)]
        for vote, question in day.questions.items():
            if question.official is None:
                notes.append(Note(f"vote {vote} of {day.day}", "set aside: its count is not finished"))
            elif not is_tie_break(vote):
                results.append(entries[entries["vote"] == vote])
                votes.append((vote, str(day.day), 100 * question.official))
    if not votes:
        raise InputError("None of the files is a .json snapshot with a finished federal vote.")
    return pd.concat(results), pd.DataFrame(votes, columns=["vote", "date", "official"])


def _other_votes(
    tables: dict[str, list[Path]], mergers: Successors, in_feed: pd.Series
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The counts and the votes that tables give and the snapshots lack."""
    table = stack([read_table(file, _READING, _TABLES["results"]) for file in tables["results"]])
    rows = pd.DataFrame({role: table.labels(role).texts() for role in ("vote", "region")})
    table.refuse(rows.duplicated().to_numpy(), "this vote and region have an earlier row.")
    for role in _COUNTS:
        rows[role] = read_numbers(table, table.need(role)[0], "count")
    is_new = ~rows["vote"].isin(in_feed)

    votes = pd.DataFrame(columns=_TABLES["votes"])
    if tables["votes"]:
        listed = stack([read_table(file, _READING, _TABLES["votes"]) for file in tables["votes"]])
        votes["vote"], votes["date"] = listed.labels("vote").texts(), read_dates(listed, "date").astype(str)
        votes["official"] = read_numbers(listed, listed.need("official")[0])
    is_undated = is_new & ~rows["vote"].isin(votes["vote"])
    table.refuse(is_undated.to_numpy(), "this vote has no date. Add a table of vote, date and official.")
    results = merged(rows[is_new].assign(final=True), mergers, _COUNTS)
    return results, votes[votes["vote"].isin(results["vote"])]


def _regions(results: pd.DataFrame, file: Path | None) -> pd.DataFrame:
    """Each municipality's last name and canton, beside the columns of the user's table."""
    regions = results.groupby("region")[["name", "group"]].last()
    if file is not None:
        table = read_table(file, _READING, ["region"])
        keys = table.others(["region", "name", "group", "weight"])
        given = pd.DataFrame(
            {key: table.columns[key].to_numpy() for key in keys}, table.labels("region").texts()
        )
        regions = regions.join(given)
    return regions.rename_axis("region")
