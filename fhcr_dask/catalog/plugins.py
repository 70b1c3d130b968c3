"""Users' methods, link scores, seat rules and feed parsers. They travel to workers as source text."""

import hashlib
import sys
import tokenize
import traceback
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType

from fhcr_dask.core.errors import InputError

ENTRY_POINTS = "fhcr_dask.plugins"


@dataclass(frozen=True)
class Plugin:
    name: str
    source: str

    @classmethod
    def read(cls, path: Path) -> "Plugin":
        try:
            with tokenize.open(path) as file:
                return cls(path.name, file.read())
        except (OSError, SyntaxError, UnicodeError) as error:
            raise InputError(f"The plug-in {path} cannot be read: {error}") from error

    def module(self) -> ModuleType:
        return _execute(self)


@cache
def _execute(plugin: Plugin) -> ModuleType:
    # The name holds the hash of the source, so every key made from its classes changes when it is edited.
    module = ModuleType(f"fhcr_plugin_{hashlib.sha256(plugin.source.encode()).hexdigest()[:24]}")
    sys.modules[module.__name__] = module
    try:
        exec(compile(plugin.source, plugin.name, "exec"), module.__dict__)
    except Exception as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == plugin.name
        ]
        line = frames[-1].lineno if frames else getattr(error, "lineno", 1)
        raise InputError(f"{plugin.name}, line {line}: {type(error).__name__}: {error}") from error
    if not defined_in(module):
        raise InputError(
            f"{plugin.name} defines no subclass of fhcr_dask.Method, Score, SeatRule or FeedParser."
        )
    return module


def installed_modules() -> list[ModuleType]:
    from importlib.metadata import entry_points

    modules = []
    for point in entry_points(group=ENTRY_POINTS):
        try:
            modules.append(point.load())
        except Exception as error:
            raise InputError(f'the installed plug-in "{point.value}" does not load: {error!r}') from error
    return modules


def defined_in(module: ModuleType) -> list[tuple[str, type]]:
    """The module's own public classes, each with its kind."""
    from fhcr_dask.core.method import Method
    from fhcr_dask.decisions.seat_rules import SeatRule
    from fhcr_dask.methods.links.scored import Score
    from fhcr_dask.sources.parsers import FeedParser

    bases = {"methods": Method, "scores": Score, "seat_rules": SeatRule, "parsers": FeedParser}
    found = [
        (kind, value)
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__ and not name.startswith("_")
        for kind, base in bases.items()
        if issubclass(value, base)
    ]
    for kind in (value for _, value in found if not issubclass(value, FeedParser)):
        # Without the decorator its parameters would be missing from its key, and could not be set.
        if kind.__annotations__ and "__dataclass_fields__" not in vars(kind):
            raise InputError(f"{kind.__name__} has parameters, so put @dataclass(frozen=True) above it.")
    return found
