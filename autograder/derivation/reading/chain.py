"""Splits a cell into chains, and each chain into the links between its = signs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from autograder.derivation.errors import MAX_CELL, MAX_LINKS, Unreadable
from autograder.derivation.reading import vocabulary
from autograder.derivation.reading.lexer import Macros, lex
from autograder.derivation.reading.markdown import (
    Passage,
    normalise_tag,
    passages,
    unquoted,
)
from autograder.derivation.reading.parser import parse
from autograder.derivation.reading.printing import quote
from autograder.derivation.reading.tokens import CLOSES, OPENS, Token, ends_operand, tokenize
from autograder.derivation.tree import Node

_LAYOUT = ("ROW", "GAP", "COLUMN")
_BREAKS = (*_LAYOUT, "FORMULA", "IMPLIES", "SEPARATOR", "STOP", "PROSE")
_BETWEEN_OPERANDS = ("SIGN", "RELATION", "TIMES", "SLASH")
_ENDS_FORMULA = re.compile(r"(a )?const(ant)?\b")  # as in "$a +$ const"
_NAMING = re.compile(r"\W*(be|denotes?|stands? for)( \w+){0,4}\W*")


@dataclass(eq=False)
class Link:
    """One formula of a chain: the tokens between two = signs."""

    at: int  # where the link begins, or should have
    relation: str = ""  # the sign before it: "=" or "∝"
    tokens: list[Token] = field(default_factory=list)
    is_guessed: bool = False  # the words around it may change what it says, or what it continues

    @cached_property
    def syntax(self) -> Node:
        return parse(self.tokens, self.at)

    @property
    def end(self) -> int:
        return self.tokens[-1].end if self.tokens else self.at

    def quote(self, cell: str) -> str:
        """Return the link as it was typed, as LaTeX that stands alone."""
        return quote(cell, self.tokens[0].start, self.end) if self.tokens else ""


@dataclass(eq=False)
class Chain:
    """One statement of a cell, such as a = b = c, with the prose and tag around it."""

    links: list[Link]
    lead: str = ""  # the prose just before it
    aside: bool = False  # introduced by "where" or the like
    in_sentence: bool = False  # rather than on a line of its own
    rival: bool = False  # offered with "or", or joined to the one before in some unclear way
    tag: Token | None = None

    @property
    def is_mention(self) -> bool:
        return self.in_sentence and len(self.links) == 1 and not (self.rival or self.tag)


@dataclass
class _Phrase:
    """The tokens between two places at which a chain may end."""

    after: list[Token]  # the breaks before it
    inline: bool = False
    tokens: list[Token] = field(default_factory=list)
    relations: list[int] = field(default_factory=list)  # indices into `tokens`
    condition: int | None = None  # where the like of "> 0" begins
    touches_words: bool = False  # which were taken for a comment, but may be a factor

    def follows(self, *kinds: str) -> bool:
        return any(token.kind in kinds for token in self.after)

    @property
    def lead(self) -> str:
        return " ".join(token.text for token in self.after if token.kind == "PROSE")[-200:]


def parse_formula(latex: str) -> Node:
    """Return the syntax tree of an author's formula."""
    return parse(tokenize(lex(latex, 0, len(latex), {})))


