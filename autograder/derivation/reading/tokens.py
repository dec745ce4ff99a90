"""Turns LaTeX into the tokens a reader sees: no fonts, sizes or spacing, and one spelling each."""

import re
from typing import NamedTuple

from autograder.derivation.problems import MAX_NESTING, Unreadable
from autograder.derivation.reading import vocabulary as words
from autograder.derivation.reading.pieces import Piece


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int

    def like(self, kind: str, text: str = "") -> "Token":
        return Token(kind, text, self.start, self.end)


_SPACING = re.compile(r"\\[,;:! ]|~")
_ENDS_OPERAND = {"NUMBER", "LETTER", "WORD", "CLOSE", "PRIME", "BAR_CLOSE", "END", "REFERENCE"}


def ends_operand(token: Token) -> bool:
    return token.kind in _ENDS_OPERAND


def tokenize(pieces: list[Piece]) -> list[Token]:
    """Anything unfamiliar becomes an UNKNOWN token, which spoils only the link that holds it."""
    expander = _Expander(pieces)
    return expander.sequence(None) + expander.captions


def _braced(tokens: list[Token], around: Token) -> list[Token]:
    end = max(around.end, tokens[-1].end) if tokens else around.end
    return [around.like("BEGIN"), *tokens, Token("END", "", end, end)]


