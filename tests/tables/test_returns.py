import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.files import Named
from fhcr_dask.tables.panels import make_panel
from fhcr_dask.tables.returns import read_returns, read_votes_table, vote_features_in
from fhcr_dask.tables.spec import Reading

PANEL = make_panel(
    pd.DataFrame({"region": ["1", "2", "3", "4"], "a": 50, "b": 40}),
    pd.DataFrame({"region": ["1", "2", "3", "4"], "name": ["Zürich", "Bern", "Au", "Au"]}),
    pd.DataFrame({"vote": ["a", "b"], "party": [1, -1], "topic": ["tax", "army"]}),
)


def read(text, reading=None, **options):
    return read_returns(Named("returns.csv", text.encode()), PANEL, reading, **options)


def test_several_votes_with_features_and_regions_by_id_or_name():
    returns = read(
        "region,vote,yes,no,eligible,topic,party\nbern,x,30,10,20,Tax,\n1,x,0,0,,,\n3,x,,,,,\n,y,,,,new,-1\n"
    )
    assert returns.votes == ("x", "y")
    assert_array_equal(returns.vote_features, [[np.nan, 0, 1], [-1, 0, 0]])
    expected = [[2, 1, 0.75, 40, 20], [3, 0, np.nan, 0, np.nan], [4, 2, *[np.nan] * 3]]
    assert_array_equal(returns.rows[["row", "index", "value", "valid", "eligible"]], expected)


@pytest.mark.parametrize("header", ["region,vote,yes,no\n", "region,value"])
def test_a_file_without_rows_asks_for_one_vote(header):
    returns = read(header)
    assert (len(returns.votes), len(returns.rows), returns.vote_features.shape) == (1, 0, (1, 3))


def test_the_mapping_and_the_scale_apply():
    reading = Reading(columns={"region": "Ort", "value": "Ja"}, scale="fraction")
    assert read("Ort;Ja\n2;0,55\n", reading).rows["value"].tolist() == [0.55]


def test_known_regions_are_never_taken_for_totals():
    rows = "region,yes,no\n1,1,2\n2,1,2\n3,1,2\n"
    assert len(read(rows + "4,3,6\n").rows) == 4
    assert len(read(rows + "Schweiz,3,6\n").rows) == 3


def test_returns_in_progress_may_end_without_a_line_break():
    assert len(read("region,vote,value\n1,x,50\n2,x,50\n1,y,50\n2,y,50\n1,z,50").rows) == 5


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Au,x,50,1", "several regions are named"),
        ("1,x,50,1\nZürich,x,51,1", "row 3: .* duplicate of row 2"),
        ("1,x,50,1\n2,x,51,-1", 'row 3: "party" differs'),
        ("1,x,0.5,1", "looks like a fraction"),
    ],
)
def test_bad_returns(rows, message):
    with pytest.raises(InputError, match=message):
        read(f"region,vote,value,party\n{rows}\n")


def test_a_misspelt_feature_is_an_error():
    with pytest.raises(InputError, match=r'"Topik" is not a feature of the data. Did you mean "topic"'):
        read("region,vote,value,Topik\n1,x,50,tax\n")
    with pytest.raises(InputError, match='Did you mean "party"'):
        vote_features_in(read_votes_table(pd.DataFrame({"vote": ["x"], "praty": 1}), PANEL), ["x"], PANEL)


def test_days_and_titles_of_the_coming_votes():
    returns = read(
        "region,vote,value,date,title\n1,x,50,,\n2,x,50,31.03.2030,Tax\n1,2031-01-05 y,50,,\n1,z,5,,\n"
    )
    assert returns.days.astype(str).tolist() == ["2030-03-31", "2031-01-05", "NaT"]
    assert returns.titles == ("Tax", "", "")


def test_an_unknown_region_can_be_kept():
    assert read("region,value\nElsewhere,50\n", strict=False).rows["index"].tolist() == [-1]
