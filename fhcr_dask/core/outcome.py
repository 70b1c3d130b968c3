"""What a vote gives in each region, with its bounds, its unit and the scale on which it is modelled."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fhcr_dask.core.arrays import Array

LARGE_PARTY = 0.02  # of the nation: totals are scored on the parties that reach it


@dataclass(frozen=True)
class Outcome:
    """Any single number, such as a temperature."""

    name: ClassVar[str] = "quantity"
    unit: ClassVar[str] = "value"
    factor: ClassVar[int] = 1  # from a stored value to the unit
    is_bounded: ClassVar[bool] = False

    def clipped(self, values: Array, out: Array | None = None) -> Array:
        return values

    def possible(self, values: Array, out: Array | None = None) -> Array:
        """The nearest result that can occur. The last axis holds the columns."""
        return self.clipped(values, out)

    def to_model(self, values: Array) -> Array:
        """The scale on which sampling noise does not depend on the value."""
        return values

    def to_values(self, z: Array) -> Array:
        return z

    def slope(self, z: Array) -> Array:
        """Of `to_values`."""
        return np.ones_like(z)

    def rmse(self, miss: Array) -> Array:
        """For each vote, from errors as regions x columns."""
        return self.factor * np.sqrt(np.einsum("rv,rv->v", miss, miss) / len(miss))

    def total_error(self, miss: Array, nation: Array) -> Array:
        """Sums x votes, from errors as sums x columns and the true national result."""
        return self.factor * np.abs(miss)


@dataclass(frozen=True)
class Share(Outcome):
    """The fraction of yes votes, modelled as arcsin(sqrt(share))."""

    name, unit, factor, is_bounded = "share", "percent", 100, True

    def clipped(self, values: Array, out: Array | None = None) -> Array:
        return np.clip(values, 0, 1, out=out)

    def to_model(self, values: Array) -> Array:
        return np.arcsin(np.sqrt(self.clipped(values)))

    def to_values(self, z: Array) -> Array:
        angle = np.asarray(np.clip(z, 0, np.pi / 2))
        return np.square(np.sin(angle, out=angle), out=angle)

    def slope(self, z: Array) -> Array:
        return np.sin(2 * z)


@dataclass(frozen=True)
class Composition(Share):
    """The parties' shares in one election, which sum to one. A party that does not stand has no error."""

    name = "composition"

    def possible(self, values: Array, out: Array | None = None) -> Array:
        shares = self.clipped(values, out)
        totals = np.einsum("...c->...", shares)  # along a short axis, several times as fast as `sum`
        return np.divide(shares, np.maximum(totals, 1e-30)[..., None], out=shares)

    def rmse(self, miss: Array) -> Array:
        return self.factor * np.sqrt([np.nanmean(np.square(miss))])

    def total_error(self, miss: Array, nation: Array) -> Array:
        return self.factor * np.abs(miss[:, nation[0] >= LARGE_PARTY]).mean(1, keepdims=True)


QUANTITY, SHARE, COMPOSITION = Outcome(), Share(), Composition()
OUTCOMES = {outcome.name: outcome for outcome in (QUANTITY, SHARE, COMPOSITION)}
