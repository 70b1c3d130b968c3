"""From shards to the tables of a run, one shard at a time.

Workers have already reduced each cell over its votes. Every cell has its own place here, so the summary
does not depend on how the work was cut or in which order it finished.
"""

from collections import defaultdict, deque
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from fhcr_dask.core.arrays import Array
from fhcr_dask.runner.score_file import ScoreWriter, matrix
from fhcr_dask.runner.shards import read_shard
from fhcr_dask.runner.study import Series, Study
from fhcr_dask.store.storage import Storage

ALWAYS = ["rmse", "national_mae", "national_error"]
_NEXT = ["wrong_winners", "seat_error", "coverage_90", "national_coverage_90", "seat_coverage_90"]


def labels(series: Series) -> dict[str, Any]:
    of = series.configuration
    return {"method": of.method, "links": of.links, "bootstrap": of.bootstrap, "order": series.setting.order}


class Reduction:
    """Takes in the study's shards while the workers still write more, so that little is left at the end.

    The score of each cell and vote goes to the local file `scores`, which is closed when the `with` ends.
    """

    def __init__(self, study: Study, storage: Storage, scores: Path) -> None:
        self.study, self._storage, self._scores = study, storage, scores
        self._votes = {
            series.folder: study.panel.votes[study.backtests[series.setting].tested]
            for series in {series.folder: series for series in study.series}.values()
        }
        self._trials: dict[tuple[str, int], list[Series]] = defaultdict(list)
        for series in study.series:
            for n_known in series.n_known:
                self._trials[series.key, n_known].append(series)
        self._first, self._size = {}, 0
        for place, some in self._trials.items():
            low, high = min(one.trials.start for one in some), max(one.trials.stop for one in some)
            self._first[place], self._size = self._size - low, self._size + high - low
        self._paths: dict[str, None] = {}  # of all shards that are known, in order
        self._begin(set())

    def _begin(self, metrics: set[str]) -> None:
        self.metrics = (
            ALWAYS + [name for name in _NEXT if name in metrics] + sorted(metrics - {*ALWAYS, *_NEXT})
        )
        self._waiting = deque(self._paths)
        self._found = np.zeros(self._size, bool)
        self._means: dict[str, Array] = defaultdict(lambda: np.full(self._size, np.nan))
        self._by_group: dict[tuple[str, str, int], Array] = defaultdict(
            lambda: np.zeros(len(self.study.panel.group_names))
        )
        named = {key: labels(series) for key, series in self.study.by_key.items()}
        self._writer = ScoreWriter(self._scores, self.metrics, named)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def add(self, path: str) -> None:
        if path not in self._paths:
            self._paths[path] = None
            self._waiting.append(path)

    def add_stored(self) -> None:
        for folder in self._votes:
            for path in self._storage.list(folder):
                self.add(path)

    def step(self) -> bool:
        """Take in one shard. Returns whether more are waiting."""
        if self._waiting:
            path = self._waiting.popleft()
            if (found := read_shard(self._storage, path)) is None:
                del self._paths[path]  # a worker may yet write it again
            else:
                self._take(*found, self._votes[path.rpartition("/")[0]])
        return bool(self._waiting)

    def finish(self) -> None:
        self.add_stored()
        while self.step():
            pass

    def _take(self, shard: pa.Table, notes: dict[str, Any], votes: Array) -> None:
        ours = [names for key, names in notes["metrics"].items() if key in self.study.by_key]
        if not set(self.metrics).issuperset(metrics := set[str]().union(*ours)):
            self._writer.close()  # the file needs more columns, so it is begun again
            self._begin(metrics.union(self.metrics))
        elif len(fresh := self._absorb(shard)):
            self._writer.write(fresh, votes)

    def _absorb(self, shard: pa.Table) -> pa.Table:
        """Take in the cells that are wanted and new: two runs at once may both have computed one."""
        rows, slots = [], []
        by_group = matrix(shard["by_group"]).astype(float)
        keys, n_known, trials = (
            shard[name].to_numpy().tolist() for name in ("configuration", "n_known", "trial")
        )
        for row, (key, n, trial) in enumerate(zip(keys, n_known, trials, strict=True)):
            wanting = [series for series in self._trials.get((key, n), ()) if trial in series.trials]
            if wanting and not self._found[slot := self._first[key, n] + trial]:
                rows.append(row)
                slots.append(slot)
                for series in wanting:
                    self._by_group[series.block, key, n] += by_group[row]
        shard = shard if len(rows) == len(shard) else shard.take(pa.array(rows, pa.int64()))
        places = np.array(slots, int)
        self._found[places] = True
        for name in {*self.metrics, "seconds", "fit_seconds"} & {*shard.column_names}:
            self._means[name][places] = shard[name].to_numpy()
        return shard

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
                stage = self.study.backtests[series.setting].progress(n_known) | {"n_known": n_known}
                counts = {"trials": int(self._found[slots].sum()), "configuration": series.key}
                rows.append({"block": series.block, **labels(series), **stage, **figures, **counts})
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
            slots = np.add.outer([self._first[key, n_known] for n_known in series.n_known], series.trials)
            if self._found[slots].all():
                # The median over trials leaves out a worker's first call, which compiles and loads.
                seconds = np.median(self._means["seconds"][slots], 1).mean()
                timings[key] = {
                    "fit_seconds": float(self._means["fit_seconds"][slots].max()),
                    "predict_seconds": float(seconds) / series.setting.test_votes,
                }
        return timings
