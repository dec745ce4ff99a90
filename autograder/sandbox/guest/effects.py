"""What a statement may do besides setting names. In doubt, the answer is that it may."""

import ast
import re
import sys

from autograder.notebook.statements import Statement

# Libraries whose functions change only what they are given, apart from those in `_CALLS`.
_CALM = {"matplotlib", "mpl_toolkits", "networkx", "numpy", "pandas", "scipy", "seaborn"}
_STATEFUL = re.compile(
    r"\b(builtins|decimal|importlib|jax|locale|logging|os|pathlib|random|shutil|site|sqlite3|sys"
    r"|tempfile|tensorflow|torch|warnings)\b"
)
_CALLS = re.compile(
    r"\brandom\.(?!default_rng|Generator|RandomState)\w"
    r"|\.(dump|rvs|sample|save\w*|set_option|set_printoptions|seterr|to_?csv|tofile|write\w*)\("
    r"|\b(eval|exec|get_ipython|globals|open|setattr)\("
    r"|(^|[:;])\s*global\s",
    re.MULTILINE,
)
_BY_TEXT = {"eval", "exec", "get_ipython", "globals", "locals", "vars"}
_SETS_ANY_NAME = re.compile(r"""magic\(['"](?:run|pylab|store|load|capture)\b|\bexec\(""")
_CHECK_OR_PLOT = re.compile(
    r"\bassert|\b(?:print|display)\(|\b(?:plt|pyplot|sns)\.|\.plot\b|\.draw"
)


def is_check_or_plot(cell: str) -> bool:
    """Return whether a cell asserts, plots, or prints its results for a person to check."""
    return bool(_CHECK_OR_PLOT.search(cell))


def reaches_out(statement: Statement, *, provided: bool) -> bool:
    """Whether it may change files, random numbers or settings: when it runs, or is called.

    An import counts by what it brings in. Of a student's own imports only the known ones do, or
    any answer that used a library would make every example run.
    """
    if not statement.is_import:
        return bool(_CALLS.search(statement.text))
    package = imported_module(statement).partition(".")[0]
    unknown = package not in _CALM and package not in sys.stdlib_module_names
    return bool(_STATEFUL.search(statement.text)) or (provided and unknown)


def imported_module(statement: Statement) -> str:
    node = statement.node
    assert isinstance(node, ast.Import | ast.ImportFrom)
    return node.names[0].name if isinstance(node, ast.Import) else node.module or ""


def names_in_text(statement: Statement, names: set[str]) -> set[str]:
    """Return the names that a statement may use through a string, as in `%time f(x)` or `eval`."""
    return set(re.findall(r"(?:\\n)*(\w+)", statement.text)) if names & _BY_TEXT else set()


def names_set(statement: Statement) -> frozenset[str]:
    """Return the global names that a statement may bind; "*" stands for any."""
    if statement.is_definition or statement.is_import:
        return statement.binds
    if _SETS_ANY_NAME.search(statement.text):
        return statement.binds | {"*"}
    if "magic('time'," in statement.text:
        return statement.binds | set(re.findall(r"(\w+)(?=[\w, ]*=)", statement.text))
    return statement.binds


def makes_objects(statement: Statement) -> bool:
    """Return whether a statement may bind something mutable. A number or alias does not count."""
    plain = statement.is_definition or statement.is_import
    return not plain and any(bracket in statement.text for bracket in "([{")
