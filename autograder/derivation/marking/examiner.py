"""Finds what one chain is about: the step's target, a multiple of it, or something else."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

import numpy as np

from autograder.derivation.errors import FormulaError, UnknownName
from autograder.derivation.evaluating.algebra import is_column, is_vector, size_identity
from autograder.derivation.marking.claims import ClaimChecker
from autograder.derivation.marking.equations import first_false_side, has_value
from autograder.derivation.marking.findings import UNCONFIRMED, StepFinding
from autograder.derivation.marking.form import unfinished_reason
from autograder.derivation.marking.sides import Side, presented_formulas, read_side
from autograder.derivation.marking.target import Target
from autograder.derivation.reading.chain import Chain
from autograder.derivation.reading.notation import Notation
from autograder.derivation.tree import OPTIMA, Node


class Examiner:
    """Turns each chain of a cell into a `StepFinding`: call `examine(chain)`.

    The last of `targets` is the true one; any before it follows from the student's earlier slip.
    """

    def __init__(self, notation: Notation, targets: Sequence[Target]) -> None:
        self._notation, self._targets, self._claims = notation, targets, ClaimChecker(targets)
        self._target, self._goal = targets[0], targets[0].goal

    def examine(self, chain: Chain) -> StepFinding:
        """Judge a chain. One whose reading rests on a guess is never found to be false."""
        found = self._examine(chain)
        if found.kind in ("wrong", "false") and found.at_fault:
            links = chain.links[: found.sides.index(found.at_fault) + 1]
            if any(link.is_guessed for link in links):
                return replace(found, kind="unsure", reason=UNCONFIRMED, slip=None)
        return replace(found, is_rival=True) if self._is_rival(found) else found

    def _examine(self, chain: Chain) -> StepFinding:
        sides = [read_side(link, self._notation, self._goal) for link in chain.links]
        found = StepFinding(chain, sides)
        if self._claims.is_set_to_zero(sides):
            sides = [side for side in sides if not side.is_zero]
        if sides[1:] and self._is_formula(sides[0]) and self._names_target(sides[-1]):
            sides = sides[::-1]
        if sides[1:] and not self._is_formula(sides[0]):
            return self._labelled(found, sides[0], sides[1:])
        if found.sides[1:]:
            return self._unlabelled(found, sides)
        if chain.is_mention and len(chain.links[0].tokens) == 1:
            return found
        claim = self._claims.judge(found, sides)
        return found if claim.kind == "wrong" and self._is_other_quantity(None, sides) else claim

    def _unlabelled(self, found: StepFinding, sides: Sequence[Side]) -> StepFinding:
        """Judge a chain with no label, which is about the target if one of its sides is that."""
        if self._claims.any_matches(sides[:1]):
            return self._claims.judge(replace(found, is_sure=True), sides)
        if not self._claims.any_matches(sides[1:]):
            return self._check_working(found)
        if sides[0].trees[0].kind == "symbol" and not self._notation.solves_for:  # its new value
            return self._claims.judge(found, sides[1:])
        return self._unsure_of_label(found, sides[0])

    def _unsure_of_label(self, found: StepFinding, subject: Side) -> StepFinding:
        reason = "has the right formula, but its left side may be something else"
        return replace(found, kind="unsure", at_fault=subject, reason=reason)

    def _is_formula(self, side: Side) -> bool:
        if side.label or not side.trees:
            return False
        tree = side.trees[0]
        return not (unfinished_reason(tree, self._targets[-1]) or tree.undeclared())

    def _names_target(self, side: Side) -> bool:
        if side.label:  # unless the student has defined it
            return bool(side.trees[0].undeclared())
        return not self._is_formula(side) and self._scale(side.trees) is not None

    def _scale(self, trees: Sequence[Node]) -> float | None:
        """Return how many times the target a label is, as -1 for -log p(w), or else None."""
        true_target = self._targets[-1] if not self._notation.solves_for else self._target
        for tree in presented_formulas(trees, self._goal):
            with suppress(FormulaError):
                if true_target.matches(tree):
                    return 1
                if true_target.matches(tree.make("negate", tree)):
                    return -1
                if factor := true_target.factor(tree):
                    return factor
        return None

    def _labelled(self, found: StepFinding, subject: Side, rest: Sequence[Side]) -> StepFinding:
        """Judge a chain that begins by naming its subject."""
        has_own_value = has_value(subject, self._target)
        # ∇J has the value that the student's J gives it. J itself may be given anew.
        if subject.label and has_own_value and subject.label.find("gradient", "log"):
            own = self._scale(subject.trees) or 0
            scale = 1 if own == 1 else self._scale([self._filled(subject.label)])
            if scale and math.isclose(own, scale, rel_tol=1e-5):
                return self._claims.judge(replace(found, is_sure=True), rest, scale)
            return self._check_working(found)
        if subject.label:
            return self._undeclared_label(found, subject, subject.label, rest)
        if not has_own_value:
            is_negated = subject.link.tokens[0].text == "-"
            if not is_negated and self._claims.any_matches(rest):
                return self._claims.judge(found, rest)
            return self._check_working(found)
        if scale := self._scale(subject.trees):
            return self._claims.judge(replace(found, is_sure=True), rest, scale)
        checked = self._check_working(found)
        is_doubtful = not checked.is_sure or subject.trees[0].kind == "entry"  # w_1 may be a name
        if checked.kind == "false" and is_doubtful and self._claims.any_matches(rest):
            return self._unsure_of_label(found, subject)
        return checked

    def _filled(self, label: Node) -> Node:
        """Put the target in a label's hole: a name such as J(w) is taken to mean the target."""
        (hole,) = label.find("hole")
        meant = self._targets[-1].tree
        if self._goal.relation == "same_objective" and hole.args[0].kind == "log":
            meant = meant.make("negate", meant)  # what is minimised is the negative of a log
        return label.replace(hole, meant)

    def _undeclared_label(
        self, found: StepFinding, subject: Side, label: Node, rest: Sequence[Side]
    ) -> StepFinding:
        subject.tree = subject.problem = None
        whole = self._filled(label)
        scale = 1 if whole is self._targets[-1].tree else self._scale([whole])
        if scale is None:  # an entry of it, say
            if not label.find("entry", "gradient") and self._is_other_quantity(None, rest):
                return self._check_working(found, rest)
            filled = Side(subject.link, [whole])
            checked = self._check_working(found, [filled, *rest])
            if checked.at_fault is filled:
                checked = replace(checked, at_fault=subject)
            return replace(checked, kind="remark") if self._notation.solves_for else checked
        claim = self._claims.judge(found, rest, scale)
        if claim.kind != "wrong":
            return claim
        if scale != 1 and self._claims.any_matches(rest):
            return self._unsure_of_label(found, subject)
        if self._is_other_quantity(label.find("hole")[0].args[0], rest):
            return self._check_working(found, rest)
        return claim

    def _is_rival(self, found: StepFinding) -> bool:
        """Return whether the chain ends on a formula, not the target, that may be an answer."""
        first, last = found.sides[0], found.sides[-1]
        if found.claimed:
            is_named = len(found.claimed) < len(found.sides)
            is_offer = found.kind == "wrong" or (found.kind == "unread" and is_named)
        else:  # a left side with a value says what the statement is about
            is_entry = any(tree.free_indices() for tree in first.trees[:1])
            is_offer = first.tree is None and last.tree is not None and not is_entry
        return is_offer and self._could_answer(last)

    def _could_answer(self, side: Side) -> bool:
        """Return whether a side has the target's kind and size, and is no other step's result."""
        target, tree = self._target, side.tree or next(iter(side.trees), None)
        if not tree:
            return True
        with suppress(FormulaError):
            if target.factor(tree):
                return True
        with suppress(FormulaError):
            value = size_identity(target.evaluator.value(tree, target.groups[0][0]), target.example)
            if np.size(value) != np.size(target.example):
                return False
        goals = list(target.derivation.goals.values())
        earlier = takewhile(lambda goal: goal is not self._goal, goals)
        for goal in [*earlier, *(goal for goal in goals if goal.notation.solves_for)]:
            with suppress(FormulaError):
                if Target(target.derivation, goal, goal.target).matches(tree):
                    return False
        return not self._is_other_quantity(None, [side])

    def _is_other_quantity(self, name: Node | None, sides: Sequence[Side]) -> bool:
        """Detect another subject: ŷ, the function and not its gradient, a density for its log."""
        goal, trees = self._goal, sides[-1].trees
        if self._has_solved_symbol(sides) or (name and goal.notation.solves_for):
            return True
        if not trees or trees[0].kind in OPTIMA:
            return False
        if name and name.kind != "unknown":
            return bool(name.find("gradient")) and goal.relation != "equal"
        if name and name.text[0] in goal.notation.shapes:
            return True
        if goal.relation != "equal":
            is_density = bool(trees[0].find("exp")) and not trees[0].find("log")
            if is_density or goal.variable not in self._target.space.dependencies(trees[0]):
                return True
        return self._is_of_other_kind(trees[0])

    def _is_of_other_kind(self, tree: Node) -> bool:
        """Detect a number or a matrix in place of a column, or data in place of scalars alone."""
        target, shapes = self._target, self._notation.shapes
        needed = target.space.dependencies(target.tree)
        if any(map(shapes.get, tree.symbols())) and not any(map(shapes.get, needed)):
            return True
        with suppress(FormulaError):
            pair = target.evaluator.value(tree, target.groups[0][0]), target.example
            return any(map(is_column, pair)) and not all(map(is_vector, pair))
        return False

    def _has_solved_symbol(self, sides: Sequence[Side]) -> bool:
        symbol = self._notation.solves_for
        return any(side.trees and symbol in side.trees[0].symbols() for side in sides)

    def _check_working(self, found: StepFinding, sides: Sequence[Side] = ()) -> StepFinding:
        sides = sides or found.sides
        if false := first_false_side(sides, self._target):
            reason = str(false.problem) if false.problem else "does not hold"
            is_sure = self._has_solved_symbol(sides) or self._claims.is_set_to_zero(sides)
            is_sure &= len(sides) == 2  # a longer one may be two lines that have run together
            return replace(found, kind="false", at_fault=false, reason=reason, is_sure=is_sure)
        stopped = (s for s in sides if s.problem and not isinstance(s.problem, UnknownName))
        if unread := next(stopped, None):
            return replace(found, kind="unread", at_fault=unread)
        if sum(side.tree is not None for side in sides) < 2:
            return found
        return replace(found, kind="true", reason="does not seem to reach what the step asks for")
