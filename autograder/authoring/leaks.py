"""Looks for solutions, hidden tests and reference code in what is about to be released."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping

from nbformat import NotebookNode

from autograder.course import Assignment

_MARKER = re.compile(
    r"(?:BEGIN|END) (?:SOLUTION|HIDDEN TESTS)"
    r"|(?i:#[ \t]*(?:begin|end)[ \t_-]*(?:solutions?|hidden[ \t_-]*tests?)[ \t#]*$)",
    re.MULTILINE,
)
_REGION = re.compile(r"BEGIN (SOLUTION|HIDDEN TESTS)[^\n]*\n(.*?)^[^\n]*END \1", re.S | re.M)
_PRIVATE_IMPORT = re.compile(r"^[ \t]*(?:from|import) (?:reference|tests\.hidden)\b", re.MULTILINE)
_TELLING_LENGTH = 30  # a shorter solution, such as `return x`, turns up by chance


def find_leaks(
    assignment: Assignment,
    parts: Collection[str],
    solution: NotebookNode,
    stub: NotebookNode,
    files: Mapping[str, bytes],
) -> Iterator[str]:
    """A sentence for each leak in `stub` or in the `files` that go with it."""
    for number, (before, after) in enumerate(zip(solution.cells, stub.cells, strict=True), 1):
        if marker := _MARKER.search(after.source):
            yield f"cell {number} has the misspelt marker {marker[0]!r}"
        if after.cell_type != "code":
            continue
        if _PRIVATE_IMPORT.search(after.source):
            yield f"cell {number} imports the reference or the hidden tests"
        if before.source == after.source:
            for name in _functions(after.source):
                if name in parts:
                    yield f"cell {number} defines {name} with no BEGIN SOLUTION region"
    if files:
        yield from _in_files(assignment, parts, solution, files)


def _in_files(
    assignment: Assignment,
    parts: Collection[str],
    solution: NotebookNode,
    files: Mapping[str, bytes],
) -> Iterator[str]:
    root = assignment.course.root
    private = (root / "reference", root / "tests" / "hidden")
    passages = {
        _squeezed(path.read_text(encoding="utf-8", errors="replace")): str(path.relative_to(root))
        for folder in private
        for path in folder.rglob("*.py")
    }
    for number, cell in enumerate(solution.cells, 1):
        for _, region in _REGION.findall(cell.source):
            passages[_squeezed(region)] = f"what cell {number} hides"

    for name, content in files.items():
        target = (assignment.solution.parent / name).resolve()
        text = content.decode(errors="replace")
        squeezed = _squeezed(text)
        if any(target.is_relative_to(folder) for folder in (*private, assignment.course.state)):
            yield f"{name} is a link to {target.relative_to(root)}"
        if _MARKER.search(text) or '"solution":true' in squeezed:
            yield f"{name} holds a solution or hidden test; only the notebook's are removed"
        if "mark.part(" in squeezed or re.search(r"^@(mistake|alternative)\(", text, re.MULTILINE):
            yield f"{name} holds part of a hidden suite"
        for part in parts:
            if re.search(rf"\bdef {re.escape(part)}\(", text):
                yield f"{name} defines {part}, which students are to write"
        for passage, origin in passages.items():
            if len(passage) >= _TELLING_LENGTH and passage in squeezed:
                yield f"{name} holds a copy of {origin}"


def _functions(source: str) -> list[str]:
    """The functions that a cell defines in full."""
    try:
        statements = ast.parse(re.sub(r"(?m)^[%!].*", "", source)).body
    except SyntaxError:
        return []
    return [
        node.name
        for node in statements
        if isinstance(node, ast.FunctionDef) and "NotImplementedError" not in ast.unparse(node)
    ]


def _squeezed(text: str) -> str:
    return "".join(text.split())
