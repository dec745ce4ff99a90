"""Cuts a formula into lexemes, a TeX command or a character each, and expands macros.

Unicode, bare names such as `sigma`, and NumPy's spellings become the commands that they stand for.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from autograder.derivation.errors import MAX_CHARACTERS, Unreadable
from autograder.derivation.reading import vocabulary


class Lexeme(NamedTuple):
    text: str
    typed: str  # with the white space before it
    start: int
    end: int


Macros = dict[str, tuple[int, list[Lexeme]]]  # the number of arguments, and the body

_NAME = r"""(?: det | arg\s?min | arg\s?max | min | max | const(?:ants?)? | sqrt | sum | prod | pi
              | sigma | tau | lambda_? | lam | mu | Var | Cov | tanh | sigmoid | softmax | diag
              | p?inv | solve | eye | norm | log | ln | exp ) (?![A-Za-z])"""
_JOINING = "so|or|and|for|let|then|thus|hence|since|where|with|gives|therefore"
_WORD = r"(?:[A-Za-z][a-z]{2,}|(?i:so|we|is|it|by|to|of|in|as|be|or|if|at|an|my|on))(?![A-Za-z])"
_PIECE = r"""
    (?P<skip> \s+ | %[^\n]* | [\u200b-\u200d\u2061\u2062\ufeff] | <br\s*/?>
            | \b(?:np|numpy|linalg)\. )
  | (?P<row> \\\\ \*? (?: \[ \s*-?[\d.]+\s*[a-z]{2}\s* \] )? )
  | (?P<gap> (?: (?: \\[ ;:] | ~ ) \s*+ ){2,} )
  | (?P<words> (?<![A-Za-z^_]) (?: WORDS ) (?![A-Za-z]) )
  | (?P<bare> (?<![A-Za-z]) NAME | \barg(?=\s*\\)
           | (?<![A-Za-z]{2}) (?: log | ln | exp ) (?![a-z]{2}) )
  | (?P<raised> [⁰¹²³⁴-⁹⁺⁻⁽⁾ⁱⁿᵀᵈᵗ]+ | (?<=[\w)\]}])⊤ ) | (?P<lowered> [₀-₉ᵢⱼₖₙ]+ )
  | \\mid\s*\\mid\b | \\dot= | \.T\b | \.dot\b | [^\W\d_][\u0302-\u0304]
  | \\[A-Za-z]+ | \\. | <=> | := | =: | =+> | == | != | -> | \*\* | \.\.\. | ."""
_IN_FORMULA, _IN_PROSE = (
    re.compile(_PIECE.replace("WORDS", run).replace("NAME", _NAME), re.VERBOSE | re.DOTALL)
    for run in (_JOINING, rf"(?:{_WORD}[ ,:-]+){{0,30}} (?!NAME) {_WORD}")
)
_RESPELT = {
    "\\_": ["_"],
    "\\^": ["^"],
    "\\dot=": ["="],
    "√": ["\\sqrt"],
    "==>": ["=>"],
    "𝒩": ["\\normal"],
    "\\mid\\mid": ["‖"],
    "\\lam": ["\\lambda"],
    ".T": ["^", "T"],
    ".dot": ["@"],
}
_DEFINERS = ("\\newcommand", "\\renewcommand", "\\providecommand", "\\def", "\\DeclareMathOperator")
DEFINITION = re.compile("|".join(map(re.escape, _DEFINERS)))


def lex(text: str, start: int, end: int, macros: Macros, *, prose: bool = False) -> list[Lexeme]:
    """Cut text into lexemes, adding its definitions to `macros`. In `prose`, words stay whole."""
    if end - start > MAX_CHARACTERS:
        raise Unreadable(f"it is longer than {MAX_CHARACTERS} characters", start + MAX_CHARACTERS)
    pending = list(_scan(text, start, end, _IN_PROSE if prose else _IN_FORMULA))[::-1]
    done: list[Lexeme] = []
    room = MAX_CHARACTERS
    while pending:
        lexeme = pending.pop()
        if lexeme.text in _DEFINERS:
            _define_macro(lexeme, pending, macros)
        elif lexeme.text in macros:
            written = _expand_macro(lexeme, pending, macros, room)
            room -= max(len(written), len(macros[lexeme.text][1]), 1)
            pending += reversed(written)
        else:
            done.append(lexeme)
    return done


def _scan(text: str, start: int, end: int, pattern: re.Pattern[str]) -> Iterator[Lexeme]:
    space = ""
    for match in pattern.finditer(text, start, end):
        if match.lastgroup == "skip":
            space = " "
        elif match.lastgroup == "words":
            shown = space + match[0] + (" " if text.startswith(" ", match.end()) else "")
            for part, typed in (("\\text", ""), ("{", ""), (match[0], shown), ("}", "")):
                yield Lexeme(part, typed, *match.span())
        else:
            for at, part in enumerate(_spelling(match[0], match.lastgroup)):
                yield Lexeme(part, "" if at else space + match[0], *match.span())
            space = ""


def _spelling(text: str, group: str | None) -> list[str]:
    if group in ("row", "gap"):
        return ["\\\\" if group == "row" else "\\quad"]
    if group in ("raised", "lowered"):
        return ["^" if group == "raised" else "_", "{", *unicodedata.normalize("NFKC", text), "}"]
    if group == "bare" or text.startswith("\\mid"):
        text = "\\" + "".join(text.split()).strip("_\\")
    if text in _RESPELT:
        return _RESPELT[text]
    if text.isascii() or text in vocabulary.TOKENS or text[0] == "\\":
        return [text]
    plain = unicodedata.normalize("NFKD", text)
    if plain[1:] in vocabulary.ACCENT_COMMANDS:
        return [vocabulary.ACCENT_COMMANDS[plain[1:]], plain[0]]
    return ["(", *plain, ")"] if "⁄" in plain else list(unicodedata.normalize("NFKC", text))


def _argument(command: Lexeme, pending: list[Lexeme]) -> list[Lexeme]:
    taken: list[Lexeme] = []
    depth = 0
    while pending:
        taken.append(pending.pop())
        depth += (taken[-1].text == "{") - (taken[-1].text == "}")
        if depth == 0:
            return taken
    raise Unreadable(f"something is missing after {command.text}", command.start)


def _unbraced(argument: list[Lexeme]) -> list[Lexeme]:
    return argument[1:-1] if argument[1:] else argument


def _define_macro(definer: Lexeme, pending: list[Lexeme], macros: Macros) -> None:
    if pending and pending[-1].text == "*":
        pending.pop()
    name = "".join(lexeme.text for lexeme in _unbraced(_argument(definer, pending)))
    between = ""  # "[2]" or "#1#2"
    while pending and pending[-1].text != "{":
        between += pending.pop().text
    body = _unbraced(_argument(definer, pending))
    if definer.text == "\\DeclareMathOperator":
        command, opener, closer = (Lexeme(text, text, 0, 0) for text in ("\\operatorname", *"{}"))
        body = [command, opener, *body, closer]
    if name.startswith("\\") and re.fullmatch(r"(\[[0-9]\])?|(#[1-9])*", between):
        macros[name] = int(between[1]) if "[" in between else between.count("#"), body


def _expand_macro(name: Lexeme, pending: list[Lexeme], macros: Macros, room: int) -> list[Lexeme]:
    """Pop a macro's arguments and return its body, placed at the call, in under `room` lexemes."""
    count, body = macros[name.text]
    taken = [_argument(name, pending) for _ in range(count)]
    arguments = {str(number): _unbraced(each) for number, each in enumerate(taken, 1)}
    end = max([name.end, *(each[-1].end for each in taken)])
    written: list[Lexeme] = []
    for before, lexeme in zip([name, *body], body, strict=False):
        if lexeme.text != "#":
            written += arguments.get(lexeme.text, [lexeme]) if before.text == "#" else [lexeme]
        if len(written) >= room:
            break
    if len(written) >= room:
        raise Unreadable("its macros are too long, or never end", name.start)
    return [lexeme._replace(start=name.start, end=end) for lexeme in written]
