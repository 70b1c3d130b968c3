"""Short ways to build methods, evidence and grids."""

import tomllib

import numpy as np

from fhcr_dask.catalog.build import Recipe, configure
from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.count import reveal
from fhcr_dask.core.method import Training
from tests.command import ROOT

PAPER = {block["name"]: block for block in tomllib.loads((ROOT / "jobs/paper.toml").read_text())["grid"]}
PAPER_LINKS = PAPER["table-3"]["links"]
BOOTSTRAPS = ["BIAS", *PAPER["table-2"]["methods"]]
COLLECTIVE, SCALED = PAPER["table-4a"]["methods"], PAPER["table-4b"]["methods"]


def build(method, links="Corr-10-Wt", bootstrap="JBG-Ensemble"):
    return configure(Catalog(), Recipe(method, links, bootstrap)).model


def split(panel, test_votes):
    return Training(panel.select(slice(-test_votes))), np.arange(panel.n_votes - test_votes, panel.n_votes)


def evidence_of(panel, votes, known):
    return reveal(panel.select(votes), np.asarray(known, int)).evidence


def some_known(panel, votes, n_known, seed=0):
    return evidence_of(panel, votes, np.random.default_rng(seed).permutation(panel.n_regions)[:n_known])


def write_grid(folder, block, protocol="", top="", source="synthetic-120", name="grid.toml"):
    settings = {"test_votes": "6", "trials": "3", "n_known": "[1, 20, 100]"}
    settings |= dict(line.split(" = ", 1) for line in protocol.splitlines())
    lines = "\n".join(f"{key} = {value}" for key, value in settings.items())
    path = folder / name
    path.write_text(f'{top}\n[data]\nsource = "{source}"\n[protocol]\n{lines}\n[[grid]]\n{block}\n')
    return path
