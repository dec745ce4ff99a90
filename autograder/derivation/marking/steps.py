"""Marks one step as a teaching assistant would."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from autograder.derivation.declaration import Derivation
from autograder.derivation.errors import FormulaError, Unreadable
from autograder.derivation.marking.decision import Decision, decide
from autograder.derivation.marking.display import as_typed, with_readings
from autograder.derivation.marking.examiner import Examiner
from autograder.derivation.marking.findings import UNCONFIRMED, StepFinding
from autograder.derivation.marking.group_key import answer_group_key
from autograder.derivation.marking.hedges import hedged
from autograder.derivation.marking.restatements import printed_formulas, restates
from autograder.derivation.marking.target import Target
from autograder.derivation.reading.chain import Chain, read_chains
from autograder.derivation.reading.definitions import read_definitions
from autograder.derivation.reading.lexer import Macros
from autograder.derivation.reading.markdown import PICTURE, normalise_tag, visible_text
from autograder.derivation.tree import Node
from autograder.results import Working

_REFERRAL = "A person will mark it."


@dataclass(frozen=True)
class StepMark:
    outcome: Literal["right", "follows", "wrong", "person"]
    working: Working
    message: str = ""
    mistake: str | None = None
    hint: str = ""


def mark_step(
    derivation: Derivation,
    tag: str,
    cells: Mapping[str, str],
    macros: Macros | None = None,
    question: tuple[str, ...] = (),
) -> StepMark:
    """Mark the step `tag`.

    `cells` holds the Markdown that answers each step, by tag, this step's among it. `question` is
    the handout's Markdown before the step, from which no answer may just be copied.
    """
    printed = printed_formulas(derivation, tag, question)
    try:
        return _mark(_Answer(derivation, tag, cells, macros or {}, printed))
    except Unreadable as problem:
        return StepMark("person", as_typed(cells[tag], problem.at), _unread_message(problem))


class _Answer:
    """A step's cell, parsed once so that it can be judged against several targets."""

    def __init__(
        self,
        derivation: Derivation,
        tag: str,
        cells: Mapping[str, str],
        macros: Macros,
        printed: Sequence[Node] = (),
    ) -> None:
        self._printed = printed
        self._derivation, self._cells, self._macros = derivation, cells, macros
        self.cell, goal = cells[tag], derivation.goals[tag]
        self.true_target = Target(derivation, goal, goal.target)
        chains = read_chains(self.cell, macros)
        forbidden = goal.forbidden - {goal.notation.solves_for}
        replaceable = forbidden & derivation.space.defined.keys()
        self._notation, self._definitions = read_definitions(chains, goal.notation, replaceable)
        others = set(map(normalise_tag, derivation.steps)) - {normalise_tag(tag)}
        self._chains, start, end = _own_chains(chains, normalise_tag(tag), others)
        self._is_misplaced = all(chain.tag and chain.tag.text in others for chain in self._chains)
        self._words = " " * start + visible_text(self.cell[start:end])  # at the cell's offsets

    def judge(self, *targets: Target) -> tuple[list[StepFinding], Decision]:
        examiner = Examiner(self._notation, [*targets, self.true_target])
        findings = list(map(examiner.examine, self._chains))
        self.true_target.evaluator.check_budget()  # past it, a true line may have seemed false
        for at, finding in enumerate(findings):
            chain = finding.chain
            is_offered = finding.kind in ("right", "true") or (chain.tag and not chain.aside)
            if chain in self._definitions and not is_offered:
                findings[at] = replace(finding, kind="remark", is_definition=True)
        decision = decide(findings, self._words, [*targets, self.true_target][0])
        if decision.outcome == "wrong" and self._is_misplaced:
            decision = Decision("person", decision.finding, "has the tag of another step")
        if decision.outcome == "right" and restates(findings, self._printed, self.true_target):
            decision = Decision("person", decision.finding, "seems only to restate the question")
        if decision.outcome == "right" and decision.finding:
            decision = hedged(decision.finding, findings, self._words, examiner) or decision
        return findings, decision

    def display(self, findings: Sequence[StepFinding], decision: Decision) -> Working:
        value = answer_group_key(findings, decision, self._words, self.true_target)
        return with_readings(self.cell, findings, decision, value)

    def earlier_slip(self, tag: str) -> tuple[Node | None, bool]:
        """Return an earlier step's slip if it is a real attempt, and whether it was understood."""
        if tag not in self._cells:
            return None, True
        try:
            answer = _Answer(self._derivation, tag, self._cells, self._macros)
            _, (outcome, finding, *_) = answer.judge()
        except Unreadable:
            return None, False
        goal = answer.true_target.goal
        arrays = {name for name in goal.target.symbols() if goal.notation.shapes[name]}
        slip = finding.offered if finding and outcome != "right" else None
        is_plain = finding.kind == "true" if finding else not PICTURE.search(answer.cell)
        is_understood = outcome != "person" or bool(slip) or is_plain
        return slip if slip and arrays <= slip.symbols() else None, is_understood


