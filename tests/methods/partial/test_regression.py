import numpy as np
from scipy.sparse import csr_array

from fhcr_dask.methods.partial.regression import Multiplier, Regression, Term


def test_the_posterior_is_that_of_the_plain_gaussian_formulas():
    random = np.random.default_rng(0)
    dense, sparse, y = random.normal(size=(20, 3)), random.normal(size=(30, 4)), random.normal(size=30)
    fit = Regression(dense, csr_array(sparse), y, [Term(np.full(4, 2.0))], [Term(np.full(30, 0.5))])
    design, prior = np.c_[np.r_[dense, np.zeros((10, 3))], sparse], np.diag([1, 1, 1, 2, 2, 2, 2])
    gain = prior @ design.T @ np.linalg.inv(design @ prior @ design.T + np.diag(0.5 / fit.trust))
    np.testing.assert_allclose(fit.mean, gain @ y)
    np.testing.assert_allclose(fit.covariance, prior - gain @ design @ prior, atol=1e-12)


def test_it_learns_variances_that_are_far_from_its_prior_and_ignores_a_wild_row():
    random = np.random.default_rng(1)
    group, effects = np.arange(3000) % 100, 0.2 * random.normal(size=100)
    y = effects[group] + 0.1 * random.standard_t(4, 3000)
    y[0] = 30
    prior, noise = Term(np.ones(100), Multiplier(2)), Term(np.ones(3000), Multiplier(2))
    fit = Regression(np.empty((0, 0)), csr_array(np.eye(100)[group]), y, [prior], [noise])
    assert 0.16 < prior.variance[0] ** 0.5 < 0.24
    assert 0.08 < noise.variance[0] ** 0.5 < 0.13
    assert abs(fit.mean[0] - effects[0]) < 0.06


def test_without_rows_it_is_the_prior_and_prints_nothing(capfd):
    fit = Regression(
        np.empty((0, 0)), csr_array((0, 2)), np.empty(0), [Term(np.ones(2))], [Term(np.empty(0))]
    )
    assert not fit.mean.any() and (fit.covariance == np.eye(2)).all()
    assert capfd.readouterr() == ("", "")
