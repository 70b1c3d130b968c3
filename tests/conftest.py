import os
from pathlib import Path

import pytest

from fhcr_dask.core.threads import one_thread
from fhcr_dask.sources.switzerland.paper_data import read_archive
from fhcr_dask.sources.synthetic import synthetic_country

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    with one_thread():
        yield


@pytest.fixture(autouse=True)
def own_storage(tmp_path, monkeypatch):
    monkeypatch.setenv("FHCR_STORAGE", str(tmp_path / "storage"))


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("FHCR_TEST_DATA", ROOT.parent / "shared/data")).resolve()
    if not folder.is_dir():
        reason = f"The real data are not in {folder}. Set FHCR_TEST_DATA to their folder."
        (pytest.fail if os.environ.get("FHCR_REQUIRE_DATA") else pytest.skip)(reason)
    return folder


@pytest.fixture(scope="session")
def swiss(shared_data):
    return read_archive(shared_data / "swiss-1981-2014/data.tar.gz")


@pytest.fixture(scope="session")
def country():
    return synthetic_country(regions=150, votes=70)
