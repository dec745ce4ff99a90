"""Finds the formulas and the prose that a Markdown cell shows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from autograder.derivation.errors import MAX_CELL, Unreadable
from autograder.derivation.reading.lexer import DEFINITION, Macros, lex

_TAG = re.compile(r"\\tag\*?\s*\{((?:[^{}]|\{[^{}]*+\})*+)\}")
# Each alternative stops at the next opener of its kind, which keeps the search linear.
_MARKUP = re.compile(
    r"""(?P<hidden> <!--.*?(?:-->|\Z) | ~~ (?: (?!~~) . )++ ~~
          | <(?P<struck> s|del|strike )> (?: (?!</?(?P=struck)>) . )*+ </(?P=struck)>
          | !\[ [^\[\]\n]*+ \] \( [^()\n]*+ \)
          | </?(?:br|p|b|i|u|div|span|font|center|img)\b[^<>$]*+> )
      | ^[ \t]* (?P<fence> ```|~~~ ) [^\n`]*+ \n (?P<listing> .*? ) (?: ^[ \t]* (?P=fence) | \Z )
      | ` (?P<code> [^`\n]++ ) `
      | \$\$ (?P<dollars> (?: (?!\$\$) . )*+ ) \$\$
      | \\\\?\[ (?P<brackets> (?: \\\\[^\]] | (?!\\\\?[\[\]]) . )*+ ) \\\\?\]
      | (?P<block> \\begin\{ (?P<name> align|aligned|equation|gather|eqnarray|multline|flalign )
                   \*?\} (?: (?!\\(?:begin|end)\{(?P=name)\*?\}) . )*+ \\end\{(?P=name)\*?\} )
      | \\\\?\( (?P<parentheses> (?: (?!\\\\?[()]) . )*+ ) \\\\?\)
      | (?<!\\) \$ (?<!\$\$(?=\s)) (?P<inline> (?: \\tag\{\$[^${}]*+\$\} | [^$\n] | \n(?!\n) )++ )
        \$ (?!\$(?!\S))""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_QUOTING = re.compile(r"(?m)^[ \t]*+>++(?=\s)")
_WORD = "(?!log|exp|sum|sigma|tau|lam|sqrt|norm|const)[A-Za-z][a-z]{2}"
_LINE = re.compile(
    rf"(?m)(?:^[ \t]*+(?:#++|[*+•]|\d++[.)]|-(?= +\**{_WORD}))[ \t])?[ \t*]*+([^\n]*[^\s*])?"
)
_IS_MATHEMATICS = re.compile(r"[=∝]|\\[A-Za-z]")
PICTURE = re.compile(r"!\[|<img\b|<svg\b|https?://")


class Passage(NamedTuple):
    kind: Literal["prose", "bare", "code", "inline", "display"]  # "bare" mathematics has no dollars
    start: int
    end: int


_KINDS: dict[str, Literal["code", "inline", "display"]] = {
    **dict.fromkeys(("listing", "code"), "code"),
    **dict.fromkeys(("parentheses", "inline"), "inline"),
    **dict.fromkeys(("dollars", "brackets", "block"), "display"),
}


def unquoted(cell: str) -> str:
    """Replace the marks of a block quotation by spaces, so that offsets stay as they are."""
    return _QUOTING.sub(lambda marks: " " * len(marks[0]), cell)


def passages(cell: str) -> list[Passage]:
    """Split a cell into prose and mathematics. Code counts only if no other passage has an =."""
    found = list(_passages(cell, 0, len(cell)))
    texts = (cell[start:end] for kind, start, end in found if kind not in ("prose", "code"))
    has_equation = any("=" in text for text in texts)
    kept = []
    for each in found:
        if each.kind != "code":
            kept.append(each)
        elif not has_equation:
            kept += [p for p in _passages(cell, each.start, each.end) if p.kind != "code"]
    return kept


def unread_passages(cell: str) -> list[Passage]:
    """Return the prose of a cell, and the code in which `passages` finds no mathematics."""
    read = [each.start for each in passages(cell) if each.kind != "prose"]
    return [
        each
        for each in _passages(cell, 0, len(cell))
        if each.kind in ("prose", "code") and not any(each.start <= at < each.end for at in read)
    ]


def _passages(cell: str, start: int, end: int) -> Iterator[Passage]:
    for match in _MARKUP.finditer(cell, start, end):
        yield from _lines(cell, start, match.start())
        if group := next((name for name in _KINDS if match[name]), None):
            yield Passage(_KINDS[group], *match.span(group))
        start = match.end()
    yield from _lines(cell, start, end)


def _lines(cell: str, start: int, end: int) -> Iterator[Passage]:
    for line in _LINE.finditer(cell, start, end):
        if line[1]:
            yield Passage("bare" if _IS_MATHEMATICS.search(line[1]) else "prose", *line.span(1))


def visible_text(cell: str) -> str:
    """Replace comments, HTML tags and what is struck out by as many spaces. Pictures stay."""
    return _MARKUP.sub(
        lambda m: " " * len(m[0]) if m["hidden"] and not PICTURE.match(m[0]) else m[0], cell
    )


def normalise_tag(text: str) -> str:
    return re.sub(r"\\(?:text\w*|math\w+)|[\W_]", "", text.replace("λ", "lambda")).lower()


def has_tag(cell: str, tag: str) -> bool:
    """Return whether the cell shows an equation tag of this name, outside code."""
    if "\\tag" not in cell:
        return False
    shown = _MARKUP.sub(lambda m: " " if m["hidden"] or m["code"] or m["fence"] else m[0], cell)
    return any(normalise_tag(found[1]) == normalise_tag(tag) for found in _TAG.finditer(shown))


def has_mathematics(cell: str) -> bool:
    return len(cell) > MAX_CELL or any(each.kind != "prose" for each in passages(cell))


def macros_in(cells: Iterable[str]) -> Macros:
    """Collect the cells' macros. As in Jupyter, one that any cell defines can be used in all."""
    macros: Macros = {}
    room = MAX_CELL
    for cell in filter(DEFINITION.search, cells):
        if (room := room - len(cell)) < 0:
            break
        for passage in passages(cell):
            if DEFINITION.search(cell, passage.start, passage.end):
                with suppress(Unreadable):
                    lex(cell, passage.start, passage.end, macros)
    return macros
