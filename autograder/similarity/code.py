"""Fingerprints of code that outlast renaming, reformatting and reordering.

A clause's shape is the bag of its tokens, with every name that its author could choose made alike.
Shapes are linked by which clause set the variables that another reads, and by nesting, never by
their order on the page.
"""

import builtins
import keyword
from collections.abc import Iterable, Iterator, Set
from itertools import pairwise

from autograder.similarity.lexer import Clause, is_string

# A hash, the number of tokens or words that it stands for, and its first and last line.
Fingerprint = tuple[int, float, int, int]

_NAME = "name"
_KEYWORDS = frozenset(keyword.kwlist)
_BUILTINS = frozenset(dir(builtins))
_LAYOUT = frozenset("()]},.:")
_MIRRORED = {">": "<", ">=": "<="}
_UPDATES = {f"{sign}=": sign for sign in ("+", "-", "*", "/", "//", "%", "**", "@", "&", "|", "^")}
_LONGEST = 25  # tokens that one clause counts for: a table of data is one decision, not hundreds


class Names:
    """Which names in a piece of work mean the same for everyone."""

    def __init__(self, clauses: Iterable[Clause], handout: "Names | None" = None) -> None:
        self.imported: dict[str, str] = dict(handout.imported) if handout else {}
        self.defined: set[str] = set()  # functions, classes and attributes
        assigned = set()
        for clause in clauses:
            match clause.tokens:
                case ["import" | "from", *tokens]:
                    self.imported |= {t: t for t in tokens if t.isidentifier()}
                    triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
                    self.imported |= {new: old for old, word, new in triples if word == "as"}
                case ["def" | "class", name, *_] | ["self", ".", name, "=" | ":", *_]:
                    self.defined.add(name)
                case [name, "=", *_] | ["for", name, *_]:
                    assigned.add(name)
        asked_for = handout.defined if handout else self.defined
        self.chosen: Set[str] = self.defined - asked_for
        fixed = {name: name for name in _BUILTINS | asked_for} | self.imported
        self.fixed = {n: meaning for n, meaning in fixed.items() if n not in assigned}
        self.fixed |= dict.fromkeys(self.chosen, _NAME) | {word: word for word in _KEYWORDS}


def shapes(clauses: Iterable[Clause], names: Names) -> Iterator[Fingerprint]:
    """Fingerprint each clause's shape: alone, with each that it depends on, and with them all.

    In a large class every line is common, and only the last of these, its lineage, is rare.
    """
    lineages: dict[int, int] = {}  # by shape
    set_by: dict[str, int] = {}
    enclosing: list[tuple[int, int]] = []  # the indent and shape of each open header
    for clause in clauses:
        while enclosing and enclosing[-1][0] >= clause.indent:
            enclosing.pop()
        tokens = _plain(clause.tokens)
        if tokens[0] in ("import", "from", "class"):
            continue
        if tokens[0] == "def":  # the handout dictates most of these
            if not enclosing:
                set_by, lineages = {}, {}
            set_by |= {n: hash(("parameter", i)) for i, n in enumerate(_parameters(tokens))}
            enclosing.append((clause.indent, 0))
            continue
        bag, read, written = _parts(tokens, names)
        shape, size = hash(tuple(sorted(bag))), min(len(bag), _LONGEST)
        links = dict.fromkeys(set_by[name] for name in read if name in set_by)
        links[enclosing[-1][1] if enclosing else 0] = None
        yield shape, size / 2, clause.first, clause.last
        for link in links:
            yield hash((shape, link)), size / 2 / len(links), clause.first, clause.last
        lineages[shape] = hash((shape, frozenset(lineages.get(link, link) for link in links)))
        yield lineages[shape], size, clause.first, clause.last
        set_by.update(dict.fromkeys(written, shape))
        enclosing.append((clause.indent, shape))


def spellings(clauses: Iterable[Clause]) -> Iterator[Fingerprint]:
    """Fingerprint each clause with its own names and strings."""
    for clause in clauses:
        if clause.tokens[0] not in ("import", "from"):
            tokens = tuple(token for token in clause.tokens if token not in _LAYOUT)
            yield hash(("spelt", tokens)), min(len(tokens), _LONGEST), clause.first, clause.last


def _plain(tokens: list[str]) -> list[str]:
    """Rewrite `x += 1` and `x: int = 1` as ordinary assignments."""
    if len(tokens) > 3 and tokens[1] == ":" and "=" in tokens:
        return [tokens[0], *tokens[tokens.index("=") :]]
    if not _UPDATES.keys().isdisjoint(tokens):
        at = next(i for i, token in enumerate(tokens) if token in _UPDATES)
        return [*tokens[:at], "=", *tokens[:at], _UPDATES[tokens[at]], *tokens[at + 1 :]]
    return tokens


def _parameters(tokens: list[str]) -> Iterator[str]:
    depth = 0
    for before, token in pairwise(tokens):
        depth += (before in "([{") - (before in ")]}")
        if depth == 1 and before in ("(", ",", "*", "**") and token.isidentifier():
            yield token


def _parts(tokens: list[str], names: Names) -> tuple[list[str], list[str], list[str]]:
    """Return the tokens that make a clause's shape, the variables read, and those set."""
    bag: list[str] = []
    read: list[str] = []
    written: list[str] = []
    depth, fixed = 0, names.fixed
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token in "([{":
            depth += 1
        elif token in ")]}":
            depth -= 1
        if token in _LAYOUT:
            continue
        if not token.isidentifier():
            if token == "=" and not depth and not written:
                written, read = read, []
            bag.append("text" if is_string(token) else _MIRRORED.get(token, token))
        elif after == "." and token in names.imported and token in fixed:
            continue  # np.mean, numpy.mean and an imported mean are alike
        elif before == ".":
            bag.append(_NAME if token in names.chosen else token)
        elif depth and after == "=":
            continue  # the name of an argument
        elif token in fixed:
            if token == "in" and tokens[0] == "for" and not written:
                written, read = read, []
            bag.append(fixed[token])
        else:
            bag.append(_NAME)
            read.append(token)
    return bag, read, written
