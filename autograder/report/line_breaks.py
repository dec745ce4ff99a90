"""Cuts a long MathML formula into pieces that a line can break between. Browsers break none."""

import html
import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

LINE = 16.0  # ems, of a phone's line, less a margin for wide fonts
_MAX_TABLE = 1.4 * LINE  # up to here a matrix is set smaller, and beyond it written as a, b; c, d
_SEPARATORS = {"mtable": ";", "mtr": ","}
_BREAK_BEFORE = frozenset("+-−±=≈∝≤≥<>⇒⟹⇔⟺→·⋅×")
_OPEN, _CLOSE = frozenset("([{⟨"), frozenset(")]}⟩")
_SCRIPTS = ("msub", "msup", "msubsup")
_STACKS = ("munder", "mover", "munderover")


def pieces(math: Element) -> list[Element]:
    """Cut a formula into <math> elements to be set side by side."""
    if width(math) <= LINE:
        return [math]
    made = []
    for run in _runs([atom for child in math for atom in _opened(child)], outermost=True):
        made.append(piece := Element("math", math.attrib))
        piece.extend(run)
        if len(made) > 1 and _sign(run[0]) in _BREAK_BEFORE:
            run[0].set("form", "infix")  # or it would be spaced as the sign of a number
    return made


def width(element: Element) -> float:
    """Estimate a width in ems, generously, since the reader's font is unknown."""
    parts = [width(child) for child in element]
    if element.tag in _SCRIPTS and parts:
        return parts[0] + 0.7 * max(parts[1:], default=0)
    if element.tag in ("mfrac", "mtable", *_STACKS):
        return max(parts, default=0) + 0.2
    if sign := _sign(element):
        return 1.3 if sign in _BREAK_BEFORE else 1.6 if sign in "∑∏∫" else 0.55 * len(sign)
    padding = {"mtd": 1.0, "msqrt": 1.0, "mroot": 1.0, "mspace": 0.5}.get(element.tag, 0)
    text = html.unescape(element.text or "")
    return sum(parts) + padding + sum(0.85 if c.isupper() else 0.6 for c in text)


def _sign(element: Element) -> str:
    return html.unescape(element.text or "").strip() if element.tag == "mo" else ""


def _leaf(tag: str, text: str, attributes: dict[str, str]) -> Element:
    leaf = Element(tag, attributes)
    leaf.text = text
    return leaf


def _operator(sign: str) -> Element:
    return _leaf("mo", sign, {"stretchy": "false"})


def _opened(element: Element) -> list[Element]:
    """Rewrite an element that is too long for a line as a row of shorter ones."""
    room = {"mtable": _MAX_TABLE, "mtr": 0, "mtd": 0}.get(element.tag, LINE)
    if width(element) <= room:
        return [element]
    children = list(element)
    if element.tag in ("mrow", "mstyle", "mtd"):
        atoms = [atom for child in children for atom in _opened(child)]
        for at, atom in enumerate(atoms):
            beside = [neighbour.tag for neighbour in atoms[max(at - 1, 0) : at + 2]]
            if _sign(atom) and "mtable" not in beside:
                atom.set("stretchy", "false")  # a bracket's partner may be on another line
        return atoms
    if element.tag in _SEPARATORS:
        rows = ([_operator(_SEPARATORS[element.tag]), *_opened(child)] for child in children)
        return [atom for row in rows for atom in row][1:]
    if element.tag == "mfrac" and len(children) == 2 and "linethickness" not in element.attrib:
        return [*_bracketed(children[:1]), _operator("/"), *_bracketed(children[1:])]
    if element.tag == "msqrt":
        return [_operator("√"), *_bracketed(children)]
    if element.tag == "msup" and len(children) == 2 and width(children[1]) > LINE:
        return [*_opened(children[0]), _operator("^"), *_bracketed(children[1:])]
    if element.tag in _SCRIPTS and children and (base := _opened(children[0])):
        element[0] = base.pop()  # the closing bracket keeps the scripts
        return [*base, element]
    if element.tag == "mtext":
        words = re.findall(r"\s*\S+\s*", html.unescape(element.text or ""))
        return [_leaf("mtext", html.escape(w), element.attrib) for w in words]
    return [element]


def _bracketed(elements: Sequence[Element]) -> list[Element]:
    return [_operator("("), *(atom for e in elements for atom in _opened(e)), _operator(")")]


def _runs(atoms: Sequence[Element], *, outermost: bool) -> Iterator[list[Element]]:
    """Cut between terms outside brackets, or else inside them, or else where a line is full."""
    terms: list[list[Element]] = [[]]
    depth = 0
    for atom in atoms:
        sign, before = _sign(atom), _sign(terms[-1][-1]) if terms[-1] else "("
        is_sign_of_number = before in _OPEN or before in _BREAK_BEFORE
        if sign in _BREAK_BEFORE and not is_sign_of_number and not (outermost and depth > 0):
            terms.append([])
        terms[-1].append(atom)
        base = _sign(atom[0]) if atom.tag in _SCRIPTS and len(atom) else sign
        depth += (base in _OPEN) - (base in _CLOSE)
    for term in filter(None, terms):
        if sum(map(width, term)) <= LINE:
            yield term
        elif outermost:
            yield from _runs(term, outermost=False)
        else:
            yield from _filled(term)


def _filled(atoms: Sequence[Element]) -> Iterator[list[Element]]:
    run: list[Element] = []
    used = 0.0
    for atom in atoms:
        if used + width(atom) > LINE and used > 2 and _sign(atom) not in _CLOSE | {",", ";"}:
            yield run
            run, used = [], 0.0
        run.append(atom)
        used += width(atom)
    yield run
