"""Reading a grid file and checking its shape, before anything heavy is imported."""

import datetime as dt
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.grid.forecast import ForecastSpec
from fhcr_dask.grid.page import PageSpec, PartyStyle
from fhcr_dask.grid.seats import SeatsSpec
from fhcr_dask.tables.spec import DataSpec

MOST_BYTES, MOST_TRIALS = 1_000_000, 10_000
Order = Literal["random", "small-first", "clustered", "recorded", "lent", "snapshots"]
Retrain = Literal["never", "each-day"]
Metric = Literal[
    "rmse",
    "national_mae",
    "national_error",
    "group_mae",
    "coverage_90",
    "national_coverage_90",
    "width_90",
    "national_width_90",
    "group_coverage_90",
    "group_width_90",
    "crps",
    "national_crps",
    "brier",
    "wrong_winners",
    "seat_error",
    "seat_coverage_90",
    "seat_width_90",
    "sure_winners",
    "wrong_sure_winners",
    "wrong_calls",
    "wrong_group_calls",
    "national_called",
    "groups_called",
    "regions_called",
]
_one_or_more = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_any_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_not_empty = Field(min_length=1)


def _iso_date(value: Any) -> str:
    """From a TOML date, or one in quotes."""
    try:
        return dt.date.fromisoformat(str(value)).isoformat()
    except ValueError:
        raise ValueError(f"{value} is not a date like 2020-02-09") from None


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Protocol(_Table):
    test_votes: int = Field(default=50, ge=1)
    until: Annotated[str, BeforeValidator(_iso_date)] | None = None
    trials: int = Field(default=60, ge=1, le=MOST_TRIALS)
    first_trial: int = Field(default=1, ge=1, le=MOST_TRIALS)
    seed: int = Field(default=123, ge=0, lt=2**32)
    n_known: Annotated[list[Annotated[int, Field(ge=0)]], _not_empty, _one_or_more] | None = None
    order: Annotated[Order, _any_case] = "random"
    retrain: Annotated[Retrain, _any_case] = "never"
    show: Annotated[list[Metric], _not_empty, _one_or_more] = ["rmse", "national_mae"]


class Block(Protocol):
    name: str | None = None
    methods: Annotated[list[str | dict[str, Any]], _not_empty, _one_or_more]
    links: Annotated[list[str], _not_empty, _one_or_more] | None = None
    bootstraps: Annotated[list[str | dict[str, Any]], _not_empty, _one_or_more] | None = None


class GridFile(_Table):
    reference: str | None = None
    reference_name: str | None = None
    plugins: Annotated[list[str], _one_or_more] = []
    data: DataSpec
    protocol: Protocol = Protocol()
    forecast: ForecastSpec = ForecastSpec()
    page: PageSpec = PageSpec()
    seats: SeatsSpec | None = None
    grid: Annotated[list[Block], _one_or_more] = []

    def blocks(self) -> list[Block]:
        """The blocks, each named, with the protocol filled in."""
        shared = self.protocol.model_dump()
        return [
            block.model_copy(
                update=shared
                | block.model_dump(exclude_unset=True)
                | {"name": block.name or f"block-{number}"}
            )
            for number, block in enumerate(self.grid, 1)
        ]


def read_grid_file(path: Path, has_panel: bool = False) -> GridFile:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"{path} is over the limit of {MOST_BYTES:,} bytes for a grid.")
        given = {"data": {"source": "panel"}} if has_panel else {}
        return GridFile.model_validate(given | tomllib.loads(content.decode("utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not in UTF-8, as TOML must be. Save it again as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise InputError(f"{path}, {_explain(dict(first))}") from error


def _explain(error: dict[str, Any]) -> str:
    location = list(error["loc"])
    keys = [step for step in location if isinstance(step, str) and step != "str"]
    place = ".".join(keys)
    if location[0] == "grid" and len(location) > 1:
        place = ", ".join([f"[[grid]] block {location[1] + 1}", *keys[1:]])
    if error["type"] == "extra_forbidden":
        tables: dict[str, type[BaseModel]] = {
            "data": DataSpec,
            "protocol": Protocol,
            "forecast": ForecastSpec,
            "page": PartyStyle if len(keys) > 2 else PageSpec,
            "seats": SeatsSpec,
            "grid": Block,
        }
        known = (tables[keys[0]] if len(keys) > 1 else GridFile).model_fields
        if keys[-1] in GridFile.model_fields:
            return f"{place}: this key belongs at the top of the file, before any [table]."
        return f"{place}: unknown key.{suggest(keys[-1], known) or ' Known keys: ' + ', '.join(known) + '.'}"
    if error["type"] == "missing":
        return f"{place}: this key is required."
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] == "value_error":
        return f"{place}: {message}."
    return f"{place}: {message[0].lower()}{message[1:]}; found {error['input']!r}."
