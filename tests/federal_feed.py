"""A synthetic federal feed: 26 cantons of four municipalities."""

import json

import numpy as np
import pandas as pd

from fhcr_dask import Forecaster, make_panel
from tests.town import QUICK

CANTON = np.repeat(np.arange(1, 27), 4)
NUMBER = 100 * CANTON + np.tile(np.arange(4), 26)


def yes_votes(level, seed=0):
    """Of 1,000 in each municipality."""
    return np.round(1000 * (level + np.random.default_rng(seed).normal(0, 0.01, len(NUMBER)))).astype(int)


def forecaster(**options):
    levels = np.random.default_rng(0).normal(0.5, 0.08, (12, 1)) + np.random.default_rng(1).normal(
        0, 0.05, (12, 26)
    )
    past = [
        pd.DataFrame({"region": NUMBER, "group": CANTON, "vote": f"{2000 + year}-03-01", "valid": 1000})
        .assign(yes=yes_votes(level[CANTON - 1], year))
        for year, level in enumerate(levels)
    ]  # fmt: skip
    return Forecaster(make_panel(pd.concat(past)), QUICK, **options)


def snapshot(votes, counted=True, day="20260308", time="2026-03-08T13:00:00", cantons=range(1, 27)):
    """`votes` holds the yes votes by vote id, and `counted` marks the municipalities that are in."""
    counted = np.broadcast_to(counted, len(NUMBER))

    def result(yes, rows):
        is_in = rows & counted
        counts = (int(yes[is_in].sum()), int((1000 - yes)[is_in].sum())) if is_in.any() else (None, None)
        return {
            "gebietAusgezaehlt": bool(counted[rows].all()),
            "jaStimmenAbsolut": counts[0],
            "neinStimmenAbsolut": counts[1],
        }

    def area(number, yes, rows):
        return {
            "geoLevelnummer": str(number),
            "geoLevelname": f"Area {number}",
            "resultat": result(yes, rows),
        }

    def canton(number, yes):
        inside = number == CANTON
        return area(number, yes, inside) | {
            "gemeinden": [area(one, yes, one == NUMBER) for one in NUMBER[inside]]
        }

    questions = [
        {"vorlagenId": vote, "doppeltesMehr": True, "resultat": result(yes, CANTON > 0)}
        | {"kantone": [canton(number, yes) for number in cantons]}
        for vote, yes in votes.items()
    ]
    return json.dumps({"abstimmtag": day, "timestamp": time, "schweiz": {"vorlagen": questions}}).encode()
