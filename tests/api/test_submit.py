"""Whole runs on a real local cluster."""

import itertools
import json
import re
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import fhcr_dask
from fhcr_dask.backtest.protocol import Backtest, Setting
from fhcr_dask.backtest.trials import run_trials
from fhcr_dask.sources.synthetic import synthetic_country
from tests.building import build, split, write_grid
from tests.cluster.processes import free_port
from tests.command import ROOT, fhcr
from tests.oracle import Oracle

BLOCKS = """name = "=first"
methods = ["BIAS", "RegressICA", "BayesD+Links", "BayesG+Joint(r,v)+Links+Scaling", "MF+GP(r)"]
links = ["Corr-10-Wt", "Prox-5km"]
[[grid]]
methods = ["RegressICA"]
first_trial = 3"""


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    grid = write_grid(folder, BLOCKS)
    result = fhcr("submit", grid, "--workers", 2, "--out", folder / "out", "--storage", folder / "storage")
    assert result.returncode == 0, result.stderr
    return folder, result


def test_the_summary_is_what_a_plain_loop_gives(first):
    panel = synthetic_country(120)
    oracle, truth = Oracle(panel, 275, clip_start=True), panel.values[:, 275:]
    rows = []
    for order in np.random.RandomState(123).rand(5, 120).argsort(1)[2:]:
        guess = oracle.predict(oracle.method("RegressICA"), order[:20])
        nation, official = np.average(guess, 0, panel.weights), panel.official[275:]
        rmse = np.sqrt(np.square(guess - truth)[order[-12:]].mean(0))
        rows.append([rmse, np.abs(nation - official), (nation > 0.5) != (official > 0.5)])
    summary = pd.read_csv(first[0] / "out/summary.csv").query("block == 'block-2' and n_known == 20")
    found = summary[["rmse", "national_mae", "national_error"]].to_numpy()[0]
    assert found == pytest.approx(100 * np.mean(rows, (0, 2)), abs=1e-4)


def test_the_run_folder(first):
    run = fhcr_dask.open_run(first[0] / "out")
    named = [
        "block",
        "method",
        "links",
        "bootstrap",
        "order",
        "n_known",
        "rmse",
        "national_mae",
        "national_error",
    ]
    assert run.summary.columns[:9].tolist() == named
    assert run.summary.loc[0, ["links", "bootstrap"]].tolist() == ["", ""]
    scores = run.scores()
    assert len(scores) == (8 * 3 + 2) * 3 * 6  # the trial that both blocks share is held once
    assert not scores.duplicated(["configuration", "n_known", "trial", "vote"]).any()
    assert scores.query("method == 'BIAS' and n_known == 1")["rmse"].mean() == pytest.approx(
        run.summary["rmse"][0]
    )
    groups = run.table("groups").query("method == 'BIAS' and n_known == 1")
    assert groups["mae"].mean() == pytest.approx(run.summary["group_mae"][0])
    assert (first[0] / "out/summary.csv").read_text().splitlines()[1].startswith("'=first,")
    assert json.loads((first[0] / "out/manifest.json").read_text())["data"]["synthetic"]
    adjacency = next((first[0] / "storage").glob("models/*/*/Proximity-*.parquet"))
    assert pq.read_schema(adjacency).names == ["focal", "neighbour", "weight"]


def test_a_bootstrap_that_others_share_is_timed_in_full(country):
    training, backtest = split(country, 5)[0], Backtest(country, Setting(5))
    methods = {name: (build(name), [20]) for name in ("WeightedVec", "JBG-Ensemble")}
    with mock.patch("time.thread_time", side_effect=itertools.count()):  # each timed step takes one second
        cells, _ = run_trials(backtest, lambda _: training, methods, [1])
    assert [cell.seconds for cell in cells.values()] == [2, 2]


def test_tables_go_to_stdout_and_progress_to_stderr(first):
    result = first[1]
    assert "synthetic data" in result.stdout
    assert re.search(r"MF\+GP\(r\) .*\d\.\d\d\*", result.stdout)
    assert "100%" in result.stderr
    assert "100%" not in result.stdout


