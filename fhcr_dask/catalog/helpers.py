"""The user's modules that a plug-in file imports, run from the text that was read with it.

They live in a package of their own, named by the hash of that text. So an edited module is never taken for
the one that a process loaded earlier, and a worker needs no file.
"""

import builtins
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from fhcr_dask.core.imports import Source, top_level


class Helpers(MetaPathFinder, Loader):
    def __init__(self, package: str, modules: dict[str, Source]) -> None:
        self._package, self._top_levels = package, set(map(top_level, modules))
        self._sources = {f"{package}.{name}": source for name, source in modules.items()}
        self.builtins = vars(builtins) | {"__import__": self._import} if modules else vars(builtins)
        if modules:
            sys.meta_path.insert(0, self)

    def _import(self, name: str, scope: Any = None, _: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if level or top_level(name) not in self._top_levels:
            return __import__(name, scope, None, fromlist, level)
        module = __import__(f"{self._package}.{name}", scope, None, fromlist)
        return module if fromlist else sys.modules[f"{self._package}.{top_level(name)}"]

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if source := self._sources.get(name):
            spec = ModuleSpec(name, self, origin=str(source.path))
            spec.has_location = True
            spec.submodule_search_locations = [str(source.path.parent)] if source.is_package else None
            return spec
        is_folder = any(inner.startswith(f"{name}.") for inner in self._sources)
        return ModuleSpec(name, self, is_package=True) if is_folder else None

    def exec_module(self, module: ModuleType) -> None:
        if source := self._sources.get(module.__name__):
            vars(module)["__builtins__"] = self.builtins
            exec(compile(source.text, source.path, "exec"), vars(module))
