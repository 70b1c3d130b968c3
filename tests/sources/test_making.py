import pytest

from fhcr_dask import InputError, make_panel
from tests.tables.frames import frame


def test_a_source_or_tables():
    results = frame("region,tax | a,40")
    assert make_panel(source="synthetic-30").n_regions == 30
    assert make_panel(results, name="mine").name == "mine"
    with pytest.raises(InputError, match="not both"):
        make_panel(results, source="synthetic-30")
