"""Opening a finished run for its statistics."""

from pathlib import Path

import numpy as np

from fhcr_dask.core.errors import InputError
from fhcr_dask.significance.results import Design, RunResults
from fhcr_dask.significance.summary import with_uncertainty
from fhcr_dask.significance.votes import votes_table
from fhcr_dask.store.arrays import DAMAGE
from fhcr_dask.store.panels import read_panel
from fhcr_dask.store.runs import Run, open_run
from fhcr_dask.store.storage import Storage


def open_results(run: Run | str | Path, storage: str | Path | None = None) -> RunResults:
    run = run if isinstance(run, Run) else open_run(run, storage)
    manifest = run.manifest
    if "files" not in manifest:
        raise InputError(f"{run.location} has not finished. Wait for it, or submit its grid again.")
    if missing := sorted(name for name in manifest["files"] if _is_lost(run, name)):
        raise InputError(f"{run.location} lacks {missing[0]}. Submit its grid again.")
    try:
        results = RunResults(run, manifest, run.table("summary"), run.table("votes"))
    except DAMAGE as error:
        raise InputError(f"{run.location} is damaged. Delete it and submit its grid again.") from error
    return _with_tested_votes(results, storage)


def _is_lost(run: Run, name: str) -> bool:
    return name.endswith(".parquet") and not run.files.exists(name)


def _with_tested_votes(results: RunResults, storage: str | Path | None) -> RunResults:
    """In recorded order, format 1 listed the data's last votes and took its intervals from their days."""
    scored = [results.tested(Design.of(block)) for block in results.blocks if block["order"] == "recorded"]
    last = results.votes["vote"].tolist()
    if all(votes["vote"].tolist() == last[len(last) - len(votes) :] for votes in scored):
        return results
    from fhcr_dask.runner.manifest import panel_path  # slow to import, and seldom needed

    run, votes, path = results.run, results.votes, panel_path(results.manifest["data"]["hash"])
    if unlisted := list({vote for some in scored for vote in some["vote"]} - {*last}):
        home = run.files.above(f"runs/{results.manifest['name']}") or Storage(storage)
        if home.exists(path):
            panel = read_panel(home, path)
            votes = votes_table(panel.select(np.isin(panel.votes, [*last, *unlisted])))
    mended = RunResults(run, results.manifest, results.summary, votes)
    mended.summary = with_uncertainty(mended)
    return mended
