"""Who may import what."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def importers(package):
    found = set()
    for path in (*ROOT.glob("core/**/*.py"), *ROOT.glob("service/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
            if package in {name.partition(".")[0] for name in names}:
                found.add(path.relative_to(ROOT).as_posix())
    return found


@pytest.mark.parametrize("package", ["maxmargin_service", "fastapi", "pydantic", "sqlalchemy"])
def test_the_library_knows_nothing_of_the_service(package):
    assert {path.partition("/")[0] for path in importers(package)} == {"service"}


def test_one_module_imports_dbos():
    assert importers("dbos") == {"service/maxmargin_service/jobs/engine.py"}


def test_one_module_imports_scikit_learn():
    assert importers("sklearn") == {"core/maxmargin/estimators/sklearn_bridge.py"}
