"""Columns of numbers and categories as one matrix. A category becomes columns `title=level`."""

from collections.abc import Sequence

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.tables import limits
from fhcr_dask.tables.labels import Labels, fold, natural
from fhcr_dask.tables.numbers import looks_numeric, read_numbers
from fhcr_dask.tables.table import Note, Table


def read_features(table: Table, keys: Sequence[str], rows: Array) -> tuple[Array, tuple[str, ...]]:
    """The features of the given rows, in the order of their names. An empty cell is NaN."""
    categorical = set(map(fold, table.reading.categorical))
    blocks = [np.empty((len(rows), 0))]
    names: list[str] = []
    for key in sorted(keys, key=natural):
        if key not in categorical and looks_numeric(table, key):
            block, titles = read_numbers(table, key)[rows, None], [key]
        else:
            labels = table.column_labels(key)[rows]
            levels = sorted(map(fold, labels.used()), key=natural)
            all_differ = len(levels) == (labels.codes >= 0).sum() > 2
            if key not in categorical and (all_differ or not 1 < len(levels) <= limits.CATEGORIES):
                _note(table, key, f"set aside: text that does not form categories ({len(levels):,} distinct)")
                continue
            limits.at_most(len(rows) * (len(names) + len(levels)), limits.CELLS, "feature cells", table.name)
            block, titles = _one_hot(labels, levels), [f"{key}={level}" for level in levels]
        empty = np.asarray(np.isnan(block).all(1))
        if empty.all():
            _note(table, key, "set aside: it is empty")
            continue
        if empty.any():
            _note(table, key, f"{empty.sum():,} empty cells were given the column's mean")
        blocks.append(block)
        names += titles
    return np.hstack(blocks), tuple(names)


def encode_like(table: Table, names: Sequence[str]) -> Array:
    """Each row's features in the columns `names`; NaN where the table does not give one."""
    features = np.full((len(table), len(names)), np.nan)
    folded = [fold(name) for name in names]
    for key in table.others([]):
        if key in folded:
            features[:, folded.index(key)] = read_numbers(table, key)
        elif places := [place for place, name in enumerate(folded) if name.startswith(f"{key}=")]:
            levels = [folded[place][len(key) + 1 :] for place in places]
            features[:, places] = _one_hot(table.column_labels(key), levels)
    return features


def _one_hot(labels: Labels, levels: list[str]) -> Array:
    """A level that was never seen has zeros; an empty cell has NaN."""
    return np.where(
        (labels.codes < 0)[:, None], np.nan, labels.index_in(levels)[:, None] == np.arange(len(levels))
    )


def _note(table: Table, key: str, text: str) -> None:
    table.notes.append(Note(f'{table.name}, column "{table.titles[key]}"', text))
