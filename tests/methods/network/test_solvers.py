from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.method import Training
from fhcr_dask.methods.links.ghost import Ghost
from tests.building import evidence_of


def test_harmonic_is_the_limit_of_weighted_vec(build, training, evidence):
    harmonic = training.predict(build("Harmonic"), evidence).mean
    gaps = [
        np.abs(training.predict(build("WeightedVec", iterations=count), evidence).mean - harmonic).max()
        for count in (3, 2000)
    ]
    assert gaps[0] > 1e-2
    assert gaps[1] < 1e-6


def test_harmonic_keeps_the_bootstrap_where_no_path_leads_to_a_known_region(build, country):
    # 1 lies between the known 0 and a closed pair. 4 reaches 0 only by a link of no weight.
    links = np.array([(1, 0, 3), (1, 2, 1), (2, 3, 1), (3, 2, 1), (4, 0, 0), (0, 5, 1)]).T
    panel = replace(country, edges=Graph.from_edges(country.n_regions, *links))
    training, evidence = (
        Training(panel.select(slice(-1))),
        evidence_of(panel, np.array([-1]), np.array([0, 9])),
    )
    expected = training.predict(build("JBG-Ensemble"), evidence).mean
    expected[1] = (3 * expected[0] + expected[2]) / 4
    np.testing.assert_allclose(training.predict(build("Harmonic", "Edges"), evidence).mean, expected)


def test_exact_field_is_the_dense_conditional_gaussian(build, training, evidence):
    method, known, unknown = build("GaussianField", solver="exact"), evidence.known, evidence.unknown
    weights = training.graph(method.links).matrix.toarray().astype(float)
    weights += weights.T.copy()
    weights *= method.coupling / weights[unknown].sum(1).mean()
    precision = np.diag(1 + weights.sum(1)) - weights
    covariance = np.linalg.inv(precision[np.ix_(unknown, unknown)])
    bootstrap = training.predict(method.bootstrap, evidence).mean
    expected = covariance @ (bootstrap[unknown] + weights[np.ix_(unknown, known)] @ evidence.values)
    mean, variance = method.solve(training, evidence)
    np.testing.assert_allclose(mean[unknown], expected, atol=1e-12)
    np.testing.assert_allclose(variance[unknown], covariance.diagonal(), rtol=1e-10)
    assert not variance[known].any()


@pytest.mark.parametrize("links", ["Corr-10-Wt", "Prox-10km-Wt+Ghost"])
def test_mean_field_and_belief_propagation_reach_the_exact_means(build, training, evidence, links):
    exact, field, passed = (
        build("GaussianField", links, solver=solver).solve(training, evidence)
        for solver in ("exact", "mean-field", "belief-propagation")
    )
    np.testing.assert_allclose(field[0], exact[0], rtol=0, atol=2e-7)
    np.testing.assert_allclose(passed[0], exact[0], rtol=0, atol=2e-7)
    assert (field[1] <= passed[1] + 1e-12).all()
    assert (passed[1] <= exact[1] + 1e-12).all()


def test_belief_propagation_has_exact_variances_on_a_tree(build, country, evidence):
    child = np.arange(1, country.n_regions)
    tree = Graph.from_edges(country.n_regions, child, child // 3, np.ones(len(child)))
    training = Training(replace(country, edges=tree).select(slice(-5)))
    exact, passed = (
        build("GaussianField", "Edges", solver=solver).solve(training, evidence)[1]
        for solver in ("exact", "belief-propagation")
    )
    np.testing.assert_allclose(passed, exact, rtol=1e-6)


def test_gibbs_is_within_its_sampling_error(build, training, evidence):
    exact = build("GaussianField", solver="exact").solve(training, evidence)
    chains = [
        build("GaussianField", solver="gibbs", seed=seed).solve(training, evidence) for seed in range(30)
    ]
    for moment in (0, 1):
        estimates = np.array([chain[moment][evidence.unknown] for chain in chains])
        z = (estimates.mean(0) - exact[moment][evidence.unknown]) / (estimates.std(0, ddof=1) / np.sqrt(30))
        assert 0.5 < np.sqrt(np.square(z).mean()) < 1.5
        assert np.abs(z).max() < 4.5


@pytest.mark.parametrize("solver", ["mean-field", "belief-propagation", "gibbs"])
def test_a_solver_that_does_not_converge_says_so(build, training, evidence, solver):
    with pytest.raises(InputError, match=f'"{solver}" did not converge in 2 sweeps'):
        training.predict(build("GaussianField", solver=solver, sweeps=2), evidence)


@pytest.mark.parametrize("n_known", [100, 1000])
def test_variances_are_the_size_of_the_errors_on_swiss_votes(build, swiss, n_known):
    known = np.random.default_rng(0).permutation(swiss.n_regions)[:n_known]
    evidence = evidence_of(swiss, np.arange(231, 281), known)
    prediction = Training(swiss.select(slice(231))).predict(build("GaussianField"), evidence)
    miss = (prediction.mean - swiss.values[:, 231:])[evidence.unknown]
    assert 0.85 < (np.abs(miss) < 1.645 * np.sqrt(prediction.variance[evidence.unknown])).mean() < 0.96


@pytest.mark.parametrize("n_known", [3, 140])
def test_ghosts_go_to_the_known_regions_nearest_by_an_even_step_walk(build, country, training, n_known):
    evidence = evidence_of(country, np.array([-1]), np.random.default_rng(1).permutation(150)[:n_known])
    ghost = Ghost(build("WeightedVec").links, top=2, double_steps=40)
    base = training.graph(ghost.base).matrix.toarray()
    step = (base + base.T) / (base + base.T).sum(1, keepdims=True)
    two_steps = nx.from_numpy_array(step @ step, create_using=nx.DiGraph)
    added = ghost.graph(training, evidence).matrix.toarray() - base
    assert not added[evidence.known].any()
    assert not added[:, evidence.unknown].any()
    for region in evidence.unknown[:8]:
        rank = nx.pagerank(two_steps, 1 - ghost.restart, {region: 1}, tol=1e-12)
        nearness = np.array([rank[known] for known in evidence.known])
        nearness[np.argsort(nearness)[:-2]] = 0
        expected = ghost.gain * base.sum(1).mean() * nearness
        np.testing.assert_allclose(added[region, evidence.known], expected, rtol=1e-4, atol=1e-6)
    np.testing.assert_array_equal(training.graph(ghost).matrix.toarray(), base)
