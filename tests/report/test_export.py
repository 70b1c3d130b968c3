"""The files of `report --export`."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import fhcr_dask
from tests.command import fhcr
from tests.report.hostile import NAME

pytestmark = pytest.mark.xdist_group("report")


@pytest.fixture(scope="module")
def exported(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exhibits")
    files = fhcr_dask.write_report(run, export=folder)
    assert set(files["format"]) == {"html", "svg", "pdf", "csv", "md", "tex"}
    return folder


def words(path):
    return " ".join(ElementTree.parse(path).getroot().itertext())


def test_names_stay_text(exported):
    assert all(path.read_bytes().startswith(b"%PDF") for path in exported.rglob("*.pdf"))
    for path in exported.rglob("*.svg"):
        assert not ElementTree.parse(path).getroot().findall(".//{*}script")
        assert "synthetic" in words(path)
    csv, md, tex = (
        "".join(path.read_text() for path in exported.rglob(f"*.{suffix}")) for suffix in ("csv", "md", "tex")
    )
    assert csv.count("'=<script>") == csv.count("=<script>") > 0
    assert r"=\<script\>alert(1)\</script\> \| \\input{x} \& \_a\_" in md
    assert r"\textbackslash{}input\{x\} \& \_a\_" in tex
    assert "<script>" not in md
    assert r"\input" not in tex


def test_a_figure_names_its_method_n_k_metric_and_unit(exported):
    for path in exported.rglob("*.svg"):
        text = words(path)
        assert re.search(r"Best|BIAS|WeightedVec|LIN\(r\)", text), path
        assert re.search(r"N_k|regions known", text), path
        assert re.search(r", in (points|percent|races)|Brier", text), path
    assert NAME[:25] in words(exported / "figures/map.svg")


def test_a_method_keeps_its_colour_and_shape(exported):
    styles = {}
    for path in exported.rglob("*.svg"):
        root = ElementTree.parse(path).getroot()
        symbols, labels = (
            [group[0] for group in root.iterfind(".//{*}g") if role in group.get("class", "")]
            for role in ("role-legend-symbol", "role-legend-label")
        )
        found = {
            label.text: (mark.get("fill"), mark.get("d")) for label, mark in zip(labels, symbols, strict=True)
        }
        if "links" not in path.stem and path.stem != "map":
            assert all(len({*part}) == len(found) for part in zip(*found.values(), strict=True)), path
            assert all(styles.setdefault(name, style) == style for name, style in found.items()), path
    assert len({*styles.values()}) == len(styles) == 7


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["report.html", "tables/verdict.csv"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_users_file_is_never_replaced(run, tmp_path, name, is_edited):
    own = tmp_path / name
    if is_edited:
        fhcr_dask.write_report(run, export=tmp_path, formats="csv")
    own.parent.mkdir(exist_ok=True)
    own.write_bytes(b"mine" + (own.read_bytes() if is_edited else b""))
    before = contents(tmp_path)
    with pytest.raises(fhcr_dask.InputError, match=f"{name} was edited, or is not from an export"):
        fhcr_dask.write_report(run, export=tmp_path, formats="csv")
    assert contents(tmp_path) == before


def test_an_export_replaces_an_earlier_export_but_not_another_run(run, election, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    fhcr_dask.write_report(run, export=tmp_path, formats="csv")
    fhcr_dask.write_report(election, export=tmp_path, formats="csv")
    assert "synthetic-2020" in (tmp_path / "tables/hardest-votes.csv").read_text()
    assert (tmp_path / "notes.txt").read_text() == "mine"
    with pytest.raises(fhcr_dask.InputError, match="holds another run"):
        fhcr_dask.write_report(election, export=run.location, formats="csv")


def test_report_leaves_a_users_page_in_the_run_folder(run, tmp_path):
    page = Path(run.copy_to(tmp_path).location, "report.html")
    fhcr_dask.write_report(tmp_path)
    page.write_text("mine")
    refused = fhcr("report", tmp_path)
    assert (refused.returncode, page.read_text()) == (2, "mine")
