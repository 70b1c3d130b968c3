"""Paired differences between configurations, within a run or across two."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.significance.lead import ranking
from fhcr_dask.significance.metrics import is_ranked
from fhcr_dask.significance.opening import open_results
from fhcr_dask.significance.paired import Figures
from fhcr_dask.significance.results import Block, Design, RunResults, labels
from fhcr_dask.significance.summary import metrics_of
from fhcr_dask.store.runs import Run


def compare(
    run: Run | str | Path,
    other: Run | str | Path | None = None,
    *,
    metric: str | None = None,
    baseline: str | None = None,
    blocks: Collection[str] = (),
    storage: str | Path | None = None,
) -> pd.DataFrame:
    """Each configuration's difference from the best at each N_k, or from `baseline`, with its interval.

    Only configurations that met the same votes in the same orders are compared; the column `design` names
    each such table. `low`, `high`, `p_value` and `tied` are corrected for all comparisons of a table.
    `metric` defaults to the first that the blocks show. `attrs` holds the data's label and notes by design.
    """
    runs = [open_results(each, storage) for each in ([run] if other is None else [run, other])]
    data = [results.manifest["data"] for results in runs]
    if data[0]["hash"] != data[-1]["hash"]:
        sides = " and ".join(f"{each['label']} (hash {each['hash'][:8]})" for each in data)
        raise InputError(f"The runs are unpaired, because their data differ: {sides}.")
    _check_metric(runs, metric)
    found = list(leagues(runs, [blocks] if isinstance(blocks, str) else blocks))
    tables = [table for league in found if len(table := league.standings(metric, baseline))]
    if not tables and baseline is not None:
        names = {name for results in runs for name in (*labels(results.summary), *results.summary["method"])}
        hint = "" if baseline in names else suggest(baseline, sorted(names))
        raise InputError(f'No configuration "{baseline}" has figures in the compared blocks.{hint}')
    if not tables:
        raise InputError(f"No configuration in the compared blocks has figures for {metric or 'rmse'}.")
    frame = pd.concat(tables, ignore_index=True)
    frame.attrs = {
        "data": data[0]["label"],
        "notes": {str(league.design): runs[0].resampled(league.design) for league in found},
    }
    return frame


def _check_metric(runs: Sequence[RunResults], metric: str | None) -> None:
    shared = [
        name
        for name in metrics_of(runs[0].summary)
        if is_ranked(name) and name in runs[-1].summary and runs[0].summary[name].notna().any()
    ]
    if metric is not None and metric not in shared:
        hint = (
            " It has no best value."
            if metric in runs[0].summary and not is_ranked(metric)
            else suggest(metric, shared)
        )
        raise InputError(f'"{metric}" cannot be compared.{hint} The metrics here: {", ".join(shared)}.')


@dataclass(frozen=True, eq=False)
class League:
    """All blocks that can be paired on one design, each with the place of its run."""

    runs: Sequence[RunResults]
    design: Design
    blocks: list[tuple[int, Block]]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The summary's rows, each configuration of a run once."""
        parts = []
        for source, results in enumerate(self.runs):
            retrain = {block["name"]: block["retrain"] for own, block in self.blocks if own == source}
            rows = results.summary.assign(
                source=source, run=results.manifest["name"], retrain=results.summary["block"].map(retrain)
            )
            parts.append(rows.dropna(subset=["retrain", "rmse"]))
        return pd.concat(parts, ignore_index=True).drop_duplicates(["run", "configuration", "n_known"])

    def has(self, metric: str) -> bool:
        return metric in self.rows and bool(self.rows[metric].notna().any())

    @cached_property
    def shown(self) -> list[str]:
        """The metrics with a best value that the blocks ask for."""
        asked = dict.fromkeys(name for _, block in self.blocks for name in block["show"])
        return [name for name in asked if is_ranked(name) and self.has(name)] or ["rmse"]

    def figures(self, metric: str | None = None) -> Figures:
        rows, metric = self.rows, metric or self.shown[0]
        return Figures(self.runs, rows[np.isfinite(rows[metric])], metric, self.design)

    def standings(self, metric: str | None = None, baseline: str | None = None) -> pd.DataFrame:
        """The rows of `compare` for this design, with the leading configuration first."""
        figures = self.figures(metric)
        if baseline is not None:
            figures, baselines = _with_baseline(figures, baseline)
        rows = figures.rows
        if rows.empty:
            return pd.DataFrame()
        alone = figures.estimate()
        if baseline is None:
            baselines, comparisons = figures.best(alone.mean)
        else:
            comparisons = max(len(rows) - len(set(baselines)), 1)
        low, high = figures.limits(alone.mean, alone)
        names = np.array(labels(rows), object)
        progress = ["time", "percent_counted"] if self.design.order == "snapshots" else []
        named = ["run", "method", "links", "bootstrap", "retrain", *progress, "n_known"]
        table = pd.DataFrame(
            {
                "design": str(self.design),
                **rows[named].reset_index(drop=True),
                "metric": figures.metric,
                "value": alone.mean,
                "value_low": low,
                "value_high": high,
                "baseline": names[baselines],
                "is_baseline": baselines == np.arange(len(rows)),
                **figures.against(baselines, comparisons),
                "configuration": rows["configuration"].to_numpy(),
            }
        )
        lines = table.groupby(["run", "configuration"], sort=False).ngroup().to_numpy()
        values = table.assign(line=lines).pivot(index="line", columns="n_known", values="value").to_numpy()
        order = np.lexsort((table["n_known"], np.argsort(ranking(values))[lines]))
        return table.iloc[order].reset_index(drop=True)


