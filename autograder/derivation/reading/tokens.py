"""Turns lexemes into the parser's tokens: no fonts or spacing, one spelling each, bars paired."""

import re
from typing import NamedTuple

from autograder.derivation.errors import MAX_NESTING, Unreadable
from autograder.derivation.reading import vocabulary
from autograder.derivation.reading.lexer import Lexeme


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int

    def like(self, kind: str, text: str = "") -> "Token":
        return Token(kind, text, self.start, self.end)


OPENS = ("OPEN", "BEGIN", "BAR_OPEN")
CLOSES = ("CLOSE", "END", "BAR_CLOSE")
_STARTS_OPERAND = (*OPENS, "BAR", "NUMBER", "LETTER", "OPERATOR", "FRACTION", "SQRT", "ACCENT")
_SPACING = re.compile(r"\\[,;:! ]|~")
_ENDS_OPERAND = {"NUMBER", "LETTER", "WORD", "CLOSE", "PRIME", "BAR_CLOSE", "END", "REFERENCE"}


def ends_operand(token: Token) -> bool:
    return token.kind in _ENDS_OPERAND


def tokenize(lexemes: list[Lexeme]) -> list[Token]:
    """Return the tokens. Anything unfamiliar becomes UNKNOWN, which spoils only its own link."""
    tokenizer = _Tokenizer(lexemes)
    return _paired(tokenizer.sequence(None) + tokenizer.captions)


def _braced(tokens: list[Token], around: Token) -> list[Token]:
    end = max(around.end, tokens[-1].end) if tokens else around.end
    return [around.like("BEGIN"), *tokens, Token("END", "", end, end)]


