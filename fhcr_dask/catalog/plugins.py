"""Users' files of methods and other parts. One travels to workers as text, with the modules it imports."""

import hashlib
import json
import sys
import tokenize
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from fhcr_dask.catalog.helpers import Helpers
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.imports import PACKAGE, Source, imported_by, top_level

ENTRY_POINTS = "fhcr_dask.plugins"


@dataclass(frozen=True)
class Plugin:
    name: str
    source: str
    helpers: tuple[tuple[str, Source], ...]  # the user's own modules that it imports, by name
    key: str  # covers its text and that of all its imports

    @classmethod
    def read(cls, path: Path) -> "Plugin":
        try:
            with tokenize.open(path) as file:
                source = file.read()
            imported = imported_by(source, path.resolve().parent)
        except (OSError, SyntaxError, UnicodeError) as error:
            raise InputError(f"The plug-in {path} cannot be read: {error}") from error
        texts = json.dumps([source, {name: module.text for name, module in imported.items()}])
        helpers = tuple((name, module) for name, module in imported.items() if top_level(name) != PACKAGE)
        return cls(path.name, source, helpers, hashlib.sha256(texts.encode()).hexdigest()[:24])

    def module(self) -> ModuleType:
        return _execute(self)

    def classes(self) -> list[tuple[str, type]]:
        return defined_in(self.module())


def _execute(plugin: Plugin) -> ModuleType:
    # The name holds the key, so every key made from its classes changes with an edit.
    module = ModuleType(f"fhcr_plugin_{plugin.key}")
    if module.__name__ in sys.modules:
        return sys.modules[module.__name__]
    vars(module)["__builtins__"] = Helpers(f"fhcr_helpers_{plugin.key}", dict(plugin.helpers)).builtins
    sys.modules[module.__name__] = module
    try:
        _run(plugin, module)
    except BaseException:
        del sys.modules[module.__name__]
        raise
    return module


def _run(plugin: Plugin, module: ModuleType) -> None:
    try:
        exec(compile(plugin.source, plugin.name, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        files = {plugin.name, *(str(helper.path) for _, helper in plugin.helpers)}
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            places.append((str(error.filename), error.lineno))
        file, line = next((place for place in reversed(places) if place[0] in files), (plugin.name, 1))
        raise InputError(f"{file}, line {line}: {type(error).__name__}: {error}") from error
    if not defined_in(module):
        raise InputError(
            f"{plugin.name} defines no subclass of fhcr_dask.Method, Score, SeatRule or FeedParser."
        )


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
    return with_kinds(
        value
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__ and not name.startswith("_")
    )


def with_kinds(classes: Iterable[type]) -> list[tuple[str, type]]:
    """Those of the classes that can be plugged in."""
    from fhcr_dask.core.method import Method
    from fhcr_dask.decisions.seat_rules import SeatRule
    from fhcr_dask.methods.links.scored import Score
    from fhcr_dask.sources.parsers import FeedParser

    bases = {"methods": Method, "scores": Score, "seat_rules": SeatRule, "parsers": FeedParser}
    found = [(kind, value) for value in classes for kind, base in bases.items() if issubclass(value, base)]
    for kind in (value for _, value in found if not issubclass(value, FeedParser)):
        # Without the decorator its parameters would be missing from its key, and could not be set.
        if kind.__annotations__ and "__dataclass_fields__" not in vars(kind):
            raise InputError(f"{kind.__name__} has parameters, so put @dataclass(frozen=True) above it.")
    return found
