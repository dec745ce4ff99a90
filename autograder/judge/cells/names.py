"""Which global names a source's statements read, bind, import and depend on."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from autograder.notebook.statements import Statement, names_used

_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def nodes(statements: Iterable[Statement]) -> list[ast.AST]:
    return [node for each in statements if each.node for node in ast.walk(each.node)]


def reads(node: ast.stmt | ast.expr | None) -> set[str]:
    """Return the global names that a node reads, now or when a function in it is called."""
    with suppress(SyntaxError, ValueError, RecursionError):
        if isinstance(node, ast.expr):
            return names_used(compile(ast.Expression(node), "", "eval", _FLAGS))
        if node:
            return names_used(compile(ast.Module([node], []), "", "exec", _FLAGS))
    return set()


def read_when_called(statements: Iterable[Statement]) -> set[str]:
    return {name for node in nodes(statements) if isinstance(node, _SCOPES) for name in reads(node)}


def read_before_bound(statements: Sequence[Statement]) -> set[str]:
    """Return the names that must exist already when the statements run."""
    needed: set[str] = set()
    bound: set[str] = set()
    for statement in statements:
        first: dict[str, tuple[int, bool]] = {}
        for node in nodes([statement]):
            if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                use = node.target.id, node.lineno, False
            elif isinstance(node, ast.Name):
                use = node.id, node.lineno, isinstance(node.ctx, ast.Store)
            else:
                continue
            first[use[0]] = min(first.get(use[0], use[1:]), use[1:])
        set_first = {name for name in statement.binds if first.get(name, (0, True))[1]}
        needed |= reads(statement.node) - bound - set_first
        bound |= statement.binds
    return needed


def declared_global(statements: Iterable[Statement]) -> set[str]:
    return {name for n in nodes(statements) if isinstance(n, ast.Global) for name in n.names}


def deleted(statement: Statement) -> set[str]:
    """Return the global names that a statement deletes, even from within a function."""
    found = (node for node in nodes([statement]) if isinstance(node, ast.Name))
    names = {node.id for node in found if isinstance(node.ctx, ast.Del)}
    return names & (reads(statement.node) | declared_global([statement]))


def words(statement: Statement) -> set[str]:
    """Return the globals that a statement reads, and its attributes and imports as ".name"."""
    found = reads(statement.node)
    for node in nodes([statement]):
        if isinstance(node, ast.Attribute | ast.alias):
            found.add(f".{node.attr if isinstance(node, ast.Attribute) else node.name}")
    return found


def with_dependencies(
    start: Iterable[Statement], makers: Mapping[str, Sequence[Statement]]
) -> list[Statement]:
    """Return `start` and all statements that it depends on. `makers` lists them by name."""
    found = {id(statement): statement for statement in start}
    pending = list(found.values())
    while pending:
        for name in sorted(words(pending.pop())):
            for maker in makers.get(name, ()):
                if id(maker) not in found:
                    found[id(maker)] = maker
                    pending.append(maker)
    return list(found.values())


def import_paths(statement: Statement) -> list[str]:
    return [
        f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
        for node in nodes([statement])
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]


def imported_names(statements: list[Statement]) -> set[str]:
    """Return the names that imports bind, and aliases of them such as `la = np.linalg`."""
    found = {
        alias.asname or alias.name.partition(".")[0]
        for alias in nodes(statements)
        if isinstance(alias, ast.alias)
    }
    for statement in statements:
        match statement.node:
            case ast.Assign([ast.Name(name)], ast.Attribute(_, "linalg" | "random" | "path") as of):
                if root_of(of) in found:
                    found.add(name)
    return found


def root_of(node: ast.AST) -> str:
    """Return the name at the root of an expression: `a` for `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
