"""Finds tagged equations in Markdown."""

import re
from collections.abc import Iterable, Iterator

_TAG = re.compile(r"\\tag\*?\s*\{((?:[^{}]|\{[^{}]*+\})*+)\}")
_NOT_SHOWN = re.compile(
    r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|<!--.*?(?:-->|\Z)|`[^`\n]*+`", re.DOTALL | re.MULTILINE
)
# Each alternative stops at the next opener of its kind, which keeps the search linear.
_EQUATION = re.compile(
    r"""\$\$ (?P<dollars> (?: (?!\$\$) . )*+ ) \$\$
      | \\\\?\[ (?P<brackets> (?: \\\\[^\]] | (?!\\\\?[\[\]]) . )*+ ) \\\\?\]
      | (?P<block> \\begin\{ (?P<name> align|equation|gather|eqnarray|multline|flalign ) \*?\}
                   (?: (?!\\(?:begin|end)\{(?P=name)\*?\}) . )*+ \\end\{(?P=name)\*?\} )
      | (?<![\\$]) \$ (?P<inline> (?: [^$\n] | \n(?!\n) )++ ) \$ (?!\$(?!\S))""",
    re.VERBOSE | re.DOTALL,
)
_ROW_END = re.compile(r"\\\\|\Z")


def tagged_equations(cells: Iterable[str]) -> dict[str, str]:
    """LaTeX by tag. Of two equations with one tag, the later counts."""
    return {
        tag: latex.strip() for cell in cells if "\\tag" in cell for tag, latex in _in_cell(cell)
    }


def plain_tag(text: str) -> str:
    return re.sub(r"\\(?:text\w*|math\w+)|[\W_]", "", text.replace("λ", "lambda")).lower()


def _in_cell(cell: str) -> Iterator[tuple[str, str]]:
    text = re.sub(r"(?m)^[ \t]*>+ ", "", _NOT_SHOWN.sub(" ", cell))
    text = _TAG.sub(lambda tag: tag[0].replace("$", ""), text)
    end, previous = 0, ""
    for match in _EQUATION.finditer(text):
        yield from _outside(text[end : match.start()], previous)
        latex = match["dollars"] or match["brackets"] or match["block"] or match["inline"] or ""
        yield from _by_rows(latex)
        end, previous = match.end(), latex
    yield from _outside(text[end:], previous)


def _by_rows(latex: str) -> Iterator[tuple[str, str]]:
    """One environment may hold several steps, each ending with the row of its tag."""
    tags = list(_TAG.finditer(latex))
    start = 0
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        row_end = following and _ROW_END.search(latex, tag.end(), following.start())
        end = len(latex)
        if row_end:
            end = row_end.start() if row_end[0] else tag.end()
        yield plain_tag(tag[1]), latex[start:end]
        start = end + len(row_end[0] if row_end else "")


def _outside(text: str, previous: str) -> Iterator[tuple[str, str]]:
    """A tag typed just after its equation, or in one that lacks a dollar sign."""
    start = 0
    for tag in _TAG.finditer(text):
        before = text[start : tag.start()]
        if not before.strip() and not start:
            yield plain_tag(tag[1]), previous
        elif "=" in (latex := re.split(r"\n\s*\n|\$\$", before)[-1]):
            yield plain_tag(tag[1]), latex
        start = tag.end()
