"""The mistakes and alternatives that a suite lists, in a form that the audit can submit."""

import inspect
from functools import cache
from pathlib import Path

from autograder.derivation.declaration import Derivation
from autograder.derivation.marking.mutants import step_mutants
from autograder.judge.binding.usage import solution_statements
from autograder.judge.requests import KnownAnswer
from autograder.judge.suites.suite import Suite
from autograder.judge.toolkit.hooks import Hook


def known_answers(suite: Suite) -> list[KnownAnswer]:
    source = cache(lambda name: Path(name).read_text(encoding="utf-8"))
    functions = [
        KnownAnswer(
            hook.role,
            hook.name,
            hook.target,
            source(inspect.getfile(inspect.unwrap(hook.function))),
            is_value=_gives_a_value(hook, suite),
        )
        for hook in suite.hooks("mistake") + suite.hooks("alternative")
    ]
    declared = [value for module in suite.modules for value in vars(module).values()]
    steps = [
        KnownAnswer(role, title, name, markdown=f"$$ {latex} \\tag{{{step.tag}}} $$")
        for derivation in dict.fromkeys(each for each in declared if isinstance(each, Derivation))
        for step in derivation.steps.values()
        if (name := f"derivation_{step.tag}") in suite.parts
        for role, answers in (
            ("mistake", {latex: latex for latex in step.mistakes}),
            ("alternative", {latex: latex for latex in step.alternatives}),
            ("mutant", step_mutants(derivation, step.tag)),
        )
        for title, latex in answers.items()
    ]
    return functions + steps


def _gives_a_value(hook: Hook, suite: Suite) -> bool:
    name = suite.parts[hook.target][0].function
    return hook.takes_nothing and not any(
        statement.is_definition and name in statement.binds
        for statement in solution_statements(suite.assignment)
    )
