"""`Best` on synthetic nights, of a referendum and of an election."""

from dataclasses import replace

import numpy as np
import pytest

from fhcr_dask.core.count import State
from fhcr_dask.core.method import Training
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.core.totals import INTERVAL, Totals, summed
from fhcr_dask.methods.best import Best
from fhcr_dask.sources.synthetic import synthetic_country
from fhcr_dask.sources.synthetic_election import synthetic_election
from tests.nights import counted_to, leaning_night, with_counts

BEST = Best(steps=10)


@pytest.fixture(scope="module", params=["referendum", "election"])
def vote(request):
    panel = (
        synthetic_election(400) if request.param == "election" else with_counts(synthetic_country(400, 30))
    )
    return Training(panel.select(slice(-1))), panel.select(slice(-1, None))


def totals_of(training, count):
    return Totals(training, count, training.predict(BEST, count.evidence))


def group_error(training, truth, count):
    miss = totals_of(training, count).at("groups").estimate - summed(truth, "groups").value[0]
    return np.abs(miss[:, 0]).mean()


def without_partial(count):
    return replace(count, state=np.where(count.state == State.PARTIAL, State.OPEN, count.state))


@pytest.mark.parametrize("stated", [True, False])
def test_partial_counts_inform_regions_that_have_counted_nothing(vote, stated):
    training, truth = vote
    is_begun = np.arange(truth.n_regions) % 2 == 0
    count = counted_to(truth, 0.6 * is_begun, stated=stated)
    read, ignored = (
        np.nanmean(np.abs(training.predict(BEST, each.evidence).mean - truth.values)[~is_begun])
        for each in (count, without_partial(count))
    )
    assert read < 0.8 * ignored


@pytest.mark.parametrize("lean", [-0.15, 0.15])
def test_complete_regions_reveal_the_lean_of_the_others(vote, lean):
    training, truth = vote
    count = counted_to(truth, np.where(np.arange(truth.n_regions) % 4, 0.5, 1), lean)
    nation, true = totals_of(training, count).at("nation"), summed(truth, "nation").value[0, 0, 0]
    assert abs(nation.tally[0, 0] - true) > 0.03
    assert abs(nation.estimate[0, 0] - true) < 0.01


def test_movement_between_snapshots_reveals_the_lean_with_no_complete_region(vote):
    training, truth = vote
    parts = np.random.default_rng(0).uniform(0.15, 0.25, truth.n_regions)
    first, second = counted_to(truth, parts, 0.1), counted_to(truth, parts + 0.4, 0.1)
    assert group_error(training, truth, second.after(first.readings)) < 0.8 * group_error(
        training, truth, second
    )


@pytest.mark.parametrize("size", [0, 0.1])
def test_intervals_of_groups_hold(vote, size):
    training, truth = vote
    true, held = summed(truth, "groups").value[0, :, 0], []
    for seed in range(3):
        for count in leaning_night(truth, seed, size):
            low, high = totals_of(training, count).at("groups").quantiles(INTERVAL)[:, :, 0]
            held.append((low <= true) & (true <= high))
        assert np.median(high - low) < 0.015 + 0.4 * size
    assert np.mean(held) > 0.85


def test_counted_votes_bound_every_interval(vote):
    training, truth = vote
    count = counted_to(truth, 0.9, 0.3)
    totals, levels = totals_of(training, count), np.array([1e-6, 1 - 1e-6])
    low, high = totals.region_quantiles(levels, np.arange(truth.n_regions))
    part = totals.ledger.counted / (totals.ledger.counted + totals.ledger.out)
    assert (low >= part * count.values - 1e-6).all() and (high <= part * count.values + 1 - part + 1e-6).all()
    value, weight = totals.draws("nation")
    assert (value * weight >= (count.valid * count.values).sum(0) * (1 - 1e-6)).all()


@pytest.mark.parametrize("stated", [True, False])
def test_the_votes_still_out_are_forecast(vote, stated):
    training, truth = vote
    count = counted_to(truth, np.where(np.arange(truth.n_regions) % 3, 0.4, 1), stated=stated)
    out = totals_of(training, count).ledger.out.sum()
    assert out == pytest.approx((truth.valid - count.valid).sum(), rel=0.06)


def test_a_region_at_100_may_grow_until_nothing_is_open(vote):
    training, truth = vote
    is_last = np.arange(truth.n_regions) == truth.n_regions - 1

    def width(count):
        return np.ptp(totals_of(training, count).region_quantiles(INTERVAL, np.array([0]))[:, 0, 0])

    nearly, whole = counted_to(truth, np.where(is_last, 0.5, 1)), counted_to(truth, 1)
    assert 0 < width(replace(nearly, part=np.where(is_last, 0.5, 1))) < 0.02
    assert width(nearly) == width(replace(whole, part=np.ones(truth.n_regions))) == 0