def _with_baseline(figures: Figures, name: str) -> tuple[Figures, Array]:
    """The rows at whose N_k the named configuration has a figure, and its place for each."""
    rows = figures.rows
    names = pd.Series(labels(rows), rows.index, object)
    is_named = names == name
    if not is_named.any():
        is_named = names.str.startswith(f"{name} / ")
    if len(choices := names[is_named].unique()) > 1:
        raise InputError(
            f'The baseline "{name}" fits {len(choices)} configurations. Name one, such as "{choices[0]}".'
        )
    kept = rows["n_known"].isin(rows.loc[is_named, "n_known"]).to_numpy()
    named = pd.Series(is_named.to_numpy()[kept]).groupby(rows["n_known"].to_numpy()[kept])
    return replace(figures, rows=rows[kept]), named.transform("idxmax").to_numpy()


def leagues(runs: Sequence[RunResults], names: Collection[str] = ()) -> Iterator[League]:
    """One for each range of trials that a block has or two blocks share. Two runs must both take part."""
    blocks = [(source, block) for source, results in enumerate(runs) for block in results.blocks]
    known = [block["name"] for _, block in blocks]
    for name in (name for name in names if name not in known):
        raise InputError(f'There is no block "{name}".{suggest(name, known)}')
    blocks = [(source, block) for source, block in blocks if not names or block["name"] in names]
    if len({source for source, _ in blocks}) < len(runs):
        raise InputError("The named blocks are all in one run. Name a block of the other too.")
    designs = [Design.of(block) for _, block in blocks]
    pairs = combinations_with_replacement(dict.fromkeys(designs), 2)
    is_paired = False
    for design in dict.fromkeys(filter(None, (_shared(*pair) for pair in pairs))):
        members = [
            block for block, own in zip(blocks, designs, strict=True) if _shared(own, design) == design
        ]
        if len({source for source, _ in members}) == len(runs):
            is_paired = True
            yield League(runs, design, members)
    if not is_paired:
        raise InputError(
            "The runs are unpaired, because no trial reveals the same votes in the same order: "
            f"one has {designs[0]}; the other has {designs[-1]}."
        )


def _shared(one: Design, other: Design) -> Design | None:
    trials = range(max(one.trials.start, other.trials.start), min(one.trials.stop, other.trials.stop))
    shared = replace(one, trials=trials)
    return shared if trials and shared == replace(other, trials=trials) else None