def read_chains(cell: str, macros: Macros) -> list[Chain]:
    """Split a Markdown cell into its chains. Raise Unreadable if it is past the limits."""
    if len(cell) > MAX_CELL:
        raise Unreadable(f"it is longer than {MAX_CELL} characters", MAX_CELL)
    cell, macros = unquoted(cell), dict(macros)
    found: list[Chain] = []
    breaks: list[Token] = []
    current: Chain | None = None  # the chain that was last started or continued
    for passage in passages(cell):
        touched: list[Chain] = []  # by this formula, since its last tag
        tag = None
        for phrase in _phrases(_tokens(cell, passage, macros), passage):
            if tag and touched and phrase.follows("ROW") and phrase.relations[:1] != [0]:
                _set_tag(touched, tag)
                touched, tag = [], None
            tag = next((t for t in phrase.after if t.kind == "TAG"), tag)
            if current and not (breaks or current.is_mention):
                current.links[-1].tokens += _ending_in_words(phrase)
            breaks = phrase.after = breaks + phrase.after
            if chain := _attach(phrase, found, current):
                touched.append(current := chain)
            if phrase.tokens:
                breaks = []
            if sum(len(chain.links) for chain in found) > MAX_LINKS:
                raise Unreadable(f"it has more than {MAX_LINKS} links", found[-1].links[-1].at)
        if tag:
            _set_tag(touched or found[-1:], tag)
        breaks = [token for token in breaks[-20:] if token.kind != "TAG"]
    return found


def _ending_in_words(phrase: _Phrase) -> list[Token]:
    """Return an unreadable token if words go on with the last formula, as "plus a penalty" does."""
    prose = phrase.after[0].text if phrase.after and phrase.after[0].kind == "PROSE" else ""
    if vocabulary.ARITHMETIC.match(prose) and not vocabulary.CONSTANT.match(prose):
        return [phrase.after[0].like("UNKNOWN", "the words after it seem to be a part of it")]
    return []


def _set_tag(chains: list[Chain], tag: Token) -> None:
    for chain in chains:
        chain.tag = tag.like("TAG", normalise_tag(tag.text))


def _tokens(cell: str, passage: Passage, macros: Macros) -> list[Token]:
    kind, start, end = passage
    if kind == "prose":
        constant = _ENDS_FORMULA.match(cell, start, end)
        ending = [Token("LETTER", "const", *constant.span())] if constant else []
        return [*ending, Token("PROSE", cell[start:end], start, end)]
    try:
        if kind == "bare" and cell.startswith("- ", start):
            raise Unreadable("this may be a bullet or a minus sign", start)
        tokens = tokenize(lex(cell, start, end, macros, prose=kind == "bare"))
    except Unreadable as problem:
        # One link that covers the whole formula, and holds the problem.
        tokens = [Token("WHOLE", "", start, end), Token("UNKNOWN", str(problem), problem.at, end)]
    return [Token("FORMULA", "", start, start), *_with_remarks_opened(tokens)]


def _with_remarks_opened(tokens: list[Token]) -> Iterator[Token]:
    """Take the brackets off "(since a = b)", "(or c)" and an equation's number."""
    depth = opened = 0
    inside: list[Token] = []  # the outermost brackets, without what is nested in them
    for at, token in enumerate(tokens):
        depth -= token.kind in CLOSES
        if depth == 1:
            inside.append(token)
        elif depth == 0 and token.kind in OPENS:
            opened, inside = at, []
        elif depth == 0 and token.kind not in CLOSES:
            yield token
        elif depth == 0 and _is_remark(tokens, opened, at, inside):
            yield from (tokens[opened].like("STOP"), tokens[opened].like("PROSE", "where"))
            if [each.text for each in inside] != ["*"]:
                yield from tokens[opened + 1 : at]
            yield token.like("GAP")
        elif depth == 0:
            yield from tokens[opened : at + 1]
        depth += token.kind in OPENS


def _is_remark(tokens: list[Token], opened: int, closed: int, inside: list[Token]) -> bool:
    if tokens[closed].kind != "CLOSE" or not inside:
        return False
    kinds, before = {token.kind for token in inside}, tokens[opened - 1]
    if "PROSE" in kinds:
        return True
    if not opened:
        return False
    if kinds == {"NUMBER"} or inside[0].text == "*":
        is_spaced = ends_operand(before) and before.end < tokens[opened].start
        is_last = all(t.kind in (*_BREAKS, "TAG") for t in tokens[closed + 1 : closed + 2])
        return (before.kind in _BREAKS or is_spaced) and is_last
    is_words = inside[0].kind == "WORD" and not vocabulary.CONSTANT.match(inside[0].text)
    if is_words and " " in inside[0].text.strip() and ends_operand(before):
        return before.end < tokens[opened].start
    return before.kind in _BREAKS and (is_words or bool(kinds & {"RELATION", "CONDITION"}))


