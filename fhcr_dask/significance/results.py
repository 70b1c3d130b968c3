"""A finished run as the statistics see it, and what makes two of its figures a pair."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.plurals import counted
from fhcr_dask.significance.scores import ScoreFile
from fhcr_dask.significance.votes import voting_days
from fhcr_dask.store.runs import Run

Block = dict[str, Any]  # as in the manifest
RECORDED = ("recorded", "lent", "snapshots")  # the orders that replay a real night


@dataclass(frozen=True)
class Design:
    """Scores of one design come from the same votes, revealed in the same orders."""

    order: str
    seed: int
    votes: int
    trials: range
    until: str | None = None

    @classmethod
    def of(cls, block: Block) -> Self:
        trials = range(block["first_trial"], block["first_trial"] + block["trials"])
        return cls(block["order"], block["seed"], block["test_votes"], trials, block.get("until"))

    @property
    def samples(self) -> int:
        """How many different orders the trials are. Trials of a real night differ only in ties."""
        return 1 if self.order in RECORDED else len(self.trials)

    def __str__(self) -> str:
        first, last = self.trials[0], self.trials[-1]
        trials = f"trials {first}-{last}" if first < last else f"trial {first}"
        votes = counted(self.votes, "test vote") + (f" until {self.until}" if self.until else "")
        return f"{self.order} order, {trials}, seed {self.seed}, {votes}"


@dataclass(eq=False)
class RunResults:
    run: Run
    manifest: dict[str, Any]
    summary: pd.DataFrame
    votes: pd.DataFrame  # of all blocks, in time order
    _tested: dict[Design, pd.DataFrame] = field(default_factory=dict)
    _days: dict[Design, Array] = field(default_factory=dict)

    @property
    def blocks(self) -> list[Block]:
        return self.manifest["grid"]["blocks"]

    @property
    def in_points(self) -> bool:
        return self.manifest["data"]["outcome"] != "quantity"

    @cached_property
    def has_one_bootstrap(self) -> bool:
        return len({*self.summary["bootstrap"].unique()} - {""}) < 2

    @cached_property
    def scores(self) -> ScoreFile:
        return ScoreFile(self.run, list(self.manifest["configurations"]), self.summary["n_known"].to_numpy())

    def rows(self, block: Block) -> pd.DataFrame:
        return self.summary[self.summary["block"] == block["name"]]

    def tested(self, design: Design) -> pd.DataFrame:
        """The rows of `votes` that this design's scores belong to, as the scores themselves name them."""
        if design not in self._tested:
            alike = (
                block for block in self.blocks if replace(Design.of(block), trials=design.trials) == design
            )
            names: list[str] = []
            for block in alike:
                if len(rows := self.rows(block).dropna(subset="rmse")):
                    [[start]] = self.scores.cells(rows.head(1), Design.of(block).trials[:1])
                    names = self.scores.votes(start, design.votes)
                    break
            self._tested[design] = self.votes.set_index("vote").reindex(names).reset_index()
        return self._tested[design]

    def days(self, design: Design) -> Array:
        if design not in self._days:
            self._days[design] = voting_days(self.tested(design), self.votes)
        return self._days[design]

    def resampled(self, design: Design) -> str:
        """A sentence on what the intervals of this design allow for."""
        days, trials, tested = len(self.days(design)), len(design.trials), self.tested(design)
        votes = counted(days, "voting day" if days < design.votes else "vote")
        if "date" in tested and tested["date"].isna().any():
            votes = f"{counted(days, 'run')} of votes, whose dates this folder lacks,"
        elif "date" in tested and tested["date"].nunique() == 1:
            votes += " of one day"
        if days == design.samples == 1:
            return "One vote in one order gives no intervals."
        if design.samples == 1 and design.order not in RECORDED:
            return f"Intervals resample {votes}; with one trial, they leave out the luck of the order."
        if days == 1:
            return f"Intervals resample {trials} trials; with one vote, they say nothing of other votes."
        return f"Intervals resample {votes} and {counted(trials, 'trial')}."


def labels(rows: pd.DataFrame, short: bool = False) -> list[str]:
    """Each row's method, links and bootstrap. A short label leaves out the bootstrap."""
    parts = [rows[name].tolist() for name in ("method", "links", "bootstrap")[: 2 if short else 3]]
    if "retrain" in rows and rows["retrain"].nunique() > 1:
        parts.append([f"retrain {when}" for when in rows["retrain"].tolist()])
    return [" / ".join(filter(None, row)) for row in zip(*parts, strict=True)]
