import shutil
from pathlib import Path

import pytest

import autograder
from autograder.errors import AutograderError
from autograder.workers import cluster


def test_a_worker_with_other_code_of_the_same_version_refuses(monkeypatch, tmp_path):
    ours = cluster._code_digest()
    copy = shutil.copytree(Path(autograder.__file__).parent, tmp_path / "autograder")
    monkeypatch.setattr(autograder, "__file__", str(copy / "__init__.py"))
    assert cluster._code_digest() == ours
    with (copy / "judge/marking.py").open("a") as file:
        file.write("# edited\n")
    with pytest.raises(AutograderError, match="not the same code"):
        cluster._grade(b"", b"", "token", True, ours)
