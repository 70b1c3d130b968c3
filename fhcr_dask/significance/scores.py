"""Reading chosen cells out of a run's scores, a few megabytes at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.store.arrays import DAMAGE
from fhcr_dask.store.runs import SCORES, Run

_ROWS_READ, _SCORES_HANDED = 2**20, 2**16


class ScoreFile:
    """A cell is one configuration, N_k and trial. Its votes are consecutive rows; cells come in any order."""

    def __init__(self, run: Run, configurations: Sequence[str], n_known: Array) -> None:
        self._files = run.files
        self._configurations = {key: place for place, key in enumerate(configurations)}
        self._n_known = np.unique(n_known)
        self._metadata: Any = None
        with self._opened() as file:
            self._metadata = file.metadata
            cells, starts = self._index(file)
        order = np.argsort(cells)
        self._cells, self._starts = cells[order], starts[order]
        sizes = [
            group.num_rows for group in map(self._metadata.row_group, range(self._metadata.num_row_groups))
        ]
        self._rows = np.cumsum([0, *sizes])  # where each row group starts
        whole = np.flatnonzero(np.isin(self._rows, starts))  # those that do not start within a cell
        firsts = np.unique(self._rows[whole] // _ROWS_READ, return_index=True)[1]
        self._chunks = np.append(whole[firsts], len(sizes))
        self._read = lru_cache(1)(self._read_chunk)

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        """Only for one read, since Windows cannot delete a file that is open."""
        try:
            with self._files.open(SCORES) as source:
                yield pq.ParquetFile(source, metadata=self._metadata)
        except DAMAGE as error:
            raise self._damaged() from error

    def _damaged(self) -> InputError:
        return InputError(f"{self._files.url(SCORES)} is damaged. Delete it and submit the grid again.")

    def _places(self, keys: list[str]) -> Array:
        return np.array([self._configurations[key] for key in keys], np.int64)

    def _cell(self, configurations: Array, n_known: Array, trials: Array) -> Array:
        return ((configurations * len(self._n_known) + self._n_known.searchsorted(n_known)) << 16) + trials

    def _index(self, file: pq.ParquetFile) -> tuple[Array, Array]:
        """Each cell's number, and its first row."""
        cells, starts, row = [np.array([-1])], [np.array([-1])], 0
        for group in range(file.num_row_groups):
            table = file.read_row_group(group, ["configuration", "n_known", "trial"], use_threads=False)
            keys = table["configuration"].combine_chunks()
            codes, n_known, trials = (c.to_numpy() for c in (keys.indices, table["n_known"], table["trial"]))
            changes = np.flatnonzero(np.diff(codes) | np.diff(n_known) | np.diff(trials))
            first = np.append(0, changes + 1)
            places = self._places(keys.dictionary.to_pylist())
            cells.append(self._cell(places[codes[first]], n_known[first], trials[first]))
            starts.append(row + first)
            row += len(table)
        is_new = np.diff(np.concatenate(cells), prepend=-1) != 0
        return np.concatenate(cells)[is_new], np.concatenate(starts)[is_new]

    def _read_chunk(self, metric: str, chunk: int) -> Array:
        groups = range(self._chunks[chunk], self._chunks[chunk + 1])
        with self._opened() as file:
            return file.read_row_groups(groups, [metric], use_threads=False)[metric].to_numpy()

    def cells(self, rows: pd.DataFrame, trials: range) -> Array:
        """For these summary rows, where each trial's votes start: rows x trials."""
        places = self._places(rows["configuration"].tolist())
        wanted = self._cell(places[:, None], rows["n_known"].to_numpy()[:, None], np.array(trials))
        found = self._cells.searchsorted(wanted)
        if (found == len(self._cells)).any() or (self._cells[found] != wanted).any():
            raise self._damaged()
        return self._starts[found]

    def votes(self, start: int, count: int) -> list[str]:
        """The votes of the cell that starts at this row."""
        first, last = self._rows.searchsorted([start, start + count - 1], "right") - 1
        with self._opened() as file:
            table = file.read_row_groups(range(first, last + 1), ["vote"], use_threads=False)
        return table["vote"].slice(start - self._rows[first], count).to_pylist()

    def stream(self, cells: Array, metric: str, votes: int) -> Iterator[tuple[Array, Array, Array]]:
        """Some rows and columns of `cells` at a time, with the scores of their votes."""
        starts, edges, at_once = cells.ravel(), self._rows[self._chunks], max(_SCORES_HANDED // votes, 1)
        chunks = edges.searchsorted(starts, "right") - 1
        order = np.argsort(chunks, kind="stable")
        for chunk, within in enumerate(np.split(order, np.cumsum(np.bincount(chunks)))):
            for first in range(0, len(within), at_once):
                some = within[first : first + at_once]
                windows = np.lib.stride_tricks.sliding_window_view(self._read(metric, chunk), votes)
                yield *np.divmod(some, cells.shape[1]), windows[starts[some] - edges[chunk]]
