from collections import Counter

from fhcr_dask.runner.backlog import Backlog
from fhcr_dask.runner.plan import FitTask, Task
from tests.building import write_grid
from tests.runner.test_plan import planned


def cells(tasks):
    return Counter((key, ns, task.trials) for task in tasks for key, (_, ns) in task.methods.items())


def test_idle_workers_do_not_wait_for_another_configurations_fit(tmp_path, country):
    block = 'methods = ["WeightedVec", "BayesG+Joint(r,v)+Links+Scaling"]'
    _, plan = planned(write_grid(tmp_path, block), country, task_seconds=1e6)
    backlog, fitted = Backlog(plan), set()
    while steps := [step for _, step in backlog.ready()]:
        assert all(isinstance(step, FitTask) and fitted >= set(step.after) for step in steps)
        backlog.finish(quick := [step for step in steps if step.name != "ScaledLinks"])
        fitted |= {step.key for step in quick}
    assert backlog.partly_ready(0) == []
    [(_, early)] = backlog.partly_ready(5)
    assert [recipe.method for recipe, _ in early.methods.values()] == ["WeightedVec"]
    backlog.finish(plan.fits)
    [(_, late)] = backlog.ready()
    assert isinstance(late, Task)
    assert cells([early, late]) == cells(plan.tasks)
    assert backlog.blocked() == []
