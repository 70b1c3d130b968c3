"""The last step of a run, after which its folder alone serves `report` and `compare`."""

import logging
from typing import Any

from fhcr_dask.report.findings import Standings, standings_of
from fhcr_dask.report.glossary import descriptions
from fhcr_dask.report.page import REPORT, outline, page
from fhcr_dask.report.regions import regional_errors
from fhcr_dask.runner.study import Study
from fhcr_dask.significance.results import RunResults
from fhcr_dask.significance.summary import with_uncertainty
from fhcr_dask.significance.votes import votes_table
from fhcr_dask.store.runs import Run
from fhcr_dask.store.storage import Storage

_MAP_TRIALS = 2


def finish_run(run: Run, manifest: dict[str, Any], study: Study, storage: Storage) -> None:
    """Add intervals to the summary, and write the report. `manifest` gains `methods` and `regions`."""
    results = RunResults(run, manifest, run.table("summary"), votes_table(study.tested))
    results.summary = with_uncertainty(results)
    run.write_table("summary", results.summary)
    run.write_table("votes", results.votes, also_csv=False)
    manifest["methods"] = descriptions(study.grid.catalog, results.summary["method"].unique())
    if standings := standings_of(results):
        manifest["regions"] = _write_regions(standings[0], study, storage)
    run.files.write(REPORT, page(results, outline(results, standings)))


def _write_regions(standings: Standings, study: Study, storage: Storage) -> dict[str, Any]:
    key, n_known, trials = (
        standings.leader,
        standings.middle_n_known,
        standings.league.design.trials[:_MAP_TRIALS],
    )
    about: dict[str, Any] = {"configuration": key, "n_known": n_known, "trials": list(trials)}
    try:
        regions = regional_errors(study, storage, key, n_known, trials)
    except (Exception, SystemExit) as error:  # A plug-in may need what only the workers have.
        about["failure"] = f"{type(error).__name__}: {error}"
        logging.getLogger(__name__).warning("The report has no regional errors. %s", about["failure"])
    else:
        standings.results.run.write_table("regions", regions, also_csv=False)
    return about
