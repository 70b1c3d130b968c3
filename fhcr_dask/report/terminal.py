"""Summaries and comparisons as plain tables."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.report.layout import Layout
from fhcr_dask.report.words import decimals, one_line, title_of
from fhcr_dask.store.runs import Run

MOST_ROWS, _MOST_ACROSS = 40, 8
_SIGNS = {"best": "*", "tied": "~", "": " "}


def summary_tables(run: Run) -> Iterator[str]:
    manifest = run.manifest
    yield f"Data: {manifest['data']['label']}. * marks the best of a column, ~ what cannot be told from it."
    for block in manifest["grid"]["blocks"]:
        rows = run.summary[run.summary["block"] == block["name"]]
        trials = f"trials {block['first_trial']}-{block['first_trial'] + block['trials'] - 1}"
        for metric in block["show"]:
            title = f"{block['name']}: {title_of(metric)} ({block['order']} order, {trials})"
            if metric in rows:
                yield _summary_table(Layout(rows), metric, title)
            else:
                yield f"{title}\nNo method here has this figure."


def _summary_table(layout: Layout, metric: str, title: str) -> str:
    reference, places = layout[f"reference_{metric}"], decimals(layout[metric])
    cells = [
        [
            cell.text + _SIGNS[cell.mark] + ("" if np.isnan(other) else f"({other:.{places}f})")
            for cell, other in zip(*line, strict=True)
        ]
        for line in zip(layout.figures(metric), reference.tolist(), strict=True)
    ]
    order = layout.ranking(metric) if len(cells) > MOST_ROWS else np.arange(len(cells))
    notes = [] if np.isnan(reference).all() else ["reference figures in brackets"]
    return _table(title, layout, cells, order, notes)


def comparison_tables(comparison: pd.DataFrame, baseline: str | None) -> Iterator[str]:
    against = "the best of a column" if baseline is None else "the baseline"
    yield (
        f"Data: {comparison.attrs['data']}. * marks {against}, with its value. The others show their\n"
        "difference from it, and ~ if that cannot be told from zero. A table's 95% intervals hold together."
    )
    for design, rows in comparison.groupby("design", sort=False):
        layout = Layout(rows)
        cells = [
            [f"{cell.text} {cell.aside}".rstrip() + _SIGNS[cell.mark] for cell in line]
            for line in layout.differences()
        ]
        title = f"{title_of(rows['metric'].iloc[0])} ({design})"
        yield (
            _table(title, layout, cells, np.arange(len(cells)), []) + f"\n{comparison.attrs['notes'][design]}"
        )


def _table(title: str, layout: Layout, cells: list[list[str]], order: Array, notes: list[str]) -> str:
    """A name that all rows share stands once, above the table."""
    heads = layout.heads
    distinct = {
        name: {*heads[name]} - {""} for name in ("links", "bootstrap", "retrain", "run") if name in heads
    }
    names = ["method", *(name for name, values in distinct.items() if len(values) > 1)]
    shared = [f"{name} {min(distinct[name])}" for name in ("links", "bootstrap") if len(distinct[name]) == 1]
    cut = [f"the best {MOST_ROWS} of {len(cells)} rows"] if len(cells) > MOST_ROWS else []
    above = "; ".join(filter(None, [", ".join(shared), *cut, *notes]))
    labels = heads[names].to_numpy()
    body = [[*map(one_line, labels[line]), *cells[line]] for line in order[:MOST_ROWS].tolist()]
    if layout.progress is not None:  # a night has dozens of snapshots, so they go down
        columns = [[" / ".join(filter(None, row[: len(names)])), *row[len(names) :]] for row in body]
        turned = zip(["UTC, counted", *layout.stages.values()], *columns[:_MOST_ACROSS], strict=True)
        more = f"the first {_MOST_ACROSS} of {len(cells)} configurations" * (len(cells) > _MOST_ACROSS)
        return "\n".join(filter(None, [one_line(title), more or above, aligned([*turned], 1)]))
    header = [*names, *(f"{'N_k=' * (place == 0)}{n} " for place, n in enumerate(layout.n_known))]
    return "\n".join(filter(None, [one_line(title), above, aligned([header, *body], len(names))]))


def aligned(rows: Sequence[Sequence[str]], left: int) -> str:
    """Rows of text in columns, the first `left` flush left, with a rule under the first row."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            text.ljust(widths[i]) if i < left else text.rjust(widths[i]) for i, text in enumerate(row)
        ).rstrip()
        for row in rows
    ]
    return "\n".join([lines[0], "-" * (sum(widths) + 2 * len(widths) - 2), *lines[1:]])
