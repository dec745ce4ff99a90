"""Marks one step as a teaching assistant would."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from autograder.derivation.declaration import Derivation
from autograder.derivation.marking.answer import Answer, is_label, read_answer
from autograder.derivation.marking.relations import Target, holds
from autograder.derivation.marking.slips import find_slip
from autograder.derivation.problems import Invalid, Problem, Undefined, Unknown, Unreadable
from autograder.derivation.reading.chain import Chain, Link
from autograder.derivation.reading.markdown import plain_tag
from autograder.derivation.tree import Node
from autograder.results import Working

_LEFT_UNDONE = {
    "gradient": "a derivative",
    "argmin": "an optimisation",
    "named": "a name in place of a formula",
    "normal": "a density by name",
}


@dataclass(frozen=True)
class StepMark:
    outcome: Literal["right", "follows", "wrong", "unreadable"]
    working: Working
    message: str = ""
    mistake: str | None = None
    hint: str = ""


def mark_step(
    derivation: Derivation, tag: str, equations: Mapping[str, str], rng: np.random.Generator
) -> StepMark:
    """`equations` holds the student's LaTeX by tag, this step's among it."""
    marker = _Marker(derivation, tag, equations, rng)
    try:
        return marker.mark()
    except Unreadable as problem:
        message = f"This could not be read: {problem}. A person will mark it."
        caret = max(0, min(problem.at, len(marker.latex) - 1))
        return StepMark("unreadable", Working(marker.latex, caret=caret), message)


class _Marker:
    def __init__(
        self,
        derivation: Derivation,
        tag: str,
        equations: Mapping[str, str],
        rng: np.random.Generator,
    ) -> None:
        self._derivation, self._equations, self._rng = derivation, equations, rng
        self._goal, self.latex = derivation.goals[tag], equations[plain_tag(tag)]
        self._groups = derivation.points(tag, rng)

    def mark(self) -> StepMark:
        self._answer = read_answer(self.latex, self._goal)
        true = self._target(self._goal.target)
        mark = self._against([true])
        for target, sources in self._follow_targets() if mark.outcome == "wrong" else ():
            with suppress(Unreadable):
                if (followed := self._against([target, true])).outcome == "right":
                    message = (
                        f"This follows rightly from your `{'` and `'.join(sources)}`, so it earns "
                        "its marks. It carries that slip with it."
                    )
                    return StepMark("follows", followed.working, message)
        return mark

    def _target(self, tree: Node) -> Target:
        """At the points where it has a value: a slip may make a matrix singular at some."""
        goal = self._goal
        evaluator = self._derivation.evaluator(goal)
        groups = []
        for group in self._groups:
            with suppress(Undefined):
                evaluator.value(tree, group[0])
                groups.append(group)
        if not groups:
            raise Undefined("has no value")
        return Target(tree, goal.relation, groups, evaluator, goal.notation.unknown)

    def _against(self, targets: Sequence[Target]) -> StepMark:
        """The answer must match the first target, and the links before it may match any."""
        chain = self._answer.chain
        for statement in self._answer.working:
            if wrong := self._check_working(statement, targets[0]):
                return wrong
        unread: Unreadable | None = None
        for at in range(min(1, len(chain) - 1), len(chain)):
            is_last = at == len(chain) - 1
            try:
                trees = self._answer.readings(chain[at], self._goal)
                if not is_last and is_label(trees[0]):
                    continue
                if wrong := self._check_link(at, trees, targets[:1] if is_last else targets):
                    return wrong
            except Unreadable as problem:  # a later link may settle the matter by being wrong
                unread = unread or problem
        if unread:
            raise unread
        return StepMark("right", self._working(chain))

    def _check_link(self, at: int, trees: list[Node], targets: Sequence[Target]) -> StepMark | None:
        chain = self._answer.chain
        is_last = at == len(chain) - 1
        subject = "Your answer" if len(chain) <= 2 else f"Link {at} of {len(chain) - 1}"
        working = self._working(chain, at)
        if is_last and (complaint := self._not_an_answer(trees[0])):
            return StepMark("wrong", working, f"{subject} {complaint}.", "not_an_answer")
        problems: list[Problem] = []
        valid = []
        for tree in trees:
            try:
                if any(target.matches(tree) for target in targets):
                    return None
                valid.append(tree)
            except Problem as problem:
                problems.append(problem)
        if unread := next((p for p in problems if isinstance(p, Unreadable)), None):
            raise unread
        if not valid:
            mistake = problems[0].mistake if isinstance(problems[0], Invalid) else None
            hint = "The shapes do not fit. Write the size under each factor." if mistake else ""
            return StepMark("wrong", working, f"{subject} {problems[0]}.", mistake, hint)
        slip = find_slip(valid[0], self._target(targets[0].tree), self._answer.notation)
        verb = "does not follow from the link before it" if at > 1 else "is not right"
        if len(chain) == 2 and valid[0].is_zero:
            verb += ": what stands left of the first = is only a label"
        return StepMark("wrong", working, f"{subject} {verb}.", *slip)

    def _not_an_answer(self, tree: Node) -> str:
        if forbidden := tree.symbols() & self._goal.forbidden:
            reminder = "; what stands left of the first = is only a label" * (tree.size == 1)
            return f"uses {min(forbidden)}, which this step's answer may not{reminder}"
        if tree.find("constant") and self._goal.relation == "equal":
            return "has an unknown constant, but this step asks for an exact formula"
        undone = tree.find(*_LEFT_UNDONE)
        if undone:
            return f"still holds {_LEFT_UNDONE[undone[0].kind]}; write it out"
        return ""

    def _check_working(self, statement: Chain, target: Target) -> StepMark | None:
        """An equation on the way to the answer must hold, as far as its sides have values."""
        sides = []
        first = 0 if self._goal.notation.unknown else 1
        for at, link in list(enumerate(statement.links))[first:]:
            try:
                trees = self._answer.readings(link, self._goal)
                sides.append((at, [_values(tree, target) for tree in _valid(trees, target)]))
            except Unknown:
                continue
            except Unreadable:
                if at:
                    raise
            except Invalid as problem:
                message = f"A line of your working {problem}."
                return StepMark(
                    "wrong", self._working(statement.links, at), message, problem.mistake
                )
        for (_, lefts), (at, rights) in pairwise(sides):
            loose = statement.links[at].relation == "∝" or self._goal.relation != "equal"
            if not any(_agree(left, right, loose) for left in lefts for right in rights):
                message = "A line of your working does not hold."
                return StepMark("wrong", self._working(statement.links, at), message)
        return None

    def _working(self, links: Sequence[Link], wrong: int | None = None) -> Working:
        return Working(self.latex, [link.source(self.latex) for link in links], wrong)

    def _follow_targets(self) -> Iterator[tuple[Target, list[str]]]:
        """What the step comes to if the student's own earlier answers are taken as given."""
        goals = self._derivation.goals
        for formula in self._goal.follows:
            tags = dict.fromkeys(node.text for node in formula.find("reference"))
            slips = {tag: tree for tag in tags if (tree := self._slip_in(tag))}
            given = {tag: goals[tag].target for tag in tags} | slips
            with suppress(Problem):
                tree = formula.substitute("reference", given)
                if slips:
                    yield self._target(tree), list(slips)

    def _slip_in(self, tag: str) -> Node | None:
        """The student's answer to an earlier step, if it is a real attempt but wrong."""
        goal = self._derivation.goals[tag]
        arrays = {name for name in goal.target.symbols() if goal.notation.shapes[name]}
        with suppress(Problem, KeyError):
            answer: Answer = read_answer(self._equations[plain_tag(tag)], goal)
            groups = self._derivation.points(tag, self._rng)
            true = Target(goal.target, goal.relation, groups, self._derivation.evaluator(goal))
            trees = _valid(answer.readings(answer.chain[-1], goal), true)
            if not any(map(true.matches, trees)) and arrays <= trees[0].symbols():
                return trees[0]
        return None


def _values(tree: Node, target: Target) -> list[list[np.ndarray]]:
    value = target.evaluator.value
    return [[np.array(value(tree, point)) for point in group] for group in target.groups]


def _valid(trees: Sequence[Node], target: Target) -> list[Node]:
    """The readings that have a value. If none has, raises the first one's problem."""
    valid, problems = [], []
    for tree in trees:
        try:
            target.evaluator.value(tree, target.groups[0][0])
            valid.append(tree)
        except Invalid as problem:
            problems.append(problem)
    if not valid:
        raise problems[0]
    return valid


def _agree(left: list[list[np.ndarray]], right: list[list[np.ndarray]], loose: bool) -> bool:
    for a, b in zip(left, right, strict=True):
        if not (np.any(a) and np.any(b)):  # a zero has any shape
            if not np.allclose(np.abs(a).max() + np.abs(b).max(), 0, atol=1e-6):
                return False
        elif np.shape(a) != np.shape(b) or not (
            np.allclose(a, b, 1e-6, 1e-8) or (loose and a[1:] and holds("same_objective", a, b))
        ):
            return False
    return True