@pytest.mark.parametrize(("workers", "task_seconds"), [(1, 1e6), (2, 0.002)])
def test_the_summary_is_identical_however_the_work_is_cut(first, tmp_path, workers, task_seconds):
    fhcr_dask.submit(first[0] / "grid.toml", out=tmp_path / "out", workers=workers, task_seconds=task_seconds)
    assert (tmp_path / "out/summary.csv").read_bytes() == (first[0] / "out/summary.csv").read_bytes()


def test_an_unreachable_scheduler_is_bad_input(first, monkeypatch):
    monkeypatch.setattr("fhcr_dask.runner.remote._CONNECT_SECONDS", 0.2)
    with pytest.raises(fhcr_dask.InputError, match="cannot be reached"):
        fhcr_dask.submit(first[0] / "grid.toml", scheduler=f"tcp://127.0.0.1:{free_port()}")
    assert fhcr_dask.list_runs().empty


def test_a_dry_run_prints_the_plan_and_writes_nothing(first, tmp_path):
    result = fhcr("submit", first[0] / "grid.toml", "--dry-run")
    assert "468 predictions" in result.stdout
    assert not (tmp_path / "storage").exists()


def test_a_finished_grid_needs_no_cluster(first, monkeypatch):
    monkeypatch.setattr(
        "distributed.LocalCluster.__init__", lambda *_, **__: pytest.fail("a cluster started")
    )
    run = fhcr_dask.submit(first[0] / "grid.toml", storage=first[0] / "storage")
    assert run.summary.equals(fhcr_dask.open_run(first[0] / "out").summary)


def test_a_panel_needs_no_data_table(tmp_path):
    (grid := tmp_path / "grid.toml").write_text('[[grid]]\nmethods = ["BIAS"]\nn_known = [1]')
    assert fhcr_dask.plan(grid, panel=synthetic_country(20))["predictions"].sum() == 60 * 50
    with pytest.raises(fhcr_dask.InputError, match="data: this key is required"):
        fhcr_dask.plan(grid)


def test_out_never_overwrites_other_files(first, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(fhcr_dask.InputError, match="not from a run"):
        fhcr_dask.submit(first[0] / "grid.toml", out=tmp_path)


def documented(name):
    page = (ROOT / "docs/plugins.md").read_text()
    return re.search(rf"```\w+\n(# {re.escape(name)}\n.*?)```", page, re.DOTALL)[1]


def test_the_documented_plugins_run_and_an_edit_recomputes_them_alone(tmp_path):
    for name in ("twin.py", "gap.py", "forest.py", "plugins.toml"):
        (tmp_path / name).write_text(documented(name))
    summary = fhcr_dask.submit(tmp_path / "plugins.toml").summary.query("n_known == 100")
    assert len(summary) == 6
    assert (summary["rmse"].iloc[1:] < summary["rmse"].iloc[0]).all()
    (tmp_path / "gap.py").write_text(documented("gap.py").replace("cityblock", "euclidean"))
    tasks = fhcr_dask.plan(tmp_path / "plugins.toml")
    assert tasks["predictions"].sum() == 2 * 2 * 3  # one configuration: N_k x trials x votes
    namespace = {}
    exec(documented("twin.py"), namespace)
    fhcr_dask.check_method(namespace["Twin"]())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = (", r"mine.py, line 1: SyntaxError"),
        ("\nimport no_such_package", r"mine.py, line 2: ModuleNotFoundError"),
        (
            "import dataclasses, fhcr_dask\n@dataclasses.dataclass(frozen=True)\n"
            "class Mine(fhcr_dask.Method):\n  k: list = dataclasses.field(default_factory=list)",
            "k must be a number, a text or a tuple, not list",
        ),
        ("x = 1", "defines no subclass"),
        ("import fhcr_dask\nclass BIAS(fhcr_dask.Method): ...", "is taken"),
        ("import fhcr_dask\nclass Mine(fhcr_dask.Method):\n  k: int = 1", "@dataclass"),
    ],
)
def test_a_broken_plugin_is_bad_input(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(fhcr_dask.InputError, match=message):
        fhcr_dask.plan(write_grid(tmp_path, 'methods = ["Mine"]', top='plugins = ["mine.py"]'))
