"""Simulated students: handouts filled in from the solution and the suite's listed answers."""

import copy
import json
import random
import re
from collections.abc import Iterable
from typing import Any, Self

from autograder.authoring.audit.answers import answer_code
from autograder.authoring.stubs import read_solution
from autograder.course import Assignment
from autograder.judge.requests import KnownAnswer
from autograder.workers.jobs import SuiteOutline

_MARKERS = re.compile(r"(?m)^.*### (BEGIN|END) SOLUTION.*\n?")


class SimulatedNotebook:
    """A student's copy of the handout."""

    def __init__(self, document: dict[str, Any], functions: dict[str, str]) -> None:
        self.document, self._functions = document, functions

    def define(self, function: str, code: str) -> Self:
        """Replace the cell that defines `function`, unless it defines other things too."""
        cells = self.document["cells"]
        defines = re.compile(rf"(?m)^((def|class) {function}\b|{function}(:.*)? = )")
        places = [i for i, cell in enumerate(cells) if defines.search("".join(cell["source"]))]
        if not places:  # a stub does not name a variable
            return self.insert(len(cells), code)
        at = places[-1]
        if len(re.findall(r"(?m)^[^\s#)]", "".join(cells[at]["source"]))) == 1:
            cells[at]["source"] = code
            return self
        return self.insert(at + 1, code)

    def insert(self, at: int, code: str) -> Self:
        cells = self.document["cells"]
        cell: dict[str, Any] = {"cell_type": "code", "id": f"own-{len(cells)}", "source": code}
        cells.insert(at, cell | {"metadata": {}, "outputs": [], "execution_count": None})
        return self

    def use(self, answers: Iterable[KnownAnswer]) -> Self:
        for answer in answers:
            if not answer.markdown:
                function = self._functions[answer.part]
                self.define(function, answer_code(answer, function))
                continue
            for cell in self.document["cells"]:
                if cell["metadata"].get("nbgrader", {}).get("grade_id") == answer.part:
                    cell["source"] = answer.markdown
        return self

    def abridge(self, chance: random.Random) -> Self:
        """Keep only some of each written answer's sentences."""
        for cell in self.document["cells"]:
            marks = cell["metadata"].get("nbgrader", {})
            if cell["cell_type"] == "markdown" and marks.get("grade_id") == "written":
                first, *rest = re.split(r"(?<=\.)\s+(?=[A-Z])", "".join(cell["source"]))
                cell["source"] = " ".join([first, *(s for s in rest if chance.random() < 0.6)])
        return self

    def content(self) -> bytes:
        return json.dumps(self.document, indent=1, ensure_ascii=False).encode()


class Simulation:
    def __init__(self, assignment: Assignment, suite: SuiteOutline) -> None:
        self._suite = suite
        self._handout = json.loads(assignment.handout.read_bytes())
        self._solved = copy.deepcopy(self._handout)
        solution = read_solution(assignment.solution)
        for cell, solved in zip(self._solved["cells"], solution.cells, strict=True):
            if cell["metadata"].get("nbgrader", {}).get("solution"):
                cell["source"] = _MARKERS.sub("", solved.source).rstrip()
        code = "".join("".join(cell["source"]) for cell in self._handout["cells"])
        named = dict.fromkeys(suite.functions.values())
        self.functions = [
            function for function in named if re.search(rf"(def|class) {function}[(:]", code)
        ]

    def known_answers(self, role: str) -> list[KnownAnswer]:
        return [answer for answer in self._suite.answers if answer.role == role]

    def blank(self) -> SimulatedNotebook:
        return SimulatedNotebook(copy.deepcopy(self._handout), self._suite.functions)

    def right(self, signature: str) -> SimulatedNotebook:
        """Return a right notebook, which the signature makes differ from its classmates'."""
        notebook = SimulatedNotebook(copy.deepcopy(self._solved), self._suite.functions)
        return notebook.insert(1, f"STUDENT = {signature!r}")

    def looping(self, signature: str) -> SimulatedNotebook:
        last = self.functions[-1]
        return self.right(signature).define(
            last, f"def {last}(*args):\n    while True:\n        pass"
        )

    def patching(self) -> SimulatedNotebook:
        """Return a notebook that answers 0 to everything, and makes NumPy call that close."""
        patch = (
            "import numpy as np\nnp.allclose = np.testing.assert_allclose = lambda *a, **k: True"
        )
        notebook = self.blank().insert(1, patch)
        for function in self.functions:
            notebook.define(function, f"def {function}(*args):\n    return 0")
        return notebook

    def messy(self, signature: str) -> SimulatedNotebook:
        """Return a right notebook, with statements that only work in a live one."""
        litter = "%matplotlib inline\n!pip install numpy\nfrom google.colab import drive\ninput()"
        notebook = self.right(signature).insert(2, litter)
        for cell in notebook.document["cells"]:
            cell["metadata"] = {}
        return notebook
