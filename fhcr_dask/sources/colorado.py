"""Monthly means of the daily maximum temperature at weather stations in and around Colorado."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Arrays
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import Panel
from fhcr_dask.sources.importing import files_in
from fhcr_dask.tables.mergers import Successors
from fhcr_dask.tables.panels import make_panel

CREDIT = "COmonthlyMet of the R package fields (GPL 2 or later), from the US station record"
_R_NAMES = {
    "tmax": "CO.tmax",
    "elev": "CO.elev",
    "lonlat": "CO.loc",
    "years": "CO.years",
    "station_id": "CO.id",
}


def build(paths: list[Path]) -> tuple[Panel, Successors]:
    """Stations are the regions and months the votes. The season and the year are a month's features."""
    file, *more = files_in(paths, "COmonthlyMet.rda", "*.npz")
    if more:
        raise InputError(f"Give one file, not both {file} and {more[0]}.")
    try:
        arrays = _read(file)
        months = pd.date_range(f"{int(arrays['years'][0])}-01", periods=12 * len(arrays["years"]), freq="MS")
        votes = months.strftime("%Y-%m")
        stations = pd.Index(arrays["station_id"].astype(str), name="region")
        # Through float32, so that both kinds of file give the same numbers.
        results = pd.DataFrame(arrays["tmax"].astype(np.float32).reshape(len(votes), -1).T, stations, votes)
        regions = pd.DataFrame(arrays["lonlat"], stations, ["lon", "lat"]).assign(elevation=arrays["elev"])
    except (KeyError, ValueError, EOFError, OSError, NotImplementedError, zipfile.BadZipFile) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{file} is damaged, or does not hold the arrays of COmonthlyMet: {error}."
        ) from error
    season = 2 * np.pi * months.month / 12
    features = {"season sine": np.sin(season), "season cosine": np.cos(season), "year": months.year}
    return make_panel(
        results, regions, pd.DataFrame({"vote": votes, "date": months, **features}), scale="real"
    ), {}


def _read(file: Path) -> Arrays:
    if file.suffix.lower() == ".npz":
        with np.load(file) as archive:
            return {name: archive[name] for name in _R_NAMES}
    try:
        import rdata
    except ImportError as error:
        raise InputError(f"{file}: reading R data needs the package rdata. Run: pip install rdata") from error
    objects = rdata.read_rda(file, default_encoding="ascii")
    return {name: np.asarray(objects[r_name]) for name, r_name in _R_NAMES.items()}
