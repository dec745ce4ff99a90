"""Finds what one statement is about: the step's target, a multiple of it, or something else."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

import numpy as np

from autograder.derivation.evaluating.algebra import is_column, is_vector, sized
from autograder.derivation.marking.claims import Claims
from autograder.derivation.marking.findings import UNCONFIRMED, StepFinding
from autograder.derivation.marking.form import unfinished
from autograder.derivation.marking.relations import Target
from autograder.derivation.marking.sides import (
    OPTIMA,
    Side,
    presented,
    read_side,
)
from autograder.derivation.marking.working import first_false, has_value
from autograder.derivation.problems import Problem, Unknown
from autograder.derivation.reading.chain import Chain
from autograder.derivation.reading.notation import Notation
from autograder.derivation.tree import Node


class Examiner:
    def __init__(self, notation: Notation, targets: Sequence[Target]) -> None:
        """The last of the targets is the true one; any before it follows from a slip."""
        self._notation, self._targets, self._claims = notation, targets, Claims(targets)
        self._target, self._goal = targets[0], targets[0].goal

    def finding(self, chain: Chain) -> StepFinding:
        """Judge a statement. One whose reading rests on a guess is never found to be false."""
        found = self._as_read(chain)
        if found.kind in ("wrong", "false") and found.culprit:
            links = chain.links[: found.sides.index(found.culprit) + 1]
            if any(link.is_guessed for link in links):
                return replace(found, kind="unsure", reason=UNCONFIRMED, slip=None)
        return replace(found, is_rival=True) if self._is_rival(found) else found

    def _as_read(self, chain: Chain) -> StepFinding:
        sides = [read_side(link, self._notation, self._goal) for link in chain.links]
        found = StepFinding(chain, sides)
        if self._claims.is_set_to_zero(sides):
            sides = [side for side in sides if not side.is_zero]
        if sides[1:] and self._is_formula(sides[0]) and self._names_target(sides[-1]):
            sides = sides[::-1]
        if sides[1:] and not self._is_formula(sides[0]):
            return self._about(found, sides[0], sides[1:])
        if found.sides[1:]:
            return self._between_formulas(found, sides)
        if chain.is_mention and len(chain.links[0].tokens) == 1:
            return found
        claim = self._claims.judged(found, sides)
        return found if claim.kind == "wrong" and self._is_other_quantity(None, sides) else claim

    def _between_formulas(self, found: StepFinding, sides: Sequence[Side]) -> StepFinding:
        """A statement with no name in it is about the target if one of its sides is the target."""
        if self._claims.any_matches(sides[:1]):
            return self._claims.judged(replace(found, is_sure=True), sides)
        if not self._claims.any_matches(sides[1:]):
            return self._working(found)
        if sides[0].trees[0].kind == "symbol" and not self._notation.unknown:  # its new value
            return self._claims.judged(found, sides[1:])
        return self._beside_answer(found, sides[0])

    def _beside_answer(self, found: StepFinding, subject: Side) -> StepFinding:
        reason = "has the right formula, but its left side may be something else"
        return replace(found, kind="unsure", culprit=subject, reason=reason)

    def _is_formula(self, side: Side) -> bool:
        if side.label or not side.trees:
            return False
        return not (unfinished(side.trees[0], self._targets[-1]) or side.trees[0].undeclared())

    def _names_target(self, side: Side) -> bool:
        if side.label:  # unless the student has defined it
            return bool(side.trees[0].undeclared())
        return not self._is_formula(side) and self._scale(side.trees) is not None

    def _scale(self, trees: Sequence[Node]) -> float | None:
        """How many times the target a label is: -1 for -log p(w)."""
        true = self._targets[-1] if not self._notation.unknown else self._target
        for tree in presented(trees, self._goal):
            with suppress(Problem):
                if true.matches(tree):
                    return 1
                if true.matches(tree.make("negate", tree)):
                    return -1
                if factor := true.factor(tree):
                    return factor
        return None

    def _about(self, found: StepFinding, subject: Side, rest: Sequence[Side]) -> StepFinding:
        """A statement that begins by naming something."""
        has_own_value = has_value(subject, self._target)
        # ∇J has the value that the student's J gives it. J itself may be given anew.
        if subject.label and has_own_value and subject.label.find("gradient", "log"):
            own = self._scale(subject.trees) or 0
            scale = 1 if own == 1 else self._scale([self._filled(subject.label)])
            if scale and math.isclose(own, scale, rel_tol=1e-5):
                return self._claims.judged(replace(found, is_sure=True), rest, scale)
            return self._working(found)
        if subject.label:
            return self._presumed(found, subject, subject.label, rest)
        if not has_own_value:
            is_negated = subject.link.tokens[0].text == "-"
            if not is_negated and self._claims.any_matches(rest):
                return self._claims.judged(found, rest)
            return self._working(found)
        if scale := self._scale(subject.trees):
            return self._claims.judged(replace(found, is_sure=True), rest, scale)
        checked = self._working(found)
        is_doubtful = not checked.is_sure or subject.trees[0].kind == "entry"  # w_1 may be a name
        if checked.kind == "false" and is_doubtful and self._claims.any_matches(rest):
            return self._beside_answer(found, subject)
        return checked

    def _filled(self, label: Node) -> Node:
        """An undeclared name, such as J(w), is taken to be the step's own quantity."""
        (hole,) = label.find("hole")
        meant = self._targets[-1].tree
        if self._goal.relation == "same_objective" and hole.args[0].kind == "log":
            meant = meant.make("negate", meant)  # what is minimised is the negative of a log
        return label.replace(hole, meant)

    def _presumed(
        self, found: StepFinding, subject: Side, label: Node, rest: Sequence[Side]
    ) -> StepFinding:
        subject.tree = subject.problem = None
        whole = self._filled(label)
        scale = 1 if whole is self._targets[-1].tree else self._scale([whole])
        if scale is None:  # an entry of it, say
            if not label.find("entry", "gradient") and self._is_other_quantity(None, rest):
                return self._working(found, rest)
            filled = Side(subject.link, [whole])
            checked = self._working(found, [filled, *rest])
            if checked.culprit is filled:
                checked = replace(checked, culprit=subject)
            return replace(checked, kind="remark") if self._notation.unknown else checked
        claim = self._claims.judged(found, rest, scale)
        if claim.kind != "wrong":
            return claim
        if scale != 1 and self._claims.any_matches(rest):
            return self._beside_answer(found, subject)
        if self._is_other_quantity(label.find("hole")[0].args[0], rest):
            return self._working(found, rest)
        return claim

    def _is_rival(self, found: StepFinding) -> bool:
        """Whether it ends on something other than the target that could be meant as the answer."""
        first, last = found.sides[0], found.sides[-1]
        if found.claimed:
            is_named = len(found.claimed) < len(found.sides)
            is_offer = found.kind == "wrong" or (found.kind == "unread" and is_named)
        else:  # a left side with a value says what the statement is about
            is_entry = any(tree.free_indices() for tree in first.trees[:1])
            is_offer = first.tree is None and last.tree is not None and not is_entry
        return is_offer and self._could_answer(last)

    def _could_answer(self, side: Side) -> bool:
        """Whether it has the target's kind and size, and is not what another step has found."""
        target, tree = self._target, side.tree or next(iter(side.trees), None)
        if not tree:
            return True
        with suppress(Problem):
            if target.factor(tree):
                return True
        with suppress(Problem):
            value = sized(target.evaluator.value(tree, target.groups[0][0]), target.example)
            if np.size(value) != np.size(target.example):
                return False
        goals = list(target.derivation.goals.values())
        earlier = takewhile(lambda goal: goal is not self._goal, goals)
        for goal in [*earlier, *(goal for goal in goals if goal.notation.unknown)]:
            with suppress(Problem):
                if Target(target.derivation, goal, goal.target).matches(tree):
                    return False
        return not self._is_other_quantity(None, [side])

    def _is_other_quantity(self, name: Node | None, sides: Sequence[Side]) -> bool:
        """Such as ŷ, the function whose gradient is asked for, or a density in place of its log."""
        goal, trees = self._goal, sides[-1].trees
        if self._has_unknown(sides) or (name and goal.notation.unknown):
            return True
        if not trees or trees[0].kind in OPTIMA:
            return False
        if name and name.kind != "unknown":
            return bool(name.find("gradient")) and goal.relation != "equal"
        if name and name.text[0] in goal.notation.shapes:
            return True
        if goal.relation != "equal":
            is_density = bool(trees[0].find("exp")) and not trees[0].find("log")
            if is_density or goal.variable not in self._target.derivation.space.reached(trees[0]):
                return True
        return self._is_of_other_kind(trees[0])

    def _is_of_other_kind(self, tree: Node) -> bool:
        """A number or a matrix in place of a column, or the data in place of scalars alone."""
        target, shapes = self._target, self._notation.shapes
        needed = target.derivation.space.reached(target.tree)
        if any(map(shapes.get, tree.symbols())) and not any(map(shapes.get, needed)):
            return True
        with suppress(Problem):
            pair = target.evaluator.value(tree, target.groups[0][0]), target.example
            return any(map(is_column, pair)) and not all(map(is_vector, pair))
        return False

    def _has_unknown(self, sides: Sequence[Side]) -> bool:
        return any(self._notation.unknown in t.symbols() for side in sides for t in side.trees[:1])

    def _working(self, found: StepFinding, sides: Sequence[Side] = ()) -> StepFinding:
        sides = sides or found.sides
        if false := first_false(sides, self._target):
            reason = str(false.problem) if false.problem else "does not hold"
            is_sure = self._has_unknown(sides) or self._claims.is_set_to_zero(sides)
            is_sure &= len(sides) == 2  # a longer one may be two lines that have run together
            return replace(found, kind="false", culprit=false, reason=reason, is_sure=is_sure)
        stopped = (s for s in sides if s.problem and not isinstance(s.problem, Unknown))
        if unread := next(stopped, None):
            return replace(found, kind="unread", culprit=unread)
        if sum(side.tree is not None for side in sides) < 2:
            return found
        return replace(found, kind="true", reason="does not seem to reach what the step asks for")
