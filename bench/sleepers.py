"""Stand-ins for a worker's two steps. They read models and write shards, but sleep instead of computing."""

import pickle
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from fhcr_dask.backtest.trials import Cell, run_trials
from fhcr_dask.catalog.build import Recipe, configure
from fhcr_dask.core.method import Links
from fhcr_dask.runner.shards import write_shard
from fhcr_dask.runner.worker import TaskResult
from fhcr_dask.store.arrays import read_arrays
from fhcr_dask.store.models import StoredTraining
from fhcr_dask.store.storage import Storage

COSTS, SAMPLED = "costs.pickle", "JBG-Ensemble"
bytes_read = {}  # by this worker, for each path


@dataclass
class Costs:
    """CPU seconds. Methods are measured from one bootstrap, and the other bootstraps on their own."""

    fits: dict  # by the fit's key
    paths: dict  # the model that stands for each fit's
    loading: dict  # by path
    reads: dict  # by the configuration's key: the paths of its models
    methods: dict  # by the configuration's key and N_k, less its bootstrap
    bootstraps: dict  # by name and N_k
    cells: list  # real scores, which the shards repeat
    writing: tuple  # a shard, and each cell in it

    def of(self, step):
        if hasattr(step, "route"):
            return self.fits[step.key]
        places = [(key, recipe.bootstrap, n) for key, (recipe, ns) in step.methods.items() for n in ns]
        shared = sum(self.bootstraps[place] for place in {place[1:] for place in places})
        cells = sum(self.methods[key, n] + self.writing[1] for key, _, n in places)
        return self.writing[0] + len(step.trials) * (shared + cells)


def measure(study, plan, storage):
    training = cache(lambda n_train: StoredTraining(study.panel.select(slice(n_train)), storage))
    fits, paths = {}, {}
    for fit in plan.fits:
        part = configure(study.grid.catalog, fit.recipe).model
        for place in fit.route:
            part = list(part.parts())[place]
        part, trained = _sampled(study, part), training(fit.n_train)
        trained.graph(part) if isinstance(part, Links) else trained[part]
        fits[fit.key], paths[fit.key] = trained.fit_seconds[part], trained.path(part)
    loading = {path: _seconds(read_arrays, storage.read(path)) for path in set(paths.values())}

    [backtest], n_known = study.backtests.values(), study.series[0].n_known
    models = {key: _sampled(study, series.configuration.model) for key, series in study.by_key.items()}
    names = {series.configuration.recipe.bootstrap for series in study.series}
    starts = {name: configure(study.grid.catalog, Recipe(name)).model for name in names}

    def trial(methods, n_known):
        return run_trials(backtest, training, {method: (method, n_known) for method in methods}, [1])[0]

    trial({*models.values(), *starts.values()}, n_known[-1:])  # loads what a worker loads once
    cells = trial({*models.values(), starts[SAMPLED]}, n_known)
    bootstraps = {
        (name, n): trial([starts[name]], [n])[starts[name], n, 1].seconds for name in names for n in n_known
    }
    methods = {
        (key, n): cells[model, n, 1].seconds - cells[starts[SAMPLED], n, 1].seconds
        for key, model in models.items()
        for n in n_known
    }
    by_key, n_train = {fit.key: fit for fit in plan.fits}, max(backtest.batches)

    def below(keys):
        return {
            path
            for key in keys
            if by_key[key].n_train == n_train
            for path in {paths[key], *below(by_key[key].after)}
        }

    reads = {key: below(after) for key, after in plan.after.items()}
    scores = [
        _Finished(cell.votes, cell.scores, cell.group_errors(), cell.seconds) for cell in cells.values()
    ]
    many = {(str(place), 1, 1): cell for place, cell in enumerate(cells.values())}
    unfitted = {key: 0.0 for key, _, _ in many}
    whole, one = (
        _seconds(write_shard, storage, "scores", some, unfitted) for some in (many, dict([many.popitem()]))
    )
    return Costs(fits, paths, loading, reads, methods, bootstraps, scores, (one, (whole - one) / len(many)))


def _sampled(study, part):
    if not hasattr(part, "bootstrap"):
        return part
    return replace(part, bootstrap=configure(study.grid.catalog, Recipe(SAMPLED)).model)


def _seconds(function, *arguments):
    began = time.thread_time()
    function(*arguments)
    return time.thread_time() - began


class _Finished(Cell):
    def group_errors(self):
        return self.by_group


@cache
def costs_in(location):
    return pickle.loads(Storage(location).read(COSTS))


def warm_up(location):
    """Load what is imported on first use, which workers with a core each would do side by side."""
    write_shard(Storage(location), "warm-up", {("", 1, 1): costs_in(location).cells[0]}, {"": 0.0})


@contextmanager
def _lasting(job, step, paths):
    """The step takes its measured time, and that of loading the models that are new to this worker."""
    began = time.monotonic()
    storage, costs = Storage(job.storage), costs_in(job.storage)
    new = {job.panel_path, *paths} - bytes_read.keys()
    bytes_read.update({path: len(storage.read(path)) for path in new})
    yield
    seconds = costs.of(step) + sum(costs.loading.get(path, 0) for path in new)
    time.sleep(max(began + seconds - time.monotonic(), 0))


def fit(job, step):
    with _lasting(job, step, [costs_in(job.storage).paths[key] for key in step.after]):
        pass


def score(job, task, _digests):
    costs, storage = costs_in(job.storage), Storage(job.storage)
    with _lasting(job, task, set().union(*(costs.reads[key] for key in task.methods))):
        places = [
            (key, n, trial) for key, (_, ns) in task.methods.items() for n in ns for trial in task.trials
        ]
        picks = np.random.default_rng(task.trials).integers(len(costs.cells), size=len(places))
        cells = {place: costs.cells[pick] for place, pick in zip(places, picks.tolist(), strict=True)}
        return TaskResult(write_shard(storage, task.folder, cells, dict.fromkeys(task.methods, 0.0)), {})
