"""Cutting the missing scores into tasks. A plan is plain data, and needs no cluster."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace

from fhcr_dask.backtest.protocol import Setting
from fhcr_dask.catalog.build import Recipe
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.method import Earlier, Part
from fhcr_dask.core.panel import Panel
from fhcr_dask.runner.shards import read_shards
from fhcr_dask.runner.study import Study
from fhcr_dask.store.keys import digest
from fhcr_dask.store.models import has_state
from fhcr_dask.store.storage import Storage

Trials = dict[tuple[str, int], int]  # for each key and N_k, a bit for each trial
_SHORTEST, _LONGEST, _TASKS_A_WORKER = 0.25, 20.0, 6  # seconds, seconds, tasks
_TAIL, _FINER = 0.15, 8  # this last part of the work is cut so much finer, so that all workers end together
KEPT_TRAININGS = 8  # by a worker, with their models
_WORKER_BYTES = 400e6  # the interpreter and its libraries


@dataclass(frozen=True)
class FitTask:
    """Fit one part: the one that `route` leads to from the recipe's method, through `parts()`."""

    key: str
    recipe: Recipe
    route: tuple[int, ...]
    n_train: int
    after: tuple[str, ...]
    name: str


@dataclass(frozen=True)
class Task:
    """Score a block of trials for configurations that share a bootstrap."""

    setting: Setting
    folder: str
    methods: dict[str, tuple[Recipe, tuple[int, ...]]]  # by key, each with its N_k
    trials: tuple[int, ...]
    seconds: float

    @property
    def predictions(self) -> int:
        return (
            sum(len(n_known) for _, n_known in self.methods.values())
            * len(self.trials)
            * self.setting.test_votes
        )

    def only(self, keys: Container[str]) -> "Task":
        methods = {key: method for key, method in self.methods.items() if key in keys}
        return replace(self, methods=methods, seconds=self.seconds * len(methods) / len(self.methods))


@dataclass(frozen=True)
class Plan:
    fits: list[FitTask]  # each after those that it waits for
    tasks: list[Task]
    after: dict[str, tuple[str, ...]]  # the fits that each configuration waits for, by key
    memory: dict[str, float]  # the bytes that a worker needs, by configuration label
    workers: int
    task_seconds: float | None  # as asked for

    def check_memory(self, available: float) -> None:
        for label, needed in self.memory.items():
            if needed > available:
                raise InputError(
                    f"{label} needs about {needed / 2**30:.1f} GiB on a worker, which has "
                    f"{available / 2**30:.1f} GiB. Use sparser links or another method, or larger workers."
                )


def missing_trials(study: Study, storage: Storage) -> Trials:
    """What the study asks for, less what sound shards already hold."""
    missing: Trials = defaultdict(int)
    for series in study.series:
        for n_known in series.n_known:
            missing[series.key, n_known] |= (1 << series.trials.stop) - (1 << series.trials.start)
    for folder in {series.folder for series in study.series}:
        for shard in read_shards(storage, folder, ["configuration", "n_known", "trial"]):
            for key, n_known, trial in zip(*shard.to_pydict().values(), strict=True):
                if (key, n_known) in missing:
                    missing[key, n_known] &= ~(1 << trial)
    return {place: bits for place, bits in missing.items() if bits}


def make_plan(study: Study, missing: Trials, workers: int, task_seconds: float | None = None) -> Plan:
    planner = _Planner(study)
    families: dict[str, dict[int, list[tuple[str, int]]]] = defaultdict(lambda: defaultdict(list))
    for (key, n_known), bits in missing.items():
        families[study.by_key[key].folder][bits].append((key, n_known))
        planner.include(key)
    total = sum(planner.seconds[key] * bits.bit_count() for (key, _), bits in missing.items())
    target = task_seconds or min(max(total / (workers * _TASKS_A_WORKER), _SHORTEST), _LONGEST)
    tasks: list[Task] = []
    for by_bits in families.values():
        trial_counts = [(key, bits.bit_count()) for bits, places in by_bits.items() for key, _ in places]
        longest = target
        if task_seconds is None and any(planner.reloads(key) for key, _ in trial_counts):
            family_seconds = sum(planner.seconds[key] * count for key, count in trial_counts)
            longest = max(target, min(family_seconds / workers, _LONGEST))
        alike: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for trial in range(max(by_bits).bit_length()):
            if wanted := tuple(bits for bits in by_bits if bits >> trial & 1):
                alike[wanted].append(trial)
        for wanted, trials in alike.items():
            tasks += planner.cut([place for bits in wanted for place in by_bits[bits]], trials, longest)
    tasks.sort(key=lambda task: -task.seconds)
    if task_seconds is None and workers > 1:
        tasks = planner.tapered(tasks, max(target / _FINER, _SHORTEST))
    return Plan(list(planner.fits.values()), tasks, planner.after, planner.memory, workers, task_seconds)


