"""From shards to the tables of a run, one shard at a time.

Workers have already reduced each cell over its votes. Every cell has its own place here, so the summary
does not depend on how the work was cut or in which order it finished.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fhcr_dask.core.arrays import Array
from fhcr_dask.runner.shards import BY_VOTE, read_shards, shard_metrics
from fhcr_dask.runner.study import Series, Study
from fhcr_dask.store.arrays import versioned
from fhcr_dask.store.storage import Storage

ALWAYS = ["rmse", "national_mae", "national_error"]
_NEXT = ["wrong_winners", "seat_error", "coverage_90", "national_coverage_90", "seat_coverage_90"]


def labels(series: Series) -> dict[str, Any]:
    of = series.configuration
    return {"method": of.method, "links": of.links, "bootstrap": of.bootstrap, "order": series.setting.order}


class Reduction:
    """Reads the study's shards, and writes the score of each cell and vote to the local file `scores`."""

    def __init__(self, study: Study, storage: Storage, scores: Path) -> None:
        self.study = study
        trials: dict[tuple[str, int], set[range]] = defaultdict(set)
        for series in study.series:
            for n_known in series.n_known:
                trials[series.key, n_known].add(series.trials)
        self._wanted, self._first, size = trials, {}, 0
        for place, ranges in trials.items():
            low, high = min(some.start for some in ranges), max(some.stop for some in ranges)
            self._first[place], size = size - low, size + high - low
        self._found = np.zeros(size, bool)
        self._means: dict[str, Array] = defaultdict(lambda: np.full(size, np.nan))
        self._by_group: dict[tuple[str, str, int], Array] = defaultdict(
            lambda: np.zeros(len(study.panel.group_names))
        )
        self._series: dict[str, list[Series]] = defaultdict(list)
        for series in study.series:
            self._series[series.key].append(series)

        folders = {series.folder: series for series in study.series}
        found = {name for folder in folders for name in shard_metrics(storage, folder, study.by_key)}
        self.metrics = ALWAYS + [name for name in _NEXT if name in found] + sorted(found - {*ALWAYS, *_NEXT})
        text = pa.dictionary(pa.int32(), pa.string())
        columns = [(name, text) for name in ("configuration", "method", "links", "bootstrap", "order")]
        columns += [("n_known", pa.int32()), ("trial", pa.int32()), ("vote", text)]
        self._schema = versioned(pa.schema(columns + [(name, pa.float32()) for name in self.metrics]))
        repeated = [name for name, _ in columns]
        with pq.ParquetWriter(scores, self._schema, compression="lz4", use_dictionary=repeated) as writer:
            for folder, series in folders.items():
                votes = study.panel.votes[study.backtests[series.setting].tested]
                for shard in read_shards(storage, folder):
                    if len(fresh := self._absorb(shard)):
                        writer.write_table(self._by_vote(fresh, votes))

    def _absorb(self, shard: pa.Table) -> pa.Table:
        """Take in the cells that are wanted and new: two runs at once may both have computed one."""
        rows, slots = [], []
        cells = list(
            zip(*shard.select(["configuration", "n_known", "trial"]).to_pydict().values(), strict=True)
        )
        for row, (key, n_known, trial) in enumerate(cells):
            wanted = any(trial in some for some in self._wanted.get((key, n_known), ()))
            if wanted and not self._found[slot := self._first[key, n_known] + trial]:
                rows.append(row)
                slots.append(slot)
        shard = shard if len(rows) == len(shard) else shard.take(pa.array(rows, pa.int64()))
        self._found[slots] = True
        for name in {*self.metrics, "seconds", "fit_seconds"} & {*shard.column_names}:
            self._means[name][slots] = shard[name].to_numpy()
        if self.study.panel.groups is not None and rows:
            for row, errors in zip(rows, _matrix(shard["by_group"]), strict=True):
                key, n_known, trial = cells[row]
                for series in self._series[key]:
                    if trial in series.trials:
                        self._by_group[series.block, key, n_known] += errors
        return shard

    def _by_vote(self, shard: pa.Table, votes: Array) -> pa.Table:
        keys = shard["configuration"].combine_chunks().dictionary_encode()
        named = [
            {"configuration": key} | labels(self.study.by_key[key]) for key in keys.dictionary.to_pylist()
        ]
        places = np.repeat(keys.indices.to_numpy(), len(votes))
        columns = {}
        for name in named[0]:
            names, codes = np.unique([row[name] for row in named], return_inverse=True)
            columns[name] = pa.DictionaryArray.from_arrays(codes.astype(np.int32)[places], names)
        columns |= {name: np.repeat(shard[name].to_numpy(), len(votes)) for name in ("n_known", "trial")}
        columns["vote"] = pa.DictionaryArray.from_arrays(
            np.tile(np.arange(len(votes), dtype=np.int32), len(shard)), votes
        )
        for name in self.metrics:
            has_it = name in shard.column_names
            columns[name] = (
                _matrix(shard[name + BY_VOTE]).ravel() if has_it else np.full(len(places), np.nan, np.float32)
            )
        return pa.table(columns, self._schema)

    def _slots(self, series: Series, n_known: int) -> slice:
        first = self._first[series.key, n_known]
        return slice(first + series.trials.start, first + series.trials.stop)

    def summary(self) -> pd.DataFrame:
        """A row that lacks any of its trials has no figures; `trials` says how many were found."""
        rows = []
        for series in self.study.series:
            for n_known in series.n_known:
                slots = self._slots(series, n_known)
                figures = {name: self._means[name][slots].sum() / len(series.trials) for name in self.metrics}
                counts = {"trials": int(self._found[slots].sum()), "configuration": series.key}
                rows.append(
                    {"block": series.block, **labels(series), "n_known": n_known, **figures, **counts}
                )
        return pd.DataFrame(rows)

    def groups(self) -> pd.DataFrame:
        """The mean absolute error of each group, for every complete row of the summary."""
        rows = [
            {
                "block": series.block,
                **labels(series),
                "n_known": n_known,
                "group": self.study.panel.group_names,
                "mae": np.float32(self._by_group[series.block, series.key, n_known] / len(series.trials)),
            }
            for series in self.study.series
            for n_known in series.n_known
            if self._found[self._slots(series, n_known)].all()
        ]
        frame = pd.DataFrame(rows)
        return (
            frame.explode(["group", "mae"], ignore_index=True).astype({"mae": "float32"}) if rows else frame
        )

    def timings(self) -> dict[str, dict[str, float]]:
        """For each configuration, the CPU seconds of one fit and of predicting and scoring one vote."""
        timings = {}
        for key, series in self.study.by_key.items():
            slots = np.array([np.r_[self._slots(series, n_known)] for n_known in series.n_known])
            if self._found[slots].all():
                # The median over trials leaves out a worker's first call, which compiles and loads.
                seconds = np.median(self._means["seconds"][slots], 1).mean()
                timings[key] = {
                    "fit_seconds": float(self._means["fit_seconds"][slots].max()),
                    "predict_seconds": float(seconds) / series.setting.test_votes,
                }
        return timings


def _matrix(lists: pa.ChunkedArray) -> Array:
    return lists.combine_chunks().flatten().to_numpy().reshape(len(lists), -1)
