"""Keys follow the code: real files are edited in a copy of the package."""

import ast
import json
import shutil
import subprocess
import sys

import pytest

from fhcr_dask.core.imports import sources
from tests.command import ROOT, environment

GRID = """
[data]
source = "synthetic-40"
[protocol]
test_votes = 2
trials = 1
n_known = [5]
[[grid]]
methods = ["BIAS", "MF+GP(r)", "Best", "WeightedVec", "BayesD+Links"]
links = ["Corr-3"]
bootstraps = ["BIAS"]
"""
KEYS = """
import json, fhcr_dask.grid.expand as grids, fhcr_dask.runner.study as studies
from fhcr_dask.sources.synthetic import synthetic_country
from fhcr_dask.store.keys import digest
study = studies.Study(grids.read_grid("grid.toml"), synthetic_country(40))
print(json.dumps({s.configuration.method: [s.key, digest(s.configuration.model)] for s in study.series}))
"""
EVERY = {"BIAS", "MF+GP(r)", "Best", "WeightedVec", "BayesD+Links"}


def keys(folder):
    variables = environment(PYTHONPATH=str(folder))
    return json.loads(subprocess.check_output([sys.executable, "-c", KEYS], cwd=folder, env=variables))


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copy")
    shutil.copytree(ROOT / "fhcr_dask", folder / "fhcr_dask")
    (folder / "grid.toml").write_text(GRID)
    return folder, keys(folder)


@pytest.mark.parametrize(
    ("files", "scores", "models"),
    [
        ("methods/paper/gp_likelihood.py", {"MF+GP(r)"}, {"MF+GP(r)"}),  # imported lazily
        ("methods/best/tuning.py", {"Best"}, {"Best"}),
        ("methods/links/correlation.py", {"WeightedVec", "BayesD+Links"}, {"WeightedVec", "BayesD+Links"}),
        ("backtest/scores.py", EVERY, set()),
        ("core/method.py", EVERY, EVERY),
        ("methods/network/tree.py report/page.py store/s3.py runner/plan.py", set(), set()),
    ],
)
def test_an_edit_changes_the_keys_of_what_uses_the_file_and_no_others(copy, files, scores, models):
    folder, before = copy
    for file in files.split():
        with (folder / "fhcr_dask" / file).open("a") as module:
            module.write("EDITED = True\n")
    after = keys(folder)
    for file in files.split():
        shutil.copy(ROOT / "fhcr_dask" / file, folder / "fhcr_dask" / file)
    assert {name for name in before if before[name][0] != after[name][0]} == scores
    assert {name for name in before if before[name][1] != after[name][1]} == models


def test_every_import_that_python_parses_is_followed():
    for path in (ROOT / "fhcr_dask/methods").rglob("*.py"):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        running = [
            top for top in ast.parse(path.read_text()).body if not ast.unparse(top).startswith("if TYPE_")
        ]
        imported = {node.module for top in running for node in ast.walk(top) if type(node) is ast.ImportFrom}
        assert {module for module in imported if module.startswith("fhcr_dask")} <= set(sources(name))
