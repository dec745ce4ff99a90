"""Weighs the chains of one cell. The cell is wrong only if nothing in it leaves room for doubt."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from autograder.derivation.errors import FormulaError, UnknownName
from autograder.derivation.marking.equations import have_same_value
from autograder.derivation.marking.findings import UNCONFIRMED, StepFinding
from autograder.derivation.marking.sides import Side
from autograder.derivation.marking.target import Target
from autograder.derivation.reading.markdown import PICTURE
from autograder.derivation.reading.vocabulary import DENIAL

_SECOND_THOUGHTS = re.compile(
    r"\b(wrong|incorrect|mistake|false|unsure|not sure|no idea|maybe|perhaps|up to (a |the )?sign"
    r"|or (\w+ ){0,3}(negative|opposite|reciprocal|inverse|reverse|other way|versa|twice|half))\b",
    re.I,
)
# Words with which any other formula in the cell may be a second answer.
_HEDGES = re.compile(
    r"\b(either|alternativ|depending|(could|may) (also )?be|might|one of|candidate|option|possibl"
    r"|guess|otherwise|whichever|instead(?! of))",
    re.I,
)
# Words with which a multiple of the answer may be the answer.
_RESCALING = re.compile(
    r"factor\b|proportional|divid|multipl|halv|\bhalf|absorb|scal(e|ing)|cancel|convention", re.I
)
_NEGATING = re.compile(r"negat|\bNLL|minus|maximi[sz]|minimi[sz]|penalty|flip", re.I)
_MAXIMISING = re.compile(r"maximi[sz]|negating|flip", re.I)  # an objective is one to minimise
# Words that introduce working. "Using" and "if" may introduce a second answer just as well.
_EXPLAINING = re.compile(r"\b(where|with|let|define|since|because|recall|note)\b", re.I)
_SEVERAL = "may offer more than one answer"


class Decision(NamedTuple):
    """The outcome for a cell, and the finding that it rests on."""

    outcome: Literal["right", "wrong", "person"]
    finding: StepFinding | None = None
    reason: str = ""  # in place of the finding's own
    rests_on_text: bool = False  # the reason lies in text that is in no chain


def decide(findings: Sequence[StepFinding], words: str, target: Target) -> Decision:
    """Pick the cell's answer among the findings, and decide it. `words` is the cell's text."""
    if rights := [each for each in findings if each.kind == "right"]:
        answer = max(reversed(rights), key=_prominence)
        doubt = _retraction(answer, words) or _doubt_of_right(answer, findings, words, target)
        return doubt or Decision("right", answer)
    offers = [each for each in findings if _is_offer(each)]
    if not offers:
        said = [each for each in findings if each.kind != "remark"] or [
            replace(each, kind="unread", at_fault=side)
            for each in findings
            for side in each.sides[1:]
            if side.problem
        ]
        return Decision("person", said[-1] if said else None)
    answer = max(reversed(offers), key=_prominence)
    if answer.kind in ("wrong", "false"):
        doubt = _retraction(answer, words) or _doubt_of_wrong(answer, findings, words, target)
        return doubt or Decision("wrong", answer)
    return Decision("person", answer)


def _is_offer(finding: StepFinding) -> bool:
    is_surely_false = finding.kind == "false" and finding.is_sure
    return is_surely_false or finding.kind in ("wrong", "unsure", "unread")


def _prominence(finding: StepFinding) -> tuple[bool, ...]:
    """Rank a finding as the cell's answer. Of those that tie, the last is the answer."""
    chain, is_claim = finding.chain, finding.kind != "false"
    is_sure_claim = is_claim and finding.is_sure
    return is_sure_claim, not chain.is_mention, not chain.aside, is_claim, bool(chain.tag)


def _label(finding: StepFinding) -> list[tuple[str, str]]:
    return [token[:2] for token in finding.chain.links[0].tokens]


def _retraction(answer: StepFinding, words: str) -> Decision | None:
    if _SECOND_THOUGHTS.search(words) or DENIAL.search(answer.chain.lead):
        return Decision("person", answer, "comes with words that may take it back")
    return None


def _are_rivals(answer: StepFinding, other: StepFinding, distance: int) -> bool:
    if other.chain.rival and (distance == 1 or other.kind == "wrong"):
        return True
    return distance == -1 and answer.chain.rival and other.kind != "remark"


def _reuses_label(answer: StepFinding, other: StepFinding) -> bool:
    """Return whether `other` gives the answer's own label another value."""
    last = other.sides[-1]
    return _label(other) == _label(answer) and last.tree is not None and not last.is_zero


