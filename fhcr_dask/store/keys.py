"""Keys that cover all that a stored result depends on: data, parameters and code."""

import hashlib
import json
from dataclasses import fields
from functools import cache
from typing import Any

from fhcr_dask.core.imports import PACKAGE, sources, top_level
from fhcr_dask.core.method import Part
from fhcr_dask.store.fingerprints import fingerprint, is_unfiled


def digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=_describe).encode()).hexdigest()[:24]


@cache
def code_hash(module: str) -> str:
    """Of one of the package's modules and all that it imports."""
    return digest(sources(module))


def _describe(part: Part) -> Any:
    kind = type(part)
    code = [_code(base) for base in kind.__mro__[:-1]]
    named = [sources(module) for module in getattr(part, "named_modules", ())]
    parameters = {item.name: getattr(part, item.name) for item in fields(part)}
    return [kind.__module__, kind.__qualname__, code, named, parameters]


def _code(kind: type) -> Any:
    if top_level(kind.__module__) == PACKAGE:
        return code_hash(kind.__module__)
    return fingerprint(kind) if is_unfiled(kind) else sources(kind.__module__)
