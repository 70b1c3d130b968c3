"""Best beside Predikon, on the paper's protocol (CPU seconds on one core)."""

from dataclasses import replace

import numpy as np

from bench.measure import row, submitted
from fhcr_dask.sources.synthetic import synthetic_country

DAYS, VOTES, TRIALS, N_KNOWN = 26, 66, 10, [50, 100, 250, 500, 1000, 1500]


def each_day():
    """In the shape of jobs/swiss-lent.toml. Release 0.1.0 searched for 250 steps on each day's history."""
    panel = synthetic_country(2110, 127)
    days = np.arange(-61, VOTES) * DAYS // VOTES
    panel = replace(panel, dates=np.datetime64("2012-01-01") + 90 * days)
    block = {"test_votes": VOTES, "trials": TRIALS, "n_known": N_KNOWN, "retrain": "each-day"}
    shared = submitted([{"methods": ["Best"], **block}], panel)
    scoring = shared.configurations[0]["predict_seconds"] * VOTES * TRIALS * len(N_KNOWN)
    middle = panel.select(slice(97))  # 96 training votes are a cut-off, so all of them are tuned on
    block = {"methods": [{"name": "Best", "steps": 250}], "test_votes": 1, "trials": 1, "n_known": [50]}
    apart = DAYS * submitted([block], replace(middle, dates=None)).configurations[0]["fit_seconds"] + scoring
    detail = f"{shared.usage.cpu:.0f} s against {apart:.0f} s"
    row(
        "retraining on 26 days, against full fits (synthetic)",
        apart / shared.usage.cpu,
        "x",
        2.5,
        detail=detail,
    )


def main():
    found = submitted([{"methods": ["Best", "Predikon"], "trials": 5}]).configurations
    best, predikon = sorted(found, key=lambda configuration: configuration["method"])
    row("fitting Best", best["fit_seconds"], "s", most=30)
    ours, theirs = (1e3 * method["predict_seconds"] for method in (best, predikon))
    detail = f"{ours:.2f} ms against {theirs:.2f} ms"
    row("a prediction with intervals / Predikon's without", ours / theirs, "x", most=1, detail=detail)
    block = {"methods": ["Best"], "trials": 1, "n_known": [10, 2000, 12_000, 22_000]}
    large = submitted([block], "synthetic-25000")
    peak = max(large.usage.worker_bytes, large.usage.client_bytes) / 2**30
    detail = f"it fits in {large.configurations[0]['fit_seconds']:.0f} s"
    row("peak memory at 25,000 regions (synthetic)", peak, "GiB", most=4, detail=detail)
    each_day()
