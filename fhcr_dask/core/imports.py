"""The code that a module depends on, found from its import statements without running any."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# Parsing takes twenty times as long. An import in a comment matches too, which costs only a recomputation.
_IMPORT = re.compile(r"(?:from +([\w.]+) +)?import +(\([^)]*\)|(?:\\\n|[^\n;#])+)")
_FOR_TYPES = re.compile(r"\nif TYPE_CHECKING:.*(?:\n+ .*)+")


def sources(*modules: str) -> dict[str, str]:
    """By name, the text of the modules and of all that they import from their packages, lazily or not."""
    packages = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
    found: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        if name not in found and name.partition(".")[0] in packages and (module := _read(name)):
            found[name], imported = module
            waiting += imported
    return found


@cache
def _read(name: str) -> tuple[str, list[str]] | None:
    """A module's text, and what it imports."""
    top, *inner = name.split(".")
    if not (file := getattr(sys.modules[top], "__file__", None)):
        return None
    stem = Path(file).parent.joinpath(*inner) if inner else Path(file).with_suffix("")
    for path in (stem / "__init__.py", stem.with_suffix(".py")):
        if path.is_file():
            text = path.read_text("utf-8", "replace")
            return text, list(_imported(text, name if path.stem == "__init__" else name.rpartition(".")[0]))
    return None


def _imported(text: str, package: str) -> Iterator[str]:
    """Every name that may be a module: `from a import b` gives a and a.b."""
    for origin, names in _IMPORT.findall(_FOR_TYPES.sub("", text)):
        if level := len(origin) - len(origin.lstrip(".")):
            origin = f"{package.rsplit('.', level - 1)[0]}.{origin[level:]}".strip(".")
        yield origin
        yield from (f"{origin}.{name}".strip(".") for name in re.findall(r"\w[\w.]*", names))