def test_one_wild_partial_count_hardly_moves_the_other_regions(vote):
    training, truth = vote
    count = counted_to(truth, np.where(np.arange(truth.n_regions) % 2, 0, 0.5))
    values, valid = count.values.copy(), count.valid.copy()
    values[0], valid[0] = np.eye(values.shape[1])[0], 9 * valid[0]
    sound, wild = (
        training.predict(BEST, each.evidence).mean[1::2]
        for each in (count, replace(count, values=values, valid=valid))
    )
    assert np.abs(wild - sound).mean() < 0.002


def test_a_reading_is_remembered_once_outgrown_and_forgotten_if_the_count_falls_below_it(vote):
    _, truth = vote
    count = None
    for part in (0.2, 0.2, 0.7, 0.8, 0.5, 0.6):
        count = counted_to(truth, part * (np.arange(truth.n_regions) == 3)).after(count and count.readings)
    assert count.earlier.rows.tolist() == [3, 3] and count.earlier.part.tolist() == [0.2, 0.5]


@pytest.mark.parametrize("has_counts", [True, False])
def test_a_history_of_shares_alone_will_do(has_counts):
    panel = synthetic_country(200, 20)
    panel = replace(panel, weights=panel.weights / panel.weights.sum())
    training, truth = Training(panel.select(slice(-1))), panel.select(slice(-1, None))
    counts = replace(truth, valid=1e6 * truth.weights[:, None]) if has_counts else truth
    nation = totals_of(training, counted_to(counts, 0.8 * (np.arange(200) > 9))).at("nation")
    assert nation.part_out[0, 0] == pytest.approx(1 - 0.8 * truth.weights[10:].sum(), abs=0.02)
    assert nation.estimate[0, 0] == pytest.approx(truth.weights @ truth.values[:, 0], abs=0.005)


def test_a_method_that_ignores_partial_counts_has_their_votes_in_its_totals(vote):
    training, truth = vote
    part = np.array([1, 0.25, 0])[np.arange(truth.n_regions) % 3]
    count = counted_to(truth, part, 0.1)
    guess = truth.outcome.possible(np.full(truth.values.shape, 0.3))
    last = training.panel.valid[:, -1]
    final = np.where(part > 0, truth.valid[:, 0], last * truth.valid[part == 1].sum() / last[part == 1].sum())
    amount = (part * final) @ np.nan_to_num(count.values) + ((1 - part) * final) @ guess
    estimate = Totals(training, count, Prediction(guess)).at("nation").estimate[0]
    np.testing.assert_allclose(estimate, amount / final.sum())


def test_a_mistyped_city_that_is_nearly_counted_hardly_moves_the_other_regions(vote):
    training, truth = vote
    city, part = np.nanargmax(truth.valid[:, 0]), 1.0 * (np.arange(truth.n_regions) % 10 == 0)
    part[city] = 0.97
    count = counted_to(truth, part)
    values = count.values.copy()
    values[city] = np.eye(values.shape[1])[0]
    counts = without_partial(count), replace(count, values=values)
    unheard, wild = (training.predict(BEST, each.evidence).mean for each in counts)
    assert np.abs(wild - unheard)[part == 0].mean() < 0.002


def test_the_regions_draws_have_their_own_spread_and_sum_to_the_groups():
    panel = synthetic_election(400)
    training, truth = Training(panel.select(slice(-1))), panel.select(slice(-1, None))
    totals = totals_of(training, counted_to(truth, np.arange(truth.n_regions) % 3 / 2))
    spread, rows = totals.prediction.uncertainty, np.flatnonzero(totals.count.is_open)
    regions = spread.draws("regions", totals.open_mean).value[:, :, 0]
    drawn = np.ptp(np.quantile(regions[:, rows], INTERVAL, 0), axis=0)
    ratios = drawn / np.ptp(spread.regions(INTERVAL, rows)[:, :, 0], axis=0)
    assert ratios.min() > 0.8 and ratios.max() < 1.25

    weights = (truth.group_of[:, None] == np.arange(len(truth.group_names))) * totals.ledger.out
    groups = spread.draws("groups", totals.at("groups").open_mean).value[:, :, 0]
    weights, groups = weights[:, weights.any(0)], groups[:, weights.any(0)]
    assert ((regions @ weights / weights.sum(0) - groups).std(0) < 0.1 * groups.std(0)).all()
