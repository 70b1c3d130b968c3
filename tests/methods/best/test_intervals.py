"""What every `Uncertainty` promises, for Best and for Conformal."""

from dataclasses import replace

import numpy as np
import pytest

from fhcr_dask.backtest.contract import check_method
from fhcr_dask.core.count import reveal
from fhcr_dask.core.method import Training
from fhcr_dask.core.orders import reveal_order
from fhcr_dask.core.outcome import QUANTITY
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.totals import Totals, summed
from fhcr_dask.decisions.majorities import POPULAR
from fhcr_dask.methods.best import Best
from fhcr_dask.methods.conformal import Conformal
from fhcr_dask.methods.paper.experts import Bias, Joint

LEVELS = np.array([1e-6, 0.05, 0.15, 0.5, 0.85, 0.95, 1 - 1e-6])
QUICK = Best(steps=3, half_life=60)
each_method = pytest.mark.parametrize(
    "method", [Best(steps=60), Conformal(Joint())], ids=["Best", "Conformal"]
)
each_quick_method = pytest.mark.parametrize(
    "method", [QUICK, Conformal(Bias(), trials=1)], ids=["Best", "Conformal"]
)


def forecast(training, method, later, known):
    count = reveal(later, np.asarray(known, int))
    return Totals(training, count, training.predict(method, count.evidence))


def all_quantiles(totals):
    regions = totals.region_quantiles(LEVELS, np.arange(totals.count.n_regions))
    return np.concatenate(
        [regions, *(totals.at(level).quantiles(LEVELS) for level in ("groups", "nation"))], 1
    )


def all_sums(panel):
    return np.vstack([panel.values, *(summed(panel, level).value[0] for level in ("groups", "nation"))])


@each_quick_method
def test_keeps_the_contract(method):
    check_method(method)


@each_method
@pytest.mark.parametrize("count", [0, 1, 40, 120, 159])
def test_intervals_nest_around_the_estimate(training, later, method, count):
    totals = forecast(training, method, later, range(count))
    quantiles = all_quantiles(totals)
    assert (np.diff(quantiles, axis=0) >= 0).all()
    assert (quantiles[5, -1] > quantiles[4, -1]).all()
    np.testing.assert_allclose(quantiles[3, : later.n_regions], totals.prediction.mean, atol=1e-6)
    np.testing.assert_allclose(quantiles[3, -1], totals.at("nation").estimate[0], atol=5e-3)


@each_method
def test_intervals_respect_the_votes_counted(training, later, method):
    totals = forecast(training, method, later, np.argsort(later.weights)[30:])
    weights, is_open = totals.ledger.counted + totals.ledger.out, totals.count.is_open[:, None]
    least, most = (
        all_sums(replace(later, values=np.where(is_open, rest, later.values), valid=weights))
        for rest in (0, 1)
    )
    quantiles = all_quantiles(totals)
    assert (quantiles >= least - 1e-12).all() and (quantiles <= most + 1e-12).all()
    chance = POPULAR.chance(totals.draws)
    assert set(chance[least[-1] > 0.5]) == {1} and set(chance[most[-1] <= 0.5]) == {0}


@each_method
def test_a_full_count_is_certain(training, later, method):
    totals, result = forecast(training, method, later, range(later.n_regions)), all_sums(later)
    np.testing.assert_allclose(all_quantiles(totals) - result, 0, atol=1e-12)
    np.testing.assert_array_equal(POPULAR.chance(totals.draws), result[-1] > 0.5)


@each_method
def test_draws_are_seeded_and_move_together(training, later, method):
    totals, again = (forecast(training, method, later, range(3)) for _ in range(2))
    draws = np.concatenate([totals.draws(level).value for level in ("groups", "nation")], 1)
    assert np.corrcoef(draws[:, :, 0].T)[-1, :-1].mean() > 0.4
    np.testing.assert_array_equal(draws[:, :-1], again.draws("groups").value)


@each_method
@pytest.mark.parametrize("order", ["random", "small-first"])
def test_ninety_percent_intervals_cover_about_ninety_percent(training, later, method, order):
    random, covered = np.random.default_rng(0), []
    for count in (0, 3, 20, 100) * 5:
        regions = reveal_order(order, training, random.random(later.n_regions))
        quantiles = all_quantiles(forecast(training, method, later, regions[:count]))
        truth = all_sums(later)
        inside = np.ma.array(
            (quantiles[1] <= truth) & (truth <= quantiles[5]), mask=quantiles[1] == quantiles[5]
        )
        covered.append(
            [inside[: later.n_regions].mean(), inside[later.n_regions : -1].mean(), inside[-1].mean()]
        )
    np.testing.assert_allclose(np.mean(covered, 0), 0.9, atol=0.055)


