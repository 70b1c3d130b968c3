"""Data as scripts that call `receive`, because a page that is opened from disk may not fetch JSON."""

import hashlib
from typing import Any

from pydantic_core import to_json

Files = dict[str, bytes]  # by path


def json_of(content: Any) -> bytes:
    return to_json(content, inf_nan_mode="null")


def version_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def script(name: str, json: bytes, version: str = "", code: bytes = b"") -> Files:
    return {
        f"page/{name}.js": b'%b;receive("%b", "%b", %b);\n' % (code, name.encode(), version.encode(), json)
    }


def lasting_script(kind: str, content: Any, code: bytes = b"") -> tuple[str, Files]:
    """A name and its file. The name follows from the content, so that no reader loads it twice."""
    json = json_of(content)
    name = f"{kind}-{version_of(code + json)}"
    return name, script(name, json, code=code)
