"""What runs on a worker. Data and models come from storage, once for each process and submission."""

import asyncio
import hashlib
import pickle
import threading
import uuid
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from fhcr_dask.backtest.protocol import Backtest, Setting
from fhcr_dask.backtest.trials import run_trials
from fhcr_dask.catalog.build import Recipe, configure
from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.errors import InputError, WorkError
from fhcr_dask.core.method import Earlier, Links, Method, Part
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.threads import one_thread
from fhcr_dask.grid.laws import build_law
from fhcr_dask.grid.seats import LawSpec
from fhcr_dask.runner.plan import KEPT_TRAININGS, FitTask, Task
from fhcr_dask.runner.shards import write_shard
from fhcr_dask.store.keys import digest
from fhcr_dask.store.models import StoredTraining
from fhcr_dask.store.panels import read_panel
from fhcr_dask.store.storage import OUTAGE_SECONDS, Storage, StorageError


@dataclass(frozen=True)
class Job:
    """What all tasks of a submission have in common."""

    storage: str
    claim: str  # a file that only this submission can have written
    panel_path: str
    plugins_path: str | None
    code: str
    seats: tuple[tuple[str, str], ...] = ()  # each tested election with its law, as JSON


class TaskResult(NamedTuple):
    shard: str | None  # its path, unless every configuration failed
    failures: dict[str, str]  # the cause, by the configuration's key


class UnfitWorkerError(WorkError):
    """Its text continues "The worker ..."."""


@cache
def package_hash() -> str:
    """Of all the package's code, as it was when this process first took part in a run."""
    package = Path(__file__).parents[1]
    files = sorted([*package.rglob("*.py"), *package.rglob("names.toml")])
    return digest([path.read_text("utf-8", "replace") for path in files])


def plugins_name(content: bytes) -> str:
    return f"plugins-{hashlib.sha256(content).hexdigest()}.pickle"


def _plugins(storage: Storage, path: str) -> Any:
    """The name proves that this is the code which the client sent, whoever else can write to the storage."""
    content = storage.read(path)
    if not path.endswith(plugins_name(content)):
        raise InputError(f"{storage.url(path)} is damaged.")
    return pickle.loads(content)


async def check(job: Job, recipes: dict[str, Recipe]) -> None:
    """Raise if this worker cannot do the job. It is async so as not to stop the worker's heartbeat."""

    def check() -> None:
        session = _Session(job, Storage(job.storage))
        probe = f"claims/{uuid.uuid4().hex}.json"
        try:
            session.storage.write(probe, b"")
            session.storage.delete(probe)
        except StorageError as error:
            raise UnfitWorkerError(f"cannot write to the storage: {error}") from error
        for expected, recipe in recipes.items():
            session.method(recipe, expected)

    await asyncio.to_thread(check)


def fit(job: Job, step: FitTask) -> None:
    session = _session(job)
    part: Part = session.method(step.recipe)
    for place in step.route:
        part = list(part.parts())[place]
    training = session.training(step.n_train)
    try:
        training.graph(part) if isinstance(part, Links) else training[part]
    except WorkError:
        raise
    except BaseException:
        return  # Scoring meets the same error, and reports it with each configuration that it sinks.


def score(job: Job, task: Task, digests: list[str]) -> TaskResult:
    """Write one shard."""
    session = _session(job)
    backtest = session.backtest(task.setting)
    methods = {
        key: (session.method(recipe, expected), n_known)
        for (key, (recipe, n_known)), expected in zip(task.methods.items(), digests, strict=True)
    }
    try:
        cells, failures = run_trials(backtest, session.training, methods, task.trials)
    except KeyboardInterrupt as error:  # from a plug-in: Dask would close the worker for good
        raise RuntimeError(f"it raised {error!r}, as if to end the program") from error
    if not cells:
        return TaskResult(None, failures)
    fitted = session.training(max(backtest.batches)).fit_seconds
    seconds = {
        key: sum(fitted.get(part, 0.0) for part in _all_parts(model)) for key, (model, _) in methods.items()
    }
    return TaskResult(write_shard(session.storage, task.folder, cells, seconds), failures)


def _all_parts(part: Part) -> set[Part]:
    """But for those of earlier votes, whose time is in that of the part that read them."""
    return set() if isinstance(part, Earlier) else {part}.union(*map(_all_parts, part.parts()))


class _Session:
    """One submission's state on a worker. Building it checks that the worker's results can be trusted."""

    def __init__(self, job: Job, storage: Storage) -> None:
        if package_hash() != job.code:
            raise UnfitWorkerError(
                "has other fhcr-dask code than the client. Install the same on both, and restart them."
            )
        try:
            is_shared = storage.exists(job.claim)
        except StorageError as error:
            raise UnfitWorkerError(f"cannot reach the storage: {error}") from error
        if not is_shared:
            raise UnfitWorkerError(
                f"does not see what the client wrote to {job.storage}. The storage must be on S3, or a "
                "folder that every machine mounts at that path."
            )
        try:
            self._catalog = Catalog(_plugins(storage, job.plugins_path) if job.plugins_path else ())
        except (InputError, ImportError, AttributeError) as error:
            raise UnfitWorkerError(f"cannot load a plug-in: {error}") from error
        self.storage, self._panel_path, self._seats = storage, job.panel_path, job.seats
        self._methods: dict[str, Method] = {}  # by digest
        self.backtest = lru_cache(4)(self._backtest)
        self.training = lru_cache(KEPT_TRAININGS)(self._training)

    def method(self, recipe: Recipe, expected: str | None = None) -> Method:
        if expected in self._methods:
            return self._methods[expected]
        try:
            model = configure(self._catalog, recipe).model
        except InputError as error:
            raise UnfitWorkerError(f"cannot build a method of the grid: {error}") from error
        if expected and digest(model) != expected:
            raise UnfitWorkerError(
                f"builds another {type(model).__name__} than the client does. Install the same version of "
                "its plug-in on both, and restart the worker."
            )
        if expected:
            self._methods[expected] = model
        return model

    @cached_property
    def _panel(self) -> Panel:
        return read_panel(self.storage, self._panel_path)

    def _backtest(self, setting: Setting) -> Backtest:
        specs = {vote: LawSpec.model_validate_json(law) for vote, law in self._seats}
        laws = {vote: build_law(spec, self._catalog, self._panel) for vote, spec in specs.items()}
        return Backtest(self._panel, setting, laws)

    def _training(self, n_train: int) -> StoredTraining:
        return StoredTraining(self._panel.before(n_train), self.storage)


_starting = threading.Lock()  # a worker may have several threads


def _session(job: Job) -> _Session:
    with _starting:
        return _remembered_session(job)


@lru_cache(2)
def _remembered_session(job: Job) -> _Session:
    one_thread()
    return _Session(job, Storage(job.storage).waiting(OUTAGE_SECONDS))
