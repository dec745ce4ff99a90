"""Finds a second answer in the text around a right one: a hedge, or a formula outside LaTeX."""

import re
from collections.abc import Iterator, Sequence

from autograder.derivation.errors import MAX_LINKS, Unreadable
from autograder.derivation.marking.decision import Decision, is_near_miss
from autograder.derivation.marking.examiner import Examiner
from autograder.derivation.marking.findings import StepFinding
from autograder.derivation.reading.chain import read_chains
from autograder.derivation.reading.markdown import unread_passages
from autograder.derivation.reading.vocabulary import LETTERS, WORDS

# Words that offer a choice, doubt the answer or correct it.
_HEDGE = re.compile(
    r"""(?<![\\a-z]) (?:
        or | either | alternat\w+ | alt | otherwise | unless | instead | vs | versus | depending
      | whichever | options? | candidates? | possibilit\w+ | failing\ that | if\ not | then\ again
      | could | might | may | (can|would)\ also | (also|equally|is)\ (possible|plausible)
      | also\ (works|fine|right|correct|valid) | (works|fine|right|correct|valid)\ (too|as\ well)
      | (second|2nd|another|other|backup)\ (answer|try|attempt|choice|version|thought|way)s?
      | answer\ (2|B) | guess\w* | probably | possibly | presumably | doubt\w* | uncertain | idk
      | I\ (think|believe|hope|suppose|forg[eo]t) | (not|n.t)\ (\w+\ )?(sure|certain|confident)
      | (don.t|do\ not|can.t|cannot)\ (know|remember|recall|decide|tell)
      | actually (?=[,:]|\ (it|the|no)\b) | correction (?=:) | oops | wait | scratch\ that
      | should\ (\w+\ )?be | flip | swap | upside\ down | vice\ versa
    ) (?![a-z]) | \? | \+/-""",
    re.IGNORECASE | re.VERBOSE,
)
# Phrases in which those words offer nothing.
_HARMLESS = re.compile(
    r"""\b(?: whether\ or\ not | or\ (more|equal\ to|in\ words) | either\ (way|side) | instead\ of
      | (could|might|may|should|can\ also) (\ not)? \ be
        \ (zero|singular|invertible|symmetric|convex|ill-conditioned|unique|called|seen|viewed)
      | (depends?\ on|independent\ of) \ \$?[\\\w]+\$? ,? \ or (?=\ \$?(\w|\\\w+)\$?(?![\w^/]))
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
# Between a hedge and the next formula, these show that the hedge is about something else.
_DETOUR = re.compile(
    r"[.!?;]\s|\b(or|but|since|because|without|sign|minus|plus|negative|opposite|inverse|reciprocal"
    r"|factor|twice|half|double|numerator|denominator|transpose|swap|flip|revers)(s|p?ed)?\b",
    re.IGNORECASE,
)
_LONGEST_LEAD = 120  # characters from a hedge to the formula that it introduces
_PIECE = re.compile(r"[.,;:](?!\S)|(?:[^\s.,;:]|[.,;:](?=\S))+")  # a stop, or text up to a space
_ENGLISH_WORD = re.compile(r"\W*(?:[A-Za-z][a-z']+|[A-Z]{3,})(?:[-/][A-Za-z][a-z]+)*\W*")
_NAMES = {*LETTERS, *WORDS, "sqrt", "lam"} - {"minimize", "minimise", "maximize", "maximise"}
_OPERATION = re.compile(r"[\w)\]|] ?(\*\*|[-+*/^@·×−]) ?[-\w(\[{|]|[²³ᵀ⁻‖∑√]|\|\||(^| )[-−]\w|±")
# Words before a formula, and words after one, that make it a part of an explanation.
_REASON = re.compile(
    r"\b(since|because|where|as|when|note|recall|by|using|of|w\.r\.t\.?) [^.,;:]*$",
    re.IGNORECASE,
)
_PREDICATE = re.compile(
    r" *(\w+ )?(is|are|be|has|makes|gives|yields|does|cancels|vanishes|drops)\b"
)


def hedged(
    answer: StepFinding, findings: Sequence[StepFinding], words: str, examiner: Examiner
) -> Decision | None:
    """Refer a right answer to a person if the text around it may offer another.

    `words` is the cell's visible text, at the offsets that the findings' links have.
    """
    checked = [link.at for each in findings if _is_settled(each) for link in each.chain.links]
    for count, (start, end) in enumerate(_plain_formulas(words)):
        found = _examined(words[start:end], examiner) if count < MAX_LINKS else None
        is_earlier = end <= answer.chain.links[0].at
        if found and found.kind in ("right", "true"):
            checked.append(start)
        elif count >= MAX_LINKS or not _is_explanation(found, words, start, end, is_earlier):
            shown = " ".join(words[start:end].replace("`", " ").split())[:60]
            reason = f"has a formula outside LaTeX, `{shown}`, which may be a second answer"
            return Decision("person", answer, reason, rests_on_text=True)
    for hedge in _HEDGE.finditer(_HARMLESS.sub(lambda phrase: " " * len(phrase[0]), words)):
        if not _introduces_formula(words, hedge.end(), checked):
            reason = f'says "{hedge[0]}", so it may offer more than one answer'
            return Decision("person", answer, reason, rests_on_text=True)
    return None


def _is_settled(finding: StepFinding) -> bool:
    """Return whether a chain is the answer or an equation of its working, and no mere fragment."""
    return finding.kind in ("right", "true") or len(finding.chain.links) > 1


def _introduces_formula(words: str, start: int, formulas: Sequence[int]) -> bool:
    """Return whether the text from `start` leads straight to a formula at one of these offsets."""
    end = min((at for at in formulas if start <= at <= start + _LONGEST_LEAD), default=None)
    if end is None:
        return False
    lead = words[start:end]
    skips_formula = re.search(r"\$[^$]*[^$\s][^$]*\$", lead)
    return not (skips_formula or _DETOUR.search(lead))


def _plain_formulas(words: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each formula that stands in prose or in code, and so is in no chain."""
    for kind, start, end in unread_passages(words):
        spans = [(start, end)] if kind == "code" else _runs_of_symbols(words, start, end)
        yield from (span for span in spans if _OPERATION.search(words[slice(*span)]))


def _runs_of_symbols(words: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the spans of a line of prose that lie between its English words and its stops."""
    run: list[re.Match[str]] = []
    for piece in _PIECE.finditer(words, start, end):
        if not _is_prose(piece[0]):
            run.append(piece)
        elif run:
            yield run[0].start(), run[-1].end()
            run = []
    if run:
        yield run[0].start(), run[-1].end()


def _is_prose(piece: str) -> bool:
    """Return whether text without spaces is a stop or a word, such as "log-prior" or "L2-norm"."""
    parts = re.findall(r"[A-Za-z]+", piece)
    if parts and all(part in _NAMES or len(part) == 1 for part in parts):
        return piece in ("a", "A", "constant", "constants", "normal")
    is_compound = re.fullmatch(r"\W*\w+(-[A-Za-z]{3,})+\W*", piece)
    is_product = re.fullmatch(r"\W*[A-Z][wxyz]\W*", piece) and piece not in ("By", "My")
    return piece in ".,;:" or bool(
        is_compound or (_ENGLISH_WORD.fullmatch(piece) and not is_product)
    )


def _examined(formula: str, examiner: Examiner) -> StepFinding | None:
    """Judge a formula as if it were typed in LaTeX. Return None unless it is a single chain."""
    try:
        chains = read_chains(f"$${formula}$$", {})
    except Unreadable:
        return None
    return examiner.examine(chains[0]) if len(chains) == 1 else None


def _is_explanation(
    found: StepFinding | None, words: str, start: int, end: int, is_earlier: bool
) -> bool:
    """Return whether the formula in this span explains the answer, and is no second one.

    `is_earlier` says that it stands before the answer.
    """
    if found and (found.kind == "false" or (found.is_rival and is_near_miss(found))):
        return False
    before = words[max(0, start - _LONGEST_LEAD) : start].rsplit("\n", 1)[-1].rsplit("$", 1)[-1]
    if _REASON.search(before):
        return True
    if found and found.is_rival:
        return False
    is_read = found is not None and bool(found.sides[-1].trees)
    return (is_read and is_earlier) or bool(_PREDICATE.match(words[end:].lstrip("`")))
