"""Splits a code cell into top-level statements, so that one bad statement loses no others."""

import __future__

import ast
import copy
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from types import CodeType

# Magics whose body is ordinary Python.
WRAPPING_MAGICS = frozenset({"time", "timeit", "capture", "prun", "memit"})
_MAX_PIECES = 300  # unindented lines in one statement, in a cell that has a syntax error
_STATEMENT_START = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_UNFINISHED = re.compile("never closed|unterminated triple|unexpected EOF")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass
class Statement:
    line: int
    text: str
    node: ast.stmt | None  # None if the text is not Python
    error: str = ""

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _DEFINITIONS)

    def compile(self, filename: str) -> CodeType:
        """Annotations are not evaluated, so that a missing typing package costs nothing."""
        assert self.node
        flags = __future__.annotations.compiler_flag
        code: CodeType = compile(ast.Module([self.node], []), filename, "exec", flags, True)
        return code

    @cached_property
    def binds(self) -> frozenset[str]:
        """The global names that it defines."""
        return frozenset(_bound(self.node)) if self.node else frozenset()

    @cached_property
    def changes(self) -> frozenset[str]:
        """The global names whose objects it may change, as in `a[0] = 1` or `G.add_node(1)`."""
        if self.node is None or self.is_definition:
            return frozenset()
        return frozenset(filter(None, map(_changed, ast.walk(self.node))))


def names_used(code: CodeType) -> set[str]:
    """Every global (and attribute) name in the code and in the functions it defines."""
    inner = (names_used(const) for const in code.co_consts if isinstance(const, CodeType))
    return set(code.co_names).union(*inner)


@cache
def split(source: str, offset: int = 0) -> list[Statement]:
    """The statements of a cell whose first line is line `offset + 1`."""
    try:
        return _parse(source, offset)
    except SyntaxError:
        return list(_recover(textwrap.dedent(source).split("\n"), offset))


def _parse(source: str, offset: int) -> list[Statement]:
    try:
        return _parse_python(source, offset)
    except SyntaxError as error:
        from IPython.core.inputtransformer2 import TransformerManager

        try:
            python = TransformerManager().transform_cell(source)
        except Exception:  # its tokenizer has many ways to give up
            raise error from None
        blank_lines = source[: len(source) - len(source.lstrip())].count("\n")  # which it drops
        return _parse_python(python, offset + blank_lines)


def _parse_python(source: str, offset: int) -> list[Statement]:
    try:
        tree = ast.parse(source)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "too deeply nested") from error
    except SyntaxError as error:
        error.lineno = (error.lineno or 1) + offset
        raise
    if offset:
        ast.increment_lineno(tree, offset)
    lines = source.split("\n")
    statements = []
    for node in tree.body:
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        if (body := _magic_body(node)) is not None:
            statements += split(body, first)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            statements += [Statement(first, ast.unparse(one), one) for one in _each_import(node)]
        else:
            text = "\n".join(lines[first - 1 - offset : (node.end_lineno or first) - offset])
            statements.append(Statement(first, text[node.col_offset :].rstrip(), node))
    return statements


def _recover(lines: list[str], offset: int) -> Iterator[Statement]:
    """Parses the cell piece by piece, cutting it before each unindented line."""
    cuts = [0]
    for index, line in enumerate(lines[1:], 1):
        if _STATEMENT_START.match(line) and not lines[index - 1].startswith("@"):
            cuts.append(index)
    cuts.append(len(lines))
    piece = 0
    while piece < len(cuts) - 1:
        start, first_error = cuts[piece], None
        for end in range(piece + 1, min(piece + _MAX_PIECES, len(cuts))):
            try:
                yield from _parse("\n".join(lines[start : cuts[end]]), offset + start)
            except SyntaxError as error:
                first_error = first_error or error
                if not _UNFINISHED.search(error.msg):
                    break
            else:
                piece, first_error = end, None
                break
        if first_error:
            piece += 1
            text = "\n".join(lines[start : cuts[piece]])
            number = first_error.lineno or offset + start + 1
            yield Statement(number, text, None, f"{type(first_error).__name__}: {first_error.msg}")


def _magic_body(node: ast.stmt) -> str | None:
    """The Python inside `%%time` and its like."""
    match node:
        case ast.Expr(
            ast.Call(
                ast.Attribute(ast.Call(ast.Name("get_ipython")), "run_cell_magic"),
                [ast.Constant(str(magic)), _, ast.Constant(str(body))],
            )
        ) if magic in WRAPPING_MAGICS:
            return body
    return None


def _each_import(node: ast.Import | ast.ImportFrom) -> Iterator[ast.stmt]:
    for alias in node.names:
        single = copy.copy(node)
        single.names = [alias]
        yield single


def _bound(node: ast.AST) -> Iterator[str]:
    if isinstance(node, _DEFINITIONS):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _bound(child)


def _changed(node: ast.AST) -> str | None:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(target))):
            pass
        case ast.Attribute(target, ctx=ast.Store()) | ast.Subscript(target, ctx=ast.Store()):
            pass
        case _:
            return None
    while isinstance(target, ast.Attribute | ast.Subscript):
        target = target.value
    return target.id if isinstance(target, ast.Name) else None
