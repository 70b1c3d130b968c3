"""Best on synthetic elections and short histories."""

from dataclasses import replace

import numpy as np
import pytest

from fhcr_dask.core.count import reveal
from fhcr_dask.core.method import Training
from fhcr_dask.core.outcome import QUANTITY
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.totals import INTERVAL, Totals, true_result
from fhcr_dask.methods.best import Best
from fhcr_dask.methods.elections.swing import Swing
from fhcr_dask.sources.synthetic_election import synthetic_election
from tests.elections import election


def forecast(panel, n_known, history=None, method=None):
    """Of the last vote, with the regions known in their order."""
    earlier = panel.select(slice(-1)) if history is None else panel.select(slice(history))
    training, now = Training(earlier), panel.select(slice(-1, None))
    count = reveal(now, np.flatnonzero(now.present)[:n_known])
    return Totals(training, count, training.predict(method or Best(), count.evidence)), now


def rmse(totals, now):
    return np.sqrt(np.nanmean(np.square(totals.prediction.mean - now.values)[totals.count.is_open]))


def coverage(totals, now):
    rows = np.flatnonzero(totals.count.is_open)
    (low, high), truth = totals.region_quantiles(INTERVAL, rows), now.values[rows]
    return ((low <= truth) & (truth <= high))[~np.isnan(truth)].mean()


@pytest.fixture(scope="module")
def elections():
    return synthetic_election(200)


@pytest.fixture(scope="module")
def night(elections):
    return forecast(elections, 25)[0]


def test_it_beats_swing_and_its_intervals_hold(elections):
    totals, now = forecast(elections, 60)
    assert rmse(totals, now) < 0.9 * rmse(*forecast(elections, 60, method=Swing()))
    assert 0.85 < coverage(totals, now) < 0.96


@pytest.mark.parametrize("level", ["groups", "regions"])
def test_each_draw_is_one_course_of_events_at_every_level(night, level):
    value, weight = night.draws(level)
    nation = night.draws("nation")
    mismatch = (value * weight).sum(1) / weight.sum(1) - nation.value[:, 0]
    assert (mismatch.std(0) < 0.1 * nation.value.std(0)).all()
    np.testing.assert_allclose(weight.sum(1), nation.weight[:, 0], rtol=1e-4)


def test_chances_and_quantiles_agree_with_the_draws(night):
    rows = night.count.evidence.unknown
    draws = night.draws("regions").value[:, rows]
    counted = np.eye(draws.shape[2])[draws.argmax(2)].mean(0)
    assert np.abs(night.prediction.uncertainty.leads(rows) - counted).max(1).mean() < 0.02
    low, high = night.region_quantiles(INTERVAL, rows)
    stands = night.count.ballot.standing[rows]
    assert ((low <= draws) & (draws <= high))[:, stands].mean() == pytest.approx(0.9, abs=0.03)
    assert not draws[:, ~stands].any()


def test_turnout_is_learned_and_moves_the_total():
    random = np.random.default_rng(0)
    first = random.uniform(0.2, 0.8, 200)
    before = election(np.column_stack([first, 1 - first]) * 2000)
    now = replace(before, valid=before.valid * np.exp(first - 0.5 + random.normal(0, 0.01, 200))[:, None])
    training, count = Training(before), reveal(now, np.arange(40))
    totals = Totals(training, count, training.predict(Best(), count.evidence))
    truth = true_result(now, "nation")
    assert truth.value[0, 0, 0] - first.mean() > 0.02
    np.testing.assert_allclose(totals.estimates("nation").value, truth.value, atol=0.002)
    low, high = np.quantile(totals.draws("nation").weight[:, 0, 0], INTERVAL)
    assert low < truth.weight[0, 0, 0] < high < 1.05 * low


def test_a_run_off_learns_where_the_losers_voters_go():
    random = np.random.default_rng(0)
    first = random.dirichlet([12, 10, 4, 4], 300) * 5000
    before, now = election(first), election(first @ [[1, 0], [0, 1], [0.1, 0.9], [0.2, 0.8]])
    mean = Training(before).predict(Best(), reveal(now, np.arange(60)).evidence).mean
    assert np.abs(mean - now.values).mean() < 0.003


def test_predecessors_set_a_merged_partys_start():
    before = election(np.random.default_rng(0).dirichlet([6, 3, 9], 50) * 5000)
    merged = replace(before, predecessors=np.array([["U", "A"], ["U", "B"]]))
    now = election(before.values @ [[1, 0], [1, 0], [0, 1]], "UC")
    mean = Training(merged).predict(Best(), reveal(now, np.arange(0)).evidence).mean
    np.testing.assert_allclose(mean, now.values, atol=0.025)


@pytest.mark.parametrize("kind", ["election", "referendum", "quantity"])
@pytest.mark.parametrize("history", [0, 1, 2])
def test_short_histories_start_wide_and_learn(elections, country, kind, history):
    quantity = replace(country, values=3e3 * country.values - 1e6, outcome=QUANTITY, official=None)
    panel = {"election": elections, "referendum": country, "quantity": quantity}[kind]
    (unknown, now), (early, _), (later, _) = (forecast(panel, known, history) for known in (0, 3, 60))
    assert rmse(later, now) < 0.9 * np.sqrt(np.nanmean(np.nanvar(now.values, 0)))
    assert coverage(later, now) > 0.8
    widths = [np.ptp(each.at("nation").quantiles(INTERVAL), axis=0).max() for each in (unknown, early, later)]
    assert widths[1] > 2 * widths[2]
    if kind != "quantity":
        assert widths[0] > max(0.15, widths[1])
        assert coverage(unknown, now) > 0.7


