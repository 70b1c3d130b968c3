"""Real runs, whose names are hostile."""

from dataclasses import replace

import numpy as np
import pytest

import fhcr_dask
from fhcr_dask.sources.synthetic import synthetic_country
from fhcr_dask.sources.synthetic_election import synthetic_election
from tests.building import write_grid
from tests.report.hostile import NAME

REFERENDUMS = f"""name = '{NAME}'
methods = ["BIAS", "WeightedVec", "WeightedVec+Delta", {{ name = "Best", steps = 5 }}]
links = ["Corr-10", "Prox-10km"]
n_known = [1, 2, 5, 10, 15, 20, 30, 40, 50, 60, 80, 100]
[[grid]]
name = "table-2"
methods = ["BIAS", "LIN(r)"]"""
ELECTIONS = """name = "two"
methods = ["BIAS", "Swing", "Best"]
[[grid]]
name = "night"
methods = ["BIAS", "Swing", "Best"]
test_votes = 1
order = "recorded"
[seats]
rule = "sainte-lague"
count = 100"""


def _hostile(panel):
    names = {"region_names": panel.regions, "vote_names": panel.votes, "groups": panel.groups}
    names |= {} if panel.parties is None else {"parties": panel.parties}
    return replace(panel, name=NAME, **{key: np.char.add(NAME, plain) for key, plain in names.items()})


@pytest.fixture(scope="session")
def submit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    country = replace(_hostile(synthetic_country(120, 60)), dates=np.arange(60).astype("datetime64[D]"))
    (folder / "paper.csv").write_text("method,links,metric,n_known,value\nLIN(r),,rmse,20,7.77\n")

    def submit(block, protocol="", panel=country, top=""):
        grid = write_grid(folder, block, f"test_votes = 20\n{protocol}", top)
        return fhcr_dask.submit(grid, panel=panel, storage=folder, workers=1)

    return submit


@pytest.fixture(scope="session")
def run(submit):
    top = f"reference = 'paper.csv'\nreference_name = '{NAME} (2018)'"
    return submit(REFERENDUMS, "trials = 10", top=top)


@pytest.fixture(scope="session")
def election(submit):
    run = submit(ELECTIONS, "test_votes = 2\nn_known = [5, 20, 100]", _hostile(synthetic_election(120, 5)))
    assert run.failures == {}
    return run
