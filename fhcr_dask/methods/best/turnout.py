"""Forecasting valid votes: a factor model of their logarithm, with an effect for each group."""

from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.methods.shared.conditioning import Factors

_FACTORS, _MOST_GROUPS = 10, 100
_CENTRE_HALF_LIFE, _PATTERN_HALF_LIFE = 10, 40
_LIMIT = 4  # deviations, beyond which a count is taken for a slip


@dataclass(frozen=True, eq=False)
class Turnout:
    centre: Array
    factors: Array
    noise: Array

    def expected(self, evidence: Evidence) -> Array | None:
        """Regions x votes, or x 1. None without a fitted centre, which takes counts."""
        if not self.centre.size:
            return None
        usual, known = np.exp(self.centre)[:, None], evidence.known
        if evidence.valid is None or not len(known):
            return usual
        moved = np.log(np.where(evidence.valid > 0, evidence.valid, usual[known]) / usual[known])
        loadings, noise = self.factors[known], self.noise[known, None]
        factors = Factors(loadings, loadings / noise)
        fitted, reach = loadings @ factors.scores(moved), _LIMIT * np.sqrt(noise)
        return usual * np.exp(self.factors @ factors.scores(np.clip(moved, fitted - reach, fitted + reach)))


NO_TURNOUT = Turnout(np.empty(0), np.empty((0, 0)), np.empty(0))


def fit_turnout(valid: Array, eligible: Array | None, usual: Array, group: Array | None) -> Turnout:
    counted = valid > 0
    age = np.arange(valid.shape[1])[::-1]
    electorate = np.ones_like(valid) if eligible is None else _carried(eligible)
    rate = np.log(np.where(counted, valid, 1) / electorate)

    def average(cells: Array, half_life: float) -> Array:
        weight = counted * 0.5 ** (age / half_life)
        return (cells * weight).sum(1) / np.maximum(weight.sum(1), 1e-300)

    def level_of(cells: Array) -> Array:
        return (cells * counted).sum(0) / np.maximum(counted.sum(0), 1)

    level = level_of(rate - average(rate, _PATTERN_HALF_LIFE)[:, None])
    relative = rate - level
    centre = average(relative, _CENTRE_HALF_LIFE) + np.log(electorate[:, -1])
    centre = np.where(counted.any(1), centre, np.log(np.maximum(usual, 1e-3)))

    weight = 0.5 ** (age / _PATTERN_HALF_LIFE)
    root = np.sqrt(weight / weight.sum())
    rest = (relative - average(relative, _PATTERN_HALF_LIFE)[:, None]) * counted * root
    level = level * root
    # Every count may also be off by one common ratio, however steady the past was.
    columns = [np.full(len(valid), 0.1)]
    if (strength := np.linalg.norm(level)) > 1e-9:
        response = rest @ level / strength
        columns.append(strength + response)
        rest -= np.outer(response, level / strength)
    importance = usual / (usual + np.median(usual) + 1e-9)
    directions = np.linalg.eigh((rest.T * importance) @ rest)[1][:, ::-1][:, : min(_FACTORS, len(age) // 4)]
    columns += list((rest @ directions).T)
    rest -= rest @ directions @ directions.T
    if group is not None and group.max() < _MOST_GROUPS:
        members = group == np.arange(group.max() + 1)[:, None]
        effects = members @ rest / members.sum(1, keepdims=True)
        columns += list(members * np.sqrt(np.square(effects).sum(1, keepdims=True) + 1e-3))
    noise = np.square(rest).sum(1) / np.maximum(counted @ root**2, 1e-2)
    return Turnout(centre, np.column_stack(columns), 2 * noise + np.median(noise) + 1e-4)


def _carried(eligible: Array) -> Array:
    """Gaps take the last number before them or else the first after; a region with none gets ones."""
    given = eligible > 0
    source = np.maximum.accumulate(np.where(given, np.arange(given.shape[1]), given.argmax(1)[:, None]), 1)
    return np.where(given.any(1, keepdims=True), np.take_along_axis(eligible, source, 1), 1)
