"""The identity of a class that no file holds, such as one from a notebook's cell."""

import dis
import hashlib
import io
import pickle
import sys
import uuid
from dataclasses import Field
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from fhcr_dask.core.imports import PACKAGE, is_library, sources, top_level

_NOT_CODE = {"__dict__", "__weakref__", "__slotnames__", "__doc__", "__firstlineno__", "_abc_impl"}
_NOT_CODE |= {"__dataclass_params__", "__annotations__", "__annotate_func__", "__annotations_cache__"}
# A copy that was sent to a worker keeps the fingerprint of its original.
of_copies: WeakKeyDictionary[type, str] = WeakKeyDictionary()


def is_unfiled(value: type | FunctionType) -> bool:
    """Whether it cannot be imported by its name."""
    found: Any = sys.modules.get(value.__module__)
    if value.__module__ in ("__main__", "__mp_main__"):
        return True
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is not value and top_level(value.__module__ or "") not in sys.stdlib_module_names


def fingerprint(kind: type) -> str:
    """A hash of the class's code, and of the functions, modules and values that it refers to just now."""
    return of_copies.get(kind) or _Walk(kind).hash


def unfiled_classes(kind: type) -> list[type]:
    """The class, and those that it refers to, as far as no file holds them."""
    return [value for value in _Walk(kind).seen if isinstance(value, type)]


class _Walk(pickle.Pickler):
    """Pickle reaches every value. It only names classes, functions and modules, so we spell those out."""

    def __init__(self, kind: type) -> None:
        super().__init__(content := io.BytesIO())
        self.fast = True  # equal values give equal bytes, whether or not they are one object
        self.seen: list[Any] = []
        try:
            self.dump(kind)
        except (pickle.PicklingError, TypeError, ValueError, AttributeError, RecursionError):
            content.write(uuid.uuid4().bytes)  # what cannot be compared is never taken for the same
        self.hash = hashlib.sha256(content.getbuffer()).hexdigest()

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return _module(value.__name__)
        if isinstance(value, CodeType):
            return (
                value.co_code,
                value.co_consts,
                value.co_names,
                value.co_varnames,
                [*map(_module, _imported(value))],
            )
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, Field):
            return value.name, value.default, value.default_factory
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, cached_property):
            return [value.func]
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        if callable(value) or isinstance(value, classmethod):  # a cached or compiled function
            return [value.__wrapped__] if hasattr(value, "__wrapped__") else None
        return "missing" if type(value).__module__ == "dataclasses" else None

    def _definition(self, value: type | FunctionType) -> Any:
        if not is_unfiled(value):
            return value.__qualname__, _module(value.__module__)
        if value in self.seen:
            return [self.seen.index(value)]
        self.seen.append(value)
        if isinstance(value, type):
            members = {name: member for name, member in vars(value).items() if name not in _NOT_CODE}
            return value.__qualname__, value.__bases__, sorted(members.items())
        used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, closure, used


def _module(name: str) -> Any:
    return [name] if is_library(name) and top_level(name) != PACKAGE else [name, sources(name)]


def _names(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for function in inner for name in _names(function))]


def _imported(code: CodeType) -> list[str]:
    return [
        step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME" and step.argval
    ]
