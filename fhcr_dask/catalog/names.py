"""What each name stands for: the built-in tables, plug-in files and entry points."""

from collections.abc import Iterable
from functools import cached_property

from fhcr_dask.catalog.notebooks import ClassPlugin, in_main
from fhcr_dask.catalog.plugins import Plugin, defined_in, installed_modules
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.registry import Entry, built_in

KINDS = {
    "methods": "method",
    "scores": "link score",
    "transforms": "link transform",
    "rules": "rule",
    "seat_rules": "seat rule",
    "parsers": "feed parser",
}
Entries = dict[str, dict[str, Entry]]


def _spelling(name: str) -> str:
    """Case and spaces do not matter, and the paper spells its ensemble both JBG and JGB."""
    return "".join(name.split()).casefold().replace("jgb-", "jbg-")


class Catalog:
    def __init__(self, plugins: Iterable[Plugin | ClassPlugin] = ()) -> None:
        self.plugins: tuple[Plugin | ClassPlugin, ...] = ()
        self._near = {
            kind: {_spelling(name): entry for name, entry in built_in()[kind].items()} for kind in KINDS
        }
        for plugin in dict.fromkeys(plugins):
            self._add(plugin)

    def _add(self, plugin: Plugin | ClassPlugin) -> None:
        self.plugins += (plugin,)
        for kind, entry in _entries_of(plugin.classes()):
            if self._near[kind].setdefault(_spelling(entry.name), entry) is not entry:
                raise InputError(f'{plugin.name}: the name "{entry.name}" is taken. Rename the class.')

    @cached_property
    def _all(self) -> Entries:
        """Entry points too. They are slow to load, so only a name found nowhere else calls for them."""
        entries = {kind: dict(table) for kind, table in self._near.items()}
        for module in installed_modules():
            for kind, entry in _entries_of(defined_in(module)):
                entries[kind].setdefault(_spelling(entry.name), entry)
        return entries

    def entries(self, kind: str) -> list[Entry]:
        return list(self._all[kind].values())

    def find(self, kind: str, name: str) -> Entry:
        if entry := self._near[kind].get(_spelling(name)) or self._all[kind].get(_spelling(name)):
            return entry
        for plugin in in_main():
            if _spelling(plugin.name) == _spelling(name) and kind in dict(plugin.classes()):
                self._add(plugin)
                return self._near[kind][_spelling(name)]
        names = [entry.name for entry in self.entries(kind)]
        known = f" Choose from: {', '.join(names)}." if kind.endswith("rules") else " See: fhcr-dask methods"
        raise InputError(f'there is no {KINDS[kind]} "{name}".{suggest(name, names) or known}')


def _entries_of(classes: list[tuple[str, type]]) -> list[tuple[str, Entry]]:
    return [
        (kind, Entry(found.__name__, found, (found.__doc__ or "").strip().partition("\n")[0]))
        for kind, found in classes
    ]
