"""Puts a failing input on the page. Its process has met no hidden input, and so may be quoted."""

from contextlib import suppress
from typing import Any

import numpy as np

from autograder.judge.diagnosis.counterexample import MAX_SNIPPET, present
from autograder.judge.diagnosis.examples import Example, reproduce
from autograder.judge.diagnosis.investigation import Bench, Investigation, should_raise
from autograder.judge.diagnosis.naming import BUDGET_SECONDS
from autograder.judge.diagnosis.public_examples import first_failing
from autograder.judge.diagnosis.script import Script
from autograder.judge.diagnosis.shrinking import Shrinker, fairness, plainness
from autograder.judge.suites.suite import OverBudget, cpu_budget
from autograder.judge.toolkit.expectation import verdict_on
from autograder.judge.values.cases import Case, objects_of
from autograder.judge.values.compare import kind

_MAX_TRIED = 3


def show(bench: Bench, investigation: Investigation) -> None:
    """Give the part a counterexample of its own, or else one from the handout's examples."""
    part = investigation.part

    def unlike_status(example: Example) -> tuple[bool, bool, bool, bool, int]:
        case = example.case
        unlike = bool(case.got.error) != (part.status == "error")
        if example.script:  # the test's own order is the best
            return not case.got.stopped, unlike, True, False, 0
        return not case.got.stopped, unlike, False, plainness(case) < 1, len(case.packed)

    too_long = ""
    for example in sorted(investigation.examples, key=unlike_status)[:_MAX_TRIED]:
        case = reproduce(bench.trial, example)
        if not case:
            continue
        with suppress(OverBudget), cpu_budget(BUDGET_SECONDS):
            case = _shrunk(bench, investigation, example, case)
        _quote(bench, investigation, example.name, case)
        with suppress(OverBudget), cpu_budget(BUDGET_SECONDS):
            _present(bench, investigation, example, case)
        if part.counterexample:
            return
        if not example.script:
            too_long = _in_words(bench, example.name, case)
            break
    names = investigation.public_names
    part.counterexample = first_failing(bench.trial, investigation.public_examples, names)
    if not part.counterexample:
        part.message += too_long


def _shrunk(bench: Bench, investigation: Investigation, example: Example, case: Case) -> Case:
    if example.script or case.got.stopped or not case.rule.general or objects_of(case.got.value):
        return case
    is_fair = fairness(bench.suite, bench.trial, investigation.name, example.name)
    similar = [*investigation.similar_cases(example.name), case]
    shrinker = Shrinker(bench.trial, example.name, similar, case, is_fair)
    with suppress(OverBudget):
        shrinker.run()
    return shrinker.smallest


def _quote(bench: Bench, investigation: Investigation, name: str, case: Case) -> None:
    """Word the message afresh, now that it may hold the student's own text."""
    part = investigation.part
    if not (case.got.stopped and case.got.stopped.timed_out) and part.status != "timeout":
        verdict = verdict_on(bench.trial, name, case)
        investigation.say(verdict.message + should_raise(case))
        part.location = verdict.location


def _present(bench: Bench, investigation: Investigation, example: Example, case: Case) -> None:
    script, call, passed = example.script, example.call, dict(example.passed)
    if not script:
        if len(case.packed) > MAX_SNIPPET:
            return
        bench.trial.sandbox.allow(BUDGET_SECONDS)
        script = Script(bench.trial)
        call, passed = script.call(example.name, case.packed)
    pictures = bench.suite.hooks("picture", example.name)
    investigation.part.counterexample = present(bench.trial, case, script, call, passed, pictures)


def _in_words(bench: Bench, name: str, case: Case) -> str:
    """Describe an input that is too long to write out, or return "" for any other."""
    function = bench.trial.sandbox.loaded.functions.get(name)
    if not function or len(case.packed) <= MAX_SNIPPET // 3:
        return ""
    arguments = zip(function.parameters, case.arguments()[0], strict=False)
    described = "; ".join(f"`{parameter}` is {_described(value)}" for parameter, value in arguments)
    return f" The input is too long to show: {described}."


def _described(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.size and value.dtype.kind in "iuf":
        return f"an array of shape {value.shape}, with entries up to {np.abs(value).max():.2g}"
    if type(value) in (bool, int, float):
        return f"{value:.6g}" if type(value) is float else str(value)
    return f"{kind(value)} of length {len(value)}" if hasattr(value, "__len__") else kind(value)
