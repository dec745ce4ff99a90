"""The grammar of one link. The tree records what was typed; `semantics` decides what it says.

    terms    = SIGN* product (SIGN+ product)*
    product  = operand ((TIMES | SLASH)? operand)*      a SIGN may follow the joiner
    operand  = (OPERATOR script* SIGN?)* atom script*
    script   = SUBSCRIPT { items } | SUPERSCRIPT { terms } | PRIME
    atom     = NUMBER | LETTER | WORD | REFERENCE | ( items ) | BAR terms BAR | COMMAND { terms }+
    items    = terms ((SEPARATOR | RELATION | CONDITION) terms)*

A product stays flat: how far a log, a sum or a slash reaches is not a matter of syntax. Brackets
are paired, and their depth is bounded, before the tokens get here.
"""

from collections.abc import Sequence

from autograder.derivation.errors import Unreadable
from autograder.derivation.reading.notation import factors
from autograder.derivation.reading.tokens import Token
from autograder.derivation.tree import Node

_LEAVES = ("NUMBER", "LETTER", "WORD", "REFERENCE")
_ARGUMENTS = {"FRACTION": 2, "ROOT": 2, "SQRT": 1, "ACCENT": 1}
_STARTS_OPERAND = {*_LEAVES, *_ARGUMENTS, "OPERATOR", "OPEN", "BAR_OPEN"}
_SCRIPTS = ("SUBSCRIPT", "SUPERSCRIPT", "PRIME")


def parse(tokens: Sequence[Token], at: int = 0) -> Node:
    """Return the syntax tree of one link. With no tokens, the error is reported at `at`."""
    if not tokens:
        raise Unreadable("nothing follows this sign", at)
    if unknown := next((token for token in tokens if token.kind == "UNKNOWN"), None):
        raise Unreadable(unknown.text, unknown.start)
    parser = _Parser(tokens)
    tree = parser.terms()
    parser.take("STOP")
    return tree


def _joined(kind: str, nodes: Sequence[Node], text: str = "") -> Node:
    return Node(kind, tuple(nodes), text, nodes[0].start, nodes[-1].end)


class _Parser:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self._pending = [tokens[-1].like("STOP"), *reversed(tokens)]
        self._next = tokens[0].kind

    def take(self, *kinds: str) -> Token:
        token = self._pending.pop()
        if kinds and token.kind not in kinds:
            if not self._pending:
                raise Unreadable("it stops short here", token.start)
            raise Unreadable("something is missing or out of place here", token.start)
        self._next = self._pending[-1].kind if self._pending else ""
        return token

    def _leaf(self, *kinds: str) -> Node:
        kind, text, start, end = self.take(*kinds)
        return Node(kind.lower(), (), text, start, end)

    def terms(self) -> Node:
        terms = [self._term()]
        while self._next == "SIGN":
            terms.append(self._term())
        return _joined("terms", terms)

    def _term(self) -> Node:
        start, is_negative = self._pending[-1].start, False
        while self._next == "SIGN":
            is_negative ^= self.take().text == "-"
        items = self._operand()
        while self._next in _STARTS_OPERAND or self._next in ("TIMES", "SLASH"):
            if self._next not in _STARTS_OPERAND:
                items += [self._leaf(), *self._sign()]
            items += self._operand()
        product = _joined("product", items)
        return Node("term", (product,), "-" if is_negative else "+", start, product.end)

    def _sign(self) -> list[Node]:
        return [self._leaf()] if self._next == "SIGN" else []

    def _operand(self) -> list[Node]:
        items = []
        while self._next == "OPERATOR":
            name, scripts = self.take(), self._scripts()
            end = scripts[-1].end if scripts else name.end
            items += [Node("operator", tuple(scripts), name.text, name.start, end), *self._sign()]
        atom = self._atom()
        if self._next in _SCRIPTS:  # an accent may have given up scripts of its own
            base = atom.args if atom.kind == "scripted" else [atom]
            atom = _joined("scripted", [*base, *self._scripts()])
        return [*items, atom]

    def _scripts(self) -> list[Node]:
        scripts = []
        while self._next in _SCRIPTS:
            if self._next == "PRIME":
                scripts.append(self._leaf())
            elif (mark := self.take()).kind == "SUPERSCRIPT":
                raised = self._argument()
                scripts.append(Node("superscript", (raised,), mark.text, mark.start, raised.end))
            else:
                self.take("BEGIN")
                items = self._items()
                scripts.append(Node("subscript", items, "", mark.start, self.take("END").end))
        return scripts

    def _atom(self) -> Node:
        if self._next in _LEAVES:
            return self._leaf()
        kind, text, start, _ = self.take("OPEN", "BAR_OPEN", *_ARGUMENTS)
        if kind == "OPEN":
            return Node("brackets", self._items(), text, start, self.take("CLOSE").end)
        if kind == "BAR_OPEN":
            return Node("bars", (self.terms(),), text, start, self.take("BAR_CLOSE").end)
        arguments = tuple(self._argument() for _ in range(_ARGUMENTS[kind]))
        node = Node(kind.lower(), arguments, text, start, arguments[-1].end)
        return _accented(node) if kind == "ACCENT" else node

    def _argument(self) -> Node:
        start = self.take("BEGIN").start
        return Node("argument", (self.terms(),), "", start, self.take("END").end)

    def _items(self) -> tuple[Node, ...]:
        items = [self.terms()]
        while self._next in ("SEPARATOR", "RELATION", "CONDITION"):
            items += [self._leaf(), self.terms()]
        return tuple(items)


def _accented(accent: Node) -> Node:
    """Join a letter and its accent into one letter, moving any scripts under it outside."""
    match factors(accent.args[0]):
        case (Node(kind="letter") as name,):
            return accent.make("letter", text=name.text + accent.text)
        case (Node(kind="scripted", args=(Node(kind="letter") as name, *scripts)),):
            name = accent.make("letter", text=name.text + accent.text)
            return accent.make("scripted", name, *scripts)
    return accent
