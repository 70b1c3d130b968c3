from dataclasses import replace

import numpy as np
import pytest

from fhcr_dask.core.method import Training
from fhcr_dask.sources.synthetic import synthetic_country

TRAINING_VOTES = 100


@pytest.fixture(scope="session")
def counted():
    """A synthetic country with counts, whose turnout varies by vote and by canton."""
    panel = synthetic_country(regions=160, votes=160, seed=3)
    random = np.random.default_rng(0)
    rate = random.normal(0, 0.15, panel.n_votes) + random.normal(0, 0.02, panel.values.shape)
    rate += random.normal(0, 0.15, (len(panel.group_names), panel.n_votes))[panel.membership]
    eligible = np.repeat(panel.weights[:, None], panel.n_votes, 1)
    return replace(panel, valid=np.round(0.45 * eligible * np.exp(rate)), eligible=eligible, official=None)


@pytest.fixture(scope="session")
def training(counted):
    return Training(counted.select(slice(TRAINING_VOTES)))


@pytest.fixture(scope="session")
def later(counted):
    return counted.select(slice(TRAINING_VOTES, None))
