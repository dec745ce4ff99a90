"""Splits an equation into statements, and each statement into the links between its = signs."""

import re
from dataclasses import dataclass, field

from autograder.derivation.problems import MAX_LINKS, Unreadable
from autograder.derivation.reading import vocabulary as words
from autograder.derivation.reading.tokens import Token, ends_operand, tokenize

_OPENS = ("OPEN", "BEGIN", "BAR_OPEN")
_CLOSES = ("CLOSE", "END", "BAR_CLOSE")
_LAYOUT = ("ROW", "GAP", "COLUMN")
_BREAKS = ("ROW", "GAP", "IMPLIES", "SEPARATOR", "STOP", "PROSE")
_NOT_SHOWN = re.compile(
    r"\\(?:tag|label)\*?\s*\{(?:[^{}]|\{[^{}]*\})*\}|\\(?:begin|end)\{[a-z]*\*?\}"
    r"|\\\\|(?<!\\)&|\\nonumber|\\notag"
)


@dataclass(eq=False)
class Link:
    at: int  # where the link begins, or should have
    relation: str = ""  # the sign before it: "=" or "∝"
    tokens: list[Token] = field(default_factory=list)

    def source(self, latex: str) -> str:
        return quote(latex, self.tokens[0].start, self.tokens[-1].end) if self.tokens else ""


@dataclass(eq=False)
class Chain:
    links: list[Link]
    aside: bool = False  # introduced by "where" or the like


@dataclass
class _Phrase:
    """The tokens between two places at which a statement may end."""

    after: list[Token]  # the breaks and column marks before it
    tokens: list[Token] = field(default_factory=list)
    relations: list[int] = field(default_factory=list)  # indices into `tokens`
    condition: int | None = None  # where the like of "> 0" begins

    def follows(self, *kinds: str) -> bool:
        return any(token.kind in kinds for token in self.after)

    def follows_prose(self, pattern: re.Pattern[str]) -> bool:
        return any(token.kind == "PROSE" and pattern.match(token.text) for token in self.after)


def quote(latex: str, start: int, end: int) -> str:
    """Part of an equation as LaTeX that stands alone."""
    text = " ".join(_NOT_SHOWN.sub(" ", latex[start:end]).split())
    bare = re.sub(r"\\[{}]", "", text)
    unclosed = bare.count("{") - bare.count("}")
    for _ in range(-unclosed):
        text = text.removesuffix("}").rstrip()
    return text + "}" * unclosed


def statements(latex: str) -> list[Chain]:
    found: list[Chain] = []
    for phrase in _phrases(tokenize(latex)):
        if phrase.condition is not None:
            phrase.relations = [index for index in phrase.relations if index < phrase.condition]
            if found and not phrase.relations:
                continue
            del phrase.tokens[phrase.condition :]
        if phrase.tokens:
            _attach(phrase, found)
    links = [link for statement in found for link in statement.links]
    if len(links) > MAX_LINKS:
        raise Unreadable(f"it has more than {MAX_LINKS} links", links[MAX_LINKS].at)
    return found


def _phrases(tokens: list[Token]) -> list[_Phrase]:
    phrases = [_Phrase([])]
    depth = 0
    for index, token in enumerate(tokens):
        phrase = phrases[-1]
        if depth == 0 and token.kind == "WORD" and _is_comment(tokens, index, phrases):
            token = token.like("PROSE", token.text)
        if token.kind in _LAYOUT and (depth or (token.kind == "COLUMN" and phrase.tokens)):
            continue
        if depth == 0 and (token.kind in _BREAKS or token.kind == "COLUMN"):
            if phrase.tokens:
                phrases.append(_Phrase([]))
            phrases[-1].after.append(token)
            continue
        if depth == 0 and token.kind == "RELATION":
            phrase.relations.append(len(phrase.tokens))
        if depth == 0 and token.kind == "CONDITION" and phrase.condition is None:
            phrase.condition = len(phrase.tokens)
        depth += (token.kind in _OPENS) - (token.kind in _CLOSES)
        phrase.tokens.append(token)
    return phrases


