"""A grid's way through the storage to the job's runner, with its data, plug-ins and reference figures."""

import pickle
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import tomli_w

from fhcr_dask.api import submitting as api
from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.errors import InputError
from fhcr_dask.grid.expand import read_grid
from fhcr_dask.runner.manifest import panel_path, run_name, upload_folder
from fhcr_dask.runner.reference import read_reference
from fhcr_dask.runner.study import Study
from fhcr_dask.runner.submission import Submission
from fhcr_dask.store.cleaning import KINDS
from fhcr_dask.store.folders import share
from fhcr_dask.store.panels import read_panel
from fhcr_dask.store.runs import Run, grid_stem, stored_run
from fhcr_dask.store.storage import MissingFileError, Storage

_MOST_RESTARTS, _PLUGINS = 3, "plugins.pickle"
_OTHER_CODE = (
    "The image has other code or plug-ins than the machine that submitted the grid. "
    "Build it from the same version."
)


def upload_grid(grid: str | Path, storage: str | Path | None = None) -> str:
    """Put all that a job needs into the storage. Returns the name of its run."""
    submission = Submission(read_grid(grid), Storage(storage))
    upload(submission)
    return submission.name


def upload(submission: Submission) -> None:
    grid, folder = submission.study.grid, submission.storage.below(upload_folder(submission.name))
    file = grid.file.model_dump(mode="json", exclude_unset=True)
    files = {_PLUGINS: pickle.dumps(grid.catalog.plugins)}
    if grid.file.reference:
        files["reference.csv"] = (grid.folder / grid.file.reference).read_bytes()
        file["reference"] = "reference.csv"
    if laws := submission.study.seats:  # with any table of seats written out
        by_vote = {vote: law.model_dump(exclude_unset=True) for vote, law in laws.items()}
        file["seats"] = {"rule": file["seats"]["rule"], "votes": by_vote}
    files[_grid_name(submission.name)] = tomli_w.dumps(file).encode()
    submission.announce("queued")  # first, so that what follows is never taken for garbage
    submission.publish_data()
    for path, content in files.items():
        folder.write(path, content)
    if submission.storage.is_folder:
        share(Path(submission.storage.location), KINDS)


def _grid_name(run: str) -> str:
    return f"{grid_stem(run)}.toml"


def run_upload(
    name: str,
    scheduler: str,
    storage: str | None,
    workers: int | None,
    timeout: float,
    progress: Callable[[float, float], None],
) -> Run:
    """What the job's runner does."""
    from fhcr_dask.runner.remote import SchedulerLostError, UnreachableError

    home = Storage(storage)
    uploaded = home.below(upload_folder(name))
    if not uploaded.exists(_grid_name(name)):
        raise InputError(
            f"{uploaded.location} is empty. Upload the grid (fhcr-dask k8s upload), to the same bucket or "
            "volume as the Pods use."
        )
    panel = read_panel(home, panel_path(stored_run(home, name).manifest["data"]["hash"]))
    with tempfile.TemporaryDirectory() as folder:
        for path in uploaded.list(""):
            Storage(folder).write(path, uploaded.read(path))
        try:
            catalog = Catalog(pickle.loads(uploaded.read(_PLUGINS)))
        except (ImportError, AttributeError, MissingFileError) as error:
            raise InputError(f"{_OTHER_CODE} ({error})") from error
        grid = read_grid(Path(folder, _grid_name(name)), has_panel=True, catalog=catalog)
        if run_name(Study(grid, panel), read_reference(grid)) != name:
            raise InputError(_OTHER_CODE)
        deadline, restarts = time.monotonic() + timeout, 0
        while True:
            try:
                return api.submit(
                    grid,
                    workers=workers,
                    scheduler=scheduler,
                    storage=storage,
                    panel=panel,
                    progress=progress,
                    timeout=timeout,
                )
            except UnreachableError:  # the scheduler's Pod may start after this one
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)
            except SchedulerLostError:  # Kubernetes starts another
                deadline, restarts = time.monotonic() + timeout, restarts + 1
                if restarts > _MOST_RESTARTS:
                    raise
