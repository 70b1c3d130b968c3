"""The report as one HTML file, which asks the network for nothing."""

import json
from html import escape

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fhcr_dask.report import blocks, charts, diagnostics, vega
from fhcr_dask.report.exhibits import FigureTable, Section
from fhcr_dask.report.findings import Standings
from fhcr_dask.report.layout import Layout
from fhcr_dask.report.verdict import verdict
from fhcr_dask.report.words import one_line
from fhcr_dask.significance.results import RunResults

REPORT = "report.html"
MOST_ROWS = 1200


def outline(results: RunResults, found: list[Standings]) -> list[Section]:
    sections: list[Section | None] = [verdict(found)]
    if found:
        layouts = [(block, Layout(results.rows(block))) for block in results.blocks]
        sections += [
            blocks.errors(results, layouts),
            blocks.heat_maps(layouts),
            blocks.published(results),
            diagnostics.time(found[0]),
            diagnostics.calibration(found),
            diagnostics.hardest_votes(found[0]),
            diagnostics.regional_error(found[0]),
        ]
    kept = [section for section in sections if section]
    charts.paint(figure.spec for section in kept for group in section.groups for figure in group.figures)
    return kept


def page(results: RunResults, sections: list[Section]) -> str:
    manifest = results.manifest
    recorded = {
        key: value for key, value in manifest.items() if key not in ("format", "configurations", "files")
    }
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        manifest=manifest,
        recorded=json.dumps(recorded, indent=2, ensure_ascii=False, default=str),
        sections=sections,
        vega=vega,
        script=f"{vega.library()}\n{templates.get_template('report.js').render()}",
        body=_body,
        most_rows=MOST_ROWS,
    )


def _body(table: FigureTable) -> Markup:
    """Written here because a template takes several times as long over thousands of cells."""
    lines = []
    for row in table.rows[:MOST_ROWS]:
        lines.append("\n<tr>")
        lines += [f'<td class="name">{escape(one_line(cell.text))}' for cell in row[: table.left]]
        lines += [
            f"<td{mark and f' class={mark}'}>{escape(text)}{aside and f'<small>{aside}</small>'}"
            for text, aside, mark in row[table.left :]
        ]
    return Markup("".join(lines))
