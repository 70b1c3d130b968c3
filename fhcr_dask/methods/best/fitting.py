"""From training votes to a `Model`. Only this side of the package needs autograd."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.method import Training
from fhcr_dask.core.outcome import QUANTITY, SHARE
from fhcr_dask.core.totals import summed
from fhcr_dask.core.turnout import usual_turnout
from fhcr_dask.methods.best.calibration import calibrate
from fhcr_dask.methods.best.model import NO_WIDENING, Model, Widening
from fhcr_dask.methods.best.offset import Offset, fit_offset, no_offset
from fhcr_dask.methods.best.past_votes import PastVotes, summarise
from fhcr_dask.methods.best.places import RegionTraits
from fhcr_dask.methods.best.posterior import Field
from fhcr_dask.methods.best.prior import Prior, Settings, initial
from fhcr_dask.methods.best.tuning import Fold, tune
from fhcr_dask.methods.best.turnout import NO_TURNOUT, fit_turnout
from fhcr_dask.methods.shared.conditioning import inverse
from fhcr_dask.methods.shared.gaps import complete
from fhcr_dask.methods.shared.rehearsal import ladder

if TYPE_CHECKING:
    from fhcr_dask.methods.best import Best

LONGEST_HISTORY = 400
_HALF_LIVES = (15, 45, 135)
_FOLDS, _FOLD_STEP = 5, 15
_LANDMARKS, _FAR_FACTORS = 400, 100


class Fitting:
    def __init__(self, method: Best, training: Training) -> None:
        self.method, self.panel = method, training.panel
        self.scale = self.panel.outcome if method.arcsine else QUANTITY
        self.places = RegionTraits.of(self.panel)
        self.z = self.scale.to_model(self.panel.values)
        self._completed: dict[int, Array] = {}
        self._folds: dict[tuple[tuple[int, int], float], Fold] = {}

    def tuned(self) -> Arrays:
        """The slow half: the half-life, the settings and the widening, none of which is about one region."""
        votes = self.panel.n_votes
        step = int(np.clip(votes // (2 * _FOLDS), 1, _FOLD_STEP))
        ends = [end for i in range(1, _FOLDS + 1) if (end := votes - i * step) >= max(votes // 2, 2)]
        spans = [(end, min(end + 2 * step, votes)) for end in ends]
        disjoint = spans[1::2] or spans
        half_life = self.method.half_life or self._half_life(disjoint)
        folds = [self.fold(span, half_life) for span in spans]
        start = initial(folds[0].history, self.method.kernels)
        settings = tune(start, folds, self.method.steps, self.method.national)
        trials = (
            (
                self._model(settings, self.fold(span, half_life).history, span[0]),
                Training(self.panel.select(slice(span[0]))),
                self.panel.select(slice(*span)),
            )
            for span in disjoint
        )
        widening = calibrate(trials, self.places.counting, ladder(self.panel), self.method.limit)
        return settings | {
            "half-life": np.array(half_life),
            "known": widening.known,
            "ratios": widening.ratios,
        }

    def model(self, tuned: Arrays) -> Model:
        """The quick half, from all the votes and what was tuned on these or on fewer."""
        settings, votes = dict(tuned), self.panel.n_votes
        history = self._history(votes, float(settings.pop("half-life")))
        widening = Widening(settings.pop("known"), settings.pop("ratios"))
        return replace(self._model(settings, history, votes), offset=self._offset(), widening=widening)

    def _complete(self, end: int) -> Array:
        """The history before a vote, filled in without sight of that vote or any later one."""
        if end not in self._completed:
            self._completed[end] = complete(self.z[:, max(end - LONGEST_HISTORY, 0) : end], noisy=False)
        return self._completed[end]

    def _history(self, end: int, half_life: float) -> PastVotes:
        kept = slice(max(end - LONGEST_HISTORY, 0), end)
        observed, features = ~np.isnan(self.z[:, kept]), self.panel.vote_features[kept]
        return summarise(
            self._complete(end), observed, features, self.places, half_life, self.method.smoothing
        )

    def fold(self, span: tuple[int, int], half_life: float) -> Fold:
        if (key := (span, half_life)) not in self._folds:
            history, votes = self._history(span[0], half_life), slice(*span)
            scores = history.outlook.scores(self.panel.vote_features[votes]).astype(np.float32)
            self._folds[key] = Fold(history, self.z[:, votes], scores)
        return self._folds[key]

    def _half_life(self, spans: list[tuple[int, int]]) -> float:
        def loss(half_life: float) -> float:
            folds = [self.fold(span, half_life) for span in spans]
            return sum(fold.loss(initial(fold.history, self.method.kernels), 3) for fold in folds)

        return min(_HALF_LIVES, key=loss)

    def _model(self, settings: Settings, history: PastVotes, end: int) -> Model:
        panel = self.panel.select(slice(end))
        usual, turnout = usual_turnout(Training(panel)), NO_TURNOUT
        if panel.valid is not None and self.method.turnout:
            traits = np.column_stack([self.places.size, history.patterns[:, 1:3]])
            turnout = fit_turnout(panel.select(slice(-LONGEST_HISTORY, None)), usual, history.centre, traits)
        field, offset = _field(settings, history), no_offset(panel.n_regions)
        arcsine, labels = np.array(self.scale == SHARE), np.maximum(panel.group_of, 0)
        return Model(arcsine, field, history.outlook, turnout, offset, NO_WIDENING, usual, labels)

    def _offset(self) -> Offset:
        panel = self.panel.select(slice(-LONGEST_HISTORY, None))
        if panel.official is None or not self.method.offset:
            return no_offset(panel.n_regions)
        gaps = panel.official - summed(panel, "nation").value[0, 0]
        return fit_offset(self.scale.to_values(self._complete(self.panel.n_votes)), gaps, self.places.size)


def _field(settings: Settings, history: PastVotes) -> Field:
    blocks, regions = history.places.blocks, len(history.centre)
    whole = Prior(settings, history, np.arange(regions))
    far = _far_factors(settings, history) if len(blocks) > 1 else np.empty((regions, 0), np.float32)
    noise, block_of = whole.noise(), np.empty(regions, int)
    covariances, precisions = [], []
    for number, rows in enumerate(blocks):
        covariance = Prior(settings, history, rows).local() - far[rows] @ far[rows].T
        covariance[np.diag_indices(len(rows))] += noise[rows]
        block_of[rows] = number
        covariances.append(covariance.ravel())
        precisions.append(inverse(covariance.astype(float))[0].astype(np.float32).ravel())
    return Field(
        history.centre + history.unit * whole.shift(),
        np.asarray(history.unit),
        whole.loadings(),
        np.hstack([whole.factors(), far]),
        block_of,
        np.concatenate(covariances),
        np.concatenate(precisions),
    )


def _far_factors(settings: Settings, history: PastVotes) -> Array:
    """What the blocks have in common, by Nyström's method, to be moved out of them into the factors."""
    regions = len(history.centre)
    landmarks = np.random.default_rng(0).choice(regions, min(_LANDMARKS, regions), replace=False)
    prior = Prior(settings, history, landmarks)
    whitener = np.linalg.inv(np.linalg.cholesky(prior.local().astype(float) + np.diag(prior.noise())))
    factors = np.empty((regions, len(landmarks)))
    for rows in history.places.blocks:
        joint = Prior(settings, history, np.concatenate([rows, landmarks])).local()
        factors[rows] = joint[: len(rows), len(rows) :] @ whitener.T
    directions = np.linalg.eigh(factors.T @ factors)[1][:, -_FAR_FACTORS:]
    return (factors @ directions).astype(np.float32)