class _Tokenizer:
    """Gives each command its arguments as TeX does, so that \\frac12 is a half."""

    def __init__(self, lexemes: list[Lexeme]) -> None:
        self.lexemes = lexemes
        self.captions: list[Token] = []  # what braces under the formula say, as side remarks
        self.position = 0
        self.nesting = 0

    def peek(self, ahead: int = 0) -> str:
        position = self.position + ahead
        return self.lexemes[position].text if position < len(self.lexemes) else ""

    def take(self) -> Token:
        self.position += 1
        lexeme = self.lexemes[self.position - 1]
        return Token("", lexeme.text, lexeme.start, lexeme.end)

    def skip(self, text: str) -> None:
        if self.peek() == text:
            self.position += 1

    def since(self, lexeme: Token) -> Token:
        return Token("", "", lexeme.start, self.lexemes[self.position - 1].end)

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
        """Read all up to `closer` or, without one, a single item."""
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
        """Read an argument, and return it both as typed and as tokens."""
        first = self.position
        tokens = self.argument(command)
        text = "".join(lexeme.typed for lexeme in self.lexemes[first : self.position]).lstrip()
        return _SPACING.sub(" ", text.removeprefix("{").removesuffix("}")), tokens

    def item(self, previous: Token | None, *, whole_number: bool = True) -> list[Token]:
        lexeme = self.take()
        text = lexeme.text
        if _is_digit(text) or (text == "." and _is_digit(self.peek())):
            return [self.number(lexeme) if whole_number else lexeme.like("NUMBER", text)]
        if text in vocabulary.TOKENS:
            return [lexeme.like(*vocabulary.TOKENS[text])]
        if text.isalpha():
            return [lexeme.like("LETTER", text)]
        if text == "{":
            # Braces are invisible, so they group only where the typist clearly meant them to.
            tokens = self.nested(lexeme, "}")
            if previous and previous.kind in ("OPERATOR", "SLASH") and tokens:
                return _grouped(tokens, self.since(lexeme))
            return _stretched(tokens, self.since(lexeme))
        if text == "}":
            raise Unreadable("this } closes nothing", lexeme.start)
        if text in ("^", "_", "**"):
            return self.script(lexeme)
        return self.command(lexeme)

    def number(self, first: Token) -> Token:
        text, end = first.text, first.end
        while _is_digit(self.peek()) or (
            self.peek() == "." and "." not in text and _is_digit(self.peek(1))
        ):
            if self.lexemes[self.position].start > end:
                break
            lexeme = self.take()
            text, end = text + lexeme.text, lexeme.end
        return Token("NUMBER", text, first.start, end)

    def script(self, lexeme: Token) -> list[Token]:
        if self.peek() == "(":  # x^(i) and A^(-1) look wrong when rendered, but are clear
            tokens = _grouped(self.parenthesised(lexeme), self.since(lexeme))
        elif lexeme.text == "**" and _is_digit(self.peek()):
            tokens = [self.number(self.take())]
        elif self.peek() == "-":
            tokens = self.argument(lexeme) + self.argument(lexeme)
        else:
            tokens = self.argument(lexeme)
        if not tokens:
            return []
        if lexeme.text == "_":
            if len(tokens) > 1 and tokens[0].text in (":", "·", "*"):  # as in X_{:,j}
                tokens[0] = tokens[0].like("LETTER", ":")
            if tokens[-1].text in (":", "·", "*"):
                tokens[-1] = tokens[-1].like("LETTER", ":" if tokens[1:] else "⋆")
        elif all(token.kind == "PRIME" for token in tokens):
            return _stretched(tokens, self.since(lexeme))
        elif len(tokens) == 1 and tokens[0].text in ("+", "*"):
            tokens = [tokens[0].like("LETTER", {"+": "†", "*": "⋆"}[tokens[0].text])]
        kind = "SUBSCRIPT" if lexeme.text == "_" else "SUPERSCRIPT"
        return [lexeme.like(kind, lexeme.text), *_braced(tokens, self.since(lexeme))]

    def command(self, lexeme: Token) -> list[Token]:
        name = lexeme.text
        if name in vocabulary.IGNORED:
            return []
        if name == "\\arg":
            return self.after_arg(lexeme)
        if name in vocabulary.SIZES:
            self.skip(".")
            if self.peek() in ("<", ">"):
                return [self.take().like("CLOSE" if name.endswith(("right", "r")) else "OPEN", "⟨")]
            return _stretched(self.nested(lexeme, None), self.since(lexeme)) if self.peek() else []
        if name in vocabulary.IGNORED_WITH_ARGUMENT:
            self.skip("*")
            self.argument(lexeme)
            return [lexeme.like("GAP")] if name == "\\hspace" else []
        if name in vocabulary.FONTS:
            return _stretched(self.font(lexeme), self.since(lexeme))
        if name in vocabulary.UPRIGHT_FONTS or name in vocabulary.TEXT_FONTS:
            return _stretched(self.text(lexeme), self.since(lexeme))
        if name in vocabulary.FRACTIONS:
            above = self.braced_argument(lexeme)
            return [lexeme.like("FRACTION"), *above, *self.braced_argument(lexeme)]
        if name in vocabulary.ACCENTS:
            return [lexeme.like("ACCENT", vocabulary.ACCENTS[name]), *self.braced_argument(lexeme)]
        if name in vocabulary.STRUCK:
            self.argument(lexeme)
            return [self.since(lexeme).like("STRUCK")]
        return self.construction(lexeme)

    def after_arg(self, arg: Token) -> list[Token]:
        """Read the min or max that follows "arg", widened so that a quotation holds both."""
        while self.peek() in vocabulary.IGNORED:
            self.take()
        if self.peek() in ("", "}"):
            return []
        return _stretched(self.nested(arg, None), self.since(arg))

    def construction(self, lexeme: Token) -> list[Token]:
        match lexeme.text[1:]:
            case "sqrt":
                has_degree = self.peek() == "["
                degree = _braced(self.nested(self.take(), "]"), lexeme) if has_degree else []
                under = self.parenthesised(lexeme)
                root = lexeme.like("ROOT" if degree else "SQRT")
                return [root, *degree, *_braced(under, self.since(lexeme))]
            case "norm" | "abs":
                bar = "‖" if lexeme.text == "\\norm" else "|"
                inside = _grouped(self.parenthesised(lexeme), self.since(lexeme))
                return [lexeme.like("BAR", bar), *inside, inside[-1].like("BAR", bar)]
            case "underbrace" | "overbrace":
                return self.captioned(lexeme)
            case "cancelto":
                value = self.argument(lexeme)
                self.argument(lexeme)
                return _grouped(value, self.since(lexeme))
            case "tag":
                self.skip("*")
                return [lexeme.like("TAG", self.written_argument(lexeme)[0])]
            case "overset" | "stackrel" | "underset" | "textcolor":
                note = self.braced_argument(lexeme)
                main = _stretched(self.argument(lexeme), self.since(lexeme))
                if lexeme.text == "\\underset" and main and main[-1].kind == "OPERATOR":
                    return [*main, lexeme.like("SUBSCRIPT"), *note]
                return main
            case "begin" | "end":
                layout = self.written_argument(lexeme)[0].strip()
                if not vocabulary.LAYOUTS.fullmatch(layout):
                    unknown = lexeme.like("UNKNOWN", f"the {layout} environment is not understood")
                    if lexeme.text == "\\end":
                        return [self.since(lexeme).like("CLOSE", layout)]
                    return [lexeme.like("OPEN", layout), unknown]
                has_argument = layout.rstrip("*") in ("alignat", "alignedat", "array")
                if lexeme.text == "\\begin" and has_argument:
                    self.argument(lexeme)
                return []
            case "ref":
                tag = self.written_argument(lexeme)[0].strip()
                return [self.since(lexeme).like("REFERENCE", tag)]
        return [lexeme.like("UNKNOWN", f"{lexeme.text} is not understood")]

    def parenthesised(self, command: Token) -> list[Token]:
        """Read an argument that may be in round brackets, as in sqrt(x)."""
        return self.nested(self.take(), ")") if self.peek() == "(" else self.argument(command)

    def captioned(self, lexeme: Token) -> list[Token]:
        """Read what a brace holds. A caption such as A or g(a, b) is noted as its definition."""
        inside = self.argument(lexeme)
        caption = self.argument(self.take()) if self.peek() in ("_", "^") else []
        caption = [token for token in caption if token.kind != "RELATION"]
        if inside and _is_name(caption):
            where, equals = lexeme.like("PROSE", "where"), lexeme.like("RELATION", "=")
            self.captions += [lexeme.like("STOP"), where, *caption, equals, *inside]
        if inside and inside[0].kind == "SIGN":  # it joins the braced terms to the rest
            return inside
        return _grouped(inside, self.since(lexeme))

    def font(self, lexeme: Token) -> list[Token]:
        tokens = self.argument(lexeme)
        letter = tokens[0].text if len(tokens) == 1 else ""
        if lexeme.text in ("\\mathcal", "\\mathscr") and letter == "N":
            return [lexeme.like("LETTER", "𝒩")]
        if lexeme.text == "\\mathbb" and letter == "V":
            return [lexeme.like("LETTER", "Var")]
        if letter == "1" and "box" not in lexeme.text:
            return [lexeme.like("LETTER", "𝟏")]
        return tokens

    def text(self, lexeme: Token) -> list[Token]:
        self.skip("*")
        written, tokens = self.written_argument(lexeme)
        word = written.strip(" .")
        if token := vocabulary.WORDS.get(word.replace(" ", "").lower()):
            return [lexeme.like(*token)]
        if word == "arg":
            return self.after_arg(lexeme)
        is_joining = word in ("is", "to", "of", "be")
        if is_joining or vocabulary.THEN.match(word) or vocabulary.ASIDE.match(word):
            return [lexeme.like("PROSE", word)]
        if not re.search(r"(?<![\\A-Za-z])[A-Za-z]{3}|i\.i\.d", word) or word[0] in "+-":
            return tokens
        unfinished_reason = re.search(r"\b(of|in|on|to|w\.?r\.?t|without|involving)$", word)
        if unfinished_reason and vocabulary.CONSTANT.match(word) and self.peek() not in ("", "}"):
            self.argument(lexeme)  # the variable in "terms independent of w"
        return [lexeme.like("WORD", written)]


