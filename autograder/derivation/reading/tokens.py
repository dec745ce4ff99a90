"""Turns LaTeX into the tokens a reader sees: no fonts, sizes or spacing, and one spelling each."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from autograder.derivation.problems import MAX_CHARACTERS, MAX_NESTING, Unreadable
from autograder.derivation.reading import vocabulary as words


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int

    def like(self, kind: str, text: str = "") -> "Token":
        return Token(kind, text, self.start, self.end)


_PIECE = re.compile(
    r"""(?P<skip> \s+ | %[^\n]* | [\u200b-\u200d\u2061\u2062\ufeff] | <br\s*/?> )
      | (?P<row> \\\\ \*? (?: \[ \s*-?[\d.]+\s*[a-z]{2}\s* \] )? )
      | (?P<bare> (?<![A-Za-z])
          (?: log | ln | exp | det | arg\s?min | arg\s?max | min | max | const(?:ants?)? | sqrt
            | sum | prod | sigma | tau | lambda | pi ) (?![A-Za-z]) )
      | (?P<raised> [⁰¹²³⁴-⁹⁺⁻⁽⁾ⁱⁿᵀᵈᵗ]+ ) | (?P<lowered> [₀-₉ᵢⱼₖₙ]+ )
      | \\[A-Za-z]+ | \\. | <=> | := | =: | =+> | == | -> | \*\* | \.\.\. | .""",
    re.VERBOSE | re.DOTALL,
)
_RESPELT = {"\\_": "_", "**": "^", "√": "\\sqrt", "==>": "=>", "𝒩": "\\normal", "Σ": "\\Sigma"}
_SPACING = re.compile(r"\\[,;:! ]|~")
_ENDS_OPERAND = {"NUMBER", "LETTER", "WORD", "CLOSE", "PRIME", "BAR_CLOSE", "END", "REFERENCE"}


def ends_operand(token: Token) -> bool:
    return token.kind in _ENDS_OPERAND


def tokenize(latex: str) -> list[Token]:
    """Anything unfamiliar becomes an UNKNOWN token, which does no harm in a label."""
    if len(latex) > MAX_CHARACTERS:
        raise Unreadable(f"it is longer than {MAX_CHARACTERS} characters", MAX_CHARACTERS)
    return _pair_bars(_Expander(latex).sequence(None))


def _pieces(latex: str) -> Iterator[Token]:
    """TeX's own tokens: a command or a single character."""
    for match in _PIECE.finditer(latex):
        text, group = match[0], match.lastgroup
        if group == "skip":
            continue
        if group == "row":
            parts = ["\\\\"]
        elif group == "bare":
            parts = ["\\" + "".join(text.split())]
        elif group:
            parts = ["^" if group == "raised" else "_", "{", *_plain(text), "}"]
        elif text in _RESPELT:
            parts = [_RESPELT[text]]
        elif text.isascii() or text in words.TOKENS or text[0] == "\\":
            parts = [text]
        else:
            parts = ["(", *_plain(text), ")"] if text in "½¼" else list(_plain(text))
        for part in parts:
            yield Token("", part, *match.span())


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _braced(tokens: list[Token], around: Token) -> list[Token]:
    end = max(around.end, tokens[-1].end) if tokens else around.end
    return [around.like("BEGIN"), *tokens, Token("END", "", end, end)]


