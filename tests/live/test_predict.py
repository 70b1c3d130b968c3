import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fhcr_dask import Forecaster, InputError
from fhcr_dask.backtest.protocol import Backtest, Setting
from fhcr_dask.backtest.scores import score
from fhcr_dask.core.totals import Result
from fhcr_dask.methods.best import Best
from fhcr_dask.methods.conformal import Conformal
from fhcr_dask.sources.switzerland.rules import double_majority
from tests import town
from tests.building import build, split, write_grid
from tests.command import fhcr
from tests.swiss_day import returns_of


def first(counted, count):
    return returns_of(counted, -1, np.arange(count))


def test_no_returns_give_the_prior(forecaster, counted):
    prior, later = (forecaster.update(first(counted, count)).national.iloc[0] for count in (0, 30))
    assert prior["low"] < prior["estimate"] < prior["high"]
    assert prior["high"] - prior["low"] > 5 * (later["high"] - later["low"])
    assert 0 < prior["p_pass"] < 1


def test_all_returns_give_the_exact_count(forecaster, counted):
    returns = first(counted, counted.n_regions)
    forecast = forecaster.update(returns)
    sums = returns.groupby(counted.groups)[["yes", "no"]].sum()
    for column in ("estimate", "low", "high"):
        assert forecast.national[column][0] == pytest.approx(100 * sums["yes"].sum() / sums.to_numpy().sum())
        found = forecast.groups.set_index("group")[column][sums.index]
        np.testing.assert_allclose(found, 100 * sums["yes"] / sums.sum(axis=1))
    assert forecast.national["p_pass"][0] in (0, 1)


def test_a_fully_counted_group_is_exact_while_others_are_open(forecaster, counted):
    returns = returns_of(counted, -1, np.flatnonzero(counted.groups == "canton 1"))
    groups = forecaster.update(returns).groups.set_index("group")
    assert groups[["estimate", "low", "high", "p_yes"]].notna().all(axis=None)
    assert groups.index[groups["low"] == groups["high"]].tolist() == ["canton 1"]


@pytest.mark.parametrize(
    "method", [Best(steps=20), Conformal(build("WeightedVec+Delta"))], ids=["Best", "Conformal"]
)
@pytest.mark.parametrize("n_known", [1, 40])
def test_a_backtest_scores_the_estimate_interval_and_chance_that_predict_gives(counted, method, n_known):
    training, draw = split(counted, 1)[0], np.random.default_rng(1).random(counted.n_regions)
    case = next(Backtest(counted, Setting(1)).cases(training, draw, [n_known]))
    scores = score(training, case, training.predict(method, case.evidence))[0]
    forecast = Forecaster(counted, method).update(returns_of(counted, -1, case.evidence.known))
    live, regions = forecast.national.iloc[0], forecast.regions.iloc[case.evaluated]
    truth = 100 * np.average(counted.values[:, -1], weights=counted.valid[:, -1])
    expected = {
        "national_mae": abs(live["estimate"] - truth),
        "national_width_90": live["high"] - live["low"],
        "brier": (live["p_pass"] - (truth > 50)) ** 2,
        "rmse": np.sqrt(np.square(regions["estimate"] - 100 * case.answers[:, 0]).mean()),
        "width_90": (regions["high"] - regions["low"]).mean(),
    }
    assert {name: scores[name].item() for name in expected} == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_fewest_votes_serve_a_method_that_holds_out_its_own(counted):
    forecaster = Forecaster(counted.select(slice(-4, None)), build("BayesG+JBG-Ensemble+Links+Scaling"))
    national = forecaster.update(first(counted, 40)).national.iloc[0]
    assert national["low"] < national["estimate"] < national["high"]


def test_a_stored_vote_is_not_trained_on(counted):
    values = counted.values.copy()
    values[:, -1] = 0.99
    panels = counted, replace(counted, values=values)
    one, other = (Forecaster(panel, build("JBG-Ensemble")).update(first(counted, 9)) for panel in panels)
    assert one.records() == other.records()


