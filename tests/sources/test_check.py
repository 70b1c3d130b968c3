from fhcr_dask.sources.check import describe_panel
from fhcr_dask.tables.panels import make_panel
from tests.tables.frames import frame


def described(*tables, **options):
    return describe_panel(make_panel(*tables, **options))["description"].str.strip().tolist()


def test_each_votes_total_and_weighted_result():
    results = frame("region,vote,yes,no | a,tax,900,100 | b,tax,1000,3000 | a,roads,1,3")
    lines = described(results, votes=frame("vote,official | tax,38.1 | roads,"))
    assert '"tax": 5,000 votes in 2 regions, 38.00% (official: 38.10%)' in lines
    assert '"roads": 4 votes in 1 region, 25.00%' in lines
    assert '"tax": 2 regions, 40.00%' in described(frame("region,tax,weight | a,10,1 | b,50,3"))


def test_an_election():
    lines = described(frame("region,party,count | a,Red,30 | a,Isle,10 | b,Red,60"), ballots="region")
    assert lines[-3:] == [
        '"results": 100 votes in 2 regions',
        "Red: 90 votes, 90.00%, stands in 2",
        "Isle: 10 votes, 10.00%, stands in 1",
    ]
    assert "0 of 2 cells (0.0%)" in lines


def test_regions_alone():
    assert "1: income" in described(regions=frame("region,income | a,1 | b,2"), ballots="group")
