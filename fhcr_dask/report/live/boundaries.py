"""A user's GeoJSON as small, flat outlines that carry nothing but the ids of their places."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.tables.attributes import project
from fhcr_dask.tables.labels import fold

MOST_BYTES = 200_000_000
_MOST_POINTS = 250_000  # about 200 kB, compressed
_GRIDS = (4000, 2000, 1000, 700, 500)  # steps across the map
Feature = dict[str, Any]


def read_boundaries(path: Path, names: Mapping[str, str], id_property: str | None) -> dict[str, Any]:
    """TopoJSON with one object, `places`. `names` holds the name of each place, by its id."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is over the limit of {MOST_BYTES:,} bytes. Simplify its boundaries.")
        features = from_json(path.read_text("utf-8-sig"))["features"]
        features = [feature for feature in features if any(_polygons(feature["geometry"]))]
        if not features:
            raise InputError(f"{path} holds no Polygon or MultiPolygon, which boundaries must be.")
        return _topology(features, _ids(features, names, id_property, path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except InputError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is not a GeoJSON FeatureCollection in UTF-8 ({error!s:.80}). "
            "Convert it, for instance with mapshaper or ogr2ogr."
        ) from error


def _polygons(geometry: dict[str, Any] | None) -> Iterator[list[Any]]:
    match geometry:
        case {"type": "Polygon", "coordinates": rings}:
            yield rings
        case {"type": "MultiPolygon", "coordinates": polygons}:
            yield from polygons
        case {"type": "GeometryCollection", "geometries": parts}:
            for part in parts:
                yield from _polygons(part)


def _key(label: object) -> str:
    """Map files often hold ids as numbers, which have lost their leading zeros."""
    return fold(str(label)).lstrip("0")


def _ids(features: list[Feature], names: Mapping[str, str], chosen: str | None, path: Path) -> list[str]:
    """From the chosen property, or else from the one that names the most places."""
    properties = [{"id": feature.get("id"), **(feature.get("properties") or {})} for feature in features]
    titles = list(dict.fromkeys(title for row in properties for title in row))
    if chosen is not None and chosen not in titles:
        raise InputError(f'{path} has no property "{chosen}".{suggest(chosen, titles)}')
    readings = [{_key(place): place for place in names}, {_key(name): place for place, name in names.items()}]
    keys = {title: [_key(row.get(title)) for row in properties] for title in ([chosen] if chosen else titles)}
    options = [(len(places.keys() & keys[title]), title, places) for places in readings for title in keys]
    matches, title, places = max(options, key=lambda option: option[0])
    if not matches:
        raise InputError(
            f'{path}: no feature has the id or the name of a place in the data, such as "{min(names)}", '
            f"in {', '.join(keys)}. Use boundaries of the same places."
        )
    # A place that only tonight's feed knows keeps its id as the file has it.
    return [places.get(key, str(row.get(title))) for key, row in zip(keys[title], properties, strict=True)]


def _topology(features: list[Feature], ids: list[str]) -> dict[str, Any]:
    rings: list[Array] = []
    shapes = []
    for feature, place in zip(features, ids, strict=True):
        polygons = []
        for polygon in _polygons(feature["geometry"]):
            polygons.append([[len(rings) + number] for number in range(len(polygon))])
            rings += [np.array(ring, float)[:, [0, 1]] for ring in polygon]
        shapes.append({"type": "MultiPolygon", "id": place, "arcs": polygons})
    return {
        "type": "Topology",
        "transform": {"scale": [1, 1], "translate": [0, 0]},
        "arcs": _arcs(rings),
        "objects": {"places": {"type": "GeometryCollection", "geometries": shapes}},
    }


def _arcs(rings: list[Array]) -> list[Any]:
    """Each ring as steps on a grid. Points that fall together go, and neighbours still share their border."""
    points = np.concatenate(rings)
    if not np.isfinite(points).all():
        raise ValueError("a coordinate is not a number")
    if (np.abs(points) <= (360, 90)).all():  # degrees; a national grid is flat already
        points = project(*points.T)
    points = (points - points.min(0)) / (np.ptp(points, axis=0).max() or 1)
    starts = np.cumsum([0, *map(len, rings[:-1])])
    for grid in _GRIDS:
        snapped = np.round(grid * points).astype(int)
        steps = np.diff(snapped, axis=0, prepend=0)
        steps[starts] = snapped[starts]
        kept = steps.any(1)
        kept[starts] = True
        if kept.sum() <= _MOST_POINTS:
            break
    return [arc.tolist() for arc in np.split(steps[kept], np.cumsum(kept)[starts[1:]] - 1)]
