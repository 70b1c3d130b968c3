"""What can be wrong with a return."""

from dataclasses import dataclass, field

import numpy as np

from fhcr_dask.core.arrays import Array

SWAPPED, UNUSUAL, UNKNOWN = "swapped", "unusual", "not in the data"
SLIPPED, TOO_MANY, TOO_FEW = "slipped digit", "more votes than voters", "too few votes"


@dataclass(eq=False)
class Screening:
    """What the screens have found so far, with a row for each place."""

    flag: Array  # empty if the return is plausible
    expected: Array  # its values, from the other returns
    expected_valid: Array
    if_swapped: Array  # its values with the likeliest swap undone
    swap_chance: Array
    swapped_groups: list[int] = field(default_factory=list)

    @classmethod
    def clean(cls, values: Array) -> "Screening":
        places = len(values)
        unknown = np.full(values.shape, np.nan), np.full(places, np.nan)
        return cls(np.full(places, "", object), *unknown, values.copy(), np.zeros(places))
