"""A live forecast builds on its last conditioning, and must give what a fresh one gives."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from fhcr_dask import Forecaster, watch
from fhcr_dask.methods.best import Best
from fhcr_dask.methods.shared import sweep
from fhcr_dask.methods.shared.conditioning import condition
from fhcr_dask.methods.shared.sweep import Sweep, Swept
from tests.swiss_day import returns_of

REGIONS = 60
RANDOM = np.random.default_rng(0)
ROOT, FACTORS, RIGHT = (RANDOM.normal(size=(REGIONS, size)).astype("f4") for size in (150, 4, 3))
COVARIANCE = ROOT @ ROOT.T / 150
PRECISION = np.linalg.inv(COVARIANCE)


def counts(steps):
    """Regions come, some are withdrawn, and now and then the count jumps."""
    random, is_known = np.random.default_rng(1), np.zeros(REGIONS, bool)
    for step in range(steps):
        is_known = is_known | (random.random(REGIONS) < 0.15)
        is_known &= random.random(REGIONS) > 0.03
        yield (
            is_known := random.random(REGIONS) < random.choice([0, 0.5, 1]) if step % 11 == 10 else is_known
        )


def check(block, is_known):
    dense, k, u = COVARIANCE.astype(float), is_known, ~is_known
    precision = np.linalg.inv(dense[np.ix_(k, k)])
    gain = dense[np.ix_(u, k)] @ precision
    rest, sums = dense[np.ix_(u, u)] - gain @ dense[np.ix_(k, u)], RIGHT * u[:, None]
    factors = block.factors if isinstance(block, Swept) else block.swept(FACTORS)
    for found, expected in [
        (block.solve(RIGHT)[k], precision @ RIGHT[k]),
        (block.extend(RIGHT[:, :1])[u], gain @ RIGHT[k, :1]),
        (block.precisions()[k], precision.diagonal()),
        (block.variances(np.flatnonzero(u)), rest.diagonal()),
        (block.covariance_times(sums)[u], rest @ sums[u]),
        (block.covariance_of(sums), sums[u].T @ rest @ sums[u]),
        (factors[k], precision @ FACTORS[k]),
        (factors[u], FACTORS[u] - gain @ FACTORS[k]),
    ]:
        np.testing.assert_allclose(found, expected, atol=3e-4)


def test_a_sweep_and_a_fresh_conditioning_are_the_dense_conditional(monkeypatch):
    monkeypatch.setattr(sweep, "_BATCH", 7)
    followed = Sweep(COVARIANCE, PRECISION, FACTORS)
    for is_known in counts(200):
        check(Swept(followed, is_known), is_known)
        check(condition(COVARIANCE, PRECISION.view, is_known), is_known)


def test_earlier_answers_hold_after_later_questions_and_from_any_thread():
    followed, asked = Sweep(COVARIANCE, PRECISION, FACTORS), list(counts(40))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, [Swept(followed, is_known) for is_known in asked], asked))


def test_an_interrupted_sweep_is_not_built_on(monkeypatch):
    followed, (first, second) = Sweep(COVARIANCE, PRECISION, FACTORS), counts(2)
    Swept(followed, first)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(sweep, "Whitener", None)  # by then, rows have been cleared
        Swept(followed, second)
    check(Swept(followed, first), first)


def test_a_night_gives_the_forecasts_of_a_fresh_start(counted, monkeypatch):
    order, method = np.random.default_rng(2).permutation(counted.n_regions), Best(steps=20)
    spans = [(0, 10), (0, 30), (3, 50), (0, 70), (5, 90), (0, 110), (0, 130)]
    snapshots = [returns_of(counted, -1, order[slice(*span)]) for span in spans]
    snapshots[-2]["final"] = np.arange(110) > 4
    fresh = list(map(Forecaster(counted, method).update, snapshots))
    monkeypatch.setattr(sweep, "_FEWEST_REGIONS", 0)
    night = list(map(Forecaster(counted, method).update, snapshots))
    assert isinstance(night[-3].votes[0].totals.prediction.uncertainty.posterior.blocks[0][1], Swept)
    for ours, theirs in zip(night, fresh, strict=True):
        pd.testing.assert_frame_equal(ours.table(), theirs.table(), atol=1e-3, rtol=1e-5)


def test_a_restart_of_watch_changes_no_digit(counted, monkeypatch, tmp_path):
    monkeypatch.setattr(sweep, "_FEWEST_REGIONS", 0)
    feed, steady = tmp_path / "returns.csv", Forecaster(counted, Best(steps=20))
    for count in (20, 40, 60):
        returns_of(counted, -1, np.arange(count)).to_csv(feed, index=False)
        kept_on = watch(steady, feed, out=tmp_path / "steady", polls=1)
        restarted = watch(Forecaster(counted, Best(steps=20)), feed, out=tmp_path / "restarted", polls=1)
    assert len(kept_on) == 3 and kept_on.equals(restarted)
