"""How much each block of features is expected to explain, before any region reports."""

from typing import Literal, get_args

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.elections.regression import Hyperprior

# A party with a past; a new one; a referendum; any share with no earlier vote; and turnout, where it starts
# from earlier counts, from weights, or from nothing.
Kind = Literal["party", "new", "question", "first", "turnout", "weight", "size"]
SHARE_KINDS = get_args(Kind)[:4]

# The typical prior deviation of a block's coefficients, for the first five kinds.
DEVIATIONS = {
    "kept": (0.042, 0.13, 0, 0, 0.051),
    "gone": (0.037, 0.11, 0.48, 0, 0.048),
    "older": (0.028, 0.062, 0.24, 0, 0.031),
    "drift": (0.04, 0.079, 0.11, 0, 0.036),
    "context": (0.026, 0.053, 0.16, 0, 0.033),
    "noisy": (0.036, 0.023, 0.21, 0, 0.11),
    "turnout": (0.021, 0.081, 0.06, 0, 0.2),
    "features": (0.0099, 0.0082, 0.033, 0.045, 0.021),
    "size": (0.0021, 0.0024, 0.013, 0.013, 0.0062),
    "group": (0.013, 0.0086, 0.036, 0.033, 0.031),
    "far": (0.011, 0.0086, 0.04, 0.037, 0.017),
    "near": (0.0064, 0.0089, 0.02, 0.022, 0.011),
    "profile": (0.02, 0.03, 0.042, 0.083, 0.036),
    "ballot": (0.037, 0.36, 0, 0.11, 0.032),
    "freed": (0.16, 0.24, 0, 0, 0),
    "slope": (0.12, 0, 0, 0, 0),
    "curve": (0.13, 0, 0, 0, 0),
    "trend": (0.093, 0, 0, 0, 0),
    "local": (0.058, 0, 0, 0, 0),
    "chance": (0.12, 0, 0, 0, 0),
    "rank": (0.0051, 0, 0, 0, 0),
    "gained": (0.01, 0, 0, 0, 0),
    "untried": (0.027, 0, 0, 0, 0),
    "group_slope": (0.048, 0, 0, 0, 0),
    "mixed": (0.048, 0, 0, 0, 0),
    "level": (0.07, 0.15, 0.17, 0.2, 0.2),
    "noise": (0.013, 0.013, 0.021, 0.026, 0.022),
}
BLOCKS = tuple(DEVIATIONS)
# Results regress to the mean, and a first term as the incumbent is worth about a point.
USUAL_SLOPES = {"slope": -0.05, "local": -0.03, "chance": -0.15, "gained": 0.01}
_WITHOUT_COUNTS = {"weight": 4, "size": 25}  # times the deviations of "turnout"

# Variances of the log variances: of all blocks at once and of each, for all parties and for one.
_ALL, _BLOCK, _PARTY, _OWN = 0.7, 0.5, 0.7, 0.4
_NOISE_APART = 0.3
_BY_LEVEL, _BY_SWING = 0.5, 0.15  # exponents: large parties, and those that move far, vary more


def _deviations(kind: Kind) -> Array:
    column = min(get_args(Kind).index(kind), len(SHARE_KINDS))
    return np.array([row[column] for row in DEVIATIONS.values()]) * _WITHOUT_COUNTS.get(kind, 1)


def hyperprior(kinds: list[Kind], levels: Array, swings: Array) -> Hyperprior:
    """`levels` and `swings` are each response's mean and its change, on the model's scale."""
    mean = 2 * np.log(np.maximum([_deviations(kind) for kind in kinds], 1e-9))
    scaled = np.array(BLOCKS) != "level"
    by_level = np.isin(kinds, SHARE_KINDS) * np.log(np.clip(levels, 0.05, 0.6) / 0.4)
    by_swing = np.isin(kinds, "party") * np.log((np.square(swings) + 0.03**2) / 0.05**2)
    mean += np.outer(_BY_LEVEL * by_level + _BY_SWING * by_swing, scaled)
    together, apart = (
        np.outer(scaled, scaled),
        np.diag(np.where(np.array(BLOCKS) == "noise", _NOISE_APART, 1)),
    )
    return Hyperprior(mean, _ALL * together + _BLOCK * apart, _PARTY * together + _OWN * apart)
