"""What import-linter, which checks the direction of imports, leaves out."""

import ast

import pytest

from tests.support import ROOT

PACKAGES = sorted(path.parent for path in (ROOT / "autograder").rglob("__init__.py"))


@pytest.mark.parametrize("folder", PACKAGES, ids=lambda folder: str(folder.relative_to(ROOT)))
def test_folder_says_what_it_is_for(folder):
    assert ast.get_docstring(ast.parse((folder / "__init__.py").read_text()))
