"""A small synthetic country with counts, and the returns of its coming vote."""

import numpy as np
import pandas as pd

from fhcr_dask import Forecaster, make_panel
from fhcr_dask.methods.best import Best

QUICK = Best(steps=0, half_life=45)
SIZE = np.sort(np.exp(np.random.default_rng(0).normal(7.2, 0.9, 60))).round() + 200
GROUP = np.array([f"G{place % 5}" for place in range(60)])
NAMES = [f"Place {place}" for place in range(59)] + ["Capital City"]
REGIONS = pd.DataFrame({"region": [f"r{place:02}" for place in range(60)], "name": NAMES, "group": GROUP})


def vote(name, seed, level=None):
    random = np.random.default_rng(seed)
    urban, usual = np.log(SIZE / np.median(SIZE)), np.random.default_rng(1).normal(0, 0.03, 60)
    level = random.uniform(0.35, 0.65) if level is None else level
    share = level + usual + random.normal(0, 0.03) * urban + np.resize(random.normal(0, 0.02, 5), 60)
    valid = np.round(SIZE * random.uniform(0.4, 0.6) * np.exp(random.normal(0, 0.04, 60))).astype(int)
    yes = np.round(valid * np.clip(share + random.normal(0, 0.012, 60), 0.02, 0.98)).astype(int)
    return pd.DataFrame({"region": REGIONS["region"], "vote": name, "yes": yes, "no": valid - yes})


def history(votes=24):
    return pd.concat([vote(f"v{number:02}", number) for number in range(votes)], ignore_index=True)


def forecaster(results=None, regions=REGIONS, votes=None, **options):
    panel = make_panel(history() if results is None else results, regions, votes)
    return Forecaster(panel, QUICK, **options)


def share_of(returns):
    return 100 * returns["yes"].sum() / (returns["yes"] + returns["no"]).sum()


def swapped(returns, which):
    return returns.assign(
        yes=returns["yes"].mask(which, returns["no"]), no=returns["no"].mask(which, returns["yes"])
    )


def scaled(returns, which, part, lean=0.0):
    """With only this part of the votes of some regions counted, which lean to yes by so much."""
    valid = returns["yes"] + returns["no"]
    counted = (valid * part).round().astype(int)
    yes = (counted * (returns["yes"] / valid + lean).clip(0, 1)).round().astype(int)
    return returns.assign(yes=returns["yes"].mask(which, yes), no=returns["no"].mask(which, counted - yes))