def _is_comment(tokens: list[Token], index: int, phrases: list[_Phrase]) -> bool:
    """Whether text such as "(Bayes' rule)" comments on a link, rather than naming a quantity."""
    if not any(phrase.relations for phrase in phrases[-2:]):
        return False
    before = next(tokens[i] for i in reversed(range(index)) if tokens[i].kind not in _LAYOUT)
    if not (ends_operand(before) or before.kind in ("SEPARATOR", "STOP", "PROSE")):
        return False
    if phrases[-1].tokens:
        set_apart = tokens[index - 1].kind == "COLUMN" or not tokens[index].text.isalpha()
        return bool(phrases[-1].relations) and set_apart
    after = next((token.kind for token in tokens[index + 1 :] if token.kind != "COLUMN"), "")
    return after not in ("RELATION", "OPEN", "SUBSCRIPT")


def _attach(phrase: _Phrase, found: list[Chain]) -> None:
    """Continues a statement with the phrase, starts another with it, or leaves it out."""
    first = phrase.tokens[0]
    if not found:
        found.append(Chain([Link(first.start)]))
        _extend(found[-1], phrase)
        return
    if _is_remark(phrase):
        return
    in_aside = found[-1].aside and not phrase.follows("ROW", "IMPLIES")
    current = found[-1] if in_aside else next(s for s in reversed(found) if not s.aside)
    if first.kind == "RELATION" or _continues(phrase, current.links[-1]):
        _extend(current, phrase)
    elif phrase.relations:
        concludes = phrase.follows_prose(re.compile(r"(?!\W*and\b)" + words.THEN.pattern, re.I))
        aside = (phrase.follows_prose(words.ASIDE) or in_aside) and not concludes
        found.append(Chain([Link(first.start)], aside))
        _extend(found[-1], phrase)
    elif phrase.follows("ROW", "IMPLIES") or phrase.follows_prose(re.compile(r"or\b")):
        current.links.append(Link(first.start, "="))
        _extend(current, phrase)
    elif not (in_aside or phrase.follows_prose(words.ASIDE) or _is_mention(phrase)):
        raise Unreadable("it is not clear how this joins what comes before it", first.start)


def _extend(statement: Chain, phrase: _Phrase) -> None:
    for index, token in enumerate(phrase.tokens):
        if index in phrase.relations:
            statement.links.append(Link(token.start, token.text))
        else:
            statement.links[-1].tokens.append(token)


def _continues(phrase: _Phrase, link: Link) -> bool:
    """Whether the phrase is the rest of a link that a new row or a wide space has broken."""
    if phrase.follows("IMPLIES", "SEPARATOR", "STOP"):
        return False
    if not link.tokens or not ends_operand(link.tokens[-1]):
        return True
    first = phrase.tokens[0]
    if first.kind in ("SIGN", "TIMES", "SLASH"):
        starts_label = first.text == "-" and phrase.relations and not phrase.follows("COLUMN")
        return not starts_label and not (phrase.relations and phrase.follows("PROSE"))
    return not (phrase.relations or phrase.follows("ROW", "PROSE"))


def _is_remark(phrase: _Phrase) -> bool:
    """Whether the phrase is an equation number, a comment in brackets or the end of "→ min"."""
    first, last, inside = phrase.tokens[0], phrase.tokens[-1], phrase.tokens[1:-1]
    if first.text in ("argmin", "argmax") and phrase.follows("IMPLIES"):
        return len(phrase.tokens) == 1 or (last.kind == "END" and len(phrase.tokens) == 5)
    if (first.kind, last.kind) != ("OPEN", "CLOSE") or phrase.relations:
        return False
    depth = 0
    kinds = set()
    for token in inside:
        depth += (token.kind in _OPENS) - (token.kind in _CLOSES)
        if depth < 0:
            return False
        if depth == 0:
            kinds.add(token.kind)
    if inside and inside[0].kind == "WORD":
        return True
    return kinds == {"NUMBER"} or bool(kinds & {"RELATION", "CONDITION", "PROSE"})


def _is_mention(phrase: _Phrase) -> bool:
    """Whether the phrase is a lone letter in a sentence, or part of "j = 1, ..., d"."""
    return len(phrase.tokens) == 1 and phrase.tokens[0].kind in ("LETTER", "WORD")
