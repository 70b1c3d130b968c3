"""Users' code is in the key of its results, reaches the workers, and cannot change what others read."""

import importlib
import subprocess
import sys

import numpy as np
import pytest

import fhcr_dask
from fhcr_dask.catalog.plugins import Plugin
from fhcr_dask.store.keys import digest
from tests.building import build, some_known, split, write_grid
from tests.cluster.processes import Processes
from tests.command import environment

PLUGIN = """
import numpy as np
import fhcr_dask
class Flat(fhcr_dask.Method):
    def predict(self, training, evidence):
        {}
        return np.full((evidence.n_regions, evidence.n_votes), level)
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("statement", "files", "edited"),
    [
        ("from near import level", {}, "near.py"),
        ("import os, near as n; level = n.level", {"near.py": "from far import *"}, "far.py"),
        (
            "import kit.a; level = kit.a.level",
            {"kit/__init__.py": "", "kit/a.py": "from .b import level"},
            "kit/b.py",
        ),
        ("from plain.inner import a; level = a.level", {}, "plain/inner/a.py"),
        ("from elsewhere import level", {}, "on_path/elsewhere.py"),
    ],
)
def test_an_edited_import_is_run_and_changes_the_key(
    tmp_path, monkeypatch, country, statement, files, edited
):
    write(tmp_path, files | {"flat.py": PLUGIN.format(statement), edited: "", "on_path/other.py": ""})
    monkeypatch.syspath_prepend(tmp_path / "on_path")
    training, votes = split(country, 1)
    keys = []
    for level, unrelated in [(0.25, ""), (0.75, ""), (0.75, "x = 1")]:
        write(tmp_path, {edited: f"level = {level}", "unrelated.py": unrelated})
        method = Plugin.read(tmp_path / "flat.py").module().Flat()
        assert (training.predict(method, some_known(country, votes, 0)).mean == level).all()
        keys.append(digest(method))
    assert keys[0] != keys[1] == keys[2]


def test_an_error_in_an_import_names_its_file(tmp_path):
    write(tmp_path, {"flat.py": "import near", "near.py": "\n1 / 0"})
    with pytest.raises(fhcr_dask.InputError, match=r"near.py, line 2: ZeroDivisionError"):
        Plugin.read(tmp_path / "flat.py").module()


def test_a_module_counts_as_it_was_loaded(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    estimator = "from sklearn.linear_model import Ridge\nclass Mine(Ridge): ..."
    write(tmp_path, {"reloaded.py": PLUGIN.format("level = 0.5") + estimator})
    module = importlib.import_module("reloaded")
    monkeypatch.setitem(sys.modules, "reloaded", module)

    def keys():
        return np.array(
            [digest(module.Flat()), digest(build({"name": "Sklearn", "estimator": "reloaded.Mine"}))]
        )

    before = keys()
    write(tmp_path, {"reloaded.py": PLUGIN.format("level = 0.25") + estimator})
    assert (keys() == before).all()
    importlib.reload(module)
    assert (keys() != before).all()


CELL = """
from __future__ import annotations
import functools
from dataclasses import dataclass
import numpy as np
from fhcr_dask import Links, Method
TABLE, NAMES = np.array([0.5]), {"a", "b", "c"}
@functools.cache
def helper(): return 1.0
@dataclass(frozen=True)
class Mine(Method):
    links: Links = Links()
    shift: float = 0
    def fit(self, training): return {"level": TABLE * helper() * len(NAMES) / 3}
    def predict(self, training, evidence):
        return np.full((evidence.n_regions, evidence.n_votes), training[self]["level"][0] + self.shift)
class Plain(Mine): ...
"""


@pytest.mark.parametrize(
    "edit", [("[0.5]", "[0.6]"), ("1.0", "0.9"), ("+ self", "- self"), ('"c"', '"c", "d"')]
)
def test_the_key_of_a_cell_follows_all_that_it_uses(edit):
    def key(cell):
        exec(cell, names := {"__name__": "__main__"})
        return digest(names["Mine"]())

    assert key(CELL) == key(f"\n\n{CELL}\nUNUSED = 1") != key(CELL.replace(*edit))


def test_cells_and_imported_files_reach_a_worker_that_has_neither(tmp_path):
    folder = tmp_path / "project"
    write(folder, {"flat.py": PLUGIN.format("from near import level"), "near.py": "level = 0.5"})
    write_grid(folder, 'methods = ["Flat", "Mine", "Plain"]', top='plugins = ["flat.py"]')
    session = """
import sys, pathlib, distributed, fhcr_dask
def submit(**options):
    return fhcr_dask.submit("grid.toml", scheduler=client, **options).summary.groupby("method")["rmse"].mean()
with distributed.Client(sys.argv[1]) as client:
    near = pathlib.Path("near.py")
    first = submit(progress=lambda *_: near.unlink(missing_ok=True))
    assert first["Mine"] == first["Plain"] == first["Flat"]
    TABLE[0] = 0.9
    near.write_text("level = 0.9")
    second = submit()
    assert second["Mine"] == second["Flat"] > first["Flat"]
    assert client.submit(int, "7").result() == 7
"""
    with Processes(tmp_path / "processes") as processes:
        scheduler = processes.scheduler()
        processes.worker(scheduler)
        command = [sys.executable, "-c", CELL + session, scheduler.address]
        subprocess.run(command, cwd=folder, env=environment(), check=True, timeout=120)
    again = CELL.replace("[0.5]", "[0.9]") + "import fhcr_dask; assert fhcr_dask.plan('grid.toml').empty"
    subprocess.run([sys.executable, "-c", again], cwd=folder, env=environment(), check=True)


def test_shared_arrays_cannot_be_changed(country):
    training, votes = split(country, 2)
    evidence, method = some_known(country, votes, 9), build("WeightedVec")
    graph = training.graph(method.links)
    panel, matrix = training.panel, graph.matrix
    shared = [
        panel.values,
        panel.region_features,
        panel.weights,
        evidence.values,
        evidence.known,
        evidence.unknown,
    ]
    shared += [graph.weight, graph.strength, matrix.data, matrix.indices, matrix.indptr]
    shared += [training.shared(method.bootstrap, evidence).mean, *training[method.links].values()]
    assert not any(array.flags.writeable for array in shared)
    matrix.data = 2 * matrix.data
    np.testing.assert_array_equal(graph.matrix.data, graph.weight)


def test_a_forecaster_takes_a_methods_name(country):
    assert fhcr_dask.Forecaster(country, "weightedvec").method == build("WeightedVec")
    with pytest.raises(fhcr_dask.InputError, match='Did you mean "BIAS"'):
        fhcr_dask.Forecaster(country, "BAIS")