def _is_supposed(finding: StepFinding) -> bool:
    """Return whether the chain is a case that a sentence considers, as in "for λ = 0"."""
    kinds = [token.kind for link in finding.chain.links for token in link.tokens]
    return finding.chain.in_sentence and kinds == ["LETTER", "NUMBER"]


def _competes(answer: StepFinding, other: StepFinding, *, is_later: bool) -> bool:
    """Return whether the student may have meant `other` as the answer."""
    own, chain = answer.chain, other.chain
    is_same = other.is_sure or _label(other) == _label(answer)
    if own.is_mention or (is_same and (is_later or other.kind != "unread")):
        return True
    if other.kind == "unread" and chain.in_sentence:
        return False
    if chain.tag:
        return chain.tag != own.tag
    return is_later and not (own.tag or chain.aside or chain.is_mention)


def _is_second_answer(answer: StepFinding, other: StepFinding, words: str, target: Target) -> bool:
    """Return whether `other` could be a second answer, wherever it stands and whatever its name.

    Unless the words hedge, it is none if something in the cell shows it to be working.
    """
    if not other.is_rival:
        return False
    if _HEDGES.search(words):
        return True
    if other.is_definition:
        return False
    if answer.is_sure and _is_part(other.sides[-1], answer.claimed[0], target):
        return False
    is_aside = other.chain.aside and _EXPLAINING.search(other.chain.lead) and not answer.chain.aside
    if (is_aside or other.chain.is_mention) and not is_near_miss(other):
        return False
    are_both_named = other.sides[0].label and answer.sides[0].label
    return bool(are_both_named) or not _is_excused(other, words, target)


def is_near_miss(finding: StepFinding) -> bool:
    """Return whether a chain ends on a formula that is one slip away from the target."""
    return finding.slip is not None and finding.slip.name not in (None, "missing_term", "shapes")


def _is_part(part: Side, whole: Side, target: Target) -> bool:
    if not (part.tree and whole.tree):
        return False
    return any(have_same_value(n, part.tree, target.groups, target) for n in whole.tree.walk())


def _doubt_of_right(
    answer: StepFinding, findings: Sequence[StepFinding], words: str, target: Target
) -> Decision | None:
    place = findings.index(answer)
    for at, other in enumerate(findings):
        if other.kind == "false" and not _is_supposed(other):
            return Decision("person", other, UNCONFIRMED)
        if other.kind == "unsure":
            return Decision("person", other)
        if _is_second_answer(answer, other, words, target):
            return Decision("person", other, "" if other.kind == "unread" else _SEVERAL)
        if other.kind in ("right", "true", "false"):
            continue
        is_candidate = other.kind != "remark" or _reuses_label(answer, other)
        is_candidate &= at > place or not _is_excused(other, words, target)
        competes = is_candidate and _competes(answer, other, is_later=at > place)
        if competes or _are_rivals(answer, other, at - place):
            return Decision("person", other, "" if other.kind == "unread" else _SEVERAL)
    return None


def _doubt_of_wrong(
    answer: StepFinding, findings: Sequence[StepFinding], words: str, target: Target
) -> Decision | None:
    if PICTURE.search(words):
        return Decision("person", answer, "comes with a picture or a link")
    if _is_excused(answer, words, target):
        return Decision("person", answer, "is off by a factor that its words may explain")
    place = findings.index(answer)
    for at, other in enumerate(findings):
        chain, problem = other.chain, other.at_fault and other.at_fault.problem
        if _are_rivals(answer, other, at - place):
            return Decision("person", other, _SEVERAL)
        if other is answer:
            if unread := next((side for side in other.sides if not side.trees), None):
                return Decision("person", replace(other, kind="unread", at_fault=unread))
        elif other.kind == "unread":
            if not isinstance(problem, UnknownName) or (at > place and not chain.is_mention):
                return Decision("person", other)
        elif other.kind == "unsure" or (other.kind == "false" and chain.aside):
            return Decision("person", other)
        elif chain.is_mention and answer.chain.is_mention and other.kind == "wrong":
            return Decision("person", other, _SEVERAL)
        elif other.kind == "true" and at > place and not (answer.is_sure or answer.chain.tag):
            return Decision("person", other)
    return None


def _is_excused(answer: StepFinding, words: str, target: Target) -> bool:
    """Return whether words explain a factor: "dividing by 2" a half, "the penalty" a sign."""
    if not (tree := answer.offered):
        return False
    with suppress(FormulaError):
        is_multiple = _RESCALING.search(words) and target.is_proportional(tree)
        if is_multiple and not target.goal.notation.solves_for:
            return True
        negated = tree.make("negate", tree)
        excuse = _MAXIMISING if target.relation == "same_objective" else _NEGATING
        return bool(excuse.search(words)) and not answer.is_sure and target.matches(negated)
    return False
