import pytest

from tests import town


@pytest.fixture(scope="session")
def forecaster(tmp_path_factory):
    return town.forecaster(storage=tmp_path_factory.mktemp("models"))


@pytest.fixture
def truth():
    return town.vote("new", 100, level=0.62)
