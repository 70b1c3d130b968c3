"""What import-linter cannot check of the package's layout."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

from tests.command import ROOT

SOURCES = {path.relative_to(ROOT): path.read_text() for path in sorted(ROOT.glob("fhcr_dask/**/*.py"))}
TOP_LEVEL = {
    ".".join(path.with_suffix("").parts).removesuffix(".__init__"): ast.parse(text).body
    for path, text in SOURCES.items()
}


def test_each_class_name_has_one_meaning():
    names = Counter(
        node.name for body in TOP_LEVEL.values() for node in body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, uses in names.items() if uses > 1 and name[0] != "_"] == []


def test_modules_import_in_no_circle():
    def imported(node):
        return ({f"{node.module}.{alias.name}" for alias in node.names} & TOP_LEVEL.keys()) or {node.module}

    imports = {
        module: {name for node in body if isinstance(node, ast.ImportFrom) for name in imported(node)}
        for module, body in TOP_LEVEL.items()
    }
    assert set(TopologicalSorter(imports).static_order()) >= TOP_LEVEL.keys()


def test_switzerland_stays_in_its_folder():
    outside = {path: text for path, text in SOURCES.items() if "switzerland" not in path.parts}
    naming = [str(path) for path, text in outside.items() if re.search("(?i)swiss|switzerland|canton", text)]
    assert len(naming) <= 4, naming
