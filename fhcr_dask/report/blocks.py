"""The sections that show the summary block by block: errors, heat maps and published figures."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.report import charts
from fhcr_dask.report.exhibits import Figure, FigureTable, Group, Section, TableCell
from fhcr_dask.report.layout import Layout
from fhcr_dask.report.words import capital, decimals, title_of
from fhcr_dask.significance.paired import is_ranked
from fhcr_dask.significance.results import Block, Design, RunResults, labels

_LABELS = ["method", "links", "bootstrap", "n_known"]
_MOST_METHODS, _MOST_LINKS, _MOST_MAPS = 40, 24, 12


def lines_table(
    name: str,
    title: str,
    layout: Layout,
    cells: list[list[TableCell]],
    order: Array,
    data: pd.DataFrame,
    note: str,
) -> FigureTable:
    header = ["Configuration", *(f"{'N_k = ' * (i == 0)}{n:,}" for i, n in enumerate(layout.n_known))]
    rows = [[TableCell(layout.names[line]), *cells[line]] for line in order.tolist()]
    return FigureTable(name, title, header, rows, data, 1, note)


def metric_figure(
    name: str, title: str, layout: Layout, lines: list[int], metric: str, is_share: bool
) -> Figure:
    points = layout.curves(lines, metric, f"{metric}_low", f"{metric}_high")
    axis = (capital(title_of(metric, is_share)), None) if is_ranked(metric) else ("Coverage, in percent", 90)
    total = int(np.isfinite(layout[metric]).any(1).sum())
    cut = f"{len(lines)} of {total:,} configurations are drawn. " * (len(lines) < total)
    return Figure(name, title, charts.curves(points, *axis), f"{cut}Bands are 95% intervals.")


def _shown(block: Block, layout: Layout) -> list[str]:
    return [metric for metric in dict.fromkeys(block["show"]) if np.isfinite(layout[metric]).any()]


def errors(results: RunResults, layouts: list[tuple[Block, Layout]]) -> Section:
    groups, is_share = [], results.manifest["data"]["outcome"] != "quantity"
    for block, layout in layouts:
        exhibits: list[Figure | FigureTable] = []
        design, shown = Design.of(block), _shown(block, layout)
        for metric in dict.fromkeys([*shown, "rmse", "national_mae"]):
            name, title = f"{block['name']}-{metric}", f"{block['name']}: {title_of(metric)}"
            if np.isfinite(layout[metric]).any():
                # The same lines in each chart, unless a metric is not defined for them all.
                by = "rmse" if np.isfinite(layout[metric][layout.drawn("rmse")]).all() else metric
                exhibits.append(metric_figure(name, title, layout, layout.drawn(by), metric, is_share))
            if metric in (shown or ["rmse"]):
                columns = [metric, *(f"{metric}_{end}" for end in ("low", "high", "tied"))]
                data = layout.rows.filter([*_LABELS, *columns])
                note = f"{capital(str(design))}. {results.resampled(design)}"
                cells = layout.figures(metric)
                exhibits.append(lines_table(name, title, layout, cells, layout.ranking(metric), data, note))
        groups.append(Group(exhibits, block["name"]))
    about = (
        "Each block of the grid by itself. A figure's own interval is wide, because some votes are hard for "
        "every method. Differences are paired on the same votes, so two methods can be told apart even where "
        "their intervals overlap."
    )
    return Section("Error against N_k", about, groups)


def heat_maps(layouts: list[tuple[Block, Layout]]) -> Section | None:
    groups = [group for block, layout in layouts for group in _heat_maps(block, layout)]
    about = (
        "Colour shows the distance from the block's best at that N_k. Bold figures cannot be told from it. "
        "With several bootstraps, a cell shows its best."
    )
    return Section("Methods and links", about, groups) if groups else None


def _heat_maps(block: Block, layout: Layout) -> Iterator[Group]:
    metric = next(filter(is_ranked, _shown(block, layout)), "rmse")
    values, ranking = layout[metric], layout.ranking(metric)
    lines = ranking[(layout.heads["links"].to_numpy() != "")[ranking] & np.isfinite(values[ranking]).all(1)]
    (rows, methods), (columns, links) = (layout.heads[name].iloc[lines].factorize() for name in _LABELS[:2])
    if len(links) < 2:
        return
    cube = np.full((len(layout.n_known), len(methods), len(links)), np.nan)
    tied = np.zeros(cube.shape, bool)
    np.fmin.at(cube.transpose(1, 2, 0), (rows, columns), values[lines])
    np.logical_or.at(tied.transpose(1, 2, 0), (rows, columns), layout[f"{metric}_tied"][lines] == 1)
    kept = np.s_[:, :_MOST_METHODS, :_MOST_LINKS]
    note = "Only the leading methods and link sets are drawn." * (cube[kept].size < cube.size)
    cube, tied, best = cube[kept], tied[kept], np.nanmin(values, 0)
    down, across = methods.tolist()[:_MOST_METHODS], links.tolist()[:_MOST_LINKS]
    name, title = f"{block['name']}-links", f"{block['name']}: {title_of(metric)}"
    if len(methods) == 1:
        down = [f"N_k = {n:,}" for n in layout.n_known]
        spec = charts.heat_map(down, across, cube[:, 0], best[:, None], tied[:, 0])
        yield Group([Figure(name, f"{title} of {methods[0]}", spec, note)], block["name"])
        return
    for at in charts.spaced(len(cube), _MOST_MAPS):
        n, spec = layout.n_known[at], charts.heat_map(down, across, cube[at], best[at], tied[at])
        figure = Figure(f"{name}-{n}", f"{title} at N_k = {n:,}", spec, note)
        yield Group([figure], f"{block['name']}, {n:,}")


def published(results: RunResults) -> Section | None:
    summary, figures, tables = results.summary, [], []
    for column in summary.columns[summary.columns.str.startswith("reference_")]:
        if (metric := column.removeprefix("reference_")) not in summary:
            continue
        rows = summary.dropna(subset=[metric, column]).drop_duplicates(["configuration", "n_known", column])
        if rows.empty:
            continue
        layout, ours, theirs = Layout(rows), rows[metric].to_numpy(), rows[column].to_numpy()
        places, gaps, title = decimals(ours), ours - theirs, capital(title_of(metric))
        points = pd.DataFrame({"method": labels(rows), "N_k": rows["n_known"], "x": theirs, "y": ours})
        note = (
            f"Over {len(rows):,} figures, this run less the published one has a median of "
            f"{np.median(gaps):+.{places}f}, from {gaps.min():+.{places}f} to {gaps.max():+.{places}f}."
        )
        name = f"published-{metric}"
        figures.append(Figure(name, title, charts.agreement(points, "Published", "This run"), note))
        cells = [
            [
                TableCell(f"{a:.{places}f}", f"({b:.{places}f})") if a == a else TableCell("-")
                for a, b in zip(*line, strict=True)
            ]
            for line in zip(layout[metric].tolist(), layout[column].tolist(), strict=True)
        ]
        data, note = rows[["block", *_LABELS, metric, column]], "Published figures are in brackets."
        tables.append(lines_table(name, title, layout, cells, np.arange(len(cells)), data, note))
    about = (
        f"From {results.manifest['grid']['reference']}. Below the dashed line, this run's figure is lower."
    )
    return Section("Beside the published figures", about, [Group([*figures, *tables])]) if figures else None
