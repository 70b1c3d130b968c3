"""What the browser loads for one vote: an overview for maps and tables, and details for each look-up."""

from typing import Any

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.turnout import sizes
from fhcr_dask.report.live.places import PlaceColumns, Record, shown

SHARD = 500  # places in a file of details
_MAP_STEPS, _GOLDEN_ANGLE = 4000, 2.39996
_TRACKED = (
    "time",
    "party",
    "estimate",
    "low",
    "high",
    "tally",
    "seats",
    "seats_low",
    "seats_high",
    "percent_counted",
)


def directory(levels: dict[str, PlaceColumns], panel: Panel) -> Record:
    """What stays the same all night: the places' names, and the regions' sizes and positions."""
    found = {
        level: {key: _cells(places.facts[key]) for key in ("id", "name", "group")}
        for level, places in levels.items()
    }
    known = pd.DataFrame({"size": sizes(panel) / np.median(sizes(panel)).clip(1e-9)}, panel.regions).round(2)
    if panel.coordinates is not None:
        points = panel.coordinates - panel.coordinates.min(0)
        known[["east", "north"]] = _fanned_out(np.round(_MAP_STEPS * points / (points.max() or 1)))
    found["regions"] |= {
        name: cells.tolist() for name, cells in known.reindex(found["regions"]["id"]).items()
    }
    return found


def _fanned_out(points: Array) -> Array:
    """Regions on one spot, such as a city's precincts, spiral out from it like the seeds of a sunflower."""
    turn = pd.DataFrame(points).groupby([0, 1]).cumcount().to_numpy()
    radius, angle = 0.2 * _MAP_STEPS * np.sqrt(turn / len(points)), _GOLDEN_ANGLE * turn
    return points + np.round(radius * np.array([np.cos(angle), np.sin(angle)])).T


def overview(places: PlaceColumns, is_share: bool) -> Record:
    """Each place's state, and the figures of its leading party."""
    facts = places.facts
    return {
        "parties": places.parties,
        "leader": places.leader.tolist(),
        "tied": places.is_tied.tolist(),
        "percent_counted": np.floor(facts["percent_counted"]).tolist(),
        **{key: facts[key].round().tolist() for key in ("votes_counted", "votes_expected")},
        **{key: _cells(facts[key]) for key in ("status", "called", "called_at", "withdrawn")},
        **{name: shown(name, values, is_share).tolist() for name, values in places.leading.items()},
    }


def shards(places: PlaceColumns) -> list[Record]:
    """Every party's figures, place after place. A referendum has none beyond the overview."""
    if not places.parties:
        return []
    figures = {name: shown(name, values, is_share=True) for name, values in places.figures.items()}
    return [
        {"parties": places.parties}
        | {name: values[first : first + SHARD].ravel().tolist() for name, values in figures.items()}
        for first in range(0, len(places.facts), SHARD)
    ]


def history(points: list[Record]) -> dict[str, list[Any]]:
    counting = pd.DataFrame(points, columns=_TRACKED).query("percent_counted > 0")
    return counting.round(4).to_dict("list")


def _cells(column: pd.Series) -> list[Any]:
    return column.to_numpy(object, na_value=None).tolist()