def _phrases(tokens: list[Token], passage: Passage) -> list[_Phrase]:
    phrases = [_Phrase([], passage.kind == "inline")]
    depth = 0
    for index, token in enumerate(tokens):
        phrase = phrases[-1]
        if depth == 0 and token.kind == "WORD" and _is_comment(tokens, index):
            token = token.like("PROSE", token.text)
            phrase.touches_words |= token.text.strip()[:1].isalpha()
        if token.kind == "TAG":
            phrase.after.append(token)
        elif token.kind in _LAYOUT and (depth or (token.kind == "COLUMN" and phrase.tokens)):
            continue
        elif depth == 0 and token.kind in _BREAKS:
            if phrase.tokens:
                phrases.append(_Phrase([], phrase.inline))
            phrases[-1].after.append(token)
        else:
            if depth == 0 and token.kind == "CONDITION" and phrase.condition is None:
                phrase.condition = len(phrase.tokens)
            if depth == 0 and token.kind == "RELATION" and phrase.condition is None:
                phrase.relations.append(len(phrase.tokens))
            depth += (token.kind in OPENS) - (token.kind in CLOSES)
            phrase.tokens.append(token)
    return phrases


def _is_comment(tokens: list[Token], index: int) -> bool:
    """Return whether text such as "(Bayes' rule)" is prose, and not the name of a quantity."""
    before, after = (
        next((token for token in side if token.kind != "COLUMN"), tokens[0])
        for side in (tokens[max(index - 4, 0) : index][::-1], tokens[index + 1 : index + 5])
    )
    text = tokens[index].text
    if before.kind in (*_BETWEEN_OPERANDS, "OPERATOR"):
        return False
    if ends_operand(before):
        is_coefficient = before.kind == "NUMBER" and tokens[index - 2].kind == "SIGN"
        is_name = text.isalpha() or (is_coefficient and text.replace(" ", "").isalpha())
        return tokens[index - 1].kind == "COLUMN" or not is_name
    if after.kind in ("RELATION", "SUBSCRIPT", "SUPERSCRIPT"):
        return False
    is_name = text.isalpha() or bool(vocabulary.CONSTANT.fullmatch(text.strip(" .")))
    return not (is_name and after.kind in (*_BETWEEN_OPERANDS, "OPEN"))


def _attach(phrase: _Phrase, found: list[Chain], current: Chain | None) -> Chain | None:
    """Add a phrase to a chain in `found`, old or new. Return that chain, or None if left out."""
    tokens = phrase.tokens[: phrase.condition]
    if not tokens or (phrase.condition is not None and not phrase.relations):
        return None
    last = current if current in found else next(reversed(found), None)
    if last and _is_enumeration(last, phrase):
        found.remove(last)
        return None
    if not phrase.relations and _is_filler(phrase) and not (last and _continues(phrase, last)):
        return None
    is_guessed = False
    if last and tokens[0].kind == "RELATION":
        chain = _resumed_chain(phrase, found, last)
        others = [each for each in found if each is not chain and not each.is_mention]
        is_guessed = phrase.follows("PROSE") and (phrase.inline or bool(others))
    elif last and last.is_mention and last.aside and _NAMING.fullmatch(phrase.lead):
        chain = last
        chain.links.append(Link(tokens[0].start, "="))
    elif last and _continues(phrase, last):
        chain = last
    else:
        found.append(chain := _new_chain(phrase, last))
    for index, token in enumerate(tokens):
        if index not in phrase.relations:
            chain.links[-1].tokens.append(token)
        elif chain.links[-1].tokens:
            chain.links.append(Link(token.start, token.text, is_guessed=is_guessed))
    chain.links[-1].is_guessed |= phrase.touches_words
    return chain


