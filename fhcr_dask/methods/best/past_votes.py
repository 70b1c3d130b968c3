"""The training votes, boiled down to what the covariance is built from."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.best.kernel import nearness
from fhcr_dask.methods.best.outlook import Outlook, fit_outlook
from fhcr_dask.methods.best.places import RegionTraits, normal_scores

FACTORS, PATTERNS = 24, 100
_HALF_WEIGHT_SIZE = 50  # a region of this many times the median size counts half as much as the largest
_SHRINKAGE = 0.4  # of the correlations between factors
_DRIFT_HALF_LIVES, _DRIFT_FROM = (4, 15), 6
# For each smoother: the weights of position, features and group borders in its distance, and its noise.
SMOOTHERS = ((0, 0.5, 0, 0.3), (1.5, 0.3, 0.3, 0.3))


@dataclass(frozen=True, eq=False)
class PastVotes:
    """All but `centre` and `unit` are in units of a typical region's own variation."""

    centre: Array
    unit: float
    patterns: Array  # regions x patterns: the level, then principal components
    smoothing: Array  # smoothers x regions x patterns: what the regions around would change
    outlook: Outlook
    score_root: Array  # the Cholesky factor of the covariance of the outlook's errors in the first scores
    drifts: Array  # regions x a few: corrections of the centre
    traits: Array  # regions x a few: what a region's variances depend on
    features: Array
    places: RegionTraits


def recency(votes: int, half_life: float) -> Array:
    weights = 0.5 ** (np.arange(votes)[::-1] / half_life)
    return weights / weights.sum()


def summarise(
    z: Array, observed: Array, vote_features: Array, places: RegionTraits, half_life: float, smooth: bool
) -> PastVotes:
    """`z` is regions x votes, with the cells that were not `observed` filled in."""
    weight = recency(z.shape[1], half_life)
    centre = z @ weight
    patterns, scores = _decompose(z - centre[:, None], weight, places.size)
    factors = int(np.clip(z.shape[1] // 3, 1, min(FACTORS, len(scores))))

    seen = observed @ weight
    own = np.square(z - centre[:, None] - patterns[:, :factors] @ scores[:factors]) * observed @ weight
    typical = max(np.median(own[seen > 0] / seen[seen > 0]), _least_variance(z, centre))
    noise = (own / np.maximum(seen, 0.02) + typical) / 2
    patterns[:, 0] = _shrunk(patterns[:, 0], noise, 1 / (weight @ weight) - 1 - factors)
    own = (own / typical + 0.02) / (seen + 0.02)
    unit = float(np.sqrt(typical))
    patterns = patterns[:, :PATTERNS] / unit

    slow = np.sqrt(weight) / np.sqrt(weight).sum()
    outlook, errors = fit_outlook(vote_features, scores[:PATTERNS], slow, factors)
    spread = (errors[:, :factors].T * slow) @ errors[:, :factors]
    spread = (1 - _SHRINKAGE) * spread + np.diag(_SHRINKAGE * spread.diagonal() + 1e-6)

    features = np.column_stack([places.features, normal_scores(np.column_stack([centre, patterns[:, 0]]))])
    features /= np.float32(np.sqrt(features.shape[1]))
    raw = np.column_stack([(centre - centre.mean()) / unit, patterns]).astype(np.float32)
    changes = np.zeros((len(SMOOTHERS), *raw.shape), np.float32)
    if smooth:
        changes = np.stack([_smoothing(raw, own, features, places, *weights) for weights in SMOOTHERS])

    drifts = [
        patterns[:, first:] @ (scores[first:PATTERNS] @ recency(len(weight), life))
        for first in (min(_DRIFT_FROM, factors), factors)
        for life in _DRIFT_HALF_LIVES
    ]
    shared = 0.5 * np.log(np.square(patterns[:, 1:factors]).sum(1) + 1e-2)
    size = np.log(places.size) / 3
    traits = [np.ones(len(z)), 0.5 * np.log(own), size, size**2, shared - np.median(shared), 1 - seen]
    return PastVotes(
        centre,
        unit,
        raw[:, 1:],
        changes[:, :, 1:],
        outlook,
        np.linalg.cholesky(spread).astype(np.float32),
        np.column_stack([*drifts, *changes[:, :, 0]]).astype(np.float32),
        np.column_stack(traits).astype(np.float32),
        features,
        places,
    )


def _least_variance(z: Array, centre: Array) -> float:
    """The factors fit a few votes exactly, but not the next; and single precision needs a floor."""
    moved = z - centre[:, None]
    return max(0.03 * moved.var(0).mean(), 1e-4 * moved.var(), (1e-9 * np.abs(z).max()) ** 2) or 1e-12


def _shrunk(response: Array, noise: Array, freedom: float) -> Array:
    """Each region's response to the level, drawn towards the mean as far as few votes leave it in doubt."""
    doubt = noise / freedom if freedom >= 0.5 else np.maximum(2 * noise, response.var())
    real = max(response.var() - doubt.mean(), 0.02 * response.mean() ** 2)
    return response + (response.mean() - response) * doubt / (doubt + real)


def _decompose(centred: Array, weight: Array, size: Array) -> tuple[Array, Array]:
    """Patterns (regions x k) and scores (k x votes, of variance one). Large regions count more."""
    importance = size / (size + _HALF_WEIGHT_SIZE)
    importance /= importance.sum()
    level = importance @ centred
    level /= np.sqrt(weight @ level**2) or 1
    response = centred @ (weight * level)
    rest = (centred - np.outer(response, level)) * np.sqrt(weight)
    strength, directions = np.linalg.eigh((rest.T * importance) @ rest)
    directions = directions[:, strength > 1e-10 * max(strength[-1], importance @ response**2)][:, ::-1]
    return np.column_stack([response, rest @ directions]), np.vstack([level, directions.T / np.sqrt(weight)])


def _smoothing(
    raw: Array,
    own: Array,
    features: Array,
    places: RegionTraits,
    far: float,
    unlike: float,
    border: float,
    noise: float,
) -> Array:
    """Kriging less the raw columns: a small region's history is mostly noise, which its peers average out."""
    change = np.empty_like(raw)
    for rows in places.blocks:
        points = np.column_stack([places.position[rows] * far, features[rows] * unlike])
        kernel = nearness(points, np.float32(border), apart(places, rows)) + 1
        nugget = (noise * own[rows] + 1e-2).astype(np.float32)
        kernel[np.diag_indices(len(rows))] += nugget
        root = cho_factor(kernel.T, overwrite_a=True, check_finite=False)
        change[rows] = -nugget[:, None] * cho_solve(root, raw[rows] - raw[rows].mean(0), check_finite=False)
    return change


def apart(places: RegionTraits, rows: Array) -> Array | None:
    """One for each pair of regions in different groups."""
    return None if places.group is None else (places.group[rows, None] != places.group[rows]).astype("f4")
