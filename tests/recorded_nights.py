"""The three real nights with partial counts, for tests and the benchmark."""

import shutil
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fhcr_dask.backtest.trials import run_trials
from fhcr_dask.core.method import Method, Training
from fhcr_dask.grid.expand import read_grid
from fhcr_dask.methods.best import Best
from fhcr_dask.runner.study import Study
from fhcr_dask.sources.load import load_panel
from fhcr_dask.store.models import StoredTraining
from fhcr_dask.store.storage import Storage
from tests.command import ROOT
from tests.swiss_day import SNAPSHOTS, import_history

SIX = [6, 9, 14, 18, 20, 28]  # the snapshots of 2020 at 01:00, 01:45, 03:00, 04:00, 05:00 and 12:00 UTC


@dataclass(frozen=True)
class CompleteOnly(Method):
    """`Best` without the partial counts as evidence. Its totals still hold their votes."""

    best: Best = Best()  # noqa: RUF009

    def predict(self, training: Training, evidence):
        return self.best.predict(
            training, replace(evidence, partial=None, provisional=np.empty(0, int), unsure=np.empty(0, int))
        )


def without_partial_counts(panel):
    """As if the source showed a region only once it is complete."""
    shown = panel.snapshots
    is_partial = (shown.final == 0) | (shown.part < 1)
    values, valid = (
        np.where(is_partial[:, None], np.nan, shown.values),
        np.where(is_partial, np.nan, shown.valid),
    )
    return replace(panel, snapshots=replace(shown, values=values, valid=valid))


def job(name, data, folder):
    for tables in ("us-2000-2020", "czechia-2017-2021"):
        if not (folder / tables).exists():
            (folder / tables).symlink_to(data / tables)
    return shutil.copy(ROOT / f"jobs/{name}.toml", folder)


def swiss_job(data, folder):
    grid, storage = import_history(data, folder)
    text = grid.read_text().replace("[forecast]", f"snapshots = '{data / SNAPSHOTS}'\n[forecast]")
    grid.write_text(text + "[[grid]]\norder = 'snapshots'\nmethods = 'Best'\n")
    return grid, storage


def scores(grid, storage, methods, stages=None, altered=lambda panel: panel):
    """For each method, a table of its scores by snapshot, averaged over the tested votes."""
    grid, storage = read_grid(grid), Storage(storage)
    study = Study(grid, load_panel(grid.file.data, grid.folder, storage))
    study = Study(grid, altered(study.panel))
    series = study.series[0]
    backtest, stages = study.backtests[series.setting], stages or series.n_known
    asked = {str(number): (method, stages) for number, method in enumerate(methods)}
    cells, failures = run_trials(
        backtest, lambda n: StoredTraining(study.panel.before(n), storage), asked, [1]
    )
    assert not failures, failures
    return [
        pd.DataFrame(
            [
                backtest.progress(n) | {name: v.mean() for name, v in cells[key, n, 1].scores.items()}
                for n in stages
            ],
            stages,
        )
        for key in asked
    ]
