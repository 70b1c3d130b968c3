from dataclasses import replace

import numpy as np
import pytest

from fhcr_dask.backtest.contract import check_method
from fhcr_dask.backtest.protocol import Backtest, Setting
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.sources.synthetic import synthetic_country
from fhcr_dask.store.models import StoredTraining
from fhcr_dask.store.storage import Storage
from tests.building import evidence_of

FIELD = [
    ("Harmonic", {}),
    *(("GaussianField", {"solver": s}) for s in ("exact", "mean-field", "belief-propagation", "gibbs")),
    ("WeightedVec", {"links": "Corr-10-Wt+Ghost"}),
    ("TreeICA", {"samples": 2400, "least_leaf": 50}),
    ("BoostedICA", {"rounds": 5, "samples": 1200, "least_leaf": 50}),
    ("SvrICA", {"samples": 2400}),
    ("SvrICA", {"samples": 2400, "groups": "communities"}),
    ("CoTraining", {"least_leaf": 10}),
    ("Communities", {}),
    ("PCT", {}),
    ("NCLUS", {}),
]
each_method = pytest.mark.parametrize(("name", "settings"), FIELD, ids=str)


@each_method
def test_contract(build, name, settings):
    check_method(build(name, **settings))


@each_method
def test_contract_with_isolated_regions_and_ghosts(build, name, settings):
    check_method(build(name, **settings | {"links": "Edges+Ghost", "bootstrap": "BIAS"}))


@each_method
def test_a_stored_model_predicts_a_vote_alone_as_in_a_batch(
    build, training, evidence, tmp_path, name, settings
):
    method = build(name, **settings)
    together = StoredTraining(training.panel, Storage(tmp_path)).predict(method, evidence).mean
    one = replace(evidence, values=evidence.values[:, 3:4], vote_features=evidence.vote_features[3:4])
    alone = StoredTraining(training.panel, Storage(tmp_path)).predict(method, one).mean
    np.testing.assert_allclose(alone[:, 0], together[:, 3], atol=1e-5)


@each_method
@pytest.mark.parametrize("links", ["Corr-10-Wt", "Corr-1.5"])
def test_bare_and_tiny_data_from_none_known_to_all(build, name, settings, links):
    values = synthetic_country(20, 4).values[:6]
    panel = Panel(np.arange(6).astype(str), np.arange(4).astype(str), values)
    method = build(name, **settings | {"links": links})
    if "region_features" in method.inputs():
        panel = replace(panel, region_features=np.arange(6.0)[:, None])
    training = Training(panel.select(slice(3)))
    for n_known in (0, 1, 5, 6):
        mean = training.predict(method, evidence_of(panel, np.array([3]), np.arange(n_known))).mean
        assert np.isfinite(mean).all()


def test_each_beats_bias_on_swiss_votes_from_100_known(build, swiss):
    backtest, training = Backtest(swiss, Setting(10)), Training(swiss.select(slice(-10)))
    cases = list(backtest.cases(training, np.random.default_rng(0).random(swiss.n_regions), [100, 1000]))

    def errors(method):
        misses = [
            training.predict(method, case.evidence).mean[case.evaluated] - case.answers for case in cases
        ]
        return np.sqrt(np.square(misses).mean(1)).mean(1)

    limit = 0.85 * errors(build("BIAS"))
    for name, settings in FIELD:
        assert (errors(build(name, **settings)) < limit).all(), name
