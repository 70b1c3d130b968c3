"""Every method and kernel of the paper gives what the plain oracle gives."""

import numpy as np
import pytest
from scipy.special import softmax

from fhcr_dask.core.graph import Graph
from fhcr_dask.methods.paper.kernels.histogram import iterate
from fhcr_dask.methods.paper.kernels.linear import relax
from fhcr_dask.methods.paper.kernels.tour import toured
from fhcr_dask.methods.shared.conditioning import condition
from fhcr_dask.sources.synthetic import synthetic_country
from tests.building import BOOTSTRAPS, COLLECTIVE, PAPER_LINKS, build, some_known, split
from tests.oracle import Oracle

TEST_VOTES = 5


@pytest.fixture(scope="module")
def panel():
    return synthetic_country(240, 110)


@pytest.fixture(scope="module")
def differences(panel):
    training, votes = split(panel, TEST_VOTES)
    oracle = Oracle(panel, votes[0], clip_start=True)

    def between(method, plain):
        cases = [some_known(panel, votes, n_known) for n_known in (1, 25, 200)]
        ours = [training.predict(method, evidence).mean for evidence in cases]
        return np.abs(np.array(ours) - [oracle.predict(plain(oracle), evidence.known) for evidence in cases])

    return between


@pytest.mark.parametrize("name", BOOTSTRAPS)
def test_bootstraps(differences, name):
    assert differences(build(name), lambda oracle: oracle.method(name)).max() < 1e-5


@pytest.mark.parametrize("links", ["Corr-10-Wt", "Prox-5km", "Corr-0.60"])
@pytest.mark.parametrize("name", COLLECTIVE)
def test_collective_methods(differences, name, links):
    found = differences(build(name, links), lambda oracle: oracle.method(name, links))
    if name.startswith("BayesD"):
        # A value on the border of two bins may round either way, and then moves its neighbours.
        assert found.mean() < 2e-4
    else:
        assert found.max() < 1e-5


@pytest.mark.parametrize("links", PAPER_LINKS)
def test_link_sets(differences, links):
    found = differences(build("RegressICA", links), lambda oracle: oracle.method("RegressICA", links))
    assert found.max() < 1e-5


def test_variance_scaling(differences):
    method = build({"name": "BayesG+Joint(r,v)+Links+Scaling", "choices": [4]})
    found = differences(method, lambda oracle: oracle.gaussian("Corr-10-Wt", oracle.joint_belief, 4))
    assert found.max() < 1e-5


@pytest.mark.parametrize("name", ["MF+GP(r)", "MF+GP(r)+LIN(v)"])
def test_gaussian_processes(differences, name):
    assert differences(build(name), lambda oracle: oracle.method(name)).mean() < 3e-3


@pytest.mark.parametrize("n_known", [0, 3, 25, 30])
def test_conditioning_from_either_side(n_known):
    panel = synthetic_country(30, 8)
    root = np.random.default_rng(0).normal(size=(30, 40))
    covariance, evidence = root @ root.T, some_known(panel, np.arange(8), n_known)
    known = evidence.known
    expected = covariance[:, known] @ np.linalg.solve(covariance[np.ix_(known, known)], evidence.values)
    single, is_known = covariance.astype("f4"), np.isin(np.arange(30), known)
    for mean_only in (False, True):
        given = condition(single, lambda: np.linalg.inv(covariance).astype("f4"), is_known, mean_only)
        np.testing.assert_allclose(given.extend(panel.values.astype("f4")), expected, atol=1e-4)


@pytest.mark.parametrize(("regions", "votes"), [(3, 1), (40, 1), (90, 7), (90, 50), (70, 64), (200, 131)])
def test_linear_kernel_at_any_width(regions, votes):
    random = np.random.default_rng(votes)
    focal, neighbour = np.nonzero(random.random((regions, regions)) < 0.1)
    graph = Graph.from_edges(regions, focal, neighbour, random.random(len(focal)))
    unknown = np.flatnonzero(random.random(regions) < 0.7)
    start, offset = random.normal(size=(2, regions, votes))
    gain, trust, level = graph.inverse_strength, random.random(regions), random.random(votes)
    expected = start.copy()
    for _ in range(3):
        expected[unknown] = (offset + gain[:, None] * (graph.matrix @ (trust[:, None] * expected)))[unknown]
    found = relax(graph, unknown, start, offset, gain, trust, 3, level)
    np.testing.assert_allclose(found, expected + level, atol=1e-5)


@pytest.mark.parametrize(
    ("votes", "bins", "spread"),
    [(1, 500, 0.05), (5, 100, 0.05), (33, 500, 0.2), (70, 60, 0.3), (9, 2000, 0.1)],
)
def test_histogram_kernel_at_any_width_and_far_from_its_start(votes, bins, spread):
    random, regions, width = np.random.default_rng(votes), 40, 2 / bins
    focal, neighbour = np.nonzero(random.random((regions, regions)) < np.linspace(0, 0.4, regions)[:, None])
    graph = Graph.from_edges(regions, focal, neighbour, random.uniform(0.5, 1, len(focal)))
    grid, unknown = (np.arange(bins) + 0.5) * width - 1, np.arange(3, regions - 3)
    link, expert, fixed = (-np.square(grid / (spread * factor)) / 2 for factor in (1, 2, 8))
    level = random.uniform(-0.4, 0.4, votes)
    start, centre = level + random.normal(0, spread / 2, (2, regions, votes))
    start[unknown[::5]] += 0.3

    def shifted(table, centres):
        return table[np.clip(np.arange(bins) - np.rint(centres / width).astype(int)[..., None], 0, bins - 1)]

    links = np.einsum("ij,jvb->ivb", graph.matrix.toarray(), shifted(link, start))
    expected = start.copy()
    expected[unknown] = (softmax(fixed + shifted(expert, centre) + links, 2) @ grid)[unknown]
    found = iterate(graph, unknown, start, link, fixed, [(expert, centre)], width, 1)
    np.testing.assert_allclose(found, expected, atol=0.03 * spread)


def test_linear_kernel_where_sums_build_on_each_other():
    random, regions = np.random.default_rng(0), 150
    focal, neighbour = np.nonzero(np.abs(np.arange(regions)[:, None] - np.arange(regions)) <= 12)
    names = random.permutation(regions)
    graph = Graph.from_edges(regions, names[focal], names[neighbour], np.ones(len(focal)))
    assert toured(graph).is_difference.mean() > 0.8
    start, offset = random.normal(size=(2, regions, 20))
    for share in (0.1, 0.6, 1):
        unknown, trust, expected = (
            np.flatnonzero(random.random(regions) < share),
            random.random(regions),
            start.copy(),
        )
        for _ in range(4):
            expected[unknown] = (offset + graph.neighbour_mean(trust[:, None] * expected))[unknown]
        found = relax(graph, unknown, start, offset, graph.inverse_strength, trust, 4, np.zeros(20))
        np.testing.assert_allclose(found, expected, atol=1e-5)
