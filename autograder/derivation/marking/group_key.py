"""Computes a digest of what a cell states, so that answers that say the same are marked once."""

import hashlib
import re
from collections.abc import Iterator, Sequence

import numpy as np

from autograder.derivation.errors import FormulaError, Unreadable
from autograder.derivation.evaluating.algebra import Identity, Value
from autograder.derivation.marking.decision import Decision
from autograder.derivation.marking.equations import values_at
from autograder.derivation.marking.findings import StepFinding
from autograder.derivation.marking.sides import UNEVALUATED, Side
from autograder.derivation.marking.target import Target
from autograder.derivation.reading.markdown import PICTURE
from autograder.derivation.reading.printing import quote

_WORD = re.compile(r"(?<![\\A-Za-z])(?:[A-Z]?[a-z]{2,}|[A-Z]{3,})|[^\x00-\x7f]+|[?!]")


def answer_group_key(
    findings: Sequence[StepFinding], decision: Decision, words: str, target: Target
) -> str:
    """Return a digest that like answers share, or "" unless the whole cell was understood.

    A right answer is known by its last link, and a wrong one by its chain. Where a person must
    decide, any line or word may be what decides it.
    """
    answer = decision.finding
    stated = [each for each in findings if each is answer or not each.chain.is_mention]
    sides = [side for finding in stated for side in finding.sides]
    if not answer or decision.rests_on_text or PICTURE.search(words) or any(map(_is_unread, sides)):
        return ""
    try:
        if decision.outcome == "right":
            parts = [_value(answer.claimed[-1], answer.scale, target)]
        elif decision.outcome == "wrong":
            parts = list(_chain_parts(answer, target))
        elif target.goal.shows or any(map(_is_undone, (s for f in stated for s in f.sides[1:]))):
            return ""  # how far it has got lies in its form, which values do not show
        elif not all(side.trees for finding in findings for side in finding.sides):
            return ""
        else:
            parts = _WORD.findall(quote(words, 0, len(words)))
            for finding in findings:
                parts += [finding.kind, *_chain_parts(finding, target)]
    except FormulaError:
        return ""
    return hashlib.sha256(ascii([decision.outcome, parts]).encode()).hexdigest()[:16]


def _is_unread(side: Side) -> bool:
    return isinstance(side.problem, Unreadable) and not side.is_only_named


def _is_undone(side: Side) -> bool:
    return any(tree.find(*UNEVALUATED) for tree in side.trees[:1])


def _chain_parts(finding: StepFinding, target: Target) -> Iterator[str]:
    """Yield the texts that identify a chain. A link that only rearranges the last adds none."""
    sides, before = finding.claimed or finding.sides, ""
    for side in sides:
        if finding.kind == "remark" or side.is_only_named:
            yield " ".join(token.text for token in side.link.tokens)
        elif (value := _value(side, finding.scale, target)) != before or not finding.claimed:
            yield ("∝" if side.link.relation == "∝" else "") + (before := value)
    yield from sorted(target.goal.forbidden & {s for t in sides[-1].trees[:1] for s in t.symbols()})


def _value(side: Side, scale: float, target: Target) -> str:
    """Return a side's values to six digits, at points where the solved-for symbol is free."""
    points = [group[:1] for group in target.goal.groups]
    values = values_at(side.tree or side.trees[0], points, target)
    return " ".join(_rounded(value, scale) for (value,) in values)


def _rounded(value: Value, scale: float) -> str:
    if isinstance(value, Identity):
        return f"{_rounded(value.scale, scale)}I"
    entries = [entry / scale for entry in np.ravel(value).tolist()]
    if (largest := max(map(abs, entries))) < 1e-9:
        return "0"
    return f"{np.shape(value)}{largest:.5e}{[round(1e6 * entry / largest) for entry in entries]}"
