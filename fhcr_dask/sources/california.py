"""The 17 propositions of California's general election of 2016, by precinct."""

from pathlib import Path

import numpy as np
import pandas as pd

from fhcr_dask.core.panel import Panel
from fhcr_dask.sources.importing import files_in
from fhcr_dask.tables.files import Named, read_table
from fhcr_dask.tables.mergers import Successors
from fhcr_dask.tables.numbers import read_numbers
from fhcr_dask.tables.panels import read_own, warn
from fhcr_dask.tables.spec import Reading
from fhcr_dask.tables.table import stack

CREDIT = "Los Angeles Times data desk, from the counties' results (MIT licence)"
_READING = Reading(columns={"region": "pct16"})


def build(paths: list[Path]) -> tuple[Panel, Successors]:
    """The races for president and senate give the features and the sizes; the counties are the groups."""
    files = [file for file in files_in(paths, "[0-9][0-9][0-9]-*.csv") if "munged" not in file.name]
    table = stack(
        [read_table(file, _READING, ["region", "pres_clinton", "ussenate_harris"]) for file in files]
    )
    precincts = table.labels("region").texts()
    regions = pd.DataFrame({"region": precincts, "group": [precinct[:3] for precinct in precincts]})
    for race in ("ussenate_", "pres_"):
        counts = pd.DataFrame(
            {key: read_numbers(table, key, "count") for key in table.columns if key.startswith(race)}
        )
        regions["weight"] = counts.sum(axis=1)
        shares = counts.div(regions["weight"].replace(0, np.nan), axis=0)
        regions = regions.join(shares.iloc[:, :-1])  # the last share follows from the others
    voted = sum(read_numbers(table, key, "count") for key in table.columns if key.startswith("prop")) > 0
    panel, notes = read_own(files, {"regions": Named("the precincts", regions[voted])}, _READING)
    warn(notes)
    return panel, {}
