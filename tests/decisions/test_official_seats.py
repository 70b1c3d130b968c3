"""Complete counts give exactly the official seats."""

import pandas as pd
import pytest

from fhcr_dask import make_panel
from fhcr_dask.catalog.names import Catalog
from fhcr_dask.catalog.plugins import Plugin
from fhcr_dask.decisions.seat_forecast import SeatForecast
from tests.command import ROOT
from tests.elections import law_of, totals_of
from tests.test_docs import blocks

CZECH_LAW = blocks("docs/elections.md", "toml")[1].partition("[seats]")[2].replace("[seats.", "[")
LAWS = {
    "uk-2005-2019": ('rule = "plurality"', ["2010", "2015", "2017", "2019"]),
    "germany-2021-2025": ('rule = "sainte-lague"\ncount = 630\nthreshold = 5\nexempt = ["SSW"]', ["2025"]),
    "czechia-2017-2021": (CZECH_LAW, ["chamber-2017", "chamber-2021"]),
}


def forecasts(folder, law, votes):
    panel = make_panel(
        next(folder.glob("results.csv*")), regions=folder / "regions.csv", votes=folder / "votes.csv"
    )
    catalog = Catalog([Plugin.read(ROOT / "jobs/czechia.py")])
    for vote in votes:
        count = panel.select(panel.votes == vote)
        totals = totals_of(count, count.present[:, 0].nonzero()[0])
        forecast = SeatForecast(law_of(panel, law, vote, folder, catalog), totals, count.parties)
        assert not forecast.ties
        yield (
            vote,
            {party: n for party, n in zip(count.parties.tolist(), forecast.seats.tolist(), strict=True) if n},
        )


@pytest.mark.parametrize("name", LAWS)
def test_parliaments(shared_data, name):
    official = pd.read_csv(shared_data / name / "official-seats.csv", dtype={"vote": str}).query("seats > 0")
    for vote, seats in forecasts(shared_data / name, *LAWS[name]):
        assert seats == official[official["vote"] == vote].set_index("party")["seats"].to_dict()


def test_the_electoral_college(shared_data):
    law = 'rule = "plurality"\nper = "group"\ncount = "seats.csv"'
    found = forecasts(shared_data / "us-2000-2020", law, ["2008", "2012", "2016", "2020"])
    assert [(seats["dem"], seats["rep"]) for _, seats in found] == [
        (364, 174),
        (332, 206),
        (233, 305),
        (306, 232),
    ]
