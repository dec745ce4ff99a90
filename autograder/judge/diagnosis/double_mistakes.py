"""Names mistakes in an answer that has two, so that neither matches it on every input."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np

from autograder.judge.diagnosis.generic_mistakes import MIN_WRONG, NamedMistake, generic_mistake
from autograder.judge.diagnosis.recognition import alike
from autograder.judge.toolkit.hooks import Hook
from autograder.judge.toolkit.listed import outcome_of
from autograder.judge.values import compare
from autograder.judge.values.cases import Case, objects_of

# Each of the student's cases, with what a listed mistake does in its place.
PairedCases = Callable[[Hook], Iterable[tuple[Case, Case]]]
_NO_RELATION = ("returns_nothing", "assumes_square")  # they would hold beside any mistake


def combined(first: NamedMistake, second: NamedMistake) -> NamedMistake:
    """Join two named mistakes into one name and one hint."""
    return f"{first[0]}+{second[0]}", f"{first[1]} There is a second slip. {second[1]}"


def partial_matches(listed: Sequence[Hook], paired_cases: PairedCases) -> dict[Hook, list[Case]]:
    """Return the mistakes that are wrong only where the student is, and in the same way.

    Each comes with the student's cases that it explains.
    """
    found = {}
    for hook in listed:
        explained = []
        for own, theirs in paired_cases(hook):
            if theirs.mismatch and not alike(own, theirs):
                break
            if theirs.mismatch:
                explained.append(own)
        else:
            if explained:
                found[hook] = explained
    return found


def on_different_inputs(
    matches: dict[Hook, list[Case]], wrong: Sequence[Case]
) -> NamedMistake | None:
    """Name the two mistakes that explain every failure between them, or the one that is certain."""
    explained = {
        hook: set(map(id, cases))
        for hook, cases in matches.items()
        if len({(case.packed, repr(case.needed)) for case in cases}) >= MIN_WRONG
    }
    pairs = [
        (a, b)
        for a, b in combinations(explained, 2)
        if explained[a].isdisjoint(explained[b])
        and len(explained[a]) + len(explained[b]) == len(wrong)
    ]
    if len({frozenset((a.hint, b.hint)) for a, b in pairs}) == 1:
        a, b = pairs[0]
        return (
            combined((a.name, a.hint), (b.name, b.hint)) if a.hint != b.hint else (a.name, a.hint)
        )
    certain = [hook for hook in explained if all(map(_is_distinctive, matches[hook]))]
    if len({hook.hint for hook in certain}) == 1:
        return certain[0].name, f"{certain[0].hint} Something else is wrong too."
    return None


def _is_distinctive(case: Case) -> bool:
    """Whether two wrong answers could not share this result by chance, as they could a bool."""
    values = compare.numbers(case.got.value)
    return values is not None and bool(np.isfinite(values).all() and (values % 1).any())


def on_the_same_inputs(
    listed: Sequence[Hook], cases: Sequence[Case], parameters: Sequence[str]
) -> NamedMistake | None:
    """Name a listed mistake whose results are the student's but for a generic one, as a sign."""
    if not all(case.got.returned and case.rule.needed for case in cases):
        return None
    found = []
    for hook in listed:
        outcomes = [outcome_of(hook.function, case.packed) for case in cases]
        if not all(got.returned and not objects_of(got.value) for got in outcomes):
            continue
        against, telling = [], set()
        for case, theirs in zip(cases, outcomes, strict=True):
            arguments = case.arguments()
            against.append(case.rule.judge(case.packed, arguments, theirs.value, case.got))
            if case.rule.compare(theirs.value, case.needed, arguments):
                telling.add(case.packed)
        if min(len(telling), sum(bool(case.mismatch) for case in against)) >= MIN_WRONG:
            generic = generic_mistake(against, parameters)
            if generic and generic[0] not in _NO_RELATION:
                found.append(combined((hook.name, hook.hint), generic))
    return found[0] if len({hint for _, hint in found}) == 1 else None
