"""The section that sets a run's figures beside published ones, block by block."""

import re
from collections.abc import Iterator

import numpy as np

from fhcr_dask.core.plurals import counted
from fhcr_dask.report import charts
from fhcr_dask.report.blocks import LABELS, lines_table
from fhcr_dask.report.exhibits import BLOCK, METRIC, Figure, Group, Section, TableCell
from fhcr_dask.report.layout import Layout
from fhcr_dask.report.words import capital, decimals, metric_option, title_of
from fhcr_dask.significance.results import Block, Design, RunResults


def published(results: RunResults) -> Section | None:
    grid = results.manifest["grid"]
    source = grid.get("reference_name") or grid["reference"]
    groups = [group for block in results.blocks for group in _groups(results, block, source)]
    about = "Below the dashed line, this run's figure is lower than the published one."
    return Section(f"Beside {source}", about, groups) if groups else None


def _groups(results: RunResults, block: Block, source: str) -> Iterator[Group]:
    everything = results.rows(block)
    for metric in dict.fromkeys(block["show"]):
        column = f"reference_{metric}"
        if (
            not {metric, column} <= {*everything}
            or (rows := everything.dropna(subset=[metric, column])).empty
        ):
            continue
        layout, gaps = Layout.of(results, rows), rows[metric] - rows[column]
        places, measure = decimals(layout[metric]), title_of(metric, results.in_points)
        table = re.sub(r"^table-(\w+)-?", r"Table \1 ", block["name"]).strip()
        name, title = f"published-{block['name']}-{metric}", f"{table}: {measure}"
        points = layout.curves([*range(len(layout.heads))], column, metric, metric)
        points = points.drop(columns="high").rename(columns={"value": "x", "low": "y"})
        protocol = f"{capital(str(Design.of(block)))}."
        figure = Figure(
            name,
            title,
            charts.agreement(points, "Published", "This run"),
            f"A dot is one N_k. Published in {source}. {protocol}",
        )
        cells = [
            [
                TableCell("-")
                if np.isnan(ours)
                else TableCell(f"{ours:.{places}f}", f"({theirs:.{places}f})")
                for ours, theirs in zip(*line, strict=True)
            ]
            for line in zip(layout[metric].tolist(), layout[column].tolist(), strict=True)
        ]
        data, note = rows[["block", *LABELS, metric, column]], f"In brackets: {source}. {protocol}"
        text = (
            f"Over {counted(len(rows), 'figure')}, this run less the published one has a median of "
            f"{gaps.median():+z.{places}f}, from {gaps.min():+z.{places}f} to {gaps.max():+z.{places}f}."
        )
        beside = lines_table(name, title, layout, cells, np.arange(len(cells)), data, note)
        yield Group([figure, beside], {BLOCK: block["name"], METRIC: metric_option(metric)}, text=text)
