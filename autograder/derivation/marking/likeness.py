"""A digest of what a cell states, by which answers that say the same are marked once."""

import hashlib
import re
from collections.abc import Iterator, Sequence

import numpy as np

from autograder.derivation.evaluating.algebra import Identity, Value
from autograder.derivation.marking.findings import StepFinding
from autograder.derivation.marking.relations import Target
from autograder.derivation.marking.sides import LEFT_UNDONE, Side
from autograder.derivation.marking.verdicts import Decision
from autograder.derivation.marking.working import values_at
from autograder.derivation.problems import Problem, Unreadable
from autograder.derivation.reading.markdown import PICTURE
from autograder.derivation.reading.printing import quote

_WORD = re.compile(r"(?<![\\A-Za-z])(?:[A-Z]?[a-z]{2,}|[A-Z]{3,})|[^\x00-\x7f]+|[?!]")


def likeness(findings: Sequence[StepFinding], decision: Decision, words: str, true: Target) -> str:
    """Nothing, unless the whole cell was understood.

    A right answer is known by its last link, and a wrong one by its chain. Where a person must
    decide, any line or word may be what decides it.
    """
    answer = decision.finding
    stated = [each for each in findings if each is answer or not each.chain.is_mention]
    sides = [side for finding in stated for side in finding.sides]
    if not answer or PICTURE.search(words) or any(map(_is_unread, sides)):
        return ""
    try:
        if decision.outcome == "right":
            parts = [_value(answer.claimed[-1], answer.scale, true)]
        elif decision.outcome == "wrong":
            parts = list(_statement(answer, true))
        elif true.goal.shows or any(map(_is_undone, (s for f in stated for s in f.sides[1:]))):
            return ""  # how far it has got lies in its form, which values do not show
        elif not all(side.trees for finding in findings for side in finding.sides):
            return ""
        else:
            parts = _WORD.findall(quote(words, 0, len(words)))
            for finding in findings:
                parts += [finding.kind, *_statement(finding, true)]
    except Problem:
        return ""
    return hashlib.sha256(ascii([decision.outcome, parts]).encode()).hexdigest()[:16]


def _is_unread(side: Side) -> bool:
    return isinstance(side.problem, Unreadable) and not side.is_only_named


def _is_undone(side: Side) -> bool:
    return any(tree.find(*LEFT_UNDONE) for tree in side.trees[:1])


def _statement(finding: StepFinding, true: Target) -> Iterator[str]:
    """A link that only rearranges the one before it adds nothing."""
    sides, before = finding.claimed or finding.sides, ""
    for side in sides:
        if finding.kind == "remark" or side.is_only_named:
            yield " ".join(token.text for token in side.link.tokens)
        elif (value := _value(side, finding.scale, true)) != before or not finding.claimed:
            yield ("∝" if side.link.relation == "∝" else "") + (before := value)
    yield from sorted(true.goal.forbidden & {s for t in sides[-1].trees[:1] for s in t.symbols()})


def _value(side: Side, scale: float, true: Target) -> str:
    """To six digits, at points where the step's unknown is free."""
    points = [group[:1] for group in true.goal.groups]
    values = values_at(side.tree or side.trees[0], points, true)
    return " ".join(_rounded(value, scale) for (value,) in values)


def _rounded(value: Value, scale: float) -> str:
    if isinstance(value, Identity):
        return f"{_rounded(value.scale, scale)}I"
    entries = [entry / scale for entry in np.ravel(value).tolist()]
    if (largest := max(map(abs, entries))) < 1e-9:
        return "0"
    return f"{np.shape(value)}{largest:.5e}{[round(1e6 * entry / largest) for entry in entries]}"
