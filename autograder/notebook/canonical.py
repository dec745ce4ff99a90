"""Reduces a cell or a module to its code, so that two spellings of one program compare equal."""

import ast
import re

_MAGIC = re.compile(r"(?m)^([ \t]*)([%!].*)")
_STRING_OR_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|#.*""")


def canonical_code(source: str) -> str:
    """Return text that is the same whatever the source's comments, docstrings and layout."""
    without_magics = _MAGIC.sub(lambda m: f"{m[1]}magic({_without_comments(m[2])!r})", source)
    for python in (source, without_magics):
        try:
            tree = _DocstringRemover().visit(ast.parse(python))
            return "".join(f"{ast.unparse(statement)}\n" for statement in tree.body)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return _without_comments(source)


def _without_comments(source: str) -> str:
    """Remove the comments and blank lines from text that is not valid Python."""
    lines = _STRING_OR_COMMENT.sub(lambda match: match[1] or "", source).split("\n")
    return "".join(f"{line.rstrip()}\n" for line in lines if line.strip())


class _DocstringRemover(ast.NodeTransformer):
    """Removes each statement that is only a string, wherever it stands."""

    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        is_prose = isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
        return None if is_prose else node