@pytest.mark.parametrize("n_known", [0, 1, 2, 4, 5])
@pytest.mark.parametrize("has_counts", [False, True])
def test_tiny_and_unanimous_data(n_known, has_counts):
    """One region is new, one has a single candidate, and nothing else is known of any."""
    nan = np.nan
    before = [[1, 0], [0.5, 0.5], [nan, nan], [0.5, 0.5], [0, 1]]
    now = [[1, 0, 0], [0.5, 0.5, nan], [0.2, 0.3, 0.5], [nan, 1, nan], [0, 1, 0]]
    template = election([[1, 1]] * 5)
    panel = Panel(
        template.regions,
        np.array(["before", "now"]),
        np.hstack([before, now]),
        template.outcome,
        valid=np.array([[1, 1], [2, 2], [nan, 10], [4, 7], [3, 3]]) if has_counts else None,
        parties=np.array(list("ABABC")),
        party_votes=np.array([0, 0, 1, 1, 1]),
    )
    totals, _ = forecast(panel, n_known)
    np.testing.assert_allclose(totals.prediction.mean[3], [0, 1, 0])
    for level in ("nation", "regions"):
        np.testing.assert_allclose(totals.draws(level).value.sum(2), 1, rtol=1e-5)


def test_the_order_of_regions_and_parties_does_not_matter(elections):
    rows = np.r_[np.arange(40)[::-1], np.arange(40, 200)[::-1]]
    columns = np.lexsort((-np.arange(len(elections.parties)), elections.party_votes))
    by_region = ("regions", "region_features", "weights", "coordinates", "groups", "valid", "eligible")
    shuffled = replace(
        elections,
        **{name: getattr(elections, name)[rows] for name in by_region},
        values=elections.values[rows][:, columns],
        parties=elections.parties[columns],
    )
    first, second = (forecast(panel, 40)[0].prediction.mean for panel in (elections, shuffled))
    np.testing.assert_allclose(first[rows, ::-1], second, atol=1e-4)


def test_a_swapped_return_that_is_alone_in_its_group_moves_little():
    random = np.random.default_rng(0)
    first, groups = random.uniform(0.2, 0.4, 300), np.repeat(list("abcdefghij"), 30)
    second = first + random.normal(0.02, 0.01, 300)
    second[270] = 1 - second[270]
    before, now = (election(np.column_stack([x, 1 - x]) * 20_000, groups=groups) for x in (first, second))
    mean = Training(before).predict(Best(), reveal(now, np.r_[0:270:3, 270]).evidence).mean
    assert np.abs(mean - now.values)[271:].mean() < 0.02


def test_a_party_that_enters_a_region_starts_as_in_those_like_it():
    random = np.random.default_rng(0)
    feature = random.uniform(-1, 1, (200, 1))
    counts = np.column_stack([np.full((200, 2), 4000), 1200 + 1000 * feature])
    skipped = np.where((np.arange(200) >= 100)[:, None] & [False, False, True], np.nan, counts)
    before, now = replace(election(skipped), region_features=feature), election(counts)
    mean = Training(before).predict(Best(), reveal(now, np.arange(0)).evidence).mean
    assert np.corrcoef(mean[100:, 2], now.values[100:, 2])[0, 1] > 0.95


def test_a_narrow_winner_gains_only_where_regions_are_races_of_their_own():
    counts = np.array([[4990, 5010, 100], [5010, 4990, 100], [5000, 5000, 100], [5000, 5000, 100]], float)

    def lead(counts):
        panel = election(counts, groups="aaaa")
        mean = Training(panel).predict(Best(), reveal(panel, np.arange(0)).evidence).mean
        return mean[1, 0] - mean[1, 1]

    assert lead(counts) == pytest.approx(0.002, abs=0.001)
    counts[3, 2] = np.nan
    assert lead(counts) == pytest.approx(0.012, abs=0.002)  # as likely as not, a first term for either side


def test_where_the_winner_withdraws_a_newcomer_does_not_inherit_the_seat():
    """Elsewhere N takes the voters of the small C. In the first region, A and B had stood aside for D."""
    random = np.random.default_rng(0)
    large, small = random.normal([5000, 3500], 400, (300, 2)), random.uniform(0, 400, 300)
    before = np.column_stack([large, small, np.full(300, np.nan)])
    before[0] = np.nan, np.nan, 200, 9000
    now = election(np.column_stack([large, small + 100]), "ABN")
    prediction = Training(election(before)).predict(Best(), reveal(now, np.arange(100, 300)).evidence)
    assert prediction.mean[0, 2] < 0.15
    low, high = prediction.uncertainty.regions(INTERVAL, np.array([0, 1]))[:, :, 0]
    assert (high - low)[0] > 3 * (high - low)[1]
