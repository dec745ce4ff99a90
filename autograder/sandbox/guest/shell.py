"""What a notebook offers beyond Python: `display` and `get_ipython()`, with no shell behind it."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from autograder.notebook.statements import WRAPPING_MAGICS

_OPTIONS = re.compile(r"^(?:-[nrp] ?\d+\s+|-[a-z]\s+)*")


def display(*objects: object, **options: object) -> None:
    """Nobody is watching."""


class Shell:
    """Stands in for IPython in the code that its transformer writes for `%magic` and `!command`."""

    def __init__(self, namespace: dict[str, Any], skipped: Callable[[str], None]) -> None:
        self._namespace = namespace
        self._skipped = skipped

    def run_line_magic(self, magic: str, line: str) -> Any:
        if magic in WRAPPING_MAGICS:
            source, caller = _OPTIONS.sub("", line), sys._getframe(1)
            try:
                code = compile(source, "<magic>", "eval")
            except SyntaxError:
                code = compile(source, "<magic>", "exec")
            return eval(code, caller.f_globals, caller.f_locals)
        if magic == "run":
            script = Path(_OPTIONS.sub("", line).strip("'\" ")).with_suffix(".py").resolve()
            exec(compile(script.read_bytes(), script, "exec"), self._namespace)
        elif magic not in ("matplotlib", "config", "load_ext", "autoreload"):
            self._skipped(f"`%{magic}` does nothing in grading")
        return None

    def run_cell_magic(self, magic: str, line: str, body: str) -> None:
        if magic in ("writefile", "file"):
            *options, name = line.split()
            with Path(name.strip("'\"")).open("a" if "-a" in options else "w") as file:
                file.write(body)
        else:
            self._skipped(f"a `%%{magic}` cell does not run in grading")

    def system(self, command: str) -> list[str]:
        self._skipped("shell commands do not run in grading")
        return []

    getoutput = system

    def magic(self, line: str) -> Any:
        """How old exports spell a line magic."""
        magic, _, rest = line.partition(" ")
        return self.run_line_magic(magic, rest)
