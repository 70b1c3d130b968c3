"""Files as people save them: each gives the clean file's result, or a message that names the cause."""

import gzip
import io
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fhcr_dask.core.errors import InputError
from fhcr_dask.store.panels import panel_hash
from fhcr_dask.tables import limits
from fhcr_dask.tables.panels import make_panel

CLEAN = """region,vote,value,valid
007,a,52.25,1234
Zürich,a,48.5,987
St. Gallen,a,12.125,15000
007,b,61,1300
Zürich,b,33.3,990
St. Gallen,b,45.75,14500
007,c,60,1310
Zürich,c,30.1,995
St. Gallen,c,40.75,14600
"""
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",").replace("St,", "St.")


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        file = tmp_path / "results.csv"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return make_panel(file, **options)

    return load


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, text in sheets.items():
        sheet = book.create_sheet(title)
        for line in text.splitlines():
            sheet.append(line.split(","))
    book.save(stream)
    return stream.getvalue()


SPELLINGS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "no last line break": CLEAN.rstrip(),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234")
    .replace("15000", "15.000")
    .replace(";1300", ";1.300")
    .replace("1310", "1.310")
    .replace(";14", ";14."),
    "thousands marks": CLEAN.replace("1234", '"1,234"')
    .replace("15000", "15'000")
    .replace("1300", "1\xa0300"),
    "percent signs": EUROPEAN.replace("52,25", "52,25 %"),
    "spaces and quotes": CLEAN.replace(",a,", ', "a", ').replace("007", " 007 "),
    "letter case": CLEAN.replace(HEADER, HEADER.upper()).replace("Zürich,b", "zürich,b"),
    "title rows": "sep=,\nResults by region, 2024\n\n" + CLEAN,
    "a row of units": f"{HEADER}\n,,%,votes\n{BODY}",
    "empty rows": CLEAN.replace("007,b", "\n  \n,,,\n007,b") + ",,,\n\n",
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "a total and notes": CLEAN + "Total,,383.775,50916\n\nSource: the office, 2024\n* provisional",
    "a later sheet": workbook(About="Read me", Data="A title\n\n" + CLEAN + "\nSource: the office"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_gives_the_clean_result(load, spelling):
    panel = load(SPELLINGS[spelling])
    assert panel.regions.tolist() == ["007", "St. Gallen", "Zürich"]
    assert (panel.values[1, 0], panel.valid[1, 0]) == (0.12125, 15000)
    assert panel_hash(panel) == panel_hash(load(CLEAN))


@pytest.mark.parametrize("blank", ["", "NA", "n/a", "-", "...", "#DIV/0!"])
def test_a_blank_is_missing(load, blank):
    assert np.isnan(load(CLEAN.replace("48.5", blank)).values).nonzero() == ([2], [0])


def test_an_ambiguous_number_needs_the_option(load):
    text = "region;vote;value\na;1;1.234\nb;1;987\n"
    with pytest.raises(InputError, match=r'row 2: "1.234" .* decimal = ","'):
        load(text, scale="real")
    assert load(text, scale="real", decimal=",").values[0, 0] == 1234
    assert load(text, scale="real", decimal=".").values[0, 0] == 1.234
    with pytest.raises(InputError, match="decimal mark or a thousands mark"):
        load("region;yes;no\na;15.000;12.500\nb;2.000;987\n")


def dated(load, first, second, **options):
    return (
        load(f"region,vote,value,date\n1,a,50,{first}\n1,b,50,{second}\n", **options)
        .dates.astype(str)
        .tolist()
    )


@pytest.mark.parametrize(
    "dates",
    [
        ("09.02.2020", "27.09.2020"),
        ("09/02/2020", "27/09/2020"),
        ("2/9/20", "9/27/20"),
        ("2020/02/09", "2020/09/27"),
        ("9 Feb 2020", "September 27 2020"),
        ("20200209", "20200927"),
        ("43870", "44101"),
        ("2020-02-09 00:00:00", "2020-09-27 Hunting act"),
    ],
)
def test_date_spellings(load, dates):
    assert dated(load, *dates) == ["2020-02-09", "2020-09-27"]


def test_an_ambiguous_or_broken_date_is_refused(load):
    with pytest.raises(InputError, match=r"row 2: .* date_order"):
        dated(load, "01/02/2020", "03/04/2020")
    assert dated(load, "01/02/2020", "03/04/2020", date_order="day-first") == ["2020-02-01", "2020-04-03"]
    for wrong in ("02/13/2020", "soon", "2020-02-30", "3 March"):
        with pytest.raises(InputError, match=f'row 3: "{wrong}"'):
            dated(load, "13/02/2020", wrong)


def test_a_cut_anywhere_inside_a_row_is_found(load):
    start = CLEAN.index("Zürich,c")
    for end in range(start + 1, start + len("Zürich,c,30.1,995")):
        with pytest.raises(InputError, match=r"results.csv, row 9: "):
            load(CLEAN[:end])
    for end in range(len(CLEAN) - len("St. Gallen,c,40.75,14600"), len(CLEAN) - len("14600")):
        with pytest.raises(InputError, match=r"results.csv, row 10: "):
            load(CLEAN[:end])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (bytes(range(256)) * 9, "is not text"),
        (HEADER, "holds no results"),
        (CLEAN.replace("region", "Ort"), 'no column "region", only "Ort", "vote"'),
        (CLEAN.replace("valid", "Value"), 'two columns "value"'),
        ("Title\n\n" + CLEAN.replace("48.5", "48,5"), "row 5 has more fields"),
        (CLEAN.replace(",48.5,987", ""), "row 3: it ends after 2 of 4 fields"),
        (CLEAN.replace(",987", ',"987'), "row 3: a quotation mark is never closed"),
        (CLEAN.replace("48.5", "about 48"), 'row 3: "about 48" in column "value" is not a number'),
        (CLEAN.replace("48.5", '"48,5"'), 'row 3: .* decimal mark "."'),
        (gzip.compress(CLEAN.encode())[:-20], "truncated"),
        (pd.DataFrame({"region": [1]}).to_parquet()[:-20], "truncated"),
        (workbook(Data=CLEAN)[:-200], "truncated"),
        (workbook(A=CLEAN, B=CLEAN), '"A" and "B" have the same columns'),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_named_with_its_cause(load, content, message):
    with pytest.raises(InputError, match=f"results.csv.*{message}"):
        load(content)


def test_a_sheet_can_be_named(tmp_path):
    (tmp_path / "book.xlsx").write_bytes(workbook(A=CLEAN, B=CLEAN.replace("52.25", "10")))
    assert make_panel(tmp_path / "book.xlsx#B").values[0, 0] == 0.1


def test_a_label_in_merged_cells_holds_for_each_row(tmp_path):
    index = pd.MultiIndex.from_product([["a", "b"], ["x", "y"]], names=["vote", "region"])
    pd.DataFrame({"value": [10, 20, 30, 40]}, index).to_excel(tmp_path / "book.xlsx", merge_cells=True)
    assert make_panel(tmp_path / "book.xlsx").values.tolist() == [[0.1, 0.3], [0.2, 0.4]]


def test_oversized_files_are_refused_unread(load, tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "region", "stray"
    book.save(tmp_path / "stray.xlsx")
    with pytest.raises(InputError, match="cells up to XFD1000000, over the limit"):
        make_panel(tmp_path / "stray.xlsx")
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    for content in (CLEAN * 10, gzip.compress(CLEAN.encode() * 10)):
        with pytest.raises(InputError, match="limit of 1,000"):
            load(content)
