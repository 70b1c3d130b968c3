"""Which of a plan's steps may start. Fits pass through the storage, so Dask need know of no dependency."""

from collections import defaultdict

from fhcr_dask.runner.plan import FitTask, Plan, Task


class Backlog:
    """A task's rank is its place in the plan. Fits rank before all tasks, in the order of their need."""

    def __init__(self, plan: Plan) -> None:
        self._after, self._fitted = plan.after, set[str]()
        self._fits = dict(enumerate(plan.fits, -len(plan.fits)))
        # Tasks of the same configurations wait together, so that few sets need looking at.
        self._waiting: dict[frozenset[str], dict[int, Task]] = defaultdict(dict)
        for rank, task in enumerate(plan.tasks):
            self._waiting[frozenset(task.methods)][rank] = task
        self._unready = {key for key, fits in plan.after.items() if fits}

    def finish(self, fits: list[FitTask]) -> None:
        if fits:
            self._fitted.update(fit.key for fit in fits)
            self._unready = {key for key in self._unready if not self._fitted.issuperset(self._after[key])}

    def ready(self) -> list[tuple[int, FitTask | Task]]:
        """Hand out the steps whose fits are done, each with its rank."""
        ranks = [rank for rank, fit in self._fits.items() if self._fitted.issuperset(fit.after)]
        steps: list[tuple[int, FitTask | Task]] = [(rank, self._fits.pop(rank)) for rank in ranks]
        for keys in [keys for keys in self._waiting if keys.isdisjoint(self._unready)]:
            steps += self._waiting.pop(keys).items()
        return steps

    def blocked(self) -> list[Task]:
        return [task for tasks in self._waiting.values() for task in tasks.values()]

    def partly_ready(self, most: int) -> list[tuple[int, FitTask | Task]]:
        """Hand out the part of some tasks that need not wait. An idle worker can repeat a bootstrap."""
        steps: list[tuple[int, FitTask | Task]] = []
        for keys in sorted(self._waiting, key=lambda keys: len(keys & self._unready) / len(keys)):
            late, tasks = keys & self._unready, self._waiting[keys]
            while tasks and len(steps) < most and 0 < len(late) < len(keys):
                task = tasks.pop(rank := next(iter(tasks)))
                steps.append((rank, task.only(keys - late)))
                self._waiting[late][rank] = task.only(late)
            if not tasks:
                del self._waiting[keys]
        return steps
