"""The sections that show the summary block by block: each metric against N_k, and heat maps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.report import charts
from fhcr_dask.report.exhibits import BLOCK, METRIC, STAGE, Figure, FigureTable, Group, Section, TableCell
from fhcr_dask.report.glossary import metric_terms
from fhcr_dask.report.layout import Layout
from fhcr_dask.report.words import capital, metric_option, title_of
from fhcr_dask.significance.metrics import is_ranked, target_of
from fhcr_dask.significance.results import Block, Design, RunResults
from fhcr_dask.significance.summary import metrics_of

LABELS = ["method", "links", "bootstrap", "n_known"]
FEW_ROWS, MOST_STAGES = 40, 12
_MOST_METHODS, _MOST_LINKS = 40, 24


def lines_table(
    name: str,
    title: str,
    layout: Layout,
    cells: list[list[TableCell]],
    lines: Array,
    data: pd.DataFrame,
    note: str,
) -> FigureTable:
    """`cells` holds a row for each of these lines."""
    rows = [[TableCell(layout.names[line]), *row] for line, row in zip(lines.tolist(), cells, strict=True)]
    return FigureTable(name, title, ["Configuration", *layout.headings.values()], rows, data, 1, note)


def metric_figure(name: str, title: str, layout: Layout, lines: list[int], metric: str, note: str) -> Figure:
    points, target = layout.curves(lines, metric, f"{metric}_low", f"{metric}_high"), target_of(metric)
    axis = capital(title_of(metric, layout.in_points)) if target is None else "Coverage, in percent"
    spec = charts.curves(points, axis, target)
    total = int(np.isfinite(layout[metric]).any(1).sum())
    cut = f"{len(lines)} of {total:,} configurations are drawn. " * (len(lines) < total)
    return Figure(name, title, spec, f"{cut}{charts.on_bands(points)} {note}")


def offered_metrics(results: RunResults, layout: Layout, first: Iterable[str] = ()) -> list[str]:
    """Those that have figures. Calibration shows the coverage of narrower intervals."""
    metrics = dict.fromkeys([*first, *metrics_of(results.summary)])
    return [name for name in metrics if target_of(name) in (None, 90) and np.isfinite(layout[name]).any()]


def errors(results: RunResults, layouts: list[tuple[Block, Layout]]) -> Section:
    groups = [
        _error_group(results, block, layout, metric)
        for block, layout in layouts
        for metric in offered_metrics(results, layout, block["show"])
    ]
    about = (
        "Each block of the grid by itself. A figure's own interval is wide, because some votes are hard for "
        "every method. Differences are paired on the same votes, so two methods can be told apart even where "
        "their intervals overlap."
    )
    return Section("Error against N_k", about, groups)


def _error_group(results: RunResults, block: Block, layout: Layout, metric: str) -> Group:
    design, lines = Design.of(block), layout.drawn("rmse")
    name, title = f"{block['name']}-{metric}", f"{block['name']}: {title_of(metric, layout.in_points)}"
    if not np.isfinite(layout[metric][lines]).all():  # else each chart has the same lines
        lines = layout.drawn(metric)
    protocol = f"{capital(str(design))}."
    figure = metric_figure(name, title, layout, lines, metric, protocol)
    ranking = layout.ranking(metric)
    listed = ranking if metric in block["show"] else ranking[:FEW_ROWS]
    cut = f"The best {FEW_ROWS} of {len(ranking):,}; the CSV export holds all. " * (
        len(listed) < len(ranking)
    )
    data = layout.rows.filter([*LABELS, metric, *(f"{metric}_{end}" for end in ("low", "high", "tied"))])
    note = f"{cut}{protocol} {results.resampled(design)}"
    table = lines_table(name, title, layout, layout.figures(metric, listed), listed, data, note)
    choice = {BLOCK: block["name"], METRIC: metric_option(metric)}
    figures = [figure]
    if layout.progress is not None:
        figures.append(replace(figure, name=f"{name}-by-time", spec=charts.by_time(figure.spec)))
    return Group([*figures, table], choice, terms=metric_terms(metric))


def heat_maps(layouts: list[tuple[Block, Layout]]) -> Section | None:
    groups = [group for block, layout in layouts for group in _heat_maps(block, layout)]
    about = "Which links suit which method. With several bootstraps, a cell shows its best."
    return Section("Methods and links", about, groups) if groups else None


def _heat_maps(block: Block, layout: Layout) -> Iterator[Group]:
    metric = next(
        (name for name in block["show"] if is_ranked(name) and np.isfinite(layout[name]).any()), "rmse"
    )
    values, ranking = layout[metric], layout.ranking(metric)
    lines = ranking[(layout.heads["links"].to_numpy() != "")[ranking] & np.isfinite(values[ranking]).all(1)]
    (rows, methods), (columns, links) = (layout.heads[name].iloc[lines].factorize() for name in LABELS[:2])
    if len(links) < 2:
        return
    cube = np.full((len(layout.n_known), len(methods), len(links)), np.nan)
    tied = np.zeros(cube.shape, bool)
    np.fmin.at(cube.transpose(1, 2, 0), (rows, columns), values[lines])
    np.logical_or.at(tied.transpose(1, 2, 0), (rows, columns), layout[f"{metric}_tied"][lines] == 1)
    kept = np.s_[:, :_MOST_METHODS, :_MOST_LINKS]
    cut = "Only the leading methods and link sets are drawn. " * (cube[kept].size < cube.size)
    note = f"{cut}Bold figures cannot be told from the block's best. {capital(str(Design.of(block)))}."
    cube, tied, best = cube[kept], tied[kept], np.nanmin(values, 0)
    down, across = methods.tolist()[:_MOST_METHODS], links.tolist()[:_MOST_LINKS]
    name, title = f"{block['name']}-links", f"{block['name']}: {title_of(metric, layout.in_points)}"
    if len(methods) == 1:
        stages = charts.spaced(len(cube), MOST_STAGES)
        by_links = cube[stages, 0].T, best[stages], tied[stages, 0].T
        spec = charts.heat_map(across, [layout.headings[n] for n in layout.n_known[stages]], *by_links)
        yield Group([Figure(name, f"{title}, for {methods[0]}", spec, note)], {BLOCK: block["name"]})
        return
    for at in charts.spaced(len(cube), MOST_STAGES):
        n, spec = layout.n_known[at], charts.heat_map(down, across, cube[at], best[at], tied[at])
        figure = Figure(f"{name}-{n}", f"{title}, at {layout.headings[n]}", spec, note)
        yield Group(
            [figure], {BLOCK: block["name"], STAGE: layout.stages[n]}, is_first=at == (len(cube) - 1) // 2
        )
