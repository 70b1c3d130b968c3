"""What each name stands for: the built-in tables, plug-in files and entry points."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from fhcr_dask.catalog.plugins import Plugin, defined_in, installed_modules
from fhcr_dask.core.errors import InputError, suggest

KINDS = {"methods": "method", "scores": "link score", "transforms": "link transform"}


@dataclass(frozen=True)
class Entry:
    name: str
    target: str | type  # "module:Class" is imported only when needed
    about: str
    presets: dict[str, Any] = field(default_factory=dict)

    def load(self) -> Any:
        return self.target if isinstance(self.target, type) else resolve_name(self.target)


Entries = dict[str, dict[str, Entry]]


def _spelling(name: str) -> str:
    """Case and spaces do not matter, and the paper spells its ensemble both JBG and JGB."""
    return "".join(name.split()).casefold().replace("jgb-", "jbg-")


@cache
def _built_in() -> Entries:
    entries: Entries = {kind: {} for kind in KINDS}
    for path in sorted(Path(__file__).parent.glob("*.toml"), key=lambda path: (path.stem != "paper", path)):
        for kind, table in tomllib.loads(path.read_text("utf-8")).items():
            for name, row in table.items():
                entries[kind][_spelling(name)] = Entry(name, row["target"], row["about"], row.get("with", {}))
    return entries


class Catalog:
    def __init__(self, plugins: Iterable[Plugin] = ()) -> None:
        self.plugins = tuple(dict.fromkeys(plugins))
        self._near = {kind: dict(table) for kind, table in _built_in().items()}
        for plugin in self.plugins:
            for kind, entry in _entries_of(plugin.module()):
                if self._near[kind].setdefault(_spelling(entry.name), entry) is not entry:
                    raise InputError(f'{plugin.name}: the name "{entry.name}" is taken. Rename the class.')

    @cached_property
    def _all(self) -> Entries:
        """Entry points too. They are slow to load, so only a name found nowhere else calls for them."""
        entries = {kind: dict(table) for kind, table in self._near.items()}
        for module in installed_modules():
            for kind, entry in _entries_of(module):
                entries[kind].setdefault(_spelling(entry.name), entry)
        return entries

    def entries(self, kind: str) -> list[Entry]:
        return list(self._all[kind].values())

    def find(self, kind: str, name: str) -> Entry:
        if entry := self._near[kind].get(_spelling(name)) or self._all[kind].get(_spelling(name)):
            return entry
        hint = suggest(name, [entry.name for entry in self.entries(kind)])
        raise InputError(f'there is no {KINDS[kind]} "{name}".{hint or " See: fhcr-dask methods"}')


def _entries_of(module: ModuleType) -> list[tuple[str, Entry]]:
    return [
        (kind, Entry(found.__name__, found, (found.__doc__ or "").strip().partition("\n")[0]))
        for kind, found in defined_in(module)
    ]