@pytest.mark.parametrize(
    ("flag", "spoil"),
    [
        ("swapped", lambda yes, no: (no, yes)),
        ("slipped digit", lambda yes, no: (yes // 10, no // 10)),
        ("more votes than voters", lambda yes, no: (10 * yes, 10 * no)),
    ],
)
def test_a_flagged_return_does_not_drag_the_others(forecaster, counted, flag, spoil):
    """A swap is undone, and any other flagged return is as if it had not come."""
    clean = first(counted, 150)
    victim, spoiled = (clean["yes"] - clean["no"]).abs().argmax(), clean.copy()
    spoiled.loc[victim, ["yes", "no"]] = spoil(*clean.loc[victim, ["yes", "no"]])
    before = forecaster.update(clean if flag == "swapped" else clean.drop(victim))
    after = forecaster.update(spoiled)
    assert before.flags.empty
    assert after.flags[["region", "flag"]].to_numpy().tolist() == [[counted.regions[victim], flag]]
    np.testing.assert_allclose(after.regions["estimate"][150:], before.regions["estimate"][150:], atol=1e-4)


def test_an_unknown_region_is_named_or_counted(forecaster, counted):
    returns = first(counted, counted.n_regions)
    returns.loc[len(returns)] = "Zürch", counted.votes[-1], 9e6, 0, 1e7
    with pytest.raises(InputError, match=r'region "Zürch" is not in the data. Did you mean "Zürich"'):
        forecaster.update(returns)
    share = returns["yes"].sum() / (returns["yes"] + returns["no"]).sum()
    assert forecaster.update(returns, strict=False).national["estimate"][0] == pytest.approx(100 * share)


@pytest.mark.parametrize(
    ("cantons", "passes"),
    [(range(1, 14), False), ([*range(1, 14), 15], False), (range(1, 15), True), (range(1, 17), True)],
    ids=["11", "a tie", "12", "13"],
)
def test_the_swiss_majority_of_cantons(cantons, passes):
    rule = double_majority(np.arange(1, 27).astype(str), None)
    shares = np.where(np.isin(np.arange(1, 27), cantons), 0.51, 0.5)[None, :, None]
    assert rule.weights.sum() == 23
    assert rule.groups_agree(lambda level: Result(shares, None)).item() == passes


def test_a_double_majority_is_no_likelier_than_either(forecaster, counted):
    national = forecaster.update(first(counted, 0)).national.iloc[0]
    both, people, groups = national[["p_pass", "p_popular", "p_groups"]]
    assert people + groups - 1 < both < min(people, groups)


def test_names_stay_text_in_a_spreadsheet(forecaster, counted, tmp_path):
    forecaster.update(first(counted, 5)).save(tmp_path / "forecast.csv")
    assert ",'=1+1," in (tmp_path / "forecast.csv").read_text()


def test_the_command_takes_several_votes_and_keeps_its_model(tmp_path):
    grid, returns = (
        write_grid(tmp_path, 'methods = ["BIAS"]', source="synthetic-40"),
        tmp_path / "returns.csv",
    )
    returns.write_text("region;vote;value\nsynthetic-1;a;81,5\nsynthetic-2;a;77\nsynthetic-1;b;20\n")
    command = "predict", grid, "--returns", returns
    cold, warm = fhcr(*command), fhcr(*command, "--json", "--out", tmp_path / "forecast.parquet")
    assert ("Fitting Best" in cold.stderr, warm.stderr) == (True, "")
    assert "(synthetic data)" in cold.stdout
    a, b = (vote["national"] for vote in json.loads(warm.stdout))
    assert b["low"] < b["estimate"] < 50 < a["estimate"] < a["high"]
    assert b["p_pass"] < 0.5 < a["p_pass"]
    assert pd.read_parquet(tmp_path / "forecast.parquet")["estimate"][0] == a["estimate"]
    assert "is not a forecast" in fhcr(*command, "--out", returns).stderr


@pytest.mark.parametrize("where", ["features", "returns", "id"])
def test_nothing_of_the_votes_day_is_trained_on_wherever_that_day_is_given(where):
    days = pd.date_range("2020-01-01", periods=24, freq="90D")
    votes = pd.DataFrame({"vote": [f"v{number:02}" for number in range(24)], "date": days})
    day = str(days[20].date())
    returns = town.vote(f"{day} tax" if where == "id" else "tax", 100).head(9)
    features = [pd.DataFrame({"vote": ["tax"], "date": day})] * (where == "features")
    forecast = town.forecaster(votes=votes, features=features).update(
        returns.assign(date=day) if where == "returns" else returns
    )
    assert forecast.panel.votes[-1] == "v19"


def test_a_rule_for_a_mistyped_vote_is_refused():
    with pytest.raises(InputError, match=r'no vote "taxx". Did you mean "tax"'):
        town.forecaster(rules={"taxx": "double"}).update(town.vote("tax", 100).head(9))


def test_a_method_may_be_named(counted):
    assert Forecaster(counted, "bias").update(first(counted, 5)).method == "BIAS"
