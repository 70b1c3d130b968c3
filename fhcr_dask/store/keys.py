"""Keys that cover all that a stored result depends on: data, parameters and code."""

import hashlib
import json
import sys
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from fhcr_dask.core.method import Part

_PACKAGE = Path(__file__).parents[1]
_COMPUTING = (
    "runner/shards.py",
    *(f"{folder}/**/*.py" for folder in ("core", "decisions", "backtest", "methods")),
)


def digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=_describe).encode()).hexdigest()[:24]


def _files_hash(paths: list[Path]) -> str:
    return digest([path.read_text("utf-8", "replace") for path in paths])


@cache
def code_hash() -> str:
    """Of the package's code that computes models and scores."""
    return _files_hash([path for pattern in _COMPUTING for path in sorted(_PACKAGE.glob(pattern))])


def _describe(part: Part) -> Any:
    return [
        _identity(type(part).__module__, type(part).__qualname__),
        {item.name: getattr(part, item.name) for item in fields(part)},
    ]


@cache
def _identity(module: str, qualified_name: str) -> str:
    """A class's name. For an installed plug-in, also the hash of the package or module that it comes from."""
    name = f"{module}:{qualified_name}"
    if module.startswith("fhcr_dask.") and not module.startswith("fhcr_dask.plugins."):
        return name
    file = getattr(sys.modules[module], "__file__", None)
    if file is None:  # a plug-in file, whose module is named by its hash
        return name
    in_package = (folder := Path(file).parent).joinpath("__init__.py").exists()
    return f"{name}:{_files_hash(sorted(folder.rglob('*.py')) if in_package else [Path(file)])}"
