"""Arrivals, which pair a region with a vote, and edges, which pair it with a neighbour."""

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.graph import Graph
from fhcr_dask.tables.cells import ResultCells, refuse_repeated_cells
from fhcr_dask.tables.dates import read_times
from fhcr_dask.tables.numbers import read_numbers
from fhcr_dask.tables.subjects import Subjects, refuse_unknown
from fhcr_dask.tables.table import Table


def read_arrivals(table: Table, cells: ResultCells, regions: Subjects, votes: Subjects) -> Array:
    region, vote = table.labels("region"), table.labels("vote")
    refuse_unknown(table, region, "region", cells.region.names + regions.ids, regions.results.name)
    refuse_unknown(table, vote, "vote", cells.vote.names, regions.results.name)
    refuse_repeated_cells(table, region.codes, np.arange(len(table)), region, vote)
    return last_times(table, regions, votes)


def last_times(table: Table, regions: Subjects, votes: Subjects) -> Array:
    """Regions x votes. A region has arrived once its last row, or its last part, has."""
    rows, region = regions.places(table.labels("region"))
    times = np.full((len(regions.ids), len(votes.ids) + 1), np.nan)
    np.fmax.at(
        times, (region, table.labels("vote").index_in(votes.ids)[rows]), read_times(table, "time")[rows]
    )
    return times[:, :-1].copy()


def read_edges(table: Table, cells: ResultCells, regions: Subjects) -> Graph:
    ends = {role: table.labels(role) for role in ("region", "neighbour")}
    for role, labels in ends.items():
        refuse_unknown(table, labels, role, cells.region.names + regions.ids, regions.results.name)
    weight = read_numbers(table, table.need("weight")[0]) if table.has("weight") else np.ones(len(table))
    table.refuse(~(weight >= 0), "a link needs a weight of zero or more.")
    keys = ends["region"].codes * np.int64(len(ends["neighbour"].names)) + ends["neighbour"].codes
    table.refuse_repeats(keys[weight > 0], np.flatnonzero(weight > 0), lambda _: "this link")
    focal, neighbour = (
        pd.DataFrame(dict(zip(("row", role), regions.places(labels), strict=True)))
        for role, labels in ends.items()
    )
    links = focal.merge(neighbour)
    # Merging can repeat a link.
    links = links.assign(weight=weight[links["row"]]).query("weight > 0")
    links = links.groupby(["region", "neighbour"], as_index=False)["weight"].max()
    return Graph.from_edges(len(regions.ids), *(links[column].to_numpy() for column in links))
