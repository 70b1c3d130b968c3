"""Regions that merge, split, move or pass on their id."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fhcr_dask import predict
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.mergers import read_mergers, read_splits
from fhcr_dask.tables.panels import make_panel
from tests.tables.frames import frame

EARLY, LATE = "2010-01-01", "2020-01-01"
RESULTS = frame(
    f"region,vote,yes,no | a,{EARLY},10,30 | b,{EARLY},200,100 | c,{EARLY},55,45"
    f" | ab,{LATE},300,100 | c,{LATE},7,3"
)


@pytest.mark.parametrize(
    "mergers", ["old_id,new_id | x,ab | a,x | b,ab", "old_id,new_id,date | a,ab,2015-01-01 | b,ab,2015-01-01"]
)
def test_merged_regions_are_summed(mergers):
    panel = make_panel(
        RESULTS,
        frame("region,name,group,income,weight | a,Au,West,1,50 | b,Berg,East,2,400 | c,Cour,West,3,150"),
        arrivals=frame(f"region,vote,time | a,{EARLY},9 | b,{EARLY},4 | c,{EARLY},5"),
        edges=frame("region,neighbour | a,b | a,c | b,c"),
        mergers=frame(mergers),
    )
    assert panel.regions.tolist() == ["ab", "c"]
    assert_allclose(panel.values, [[210 / 340, 0.75], [0.55, 0.7]])
    assert_array_equal(panel.valid, [[340, 400], [100, 10]])
    assert (panel.groups.tolist(), panel.region_names.tolist()) == (["East", "West"], ["ab", "Cour"])
    assert (panel.weights.tolist(), panel.arrivals[:, 0].tolist()) == ([450, 150], [9, 5])
    assert panel.edges.matrix.toarray().tolist() == [[0, 1], [0, 0]]


def test_a_merged_region_that_is_listed_beside_its_parts_counts_once():
    results = frame("region,yes,no | a,10,30 | b,200,100 | ab,210,130 | c,1,1")
    assert make_panel(results, mergers=frame("old_id,new_id | a,ab | b,ab")).valid.ravel().tolist() == [
        340,
        2,
    ]


def test_parties_of_merged_regions():
    results = frame("region,party,count | a,Red,10 | a,Isle,30 | b,Red,60 | c,Red,5")
    panel = make_panel(results, mergers=frame("old_id,new_id | a,b"), ballots="region")
    assert_allclose(panel.values, [[0.3, 0.7], [np.nan, 1]])


@pytest.mark.parametrize(("shares", "votes"), [(("", ""), [150, 150]), ((2, 1), [200, 100])])
def test_the_parts_of_a_split_region_inherit_its_results(shares, votes):
    mergers = frame("old_id,new_id,share | b,b1,{} | b,b2,{}".format(*shares))
    panel = make_panel(RESULTS[:3], mergers=mergers)
    assert panel.regions.tolist() == ["a", "b1", "b2", "c"]
    assert_allclose(panel.values[1:3, 0], 2 / 3)
    assert_allclose(panel.valid[1:3, 0], votes)


def test_land_that_passes_to_a_neighbour_moves_no_votes():
    mergers = frame("old_id,new_id | a,a | a,b | b,b")
    assert make_panel(RESULTS[:3], mergers=mergers).valid.ravel().tolist() == [40, 300, 100]


def test_an_id_that_is_used_again_keeps_only_its_own_results():
    results = frame(f"region,vote,yes,no | a,{EARLY},1,3 | b,{EARLY},20,10 | a,{LATE},50,50 | b,{LATE},9,1")
    mergers = frame("old_id,new_id,date | a,b,2012-01-01 | z,a,2018-01-01")
    assert_array_equal(make_panel(results, mergers=mergers).valid, [[np.nan, 100], [34, 10]])
    with pytest.raises(InputError, match="the votes need dates"):
        make_panel(results.replace({EARLY: "x", LATE: "y"}), mergers=mergers)


def test_the_latest_group_and_name_hold_and_a_reused_id_is_noted(caplog):
    panel = make_panel(
        frame(
            f"region,vote,name,group,yes,no | 1,{LATE},Ward,East,90,10 | 2,{LATE},Au,East,5,5"
            f" | 1,{EARLY},Whole City,West,900,100 | 2,{EARLY},Aue,West,6,5"
        )
    )
    assert (panel.groups.tolist(), panel.region_names.tolist()) == (["East", "East"], ["Ward", "Au"])
    assert '"1" seems reused: its name and size changed, from "Whole City" with 1,000 votes' in caplog.text
    assert '"2"' not in caplog.text


def test_what_returns_need_of_the_changes(tmp_path):
    frame("old_id,new_id | a,b | b,c | d,e | d,b").to_csv(file := tmp_path / "mergers.csv")
    assert (read_mergers(file), read_splits(file)) == ({"a": "c", "b": "c"}, {"d": ("c", "e")})


@pytest.mark.parametrize("reported", ["ab,210,130", "a,10,30 | b,200,100"])
def test_the_grids_mergers_apply_to_history_and_returns(tmp_path, reported):
    RESULTS[:3].to_csv(tmp_path / "results.csv")
    frame("old_id,new_id | a,ab | b,ab | c,c1 | c,c2").to_csv(tmp_path / "mergers.csv")
    (tmp_path / "grid.toml").write_text('[data]\nresults = "results.csv"\nmergers = "mergers.csv"')
    returns = frame(f"region,yes,no | {reported} | c1,30,20 | c2,20,40")
    [vote] = predict(tmp_path / "grid.toml", returns).records()
    assert (vote["national"]["final"], vote["national"]["regions"]) == (True, 3)
    assert vote["national"]["estimate"] == pytest.approx(100 * 260 / 450, abs=0.01)
