"""Classes of the running notebook or script as plug-ins. They travel to workers pickled."""

import inspect
import io
import pickle
import sys
import typing
from collections.abc import Callable
from dataclasses import MISSING, dataclass
from functools import lru_cache
from pkgutil import resolve_name
from typing import Any

from fhcr_dask.catalog.plugins import with_kinds
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.method import Part
from fhcr_dask.store import fingerprints


@dataclass(frozen=True)
class ClassPlugin:
    """A class as a plug-in."""

    kind: type

    @property
    def name(self) -> str:
        return self.kind.__name__

    @property
    def key(self) -> str:
        return fingerprints.fingerprint(self.kind)[:24]

    def classes(self) -> list[tuple[str, type]]:
        return with_kinds([self.kind])

    def __reduce__(self) -> tuple[Callable[..., "ClassPlugin"], tuple[Any, ...]]:
        parts = [kind for kind in fingerprints.unfiled_classes(self.kind) if issubclass(kind, Part)]
        facts = [(kind, fingerprints.fingerprint(kind), _annotations(kind)) for kind in parts]
        try:
            content = _pickled((self.kind, facts))
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"{self.name} cannot be sent to the workers: {error}. Create that object inside its methods."
            ) from error
        _sent[hash(content)] = self
        return _received, (content,)


_sent: dict[int, ClassPlugin] = {}  # a worker may be a thread of this process, whose class must stay as it is


def _annotations(kind: type) -> dict[str, Any]:
    """Its own, evaluated: they may be names that only the notebook knows."""
    hints = typing.get_type_hints(kind, include_extras=True)
    return {name: hints[name] for name in inspect.get_annotations(kind)}


def _pickled(value: Any) -> bytes:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if value is MISSING:  # a copy would pass for a field's default
                return resolve_name, ("dataclasses:MISSING",)
            # A function under `functools.cache` would go by its name, which the worker does not know.
            if isinstance(value, type(lru_cache(int))) and value.__module__ == "__main__":
                return _cached, (value.__wrapped__, value.cache_parameters())
            return super().reducer_override(value)

    Pickler(content := io.BytesIO()).dump(value)
    return content.getvalue()


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _received(content: bytes) -> ClassPlugin:
    if hash(content) in _sent:
        return _sent[hash(content)]
    received, facts = pickle.loads(content)
    for kind, fingerprint, annotations in facts:
        fingerprints.of_copies[kind], kind.__annotations__ = fingerprint, annotations
    return ClassPlugin(received)


def in_main() -> list[ClassPlugin]:
    """The classes that the running notebook or script has defined or imported."""
    return [ClassPlugin(value) for value in vars(sys.modules["__main__"]).values() if isinstance(value, type)]
