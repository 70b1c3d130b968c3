"""The features that may explain a region's change, whatever the party. They depend on training data alone."""

import numpy as np
from scipy.spatial import KDTree

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.methods.elections.earlier import filled_values, region_votes
from fhcr_dask.methods.elections.features import (
    bumps,
    centred,
    kernel_features,
    principal,
    standardised,
    unexplained,
)

_MOST_GROUPS, _MOST_SHARES, _MOST_OLDER, _MOST_FEATURES = 100, 20, 16, 30
_FAR, _NEAR = 20, 80  # functions of place
_FAR_RANGE, _NEAR_RANGE = 1.0, 0.12  # in median distances from the centre
_PROFILES = 48
_NEIGHBOURS = 12
_LOCAL_DEVIATION = 0.04  # of a region's lasting difference from regions like it, on the arcsine scale
_TYPICAL_BALLOTS = 2000


def importance(training: Training) -> Array:
    """Each region's part of the votes."""
    votes = training.once(region_votes)
    return votes / votes.sum()


def has_counts(panel: Panel) -> bool:
    return panel.valid is not None and bool((panel.valid > 0).any())


def usual_ballots(training: Training) -> Array:
    """About how many ballots each region casts. Weights have no unit, and give only the proportions."""
    votes = training.once(region_votes)
    return np.maximum(votes if has_counts(training.panel) else votes * _TYPICAL_BALLOTS / np.median(votes), 1)


def group_indicators(training: Training) -> Array:
    """Of the largest groups, in falling size."""
    panel = training.panel
    if len(panel.group_names) < 2:
        return np.zeros((panel.n_regions, 0))
    largest = np.argsort(-np.bincount(panel.membership, training.once(importance)), kind="stable")
    return (panel.membership[:, None] == largest[:_MOST_GROUPS]).astype(float)


def _geography(panel: Panel, weights: Array) -> tuple[Array, Array, Array]:
    """Broad and narrow functions of place, and the logs of the votes around each region and at its point."""
    if panel.coordinates is None or not np.ptp(panel.coordinates, axis=0).any():
        nothing = np.zeros((panel.n_regions, 0))
        return nothing, nothing, nothing
    points = panel.coordinates - np.median(panel.coordinates, 0)
    radii = np.hypot(*points.T)
    # A city's precincts often share one point.
    sites, site = np.unique(points @ [1, 1j] / np.median(radii[radii > 0]), return_inverse=True)
    sites, votes = np.column_stack([sites.real, sites.imag]), np.bincount(site, weights)
    distance, nearest = KDTree(sites).query(sites, min(_NEIGHBOURS, len(sites)))
    reach = distance[:, -1]
    around = (votes[nearest] * np.exp(-3 * distance / reach[:, None])).sum(1)
    far = kernel_features(sites / _FAR_RANGE, lambda distance: np.exp(-distance), around**0.3, _FAR)
    near = bumps(sites / _NEAR_RANGE, around**0.3, _NEAR)
    return far[site], near[site], np.log(np.column_stack([around / np.square(reach), votes]))[site]


def surroundings(training: Training) -> Arrays:
    """The blocks that need no earlier result."""
    panel, weights = training.panel, training.once(importance)
    far, near, density = _geography(panel, weights)
    features = standardised(panel.region_features, weights)
    return {
        "features": principal(features, weights, _MOST_FEATURES) / np.sqrt(max(features.shape[1], 1)),
        "size": standardised(np.column_stack([np.log(weights), density]), weights),
        "group": training.once(group_indicators),
        "far": far,
        "near": near,
    }


def earlier_results(training: Training) -> Array:
    """On a scale halfway between the arcsine, on which change is even, and shares, in which flows add up."""
    values, weights = training.once(filled_values), training.once(importance)
    if not training.panel.outcome.is_bounded:  # made to vary about as much as shares do
        return 0.1 * values / np.where(values.std(0) > 0, values.std(0), 1)
    typical = np.clip(weights @ np.square(values) / np.maximum(weights @ values, 1e-9), 0.02, 0.5)
    return (training.panel.outcome.to_model(values) + values / (2 * np.sqrt(typical * (1 - typical)))) / 2


def local_residuals(training: Training) -> Array:
    """How each earlier result differed from those of similar regions nearby."""
    design = np.hstack(list(training.once(surroundings).values()))
    return unexplained(training.once(earlier_results), design, training.once(importance))


def noise_fraction(training: Training) -> Array:
    """How much of a region's local residual is chance. It nears one in the smallest precincts."""
    sampling = 1 / (4 * training.once(usual_ballots))
    return sampling / (sampling + _LOCAL_DEVIATION**2)


def _turnout_history(training: Training) -> Array:
    """Logs of the last votes' valid votes over the usual number and over the electorate; zero if unknown."""
    panel = training.panel
    if panel.valid is None:
        return np.zeros((panel.n_regions, 0))
    valid = np.where(panel.valid > 0, panel.valid, np.nan)[:, -3:]
    logs = np.log(valid / training.once(region_votes)[:, None])
    if panel.eligible is not None:
        logs = np.hstack([logs, np.log(valid / np.where(panel.eligible > 0, panel.eligible, np.nan)[:, -3:])])
    logs = logs[:, ~np.isnan(logs).all(0)]
    return np.clip(np.nan_to_num(logs - np.nanmedian(logs, 0)), -0.7, 0.7) if logs.size else logs


def main_columns(training: Training, reference: int) -> Array:
    """Those of the reference vote that vary most."""
    columns, weights = np.flatnonzero(training.panel.column_votes == reference), training.once(importance)
    variance = weights @ np.square(centred(training.once(earlier_results)[:, columns], weights))
    return columns[np.argsort(-variance, kind="stable")[:_MOST_SHARES]]


def traits(training: Training, reference: int) -> list[Array]:
    """The main axes of how a region voted, of its features and of its size, in falling weight."""
    weights, around = training.once(importance), training.once(surroundings)
    shares = training.once(earlier_results)[:, training.once(main_columns, reference)]
    kinds = (principal(shares, weights, 6), 1), (around["features"][:, :6], 0.7), (around["size"], 0.5)
    return [axes * weight / np.sqrt(weights @ np.square(axes).sum(1) + 1e-12) for axes, weight in kinds]


def history(training: Training, reference: int) -> Arrays:
    """The blocks that describe how a region voted, in the reference vote and in the last five."""
    panel, weights = training.panel, training.once(importance)
    results, main = training.once(earlier_results), training.once(main_columns, reference)
    shares = centred(results[:, main], weights)
    others = (panel.column_votes != reference) & (panel.column_votes >= panel.n_votes - 5)
    age = np.maximum(reference - 1 - panel.column_votes[others], 0)
    older = unexplained(results[:, others], shares, weights) * 0.7**age
    around = np.hstack(list(training.once(surroundings).values()))
    noisy = training.once(noise_fraction)[:, None] * training.once(local_residuals)[:, main]
    points = np.hstack(training.once(traits, reference))
    alike = kernel_features(
        points, lambda distance: np.exp(-np.square(distance) / 4), weights**0.5, _PROFILES
    )
    return {
        "shares": shares,
        "older": principal(older, weights, _MOST_OLDER),
        "drift": principal(older - unexplained(older, around, weights), weights, 8),
        "context": principal(shares - training.once(local_residuals)[:, main], weights, 8),
        "noisy": principal(noisy, weights, 8),
        "turnout": principal(_turnout_history(training), weights, 4),
        "profile": unexplained(alike, points, weights),
    }
