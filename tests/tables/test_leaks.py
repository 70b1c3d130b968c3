"""From files to forecasts and scores: changing any hidden or later cell changes nothing."""

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from pandas.testing import assert_frame_equal

from fhcr_dask import predict, submit

REGIONS, VOTES, TONIGHT = 24, 12, 8
SAME_DAY = TONIGHT + 1
GRID = """
[data]
results = "results.csv"
regions = "regions.csv"
votes = "votes.csv"
[protocol]
test_votes = {tested}
trials = 1
n_known = [8]
[[grid]]
methods = {methods}
"""


def history(random, kind):
    """The last region first votes after tonight."""
    days = pd.date_range("2000", periods=VOTES, freq="YS").to_numpy().copy()
    days[SAME_DAY] = days[TONIGHT]
    votes = pd.DataFrame({"vote": [f"v{vote:02}" for vote in range(VOTES)], "date": days})
    votes["mood"] = np.where(np.arange(VOTES) % 3 == 2, np.nan, random.normal(size=VOTES))
    votes["topic"] = np.resize(["tax", "army", "tax", None], VOTES)
    votes["kind"] = "law"
    regions = pd.DataFrame({"region": range(REGIONS), "income": random.normal(size=REGIONS)})
    results = regions[["region"]].merge(votes[["vote"]], how="cross")
    results = results[(results["region"] < REGIONS - 1) | (results["vote"] > f"v{SAME_DAY:02}")]
    if kind == "election":
        results = results.merge(pd.Series(["Red", "Blue", "Green"], name="party"), how="cross")
    figures = {"counts": ["yes", "no"], "weights": ["value", "weight"], "election": ["count"]}[kind]
    results[figures] = random.integers(30, 70, (len(results), len(figures)))
    return {"results": results, "regions": regions, "votes": votes}, figures


def changed(tables, figures, random, first_result):
    """With other results from one vote on, and other features for the votes after tonight's."""
    results, votes = tables["results"].copy(), tables["votes"].copy()
    later = results["vote"] >= f"v{first_result:02}"
    results.loc[later, figures] = random.integers(2, 99, (later.sum(), len(figures)))
    if "party" in results:
        results.loc[(results["vote"] > f"v{SAME_DAY:02}") & (results["party"] == "Green"), "party"] = "Amber"
    count = VOTES - SAME_DAY
    votes.loc[SAME_DAY:, "mood"] = random.normal(50, size=count)
    votes.loc[SAME_DAY:, "topic"] = random.choice(["art", "zoo", "tax"], count)
    votes.loc[SAME_DAY:, "kind"] = random.choice(["decree", "treaty"], count)
    return tables | {"results": results, "votes": votes}


def grid_of(folder, tables, methods):
    folder.mkdir()
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    (folder / "grid.toml").write_text(GRID.format(tested=VOTES - TONIGHT, methods=methods))
    return folder / "grid.toml"


@pytest.mark.parametrize(
    ("kind", "method"), [("counts", "Best"), ("weights", "Best"), ("weights", "LIN(v)"), ("election", "Best")]
)
def test_a_forecast(tmp_path, kind, method):
    random = np.random.default_rng(1)
    tables, figures = history(random, kind)
    returns = tables["results"].query(f"vote == 'v{TONIGHT:02}' and region < 10")

    def forecast(name, tables):
        found = predict(grid_of(tmp_path / name, tables, [method]), returns, method)
        return found.national, found.regions

    before = forecast("before", tables)
    for one, other in zip(before, forecast("later", changed(tables, figures, random, TONIGHT)), strict=True):
        assert_frame_equal(one, other, check_exact=True)
    assert not before[1].equals(forecast("earlier", changed(tables, figures, random, TONIGHT - 1))[1])


@pytest.fixture(scope="module")
def scheduler():
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize("kind", ["counts", "weights"])
def test_a_backtests_scores(tmp_path, scheduler, kind):
    random = np.random.default_rng(0)
    tables, figures = history(random, kind)

    def scores(name, tables):
        run = submit(grid_of(tmp_path / name, tables, ["Best", "LIN(v)"]), scheduler=scheduler)
        assert not run.failures
        scores = run.scores().astype({"method": str}).set_index(["method", "vote"]).sort_index()
        return scores.select_dtypes("number").reset_index()

    before, later = scores("before", tables), scores("later", changed(tables, figures, random, SAME_DAY))
    tonight = before["vote"] == f"v{TONIGHT:02}"
    assert tonight.any()
    assert_frame_equal(before[tonight], later[tonight], rtol=1e-5)
    assert not before[~tonight].equals(later[~tonight])
