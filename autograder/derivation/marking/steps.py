"""Marks one step as a teaching assistant would."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from autograder.derivation.declaration import Derivation
from autograder.derivation.marking.findings import UNCONFIRMED, StepFinding
from autograder.derivation.marking.form import printed_formulas, restates
from autograder.derivation.marking.likeness import likeness
from autograder.derivation.marking.relations import Target
from autograder.derivation.marking.showing import as_typed, working
from autograder.derivation.marking.statements import Examiner
from autograder.derivation.marking.verdicts import Decision, decide
from autograder.derivation.problems import Problem, Unreadable
from autograder.derivation.reading.chain import Chain, statements
from autograder.derivation.reading.definitions import with_definitions
from autograder.derivation.reading.markdown import PICTURE, plain_tag, visible
from autograder.derivation.reading.pieces import Macros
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
        return StepMark("person", as_typed(cells[tag], problem.at), _unread(problem))


class _Answer:
    """A step's cell, read."""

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
        self.true = Target(derivation, goal, goal.target)
        chains = statements(self.cell, macros)
        replaceable = (goal.forbidden & derivation.space.defined.keys()) - {goal.notation.unknown}
        self._notation, self._definitions = with_definitions(chains, goal.notation, replaceable)
        others = set(map(plain_tag, derivation.steps)) - {plain_tag(tag)}
        self._chains, start, end = _own(chains, plain_tag(tag), others)
        self._is_misplaced = all(chain.tag and chain.tag.text in others for chain in self._chains)
        self._words = visible(self.cell[start:end])

    def judged(self, *targets: Target) -> tuple[list[StepFinding], Decision]:
        examiner = Examiner(self._notation, [*targets, self.true])
        findings = list(map(examiner.finding, self._chains))
        self.true.evaluator.check_allowance()  # past it, a true line may have seemed false
        for at, finding in enumerate(findings):
            chain = finding.chain
            is_offered = finding.kind in ("right", "true") or (chain.tag and not chain.aside)
            if chain in self._definitions and not is_offered:
                findings[at] = replace(finding, kind="remark", is_definition=True)
        decision = decide(findings, self._words, [*targets, self.true][0])
        if decision.outcome == "wrong" and self._is_misplaced:
            decision = Decision("person", decision.finding, "has the tag of another step")
        if decision.outcome == "right" and restates(findings, self._printed, self.true):
            decision = Decision("person", decision.finding, "seems only to restate the question")
        return findings, decision

    def shown(self, findings: Sequence[StepFinding], decision: Decision) -> Working:
        value = likeness(findings, decision, self._words, self.true)
        return working(self.cell, findings, decision, value)

    def earlier(self, tag: str) -> tuple[Node | None, bool]:
        """The slip in an earlier step, if it is a real attempt; and whether it was understood."""
        if tag not in self._cells:
            return None, True
        try:
            answer = _Answer(self._derivation, tag, self._cells, self._macros)
            _, (outcome, finding, _) = answer.judged()
        except Unreadable:
            return None, False
        goal = answer.true.goal
        arrays = {name for name in goal.target.symbols() if goal.notation.shapes[name]}
        slip = finding.offered if finding and outcome != "right" else None
        is_plain = finding.kind == "true" if finding else not PICTURE.search(answer.cell)
        is_understood = outcome != "person" or bool(slip) or is_plain
        return slip if slip and arrays <= slip.symbols() else None, is_understood


def _own(
    chains: Sequence[Chain], tag: str, others: set[str]
) -> tuple[list[Chain], int, int | None]:
    """Of a cell that holds other steps too, this one's statements and where they lie."""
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
    findings, decision = answer.judged()
    has_slip = any(each.kind in ("wrong", "false", "unsure") for each in findings)
    if decision.outcome != "right" and has_slip:
        formulas = answer.true.goal.follows
        tags = dict.fromkeys(node.text for tree in formulas for node in tree.find("reference"))
        earlier = {tag: answer.earlier(tag) for tag in tags}
        slips = {tag: slip for tag, (slip, _) in earlier.items() if slip}
        for target, sources in _follow_targets(answer.true, slips):
            if (followed := answer.judged(target))[1].outcome == "right":
                message = (
                    f"This follows rightly from your `{'` and `'.join(sources)}`, so it earns "
                    "its marks. It carries that slip with it."
                )
                return StepMark("follows", answer.shown(*followed), message)
        unclear = next((tag for tag, (_, is_clear) in earlier.items() if not is_clear), None)
        if (
            unclear
            and decision.outcome == "wrong"
            and decision.finding
            and decision.finding.offered
        ):
            reason = f"may follow from your `{unclear}`, which could not be decided"
            decision = Decision("person", decision.finding, reason)
    shown = answer.shown(findings, decision)
    if decision.outcome == "right":
        return StepMark("right", shown)
    if decision.outcome == "person" or not decision.finding:
        return StepMark("person", shown, _referral(answer.cell, decision))
    return StepMark("wrong", shown, _refusal(decision.finding), *decision.finding.slip or ())


def _follow_targets(true: Target, slips: Mapping[str, Node]) -> Iterator[tuple[Target, list[str]]]:
    """What the step comes to if the student's own earlier answers are taken as given."""
    given = {tag: goal.target for tag, goal in true.derivation.goals.items()} | dict(slips)
    for formula in true.goal.follows:
        sources = dict.fromkeys(n.text for n in formula.find("reference") if n.text in slips)
        with suppress(Problem):
            if sources:
                yield true.of(formula.substitute("reference", given)), list(sources)


def _unread(problem: Problem) -> str:
    return f"This could not be read: {problem}. {_REFERRAL}"


def _referral(cell: str, decision: Decision) -> str:
    finding = decision.finding
    if not finding:
        what = (
            "This holds a picture or a link" if PICTURE.search(cell) else "No answer was found here"
        )
        return f"{what}. {_REFERRAL}"
    if not decision.reason and finding.kind == "unread" and finding.culprit:
        return _unread(finding.culprit.problem or Problem("it is not understood"))
    reason = decision.reason or (UNCONFIRMED if finding.kind == "false" else finding.reason)
    return f"This {reason}. {_REFERRAL}"


def _refusal(finding: StepFinding) -> str:
    at = finding.sides.index(finding.culprit) if finding.culprit in finding.sides else 0
    if finding.kind == "false":
        return f"This equation {finding.reason}."
    if len(finding.sides) <= 2 or not at:
        return f"Your answer {finding.reason}."
    is_new = at > 1 and not finding.sides[at].problem and finding.sides[at - 1].is_confirmed
    verb = "does not follow from the link before it" if is_new else finding.reason
    return f"Link {at} of {len(finding.sides) - 1} {verb}."
