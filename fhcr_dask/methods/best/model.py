"""The fitted state of `Best`, and a prediction from it."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Self

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.outcome import QUANTITY, SHARE, Outcome
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.methods.best.offset import Offset
from fhcr_dask.methods.best.outlook import Outlook
from fhcr_dask.methods.best.posterior import Field, Posterior
from fhcr_dask.methods.best.spread import Spread
from fhcr_dask.methods.best.turnout import Turnout, TurnoutPosterior


@dataclass(frozen=True, eq=False)
class Widening:
    """By how much past intervals had to grow, at some numbers of known regions."""

    known: Array
    ratios: Array  # (regions, groups, nation) x len(known)

    def at(self, known: int) -> Array:
        return np.array([np.interp(np.log1p(known), np.log1p(self.known), row) for row in self.ratios])


NO_WIDENING = Widening(np.zeros(1), np.ones((3, 1)))


@dataclass(frozen=True, eq=False)
class Model:
    arcsine: Array  # a scalar
    field: Field
    outlook: Outlook
    turnout: Turnout
    offset: Offset
    widening: Widening
    usual: Array  # each region's turnout
    labels: Array  # each region's group; all zero without groups

    @property
    def scale(self) -> Outcome:
        return SHARE if self.arcsine else QUANTITY

    def to_arrays(self) -> Arrays:
        return dict(_flattened(self, ""))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return _assembled(cls, arrays, "")

    def predict(self, evidence: Evidence, limit: float, is_live: bool = False) -> Prediction:
        scores, reported = self.outlook.scores(evidence.vote_features), self.scale.to_model(evidence.values)
        posterior = Posterior(self.field, scores, evidence.known, reported, limit, is_live)
        z = posterior.mean()
        mean = self.scale.to_values(z.astype(np.float32) if self.arcsine else z).astype(float)
        mean[evidence.known] = evidence.values
        usual = self.usual.copy()
        usual[evidence.absent] = 0
        widening = self.widening.at(len(evidence.known))
        turnout = TurnoutPosterior(self.turnout, evidence) if self.turnout.centre.size else None
        spread = Spread(
            posterior, turnout, self.scale, mean, usual, self.labels, self.offset.spread, widening
        )
        return Prediction(
            mean,
            weights=turnout.expected if turnout else None,
            offset=self.offset.constant + self.offset.slopes @ mean,
            uncertainty=spread,
        )


def _flattened(piece: Any, prefix: str) -> Iterator[tuple[str, Array]]:
    for item in fields(piece):
        if is_dataclass(value := getattr(piece, item.name)):
            yield from _flattened(value, f"{prefix}{item.name}.")
        else:
            yield prefix + item.name, np.asarray(value)


def _assembled(kind: Any, arrays: Arrays, prefix: str) -> Any:
    names = ((prefix + item.name, item.type) for item in fields(kind))
    return kind(
        *(
            _assembled(part, arrays, f"{name}.") if is_dataclass(part) else arrays[name]
            for name, part in names
        )
    )
