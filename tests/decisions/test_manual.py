"""The examples of docs/elections.md run as they are printed."""

import json
import shlex

import pytest

import fhcr_dask
from tests.command import ROOT, fhcr
from tests.test_docs import blocks

PAGE = "docs/elections.md"


def run(block, folder):
    for line in block.splitlines():
        done = fhcr(*shlex.split(line)[2:], cwd=folder)
        assert done.returncode == 0, done.stderr
        yield done.stdout


def test_the_synthetic_election(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "live").mkdir()
    (tmp_path / "live/calls.toml").write_text(blocks(PAGE, "toml")[-1])
    _, predicted, _, submitted = run(blocks(PAGE, "console")[0], tmp_path)
    assert "synthetic data" in predicted and "A majority is 76 of 151 seats" in predicted
    assert "seat error" in submitted
    (vote,) = json.loads((tmp_path / "live/forecast.json").read_text())["votes"]
    assert ("province 2", "Red") in [(row["group"], row["called"]) for row in vote["groups"]]

    exec(blocks(PAGE, "python")[-1], names := {})
    assert 0 < float(capsys.readouterr().out.split()[-1]) < 1
    assert names["seats"].sum(axis=1).tolist() == [151] * 4000


def test_ones_own_election(tmp_path):
    (tmp_path / "own.toml").write_text(blocks(PAGE, "toml")[0])
    for name, content in zip(("results.csv", "returns.csv"), blocks(PAGE, "csv"), strict=True):
        (tmp_path / name).write_text(content)
    (printed,) = run(blocks(PAGE, "console")[1], tmp_path)
    assert "A majority is 2 of 3 seats" in printed
    regions = fhcr_dask.predict(tmp_path / "own.toml", tmp_path / "returns.csv").regions
    assert regions.groupby("region")["estimate"].sum().tolist() == pytest.approx([100] * 3)
    assert regions.set_index(["region", "party"]).loc[("Birch", "Alliance"), "p_first"] > 0.8


def test_the_shipped_czech_rule_is_the_manuals():
    assert blocks(PAGE, "python")[0] == "# czechia.py\n" + (ROOT / "jobs/czechia.py").read_text()
