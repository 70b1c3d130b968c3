"""The built-in names. Each folder lists its own in a `names.toml`, so that adding one touches no other."""

import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Entry:
    name: str
    target: str | type  # "module:name" is imported only when needed
    about: str
    presets: dict[str, Any] = field(default_factory=dict)

    def load(self) -> Any:
        return self.target if isinstance(self.target, type) else resolve_name(self.target)


@cache
def built_in() -> dict[str, dict[str, Entry]]:
    """By kind, such as "methods" or "rules", and by name. The paper's come first."""
    entries: dict[str, dict[str, Entry]] = defaultdict(dict)
    package = Path(__file__).parents[1]
    paths = [*package.glob("*/names.toml"), *package.glob("*/*/names.toml")]
    for path in sorted(paths, key=lambda path: (path.parent.name != "paper", path)):
        for kind, table in tomllib.loads(path.read_text("utf-8")).items():
            for name, row in table.items():
                entries[kind][name] = Entry(name, row["target"], row["about"], row.get("with", {}))
    return entries
