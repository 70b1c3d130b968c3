"""Rows that are sums, at any level and under any name, and real regions that only look like one."""

from operator import itemgetter

import numpy as np
import pandas as pd
import pytest

from fhcr_dask.core.errors import InputError
from fhcr_dask.store.panels import panel_hash
from fhcr_dask.tables.panels import make_panel
from fhcr_dask.tables.returns import read_returns
from tests.tables.frames import frame

COUNTS = ["yes", "no"]


def country(votes, regions=60, seed=0, size=7.0):
    """Towns in districts of 5, in groups of 15. The first district has one town."""
    random, town = np.random.default_rng(seed), np.arange(regions)
    towns = pd.DataFrame(
        {"region": [f"town {n:05}" for n in town], "group": town // 15, "district": town // 5}
    )
    towns.loc[0, "district"] = -1
    towns = towns.assign(size=random.lognormal(size, 0.7, regions)).merge(
        pd.Series(range(votes), name="vote"), how="cross"
    )
    valid = (towns.pop("size") * random.uniform(0.8, 1.2, len(towns))).astype(int) + 2
    yes = random.binomial(valid, random.uniform(0.3, 0.7, len(towns)))
    return towns.assign(yes=yes, no=valid - yes, group="G" + towns["group"].astype(str))


def with_sums(towns, levels, where):
    """Under names that tell nothing. `where` is the place of each sum relative to its parts."""
    rows = [towns.assign(place=towns["region"].rank(method="dense"))]
    for depth, level in enumerate(levels, 1):
        parts = rows[0].assign(nation=0).assign(area=itemgetter(level)).groupby(["area", "vote"])
        sums = parts[COUNTS].sum().assign(group=parts["group"].first() if level != "nation" else "")
        place = {
            "above": parts["place"].min() - depth / 9,
            "below": parts["place"].max() + depth / 9,
            "apart": 1e9,
        }
        sums = sums.assign(place=place[where]).reset_index()
        rows.append(
            sums.assign(region=[f"area {depth}{name}" for name in sums["area"].astype(str).str.lstrip("G")])
        )
    return pd.concat(rows).sort_values(["vote", "place"], kind="stable")[["region", "vote", "group", *COUNTS]]


@pytest.mark.parametrize("votes", [1, 4])
@pytest.mark.parametrize("columns", [["group"], []], ids=["groups", "no groups"])
@pytest.mark.parametrize(
    ("levels", "where"),
    [
        (["group"], "apart"),
        (["group", "nation"], "apart"),
        (["district", "group", "nation"], "above"),
        (["district", "group", "nation"], "below"),
    ],
)
def test_sums_in_history(levels, where, columns, votes):
    towns, columns = country(votes), ["region", "vote", *COUNTS, *columns]
    assert panel_hash(make_panel(with_sums(towns, levels, where)[columns])) == panel_hash(
        make_panel(towns[columns])
    )


def test_a_sum_of_towns_that_lie_anywhere():
    towns = country(30)[["region", "vote", *COUNTS]]
    some = towns[towns["region"].str.endswith(("3", "7"))].groupby("vote", as_index=False)[COUNTS].sum()
    assert make_panel(pd.concat([towns, some.assign(region="Lakeside")])).n_regions == 60
    assert (
        make_panel(pd.concat([towns, some.assign(region="Lakeside")]), keep_regions="Lakeside").n_regions
        == 61
    )


def test_sums_of_rounded_shares_and_of_parties():
    rows = with_sums(country(3), ["group"], "below").drop(columns="group")
    shares = rows.assign(
        valid=rows["yes"] + rows["no"], value=(100 * rows["yes"] / (rows["yes"] + rows["no"])).round(1)
    )
    assert make_panel(shares.drop(columns=COUNTS)).n_regions == 60
    sides = rows.rename(columns={"yes": "Red", "no": "Blue"}).assign(Cast=shares["valid"].to_numpy())
    panel = make_panel(sides.melt(["region", "vote"], var_name="party", value_name="count"))
    assert (panel.n_regions, set(panel.parties)) == (60, {"Red", "Blue"})


@pytest.mark.parametrize("reported", [3, 20, 45])
@pytest.mark.parametrize("where", ["above", "below", "apart"])
@pytest.mark.parametrize("columns", [["group"], []], ids=["groups", "no groups"])
def test_sums_of_a_partial_count(columns, where, reported):
    panel = make_panel(country(3)[["region", "vote", *COUNTS, *columns]])
    towns = country(1, seed=1).sample(reported, random_state=0).sort_index()
    rows = read_returns(with_sums(towns, ["group", "nation"], where).drop(columns="group"), panel).rows
    assert rows["region"].tolist() == towns["region"].tolist()


def test_a_new_region_in_the_returns_is_no_sum():
    panel = make_panel(country(3, 50))
    assert (read_returns(country(1, seed=1), panel).rows["index"] < 0).sum() == 10


@pytest.mark.parametrize(("votes", "size"), [(1, 2.0), (1, 4.0), (1, 6.0), (2, 1.0)])
def test_no_small_precinct_is_set_aside_by_coincidence(votes, size):
    assert make_panel(country(votes, 5000, size=size)).n_regions == 5000


def test_round_or_repeated_figures_prove_nothing():
    steps = pd.DataFrame({"region": range(1, 31)}).merge(pd.Series(range(12), name="vote"), how="cross")
    assert make_panel(steps.assign(yes=550 * steps["region"], no=450 * steps["region"])).n_regions == 30


def test_a_town_that_equals_two_others_in_one_vote_stays():
    towns = country(2).set_index(["region", "vote"])
    towns.loc[("town 00009", 0), COUNTS] = towns.loc[[("town 00007", 0), ("town 00008", 0)], COUNTS].sum()
    assert make_panel(towns).n_regions == 60


def test_a_merged_town_listed_beside_its_parts_stays_once_they_are_gone():
    towns = country(4)[["region", "vote", *COUNTS]]
    is_part = towns["region"].isin(["town 00058", "town 00059"])
    whole = towns[is_part].groupby("vote", as_index=False)[COUNTS].sum().assign(region="union")
    panel = make_panel(pd.concat([towns[~is_part | (towns["vote"] < 3)], whole]))
    assert np.nansum(panel.valid, 0).tolist() == towns.groupby("vote")[COUNTS].sum().sum(axis=1).tolist()


@pytest.mark.parametrize("row", [("Share", 0.75, 0.25), ("Quote", 74.9, 25.1), ("Percentage", 75, 25)])
def test_a_row_of_percentages(row):
    rows = [("Total", 300, 100), row, ("a", 70, 30), ("b", 150, 50), ("c", 80, 20)]
    assert make_panel(pd.DataFrame(rows, columns=["region", *COUNTS])).regions.tolist() == ["a", "b", "c"]


def test_any_other_fraction_of_a_vote_is_refused():
    with pytest.raises(InputError, match="row 2: a count is not a whole number"):
        make_panel(pd.DataFrame({"region": ["a", "b", "c"], "yes": [5, 60.5, 7], "no": [9, 80.5, 9]}))


def test_a_vote_may_be_called_total():
    names = ["Total ban on smoking", "Total"]
    results = pd.DataFrame({"region": "a", "vote": names, "value": 50})
    assert make_panel(results, votes=pd.DataFrame({"vote": names})).votes.tolist() == names


def test_one_small_group_with_its_total():
    rows = "region,group,yes,no | a,N,70,30 | b,N,150,50 | Nord,N,220,80 | c,S,80,20 | d,S,40,60"
    assert make_panel(frame(rows)).regions.tolist() == ["a", "b", "c", "d"]


def test_a_block_of_totals_above_thousands_of_towns(shared_data):
    file = next(shared_data.glob("swiss-council-2019-2023/raw/*.csv"))
    key = ["ebene_resultat", "kanton_nummer", "geoLevelName"]
    panel = make_panel(
        file, columns={"region": key, "yes": "gueltige_wahlzettel", "valid": "eingelegte_wahlzettel"}
    )
    assert (panel.n_regions, panel.valid.sum()) == (2143, 2_604_984)
