"""The report as one HTML file, which asks the network for nothing."""

import json
import math
from collections.abc import Iterator
from html import escape
from importlib.resources import files

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fhcr_dask.report import blocks, charts, diagnostics, glossary, places, vega
from fhcr_dask.report.calibration import calibration
from fhcr_dask.report.exhibits import BLOCK, TEST, FigureTable, Group, Section
from fhcr_dask.report.findings import Standings
from fhcr_dask.report.layout import Layout
from fhcr_dask.report.ownership import sealed
from fhcr_dask.report.published import published
from fhcr_dask.report.verdict import verdict
from fhcr_dask.report.words import one_line
from fhcr_dask.significance.results import RunResults

REPORT = "report.html"
MOST_ROWS = 1200
_PRINTED_LETTERS = 84  # of figures that fit across A4, beside the names


def outline(results: RunResults, found: list[Standings]) -> list[Section]:
    sections: list[Section | None] = [verdict(found)]
    if found:
        layouts = [(block, Layout.of(results, results.rows(block))) for block in results.blocks]
        sections += [
            blocks.errors(results, layouts),
            diagnostics.one_stage(found[0]),
            blocks.heat_maps(layouts),
            published(results),
            diagnostics.time(found[0]),
            calibration(found),
            diagnostics.hardest_votes(found[0]),
            places.group_error(found[0]),
            places.regional_error(found[0]),
            Section("Methods", "", [Group([], terms=glossary.method_terms(results, results.summary))]),
        ]
    kept = [section for section in sections if section]
    charts.paint(figure.spec for section in kept for group in section.groups for figure in group.figures)
    return kept


def page(results: RunResults, sections: list[Section]) -> bytes:
    manifest = results.manifest
    recorded = {
        key: value
        for key, value in manifest.items()
        if key not in ("format", "configurations", "files", "bytes")
    }
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # it is rendered once
    )
    text = templates.get_template("report.html").render(
        manifest=manifest,
        recorded=json.dumps(recorded, indent=2, ensure_ascii=False, default=str),
        sections=sections,
        vega=vega,
        script=f"{vega.library()}\n{_asset('report.js')}",
        style=_asset("report.css"),
        pieces=_pieces,
        printed_whole=[TEST, BLOCK],
        most_rows=MOST_ROWS,
    )
    return sealed(text.encode())


def _asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text("utf-8")


def _pieces(table: FigureTable) -> Iterator[Markup]:
    """The table's HTML, cut between columns into as many even pieces as a sheet of paper needs."""
    rows, figures = table.rows[:MOST_ROWS], range(table.left, len(table.header))
    widest = (
        max(len(text) for row in rows[:50] for cell in row[table.left :] for text in cell[:2]) if rows else 0
    )
    at_once = max(_PRINTED_LETTERS // (max(widest, 6) + 3), 1) if table.left == 1 else len(figures)
    for some in np.array_split(figures, math.ceil(len(figures) / at_once)):
        names, columns = slice(table.left), slice(some[0], some[-1] + 1)
        # Written here because a template takes several times as long over thousands of cells.
        lines = ["<thead><tr>", *(f"<th class=name>{_text(text)}" for text in table.header[names])]
        lines += [*(f"<th>{_text(text)}" for text in table.header[columns]), "<tbody>"]
        for row in rows:
            lines.append(f"\n<tr><th class=name scope=row>{_text(row[0].text)}")
            lines += [f"<td class=name>{_text(cell.text)}" for cell in row[1 : table.left]]
            lines += [
                f"<td{mark and f' class={mark}'}>{escape(text)}{aside and f'<small>{aside}</small>'}"
                for text, aside, mark in row[columns]
            ]
        yield Markup("".join(lines))


def _text(words: str) -> str:
    return escape(one_line(words)).replace("+", "+<wbr>")  # where a method's long name may break
