"""The parts of Best, against plain oracles."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import multivariate_t

from fhcr_dask.core.count import reveal
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.totals import Totals, summed
from fhcr_dask.core.turnout import expected_turnout
from fhcr_dask.methods.best import Best, cutoff, places
from fhcr_dask.methods.best.fitting import Fitting
from fhcr_dask.methods.best.kernel import national_slopes, student_loss
from fhcr_dask.methods.best.model import Model
from fhcr_dask.methods.best.outlook import fit_outlook
from fhcr_dask.methods.best.posterior import FREEDOM
from fhcr_dask.methods.best.prior import initial
from fhcr_dask.methods.best.stances import fit_stances
from fhcr_dask.methods.best.turnout import TurnoutPosterior
from fhcr_dask.store.arrays import arrays_bytes, read_arrays
from fhcr_dask.store.models import StoredTraining
from fhcr_dask.store.storage import Storage

BEST = Best(steps=60)


def evidence_of(later, known):
    return reveal(later, np.asarray(known, int)).evidence


def rmse(training, method, later, count):
    errors = training.predict(method, evidence_of(later, range(count))).mean - later.values
    return np.sqrt(np.square(errors[count:]).mean())


@pytest.fixture(scope="module")
def in_blocks(training):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(places, "DENSE_REGIONS", 50)
        patch.setattr(places, "BLOCK_REGIONS", 50)
        split = Training(training.panel)
        assert split[BEST]["field.block_of"].max() == 3
    return split


@pytest.mark.parametrize("count", [1, 30, 88, 150])
@pytest.mark.parametrize("which", ["training", "in_blocks"])
def test_the_posterior_is_the_dense_conditional(request, later, which, count):
    model = Model.from_arrays(request.getfixturevalue(which)[BEST])
    field, unit = model.field, float(model.field.unit)
    back = np.argsort(np.concatenate([rows for rows, _, _ in field.blocks]))
    scale = block_diag(*(block for _, block, _ in field.blocks)).astype(float)[np.ix_(back, back)]
    scale = unit**2 * (scale + field.factors.astype(float) @ field.factors.T)
    prior = field.centre[:, None] + unit * field.loadings @ model.outlook.scores(later.vote_features)
    known, unknown = np.split(np.random.default_rng(count).permutation(later.n_regions), [count])
    moved = np.arcsin(np.sqrt(later.values[known])) - prior[known]
    precision = np.linalg.inv(scale[np.ix_(known, known)])
    gain = scale[np.ix_(unknown, known)] @ precision
    rest = scale[np.ix_(unknown, unknown)] - gain @ scale[np.ix_(known, unknown)]
    volatility = (FREEDOM + (moved * (precision @ moved)).sum(0)) / (FREEDOM + count)

    posterior = model.predict(evidence_of(later, known), limit=1e9).uncertainty.posterior
    np.testing.assert_allclose(posterior.mean()[unknown], prior[unknown] + gain @ moved, atol=1e-4)
    np.testing.assert_allclose(
        posterior.spread(unknown) ** 2, np.outer(rest.diagonal(), volatility), rtol=3e-3
    )
    weights = later.weights * ~posterior.is_known
    sums = (later.membership == np.arange(len(later.group_names))[:, None]) * weights
    expected = sums[:, unknown] @ rest @ sums[:, unknown].T
    found = posterior.covariance_of(weights, later.membership, len(sums))
    np.testing.assert_allclose(found, expected, atol=1e-3 * expected.max())


def test_blocks_cost_little_accuracy(training, in_blocks, later):
    for count in (5, 80):
        assert rmse(in_blocks, BEST, later, count) < 1.02 * rmse(training, BEST, later, count)


def test_tuning_helps_on_later_votes(training, later):
    assert rmse(training, BEST, later, 80) < 0.99 * rmse(training, Best(steps=0), later, 80)


@pytest.mark.parametrize("count", [2, 40, 140])
def test_a_surprise_is_measured_against_the_forecast_without_that_region(training, later, count):
    model = Model.from_arrays(training[BEST])
    posterior, without = (
        model.predict(evidence_of(later, range(first, count)), 1e9).uncertainty.posterior for first in (0, 1)
    )
    missed = model.field.unit * posterior.surprise[0] * posterior.left_out_spread[0]
    np.testing.assert_allclose(missed, posterior.z[0] - without.mean()[0], atol=2e-4)


def test_one_wild_return_has_a_bounded_pull(training, later):
    clean = evidence_of(later, range(100))
    wild = replace(clean, values=np.vstack([clean.values[:1] < 0.5, clean.values[1:]]))

    def pull(limit):
        model = Model.from_arrays(training[BEST])
        return np.abs(
            model.predict(wild, limit).uncertainty.posterior.mean()
            - model.predict(clean, limit).uncertainty.posterior.mean()
        )[100:].mean()

    assert pull(BEST.limit) < 0.8 * pull(1e9)


def test_the_loss_is_the_student_density():
    random = np.random.default_rng(0)
    root, factors, residuals = random.normal(size=(3, 6, 6))
    local = root @ root.T + np.eye(6)

    def density(scale, values):
        return multivariate_t(shape=scale, df=FREEDOM).logpdf(values.T).mean() / 6

    expected = density(np.eye(6), 0 * residuals) - density(local + factors @ factors.T, residuals)
    assert student_loss(local, factors, residuals)[0] == pytest.approx(expected)


def test_the_gradient_matches_finite_differences(training):
    fold = Fitting(BEST, training).fold((70, 100), 60)
    settings = initial(fold.history, 3)
    for name in ("position 0", "border 0", "profile 2", "noise", "factors", "drift gain", "far regions"):

        def named(point, name=name):
            return settings | {name: point}

        slope = fold.slope(named, settings[name], 0, np.random.default_rng(0))
        step = 0.02 * slope / np.linalg.norm(slope)
        change = fold.loss(named(settings[name] + step), 1) - fold.loss(named(settings[name] - step), 1)
        assert change == pytest.approx(2 * slope @ step, rel=0.03), name


def test_the_national_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    root, factors, residuals, *steps = random.normal(size=(6, 8, 8))
    model, weights, known = (root @ root.T + np.eye(8), factors, 1e4 * residuals), random.random(8), [0, 1, 2]
    steps = (steps[0] + steps[0].T, steps[1], 1e4 * steps[2])

    def loss(size):
        local, factors, residuals = (part + size * step for part, step in zip(model, steps, strict=True))
        scale = local + factors @ factors.T
        errors = residuals[3:] - scale[3:, :3] @ np.linalg.solve(scale[:3, :3], residuals[:3])
        return np.log(np.abs(weights[3:] @ errors).mean())

    slopes = national_slopes(model, weights, [np.array(known)])
    found = sum((slope * step).sum() for slope, step in zip(slopes, steps, strict=True))
    assert found == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, rel=1e-3)


@pytest.mark.parametrize("spread", [0, 0.03])
@pytest.mark.parametrize(("votes", "bound"), [(3, 0.85), (5, 0.75), (10, 0.75)])
def test_a_short_history_of_few_regions_is_not_overfitted(votes, bound, spread):
    """Each region keeps its distance from the level. With no spread, all vote exactly alike."""
    random = np.random.default_rng(0)
    values = random.normal(0.5, 0.1, votes + 20) + spread * random.normal(size=(26, 1))
    values += spread / 2 * random.normal(size=values.shape)
    panel = Panel(np.arange(26).astype(str), np.arange(votes + 20).astype(str), values)
    error = rmse(Training(panel.select(slice(votes))), Best(), panel.select(slice(votes, None)), 8)
    assert error < bound * spread + 1e-3  # the mean of the known regions gives 1.2


def test_a_silent_party_is_read_from_the_others_and_other_features_stay():
    side = np.tile([1.0, -1.0], 20)
    features = np.column_stack([side, side, -side, side > 0, 2.5 * side])
    filled = fit_stances(features, np.full(40, 1 / 40)).fill(np.array([[1.0, 0, 0, 0, 0], [0, 0, 0, 1, 1]]))
    guess = 0.8 / 1.15
    np.testing.assert_allclose(filled, [[1, guess, -guess, 0, 0], [0, 0, 0, 1, 1]], atol=1e-9)


def test_the_level_follows_the_sum_of_many_weak_recommendations():
    random = np.random.default_rng(0)
    stances = random.choice([-1.0, 1.0], (230, 20))
    level = stances.sum(1) / np.sqrt(20) + random.normal(0, 0.5, 230)
    outlook, _ = fit_outlook(stances[:30], np.stack([level, level])[:, :30], np.full(30, 1 / 30), 2)
    with_sum, without = (outlook.scores(stances[30:]) - level[30:]).std(1)
    assert with_sum < 0.85 * without


def test_a_region_feature_explains_a_vote_unlike_any_before():
    random = np.random.default_rng(0)
    strength = random.normal(size=(200, 1))
    values = 0.5 + random.normal(0, 0.05, 13) + random.normal(0, 0.02, (200, 13))
    values[:, -3:] += 0.04 * strength * [1, -1, 1]
    bare = Panel(np.arange(200).astype(str), np.arange(13).astype(str), values)
    errors = [
        rmse(Training(panel.select(slice(10))), Best(steps=0), panel.select(slice(10, None)), 40)
        for panel in (replace(bare, region_features=strength), bare)
    ]
    assert errors[0] < 0.8 * errors[1]


def test_turnout_beats_the_last_turnout_scaled(training, later):
    evidence = evidence_of(later, range(80))
    own, common = training.predict(BEST, evidence).weights, expected_turnout(evidence, training)
    assert np.log(own / later.valid)[80:].std() < 0.4 * np.log(common / later.valid)[80:].std()


def test_the_gap_to_the_official_result_is_learned_and_fades(counted):
    nation = summed(counted, "nation").value[0, 0]
    cities = np.average(counted.values, 0, counted.valid * (counted.weights > 5000)[:, None])
    panel = replace(counted, official=nation + 0.005 + 0.1 * (cities - nation))
    training, later, method = (
        Training(panel.select(slice(100))),
        panel.select(slice(100, None)),
        Best(steps=0),
    )
    order = np.argsort(-counted.weights)
    early, full = (
        Totals(training, count, training.predict(method, count.evidence)).at("nation").estimate[0]
        for count in (reveal(later, order[:90]), reveal(later, order))
    )
    assert np.abs(early - later.official).mean() < 0.001
    np.testing.assert_allclose(full, nation[100:])


def test_the_deviation_from_turnout_matches_simulation(training, later, monkeypatch):
    monkeypatch.setattr("fhcr_dask.methods.best.turnout._ALIGNED", 0)
    vote, model, random = later.select(slice(1)), Model.from_arrays(training[BEST]), np.random.default_rng(0)
    posterior = TurnoutPosterior(model.turnout, evidence_of(vote, range(80)))
    scale = model.turnout.factors @ model.turnout.factors.T + np.diag(model.turnout.noise)
    rest = scale[80:, 80:] - scale[80:, :80] @ np.linalg.solve(scale[:80, :80], scale[:80, 80:])
    errors = posterior.volatility * random.multivariate_normal(np.zeros(80), rest, 4000)
    weights = np.c_[np.tile(vote.valid[:80, 0], (4000, 1)), posterior.expected[80:, 0] * np.exp(errors)]
    totals = weights @ vote.values / weights.sum(1, keepdims=True)
    part_out = weights[:, 80:].sum() / weights.sum()
    found = posterior.deviation(vote.values, np.ones((1, 160)))
    assert found.item() * part_out == pytest.approx(totals.std(), rel=0.1)


def test_the_cutoff_keeps_most_votes_and_seldom_moves():
    assert all(0.8 * votes < cutoff(votes) <= votes for votes in range(1, 3000))
    assert {cutoff(votes) for votes in range(64, 128)} == {64, 80, 96, 112}


def test_successive_days_share_one_tuning_and_fit_as_if_alone(counted, tmp_path):
    method, storage = Best(steps=2, half_life=60), Storage(tmp_path)
    # A region that has no weight yet, and empty features, are filled in anew for each day.
    past_weights, given = (
        counted.valid.copy(),
        np.random.default_rng(0).random(counted.vote_features.shape) < 0.9,
    )
    past_weights[0, :50] = np.nan
    counted = replace(counted, past_weights=past_weights, vote_features_given=given)
    fitted = [StoredTraining(counted.before(votes), storage)[method] for votes in (47, 41)]
    assert len(list(tmp_path.rglob("Tuning-*"))) == 1
    for name, array in Training(counted.before(41))[method].items():
        np.testing.assert_array_equal(fitted[1][name], array)


def test_a_stored_model_predicts_the_same(training, later):
    stored = bytes(arrays_bytes(training[BEST]))
    evidence = evidence_of(later, range(20))
    model = Model.from_arrays(read_arrays(stored)[0])
    found = model.predict(evidence, BEST.limit).mean
    np.testing.assert_array_equal(found, training.predict(BEST, evidence).mean)


def test_importing_best_loads_no_heavy_library():
    script = "import sys, fhcr_dask.methods.best; print({'autograd', 'numba', 'scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
