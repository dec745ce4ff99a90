"""Writes a failing case as a snippet that the student can paste and run."""

import keyword
import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import networkx as nx
import numpy as np

from autograder.judge.toolkit.hooks import Hook
from autograder.judge.trial import Trial
from autograder.judge.values.cases import Case
from autograder.judge.values.compare import identical
from autograder.results import Counterexample
from autograder.sandbox.protocol.messages import clip

MAX_SNIPPET = 6000  # characters; nobody learns from a longer one
_MAX_SHOWN = 600


def present(trial: Trial, name: str, case: Case, pictures: Sequence[Hook]) -> Counterexample | None:
    if len(case.packed) > MAX_SNIPPET:
        return None
    args, kwargs = case.arguments()
    function = trial.sandbox.loaded.functions.get(name)
    variables = _variables(function.parameters if function else [], len(args), name)
    lines = [line for pair in zip(variables, args, strict=True) for line in _assignment(*pair)]
    passed = [*variables, *(f"{key}={source(value)}" for key, value in kwargs.items())]
    lines.append(f"print({name}({', '.join(passed)}))")
    got, needed = _outcome(case), _shown(case.needed) if case.rule.needed else ""
    if case.rule.raises:
        needed = case.rule.raises.__name__
    assert case.mismatch
    if case.mismatch.stage == "changed":
        got, needed = "a changed argument", "the same arguments as before the call"
        with suppress(StopIteration, TypeError, IndexError, KeyError):  # it may have sent anything
            after = case.got.arguments[0]
            at = next(i for i, arg in enumerate(args) if not identical(arg, after[i]))
            got, needed = (f"{variables[at]} = {_shown(each[at])}" for each in (after, args))
            is_graph = isinstance(args[at], nx.Graph)
            lines.append(f"print({variables[at]}{'.edges' * is_graph})  # after the call")
    text = "\n".join(lines)
    imports = {"np.": "import numpy as np\n", "nx.": "import networkx as nx\n"}
    snippet = "".join(line for prefix, line in imports.items() if prefix in text) + text + "\n"
    if len(snippet) > MAX_SNIPPET:
        return None
    picture = None
    if pictures and case.mismatch.stage == "values":
        with suppress(Exception):  # the page does without
            picture = pictures[0].function(case.got.value, case.needed, *args, **kwargs)
    printed = clip(case.got.printed, _MAX_SHOWN)
    return Counterexample(
        snippet, got, needed, printed, picture if isinstance(picture, str) else ""
    )


def _variables(parameters: list[str], count: int, function: str) -> list[str]:
    """The student's own names for the arguments, where they can serve."""
    names = parameters[:count]
    usable = {n for n in names if n.isidentifier() and not keyword.iskeyword(n) and len(n) < 40}
    if len(usable - {function, "np", "nx", "print"}) == count:
        return names
    return [f"arg{number}" for number in range(1, count + 1)]


def _assignment(name: str, value: Any) -> list[str]:
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.size and len(value) > 1:
        text = source(value)
        return [f"{name} = " + text.replace("], [", "],\n" + " " * (len(name) + 13) + "[")]
    if not isinstance(value, nx.Graph) or list(type(value)(list(value.edges()))) == list(value):
        return [f"{name} = {source(value)}"]
    return [
        f"{name} = nx.{type(value).__name__}()",
        f"{name}.add_nodes_from({source(list(value))})",
        *([f"{name}.add_edges_from({source(_edges(value))})"] if value.size() else []),
    ]


def source(value: Any) -> str:
    """Python that gives exactly this value."""
    if isinstance(value, np.ndarray):
        if not value.size:
            return f"np.zeros({value.shape}, dtype='{value.dtype}')"
        usual = value.dtype in (np.float64, np.int64, np.bool_, np.complex128)
        dtype = "" if usual else f", dtype='{value.dtype}'"
        maker = "matrix" if isinstance(value, np.matrix) else "array"
        return f"np.{maker}({source(value.tolist())}{dtype})"
    if isinstance(value, nx.Graph):
        if any(degree == 0 for _, degree in value.degree):
            return f"nx.{type(value).__name__}({source(nx.to_dict_of_lists(value))})"
        return f"nx.{type(value).__name__}({source(_edges(value))})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{source(k)}: {source(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(source, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(source, value))}{',' * (len(value) == 1)})"
    if isinstance(value, set | frozenset):
        items = "{" + ", ".join(sorted(map(source, value))) + "}" if value else "set()"
        return items if isinstance(value, set) else f"frozenset({items})"
    if isinstance(value, np.generic):
        return source(value.item())
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    is_huge = isinstance(value, int) and value.bit_length() > sys.int_info.default_max_str_digits
    return hex(value) if is_huge else repr(value)


def _edges(graph: Any) -> list[Any]:
    return [edge if edge[2] else edge[:2] for edge in graph.edges(data=True)]


def _outcome(case: Case) -> str:
    got = case.got
    if got.error:
        return f"{got.error.types[0]}: {got.error.message}".rstrip(": ")
    return _shown(got.value) if got.returned else f"nothing: it {got.stopped or got.problem}"


def _shown(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return clip(np.array2string(value, 60, 8, separator=", ", threshold=60), _MAX_SHOWN)
    if isinstance(value, float):
        return repr(float(f"{value:.10g}"))
    if isinstance(value, tuple) and 1 < len(value) < 10:
        return clip(f"({', '.join(map(_shown, value))})", _MAX_SHOWN)
    return clip(source(value), _MAX_SHOWN)