def _own_chains(
    chains: Sequence[Chain], tag: str, others: set[str]
) -> tuple[list[Chain], int, int | None]:
    """Return this step's chains and their span of text, in a cell that may hold other steps."""
    names = [chain.tag.text if chain.tag else "" for chain in chains]
    if tag not in names:
        own = [chain for chain, name in zip(chains, names, strict=True) if name not in others]
        return own if any(not chain.is_mention for chain in own) else list(chains), 0, None
    start, end = names.index(tag), len(names) - names[::-1].index(tag)
    start = max((at + 1 for at in range(start) if names[at] in others), default=0)
    if others.isdisjoint(names[end:]):
        end = len(names)
    while end < len(names) and chains[end].aside and not names[end]:
        end += 1
    own = [chains[at] for at in range(start, end) if names[at] not in others]
    first = chains[start - 1].links[-1].end if start else 0
    return own, first, own[-1].links[-1].end if end < len(names) else None


def _mark(answer: _Answer) -> StepMark:
    findings, decision = answer.judge()
    has_slip = any(each.kind in ("wrong", "false", "unsure") for each in findings)
    if decision.outcome != "right" and has_slip:
        formulas = answer.true_target.goal.follows
        tags = dict.fromkeys(node.text for tree in formulas for node in tree.find("reference"))
        earlier = {tag: answer.earlier_slip(tag) for tag in tags}
        slips = {tag: slip for tag, (slip, _) in earlier.items() if slip}
        for target, sources in _follow_through_targets(answer.true_target, slips):
            if (followed := answer.judge(target))[1].outcome == "right":
                message = (
                    f"This follows rightly from your `{'` and `'.join(sources)}`, so it earns "
                    "its marks. It carries that slip with it."
                )
                return StepMark("follows", answer.display(*followed), message)
            if followed[1].rests_on_text:  # it follows, but it is hedged
                message = _referral_message(answer.cell, followed[1])
                return StepMark("person", answer.display(*followed), message)
        unclear = next((tag for tag, (_, is_clear) in earlier.items() if not is_clear), None)
        has_formula = decision.finding and decision.finding.offered
        if unclear and decision.outcome == "wrong" and has_formula:
            reason = f"may follow from your `{unclear}`, which could not be decided"
            decision = Decision("person", decision.finding, reason)
    shown = answer.display(findings, decision)
    if decision.outcome == "right":
        return StepMark("right", shown)
    if decision.outcome == "person" or not decision.finding:
        return StepMark("person", shown, _referral_message(answer.cell, decision))
    return StepMark("wrong", shown, _wrong_message(decision.finding), *decision.finding.slip or ())


def _follow_through_targets(
    target: Target, slips: Mapping[str, Node]
) -> Iterator[tuple[Target, list[str]]]:
    """Yield each target that the student's earlier slips lead to, with those steps' tags."""
    given = {tag: goal.target for tag, goal in target.derivation.goals.items()} | dict(slips)
    for formula in target.goal.follows:
        sources = dict.fromkeys(n.text for n in formula.find("reference") if n.text in slips)
        if sources:
            with suppress(FormulaError):
                yield target.with_tree(formula.substitute("reference", given)), list(sources)


def _unread_message(problem: FormulaError) -> str:
    return f"This could not be read: {problem}. {_REFERRAL}"


def _referral_message(cell: str, decision: Decision) -> str:
    finding = decision.finding
    if not finding:
        if PICTURE.search(cell):
            return f"This holds a picture or a link. {_REFERRAL}"
        return f"No answer was found here. {_REFERRAL}"
    if not decision.reason and finding.kind == "unread" and finding.at_fault:
        return _unread_message(finding.at_fault.problem or FormulaError("it is not understood"))
    reason = decision.reason or (UNCONFIRMED if finding.kind == "false" else finding.reason)
    return f"This {reason}. {_REFERRAL}"


def _wrong_message(finding: StepFinding) -> str:
    at = finding.sides.index(finding.at_fault) if finding.at_fault in finding.sides else 0
    if finding.kind == "false":
        return f"This equation {finding.reason}."
    if len(finding.sides) <= 2 or not at:
        return f"Your answer {finding.reason}."
    is_new = at > 1 and not finding.sides[at].problem and finding.sides[at - 1].is_confirmed
    verb = "does not follow from the link before it" if is_new else finding.reason
    return f"Link {at} of {len(finding.sides) - 1} {verb}."