def _is_digit(text: str) -> bool:
    return text.isascii() and text.isdigit()


def _is_name(tokens: list[Token]) -> bool:
    kinds = [token.kind for token in tokens]
    return kinds == ["LETTER"] or (kinds[:2] == ["LETTER", "OPEN"] and kinds[-1] == "CLOSE")


def _grouped(tokens: list[Token], span: Token) -> list[Token]:
    opener, closer = Token("OPEN", "{", span.start, span.start), span.like("CLOSE", "{")
    return [opener, *tokens, closer._replace(start=span.end)]


def _stretched(tokens: list[Token], span: Token) -> list[Token]:
    """Widen the tokens in place to cover the command around them, so that a quotation is whole."""
    if tokens:
        tokens[0] = tokens[0]._replace(start=span.start)
        tokens[-1] = tokens[-1]._replace(end=span.end)
    return tokens


def _paired(tokens: list[Token]) -> list[Token]:
    """Decide which bars open, which close and which mean "given", and check the brackets."""
    done: list[Token] = []
    open_at: list[int] = []
    pending = _without_struck(tokens)[::-1]
    states_independence = any(token.text == "⊥" for token in tokens)
    while pending:
        token = pending.pop()
        inner = done[open_at[-1]] if open_at else token.like("")
        after_operand = bool(done) and ends_operand(done[-1])
        if token[:2] == ("BAR", "|") and states_independence and not open_at:
            token = token.like("SEPARATOR", "|")
        elif token.kind == "BAR":
            closes_single = after_operand and (inner.kind, inner.text) == ("BAR_OPEN", "|")
            if token.text == "|" and pending and pending[-1][:2] == token[:2] and not closes_single:
                token = Token("BAR", "‖", token.start, pending.pop().end)
            closes = after_operand and (inner.kind, inner.text) == ("BAR_OPEN", token.text)
            token = token.like("BAR_CLOSE" if closes else "BAR_OPEN", token.text)
        elif token[:2] == ("CONDITION", "<") and not after_operand:
            token = token.like("OPEN", "⟨")
        elif token[:2] == ("CONDITION", ">") and inner[:2] == ("OPEN", "⟨"):
            token = token.like("CLOSE", "⟨")
        if token.kind in OPENS:
            open_at.append(len(done))
            if len(open_at) > MAX_NESTING:
                raise Unreadable("it is nested too deeply", token.start)
        elif token.kind in CLOSES:
            if token.kind != "BAR_CLOSE" and inner[:2] == ("BAR_OPEN", "|"):
                done[open_at.pop()] = inner.like("SEPARATOR", "|")
                inner = done[open_at[-1]] if open_at else token.like("")
            if not open_at or (inner.kind == "BEGIN" and token.kind != "END"):
                raise Unreadable("this bracket closes nothing", token.start)
            if inner.text != token.text:
                raise Unreadable("this bracket is never closed", inner.start)
            open_at.pop()
        done.append(token)
    if open_at:
        raise Unreadable("this bracket is never closed", done[open_at[-1]].start)
    return done


def _without_struck(tokens: list[Token]) -> list[Token]:
    """Drop what is struck out. Where that would leave a hole, a term leaves 0 and a factor 1."""
    kept: list[Token] = []
    for at, token in enumerate(tokens):
        if token.kind != "STRUCK":
            kept.append(token)
            continue
        before = kept[-1] if kept else token
        after = tokens[at + 1] if at + 1 < len(tokens) else token.like("")
        near = {before.kind, after.kind}
        if near & {"TIMES", "SLASH"} or after.kind == "SUPERSCRIPT":
            kept.append(token.like("NUMBER", "1"))
        elif ends_operand(before) or after.kind in (*_STARTS_OPERAND, "STRUCK"):
            continue
        elif "SIGN" in near or before.kind in OPENS:
            kept.append(token.like("NUMBER", "0" if "SIGN" in near else "1"))
        elif near == {"RELATION"}:
            kept.pop()
    return kept
