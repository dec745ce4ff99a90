"""Judges a chain whose links are each said to be the target, or a multiple of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from autograder.derivation.errors import FormulaError, Invalid, Unreadable
from autograder.derivation.marking.findings import Slip, StepFinding
from autograder.derivation.marking.form import shows_required, unfinished_reason
from autograder.derivation.marking.sides import Side, presented_formulas, without_constants
from autograder.derivation.marking.slips import find_slip
from autograder.derivation.marking.target import Target
from autograder.derivation.tree import OPTIMA, Node

_State = Literal["matches", "true", "false", "unread", "name"]


class ClaimChecker:
    """Checks sides that are said to equal the target, for `Examiner`, which calls `judge`.

    An answer must match the first of `targets`, and other links may match any.
    """

    def __init__(self, targets: Sequence[Target]) -> None:
        self._targets, self._target, self._goal = targets, targets[0], targets[0].goal

    @cached_property
    def _slip_target(self) -> Target:
        """Copy the target with its own budget, so that a long slip search spoils nothing else."""
        return Target(self._target.derivation, self._goal, self._target.tree)

    def is_set_to_zero(self, sides: Sequence[Side]) -> bool:
        """Return whether the chain sets the target to zero, as a gradient's next step does."""
        goal, zeros = self._goal, sum(side.is_zero for side in sides)
        is_open = goal.relation == "equal" and not (goal.notation.solves_for or goal.shows)
        return is_open and 0 < zeros < len(sides) and bool(np.any(self._target.example))

    def any_matches(self, sides: Sequence[Side]) -> bool:
        return any(self._state(side, 1) == "matches" and self._is_answer(side) for side in sides)

    def _is_answer(self, side: Side) -> bool:
        return side.tree is not None and not unfinished_reason(side.tree, self._target)

    def _state(self, side: Side, scale: float, *, is_loose: bool = False) -> _State:
        """Classify a side, and store in it the reading that counted, or else the problem."""
        problems = [side.problem] if side.problem and not side.trees else []
        valid = []
        readings = presented_formulas(side.trees, self._goal)
        if readings[1:]:
            readings.sort(key=lambda tree: bool(unfinished_reason(tree, self._target)))
        for tree in readings:
            try:
                shown, matched = self._compare(tree, scale)
            except FormulaError as problem:
                problems.append(problem)
                continue
            side.tree, side.problem = shown, None
            if matched:
                return "matches" if matched is self._target else "true"
            valid.append(shown)
        unread = next((each for each in problems if isinstance(each, Unreadable)), None)
        side.tree = valid[0] if valid else None
        side.problem = unread or (None if valid else problems[0])
        if unread:
            return "name" if side.is_name else "unread"
        signs = [scale]
        if side.trees[0].kind in OPTIMA and self._goal.relation != "same_objective":
            is_loose, signs = not self._goal.notation.solves_for, [1, -1]
        if not is_loose:
            return "false"
        for tree in valid:
            with suppress(FormulaError):
                if any(self._target.is_proportional(_scaled(tree, sign)) for sign in signs):
                    return "true"
        return "false"

    def _compare(self, tree: Node, scale: float) -> tuple[Node, Target | None]:
        """Return the tree, less constant terms that have no value, and the target it matches."""
        try:
            matched = next((t for t in self._targets if t.matches(_scaled(tree, scale))), None)
            if matched:
                return tree, matched
            for group in self._target.groups:
                with suppress(Invalid):  # at other sizes it may turn out to be unreadable
                    self._target.evaluator.value(tree, group[0])
            return tree, None
        except FormulaError:
            if self._goal.relation == "equal":
                raise
            rest, dropped = without_constants(tree, self._goal.variable, self._target.space)
            if not dropped:
                raise
            rest, matched = self._compare(rest, scale)
            if not (matched or all(term.size <= 2 or term.find("log") for term in dropped)):
                raise
            return rest.make("add", rest, tree.make("constant")), matched

    def judge(self, found: StepFinding, sides: Sequence[Side], scale: float = 1) -> StepFinding:
        """Return `found` completed for sides that are each said to be `scale` times the target."""
        states: dict[Side, _State] = {}
        for side in sides:
            before = found.sides[: found.sides.index(side) + 1]
            is_loose = any(each.link.relation == "∝" for each in before)
            if self.is_set_to_zero(found.sides):  # after which it may be divided through
                is_loose |= "matches" in states.values() or any(each.is_zero for each in before)
            states[side] = self._state(side, scale, is_loose=is_loose)
            side.is_confirmed = states[side] in ("matches", "true")
        sides = [side for side in sides if states[side] != "name"]
        if not sides:
            return found
        answers = [side for side in sides if states[side] == "matches" and self._is_answer(side)]
        end = sides.index(answers[-1]) if answers else len(sides) - 1
        if answers:  # after the answer, words for its parts only describe it
            described = [s for s in sides[end:] if states[s] == "unread" and s.has_words]
            sides = [side for side in sides if side not in described]
        found = replace(found, claimed=sides, scale=scale)
        if unread := [side for side in sides[end:] if states[side] == "unread"]:
            return replace(found, kind="unread", at_fault=unread[0])
        if false := [side for side in sides if states[side] == "false"]:
            return self._refute(found, false, sides[end:], scale)
        if not answers:
            reason = unfinished_reason(sides[-1].tree, self._target) if sides[-1].tree else ""
            reason = f"is true, but {reason}" if reason else "leaves a factor open"
            return replace(found, kind="true", at_fault=sides[-1], reason=reason)
        return self._accept(found, answers[-1], sides, scale)

    def _refute(
        self, found: StepFinding, false: Sequence[Side], last: Sequence[Side], scale: float
    ) -> StepFinding:
        """Blame a false link. Before the last link, one counts only if its slip can be named."""
        final = last[-1].tree if last[-1] in false else None
        found = replace(found, offered=final and _scaled(final, scale))
        for side in false:
            slip = None
            if side.tree:
                others = [each.tree for each in found.sides if each.tree and each is not side]
                working = others if side in last else None
                slip = find_slip(_scaled(side.tree, scale), self._slip_target, working)
            name = slip.name if slip else None
            by_name = any(tree.find("named", "normal") for tree in side.trees[:1])
            if name == "sign" or ((name or side in last) and not by_name):
                if isinstance(side.problem, Invalid) and side.problem.mistake:
                    hint = "The shapes do not fit. Write the size under each factor."
                    slip = Slip(side.problem.mistake, hint)
                reason = str(side.problem or "is not right")
                return replace(found, kind="wrong", at_fault=side, reason=reason, slip=slip)
        reason = "has a link that does not seem to equal the others"
        return replace(found, kind="unsure", at_fault=false[0], reason=reason)

    def _accept(
        self, found: StepFinding, answer: Side, sides: Sequence[Side], scale: float
    ) -> StepFinding:
        trees = [side.tree for side in found.sides if side.tree]
        if self._goal.shows and (unread := next((side for side in sides if side.problem), None)):
            return replace(found, kind="unread", at_fault=unread)  # in a proof, every link counts
        if not shows_required(trees, self._target):
            reason = "is true, but does not seem to show all that the step asks for"
            return replace(found, kind="true", at_fault=answer, reason=reason)
        if answer.tree and (name := self._target.assumed_positive(_scaled(answer.tree, scale))):
            reason = f"is right only if {name} is positive"
            return replace(found, kind="unsure", at_fault=answer, reason=reason)
        return replace(found, kind="right", claimed=[answer])


def _scaled(tree: Node, scale: float) -> Node:
    return tree if scale == 1 else tree.make("divide", tree, tree.make("number", text=repr(scale)))
