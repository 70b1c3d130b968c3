"""Writing a run's report again, and its figures and tables as files of their own."""

import re
import textwrap
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path

import pandas as pd

from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.report import vega
from fhcr_dask.report.exhibits import Figure, FigureTable, Section, TableCell
from fhcr_dask.report.findings import standings_of
from fhcr_dask.report.ownership import write_own
from fhcr_dask.report.page import REPORT, outline, page
from fhcr_dask.report.words import one_line
from fhcr_dask.significance.opening import open_results
from fhcr_dask.store.runs import SCORES, Run
from fhcr_dask.store.storage import Storage
from fhcr_dask.store.text import csv_bytes

FORMATS = ("svg", "pdf", "csv", "md", "tex")
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&~$#!@]|:(?=//)|(?<=www)\.")
_LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after a row's end, they would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", "±": r"$\pm$"}
)


def write_report(
    run: Run | str | Path,
    *,
    export: str | Path | None = None,
    formats: Collection[str] = FORMATS,
    storage: str | Path | None = None,
) -> pd.DataFrame:
    """Write `report.html` into the run's folder. Returns the files written: `title`, `format` and `path`.

    With `export`, write it into that folder instead, with every figure and table in the given formats.
    A file that it did not write, or that was edited since, is never replaced.
    """
    formats = [formats] if isinstance(formats, str) else formats
    for name in (name for name in formats if name not in FORMATS):
        raise InputError(f'"{name}" is not a format.{suggest(name, FORMATS)} Formats: {", ".join(FORMATS)}.')
    if export is not None and Path(export).is_file():
        raise InputError(f"--export {export} is a file, not a folder.")
    results = open_results(run, storage)
    sections = outline(results, standings_of(results))
    files = [(REPORT, "Report", page(results, sections))]
    if export is not None:
        files += _exports(sections, formats, f"Data: {results.manifest['data']['label']}.")
    folder = results.run.files if export is None else Storage(export)
    if (
        folder.exists(SCORES)
        and (other := Run(folder).sound_manifest())
        and other["name"] != results.manifest["name"]
    ):
        raise InputError(f"--export {export} holds another run, {other['name']}. Use another folder.")
    write_own(folder, {name: content for name, _, content in files})
    rows = [(title, name.rpartition(".")[2], folder.url(name)) for name, title, _ in files]
    return pd.DataFrame(rows, columns=["title", "format", "path"])


def _exports(
    sections: list[Section], formats: Collection[str], data: str
) -> Iterator[tuple[str, str, bytes]]:
    taken: set[tuple[str, str]] = set()
    for exhibit in (
        exhibit for section in sections for group in section.groups for exhibit in group.exhibits
    ):
        kind = "figure" if isinstance(exhibit, Figure) else "table"
        stem = plain = re.sub(r"[\W_]+", "-", exhibit.name).strip("-").lower()[-60:]
        while (kind, stem) in taken:
            stem = f"{plain}-{len(taken)}" if stem == plain else f"{stem}x"
        taken.add((kind, stem))
        contents = _figure(exhibit, data) if isinstance(exhibit, Figure) else _table(exhibit, data)
        for suffix in (suffix for suffix in contents if suffix in formats):
            yield f"{kind}s/{stem}.{suffix}", exhibit.title, contents[suffix]()


def _figure(figure: Figure, data: str) -> dict[str, Callable[[], bytes]]:
    title = {
        "text": textwrap.wrap(one_line(figure.title), 64),
        "subtitle": textwrap.wrap(one_line(f"{figure.note} {data}"), 80),
    }
    svg = cache(lambda: vega.svg_of(figure.spec | {"title": title}))
    return {"svg": lambda: svg().encode(), "pdf": lambda: vega.pdf_of(svg())}


def _table(table: FigureTable, data: str) -> dict[str, Callable[[], bytes]]:
    marks = table.marks
    key = "Bold: the best. " * ("best" in marks) + "Italics: cannot be told from the best. " * (
        "tied" in marks
    )
    note = f"{table.note} {key}{data}".strip()
    return {
        "csv": lambda: csv_bytes(table.data),
        "md": lambda: _markdown(table, note).encode(),
        "tex": lambda: _latex(table, note).encode(),
    }


def _markdown(table: FigureTable, note: str) -> str:
    def text(words: str) -> str:
        return _MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line(words))

    def cell(of: TableCell) -> str:
        stars = {"best": "**", "tied": "*", "": ""}[of.mark]
        return f"{stars}{text(of.text)}{stars} {of.aside}".rstrip()

    rule = [":--"] * table.left + ["--:"] * (len(table.header) - table.left)
    rows = [map(text, table.header), rule, *(map(cell, row) for row in table.rows)]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"### {text(table.title)}\n\n{lines}\n\n{text(note)}\n"


def _latex(table: FigureTable, note: str) -> str:
    """A `longtable`, since a thousand rows must break across pages."""

    def text(words: str) -> str:
        return re.sub("-(?=-)", "-{}", one_line(words).translate(_LATEX_SIGNS))

    def cell(of: TableCell) -> str:
        form = {"best": r"\textbf{%s}", "tied": r"\textit{%s}", "": "%s"}[of.mark]
        return form % text(of.text) + (of.aside and rf"\,{{\tiny {text(of.aside)}}}")

    columns = "l" * table.left + "r" * (len(table.header) - table.left)
    header = [r"\hline", " & ".join(map(text, table.header)) + r" \\", r"\hline"]
    lines = [
        r"% Needs \usepackage{longtable}",
        rf"\begin{{longtable}}{{{columns}}}",
        rf"\caption{{{text(table.title)}. {text(note)}}} \\",
        *(*header, r"\endfirsthead", *header, r"\endhead"),
        *(" & ".join(map(cell, row)) + r" \\" for row in table.rows),
        r"\hline",
        r"\end{longtable}",
    ]
    return "\n".join(lines) + "\n"
