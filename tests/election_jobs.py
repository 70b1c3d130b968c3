"""The shipped jobs of the four countries, beside the real tables."""

import tomllib

import pandas as pd
import tomli_w

from fhcr_dask.backtest.trials import run_trials
from fhcr_dask.core.method import Training
from fhcr_dask.grid.expand import read_grid
from fhcr_dask.runner.study import Study
from fhcr_dask.sources.load import load_panel
from fhcr_dask.store.storage import Storage
from tests.command import ROOT

# The mean national error of a plain ridge regression at each job's stages, and its wrong British winners.
RIDGE = {"uk": 0.4875, "germany": 0.14, "swiss-council": 0.66, "czechia": 0.363}
RIDGE_WRONG_WINNERS = 44.25


def job(name, data, folder, methods, seats=True, **protocol):
    """A copy of the job in `folder`, which reads its tables from `data`."""
    grid = tomllib.loads((ROOT / f"jobs/{name}.toml").read_text("utf-8"))
    grid["data"] |= {role: str(data / file) for role, file in grid["data"].items() if ".csv" in file}
    grid["plugins"] = [str(ROOT / "jobs" / plugin) for plugin in grid.get("plugins", [])]
    grid["protocol"] |= protocol
    grid["grid"] = [{"methods": methods}]
    if not seats:
        grid.pop("seats", None)
        del grid["protocol"]["show"]
    path = folder / f"{name}.toml"
    path.write_text(tomli_w.dumps(grid), "utf-8")
    return path


def study_of(path):
    grid = read_grid(path)
    return Study(grid, load_panel(grid.file.data, grid.folder, Storage(path.parent)))


def run(study):
    """All its cells, computed in this process as a worker would."""
    [backtest] = study.backtests.values()
    methods = {each.configuration.label: (each.configuration.model, each.n_known) for each in study.series}
    trials = study.series[0].trials
    cells, failures = run_trials(backtest, lambda votes: Training(study.panel.before(votes)), methods, trials)
    assert not failures
    return cells


def scores(path):
    """A row for each method, stage, trial and vote."""
    study = study_of(path)
    return pd.concat(
        pd.DataFrame(cell.scores).assign(method=method, n_known=n_known, vote=study.tested.votes)
        for (method, n_known, _), cell in run(study).items()
    )
