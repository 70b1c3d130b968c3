import numpy as np
import pytest
from scipy import stats

from fhcr_dask.significance.jackknife import Jackknife
from fhcr_dask.significance.lead import ranking
from fhcr_dask.significance.metrics import described, is_ranked


def estimate(scores, days):
    """Of figures x trials x votes."""
    count, trials, votes = scores.shape
    jackknife = Jackknife(np.abs(scores).sum((1, 2)), trials, days, votes)
    for trial in range(trials):
        jackknife.add(np.arange(count), np.full(count, trial), scores[:, trial])
    return jackknife.estimate()


def simulated(count, trials, sizes, by_day, by_trial, skewed=False):
    """Paired differences whose true mean is 0.3, with effects of the day, the vote and the trial."""
    random, votes = np.random.default_rng(0), sum(sizes)

    def noise(*shape):
        return (random.gamma(8, size=shape) - 8) / np.sqrt(8) if skewed else random.normal(size=shape)

    scores = 0.3 + by_day * (noise(count, 1, len(sizes)).repeat(sizes, 2) + noise(count, 1, votes))
    scores = scores + by_trial * noise(count, trials, 1) + noise(count, trials, votes)
    return estimate(scores, np.cumsum([0, *sizes[:-1]]))


@pytest.mark.parametrize(
    ("trials", "sizes", "by_day", "by_trial", "skewed"),
    [
        (60, [1] * 50, 1, 1, False),
        (60, [1] * 50, 1, 0.1, True),
        (20, [1] * 50, 0.05, 1, True),
        (20, [1] * 30, 0.2, 0.2, False),
        (10, [3, 2, 4, 4, 2], 1, 0.1, False),
        (1, [1] * 20, 1, 0, False),
    ],
)
def test_a_paired_interval_covers_the_true_difference(trials, sizes, by_day, by_trial, skewed):
    found = simulated(3000, trials, sizes, by_day, by_trial, skewed)
    covered = (np.abs(found.mean - 0.3) <= found.margin()).mean()
    print(f"covered {covered:.1%}")
    assert 0.93 <= covered <= 0.97


def test_corrected_intervals_hold_together():
    found = simulated(8000, 10, [1] * 20, 1, 1)
    together = (np.abs(found.mean - 0.3) <= found.margin(10)).reshape(-1, 10).all(1)
    assert together.mean() >= 0.93


def test_one_trial_gives_the_t_test():
    scores = np.random.default_rng(0).normal(0.3, 1, (1, 1, 25))
    found = estimate(scores, np.arange(25))
    assert found.p_value()[0] == pytest.approx(stats.ttest_1samp(scores.ravel(), 0).pvalue)


@pytest.mark.parametrize("votes", [2, 3, 4])
@pytest.mark.parametrize("trials", [1, 10, 60])
def test_few_votes_give_no_falsely_narrow_interval(votes, trials):
    found = simulated(3000, trials, [1] * votes, 1, 1 if trials > 1 else 0)
    assert (np.abs(found.mean - 0.3) <= found.margin()).mean() >= 0.93


@pytest.mark.parametrize("methods", [2, 5])
def test_among_equal_methods_a_lead_is_seldom_called_real(methods):
    scores = np.random.default_rng(0).normal(size=(2000, methods, 4, 20))
    ranked = np.take_along_axis(scores, scores.mean((2, 3)).argsort(1)[..., None, None], 1)
    gaps = estimate((ranked[:, 1:] - ranked[:, :1]).reshape(-1, 4, 20), np.arange(20))
    assert (gaps.mean > gaps.margin()).reshape(2000, -1).all(1).mean() <= 0.05


def test_configurations_are_ranked_only_where_they_meet():
    nan = np.nan
    everywhere, late, alone = [9, 8, 8, nan], [nan, 7, 6, nan], [nan, nan, nan, 1]
    assert ranking(np.array([alone, everywhere, late])).tolist() == [2, 1, 0]


def test_a_metric_of_unknown_direction_has_no_best():
    assert (is_ranked("wrong_runners_up"), is_ranked("races_decided")) == (True, False)
    assert described("races_decided").title == "races decided"
