from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import fhcr_dask
from fhcr_dask.grid.expand import read_grid
from fhcr_dask.runner.plan import make_plan, missing_trials
from fhcr_dask.runner.study import Study
from fhcr_dask.sources.synthetic import synthetic_country
from fhcr_dask.store.storage import Storage
from tests.building import write_grid
from tests.command import ROOT


def planned(grid, panel, **options):
    study = Study(read_grid(grid), panel)
    return study, make_plan(study, missing_trials(study, Storage()), 2, **options)


@pytest.mark.parametrize("task_seconds", [None, 1e-6, 1e6])
def test_every_cell_is_planned_exactly_once(task_seconds):
    study, plan = planned(ROOT / "jobs/paper.toml", synthetic_country(), task_seconds=task_seconds)
    cells = Counter(
        (key, n, trial)
        for task in plan.tasks
        for key, (_, n_known) in task.methods.items()
        for n in n_known
        for trial in task.trials
    )
    wanted = {
        (series.key, n, trial) for series in study.series for n in series.n_known for trial in series.trials
    }
    assert cells == dict.fromkeys(wanted, 1)
    assert len(wanted) == (32 + 7) * 8 * 60


def test_parts_are_fitted_once_and_after_their_inputs(tmp_path, country):
    block = """methods = ["RegressICA", "BayesG+Links", "BayesG+Joint(r,v)+Links+Scaling"]
    links = ["Corr-5"]
    bootstraps = ["BIAS", "LIN(v)"]"""
    _, plan = planned(write_grid(tmp_path, block), country)
    counts = Counter((fit.name, fit.n_train) for fit in plan.fits)
    assert counts["Scored", 64] == counts["Scored", 49] == counts["NeighbourRegression", 64] == 1
    assert counts["ScaledLinks", 64] == 2
    for place, fit in enumerate(plan.fits):
        assert set(fit.after) <= {earlier.key for earlier in plan.fits[:place]}
    assert all(len({recipe.bootstrap for recipe, _ in task.methods.values()}) == 1 for task in plan.tasks)


def test_the_full_cross_needs_few_tasks():
    _, plan = planned(ROOT / "jobs/full-cross.toml", synthetic_country())
    assert sum(task.predictions for task in plan.tasks) > 20_000_000
    assert len(plan.tasks) < 2_500


@pytest.mark.parametrize("block", ['methods = ["MF+GP(r)"]', 'methods = "WeightedVec"\nlinks = "Corr-0.01"'])
def test_what_cannot_fit_is_refused_with_an_estimate(tmp_path, block):
    _, plan = planned(write_grid(tmp_path, block), synthetic_country(25_000, 12))
    with pytest.raises(fhcr_dask.InputError, match=r"needs about \d+\.\d GiB on a worker, which has 4.0"):
        plan.check_memory(4 * 2**30)


def test_a_backtest_of_many_days_loads_its_models_once_on_each_worker(tmp_path):
    panel = synthetic_country(2000, 60)
    panel = replace(panel, dates=np.datetime64("2012-01-01") + np.arange(60))
    grid = write_grid(tmp_path, 'methods = ["Best"]\nretrain = "each-day"\ntest_votes = 20\ntrials = 10')
    assert [len(task.trials) for task in planned(grid, panel)[1].tasks] == [5, 5]
