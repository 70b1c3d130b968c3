import numpy as np
import pytest

from fhcr_dask.catalog.build import Recipe, configure
from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.method import Training
from tests.building import evidence_of


@pytest.fixture(scope="session")
def build():
    def method(name, links="Corr-10-Wt", bootstrap="JBG-Ensemble", **parameters):
        return configure(Catalog(), Recipe({"name": name, **parameters}, links, bootstrap)).model

    return method


@pytest.fixture(scope="session")
def training(country):
    return Training(country.select(slice(-5)))


@pytest.fixture(scope="session")
def evidence(country):
    known = np.random.default_rng(0).permutation(country.n_regions)[:30]
    return evidence_of(country, np.arange(country.n_votes)[-5:], known)
