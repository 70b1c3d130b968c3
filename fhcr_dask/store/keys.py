"""Keys that cover all that a stored result depends on: data, parameters and code."""

import hashlib
import json
from dataclasses import fields
from functools import cache
from typing import Any

from fhcr_dask.core.imports import sources
from fhcr_dask.core.method import Part


def digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=_describe).encode()).hexdigest()[:24]


@cache
def code_hash(*modules: str) -> str:
    """Of these modules and all that they import, as this process first found them."""
    return digest(sources(*modules))


def _describe(part: Part) -> Any:
    kind = type(part)
    code = code_hash(*(base.__module__ for base in kind.__mro__))
    parameters = {item.name: getattr(part, item.name) for item in fields(part)}
    return [kind.__module__, kind.__qualname__, code, parameters]