class _Expander:
    """Gives each command its arguments as TeX does, so that \\frac12 is a half."""

    def __init__(self, latex: str) -> None:
        self.latex = latex
        self.pieces = list(_pieces(latex))
        self.position = 0
        self.nesting = 0

    def peek(self, ahead: int = 0) -> str:
        position = self.position + ahead
        return self.pieces[position].text if position < len(self.pieces) else ""

    def take(self) -> Token:
        self.position += 1
        return self.pieces[self.position - 1]

    def skip(self, text: str) -> bool:
        found = self.peek() == text
        self.position += found
        return found

    def since(self, piece: Token) -> Token:
        return Token("", "", piece.start, self.pieces[self.position - 1].end)

    def sequence(self, opener: Token | None, closer: str = "}") -> list[Token]:
        tokens: list[Token] = []
        while self.peek():
            if opener and self.skip(closer):
                return tokens
            if self.peek() == "\\over" and opener:
                over = self.take()
                below = self.nested(opener, closer)
                return [opener.like("FRACTION"), *_braced(tokens, over), *_braced(below, over)]
            tokens += self.item(tokens[-1] if tokens else None)
        if opener:
            raise Unreadable(f"this {opener.text} is never closed", opener.start)
        return tokens

    def nested(self, opener: Token, closer: str | None) -> list[Token]:
        """All up to `closer` or, without one, a single item."""
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise Unreadable("it is nested too deeply", opener.start)
        tokens = self.sequence(opener, closer) if closer else self.item(None, whole_number=False)
        self.nesting -= 1
        return tokens

    def argument(self, command: Token) -> list[Token]:
        if self.peek() in ("", "}"):
            raise Unreadable(f"something is missing after {command.text}", command.start)
        return self.nested(self.take(), "}") if self.peek() == "{" else self.nested(command, None)

    def braced_argument(self, command: Token) -> list[Token]:
        return _braced(self.argument(command), self.since(command))

    def written_argument(self, command: Token) -> tuple[str, list[Token]]:
        """An argument both as typed and as tokens."""
        first = self.position
        tokens = self.argument(command)
        text = self.latex[self.pieces[first].start : self.pieces[self.position - 1].end]
        return _SPACING.sub(" ", text.removeprefix("{").removesuffix("}")), tokens

    def item(self, previous: Token | None, *, whole_number: bool = True) -> list[Token]:
        piece = self.take()
        text = piece.text
        if _is_digit(text) or (text == "." and _is_digit(self.peek())):
            return [self.number(piece) if whole_number else piece.like("NUMBER", text)]
        if text == "\\Sigma" and self.peek() == "_":
            return [piece.like("OPERATOR", "sum")]
        if text in words.TOKENS:
            return [piece.like(*words.TOKENS[text])]
        if text.isalpha():
            return [piece.like("LETTER", text)]
        if text == "{":
            # Braces are invisible, so they group only where the typist clearly meant them to.
            tokens = self.nested(piece, "}")
            if previous and previous.kind in ("OPERATOR", "SLASH") and tokens:
                return _grouped(tokens, self.since(piece))
            return _stretched(tokens, self.since(piece))
        if text == "}":
            raise Unreadable("this } closes nothing", piece.start)
        if text in ("^", "_"):
            return self.script(piece)
        return self.command(piece)

    def number(self, first: Token) -> Token:
        text, end = first.text, first.end
        while _is_digit(self.peek()) or (
            self.peek() == "." and "." not in text and _is_digit(self.peek(1))
        ):
            if self.pieces[self.position].start > end:
                break
            piece = self.take()
            text, end = text + piece.text, piece.end
        return Token("NUMBER", text, first.start, end)

    def script(self, piece: Token) -> list[Token]:
        if self.peek() == "(":  # x^(i) and A^(-1) look wrong when rendered, but are clear
            opener = self.take()
            tokens = _grouped(self.nested(opener, ")"), self.since(opener))
        elif self.peek() == "-":
            tokens = self.argument(piece) + self.argument(piece)
        else:
            tokens = self.argument(piece)
        if not tokens:
            return []
        if piece.text == "_":
            tokens = [
                token.like("LETTER", ":") if token.text in (":", "·") else token for token in tokens
            ]
        elif len(tokens) == 1 and tokens[0].text in ("+", "*", "'"):
            tokens = [tokens[0].like("LETTER", {"+": "†", "*": "⋆", "'": "⊤"}[tokens[0].text])]
        kind = "SUBSCRIPT" if piece.text == "_" else "SUPERSCRIPT"
        return [piece.like(kind, piece.text), *_braced(tokens, self.since(piece))]

    def command(self, piece: Token) -> list[Token]:
        name = piece.text
        if name in words.IGNORED:
            return []
        if name in words.SIZES:
            self.skip(".")
            if self.peek() in ("<", ">"):
                return [self.take().like("CLOSE" if name.endswith(("right", "r")) else "OPEN", "⟨")]
            return _stretched(self.nested(piece, None), self.since(piece)) if self.peek() else []
        if name in words.IGNORED_WITH_ARGUMENT:
            self.skip("*")
            self.argument(piece)
            return [piece.like("GAP")] if name == "\\hspace" else []
        if name in words.FONTS:
            return _stretched(self.font(piece), self.since(piece))
        if name in words.UPRIGHT_FONTS or name in words.TEXT_FONTS:
            return _stretched(self.text(piece), self.since(piece))
        if name in words.FRACTIONS:
            above = self.braced_argument(piece)
            return [piece.like("FRACTION"), *above, *self.braced_argument(piece)]
        if name in words.ACCENTS:
            accent = name.replace("wide", "").replace("overline", "bar")
            return [piece.like("ACCENT", accent), *self.braced_argument(piece)]
        return self.construction(piece)

    def construction(self, piece: Token) -> list[Token]:
        match piece.text[1:]:
            case "sqrt":
                degree = _braced(self.nested(self.take(), "]"), piece) if self.peek() == "[" else []
                under = (
                    self.nested(self.take(), ")") if self.peek() == "(" else self.argument(piece)
                )
                root = piece.like("ROOT" if degree else "SQRT")
                return [root, *degree, *_braced(under, self.since(piece))]
            case "norm" | "abs":
                bar = "‖" if piece.text == "\\norm" else "|"
                inside = _grouped(self.argument(piece), self.since(piece))
                return [piece.like("BAR", bar), *inside, inside[-1].like("BAR", bar)]
            case "underbrace" | "overbrace":
                inside = self.argument(piece)
                if self.peek() in ("_", "^"):
                    self.argument(self.take())
                if inside and inside[0].kind == "SIGN":  # it joins the braced terms to the rest
                    return inside
                return _grouped(inside, self.since(piece))
            case "overset" | "stackrel" | "underset" | "textcolor":
                note = self.braced_argument(piece)
                main = _stretched(self.argument(piece), self.since(piece))
                if piece.text == "\\underset" and main and main[-1].kind == "OPERATOR":
                    return [*main, piece.like("SUBSCRIPT"), *note]
                return main
            case "begin" | "end":
                layout = self.written_argument(piece)[0].strip()
                if not words.LAYOUTS.fullmatch(layout):
                    return [piece.like("UNKNOWN", f"the {layout} environment")]
                if piece.text == "\\begin" and layout.rstrip("*").endswith(("at", "array")):
                    self.argument(piece)
                return []
            case "ref":
                tag = self.written_argument(piece)[0].strip()
                return [self.since(piece).like("REFERENCE", tag)]
        return [piece.like("UNKNOWN", piece.text)]

    def font(self, piece: Token) -> list[Token]:
        tokens = self.argument(piece)
        letter = tokens[0].text if len(tokens) == 1 else ""
        if piece.text in ("\\mathcal", "\\mathscr") and letter in ("N", "D"):
            return [piece.like("LETTER", "𝒩" if letter == "N" else "𝒟")]
        if piece.text in ("\\mathbb", "\\mathds", "\\mathbbm") and letter == "1":
            return [piece.like("LETTER", "I")]
        return tokens

    def text(self, piece: Token) -> list[Token]:
        self.skip("*")
        written, tokens = self.written_argument(piece)
        word = written.strip(" .")
        if token := words.WORDS.get(word.replace(" ", "").lower()):
            return [piece.like(*token)]
        if word == "arg":
            return []
        if words.THEN.match(word) or words.ASIDE.match(word):
            return [piece.like("PROSE", word)]
        if not re.search(r"(?<![\\A-Za-z])[A-Za-z]{3}|i\.i\.d", word) or word[0] in "+-":
            return tokens
        if re.search(r"\b(of|in|on|to|w\.?r\.?t|without|involving)$", word) and self.peek():
            self.argument(piece)  # the variable in "terms independent of w"
        return [piece.like("WORD", written)]


