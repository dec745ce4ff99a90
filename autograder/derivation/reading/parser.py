"""The grammar of one link. The tree records what was typed; `meaning` decides what it says."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import lark

from autograder.derivation.problems import Unreadable
from autograder.derivation.reading.chain import Link
from autograder.derivation.reading.tokens import Token
from autograder.derivation.tree import Node, spanning

# A product stays flat: how far a log, a sum or a slash reaches is not a matter of syntax.
_GRAMMAR = r"""
terms: first_term term*
first_term: SIGN* product -> term
term: SIGN+ product
product: _operand (_joiner? _operand)*
_joiner: (TIMES | SLASH) SIGN?
_operand: (operator SIGN?)* factor
operator: OPERATOR _script*
?factor: atom | scripted
scripted: atom _script+
_script: subscript | superscript | PRIME
subscript: SUBSCRIPT BEGIN _items END
superscript: SUPERSCRIPT argument
?atom: NUMBER | LETTER | WORD | REFERENCE
     | OPEN _items CLOSE           -> brackets
     | BAR_OPEN terms BAR_CLOSE    -> bars
     | FRACTION argument argument  -> fraction
     | SQRT argument               -> sqrt
     | ROOT argument argument      -> root
     | ACCENT argument             -> accent
argument: BEGIN terms END
_items: terms ((SEPARATOR | RELATION | CONDITION) terms)*

%declare NUMBER LETTER WORD REFERENCE SIGN TIMES SLASH OPERATOR PRIME SUBSCRIPT SUPERSCRIPT
%declare BEGIN END OPEN CLOSE BAR_OPEN BAR_CLOSE FRACTION SQRT ROOT ACCENT
%declare SEPARATOR RELATION CONDITION
"""


def parse(link: Link) -> Node:
    if not link.tokens:
        raise Unreadable("nothing follows this sign", link.at)
    try:
        tree: Any = _parser().parse(link.tokens)
    except lark.UnexpectedToken as error:
        if error.token.type == "$END":
            raise Unreadable("it stops short here", link.tokens[-1].start) from None
        token = error.token.value
        if token.kind == "UNKNOWN":
            raise Unreadable(f"{token.text} is not understood", token.start) from None
        raise Unreadable("something is missing or out of place here", token.start) from None
    return _node(tree)


class _Lexer(lark.lexer.Lexer):
    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, tokens: Sequence[Token]) -> Iterator[lark.Token]:  # type: ignore[override]
        return (lark.Token(token.kind, token) for token in tokens)


def _node(child: Node | lark.Token) -> Node:
    if isinstance(child, Node):
        return child
    kind, text, start, end = child.value
    return Node(kind.lower(), (), text, start, end)


class _Builder(lark.Transformer[lark.Token, Node]):
    def __default__(self, rule: str, children: list[Any], meta: object) -> Any:
        if rule.startswith("_"):  # lark splices these into their parent
            return lark.Tree(rule, children)
        nodes = [_node(child) for child in children]
        first, last = nodes[0], nodes[-1]
        start, end = first.start, max(node.end for node in nodes)
        match rule:
            case "term":
                negative = sum(node.text == "-" for node in nodes[:-1]) % 2
                return Node("term", (last,), "-" if negative else "+", start, end)
            case "terms" | "product" | "scripted":
                return spanning(str(rule), *nodes)
            case "argument":
                return Node("argument", (nodes[1],), "", start, end)
            case "subscript":
                return Node("subscript", tuple(nodes[2:-1]), "", start, end)
            case "brackets" | "bars":
                return Node(str(rule), tuple(nodes[1:-1]), first.text, start, end)
        return Node(str(rule), tuple(nodes[1:]), first.text, start, end)


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="terms", parser="lalr", lexer=_Lexer, transformer=_Builder())
