"""A vote's regions or groups as columns, which are far smaller and quicker to write than rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from fhcr_dask.core.arrays import Array

Record = dict[str, Any]
FIGURES = ("estimate", "low", "high", "tally", "chance")
_TEXTS = ("name", "group", "status", "called", "called_at", "withdrawn")
_COUNTS = ("votes_counted", "votes_expected", "percent_counted")


@dataclass(frozen=True, eq=False)
class PlaceColumns:
    """A referendum is held as an election with a single party, whose share is that of yes."""

    facts: pd.DataFrame  # a row for each place, with its `id`
    parties: list[str]
    figures: dict[str, Array]  # places x parties; NaN where a party does not stand

    @classmethod
    def of(cls, vote: Record, level: str) -> Self:
        """From the vote's "regions" or "groups"."""
        parties = [row["party"] for row in vote.get("parties", [])]
        key, chance = level.removesuffix("s"), "p_first" if parties else "p_yes"
        numbers = (*FIGURES[:-1], chance)
        rows = _table(vote[level], [key, "party", "called"], numbers)
        place = rows[key].combine_chunks().dictionary_encode().indices.to_numpy()
        party = pa.compute.index_in(rows["party"], pa.array(parties)).to_numpy() if parties else 0
        chosen = np.unique(place, return_index=True)[1]
        winners = np.flatnonzero(rows["called"].is_valid().to_numpy())  # only their rows hold the call
        chosen[place[winners]] = winners
        one_each = [vote[level][row] for row in chosen.tolist()]
        facts = _table(one_each, [key, *_TEXTS], _COUNTS, final=pa.bool_()).to_pandas()
        figures = {name: np.full((len(facts), len(parties) or 1), np.nan) for name in FIGURES}
        for name, column in zip(FIGURES, numbers, strict=True):
            figures[name][place, party] = rows[column].to_numpy()

        facts = facts[[*_TEXTS, *_COUNTS]].assign(id=facts[key], **_progress(facts, level))
        return cls(facts.assign(name=facts["name"].fillna(facts["id"])), parties, figures)

    @cached_property
    def leader(self) -> Array:
        """The column of the largest estimate."""
        return np.nan_to_num(self.figures["estimate"], nan=-np.inf).argmax(1)

    @cached_property
    def leading(self) -> dict[str, Array]:
        return {name: cells[np.arange(len(cells)), self.leader] for name, cells in self.figures.items()}

    @property
    def is_tied(self) -> Array:
        return (self.figures["estimate"] == self.leading["estimate"][:, None]).sum(1) > 1


def _table(
    rows: list[Record], texts: Sequence[str], numbers: Sequence[str], **others: pa.DataType
) -> pa.Table:
    """These columns alone. One that the rows lack is empty."""
    types = dict.fromkeys(texts, pa.string()) | dict.fromkeys(numbers, pa.float64()) | others
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(types)))


def _progress(facts: pd.DataFrame, level: str) -> dict[str, Any]:
    """Regions come with a status and groups with a percentage. Each gets the other."""
    if level == "regions":
        part = 100 * facts["votes_counted"] / facts["votes_expected"]
        return {"percent_counted": part.mask(facts["status"] == "counted", 100)}
    is_final, has_begun = facts["final"].eq(True), facts["percent_counted"] > 0
    return {"status": np.select([is_final, has_begun], ["counted", "partial"], "predicted")}


def shown(name: str, values: Array, is_share: bool) -> Array:
    """Rounded once, to the digits that the page prints. Near one half, more digits show the side."""
    if name == "chance":
        return values.round(3)
    if not is_share:
        return values
    return np.where(np.abs(values - 50) < 0.05, values.round(4), np.floor(10 * values + 0.5) / 10)
