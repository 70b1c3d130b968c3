import gzip
import json

import numpy as np
import pytest

from fhcr_dask import InputError
from fhcr_dask.report.live.boundaries import read_boundaries

NAMES = {"01001": "Alder", "01003": "Birch"}


def box(west, south, width=1.0, height=1.0):
    return [
        [west, south],
        [west + width, south],
        [west + width, south + height],
        [west, south + height],
        [west, south],
    ]


def feature(ring, **properties):
    return {"properties": properties, "geometry": {"type": "Polygon", "coordinates": [ring]}}


def read(tmp_path, features, id_property=None, names=NAMES):
    (tmp_path / "map.json").write_text(json.dumps({"features": features}), "utf-8-sig")
    return read_boundaries(tmp_path / "map.json", names, id_property)


def extents(topology):
    return [np.ptp(np.cumsum(arc, 0), axis=0).tolist() for arc in topology["arcs"]]


@pytest.mark.parametrize("labels", [("01003", "01001"), (1003, 1001), (1003.0, 1001.0), ("BIRCH", "alder")])
def test_places_are_matched_by_id_or_name_and_other_properties_are_dropped(tmp_path, labels):
    features = [feature(box(place, 0), area=7, key=label, secret="s") for place, label in enumerate(labels)]
    topology = read(tmp_path, [*features, {"properties": None, "geometry": None}])
    assert [shape["id"] for shape in topology["objects"]["places"]["geometries"]] == ["01003", "01001"]
    assert "secret" not in json.dumps(topology)


def test_degrees_are_projected_and_a_national_grid_is_not(tmp_path):
    [(width, height)] = extents(read(tmp_path, [feature(box(179.5, 59.5), id="01001")]))
    assert width / height == pytest.approx(np.cos(np.radians(60)), abs=0.01)
    with_heights = [[*point, 400] for point in box(2_600_000, 1_200_000, 2000, 1000)]
    assert extents(read(tmp_path, [feature(with_heights, id="01001")])) == [[4000, 2000]]


def test_detailed_boundaries_become_small(tmp_path):
    angle = np.linspace(0, 2 * np.pi, 200)
    radius = 400 + 30 * np.random.default_rng(0).random((2500, 200, 1))
    centres = 1000 * np.column_stack(np.divmod(np.arange(2500), 50))[:, None]
    rings = centres + radius * np.column_stack([np.cos(angle), np.sin(angle)])
    topology = read(tmp_path, [feature(ring, id=1000 + n) for n, ring in enumerate(rings.tolist())])
    assert len(gzip.compress(json.dumps(topology).encode(), 6)) < 300_000
    assert min(map(min, extents(topology))) > 10


@pytest.mark.parametrize(
    ("features", "id_property", "message"),
    [
        ([feature(box(0, 0), code="x")], None, 'no feature has the id or the name .* "01001"'),
        ([feature(box(0, 0), code="01001")], "cod", 'has no property "cod". Did you mean "code"'),
        ([{"geometry": {"type": "Point", "coordinates": [0, 0]}}], None, "holds no Polygon"),
        ([feature([[0, None], [1, 1]], id="01001")], None, "is not a GeoJSON"),
        ([feature([], id="01001")], None, "is not a GeoJSON"),
        (None, None, "is not a GeoJSON"),
    ],
)
def test_bad_boundaries_name_the_file_and_the_cause(tmp_path, features, id_property, message):
    with pytest.raises(InputError, match=f"map.json.* {message}"):
        read(tmp_path, features, id_property)
