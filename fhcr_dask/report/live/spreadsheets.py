"""The forecast as flat tables, one row for each thing that a chart or a map would draw."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from fhcr_dask.core.panel import Panel
from fhcr_dask.report.live.places import PlaceColumns, Record
from fhcr_dask.report.live.scripts import Files
from fhcr_dask.store.text import without_formulas


def flat_file(name: str, table: pd.DataFrame, panel: Panel) -> Files:
    labelled = table.assign(data=panel.label) if panel.synthetic else table
    file = pa.BufferOutputStream()  # Arrow writes numbers several times as fast as pandas
    csv.write_csv(
        pa.Table.from_pandas(without_formulas(labelled.round(4)), preserve_index=False, nthreads=1), file
    )
    return {f"csv/{name}.csv": file.getvalue().to_pybytes()}


def national_table(votes: list[Record]) -> pd.DataFrame:
    """A row for each vote or, in elections, for each vote and party."""
    rows = [
        {"vote": vote["vote"], "title": vote["title"]} | _flat(vote["national"]) | _flat(party)
        for vote in votes
        for party in vote["parties"] or [{}]
    ]
    return pd.DataFrame(rows, columns=None if rows else ["vote", "title"])


def places_table(places: PlaceColumns, level: str) -> pd.DataFrame:
    """A row for each place. In an election the figures are the leader's, and each party has a column."""
    facts = places.facts
    table = pd.DataFrame({level.removesuffix("s"): facts["id"], "name": facts["name"]})
    if level == "regions":
        table["group"] = facts["group"]
    table = table.join(facts[["status", "percent_counted", "called"]]).assign(**places.leading)
    if not places.parties:
        return table
    has_leader = ~np.isnan(places.leading["estimate"]) & ~places.is_tied
    leader = np.where(has_leader, np.array(places.parties)[places.leader], "")
    table.insert(table.columns.get_loc("estimate"), "leader", leader)
    titles = [f"estimate_{party}" for party in places.parties]
    return table.join(pd.DataFrame(places.figures["estimate"], columns=titles))


def _flat(record: Record) -> Record:
    return {key: cell for key, cell in record.items() if key != "title" and not isinstance(cell, list | dict)}
