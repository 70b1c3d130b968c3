import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.files import Named
from fhcr_dask.tables.panels import make_panel
from fhcr_dask.tables.returns import read_returns
from fhcr_dask.tables.spec import Reading

HISTORY = pd.DataFrame(
    {
        "region": list("aaabbcc"),
        "party": ["Grüne", "Labour", "List 3", *["Grüne", "Labour"] * 2],
        "count": 500,
    }
)
PANEL = make_panel(HISTORY, ballots="region")
LONG = "region,party,count | a,labour,300 | a,Grüne,100 | b,Labour, | b,Grüne,"


def read(text, panel=PANEL, strict=True, **reading):
    source = Named("returns.csv", text.replace(" | ", "\n").encode())
    return read_returns(source, panel, Reading(**reading), strict=strict)


def values(returns):
    return {
        (row.region, row.party): None if np.isnan(row.value) else row.value
        for row in returns.rows.itertuples()
    }


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (LONG, {}),
        ("region,Labour,Grüne | a,300,100 | b,,", {}),
        ("region,L1,L2,Grüne,spoilt | a,200,100,100,7 | b,,,,", {"parties": {"Labour": ["L1", "L2"]}}),
        ("region,party,count | a,Labour,300 | a,Grüne,100 | b,,", {}),
    ],
)
def test_a_row_for_each_region_and_party(text, columns):
    returns = read(text, columns=columns)
    assert values(returns) == {
        ("a", "Labour"): 0.75,
        ("a", "Grüne"): 0.25,
        ("b", "Labour"): None,
        ("b", "Grüne"): None,
    }
    assert_allclose(returns.rows["valid"], [400, 400, np.nan, np.nan])


def test_valid_votes_give_the_rest_and_a_missing_count_keeps_the_region_open():
    returns = read("region,party,count,valid | a,Labour,300,400 | b,Labour,100,900 | b,Grüne,,")
    assert values(returns)["b", "Other"] == 0
    assert values(returns)["a", "Other"] == 0.25
    assert returns.rows.groupby("region")["final"].first().fillna(-1).to_dict() == {"a": -1, "b": 0}


def test_an_open_region_of_a_wide_file_lacks_the_parties_that_it_lacked():
    assert ("b", "List 3") not in values(read("region,Labour,List 3 | a,1,1 | b,,"))


def test_an_unmapped_column_of_numbers_is_not_taken_for_a_party():
    with pytest.raises(InputError, match='column "spoilt" is not a party'):
        read("region,Labour,spoilt | a,300,4")
    assert values(read("region,Labour,Total | a,300,300")) == {("a", "Labour"): 1}


@pytest.mark.parametrize("typed", ["Labor", "Lab", "Grune", "Gruene", "LIST-3", "Laobur"])
@pytest.mark.parametrize("strict", [True, False])
def test_a_misspelt_party_is_an_error_unless_it_is_declared_new(typed, strict):
    text = f"{LONG} | c,{typed},10"
    with pytest.raises(InputError, match=f'row 6: party "{typed}" is not in the data. Did you mean'):
        read(text, strict=strict)
    assert values(read(text, parties={typed: []}))["c", typed] == 1


@pytest.mark.parametrize("party", ["List 7", "Pirates", "Labour Youth"])
def test_new_parties_are_welcome(party):
    assert values(read(f"{LONG} | a,{party},100"))["a", party] == 0.2


def test_regions_alone_take_the_returns_of_an_election():
    assert len(read(LONG, make_panel(regions=pd.DataFrame({"region": ["a", "b"]}))).rows) == 4


def test_no_returns_yet():
    for header in ("region,vote,value", "region,party,count"):
        assert read(header).rows["party"].tolist() == []


@pytest.mark.parametrize(
    ("column", "cell", "part", "final"),
    [
        ("Percent Counted", "40 %", 0.4, np.nan),
        ("expected", "800", 0.5, np.nan),
        ("final", "FALSE", np.nan, 0),
    ],
)
def test_progress(column, cell, part, final):
    rows = read(f"region,party,count,{column} | a,Labour,300, | a,Grüne,100,{cell}").rows
    assert_allclose(rows[["part", "final"]], [[part, final]] * 2)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("140,,", "not a percentage from 0 to 100"),
        ("-1,,", "not a percentage"),
        ("most,,", "not a number"),
        (",,perhaps", "neither true nor false"),
        ("60,,true", "final, but percent_counted is below 100"),
        (",200,", "far more votes than expected"),
        ("10,500,", "does not fit"),
        (",4000,true", "far fewer votes than expected"),
        ("0,,", "percent_counted is 0"),
    ],
)
def test_impossible_progress_names_the_row_and_in_watch_leaves_that_region_open(cells, message):
    header = "region,party,count,percent_counted,expected,final"
    text = f"{header} | b,Labour,9,50,, | a,Labour,300,{cells} | a,Grüne,100,,,"
    with pytest.raises(InputError, match=f"returns.csv, row 3: .*{message}"):
        read(text)
    returns = read(text, strict=False)
    assert values(returns) == {("b", "Labour"): 1, ("a", "Labour"): None, ("a", "Grüne"): None}
    assert returns.notes[0].place == "returns.csv, row 3"


def test_a_column_of_progress_is_not_overlooked():
    text = "region,party,count,percent_countd | a,Labour,300,40"
    with pytest.raises(InputError, match='"percent_countd" is meant as percent_counted'):
        read(text)
    with pytest.raises(InputError, match='no column "status" for final'):
        read(text, columns={"final": "status"})
