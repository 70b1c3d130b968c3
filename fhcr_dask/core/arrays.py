"""Arrays, and sharing them safely."""

from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
T = TypeVar("T")


def read_only(shared: T) -> T:
    """Lock an array, or those in a dict, tuple or dataclass, so that no method changes what another reads."""
    if isinstance(shared, np.ndarray):
        shared.flags.writeable = False
    elif isinstance(shared, dict | tuple):
        for value in shared.values() if isinstance(shared, dict) else shared:
            read_only(value)
    elif is_dataclass(shared):
        for item in fields(shared):
            if isinstance(value := getattr(shared, item.name), np.ndarray):
                read_only(value)
    return shared


class Memo:
    """Lets the methods that share an object share the work that depends on it."""

    def once(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """`compute(self, *arguments)`, read-only and remembered for the life of this object."""
        results = self.__dict__.setdefault("_results", {})
        key = (compute, *arguments)
        if key not in results:
            results[key] = read_only(compute(self, *arguments))
        return results[key]

    def forget(self) -> None:
        """Free the results now. Those that refer back to this object would wait for the garbage collector."""
        self.__dict__.pop("_results", None)
