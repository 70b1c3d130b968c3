"""Tunes the settings from which Best's own search starts, and writes them to its module start.py.

Usage: python -m bench.start (a minute). It uses the paper's 231 training votes, of 1981 to 2008.
"""

import pprint
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from bench.measure import DATA, fresh, swiss
from fhcr_dask.core.method import Training
from fhcr_dask.methods.best import Best, start
from fhcr_dask.methods.best.fitting import Fitting
from fhcr_dask.methods.best.prior import initial
from fhcr_dask.methods.best.tuning import Fold, tune

VOTES, WINDOWS, AHEAD, HALF_LIFE, STEPS = 231, (40, 90, 150), 20, 60, 1500
# For each kernel: its patterns, its constant, and how fast it falls off with
# position, features and voting profile.
KERNELS = ((-0.9, -1.0, 0.5, -2.0, -2.0), (-1.6, 0.0, -2.0, -1.5, -2.0), (-1.2, -1.3, -0.5, -2.0, -0.3))


def first_guess(history):
    def vector(length, *first):
        return np.array([*first, *[0] * (length - len(first))], np.float32)

    traits, knots, smoothers = history.traits.shape[1], 8, len(history.smoothing)
    settings = {
        "far patterns": vector(knots, -3, -3, -3, -3, -1, -1, -1, -1),
        "far regions": vector(traits),
        "linear": vector(1, -1.3),
        "factors": vector(knots, -0.1, -0.2, -0.3, -0.4, -0.7, -1),
        "noise": vector(traits, -0.5, 0.7),
        "sampling": vector(1, -1.5),
        "smoothing logit by region": np.zeros((2, smoothers, traits), np.float32),
        "smoothing logit by pattern": np.zeros((smoothers, knots), np.float32),
        "outlook gain by pattern": vector(knots, 0, -0.1, -0.1, -0.15, -0.25, -0.4, -0.5, -0.5),
        "outlook gain by region": vector(traits),
        "outlook smoothing": np.zeros((smoothers, knots), np.float32),
        "drift gain": vector(history.drifts.shape[1]),
    }
    for i, (patterns, constant, position, features, profile) in enumerate(KERNELS):
        settings |= {
            f"patterns {i}": vector(knots, -2, -1.5, -0.7, -0.3, -0.5, -0.5, -0.5, -0.5),
            f"regions {i}": vector(traits, patterns),
            f"constant {i}": vector(traits, constant, 0.3),
            f"position {i}": vector(1, position),
            f"features {i}": vector(1, features),
            f"profile {i}": vector(2, profile, profile - 0.5),
            f"each pattern {i}": vector(knots),
            f"border {i}": vector(1, -1.5),
        }
    return settings


class SharedFold(Fold):
    """Takes only the settings that mean the same in every data set."""

    def model(self, settings, rows, votes):
        return super().model(initial(self.history, 3) | settings, rows, votes)


def cantons(panel):
    """The paper's data have none, so each municipality gets that of the nearest of today's."""
    today = pd.read_csv(DATA / "swiss-2000-2023/regions.csv").dropna(subset="lon")
    east, north = 0.36 * (today["lon"] - 7.43958), 0.36 * (today["lat"] - 46.95241)
    grid = np.c_[600.07 + 211.46 * east - 10.94 * east * north, 200.15 + 308.81 * north + 3.75 * east**2]
    return today["group"].to_numpy(str)[KDTree(grid).query(panel.coordinates)[1]]


def folds(panel):
    """Short and long histories, of which every third has all region features and the rest only languages."""
    is_language = [name.startswith("Speaks") for name in panel.region_feature_names]
    plain = replace(panel, region_features=panel.region_features[:, is_language])
    for number, end in enumerate(range(40, VOTES - 10, 7)):
        first = max(end - WINDOWS[number // 3 % 3], 0)
        window = (plain if number % 3 else panel).select(slice(first, min(end + AHEAD, VOTES)))
        fold = Fitting(Best(), Training(window)).fold((end - first, window.n_votes), HALF_LIFE)
        yield SharedFold(fold.history, fold.z, fold.scores)


def main():
    with fresh() as folder:
        panel = swiss(folder).select(slice(VOTES))
    some = list(folds(replace(panel, groups=cantons(panel))))
    tuned = tune(first_guess(some[0].history), some, STEPS, Best().national)
    rounded = {name: value.astype(float).round(2).tolist() for name, value in tuned.items()}
    header = f'"""{start.__doc__}"""\n\nSTART: dict[str, object] = '
    Path(start.__file__).write_text(header + pprint.pformat(rounded, sort_dicts=False, width=110) + "\n")


if __name__ == "__main__":
    main()