def _resumed_chain(phrase: _Phrase, found: list[Chain], last: Chain) -> Chain:
    """Return the chain that a phrase goes on with, given that it begins with a sign such as =."""
    if not phrase.follows("PROSE", "ROW") and (phrase.inline or last.in_sentence):
        return last
    if not (phrase.follows("PROSE") or last.aside or last.is_mention):
        return last
    chains = [chain for chain in found if not (chain.aside or chain.is_mention)]
    if phrase.follows("PROSE") and not phrase.inline:  # past a sentence that gives the reason
        chains = [chain for chain in chains if not (chain.in_sentence and chain.lead)] or chains
    return (chains or found)[-1]


def _new_chain(phrase: _Phrase, last: Chain | None) -> Chain:
    lead = phrase.lead
    is_object = lead.rstrip().endswith(" of")  # as in "the mean of $a = 0$"
    chain = Chain([Link(phrase.tokens[0].start, is_guessed=is_object)], lead)
    chain.in_sentence = phrase.inline or bool(lead and not phrase.follows("FORMULA"))
    side_by_side = not phrase.follows("FORMULA", "ROW", "IMPLIES", "PROSE")
    clause = re.split(r"[.,;:]\s", lead.rstrip(" .,;:"))[-1]
    if re.fullmatch(r"\W*and\W*", lead):
        chain.aside = bool(last and last.aside)
    elif not phrase.follows("IMPLIES"):
        chain.aside = side_by_side or bool(vocabulary.ASIDE.match(clause))
    is_symbol = [token.kind for token in phrase.tokens] == ["LETTER"]
    chain.rival = bool(last and vocabulary.RIVAL.search(lead)) and not is_symbol
    is_whole = last and not last.is_mention and not any(t.text == "|" for t in phrase.after)
    chain.rival |= bool(is_whole and side_by_side and not phrase.relations)
    return chain


def _continues(phrase: _Phrase, chain: Chain) -> bool:
    """Return whether the phrase is the rest of a link that a new row or a wide space broke."""
    link, first = chain.links[-1], phrase.tokens[0]
    if phrase.follows("IMPLIES", "SEPARATOR", "STOP"):
        return False
    if not link.tokens or link.tokens[-1].kind in (*_BETWEEN_OPERANDS, "OPERATOR"):
        return True
    is_next = phrase.follows("FORMULA") or vocabulary.THEN.match(phrase.lead)
    if phrase.follows("PROSE") and is_next:
        return first.text == "+" and not chain.is_mention
    if first.kind in ("SIGN", "TIMES", "SLASH"):
        starts_label = first.text == "-" and phrase.relations and not phrase.follows("COLUMN")
        return not starts_label and not (phrase.relations and phrase.follows("PROSE"))
    return False


def _is_enumeration(last: Chain, phrase: _Phrase) -> bool:
    """Return whether the chain and the phrase are the beginning of "j = 1, ..., d"."""
    kinds = [token.kind for link in last.links for token in link.tokens]
    goes_on = phrase.tokens[0].text in ("…", "2") and phrase.follows("SEPARATOR")
    return goes_on and kinds == ["LETTER", "NUMBER"] and last.aside


def _is_filler(phrase: _Phrase) -> bool:
    """Return whether the phrase is a lone symbol in a list or remark, or the end of "→ min"."""
    first, tokens = phrase.tokens[0], phrase.tokens
    if first.text in ("argmin", "argmax") and phrase.follows("IMPLIES"):
        return len(tokens) == 1 or (tokens[-1].kind == "END" and len(tokens) == 5)
    if len(tokens) > 1 or vocabulary.RIVAL.search(phrase.lead):
        return False
    if first.kind == "NUMBER":
        return phrase.lead == "where"
    return first.kind != "UNKNOWN" and not (phrase.inline or phrase.follows("FORMULA"))
