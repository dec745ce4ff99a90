"""Finds what in a test would lose its meaning in the judge, or run a student's text there."""

import ast
from collections.abc import Set

from autograder.judge.cells.names import root_of

_PATCHES = "patches or mocks"
_INSPECTS = "inspects code"
_RUNS_TEXT = "runs or loads what a student may have written"
_BY_MODULE = {
    **dict.fromkeys(["mock", "builtins", "__main__", "importlib", "signal"], _PATCHES),
    **dict.fromkeys(["inspect", "dis", "doctest", "gc", "tracemalloc", "cProfile"], _INSPECTS),
    **dict.fromkeys(["pickle", "dill", "joblib", "marshal", "shelve", "runpy"], _RUNS_TEXT),
    **dict.fromkeys(["sympy", "numexpr", "sqlite3", "sqlalchemy", "duckdb", "patsy"], _RUNS_TEXT),
    **dict.fromkeys(["formula", "subprocess", "multiprocessing", "timeit"], _RUNS_TEXT),
}
_BY_NAME = {
    **dict.fromkeys(["setattr", "delattr", "__builtins__", "__builtin__"], _PATCHES),
    **dict.fromkeys(["In", "Out", "_ih", "_oh", "_i", "_ii", "_iii"], _INSPECTS),
    **dict.fromkeys(["eval", "exec", "compile", "__import__"], _RUNS_TEXT),
    "get_ipython": "uses IPython's magics",
}
_BY_ATTRIBUTE = {
    **dict.fromkeys(["mock", "MonkeyPatch", "settrace", "setprofile"], _PATCHES),
    **dict.fromkeys(["__code__", "__globals__", "__closure__", "_getframe"], _INSPECTS),
    **dict.fromkeys(["read_pickle", "system", "popen"], _RUNS_TEXT),
}
_HARMLESS_SETTINGS = ("sys.stdout", "sys.stderr", "rcParams", "options.")


def untrusted_reason(statement: ast.stmt, imported: Set[str]) -> str:
    """Return why a statement may not run in the judge, in words that follow "it", or "".

    `imported` holds the libraries' names.
    """
    for node in ast.walk(statement):
        if reason := _reason_for_node(node, imported):
            return reason
    return ""


def _reason_for_node(node: ast.AST, imported: Set[str]) -> str:
    match node:
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            path = ".".join([getattr(node, "module", "") or "", *(a.name for a in aliases)])
            return next((f"{_BY_MODULE[s]} ({s})" for s in path.split(".") if s in _BY_MODULE), "")
        case ast.Name(name, ast.Load()) if name in _BY_NAME and name not in imported:
            return f"{_BY_NAME[name]} ({name})"
        case ast.Attribute(_, name) if name in _BY_ATTRIBUTE:
            return f"{_BY_ATTRIBUTE[name]} ({name})"
        case ast.Attribute(ast.Name("sys"), "modules"):
            return f"{_INSPECTS} (sys.modules)"
        case ast.Attribute(ast.Name("torch"), "load") | ast.keyword("allow_pickle"):
            return f"{_RUNS_TEXT} (a pickle)"
        case ast.Call(ast.Attribute(_, "query" | "eval" as name), [text, *_]):
            return "" if isinstance(text, ast.Constant) else f"{_RUNS_TEXT} ({name})"
        case (
            ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del())
        ):
            target = ast.unparse(node)
            is_shared = root_of(node) in imported or target.startswith(("globals(", "locals("))
            if is_shared and not any(setting in target for setting in _HARMLESS_SETTINGS):
                return f"{_PATCHES} ({target})"
    return ""
