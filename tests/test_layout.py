"""What import-linter, which checks the direction of imports, leaves out."""

import ast
from collections import Counter

import pytest

from tests.support import ROOT

PACKAGES = sorted(path.parent for path in (ROOT / "autograder").rglob("__init__.py"))


@pytest.mark.parametrize("folder", PACKAGES, ids=lambda folder: str(folder.relative_to(ROOT)))
def test_folder_is_small_and_says_what_it_is_for(folder):
    assert len(list(folder.glob("*.py"))) <= 14
    assert ast.get_docstring(ast.parse((folder / "__init__.py").read_text()))


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text()) for path in (ROOT / "autograder").rglob("*.py"))
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, uses in names.items() if uses > 1] == []