def _is_digit(text: str) -> bool:
    return text.isascii() and text.isdigit()


def _grouped(tokens: list[Token], span: Token) -> list[Token]:
    opener, closer = Token("OPEN", "{", span.start, span.start), span.like("CLOSE", "{")
    return [opener, *tokens, closer._replace(start=span.end)]


def _stretched(tokens: list[Token], span: Token) -> list[Token]:
    """The tokens, made to cover the command around them, so that a quotation is whole."""
    if tokens:
        tokens[0] = tokens[0]._replace(start=span.start)
        tokens[-1] = tokens[-1]._replace(end=span.end)
    return tokens


def _pair_bars(tokens: list[Token]) -> list[Token]:
    """Decides which bars open, which close and which mean "given", and checks the brackets."""
    paired: list[Token] = []
    open_at: list[int] = []
    pending = tokens[::-1]
    while pending:
        token = pending.pop()
        inner = paired[open_at[-1]] if open_at else token.like("")
        after_operand = bool(paired) and ends_operand(paired[-1])
        if token.kind == "BAR":
            closes_single = after_operand and (inner.kind, inner.text) == ("BAR_OPEN", "|")
            if token.text == "|" and pending and pending[-1][:2] == token[:2] and not closes_single:
                token = Token("BAR", "‖", token.start, pending.pop().end)
            closes = after_operand and (inner.kind, inner.text) == ("BAR_OPEN", token.text)
            token = token.like("BAR_CLOSE" if closes else "BAR_OPEN", token.text)
        elif token[:2] == ("CONDITION", "<") and not after_operand:
            token = token.like("OPEN", "⟨")
        elif token[:2] == ("CONDITION", ">") and inner[:2] == ("OPEN", "⟨"):
            token = token.like("CLOSE", "⟨")
        if token.kind in ("OPEN", "BEGIN", "BAR_OPEN"):
            open_at.append(len(paired))
            if len(open_at) > MAX_NESTING:
                raise Unreadable("it is nested too deeply", token.start)
        elif token.kind in ("CLOSE", "END", "BAR_CLOSE"):
            if token.kind != "BAR_CLOSE" and inner[:2] == ("BAR_OPEN", "|"):
                paired[open_at.pop()] = inner.like("SEPARATOR", "|")
                inner = paired[open_at[-1]] if open_at else token.like("")
            if not open_at or (inner.kind == "BEGIN" and token.kind != "END"):
                raise Unreadable("this bracket closes nothing", token.start)
            if inner.text != token.text:
                raise Unreadable("this bracket is never closed", inner.start)
            open_at.pop()
        paired.append(token)
    if open_at:
        raise Unreadable("this bracket is never closed", paired[open_at[-1]].start)
    return paired
