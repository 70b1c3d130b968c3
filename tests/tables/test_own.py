"""Users' tables: layouts, features, links, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fhcr_dask.core.errors import InputError
from fhcr_dask.store.panels import panel_hash
from fhcr_dask.tables import limits
from fhcr_dask.tables.panels import make_panel

RESULTS = pd.DataFrame(
    [
        ("01", "a", 30, 70),
        ("10", "a", 45, 5),
        ("2", "a", 1, 3),
        ("01", "b", 60, 20),
        ("10", "b", 0, 0),
        ("2", "b", 0, 8),
    ],
    columns=["region", "vote", "yes", "no"],
)
SHARES = [[0.3, 0.75], [0.25, 0], [0.9, np.nan]]
REGIONS = pd.DataFrame({"region": ["10", "2", "01"]})


def test_counts_give_shares_and_a_region_without_votes_is_missing_not_zero():
    panel = make_panel(RESULTS)
    assert panel.regions.tolist() == ["01", "2", "10"]
    assert_array_equal(panel.values, SHARES)
    assert_array_equal(panel.valid, [[100, 80], [4, 8], [50, np.nan]])


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet", ".xlsx"])
@pytest.mark.parametrize("layout", ["long", "shuffled", "wide"])
def test_every_format_and_layout_gives_the_same_panel(tmp_path, suffix, layout):
    frame = RESULTS.iloc[[2, 4, 0, 5, 3, 1], ::-1] if layout == "shuffled" else RESULTS
    if layout == "wide":
        frame = RESULTS.pivot(index="region", columns="vote")
        assert panel_hash(make_panel(frame)) == panel_hash(make_panel(RESULTS))
        frame = frame.set_axis([f"{vote}_{side}" for side, vote in frame.columns], axis=1).reset_index()
    file = tmp_path / f"results{suffix}"
    {".parquet": frame.to_parquet, ".xlsx": frame.to_excel}.get(suffix, frame.to_csv)(file)
    assert panel_hash(make_panel(file)) == panel_hash(make_panel(RESULTS))


@pytest.mark.parametrize(("scale", "factor"), [("percent", 100), ("fraction", 1)])
def test_a_wide_table_of_shares(scale, factor):
    frame = pd.DataFrame(np.multiply(SHARES, factor), pd.Index(["01", "2", "10"], name="region"), ["a", "b"])
    assert_allclose(make_panel(frame.assign(remark="checked"), scale=scale).values, SHARES)


def test_real_values_are_kept_as_they_are():
    panel = make_panel(pd.DataFrame({"region": ["a", "b"], "jan": [-12.5, 400]}), scale="real")
    assert panel.outcome.name == "quantity"
    assert panel.values.ravel().tolist() == [-12.5, 400]


def test_one_file_for_each_vote(tmp_path):
    for vote, rows in RESULTS.groupby("vote"):
        rows.drop(columns="vote").to_csv(tmp_path / f"{vote}.csv", index=False)
    assert panel_hash(make_panel(sorted(tmp_path.glob("*.csv")))) == panel_hash(make_panel(RESULTS))


def test_mapped_columns_and_a_key_of_two():
    frame = pd.DataFrame({"Land": ["A", "B"], "Ort": ["Au", "Au"], "Ja": [1, 3], "Gültig": [4, 4], "Nr": 7})
    columns = {"region": ["Land", "Ort"], "vote": "Nr", "yes": "ja", "valid": "Gültig", "group": "Land"}
    panel = make_panel(frame, columns=columns)
    assert panel.regions.tolist() == ["A / Au", "B / Au"]
    assert panel.groups.tolist() == ["A", "B"]
    assert panel.values.ravel().tolist() == [0.25, 0.75]


def test_votes_are_ordered_by_date_and_coming_ones_are_left_out():
    votes = pd.DataFrame({"vote": ["a", "b", "c"], "date": ["2021-01-01", "2020-05-05", "2030-01-01"]})
    panel = make_panel(RESULTS, votes=votes.assign(official=[40, None, None], party=[1, -1, 0]))
    assert panel.votes.tolist() == ["b", "a"]
    assert_array_equal(panel.official, [np.nan, 0.4])
    assert panel.vote_features.tolist() == [[-1], [1]]
    assert_array_equal(panel.values, np.fliplr(SHARES))


@pytest.mark.parametrize(
    ("listed", "ordered"),
    [
        (["June 2024", "March 2024", "2019"], ["2019", "March 2024", "June 2024"]),
        (["b 2020", "a 2020", "2016", "2024"], ["2016", "b 2020", "a 2020", "2024"]),
        (["tax", "2024", "2020"], ["tax", "2024", "2020"]),
    ],
)
def test_years_in_the_ids_order_votes_without_dates(listed, ordered):
    assert make_panel(pd.DataFrame({"region": "a", "vote": listed, "value": 50})).votes.tolist() == ordered


def test_bare_times_run_past_midnight():
    panel = make_panel(shares(40, 50, 60).assign(time=["00:10", "22:30", "23:50"]))
    assert (panel.arrivals.ravel() - panel.arrivals.min()).tolist() == [6000, 0, 4800]


def test_a_votes_name_is_no_feature():
    votes = pd.DataFrame({"vote": ["a", "b"], "name": ["Tax", None], "party": [1, -1]})
    for table in (votes, votes.rename(columns={"name": "title"})):
        panel = make_panel(RESULTS, votes=table)
        assert (panel.vote_names.tolist(), panel.vote_feature_names) == (["Tax", "b"], ("party",))


def test_typed_ids_and_dates_keep_their_meaning():
    months = pd.period_range("2020-01", periods=2, freq="M")
    frame = pd.DataFrame(
        {"region": 12345678901.0, "vote": months.to_timestamp(), "date": months, "value": 50}
    )
    panel = make_panel(frame)
    assert panel.regions.tolist() == ["12345678901"]
    assert panel.votes.tolist() == panel.dates.astype(str).tolist() == ["2020-01-01", "2020-02-01"]


def test_features_are_finite_numbers():
    regions = REGIONS.assign(
        income=[1, None, 3], language=["de", "FR", "De."], same=7, code=[5, 6, 5], url=list("uvw")
    )
    panel = make_panel(RESULTS, regions, categorical="code")
    assert panel.region_feature_names == ("code=5", "code=6", "income", "language=de", "language=fr", "same")
    assert panel.region_features.tolist() == [[1, 0, 3, 1, 0, 7], [0, 1, 2, 0, 1, 7], [1, 0, 1, 1, 0, 7]]


@pytest.mark.parametrize(
    ("place", "kilometres"),
    [
        ({"lat": [47.3769, 46.2044, 47], "lon": [8.5417, 6.1432, 7]}, 224.4),  # Zurich to Geneva
        ({"lat": [0, 0, 1], "lon": [179.5, -179.5, 180]}, 111.2),
        ({"x": [2_600_000, 2_603_000, 2_600_000], "y": [1_200_000, 1_204_000, 1_200_000]}, 5),
        ({"x": [600, 603, 0], "y": [200, 204, 0]}, 5),
    ],
)
def test_coordinates_are_kilometres(place, kilometres):
    points = make_panel(RESULTS, REGIONS.assign(**place)).coordinates
    assert np.hypot(*(points[1] - points[2])) == pytest.approx(kilometres, rel=1e-3)


def test_edges_and_arrivals():
    edges = pd.DataFrame({"region": ["01", "10"], "neighbour": ["10", "2"], "weight": [0.5, 2]})
    times = ["2024-03-03 12:00+01:00", "2024-03-03T11:01:00Z"]
    panel = make_panel(
        RESULTS, arrivals=pd.DataFrame({"vote": "b", "region": ["2", "01"], "time": times}), edges=edges
    )
    assert panel.edges.matrix.toarray().tolist() == [[0, 0, 0.5], [0, 0, 0], [0, 2, 0]]
    assert panel.arrivals[0, 1] - panel.arrivals[1, 1] == 60
    assert np.isnan(panel.arrivals).sum() == 4


def test_a_new_region_is_kept_only_if_both_files_list_it(caplog):
    results = pd.concat([RESULTS, pd.DataFrame({"region": ["new"], "vote": ["b"]})])
    regions = pd.DataFrame({"region": ["01", "2", "10", "new", "elsewhere"]})
    assert make_panel(results, regions).regions.tolist() == ["01", "2", "10", "new"]
    assert "regions, row 5: set aside: not in results" in caplog.text
    assert make_panel(results).n_regions == 3


@pytest.mark.parametrize(
    "totals",
    [
        [("Nation", "a", 76, 78), ("Nation", "b", 60, 28)],
        [("Total", None, 136, 106)],
        [(None, "a", 31, 73), (None, "a", 45, 5), (None, "a", 76, 78)],
    ],
)
def test_totals_do_not_become_regions(totals, caplog):
    results = pd.concat([pd.DataFrame(totals, columns=RESULTS.columns), RESULTS])
    assert panel_hash(make_panel(results)) == panel_hash(make_panel(RESULTS))
    assert "set aside" in caplog.text


def test_a_total_may_include_a_few_voters_whom_no_row_lists():
    rows = [("Somme", 60, 40), *((f"place {i}", 50 + i, 50) for i in range(20)), ("France", 1270, 1060)]
    panel = make_panel(pd.DataFrame(rows, columns=["region", "yes", "no"]))
    assert (panel.n_regions, panel.regions[-1]) == (21, "Somme")


def test_subtotals_under_a_key_of_two_columns():
    frame = pd.DataFrame(
        {"land": list("AAABBB"), "town": ["", "x", "y", "", "x", "y"], "yes": [3, 1, 2, 9, 4, 5]}
    )
    panel = make_panel(frame.assign(no=[2, 1, 1, 2, 1, 1]), columns={"region": ["land", "town"]})
    assert panel.regions.tolist() == ["A / x", "A / y", "B / x", "B / y"]


def test_a_region_that_is_only_as_large_as_the_rest_stays():
    capital = pd.DataFrame([("capital", "a", 100, 54), ("capital", "b", 60, 28)], columns=RESULTS.columns)
    assert make_panel(pd.concat([RESULTS, capital])).n_regions == 4
    assert make_panel(pd.concat([RESULTS, capital]), skip_regions=["Capital"]).n_regions == 3


def shares(*values):
    return pd.DataFrame({"region": range(len(values)), "vote": "a", "value": values})


MIXED_SCALES = pd.concat([shares(*range(40, 52)), shares(*np.linspace(0.4, 0.6, 12)).assign(vote="b")])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"results": RESULTS.iloc[[0, 1, 2, 1]]}, 'results, row 4: "10" in vote "a" is a duplicate of row 2'),
        ({"results": shares(50, 104)}, 'row 2: "104" in column "value" is not a share from 0 to 100'),
        ({"results": shares(50, -1)}, "row 2: .* is not a share"),
        ({"results": shares(0.5, 0.4)}, 'row 1: .* looks like a fraction.* scale = "fraction"'),
        ({"results": MIXED_SCALES}, "row 13: .* looks like a fraction"),
        ({"results": shares(0.5, 40), "scale": "fraction"}, 'row 2: .* scale = "percent"'),
        ({"results": shares(None, None)}, "holds no results"),
        ({"results": RESULTS.assign(no=-1)}, "row 1: .* is negative"),
        ({"results": RESULTS.assign(no=[1, None, 1, 1, 1, 1])}, 'row 2: only one of "yes" and "no"'),
        ({"results": RESULTS.drop(columns="no")}, 'no column "no"'),
        ({"results": RESULTS.replace("2", None)}, "row 3: it has a result but no region"),
        (
            {"results": RESULTS.assign(date=["2020-01-01"] * 5 + ["2020-01-02"])},
            "row 6: .* Each vote has one date",
        ),
        ({"regions": REGIONS[1:]}, 'results, row 2: region "10" is not in regions'),
        (
            {"regions": REGIONS.replace("01", "1")},
            'row 1: region "01" is not in regions. There is "1".* zeros',
        ),
        ({"regions": REGIONS.iloc[[0, 1, 2, 0]]}, 'regions, row 4: "10" is a duplicate of row 1'),
        ({"regions": REGIONS.assign(weight=[1, None, 2])}, 'regions, row 2: region "2" needs a weight'),
        ({"regions": REGIONS.assign(size=["1", "2", "big"])}, 'regions, row 3: "big" in column "size"'),
        ({"regions": REGIONS.assign(lat=[1, 2, 200], lon=0)}, "regions, row 3: .* not on the globe"),
        ({"regions": REGIONS.assign(lat=1)}, 'no column "lon"'),
        ({"votes": pd.DataFrame({"vote": ["a"]})}, 'results, row 4: vote "b" is not in votes'),
        (
            {"arrivals": pd.DataFrame({"vote": "a", "region": ["7"], "time": 1})},
            'arrivals, row 1: region "7"',
        ),
        ({"edges": pd.DataFrame({"region": ["2"], "neighbour": "7"})}, 'edges, row 1: neighbour "7"'),
        ({"columns": {"eligible": "Voters"}}, 'columns.eligible: there is no column "Voters"'),
        ({"regions": REGIONS.assign(income=1), "ignore": "incme"}, 'ignore: .* Did you mean "income"'),
        ({"columns": {"regoin": "x"}}, 'Did you mean "region"'),
    ],
)
def test_bad_input_names_the_place_and_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        make_panel(**{"results": RESULTS} | arguments)


def test_too_many_votes_or_cells_are_refused_before_a_matrix_is_made():
    with pytest.raises(InputError, match="votes, over the limit"):
        make_panel(pd.DataFrame({"region": "a", "vote": range(limits.VOTES + 1), "value": 50}))
    with pytest.raises(InputError, match=r"cells .* over the limit"):
        make_panel(pd.DataFrame({"region": range(15_000), "vote": range(15_000), "value": 50}))
