"""Elections: every layout gives the same panel, and who stands is never read off a zero."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fhcr_dask.core.errors import InputError
from fhcr_dask.store.panels import panel_hash
from fhcr_dask.tables import limits
from fhcr_dask.tables.panels import make_panel
from tests.tables.frames import frame

LONG = frame(
    "region,vote,party,count | a,1,Red,600 | a,1,Blue,300 | a,1,Isle,100 | b,1,Red,150 | b,1,Blue,350"
    " | c,1,Red,200 | c,1,Blue,600 | a,2,Red,500 | a,2,New,500 | b,2,Red,100 | b,2,New,300"
)
WIDE = frame(
    "region,vote,Red,Blue,Isle,New | a,1,600,300,100, | b,1,150,350,, | c,1,200,600,,"
    " | a,2,500,,,500 | b,2,100,,,300"
)
REGIONS = frame("region,group,income | a,North,1 | b,North,2 | c,South,4")
PARTIES = ["Red", "Blue", "Isle", "New"]
NAN = np.nan


def test_a_column_for_each_vote_and_party():
    panel = make_panel(LONG, REGIONS, parties={"new": ["blue", "Isle"], "Next": "Red"})
    assert panel.outcome.name == "composition"
    assert panel.parties.tolist() == ["Blue", "Isle", "Red", "New", "Red"]
    assert panel.party_votes.tolist() == [0, 0, 0, 1, 1]
    shares = [[0.3, 0.1, 0.6, 0.5, 0.5], [0.7, 0, 0.3, 0.75, 0.25], [0.75, NAN, 0.25, NAN, NAN]]
    assert_allclose(panel.values, shares)
    assert_array_equal(panel.valid, [[1000, 1000], [500, 400], [800, NAN]])
    assert panel.predecessors.tolist() == [["New", "Blue"], ["New", "Isle"], ["Next", "Red"]]


def test_who_stands():
    def isle(results=LONG, **options):
        return make_panel(results, **options).values[:, 1]

    assert_array_equal(isle(), [0.1, 0, 0])
    assert_array_equal(isle(regions=REGIONS, ballots="region"), [0.1, NAN, NAN])
    assert_array_equal(isle(pd.concat([LONG, frame("region,vote,party,count | b,1,Isle,NA")])), [0.1, NAN, 0])
    with_zero = pd.concat([LONG, frame("region,vote,party,count | b,1,Isle,0")])
    assert panel_hash(make_panel(with_zero, REGIONS)) == panel_hash(make_panel(LONG, REGIONS))


@pytest.mark.parametrize("ballots", ["group", "region"])
@pytest.mark.parametrize(
    "columns",
    [
        {"parties": PARTIES},
        {"party": PARTIES},
        {"parties": [3, 4, 5, 6]},
        {"parties": {party: party.upper() for party in PARTIES}},
    ],
)
def test_wide_is_long(columns, ballots):
    wide = make_panel(WIDE, REGIONS, columns=columns, ballots=ballots)
    assert panel_hash(wide) == panel_hash(
        make_panel(LONG[::-1].sort_values("vote"), REGIONS, ballots=ballots)
    )


@pytest.mark.parametrize("results", [LONG, WIDE])
def test_parties_can_be_summed(results):
    parties = {"Right": ["Blue", "Isle"], "Red": "Red", "New": "New"}
    assert_allclose(make_panel(results, columns={"parties": parties}).values[0], [0.6, 0.4, 0.5, 0.5])


def test_the_valid_votes_beyond_the_listed_parties_are_other():
    turnout = frame("region,vote,eligible,valid | a,1,2000,1250 | b,1,900,500 | c,1,,800 | a,2,2100,1000")
    panel = make_panel(LONG, turnout=turnout, ballots="region")
    assert panel.parties.tolist() == ["Blue", "Isle", "Other", "Red", "New", "Red"]
    assert_array_equal(panel.values[:, 2], [0.2, 0, 0])
    assert_allclose(np.nansum(panel.values[:, :4], 1), 1)
    assert_array_equal(panel.valid, [[1250, 1000], [500, 400], [800, NAN]])
    assert_array_equal(panel.eligible, [[2000, 2100], [900, NAN], [NAN, NAN]])
    inline = make_panel(LONG.merge(turnout, how="left"), ballots="region")
    assert panel_hash(inline) == panel_hash(panel)


def test_a_region_that_gave_the_listed_parties_nothing_still_counts():
    panel = make_panel(frame("region,Red,valid | a,60,400 | b,0,500"), columns={"parties": ["Red"]})
    assert_allclose(panel.values, [[0.85, 0.15], [1, 0]])


def test_shares_in_place_of_counts():
    wide = frame("region,Red,Blue,valid | a,60.5,29.5,1000 | b,30.1,70,500")
    panel = make_panel(wide, columns={"parties": ["Red", "Blue"]})
    assert_allclose(panel.values, [[0.295, 0.1, 0.605], [70 / 100.1, 0, 30.1 / 100.1]])
    long = wide.melt(["region", "valid"], var_name="party")
    assert_allclose(make_panel(long).values, panel.values)
    assert panel.valid.ravel().tolist() == [1000, 500]


def test_a_row_for_each_candidate():
    rows = frame(
        "region,who,party,votes,time,official | a,Ann,Red,50,22:00,40 | a,Bo,Ind,10,22:30,"
        " | a,Cy,Ind,20,22:00,"
        " | a,Di,,20,, | b,Ed,Red,5,21:00,40"
    )
    with pytest.raises(InputError, match=r'row 3: party "Ind" in "a".* duplicate of row 2.* map candidate'):
        make_panel(rows.replace({"party": {"": "Di"}}))
    panel = make_panel(rows, columns={"candidate": "who"})
    assert dict(zip(panel.parties, panel.values[0], strict=True)) == {"Di": 0.2, "Ind": 0.3, "Red": 0.5}
    assert panel.arrivals[0, 0] - panel.arrivals[1, 0] == 90 * 60
    assert_array_equal(panel.official, [NAN, NAN, 0.4])


def test_rows_can_be_chosen():
    both = pd.concat([LONG.assign(ballot="list"), LONG.assign(ballot="local", count="1")])
    for choice in ({"keep_rows": {"ballot": "List"}}, {"skip_rows": {"Ballot": ["local"]}}):
        assert panel_hash(make_panel(both, **choice)) == panel_hash(make_panel(LONG))
    assert make_panel(LONG, keep_rows={"vote": 2}).votes.tolist() == ["2"]


def test_regions_alone_are_a_history_of_no_votes():
    panel = make_panel(regions=REGIONS)
    assert (panel.values.shape, panel.region_feature_names, panel.outcome.name) == (
        (3, 0),
        ("income",),
        "share",
    )
    assert make_panel(regions=REGIONS, ballots="group").parties.tolist() == []


def test_a_pattern_and_files_with_different_parties(tmp_path):
    for vote, rows in WIDE.groupby("vote"):
        rows = rows.drop(columns="vote").replace("", None).dropna(axis=1, how="all")
        rows.to_csv(tmp_path / f"{vote}.csv", index=False)
    panel = make_panel(str(tmp_path / "*.csv"), columns={"parties": PARTIES})
    assert panel_hash(panel) == panel_hash(make_panel(LONG))


def many_regions(parts):
    shares = np.random.default_rng(0).dirichlet([8, 6, 4, 1], 30)[:, :parts]
    return pd.DataFrame((100 * shares).round(1), columns=PARTIES[:parts]).assign(region=range(30))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"results": LONG.iloc[[0, 1, 0]]}, 'row 3: party "Red" in "a", vote "1", is a duplicate of row 1'),
        (
            {"turnout": frame("region,vote,valid | b,1,500 | a,1,900")},
            'turnout, row 2: .* "a" add up to 1,000',
        ),
        ({"turnout": frame("region,vote,valid | aa,1,1000")}, 'turnout, row 1: region "aa" .* mean "a"'),
        ({"results": LONG.replace("Isle", "")}, "row 3: the party is not named"),
        ({"results": LONG.replace("350", "350.5")}, "row 4: a count is not a whole number"),
        ({"results": LONG.assign(valid=[1000, 1001, *[""] * 9])}, "row 2: .* differs from an earlier row"),
        ({"parties": {"New": "Bleu"}}, 'no party "Bleu" .* mean "Blue"'),
        ({"results": WIDE, "columns": {"parties": ["Red", "Bleu"]}}, 'no column "Bleu" .* mean "Blue"'),
        ({"results": WIDE}, "parties' columns"),
        ({"results": WIDE.drop(columns="vote")[:3]}, "If they are parties"),
        ({"results": many_regions(4)}, "add up as the parts of one vote"),
        ({"results": many_regions(3)}, "add up as the parts of one vote"),
        ({"votes": frame("vote,official | 1,50 | 2,50")}, "an official share for each party"),
        ({"keep_rows": {"ballot": "list"}}, 'keep_rows: there is no column "ballot"'),
        ({"keep_rows": {"vote": "3"}, "regions": REGIONS}, "holds no results.* by keep_rows"),
        ({"ballot": "region"}, 'Did you mean "ballots"'),
    ],
)
def test_bad_elections(arguments, message):
    with pytest.raises(InputError, match=message):
        make_panel(**{"results": LONG} | arguments)


def test_the_limit_on_parties():
    many = pd.DataFrame({"region": "a", "party": range(limits.PARTIES + 1), "count": 1})
    assert make_panel(many[1:]).values.shape == (1, limits.PARTIES)
    with pytest.raises(InputError, match="parties, over the limit"):
        make_panel(many)
