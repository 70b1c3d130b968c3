"""Columns of values, on the user's scale."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.tables.labels import Labels
from fhcr_dask.tables.numbers import contains, read_numbers
from fhcr_dask.tables.table import Table

_ENOUGH_TO_TELL = 10  # regions in a vote, to tell fractions from small percentages
AS_PARTIES = 'If they are parties, list them under [data.columns]: parties = ["one", "another"].'


def read_values(table: Table, key: str, vote: Labels | None = None) -> Array:
    """A column on the user's scale, with shares turned into fractions."""
    scale = table.reading.scale
    if scale == "real":
        return read_numbers(table, key)
    values = read_numbers(table, key, "small")
    marked = contains(table.columns[key], "%")
    top = 100 if scale == "percent" or marked else 1
    table.refuse(
        (values < 0) | (values > top),
        lambda row: (
            f"{table.cell(key, row)} is not a share from 0 to {top}. "
            + ('For percentages, set scale = "percent".' if 1 < values[row] <= 100 else _other_scales(table))
        ),
    )
    if top == 100 and not marked:
        table.refuse(
            _look_like_fractions(values, vote),
            lambda row: (
                f"{table.cell(key, row)} looks like a fraction, as no value of its vote is above 1, but the "
                'scale is percent. Set scale = "fraction" under [data], or write small percentages with %.'
            ),
        )
    return values / top


def _other_scales(table: Table) -> str:
    wide = (
        ""
        if table.has("vote")
        else f" With no vote column, every other column is read as a vote. {AS_PARTIES}"
    )
    return f'For a quantity that is not a share, set scale = "real".{wide}'


def _look_like_fractions(values: Array, vote: Labels | None) -> Array:
    small = (values > 0) & (values <= 1)
    if vote is None or not (values > 1).any() or not small.any():
        return small & ~(values > 1).any()
    small_ones, large_ones = (
        np.bincount(vote.codes[which] + 1, minlength=len(vote.names) + 1) for which in (small, values > 1)
    )
    return small & ((small_ones >= _ENOUGH_TO_TELL) & (large_ones == 0))[vote.codes + 1]
