"""Excel and OpenDocument workbooks, as columns of text."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.tables import limits
from fhcr_dask.tables.delimited import Sheet
from fhcr_dask.tables.header import find_header
from fhcr_dask.tables.spec import Reading

_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')


def read_workbook(content: bytes, name: str, sheet: str, reading: Reading, needs: Sequence[str]) -> Sheet:
    """The named sheet or, without a name, the only one that has the needed columns."""
    try:
        if content.startswith(b"PK"):
            _check_size(content, name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet and sheet not in workbook.sheet_names:
            raise InputError(f'{name} has no sheet "{sheet}".{suggest(sheet, workbook.sheet_names)}')
        names = [sheet] if sheet else workbook.sheet_names
        sheets = [_texts(workbook, title, merges=b"opendocument" not in content[:200]) for title in names]
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{name} is truncated, damaged or not a workbook: {error}.") from error
    choice, above, titles = find_header(sheets, name, reading, needs)
    body, last = sheets[choice][above:], sheets[choice][max(above - 1, 0)]
    alike = [title for title, rows in zip(names, sheets, strict=True) if last in rows[: above + 10]]
    if len(alike) > 1:
        raise InputError(
            f'{name}: the sheets "{alike[0]}" and "{alike[1]}" have the same columns. '
            f'Name those to read, as in "{name}#{alike[0]}".'
        )
    columns = [pa.chunked_array([[row[place] for row in body]], pa.string()) for place in range(len(titles))]
    return Sheet(titles, columns, np.arange(len(body)) + above + 1)


def _texts(workbook: CalamineWorkbook, sheet: str, merges: bool) -> list[list[str]]:
    cells = workbook.get_sheet_by_name(sheet, load_merged_cells=merges)
    rows = [
        [str(cell).removesuffix(".0") if type(cell) is float else str(cell) for cell in row]
        for row in cells.to_python(skip_empty_area=False)
    ]
    for (top, left), (bottom, _) in cells.merged_cell_ranges if merges else ():
        # A label that spans rows holds for each. A count would be doubled.
        if top < len(rows) and left < len(rows[top]) and not re.fullmatch(r"[\d.]*", rows[top][left]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _check_size(content: bytes, name: str) -> None:
    """A sheet is read as a full rectangle, so one stray cell far from the table could exhaust the memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        limits.at_most(sum(item.file_size for item in members), limits.FILE_BYTES, "bytes unpacked", name)
        for item in members:
            if item.filename.startswith("xl/worksheets/"):
                letters, rows = {b"A"}, 0
                for cell in _CELL.finditer(archive.read(item)):
                    letters.add(cell[1])
                    rows = max(rows, int(cell[2]))
                last = max(letters, key=lambda column: (len(column), column))
                width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
                limits.at_most(rows * width, limits.CELLS, f"cells up to {last.decode()}{rows}", name)