@each_method
def test_a_vote_does_not_depend_on_the_others_in_its_batch(training, later, method):
    together = all_quantiles(forecast(training, method, later, range(50)))
    alone = all_quantiles(forecast(training, method, later.select(np.array([7])), range(50)))
    np.testing.assert_allclose(alone[..., 0], together[..., 7], atol=1e-5)


def bare(panel):
    nothing = dict.fromkeys(["weights", "coordinates", "groups", "valid", "eligible", "official"])
    return replace(panel, region_features=np.empty((0, 0)), vote_features=np.empty((0, 0)), **nothing)


def with_gaps(panel):
    missing = np.random.default_rng(0).random(panel.values.shape) < 0.6
    missing[:, -1], missing[:3, :-1], missing[:, 4] = False, True, True
    return replace(
        panel, values=np.where(missing, np.nan, panel.values), valid=np.where(missing, np.nan, panel.valid)
    )


def few_regions(panel, count):
    return Panel(panel.regions[:count], panel.votes, panel.values[:count])


ODD = {
    "bare": bare,
    "gaps": with_gaps,
    "three votes": lambda panel: panel.select(slice(4)),
    "five votes": lambda panel: panel.select(slice(6)),
    "one region": lambda panel: few_regions(panel, 1),
    "three regions": lambda panel: few_regions(panel, 3),
    "constant": lambda panel: replace(panel, values=np.full_like(panel.values, 0.4)),
    "unanimous": lambda panel: replace(panel, values=np.round(panel.values)),
    "zeros": lambda panel: replace(panel, values=0 * panel.values, outcome=QUANTITY),
    "tiny": lambda panel: replace(panel, values=1e-12 * panel.values, outcome=QUANTITY),
    "huge": lambda panel: replace(panel, values=1e15 * panel.values, outcome=QUANTITY),
    "weightless": lambda panel: replace(panel, valid=None, weights=panel.weights * (np.arange(160) % 9 > 0)),
}


@each_quick_method
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ODD)
def test_odd_data_give_finite_intervals(counted, method, name):
    panel = ODD[name](counted.select(slice(24)))
    training, last = Training(panel.select(slice(-1))), panel.select(slice(-1, None))
    for count in {0, 1, panel.n_regions - 1, panel.n_regions}:
        assert np.isfinite(all_quantiles(forecast(training, method, last, range(count)))).all()


def test_conformal_leaves_the_estimate_alone_and_widens_for_a_skewed_count(training, later):
    small = np.argsort(later.weights)[:80]
    widths = []
    for known in (np.arange(80), small):
        totals, plain = (forecast(training, one, later, known) for one in (Conformal(Bias()), Bias()))
        np.testing.assert_array_equal(totals.prediction.mean, plain.prediction.mean)
        widths.append(np.diff(totals.at("nation").quantiles(np.array([0.05, 0.95])), axis=0).mean())
    assert widths[1] > 2 * widths[0]


def towns(random, lean_of_turnout, votes=5):
    """Each keeps its lean. In the last vote, turnout goes with the lean as it never did before."""
    lean = random.uniform(-0.25, 0.25, (200, 1))
    values = 0.5 + lean + random.normal(0, 0.01, (200, votes)) + random.normal(0, 0.02, votes)
    valid = 5000 * np.exp(random.normal(0, 0.02, values.shape) + lean * lean_of_turnout)
    return Panel(np.arange(200).astype(str), np.arange(votes).astype(str), values, valid=np.round(valid))


def test_a_new_pattern_of_turnout_is_read_from_the_known_regions():
    panel = towns(np.random.default_rng(0), np.array([0, 0, 0, 0, -0.5]))
    training, last = Training(panel.select(slice(-1))), panel.select(slice(-1, None))
    low, high = forecast(training, QUICK, last, range(100)).at("nation").quantiles(LEVELS)[[1, 5], 0, 0]
    assert low < summed(last, "nation").value.item() < high < low + 0.005


def test_the_nation_is_less_certain_where_turnout_is():
    """The shares are the same in both histories, and only the regions that lean to yes are open."""
    steady = towns(np.random.default_rng(0), 0, votes=20)
    erratic = replace(steady, valid=steady.valid * np.random.default_rng(1).lognormal(0, 0.4, (200, 20)))
    widths = []
    for panel in (steady, erratic):
        training, last = Training(panel.select(slice(-1))), panel.select(slice(-1, None))
        totals = forecast(training, QUICK, last, np.argsort(panel.values[:, 0])[:150])
        widths.append(np.ptp(totals.at("nation").quantiles(LEVELS)[[1, 5]]))
    assert widths[1] > 3 * widths[0]
