"""What a method must say, beyond its mean, for partial counts to update it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from fhcr_dask.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Belief:
    """The errors of a prediction from the complete regions, on the scale arcsin(sqrt(share)).

    error[:, column] = loadings(column) @ standard normal scores + each region's own
    """

    loadings: Callable[[int], Array]  # regions x factors; the rows of complete regions are not read
    own: Array  # regions x columns: variances
    correlation: Array | None = None  # parties x parties
    national: Array | float = 0.0  # for each column, the spread of a further error in the nation's open votes


@runtime_checkable
class Updatable(Protocol):
    def belief(self) -> Belief: ...
