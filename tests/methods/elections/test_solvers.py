"""The fast solvers, against dense and general ones."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.stats import multivariate_normal

from fhcr_dask.methods.elections.regression import Coefficients, Hyperprior, Sample
from fhcr_dask.methods.elections.simplex import least_squares_on_simplices

BLOCKS = np.repeat([0, 2, 1, 0], [3, 8, 5, 2])
LOG_VARIANCES = np.array([0.5, -1.0, -2.0, -0.7])


def problem(rows, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, len(BLOCKS))), random.normal(0, 2, rows), random.uniform(0.3, 3, rows)


def covariance_terms(design, weight, log_variances):
    terms = [design[:, block == BLOCKS] @ design[:, block == BLOCKS].T for block in range(3)]
    return np.exp(log_variances)[:, None, None] * [*terms, np.diag(1 / weight)]


def log_likelihood(log_variances, design, target, weight):
    return multivariate_normal(cov=covariance_terms(design, weight, log_variances).sum(0)).logpdf(target)


@pytest.mark.parametrize("rows", [4, 60])
@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_the_posterior_is_that_of_a_dense_gaussian_process(rows, precision):
    design, target, weight = problem(rows)
    posterior = Coefficients(Sample.of(design.astype(precision), target, weight), BLOCKS, LOG_VARIANCES)

    terms, prior = covariance_terms(design, weight, LOG_VARIANCES), np.diag(np.exp(LOG_VARIANCES[BLOCKS]))
    gain = prior @ design.T @ np.linalg.inv(terms.sum(0))
    slack = 2e-3 if precision is np.float32 else 1e-5
    np.testing.assert_allclose(posterior.mean, gain @ target, atol=slack)
    np.testing.assert_allclose(
        posterior.factor @ posterior.factor.T, prior - gain @ design @ prior, atol=slack
    )

    gradient, information = posterior.score()
    numeric = approx_fprime(LOG_VARIANCES, log_likelihood, 1e-7, design, target, weight)
    np.testing.assert_allclose(gradient, numeric, rtol=slack, atol=10 * slack)
    relative = np.linalg.solve(terms.sum(0), terms)
    np.testing.assert_allclose(information, np.einsum("aij,bji->ab", relative, relative) / 2, atol=slack)


def test_scoring_finds_the_most_probable_variances_of_all_parties_together():
    problems = [problem(30, seed) for seed in range(3)]
    prior = Hyperprior(np.tile(LOG_VARIANCES, (3, 1)), 0.5 + 0.4 * np.eye(4), 0.3 + 0.6 * np.eye(4))
    found = prior.mean
    for _ in range(25):
        samples = [Sample.of(design.copy(), *rest) for design, *rest in problems]
        found = prior.step([Coefficients(s, BLOCKS, v) for s, v in zip(samples, found, strict=True)], found)

    joint = multivariate_normal(
        prior.mean.ravel(), np.kron(np.ones((3, 3)), prior.shared) + np.kron(np.eye(3), prior.own)
    )

    def loss(flat):
        fits = (log_likelihood(row, *each) for row, each in zip(flat.reshape(3, 4), problems, strict=True))
        return -joint.logpdf(flat) - sum(fits)

    np.testing.assert_allclose(found.ravel(), minimize(loss, prior.mean.ravel()).x, atol=2e-3)


@pytest.mark.parametrize("seed", range(40))
def test_flows_are_the_best_that_the_constraints_allow(seed):
    random = np.random.default_rng(seed)
    earlier, later = random.integers(1, 8, 2)
    before, now = random.dirichlet(np.ones(earlier), 12), random.dirichlet(np.full(later, 0.2), 12)
    gram, moment = before.T @ before + 1e-4 * np.eye(earlier), before.T @ now
    flows = least_squares_on_simplices(np.tile(gram, (later, 1, 1)), moment)

    assert flows.min() >= 0
    np.testing.assert_allclose(flows.sum(1), 1)
    gradient = gram @ flows - moment  # at the optimum, voters go only where it is lowest
    assert (flows * (gradient - gradient.min(1, keepdims=True))).max() < 1e-8