class _Expander:
    """Gives each command its arguments as TeX does, so that \\frac12 is a half."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces
        self.captions: list[Token] = []  # what braces under the formula say, as side remarks
        self.position = 0
        self.nesting = 0

    def peek(self, ahead: int = 0) -> str:
        position = self.position + ahead
        return self.pieces[position].text if position < len(self.pieces) else ""

    def take(self) -> Token:
        self.position += 1
        piece = self.pieces[self.position - 1]
        return Token("", piece.text, piece.start, piece.end)

    def skip(self, text: str) -> bool:
        found = self.peek() == text
        self.position += found
        return found

    def since(self, piece: Token) -> Token:
        return Token("", "", piece.start, self.pieces[self.position - 1].end)

    def sequence(self, opener: Token | None, closer: str = "}") -> list[Token]:
        tokens: list[Token] = []
        inner = 0  # round brackets that are open
        while ahead := self.peek():
            if opener and ahead == closer and not (inner and closer == ")"):
                self.take()
                return tokens
            inner += (ahead == "(") - (ahead == ")")
            if ahead == "\\over" and opener:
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
        text = "".join(piece.typed for piece in self.pieces[first : self.position]).lstrip()
        return _SPACING.sub(" ", text.removeprefix("{").removesuffix("}")), tokens

    def item(self, previous: Token | None, *, whole_number: bool = True) -> list[Token]:
        piece = self.take()
        text = piece.text
        if _is_digit(text) or (text == "." and _is_digit(self.peek())):
            return [self.number(piece) if whole_number else piece.like("NUMBER", text)]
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
        if text in ("^", "_", "**"):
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
            tokens = _grouped(self.parenthesised(piece), self.since(piece))
        elif piece.text == "**" and _is_digit(self.peek()):
            tokens = [self.number(self.take())]
        elif self.peek() == "-":
            tokens = self.argument(piece) + self.argument(piece)
        else:
            tokens = self.argument(piece)
        if not tokens:
            return []
        if piece.text == "_":
            if len(tokens) > 1 and tokens[0].text in (":", "·", "*"):  # as in X_{:,j}
                tokens[0] = tokens[0].like("LETTER", ":")
            if tokens[-1].text in (":", "·", "*"):
                tokens[-1] = tokens[-1].like("LETTER", ":" if tokens[1:] else "⋆")
        elif all(token.kind == "PRIME" for token in tokens):
            return _stretched(tokens, self.since(piece))
        elif len(tokens) == 1 and tokens[0].text in ("+", "*"):
            tokens = [tokens[0].like("LETTER", {"+": "†", "*": "⋆"}[tokens[0].text])]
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
            return [piece.like("ACCENT", words.ACCENTS[name]), *self.braced_argument(piece)]
        if name in words.STRUCK:
            self.argument(piece)
            return [self.since(piece).like("STRUCK")]
        return self.construction(piece)

    def construction(self, piece: Token) -> list[Token]:
        match piece.text[1:]:
            case "sqrt":
                degree = _braced(self.nested(self.take(), "]"), piece) if self.peek() == "[" else []
                under = self.parenthesised(piece)
                root = piece.like("ROOT" if degree else "SQRT")
                return [root, *degree, *_braced(under, self.since(piece))]
            case "norm" | "abs":
                bar = "‖" if piece.text == "\\norm" else "|"
                inside = _grouped(self.parenthesised(piece), self.since(piece))
                return [piece.like("BAR", bar), *inside, inside[-1].like("BAR", bar)]
            case "underbrace" | "overbrace":
                return self.captioned(piece)
            case "cancelto":
                value = self.argument(piece)
                self.argument(piece)
                return _grouped(value, self.since(piece))
            case "tag":
                self.skip("*")
                return [piece.like("TAG", self.written_argument(piece)[0])]
            case "overset" | "stackrel" | "underset" | "textcolor":
                note = self.braced_argument(piece)
                main = _stretched(self.argument(piece), self.since(piece))
                if piece.text == "\\underset" and main and main[-1].kind == "OPERATOR":
                    return [*main, piece.like("SUBSCRIPT"), *note]
                return main
            case "begin" | "end":
                layout = self.written_argument(piece)[0].strip()
                if not words.LAYOUTS.fullmatch(layout):
                    unknown = piece.like("UNKNOWN", f"the {layout} environment is not understood")
                    if piece.text == "\\end":
                        return [self.since(piece).like("CLOSE", layout)]
                    return [piece.like("OPEN", layout), unknown]
                if piece.text == "\\begin" and layout.rstrip("*") in (
                    "alignat",
                    "alignedat",
                    "array",
                ):
                    self.argument(piece)
                return []
            case "ref":
                tag = self.written_argument(piece)[0].strip()
                return [self.since(piece).like("REFERENCE", tag)]
        return [piece.like("UNKNOWN", f"{piece.text} is not understood")]

    def parenthesised(self, command: Token) -> list[Token]:
        """An argument that may be in round brackets, as in sqrt(x)."""
        return self.nested(self.take(), ")") if self.peek() == "(" else self.argument(command)

    def captioned(self, piece: Token) -> list[Token]:
        """What a brace holds. A caption such as A or g(a, b) names it."""
        inside = self.argument(piece)
        caption = self.argument(self.take()) if self.peek() in ("_", "^") else []
        caption = [token for token in caption if token.kind != "RELATION"]
        if inside and _is_name(caption):
            where, equals = piece.like("PROSE", "where"), piece.like("RELATION", "=")
            self.captions += [piece.like("STOP"), where, *caption, equals, *inside]
        if inside and inside[0].kind == "SIGN":  # it joins the braced terms to the rest
            return inside
        return _grouped(inside, self.since(piece))

    def font(self, piece: Token) -> list[Token]:
        tokens = self.argument(piece)
        letter = tokens[0].text if len(tokens) == 1 else ""
        if piece.text in ("\\mathcal", "\\mathscr") and letter == "N":
            return [piece.like("LETTER", "𝒩")]
        if piece.text == "\\mathbb" and letter == "V":
            return [piece.like("LETTER", "Var")]
        if letter == "1" and "box" not in piece.text:
            return [piece.like("LETTER", "𝟏")]
        return tokens

    def text(self, piece: Token) -> list[Token]:
        self.skip("*")
        written, tokens = self.written_argument(piece)
        word = written.strip(" .")
        if token := words.WORDS.get(word.replace(" ", "").lower()):
            return [piece.like(*token)]
        if word == "arg":
            return []
        if words.THEN.match(word) or words.ASIDE.match(word) or word in ("is", "to", "of", "be"):
            return [piece.like("PROSE", word)]
        if not re.search(r"(?<![\\A-Za-z])[A-Za-z]{3}|i\.i\.d", word) or word[0] in "+-":
            return tokens
        unfinished = re.search(r"\b(of|in|on|to|w\.?r\.?t|without|involving)$", word)
        if unfinished and words.CONSTANT.match(word) and self.peek() not in ("", "}"):
            self.argument(piece)  # the variable in "terms independent of w"
        return [piece.like("WORD", written)]


def _is_digit(text: str) -> bool:
    return text.isascii() and text.isdigit()


def _is_name(tokens: list[Token]) -> bool:
    kinds = [token.kind for token in tokens]
    return kinds == ["LETTER"] or (kinds[:2] == ["LETTER", "OPEN"] and kinds[-1] == "CLOSE")


def _grouped(tokens: list[Token], span: Token) -> list[Token]:
    opener, closer = Token("OPEN", "{", span.start, span.start), span.like("CLOSE", "{")
    return [opener, *tokens, closer._replace(start=span.end)]


def _stretched(tokens: list[Token], span: Token) -> list[Token]:
    """The tokens, made to cover the command around them, so that a quotation is whole."""
    if tokens:
        tokens[0] = tokens[0]._replace(start=span.start)
        tokens[-1] = tokens[-1]._replace(end=span.end)
    return tokens
