"""Time the Washington Post's elex-model on returns of 2020. It runs in an environment of its own.

Usage: python elex_peer.py FOLDER RETURNS...; prints the CPU seconds of each update, as JSON.
"""

import json
import logging
import sys
import time
from pathlib import Path
from unittest import mock

import pandas as pd

ELECTION = "2020-11-03_USA_G"
FEATURES = ["black", "hispanic", "college", "over_65", "foreign_born", "log_income", "log_density"]
KEYS = {"region": "geographic_unit_fips", "group": "postal_code"}


def read(path):
    return pd.read_csv(path, dtype={"region": str})


def votes(rows, prefix):
    counts = rows.pivot(index="region", columns="party", values="count").rename(columns={"rep": "gop"})
    return counts.assign(turnout=counts.sum(axis=1)).add_prefix(prefix)


def update_seconds(folder, returns):
    from elexmodel.client import ModelClient

    regions = read(folder / "regions.csv").set_index("region")
    baseline = regions.join(votes(read(folder / "results.csv").query("vote == 2016"), "baseline_"))
    baseline["county_classification"] = pd.qcut(regions["rural"], 3, ["urban", "mixed", "rural"]).astype(str)
    current = regions[["group"]].join(votes(returns, "results_"))
    current["percent_expected_vote"] = returns.groupby("region")["percent_counted"].first()
    baseline, current = (table.fillna(0).reset_index().rename(columns=KEYS) for table in (baseline, current))
    seats = read(folder / "seats.csv").query("vote == 2020").set_index("group")["seats"].to_dict()
    office = {
        "office": "P",
        "states": sorted(seats),
        "geographic_unit_types": ["county"],
        "features": list(FEATURES),
        "aggregates": ["postal_code", "unit"],
        "fixed_effect": ["postal_code"],
    }

    began, client = time.process_time(), ModelClient()
    client.get_estimates(
        current,
        ELECTION,
        "P",
        ["margin"],
        [0.9],
        raw_config={ELECTION: [office]},
        preprocessed_data=baseline,
        model_parameters={"B": 500},
        features=["baseline_normalized_margin", *FEATURES],
        fixed_effects=["postal_code"],
        pi_method="bootstrap",
        save_output=[],
    )
    client.get_national_summary_votes_estimates(seats, alphas=[0.9])
    return time.process_time() - began


if __name__ == "__main__":
    logging.disable()
    # It makes an AWS client even when, as here, all its data are passed in memory.
    for module in ("boto3", "botocore.session", "s3transfer.manager", "s3transfer.subscribers"):
        sys.modules[module] = mock.MagicMock(BaseSubscriber=object)
    print(json.dumps([update_seconds(Path(sys.argv[1]), read(path)) for path in sys.argv[2:]]))
