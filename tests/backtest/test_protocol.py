from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm, spearmanr

from fhcr_dask import InputError, Prediction, Training
from fhcr_dask.backtest.protocol import Backtest, Setting
from fhcr_dask.backtest.scores import score
from fhcr_dask.backtest.trials import run_trials
from fhcr_dask.core.count import reveal
from fhcr_dask.core.orders import reveal_order, trial_draws
from fhcr_dask.core.outcome import QUANTITY
from fhcr_dask.core.prediction import EVEN_LEVELS, Draws
from fhcr_dask.core.totals import Ledger
from tests.building import build


def draw(panel, trial=1):
    return next(trial_draws(123, panel.n_regions, [trial]))[1]


def first_case(panel, setting, n_known):
    training = Training(panel.select(slice(-setting.test_votes)))
    return training, next(Backtest(panel, setting).cases(training, draw(panel), [n_known]))


def test_trial_i_is_the_ith_draw_of_one_stream(country):
    assert np.array_equal(draw(country, 61), np.random.RandomState(123).rand(61, country.n_regions)[-1])


def test_small_regions_tend_to_come_first(country):
    order = reveal_order("small-first", Training(country), draw(country))
    assert 0.55 < spearmanr(country.weights[order], np.arange(len(order)))[0] < 0.85


def test_whole_areas_arrive_together(country):
    order = reveal_order("clustered", Training(country), draw(country))
    assert np.count_nonzero(np.diff(country.membership[order])) == len(country.group_names) - 1
    first = reveal_order("clustered", Training(replace(country, groups=None)), draw(country))[:10]
    assert country.coordinates[first].var(0).sum() < country.coordinates.var(0).sum() / 2


def test_recorded_order_breaks_ties_anew_and_puts_the_unrecorded_last(country):
    arrivals = np.r_[np.nan, np.arange(country.n_regions - 1) % 2]
    orders = [reveal_order("recorded", Training(country), draw(country, trial), arrivals) for trial in (1, 2)]
    assert all(np.array_equal(arrivals[order], np.sort(arrivals), equal_nan=True) for order in orders)
    assert not np.array_equal(*orders)


def test_each_day_trains_on_earlier_days_alone(country):
    dates = np.datetime64("2000-01-01") + np.arange(country.n_votes) // 3
    backtest = Backtest(replace(country, dates=dates), Setting(5, retrain="each-day"))
    columns = {n_train: batches[0].columns.tolist() for n_train, batches in backtest.batches.items()}
    assert columns == {63: [0], 66: [1, 2, 3], 69: [4]}


def test_test_votes_that_split_a_day_do_not_train_on_it(country):
    dates = np.datetime64("2000-01-01") + np.arange(country.n_votes) // 3
    assert list(Backtest(replace(country, dates=dates), Setting(5)).batches) == [63]


def test_a_missing_cell_is_neither_known_nor_scored_nor_counted(country):
    values = country.values.copy()
    values[:, -2:] = 0.7
    values[:60, -1] = values[60:70, -2] = np.nan
    panel = replace(country, values=values, official=None)
    backtest, training = Backtest(panel, Setting(2)), Training(panel.select(slice(-2)))
    assert backtest.checked_n_known(None) == (1, 5, 10, 50, 81)
    cells, failures = run_trials(backtest, lambda _: training, {"key": (build("BIAS"), [81])}, [1])
    assert not failures
    for metric in ("rmse", "national_mae", "group_mae"):
        np.testing.assert_allclose(cells["key", 81, 1].scores[metric], 0, atol=1e-9)


def test_known_regions_keep_their_counts_and_others_scale_their_last_turnout(country):
    valid = np.outer(country.weights, np.ones(country.n_votes))
    valid[:, -1] *= 2
    valid[0, -1], valid[1, -1], valid[5, -2] = valid[0, -1] + 9, valid[1, -1] - 9, np.nan
    panel = replace(country, valid=valid)
    ledger = Ledger(reveal(panel.select([-1]), np.array([0, 1])), Training(panel.select(slice(-1))))
    np.testing.assert_allclose((ledger.counted + ledger.out)[:, 0], valid[:, -1])


def test_errors_of_an_unbounded_quantity_are_in_its_own_unit(country):
    panel = replace(country, values=50 * country.values, outcome=QUANTITY, official=None)
    training, case = first_case(panel, Setting(3), 0)
    scores, by_group = score(training, case, Prediction(panel.values[:, -3:] + 2))
    assert "national_error" not in scores
    np.testing.assert_allclose([scores["rmse"], scores["national_mae"], *by_group], 2)


def test_scores_of_a_normal_forecast_match_the_closed_forms(country):
    training, case = first_case(country, Setting(3), 10)
    truth, spread, offset = country.values[:, -3:], 0.01, 0.012

    class Normal:
        def regions(self, levels, rows):
            return norm.ppf(levels[:, None, None], truth[rows] + offset, spread)

        def draws(self, level, expected):
            return Draws(norm.ppf(EVEN_LEVELS[:, None, None], expected, spread))

    scores, _ = score(training, case, Prediction(truth, uncertainty=Normal()))
    z = offset / spread
    crps = 100 * spread * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - 1 / np.sqrt(np.pi))
    assert scores["crps"] == pytest.approx([crps] * 3, rel=0.01)
    assert scores["width_90"] == pytest.approx([100 * spread * 3.29] * 3, rel=1e-3)
    assert [scores[name][0] for name in ("coverage_70", "coverage_90", "national_coverage_50")] == [
        0,
        100,
        100,
    ]
    nation = country.official[-3:]
    assert scores["brier"] == pytest.approx(norm.sf(np.abs(nation - 0.5) / spread) ** 2, abs=0.02)


def with_two_recorded_days(country):
    """Two votes a day. On the last day but one the regions report in order, and on the last in reverse."""
    arrivals = np.full(country.values.shape, np.nan)
    arrivals[:, -4:] = np.arange(country.n_regions)[:, None] * [1, 1, -1, -1]
    days = np.datetime64("2000-01-01") + np.arange(-country.n_votes, 0) // 2
    return replace(country, arrivals=arrivals, dates=days)


def first_to_report(panel, setting):
    backtest, first = Backtest(panel, setting), {}
    for n_train in backtest.batches:
        for case in backtest.cases(Training(panel.select(slice(n_train))), draw(panel), [1]):
            first |= dict.fromkeys(
                backtest.tested[case.batch.columns] - panel.n_votes, case.evidence.known[0]
            )
    return first


def test_days_without_arrivals_borrow_the_recorded_days_in_turn(country):
    panel, last = with_two_recorded_days(country), country.n_regions - 1
    first = first_to_report(panel, Setting(10, order="lent"))
    assert [first[vote] for vote in range(-10, 0)] == [0, 0, last, last, 0, 0, 0, 0, last, last]
    assert np.isnan(panel.arrivals[:, :-4]).all()


def test_until_ends_the_test_votes_at_a_day(country):
    panel = with_two_recorded_days(country)
    assert sorted(first_to_report(panel, Setting(3, order="lent", until="1999-12-29"))) == [-7, -6, -5]
    assert sorted(first_to_report(panel, Setting(2, order="recorded", until="1999-12-30"))) == [-4, -3]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (Setting(3, order="lent"), "needs arrivals"),
        (Setting(3, until="1800-01-01"), "needs a date"),
    ],
)
def test_a_protocol_that_the_data_cannot_serve_is_refused(country, setting, message):
    with pytest.raises(InputError, match=message):
        Backtest(country, setting)
