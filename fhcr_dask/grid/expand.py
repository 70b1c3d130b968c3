"""A checked grid: each block with the configurations that it spans."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fhcr_dask.catalog.build import (
    DEFAULT_BOOTSTRAP,
    DEFAULT_LINKS,
    Choice,
    Configuration,
    Recipe,
    configure,
    takes_a_list,
)
from fhcr_dask.catalog.link_names import parse_links
from fhcr_dask.catalog.names import Catalog
from fhcr_dask.catalog.plugins import Plugin
from fhcr_dask.core.errors import InputError, placed
from fhcr_dask.grid.schema import Block, GridFile, read_grid_file

MOST_CONFIGURATIONS = 20_000


@dataclass(frozen=True)
class Grid:
    path: Path
    file: GridFile
    catalog: Catalog
    blocks: list[tuple[Block, list[Configuration]]]

    @property
    def folder(self) -> Path:
        """Where the grid's relative paths start."""
        return self.path.parent


def read_grid(path: str | Path, has_panel: bool = False, catalog: Catalog | None = None) -> Grid:
    """Read a grid and build its methods, without touching the data. `catalog` replaces its plug-ins."""
    path = Path(path)
    file = read_grid_file(path, has_panel)
    catalog = catalog or Catalog(Plugin.read(path.parent / name) for name in file.plugins)
    for rule in (file.forecast.rule, *file.forecast.rules.values()):
        with placed(f"{path}, forecast"):
            catalog.find("rules", rule)
    blocks: list[tuple[Block, list[Configuration]]] = []
    for block in file.blocks():
        with placed(f'{path}, block "{block.name}"'):
            if any(block.name == other.name for other, _ in blocks):
                raise InputError("another block has this name.")
            room = MOST_CONFIGURATIONS - sum(len(found) for _, found in blocks)
            blocks.append((block, _configurations(catalog, block, room)))
    return Grid(path, file, catalog, blocks)


def _configurations(catalog: Catalog, block: Block, room: int) -> list[Configuration]:
    links = [parse_links(catalog, name)[0] for name in block.links or [DEFAULT_LINKS]]
    bootstraps = _swept(catalog, block.bootstraps or [DEFAULT_BOOTSTRAP])
    for bootstrap in bootstraps:
        configure(catalog, Recipe("WeightedVec", bootstrap=bootstrap))
    products: list[tuple[list[Any], ...]] = []
    for method in _swept(catalog, block.methods):
        uses = configure(catalog, Recipe(method))
        products.append(
            ([method], links if uses.links else links[:1], bootstraps if uses.bootstrap else bootstraps[:1])
        )
    _check_size(sum(math.prod(map(len, lists)) for lists in products), room)
    built = (
        configure(catalog, Recipe(*choice)) for lists in products for choice in itertools.product(*lists)
    )
    return list({configuration.label: configuration for configuration in built}.values())


def _check_size(count: int, room: int = MOST_CONFIGURATIONS) -> None:
    if count > room:
        raise InputError(f"{count:,} configurations take the grid past its limit of {MOST_CONFIGURATIONS:,}.")


def _swept(catalog: Catalog, choices: list[Choice]) -> list[Choice]:
    """Each choice once for every combination of its listed parameter values."""
    swept: list[Choice] = []
    for choice in choices:
        swept += [choice] if isinstance(choice, str) else _combinations(catalog, choice)
        _check_size(len(swept))
    return swept


def _combinations(catalog: Catalog, table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    def options(key: str, value: Any) -> list[Any]:
        if isinstance(value, dict):
            return list(_combinations(catalog, value))
        if not isinstance(value, list):
            return [value]
        if not value:
            raise InputError(f"{key} is an empty list.")
        is_one_value = isinstance(name := table.get("name"), str) and takes_a_list(catalog, name, key)
        return [value] if is_one_value and not isinstance(value[0], list) else value

    lists = [options(key, value) for key, value in table.items()]
    _check_size(math.prod(map(len, lists)))
    return (dict(zip(table, values, strict=True)) for values in itertools.product(*lists))