class _Planner:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.fits: dict[str, FitTask] = {}
        self.seconds: dict[str, float] = {}  # of one N_k in one trial
        self.memory: dict[str, float] = {}
        self.after: dict[str, tuple[str, ...]] = {}
        self._seen: dict[tuple[Part, int], tuple[tuple[str, ...], float]] = {}
        self._panels: dict[int, Panel] = {}

    def _training_panel(self, n_train: int) -> Panel:
        if n_train not in self._panels:
            self._panels[n_train] = self.study.panel.before(n_train)
        return self._panels[n_train]

    def include(self, key: str) -> None:
        if key in self.seconds:
            return
        series = self.study.by_key[key]
        configuration, batches = series.configuration, self.study.backtests[series.setting].batches
        panel = self._training_panel(max(batches))
        needs = [
            self._require(configuration.model, n_train, configuration.recipe, (), panel)
            for n_train in batches
        ]
        self.after[key] = tuple(fit for after, _ in needs for fit in after)
        copies = 12 * self.study.panel.values.nbytes
        self.memory[configuration.label] = _WORKER_BYTES + copies + max(memory for _, memory in needs)
        sizes = [len(batch.columns) for some in batches.values() for batch in some]
        each = {size: max(configuration.model.seconds(panel, size), 1e-5) for size in set(sizes)}
        self.seconds[key] = sum(each[size] for size in sizes)

    def _require(
        self, part: Part, n_train: int, recipe: Recipe, route: tuple[int, ...], panel: Panel
    ) -> tuple[tuple[str, ...], float]:
        """Plan the fits that a part needs. Returns the last of them, and the greatest need of memory."""
        if (part, n_train) not in self._seen:
            inner = part.kept(n_train) if isinstance(part, Earlier) else n_train
            needs = [self._require(p, inner, recipe, (*route, i), panel) for i, p in enumerate(part.parts())]
            after = tuple(dict.fromkeys(fit for fits, _ in needs for fit in fits))
            if has_state(part):
                fit = FitTask(digest(part, n_train), recipe, route, n_train, after, type(part).__name__)
                self.fits[fit.key], after = fit, (fit.key,)
            self._seen[part, n_train] = after, max([part.memory(panel), *(memory for _, memory in needs)])
        return self._seen[part, n_train]

    def reloads(self, key: str) -> bool:
        """Whether each task must load its models again, which makes a few long ones quicker than many."""
        return len(self.study.backtests[self.study.by_key[key].setting].batches) > KEPT_TRAININGS

    def cut(self, places: list[tuple[str, int]], trials: list[int], target: float) -> Iterable[Task]:
        """Blocks of trials. Where one trial is too long it is cut by N_k, which repeats no bootstrap."""
        if sum(self.seconds[key] for key, _ in places) <= target:
            slices = [places]
        else:
            by_n_known = defaultdict(list)
            for place in places:
                by_n_known[place[1]].append(place)
            slices = [some for alike in by_n_known.values() for some in self._at_most(alike, target)]
        for some in slices:
            n_known = defaultdict(list)
            for key, n in some:
                n_known[key].append(n)
            methods = {
                key: (self.study.by_key[key].configuration.recipe, tuple(ns)) for key, ns in n_known.items()
            }
            series, each = self.study.by_key[some[0][0]], sum(self.seconds[key] for key, _ in some)
            count = min(math.ceil(each * len(trials) / target), len(trials))
            for block in (tuple(trials[first::count]) for first in range(count)):
                yield Task(series.setting, series.folder, methods, block, each * len(block))

    def tapered(self, tasks: list[Task], target: float) -> list[Task]:
        tail, left = list[Task](), _TAIL * sum(task.seconds for task in tasks)
        while left > 0:
            task = tasks.pop()
            left -= task.seconds
            places = [(key, n) for key, (_, n_known) in task.methods.items() for n in n_known]
            is_cut = task.seconds > target and not self.reloads(places[0][0])
            tail += self.cut(places, list(task.trials), target) if is_cut else [task]
        return tasks + sorted(tail, key=lambda task: -task.seconds)

    def _at_most(self, places: list[tuple[str, int]], target: float) -> list[list[tuple[str, int]]]:
        count = min(math.ceil(sum(self.seconds[key] for key, _ in places) / target), len(places))
        return [places[first::count] for first in range(count)]
