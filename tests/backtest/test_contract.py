from dataclasses import dataclass, replace

import numpy as np
import pytest

from fhcr_dask import Method, Prediction, check_method
from fhcr_dask.core.outcome import QUANTITY
from fhcr_dask.methods.paper.gaussian import Gaussian, combine
from fhcr_dask.methods.shared.centring import level
from fhcr_dask.methods.shared.gaps import complete
from tests.building import BOOTSTRAPS, COLLECTIVE, PAPER_LINKS, SCALED, build, some_known, split
from tests.elections import CommonSwing

UNLINKED = [*BOOTSTRAPS, "MF+GP(r)", "MF+GP(r)+LIN(v)", "Predikon", "Sklearn"]
OPTIONS = [
    {"name": "BayesG+Links", "prior": "zero"},
    {"name": "BayesD+Links", "prior": "zero", "bins": 20},
    {"name": "BayesG+Joint(r,v)+Links", "confidence": True},
    {"name": "WeightedVec", "iterations": 0},
]


@pytest.mark.parametrize("name", UNLINKED + OPTIONS, ids=str)
def test_methods(name):
    check_method(build(name))


@pytest.mark.parametrize("links", ["Corr-10-Wt", "Prox-5km"])
@pytest.mark.parametrize("name", COLLECTIVE + SCALED)
def test_collective_methods(name, links):
    check_method(build(name, links))


@pytest.mark.parametrize(
    "links", [*PAPER_LINKS, "Edges", "Prox-0.001km", "RankCorr-5", "PartialCorr-5-Wt", "ShrunkCorr-0.5"]
)
def test_any_link_set(links):
    check_method(build("RegressICA", links))


@pytest.mark.parametrize("bootstrap", UNLINKED)
def test_any_bootstrap(bootstrap):
    check_method(build("BayesG+Links", bootstrap=bootstrap))


@dataclass(frozen=True)
class Faulty(Method):
    fault: str

    def predict(self, training, evidence):
        mean = np.tile(level(training, evidence), (evidence.n_regions, 1))
        if self.fault == "changes its evidence":
            evidence.values[:] = 0.5
        if self.fault == "the training votes":
            training.panel.values[:] = 0.5
        if self.fault == "known regions change":
            object.__setattr__(evidence, "known", evidence.known[::-1])
        if self.fault == "not finite":
            mean[:] = np.inf
        if self.fault == "a share leaves":
            mean[:] = 7
        if self.fault == "assume shares":
            mean = mean.clip(0, 1)
        if self.fault == "chance":
            mean += np.random.default_rng().random() / 100
        return mean


@pytest.mark.parametrize(
    "fault",
    [
        "changes its evidence",
        "the training votes",
        "known regions change",
        "not finite",
        "a share leaves",
        "assume shares",
        "chance",
    ],
)
def test_the_check_catches(fault):
    with pytest.raises(AssertionError, match=fault):
        check_method(Faulty(fault))


def test_an_infinite_prediction_is_not_clipped_into_a_share(country):
    training, votes = split(country, 4)
    with pytest.raises(ValueError, match="not finite"):
        training.predict(Faulty("not finite"), some_known(country, votes, 10))


def test_training_and_evidence_hold_no_hidden_value(country):
    training, votes = split(country, 4)
    evidence = some_known(country, votes, 10)
    assert training.panel.values.shape[1] == len(training.panel.official) == votes[0]
    assert training.panel.values.base.shape == training.panel.values.shape
    assert evidence.values.base is None
    assert evidence.values.shape == (10, 4)


def test_experts_worse_than_the_prior_stay_finite():
    poor = Gaussian(np.ones((1, 1)), 2.0)  # 1/2 + 1/2 - 1/1 leaves no precision
    assert combine(poor, poor, 1.0).mean.item() == pytest.approx(2)


@pytest.mark.parametrize("name", ["JBG-Ensemble", "RegressICA", "BayesG+Joint(r,v)+Links", "MF+GP(r)"])
@pytest.mark.parametrize("unit", [1e-7, 1e9])
def test_unbounded_results_do_not_depend_on_the_unit(country, name, unit):
    def predicted(factor):
        panel = replace(country, values=country.values * factor, outcome=QUANTITY)
        training, votes = split(panel, 3)
        return training.predict(build(name), some_known(panel, votes, 30)).mean / factor

    np.testing.assert_allclose(predicted(unit), predicted(1), atol=2e-3 if "GP" in name else 1e-5)


@pytest.mark.parametrize("name", ["JBG-Ensemble", *COLLECTIVE, *SCALED[:1]])
@pytest.mark.parametrize("is_constant", [False, True])
def test_no_features_and_three_training_votes(country, name, is_constant):
    bare = replace(country.select(slice(5)), region_features=np.empty((0, 0)), vote_features=np.empty((0, 0)))
    bare = replace(bare, values=np.full_like(bare.values, 0.4)) if is_constant else bare
    training, votes = split(bare, 2)
    mean = training.predict(build(name), some_known(bare, votes, 30)).mean
    assert np.abs(mean - bare.values[:, votes]).mean() < (0.003 if is_constant else 0.15)


def test_gaps_are_filled_near_the_truth_and_keep_its_spread(country):
    hidden = np.random.default_rng(0).random(country.values.shape) < 0.5
    gappy = np.where(hidden, np.nan, country.values)
    centred = country.values - country.values.mean(0)
    smooth, noisy = complete(gappy, noisy=False), complete(gappy)
    assert np.array_equal(noisy[~hidden], gappy[~hidden])
    assert (smooth - country.values)[hidden].std() < 0.8 * centred.std()
    assert (noisy - noisy.mean(0)).std() == pytest.approx(centred.std(), rel=0.12)


@dataclass(frozen=True)
class Even(Method):
    """Every party gets as much, unless it has a fault."""

    outcomes, fewest_votes = ("composition",), 1
    fault: str = ""

    def predict(self, training, evidence):
        mean = np.full((evidence.n_regions, evidence.n_columns), 1 / evidence.n_columns)
        swing = np.zeros(evidence.n_columns)
        swing[:2] = 0.01, 0 if self.fault == "a draw's shares" else -0.01
        if self.fault == "a region's shares":
            mean[-1, 0] = 0
        if self.fault == "chance":
            mean += np.random.default_rng().random() * swing
        return Prediction(mean, uncertainty=CommonSwing(mean, swing))


def test_a_method_for_elections_alone():
    check_method(Even())


@pytest.mark.parametrize("fault", ["a region's shares", "a draw's shares", "chance"])
def test_the_check_catches_in_an_election(fault):
    with pytest.raises(AssertionError, match=fault):
        check_method(Even(fault))
