"""What a method says about the votes that are still out. `Totals` adds those that are counted."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from fhcr_dask.core.arrays import Array

DRAWS = 4000
# Taking the nation's draws at even steps of probability leaves no sampling error in its interval and chance.
EVEN_LEVELS = (np.arange(DRAWS) + 0.5) / DRAWS
Level = Literal["nation", "groups", "regions"]  # regions are drawn in elections alone


class Draws(NamedTuple):
    """Of the votes still out: DRAWS x sums x columns, or a shape that broadcasts to it."""

    value: Array  # their mean
    turnout: Array | float = 1.0  # their number, over the number expected


class Uncertainty(Protocol):
    """A predictive distribution, computed on demand."""

    def regions(self, levels: Array, rows: Array) -> Array:
        """Quantiles for regions that are not known: levels x rows x columns. A level is a probability."""

    def draws(self, level: Level, expected: Array) -> Draws:
        """Seeded draws around `expected`, the predicted mean of the votes still out (sums x columns).

        They are joint: a draw's place stands for the same course of events at every level.
        """


@dataclass(frozen=True, eq=False)
class Prediction:
    """A value for every region and column of the evidence, and whatever more the method can say."""

    mean: Array  # regions x columns; in a partly counted region, of the votes still out
    variance: Array | None = None  # regions x columns, or regions x 1
    weights: Array | None = None  # regions x columns: the method's own forecast of the final valid votes
    offset: Array | None = None  # for each vote, the official result less the sum of the regions
    uncertainty: Uncertainty | None = None
    # Regions x votes, if the method reads partial counts: the votes still out, in provisional regions too.
    out: Array | None = None
    out_spread: Array | None = None  # of its logarithm, where a region's interval should allow for that
