"""Types for the parameters of methods. A grid's values are checked against them."""

from typing import Annotated, Any

from annotated_types import Ge, Gt, Le

AtLeastOne = Annotated[int, Ge(1), Le(10_000)]
AtLeastZero = Annotated[int, Ge(0), Le(10_000)]
Positive = Annotated[float, Gt(0), Le(1e12)]
NotNegative = Annotated[float, Ge(0), Le(1e12)]
Fraction = Annotated[float, Ge(0), Le(1)]


class Settings(dict[str, Any]):
    """A free-form table, passed on as it is. It is hashable, as every field of a method must be."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))
