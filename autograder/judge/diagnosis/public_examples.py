"""Finds one of the handout's own examples that a student's code fails."""

import ast
import doctest
from collections.abc import Iterator, Set
from contextlib import suppress
from typing import NamedTuple

from autograder.judge.diagnosis.counterexample import MAX_SHOWN, MAX_SNIPPET, describe_failure
from autograder.judge.trial import Trial
from autograder.notebook.assertions import equated, is_assertion
from autograder.notebook.statements import Statement, split
from autograder.notebook.submission import Submission
from autograder.results import Counterexample
from autograder.sandbox.protocol.messages import clip

_MAX_TRIED = 20
_SECONDS = 1.0
_HEADING = "# From the examples in the handout. It may fail for another reason than the check.\n"
_SEPARATOR = "\x1e"


class PublicExample(NamedTuple):
    """One assertion of the handout's, and the statements of its cell that set it up."""

    setup: str
    assertion: ast.stmt

    @property
    def source(self) -> str:
        return f"{self.setup}{ast.unparse(self.assertion)}\n"


def public_examples(handout: Submission, names: Set[str], solution: Trial) -> list[PublicExample]:
    """Return the handout's examples that use one of `names`, and that the solution passes."""
    cells = [split(source) for source in handout.all_code() if any(n in source for n in names)]
    cells += [split(source) for cell in cells for source in _docstring_examples(cell)]
    found = [example for cell in cells for example in _examples(cell, names)]
    passing = []
    for example in found[:_MAX_TRIED]:
        solution.sandbox.allow(_SECONDS)
        if len(example.source) < MAX_SNIPPET and solution.sandbox.paste(example.source).returned:
            passing.append(example)
    return passing


def first_failing(
    trial: Trial, examples: list[PublicExample], names: Set[str]
) -> Counterexample | None:
    """Run the examples below the student's answers, and show the first that fails."""
    for example in examples:
        trial.sandbox.allow(_SECONDS)
        outcome = trial.sandbox.paste(example.source)
        if outcome.stopped:
            return None
        if outcome.error:
            got, needed = _compared(trial, example, names) or (describe_failure(outcome), "")
            printed = clip(outcome.printed, MAX_SHOWN)
            return Counterexample(_HEADING + example.source, clip(got, MAX_SHOWN), needed, printed)
    return None


def _compared(trial: Trial, example: PublicExample, names: Set[str]) -> tuple[str, str] | None:
    """Return what came back and what was needed, if the assertion equates two values."""
    sides = equated(example.assertion)
    if not sides:
        return None
    derived = _derived(split(example.setup), names)
    got, needed = sorted(sides, key=lambda side: derived.isdisjoint(_words(side)))
    shown = "".join(f"{_SEPARATOR!r}, repr(({ast.unparse(side)})), " for side in (got, needed))
    trial.sandbox.allow(_SECONDS)
    outcome = trial.sandbox.paste(f"{example.setup}print({shown}sep='', end='')")
    texts = outcome.printed.split(_SEPARATOR)
    if not outcome.returned or len(texts) != 3:
        return None
    return texts[1], clip(texts[2], MAX_SHOWN)


def _examples(cell: list[Statement], names: Set[str]) -> Iterator[PublicExample]:
    setup: list[Statement] = []
    for statement in cell:
        node = statement.node
        if node is None or not statement.binds.isdisjoint(names):
            continue  # the stub itself
        if statement.is_definition or not any(map(is_assertion, ast.walk(node))):
            setup.append(statement)
        elif not _derived(setup, names).isdisjoint(_words(node)):
            yield PublicExample("".join(f"{each.text}\n" for each in setup), node)


def _derived(setup: list[Statement], names: Set[str]) -> set[str]:
    """Return `names`, and the variables that are made from them."""
    derived = set(names)
    for statement in setup:
        if statement.node and not derived.isdisjoint(_words(statement.node)):
            derived |= statement.binds
    return derived


def _words(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _docstring_examples(cell: list[Statement]) -> Iterator[str]:
    """Yield the `>>>` lines of each docstring as a cell, with assertions for their results."""
    for node in (node for each in cell if each.node for node in ast.walk(each.node)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            with suppress(ValueError):  # it is not laid out as doctest wants
                examples = doctest.DocTestParser().get_examples(ast.get_docstring(node) or "")
                yield "".join(map(_as_statement, examples))


def _as_statement(example: doctest.Example) -> str:
    with suppress(SyntaxError, ValueError):  # it shows nothing, or no plain value
        value = ast.literal_eval(example.want.strip())
        return f"assert ({ast.unparse(ast.parse(example.source, mode='eval'))}) == {value!r}\n"
    return "" if example.exc_msg else example.source
