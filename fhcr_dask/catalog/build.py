"""From names and parameters to `Method` objects, checking every value against its field's type."""

import json
import typing
from collections.abc import Iterator
from dataclasses import MISSING, Field, dataclass, fields
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fhcr_dask.catalog.link_names import parse_links
from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.method import Method, Part
from fhcr_dask.core.outcome import OUTCOMES
from fhcr_dask.core.parameters import Settings

DEFAULT_LINKS, DEFAULT_BOOTSTRAP = "Corr-10-Wt", "JBG-Ensemble"
_FROM_BLOCK = ("links", "bootstrap")
Choice = str | dict[str, Any]  # a name, or a table of a name and parameters


@dataclass(frozen=True)
class Recipe:
    """A configuration as plain data."""

    method: Choice
    links: str = DEFAULT_LINKS
    bootstrap: Choice = DEFAULT_BOOTSTRAP
    outcome: str | None = None  # of the data, once it is known: a method may have to be wrapped for it


@dataclass(frozen=True)
class Configuration:
    """A built method with its labels. `links` and `bootstrap` are empty where it uses none."""

    recipe: Recipe
    model: Method
    method: str
    links: str
    bootstrap: str

    @property
    def label(self) -> str:
        return " / ".join(filter(None, (self.method, self.links, self.bootstrap)))


def configure(catalog: Catalog, recipe: Recipe) -> Configuration:
    builder = _Builder(catalog, recipe)
    label, model = builder.named(recipe.method, "")
    if recipe.outcome is not None and recipe.outcome not in model.outcomes:
        from fhcr_dask.methods.elections import for_outcome

        model = for_outcome(model, OUTCOMES[recipe.outcome])
    return Configuration(recipe, model, label, builder.links, builder.bootstrap)


class _Builder:
    """Builds one method, noting the links and the bootstrap if anything in it asks for them."""

    def __init__(self, catalog: Catalog, recipe: Recipe | None) -> None:
        self.catalog, self.recipe, self.links, self.bootstrap = catalog, recipe, "", ""

    def named(self, choice: Choice, path: str) -> tuple[str, Any]:
        given: dict[str, Any] = {"name": choice} if isinstance(choice, str) else dict(choice)
        if not isinstance(name := given.pop("name", None), str):
            raise InputError('a table needs one name, as in { name = "WeightedVec", iterations = 5 }.')
        entry = self.catalog.find("methods", name)
        values = entry.presets | given
        for key, preset in entry.presets.items():
            if isinstance(preset, str) and isinstance(given.get(key), dict):
                values[key] = {"name": preset} | given[key]
        shown = ", ".join(f"{key}={_text(value)}" for key, value in flattened(given))
        label = f"{entry.name} ({shown})" if shown else entry.name
        return label, self._instance(entry.load(), values, path or entry.name + ": ")

    def _instance(self, kind: Any, values: dict[str, Any], path: str) -> Any:
        declared = _fields(kind)
        settable = [name for name in declared if name not in _FROM_BLOCK]
        for key in sorted(values.keys() - set(settable)):
            hint = suggest(key, settable) or f" It takes: {', '.join(settable) or 'none'}."
            if key in _FROM_BLOCK:
                hint = ' Set "links" and "bootstraps" in the block.'
            raise InputError(f"{path}{key} is not a parameter.{hint}")
        arguments = {}
        for name, (item, annotation) in declared.items():
            if name in _FROM_BLOCK:
                arguments[name] = self._from_block(name, path)
            elif name in values:
                arguments[name] = self._value(annotation, _default(item), values[name], f"{path}{name}")
            elif _default(item) is MISSING:
                raise InputError(f"{path}{name} must be given.")
        try:
            instance = kind(**arguments)
        except (ValueError, ImportError) as error:
            raise InputError(f"{path}{error}") from error
        for name in settable:
            value = getattr(instance, name)
            if not isinstance(value, Part | Settings | tuple | str | int | float | None):
                raise InputError(
                    f"{path}{name} must be a number, a text or a tuple, not {type(value).__name__}."
                )
        return instance

    def _from_block(self, name: str, path: str) -> Part:
        if self.recipe is None:
            raise InputError(f"{path}a bootstrap must be a method that uses no links and no bootstrap.")
        if name == "links":
            self.links, links = parse_links(self.catalog, self.recipe.links)
            return links
        self.bootstrap, bootstrap = _Builder(self.catalog, None).named(self.recipe.bootstrap, "")
        return bootstrap

    def _value(self, annotation: Any, default: Any, value: Any, path: str) -> Any:
        if _is_part(annotation):
            if isinstance(value, dict) and "name" not in value and default is not MISSING:
                return self._instance(type(default), value, f"{path}.")
            if not isinstance(value, str | dict):
                raise InputError(f"{path} must be a method's name or a table, not {_text(value)}.")
            label, part = self.named(value, f"{path}.")
            if not isinstance(part, annotation):
                raise InputError(f"{path} cannot be {label}.")
            return part
        is_table = annotation is Settings
        try:
            adapter = _adapter(dict[str, Any] if is_table else annotation)
            checked = adapter.validate_json(json.dumps(value, default=str), strict=True)
        except ValidationError as error:
            raise InputError(f"{path} = {value!r}: {error.errors()[0]['msg'].lower()}.") from error
        return Settings(checked) if is_table else checked


def _is_part(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Part)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested tables as dotted keys."""
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


@cache
def _fields(kind: Any) -> dict[str, tuple[Field[Any], Any]]:
    hints = typing.get_type_hints(kind, include_extras=True)
    return {item.name: (item, hints[item.name]) for item in fields(kind)}


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


def _default(item: Field[Any]) -> Any:
    return item.default if item.default_factory is MISSING else item.default_factory()


def takes_a_list(catalog: Catalog, name: str, key: str) -> bool:
    """Whether a list is one value of this parameter, rather than several to try."""
    declared = _fields(catalog.find("methods", name).load())
    return key in declared and isinstance(_default(declared[key][0]), tuple)


def defaults(catalog: Catalog, name: str) -> dict[str, Any]:
    """A method's parameters by dotted name; None where one must be given."""
    entry = catalog.find("methods", name)

    def of(kind: Any, presets: dict[str, Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, (item, annotation) in _fields(kind).items():
            value = presets.get(key, _default(item))
            if isinstance(value, str) and _is_part(annotation):
                found[key] = defaults(catalog, value)
            elif isinstance(value, Part):
                found[key] = of(type(value), {})
            else:
                found[key] = None if value is MISSING else value
        return found

    return dict(flattened(of(entry.load(), entry.presets)))
