"""Ten times the regions (CPU seconds through the command, less the time to find correlations)."""

from dataclasses import replace

import numpy as np

import fhcr_dask
from bench.measure import DATA, fresh, row, submitted
from fhcr_dask.sources.synthetic import synthetic_country
from tests.building import COLLECTIVE, SCALED

METHODS = ["BayesD+Indpt(r,v)", "JBG-Ensemble", *COLLECTIVE, *SCALED]


def run(panel, links, test_votes, trials):
    """The usage, the seconds apart from correlations, and the seconds of predicting alone."""
    n_known = [1, 10, *(int(share * panel.n_regions) for share in (0.02, 0.2, 0.8))]
    block = {
        "methods": METHODS,
        "links": links,
        "test_votes": test_votes,
        "trials": trials,
        "n_known": n_known,
    }
    outcome = submitted([block], panel)
    predicting = sum(timing["predict_seconds"] for timing in outcome.configurations)
    return outcome.usage, outcome.usage.cpu - outcome.correlating, predicting


def compare(name, small, large, *settings):
    (_, before, inner_before), (usage, after, inner_after) = run(small, *settings), run(large, *settings)
    detail = f"{after:.1f} s against {before:.1f} s; {usage.cpu - after:.0f} s more for correlations"
    row(
        f"{name}: {large.n_regions:,} regions / {small.n_regions:,}",
        after / before,
        "x",
        most=15,
        detail=detail,
    )
    row("  predicting alone", inner_after / inner_before, "x")
    row("  peak memory of the worker", usage.worker_bytes / 2**30, "GiB", most=2)


def main():
    compare(
        "synthetic", synthetic_country(2352), synthetic_country(23_520), ["Corr-10-Wt", "Prox-5km"], 50, 1
    )
    source = DATA / "california-2016-precincts/raw"
    if not source.is_dir():
        print("  (the California precincts are not in FHCR_TEST_DATA, so they are left out)")
        return
    with fresh() as folder:
        precincts = fhcr_dask.import_data("california", [source], name="california", storage=folder)
    tenth = {
        name: value[::10]
        for name, value in vars(precincts).items()
        if isinstance(value, np.ndarray) and len(value) == precincts.n_regions and name != "membership"
    }
    compare("California", replace(precincts, **tenth), precincts, ["Corr-10-Wt"], 5, 1)
