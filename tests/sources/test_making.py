import re

import pytest

from fhcr_dask import InputError, make_panel
from tests.command import ROOT
from tests.tables.frames import frame


def test_a_source_or_tables():
    results = frame("region,tax | a,40")
    assert make_panel(source="synthetic-30").n_regions == 30
    assert make_panel(results, name="mine").name == "mine"
    with pytest.raises(InputError, match="not both"):
        make_panel(results, source="synthetic-30")


def test_the_manuals_example(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/own-data.md").read_text()
    for name, content in re.findall(r"`(\w+\.csv)`\n```csv\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(content)
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    assert "['001' '002' '003']" in capsys.readouterr().out
