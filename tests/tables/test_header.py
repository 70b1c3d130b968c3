"""Stacked headers, repeated titles, and columns by number."""

import openpyxl
import pytest

from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.files import Named
from fhcr_dask.tables.panels import make_panel

STACKED = """A title;;;;;;
town;voters;cast;;Red;;
;;2024;2020;2024;;2020
;;;;booth;post;
Au;500;400;390;90;10;80
Berg;900;800;700;350;50;300
"""
TWICE = "town,cast,who,count,who,count\nAu,400,Ann,300,Bo,100\nBerg,800,Ann,400,Bo,400\n"
BY_TITLE = {"region": "town", "yes": ["Red / 2024 / booth", "Red / 2024 / post"], "valid": "cast / 2024"}
BY_NUMBER = {"region": 1, "yes": [5, 6], "valid": 3}


def shares(text, columns, **options):
    return make_panel(Named("a.csv", text.encode()), columns=columns, **options).values.ravel().tolist()


@pytest.mark.parametrize("header", [[], [2, 3, 4]])
@pytest.mark.parametrize("columns", [BY_TITLE, BY_NUMBER])
def test_a_stacked_header(columns, header):
    assert shares(STACKED, columns, header=header) == [0.25, 0.5]


def test_a_stacked_header_in_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    for line in STACKED.splitlines():
        book.active.append(line.split(";"))
    for cells in ("A2:A4", "B2:B4", "C2:D2", "E2:G2", "C3:C4"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "book.xlsx")
    panel = make_panel(tmp_path / "book.xlsx", columns=BY_TITLE | {"eligible": "voters"})
    assert (panel.values.ravel().tolist(), panel.eligible.sum()) == ([0.25, 0.5], 1400)


def test_a_title_that_spans_columns_is_not_guessed_at():
    with pytest.raises(InputError, match=r'spans 3 columns. Name one: "Red / 2024 / booth"'):
        shares(STACKED, BY_TITLE | {"yes": "Red"})


@pytest.mark.parametrize("ignore", [[], ["who", "count"]])
def test_a_repeated_title_is_chosen_by_number_or_not_at_all(ignore):
    columns = {"region": "town", "valid": "cast"}
    with pytest.raises(InputError, match='two columns "count" or more: numbers 4, 6'):
        shares(TWICE, columns | {"yes": "count"}, ignore=ignore)
    assert shares(TWICE, columns | {"yes": 6}, ignore=ignore) == [0.25, 0.5]


def test_a_file_without_a_header_must_say_so():
    body, columns = TWICE.partition("\n")[2], {"region": 1, "valid": 2, "yes": 6}
    with pytest.raises(InputError, match=r"row 1 holds numbers.* header = 0"):
        shares(body, columns)
    assert shares(body, columns, header=0) == [0.25, 0.5]
