"""Finds the import statements in a course's notebooks and modules, running nothing."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress


def imports(sources: Iterable[str]) -> dict[str, str]:
    """Map a statement for each imported name to the top-level module that it needs.

    Imports whose failure the code is ready for are left out.
    """
    found = {}
    trees = (tree for source in sources for tree in _trees(source))
    for node in (node for tree in trees for node in _required_imports(tree)):
        for alias in node.names:
            if isinstance(node, ast.Import):
                found[f"import {alias.name}"] = alias.name.partition(".")[0]
            elif node.module and not node.level:
                found[f"from {node.module} import {alias.name}"] = node.module.partition(".")[0]
    return found


def _trees(source: str) -> Iterator[ast.AST]:
    try:
        yield ast.parse(re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", source))
    except (SyntaxError, ValueError):  # more of IPython's own syntax, so line by line
        for line in source.splitlines():
            with suppress(SyntaxError, ValueError):
                yield ast.parse(line.strip())


def _required_imports(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    optional = isinstance(node, ast.Try) and any(map(_catches_import_error, node.handlers))
    for child in ast.iter_child_nodes(node):
        if not optional or isinstance(child, ast.ExceptHandler):
            yield from _required_imports(child)


def _catches_import_error(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else "Exception"
    return bool(re.search(r"\b(ImportError|ModuleNotFoundError|(Base)?Exception)\b", caught))
