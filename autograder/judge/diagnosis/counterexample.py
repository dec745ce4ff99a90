"""Writes a failing case as a snippet, and runs it to see that it shows the failure."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import prod
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from autograder.judge.diagnosis.literals import source
from autograder.judge.diagnosis.snippets import SnippetBuilder
from autograder.judge.toolkit.hooks import Hook
from autograder.judge.trial import Trial
from autograder.judge.values.cases import Case, objects_of
from autograder.judge.values.compare import amounts, has_aspects, identical, kind, numbers
from autograder.judge.values.graphs import nx
from autograder.judge.values.printed import ends_with
from autograder.results import Counterexample
from autograder.sandbox.host.sandbox import Outcome
from autograder.sandbox.protocol.codecs import codec_of
from autograder.sandbox.protocol.messages import clip
from autograder.sandbox.protocol.proxies import remote_ref

MAX_SNIPPET = 6000  # characters; nobody learns from a longer one
MAX_SHOWN = 600
_PASTE_SECONDS = 1.0
_UNABRIDGED = ("to_string", "toarray", "to_csv", "tolist")  # of tables, matrices and tensors
_WARNINGS = {
    True: "# Warning: this may never finish. Be ready to interrupt the kernel.\n",
    False: "# Warning: this may crash the kernel. Save your notebook first.\n",
}


class _View(NamedTuple):
    """A way to print a value: as Python with `{0}` for it, and as what that gives."""

    python: str
    of: Callable[[Any], Any] = lambda value: value


_DTYPE = _View("{0}.dtype", lambda array: getattr(array, "dtype", None))
_BARE_GRAPH = _View("(list({0}), list({0}.edges))", lambda G: (list(G), list(G.edges)))
_WHOLE_GRAPH = _View(
    "(dict({0}.nodes), list({0}.edges(data=True)), {0}.graph)",
    lambda G: (dict(G.nodes), list(G.edges(data=True)), G.graph),
)


class _LastLines(NamedTuple):
    """The last lines of a snippet, and how to tell from its outcome that it shows the failure."""

    lines: str
    got: str
    needed: str
    shows: Callable[[Outcome], bool]


def build_counterexample(
    trial: Trial,
    case: Case,
    builder: SnippetBuilder,
    call: str,
    passed: dict[str, Any],
    pictures: Sequence[Hook],
) -> Counterexample | None:
    """Return the failing `call` as a counterexample, if a snippet can show its failure.

    `builder` holds the lines that lead up to the call, and `passed` its arguments by variable.
    """
    for ending in _last_lines(case, call, passed):
        snippet = builder.text(ending.lines)
        if stopped := case.got.stopped:
            snippet = _WARNINGS[bool(stopped.timed_out)] + snippet
        if len(snippet) > MAX_SNIPPET:
            return None
        trial.sandbox.allow(_PASTE_SECONDS)
        outcome = case.got if stopped else trial.sandbox.paste(snippet)
        if ending.shows(outcome):
            printed = clip(case.got.printed, MAX_SHOWN)
            return Counterexample(
                snippet, ending.got, ending.needed, printed, _picture(case, pictures)
            )
        if outcome.stopped:
            break
    return None


def _picture(case: Case, pictures: Sequence[Hook]) -> str:
    picture = None
    if pictures and case.mismatch and case.mismatch.stage == "values":
        args, kwargs = case.arguments()
        with suppress(Exception):  # the page does without
            picture = pictures[0].function(case.got.value, case.needed, *args, **kwargs)
    return picture if isinstance(picture, str) else ""


def _last_lines(case: Case, call: str, passed: dict[str, Any]) -> Iterator[_LastLines]:
    """Yield ways to end the snippet so that it shows the failure, the plainest first."""
    got, needed = case.got, _shown(case.needed) if case.rule.needed else ""
    if case.rule.raises:
        needed = case.rule.raises.__name__
    if case.mismatch and case.mismatch.stage == "changed":
        yield from _changes(case, call, passed)
    elif not got.returned:
        failure = describe_failure(got)
        yield _LastLines(f"print({call})", failure, needed, lambda seen: _ends_as(seen, got))
    elif objects_of(got.value):
        yield from _wrong_object(case, call, needed)
    elif not has_aspects(got.value) or prod(got.value.shape) <= MAX_SNIPPET:
        for view in _views(got.value):
            with suppress(AttributeError, TypeError, ValueError):  # the view does not suit both
                yield from _wrong_result(case, call, view, needed)


def _wrong_object(case: Case, call: str, needed: str) -> Iterator[_LastLines]:
    """Yield a way to show a wrong object: a plot by drawing it, any other by its type."""
    made, stage = type(case.got.value), case.mismatch and case.mismatch.stage
    if stage == "values" and made.__module__.startswith("matplotlib."):
        yield _LastLines(call, "the plot that this draws", needed, lambda seen: seen.returned)
    elif stage == "type" and remote_ref(case.got.value):
        got = source(case.got.value)
        yield _LastLines(f"print(type({call}))", got, needed, lambda s: made.__name__ in s.printed)


def _ends_as(seen: Outcome, got: Outcome) -> bool:
    if got.error:
        return bool(seen.error and seen.error.types == got.error.types)
    return bool(seen.stopped) if got.stopped else seen.returned


def _wrong_result(case: Case, call: str, view: _View, needed: str) -> Iterator[_LastLines]:
    value, is_graph = view.of(case.got.value), isinstance(case.got.value, nx.Graph)
    got, error = _shown(case.got.value), largest_error(case)
    if got == needed:  # the page's own rounding hides it
        got, needed = (clip(str(view.of(v)), MAX_SHOWN) for v in (case.got.value, case.needed))
    array = numbers(value)
    size = 0.0 if array is None else float(np.abs(array[np.isfinite(array)]).max(initial=0))
    # What is printed must be much nearer to the wrong value than that is to the right one.
    atol = min(1e-3 * size, error / 10)

    def shows(seen: Outcome) -> bool:
        return seen.returned and ends_with(seen.printed, value, atol, any_order=is_graph)

    if got != needed:
        if view.python.count("{0}") > 1:
            lines = f"result = {call}\nprint({view.python.format('result')})"
        else:
            lines = f"print({view.python.format(call)})"
        yield _LastLines(lines, got, needed, shows)


def largest_error(case: Case) -> float:
    """Return the largest difference from the numbers needed, or inf for another kind of failure."""
    got, needed = amounts(case.got.value), amounts(case.needed)
    if got is None or needed is None or not (case.mismatch and case.mismatch.stage == "values"):
        return np.inf
    if got.size != needed.size:
        return np.inf
    with np.errstate(all="ignore"):
        largest = float(np.abs(got.ravel() - needed.ravel()).max(initial=0))
    return largest if largest > 0 else np.inf


def _changes(case: Case, call: str, passed: dict[str, Any]) -> Iterator[_LastLines]:
    with suppress(AttributeError, TypeError, ValueError):  # it may have sent anything
        args, kwargs = case.got.arguments
        for (name, before), after in zip(passed.items(), [*args, *kwargs.values()], strict=True):
            if objects_of((before, after)) or identical(before, after):
                continue
            for view in [*_views(before), _DTYPE]:
                was, now = (str(view.of(value)) for value in (before, after))
                if was != now:
                    shown = view.python.format(name)
                    lines = f'print("before:", {shown})\n{call}\nprint("after:", {shown})'
                    got, needed = (clip(f"{shown} = {text}", MAX_SHOWN) for text in (now, was))
                    yield _LastLines(lines, got, needed, _prints_a_change)


def _prints_a_change(seen: Outcome) -> bool:
    parts = re.fullmatch(r"(?s)before:(.*)after:(.*\n)", seen.printed)
    return bool(seen.returned and parts and not parts[1].startswith(parts[2]))


def _views(value: Any) -> list[_View]:
    if isinstance(value, nx.Graph):
        if value.graph or any(item[-1] for item in (*value.nodes.data(), *value.edges.data())):
            return [_WHOLE_GRAPH]
        return [_BARE_GRAPH, _WHOLE_GRAPH]
    if has_aspects(value):
        return [_View(f"{{0}}.{m}()", methodcaller(m)) for m in _UNABRIDGED if hasattr(value, m)]
    if isinstance(value, np.ndarray | float):
        return [
            _View("{0}"),
            _View("np.asarray({0}).tolist()", lambda array: np.asarray(array).tolist()),
        ]
    if isinstance(value, dict) and any(isinstance(each, nx.Graph) for each in value.values()):
        python = "{{key: nx.to_dict_of_dicts(graph) for key, graph in {0}.items()}}"
        return [_View(python, lambda d: {key: nx.to_dict_of_dicts(g) for key, g in d.items()})]
    if codec_of(type(value)):
        return [_View("repr({0})", repr)]
    return [_View("repr({0})" if isinstance(value, str) else "{0}")]


def describe_failure(got: Outcome) -> str:
    """Return what stands in place of the result of a call that gave none."""
    if got.error:
        return f"{got.error.types[0]}: {got.error.message}".rstrip(": ")
    return f"nothing: it {got.stopped or got.problem}"


def _shown(value: Any) -> str:
    if objects_of(value):
        return clip(source(value), MAX_SHOWN)
    if has_aspects(value) and prod(value.shape) <= MAX_SNIPPET:
        return clip(str(_views(value)[0].of(value)), MAX_SHOWN)
    if has_aspects(value):
        return f"{kind(value)} of shape {tuple(value.shape)}"
    if isinstance(value, np.ndarray):
        return clip(np.array2string(value, 60, 8, separator=", ", threshold=60), MAX_SHOWN)
    if isinstance(value, float):
        return repr(float(f"{value:.10g}"))
    if isinstance(value, tuple) and 1 < len(value) < 10:
        return clip(f"({', '.join(map(_shown, value))})", MAX_SHOWN)
    return clip(source(value), MAX_SHOWN)
