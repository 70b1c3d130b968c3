"""Recorded nights: what the returns said, and when."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays


@dataclass(frozen=True, eq=False)
class Snapshots:
    """A row for each snapshot, vote and region that was listed then. A number that was not given is NaN."""

    number: Array  # of the snapshot, which never falls within a vote
    time: Array  # seconds since 1970
    vote: Array  # indices in the panel
    region: Array  # likewise; a newcomer's lies past the panel's regions
    values: Array  # rows x the most columns of any vote; a vote's own come first
    valid: Array
    eligible: Array
    part: Array  # the fraction counted
    final: Array  # 1 or 0

    def to_table(self) -> Arrays:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def take(self, rows: Array) -> Self:
        return type(self)(**{name: column[rows] for name, column in self.to_table().items()})

    @classmethod
    def joined(cls, pieces: list[Self]) -> Self:
        width = max(piece.values.shape[1] for piece in pieces)
        tables = [piece.to_table() for piece in pieces]
        for table in tables:
            padding = ((0, 0), (0, width - table["values"].shape[1]))
            table["values"] = np.pad(table["values"], padding, constant_values=np.nan)
        return cls(**{name: np.concatenate([table[name] for table in tables]) for name in tables[0]})
