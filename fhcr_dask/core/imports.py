"""The code that a module depends on, found from its import statements without running any."""

import ast
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, find_spec
from pathlib import Path
from typing import NamedTuple

PACKAGE = "fhcr_dask"
_IMPORT = re.compile(r"(?:from +([\w.]+) +)?import +(\([^)]*\)|[^\n#]+)")
_FOR_TYPES = re.compile(r"\nif TYPE_CHECKING:.*(?:\n+ .*)+")


class Source(NamedTuple):
    path: Path
    text: str
    imports: tuple[str, ...]  # every name that may be a module: `from a import b` gives a and a.b

    @property
    def is_package(self) -> bool:
        return self.path.stem == "__init__"


def top_level(name: str) -> str:
    return name.partition(".")[0]


def sources(*modules: str) -> dict[str, str]:
    """By name, the text of loaded modules and of all that they import, lazily or not, short of libraries."""
    packages = {PACKAGE, *map(top_level, modules)} - sys.stdlib_module_names

    def read(name: str) -> Source | None:
        return _as_loaded(name) if top_level(name) in packages or not is_library(name) else None

    return {name: source.text for name, source in _closure(modules, read).items()}


def imported_by(text: str, folder: Path) -> dict[str, Source]:
    """The same for a file's text, with each module as it is now. Those in `folder` can be imported too."""

    def read(name: str) -> Source | None:
        if top_level(name) == PACKAGE:
            return _of_package(name)
        return None if is_library(name) else _read(name, [folder / top_level(name), *_places(name)])

    return _closure(_imports(_statements(text), ""), read)


def is_library(name: str) -> bool:
    """Whether the module is Python's or an installer's, and so not one that the user edits."""
    if top_level(name) in sys.stdlib_module_names:
        return True
    return any(_holds_libraries(place.parent) for place in _places(name))


@cache
def _holds_libraries(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))


def _closure(names: Iterable[str], read: Callable[[str], Source | None]) -> dict[str, Source]:
    found: dict[str, Source | None] = {}
    waiting = list(names)
    while waiting:
        if (name := waiting.pop()) not in found:
            source = found[name] = read(name)
            if top_level(name) != PACKAGE:
                waiting.append(name.rpartition(".")[0] or name)  # its package is run first
                waiting += source.imports if source else ()
            elif source:
                waiting += (inner for inner in source.imports if top_level(inner) == PACKAGE)
    return {name: source for name, source in sorted(found.items()) if source}


_loaded: dict[str, tuple[ModuleSpec | None, Source | None]] = {}


def _as_loaded(name: str) -> Source | None:
    """Until a module is reloaded, which gives it a new spec, its old code runs and its old text counts."""
    if top_level(name) == PACKAGE:
        return _of_package(name)
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None or name not in _loaded or _loaded[name][0] is not spec:
        _loaded[name] = spec, _read(name, _places(name))
    return _loaded[name][1]


@cache
def _of_package(name: str) -> Source | None:
    return _read(name, [Path(__file__).parents[1]])


def _places(name: str) -> list[Path]:
    """Where Python finds the top level of a name: a package's folders, or a module's file less its suffix."""
    with suppress(ValueError):  # it was made in memory
        if spec := find_spec(top_level(name)):
            if spec.submodule_search_locations is not None:
                return [Path(folder) for folder in spec.submodule_search_locations]
            return [Path(spec.origin).with_suffix("")] if spec.origin and spec.has_location else []
    return []


def _read(name: str, places: list[Path]) -> Source | None:
    for stem in (place.joinpath(*name.split(".")[1:]) for place in places):
        for path, package in ((stem / "__init__.py", name), (Path(f"{stem}.py"), name.rpartition(".")[0])):
            if path.is_file():
                text = decode_source(path.read_bytes())
                # Our own files are laid out alike, and parsing them would slow every command down.
                statements = _FOR_TYPES.sub("", text) if top_level(name) == PACKAGE else _statements(text)
                return Source(path, text, tuple(_imports(statements, package)))
    return None


def _statements(text: str) -> str:
    try:
        nodes = ast.walk(ast.parse(text))
    except (SyntaxError, ValueError):  # running it reports the line
        return ""
    return "\n".join(ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom))


def _imports(statements: str, package: str) -> Iterator[str]:
    for origin, names in _IMPORT.findall(statements):
        if level := len(origin) - len(origin.lstrip(".")):
            origin = f"{package.rsplit('.', level - 1)[0]}.{origin[level:]}".strip(".")
        if origin:
            yield origin
        yield from (f"{origin}.{name}".strip(".") for name in re.findall(r"(\w[\w.]*)(?: as \w+)?", names))
