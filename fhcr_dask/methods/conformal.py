"""Intervals for any method, from its errors on held-out training votes (split conformal prediction)."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Earlier, Method, Part, Training
from fhcr_dask.core.orders import Counting
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import AtLeastOne
from fhcr_dask.core.prediction import DRAWS, EVEN_LEVELS, Draws, Level, Prediction
from fhcr_dask.core.totals import Totals, true_result
from fhcr_dask.methods.shared.rehearsal import in_orders, ladder

_ORDERS = ((0, 0), (0.4, 0), (1, 0), (3, 0), (1, 2), (0, 9))
# The shares of errors whose bounds are stored, as -log(1 - share), in which tails are nearly straight.
_DEPTHS = np.r_[np.linspace(0, 5, 51), 40]
_REGIONS, _GROUPS, _NATION = range(3)


@dataclass(frozen=True)
class Conformal(Method):
    """Another method's predictions, with intervals as wide as its errors were on the last training votes.

    Errors are kept apart by the number of known regions and by the kind of counting order. A forecast takes
    those of the orders whose known regions were most like its own in size and in spread over the country.
    """

    method: Method
    held_out: AtLeastOne = 40
    trials: AtLeastOne = 4  # of each kind of order

    def parts(self) -> Iterable[Part]:
        return [self.method, Earlier(self.method, self.held_out)]

    def fit(self, training: Training) -> Arrays:
        panel = training.panel
        earlier, counting, known = training.earlier(self.held_out), training.once(_counting), ladder(panel)
        later = panel.select(slice(earlier.panel.n_votes, None))
        errors, skews = defaultdict(list), defaultdict(list)
        squares, counts = np.zeros((2, len(known), panel.n_regions))
        for order, rung, day in in_orders(later, counting, known, _ORDERS * self.trials):
            totals = Totals(earlier, day.count, earlier.predict(self.method, day.evidence))
            missed, cell = day.answers - totals.open_mean[day.rows], (order % len(_ORDERS), rung)
            # As errors in the votes still out, so that intervals shrink with those.
            groups, nation = (
                totals.at(level).open_error(true_result(day.truth, level).value[0])
                for level in ("groups", "nation")
            )
            errors[cell].append(Misses(day.rows, missed, groups, nation))
            skews[cell].append(_skew(counting, day.evidence))
            squares[rung, day.rows] += np.square(missed).sum(1)
            counts[rung, day.rows] += missed.shape[1]

        scales = np.array([_scales(*pair, counting.size) for pair in zip(squares, counts, strict=True)])
        bounds = np.empty((len(_ORDERS), len(known), 3, len(_DEPTHS)))
        skew, together = np.empty((len(_ORDERS), len(known), 2)), np.empty((len(_ORDERS), len(known)))
        scatter = np.full((len(known), 2), 1e-3)
        for cell, days in errors.items():
            region_scales = scales[cell[1], :, None]
            regional = np.concatenate([(day.regions / region_scales[day.rows]).ravel() for day in days])
            grouped, national = (
                np.hstack([day.groups for day in days]),
                np.hstack([day.nation for day in days]),
            )
            bounds[cell] = [
                _bounds(regional, later.n_votes * min(panel.n_regions, 10)),
                _bounds(grouped, later.n_votes * min(len(grouped), 3)),
                _bounds(national, later.n_votes),
            ]
            skew[cell] = np.mean(skews[cell], 0)
            scatter[cell[1]] += np.var(skews[cell], 0) / len(_ORDERS)
            agreement = np.sign(grouped * national)
            together[cell] = np.sin(np.pi / 2 * np.nansum(agreement) / max(np.isfinite(agreement).sum(), 1))
        return {
            "known": known,
            "scales": scales,
            "bounds": bounds,
            "skew": skew,
            "scatter": scatter,
            "together": together,
        }

    def predict(self, training: Training, evidence: Evidence) -> Prediction:
        prediction, fitted = training.predict(self.method, evidence), training[self]
        rungs = np.log1p(fitted["known"])
        blend = np.array([np.interp(np.log1p(len(evidence.known)), rungs, one) for one in np.eye(len(rungs))])
        unlike = np.square(blend @ fitted["skew"] - _skew(training.once(_counting), evidence))
        unlike = (unlike / (blend @ fitted["scatter"])).sum(1) / 2
        like = np.exp(unlike.min() - unlike)
        like /= like.sum()
        scales = blend @ fitted["scales"]
        bounds = np.exp(np.tensordot(blend, np.log(np.tensordot(like, fitted["bounds"], 1) + 1e-300), 1))
        together = min(like @ fitted["together"] @ blend, 1)
        return replace(prediction, uncertainty=Bands(prediction.mean, scales, bounds, together))

    def seconds(self, panel: Panel, votes: int) -> float:
        return self.method.seconds(panel, votes) + super().seconds(panel, votes)


class Misses(NamedTuple):
    """The errors of one rehearsal, each as rows or sums x votes."""

    rows: Array
    regions: Array
    groups: Array
    nation: Array


@dataclass(frozen=True, eq=False)
class Bands:
    """The `Uncertainty` of `Conformal`: symmetric around the prediction."""

    mean: Array
    scales: Array  # each region's size of error
    bounds: Array  # (regions, groups, nation) x depths
    together: float  # the correlation of a group's error with the nation's

    def _deviations(self, kind: int, levels: Array) -> Array:
        depth = -np.log(np.maximum(2 * np.minimum(levels, 1 - levels), 1e-300))
        return np.sign(levels - 0.5) * np.interp(depth, _DEPTHS, self.bounds[kind])

    def regions(self, levels: Array, rows: Array) -> Array:
        return self.mean[rows] + self._deviations(_REGIONS, levels)[:, None, None] * self.scales[rows, None]

    def draws(self, level: Level, expected: Array) -> Draws:
        """The groups are tied to the nation by a Gaussian copula with one factor."""
        from scipy.special import ndtr, ndtri

        national = EVEN_LEVELS[:, None, None]
        if level == "nation":
            return Draws(expected + self._deviations(_NATION, national))
        own = np.random.default_rng(0).standard_normal((DRAWS, len(expected), 1))
        levels = ndtr(self.together * ndtri(national) + np.sqrt(1 - self.together**2) * own)
        return Draws(expected + self._deviations(_GROUPS, levels))


def _counting(training: Training) -> Counting:
    return Counting.of(training.panel)


def _skew(counting: Counting, evidence: Evidence) -> Array:
    """How far the known regions differ from the others: in size, and in where they lie."""
    known, others = evidence.known, np.setdiff1d(evidence.unknown, evidence.absent, assume_unique=True)
    if not len(known) or not len(others):
        return np.zeros(2)
    size, areas = np.log(counting.size), counting.area.max() + 1
    here, there = (np.bincount(counting.area[rows], minlength=areas) / len(rows) for rows in (known, others))
    return np.array(
        [(size[others].mean() - size[known].mean()) / (size.std() + 1e-9), np.abs(here - there).sum()]
    )


def _scales(squares: Array, counts: Array, size: Array) -> Array:
    """Each region's size of error, as a smooth function of its size, so that it fits no single error."""
    seen = counts > 0
    variance = squares[seen] / counts[seen]
    design = np.vander(np.clip(np.log(size), *np.log(np.quantile(size[seen], [0.01, 0.99]))), 3)
    logs = np.log(variance + 1e-2 * variance.mean() + 1e-300)
    slopes = np.linalg.solve(design[seen].T @ design[seen] + np.diag([10, 10, 0]), design[seen].T @ logs)
    return np.exp(design @ slopes / 2)


def _bounds(errors: Array, independent: int) -> Array:
    """The size that each share of the errors stays under.

    Errors of one vote move together, so the conformal correction (n + 1) / n takes the number of
    `independent` errors. Past what they can show, the tail is exponential.
    """
    sizes = np.abs(errors[np.isfinite(errors)])
    if not len(sizes):
        return np.zeros(len(_DEPTHS))
    shown = np.minimum(_DEPTHS, np.log(max(independent / 2, 2)))
    shares = np.minimum(-np.expm1(-shown) * (1 + 1 / independent), 1)
    return np.quantile(sizes, shares) + (_DEPTHS - shown) * sizes.mean()
