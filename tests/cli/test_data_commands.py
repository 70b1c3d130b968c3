"""`init`, `data check`, the shipped jobs, and the examples of the two pages on data."""

import re
import shlex
import tomllib

import pytest

from fhcr_dask import plan
from fhcr_dask.api.starter import init
from fhcr_dask.core.errors import InputError
from fhcr_dask.sources.check import check_data
from fhcr_dask.store.storage import Storage
from fhcr_dask.tables.spec import DataSpec
from tests.command import ROOT, fhcr

OWN_DATA, DATA_SETS = ((ROOT / "docs" / page).read_text("utf-8") for page in ("own-data.md", "data-sets.md"))
PUBLIC_FILES = {
    "feed": "ch-feed-final/raw",
    "swissvotes.csv.xz": "swissvotes/raw/swissvotes.ch.csv.xz",
    "mutations.csv": "ch-municipalities/mutations.csv",
    "regions.csv": "ch-municipalities/regions_2025.csv",
    "arrivals.csv": "swiss-2000-2023/arrivals.csv",
    "more-votes": "swiss-2020-2021-orders",
    "final-results": "california-2016-precincts/raw",
    "co_monthly.npz": "colorado-monthly-met/derived/co_monthly.npz",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


@pytest.fixture
def example(tmp_path):
    for name, text in re.findall(r"^`(\S+)`\n```\w+\n(.*?)```", OWN_DATA, re.DOTALL | re.MULTILINE):
        (tmp_path / name).write_text(text)
    return tmp_path


def test_data_check_describes_the_example(example):
    (command,) = blocks(OWN_DATA, "sh")
    with (example / "results.csv").open("a") as file:
        file.write("Total,,3385,3925\n")
    done = fhcr(*shlex.split(command)[1:], cwd=example)
    assert done.returncode == 0, done.stderr
    for line in (
        r'regions +3: "001" to "003"',
        r"missing +1 of 6 cells",
        r"values +40 to 63.33333 percent",
        r"region features +3: income, language=de, language=fr",
        r"results.csv, row 8: set aside: a total",
    ):
        assert re.search(line, done.stdout)


def test_the_error_is_the_one_shown(example):
    results = example / "results.csv"
    results.write_text(results.read_text().replace("001,roads", "001,tax"))
    done = fhcr("data", "check", "grid.toml", cwd=example)
    assert (done.returncode, done.stdout, done.stderr) == (2, "", blocks(OWN_DATA, "text")[0])


def test_the_python_example(example, monkeypatch, capsys):
    monkeypatch.chdir(example)
    exec(blocks(OWN_DATA, "python")[0], {})
    assert "['001' '002' '003']" in capsys.readouterr().out


def test_the_mappings_for_the_offices_files(shared_data):
    regions = []
    for text in blocks(OWN_DATA, "toml")[1:]:
        data = tomllib.loads(text)["data"]
        folder = next(shared_data.glob(f"*/raw/{data['results']}")).parent
        table = check_data(DataSpec(**data), folder, Storage()).set_index("item")
        regions.append(table.loc["regions", "description"].split(":")[0])
    assert regions == ["2,176", "26", "7,994", "650", "650", "299"]


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "grid.toml").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        init(tmp_path)
    written = init(tmp_path, jobs=True)
    assert {"swiss-recent", "california", "colorado"} <= {path.stem for path in written}
    assert (tmp_path / "grid.toml").read_text() == "mine"


def test_the_starter_runs_in_an_empty_folder(tmp_path):
    assert fhcr("init", cwd=tmp_path).returncode == 0
    done = fhcr("submit", "grid.toml", "--workers", 1, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "synthetic" in done.stdout
    assert re.search(r"^Best +\d", done.stdout, re.MULTILINE)


@pytest.mark.parametrize("job", ["swiss-recent", "california", "colorado"])
def test_the_documented_import_gives_the_data_that_the_job_needs(job, shared_data, tmp_path):
    pytest.importorskip("predikon")
    for name, target in PUBLIC_FILES.items():
        (tmp_path / name).symlink_to(shared_data / target)
    (command,) = (text for text in blocks(DATA_SETS, "sh") if f"--name {job}" in text)
    done = fhcr(*shlex.split(command)[1:], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    regions, votes = re.search(r"([\d,]+) regions x ([\d,]+) votes", done.stdout).groups()
    assert f"| `{job}` | {regions} x {votes} |" in DATA_SETS
    assert plan(ROOT / "jobs" / f"{job}.toml")["predictions"].sum() > 0


def test_the_documented_fetch(shared_data):
    done = fhcr(*shlex.split(blocks(DATA_SETS, "sh")[0])[1:], cwd=shared_data / "swiss-1981-2014")
    assert "2,352 regions x 281 votes" in done.stdout
