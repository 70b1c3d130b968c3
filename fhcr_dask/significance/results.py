"""A finished run as the statistics see it, and what makes two of its figures a pair."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.significance.scores import ScoreFile
from fhcr_dask.store.arrays import DAMAGE
from fhcr_dask.store.runs import Run, open_run

Block = dict[str, Any]  # as in the manifest


@dataclass(frozen=True)
class Design:
    """Scores of one design come from the same votes, revealed in the same orders."""

    order: str
    seed: int
    votes: int
    trials: range

    @classmethod
    def of(cls, block: Block) -> Self:
        trials = range(block["first_trial"], block["first_trial"] + block["trials"])
        return cls(block["order"], block["seed"], block["test_votes"], trials)

    def __str__(self) -> str:
        first, last = self.trials[0], self.trials[-1]
        trials = f"trials {first}-{last}" if first < last else f"trial {first}"
        return f"{self.order} order, {trials}, seed {self.seed}, {counted(self.votes, 'test vote')}"


@dataclass(eq=False)
class RunResults:
    run: Run
    manifest: dict[str, Any]
    summary: pd.DataFrame
    votes: pd.DataFrame  # the test votes, in time order

    @classmethod
    def open(cls, run: Run | str | Path, storage: str | Path | None = None) -> Self:
        run = run if isinstance(run, Run) else open_run(run, storage)
        manifest = run.manifest
        if "files" not in manifest:
            raise InputError(f"{run.location} has not finished. Wait for it, or submit its grid again.")
        if missing := sorted(name for name in manifest["files"] if _is_lost(run, name)):
            raise InputError(f"{run.location} lacks {missing[0]}. Submit its grid again.")
        try:
            return cls(run, manifest, run.table("summary"), run.table("votes"))
        except DAMAGE as error:
            raise InputError(f"{run.location} is damaged. Delete it and submit its grid again.") from error

    @property
    def blocks(self) -> list[Block]:
        return self.manifest["grid"]["blocks"]

    @cached_property
    def scores(self) -> ScoreFile:
        return ScoreFile(self.run, list(self.manifest["configurations"]), self.summary["n_known"].to_numpy())

    def rows(self, block: Block) -> pd.DataFrame:
        return self.summary[self.summary["block"] == block["name"]]

    def days(self, design: Design) -> Array:
        """The first vote of each voting day. Without dates, or with only one day, each vote stands alone."""
        if "date" in self.votes:
            firsts = np.unique(self.votes["date"].to_numpy()[-design.votes :], return_index=True)[1]
            if len(firsts) > 1:
                return firsts
        return np.arange(design.votes)

    def resampled(self, design: Design) -> str:
        """A sentence on what the intervals of this design allow for."""
        days, trials = len(self.days(design)), len(design.trials)
        votes = counted(days, "voting day" if days < design.votes else "vote")
        if days == trials == 1:
            return "One vote in one trial gives no intervals."
        if trials == 1:
            return f"Intervals resample {votes}; with one trial, they leave out the luck of the order."
        if days == 1:
            return f"Intervals resample {trials} trials; with one vote, they say nothing of other votes."
        return f"Intervals resample {votes} and {trials} trials."


def _is_lost(run: Run, name: str) -> bool:
    return name.endswith(".parquet") and not run.files.exists(name)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def labels(rows: pd.DataFrame, short: bool = False) -> list[str]:
    """Each row's method, links and bootstrap. A short label leaves out a bootstrap that all rows share."""
    parts = [rows[name].tolist() for name in ("method", "links", "bootstrap")]
    if short and len({*parts[-1]} - {""}) < 2:
        parts.pop()
    if "retrain" in rows and rows["retrain"].nunique() > 1:
        parts.append([f"retrain {when}" for when in rows["retrain"].tolist()])
    return [" / ".join(filter(None, row)) for row in zip(*parts, strict=True)]
