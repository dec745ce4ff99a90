"""Writes a semantic tree as LaTeX that can be read in only one way."""

import re

from autograder.derivation.reading import vocabulary
from autograder.derivation.tree import Node

_SUM, _PREFIX, _PRODUCT, _POWER, _ATOM = range(5)  # how tightly a form holds together
_COMMANDS = {letter: rf"\{name} " for name, letter in vocabulary.LETTERS.items() if letter != "l"}
_COMMANDS |= {"ε": r"\varepsilon ", "θ": r"\theta ", "φ": r"\phi ", "…": r"\dots ", "⋆": "*"}
_NUMBERS = {vocabulary.NUMBERS["π"]: r"\pi ", vocabulary.NUMBERS["e"]: "e"}
_NOT_SHOWN = re.compile(
    r"\\(?:tag|label)\*?\s*\{(?:[^{}]|\{[^{}]*\})*\}|\\nonumber|\\notag|\$+|\\\\|(?<!\\)&"
    rf"|\\(?:begin|end)\{{(?:{vocabulary.LAYOUTS.pattern})\}}"
)

# A template, how tightly it holds, and how tightly each argument must hold to need no brackets.
_FORMS: dict[str, tuple[str, int, tuple[int, ...]]] = {
    "negate": ("-@", _SUM, (_PREFIX,)),
    "multiply": (r"@\,@", _PRODUCT, (_PRODUCT, _PRODUCT)),
    "entry_product": (r"@\,@", _PRODUCT, (_PRODUCT, _PRODUCT)),
    "dot": (r"@ \cdot @", _PREFIX, (_PRODUCT, _PRODUCT)),
    "hadamard": (r"@ \odot @", _PREFIX, (_POWER, _POWER)),
    "inner": (r"\langle @, @ \rangle", _ATOM, (_SUM, _SUM)),
    "divide": (r"\frac{@}{@}", _POWER, (_SUM, _SUM)),
    "power": ("@^{@}", _POWER, (_ATOM, _SUM)),
    "entry_power": ("@^{@}", _POWER, (_ATOM, _SUM)),
    "transpose": (r"@^{\top}", _POWER, (_ATOM,)),
    "pseudoinverse": ("@^{+}", _POWER, (_ATOM,)),
    "bars": (r"\left| @ \right|", _ATOM, (_SUM,)),
    "constant": ("C", _ATOM, ()),
    "ones": (r"\mathbf{1}_{@}", _ATOM, (_SUM,)),
    "unit": (r"\mathbf{e}_{@}^{(@)}", _POWER, (_SUM, _SUM)),
    "length": (r"\operatorname{size}(@)", _POWER, (_SUM,)),
    "normal": (r"\mathcal{N}\left(@ \mid @, @\right)", _POWER, (_SUM,) * 3),
    "covariance": (r"\operatorname{Cov}\left(@, @\right)", _POWER, (_SUM, _SUM)),
    "trace": (r"\operatorname{tr}\left(@\right)", _POWER, (_SUM,)),
    **{
        kind: (rf"\operatorname{{{kind}}}\left(@\right)", _POWER, (_SUM,))
        for kind in ("log", "exp", "det", "tanh", "sigmoid", "softmax", "diag")
    },
}


def quote(text: str, start: int, end: int) -> str:
    """Return part of a cell as LaTeX that stands alone, with its braces balanced."""
    part = " ".join(_NOT_SHOWN.sub(" ", text[start:end]).split())
    bare = re.sub(r"\\[{}]", "", part)
    unclosed = bare.count("{") - bare.count("}")
    for _ in range(-unclosed):
        part = part.removesuffix("}").rstrip()
    return part + "}" * unclosed


def to_latex(tree: Node, text: str) -> str:
    """Print a semantic tree. Names with no formula are quoted from `text`, the tree's source."""
    return " ".join(_Printer(text).write(tree, _SUM).split())


def _name(name: str) -> str:
    base, *scripts = re.split(r"(?=[_^'])", name)
    if base[1:] in vocabulary.ACCENT_COMMANDS:
        base = f"{vocabulary.ACCENT_COMMANDS[base[1:]]}{{{base[0]}}}"
    elif len(base) > 1:
        base = rf"\text{{{base}}}"
    marks = (script if script == "'" else f"{script[0]}{{{script[1:]}}}" for script in scripts)
    return "".join(_COMMANDS.get(character, character) for character in base + "".join(marks))


def _starts_with_digit(node: Node) -> bool:
    while node.kind in ("group", "multiply", "power"):
        node = node.args[0]
    return node.kind == "number" and node.text not in _NUMBERS


class _Printer:
    def __init__(self, text: str) -> None:
        self._text = text

    def write(self, node: Node, needed: int) -> str:
        written, tightness = self._form(node)
        return written if tightness >= needed else rf"\left({written}\right)"

    def _list(self, nodes: tuple[Node, ...]) -> str:
        return ", ".join(self.write(node, _SUM) for node in nodes)

    def _form(self, node: Node) -> tuple[str, int]:
        args, text = node.args, node.text
        if node.kind == "multiply" and _starts_with_digit(args[1]):
            return self._form(node.make("dot", *args))
        if node.kind == "power" and args[1].text == "0.5":
            return rf"\sqrt{{{self._list(args[:1])}}}", _POWER
        if form := _FORMS.get(node.kind):
            first, *rest = form[0].split("@")
            parts = zip(map(self.write, args, form[2]), rest, strict=True)
            return first + "".join(part + after for part, after in parts), form[1]
        match node.kind:
            case "group" | "nth":
                return self._form(args[0])
            case "symbol" | "unknown" if not args:
                return _name(text), _POWER if "^" in text else _ATOM
            case "number":
                return _NUMBERS.get(text, text), _ATOM
            case "add":
                terms = (self.write(t, _SUM if t.kind == "negate" else _PREFIX) for t in args)
                return " + ".join(terms).replace(" + -", " - "), _SUM
            case "identity":
                return f"I_{{{self._list(args)}}}" if args else "I", _ATOM
            case "norm":
                kind = f"_{text}" if text in ("1", "F") else ""
                return rf"\left\| {self._list(args)} \right\|{kind}", _ATOM
            case "entry":
                return f"{self._indexed(args[0])}_{{{self._list(args[1:])}}}", _ATOM
            case "row" if text:
                return f"{_name(text)}_{{{self._list(args[1:])}}}", _ATOM
            case "row":
                return rf"{self._indexed(args[0])}_{{{self._list(args[1:])}, :}}^{{\top}}", _POWER
            case "call":
                return rf"{_name(text)}\left({self._list(args)}\right)", _POWER
            case "probability":
                sides = r" \mid ".join(self._list(side.args) for side in args)
                return f"P({sides})", _POWER
            case "event":
                return self._event(node), _ATOM
            case "mean" | "variance":
                name = r"\mathbb{E}" if node.kind == "mean" else r"\operatorname{Var}"
                over = f"_{{{', '.join(map(_name, text.split()))}}}" if text else ""
                return rf"{name}{over}\left[{self._list(args)}\right]", _POWER
        return self._prefix_operator(node)

    def _indexed(self, array: Node) -> str:
        is_plain = array.kind == "symbol" and not set(array.text) & set("_^")
        return self.write(array, _ATOM if is_plain else _ATOM + 1)

    def _event(self, event: Node) -> str:
        (value,) = event.args
        if value.kind == "nth":
            ends = ":".join(self.write(end, _SUM) for end in value.args)
            return f"{_name(event.text)}_{{{ends}}}"
        if value.text.rstrip("'") == event.text:
            return self._list(event.args)
        return f"{_name(event.text)} = {self._list(event.args)}"

    def _prefix_operator(self, node: Node) -> tuple[str, int]:
        """Print an operator that takes in all of the product after it; quote any other node."""
        over = _name(node.text) if node.text else ""
        match node.kind:
            case "sum" | "prod":
                lowest, highest = (self.write(limit, _SUM) for limit in node.args[:2])
                operator = rf"\{node.kind}_{{{over}={lowest}}}^{{{highest}}}"
            case "marginal":
                operator = rf"\sum_{{{over}}}"
            case "gradient" | "argmin" | "argmax":
                command = r"\nabla" if node.kind == "gradient" else rf"\arg\{node.kind[3:]}"
                operator = f"{command}_{{{over}}}" if over else command
            case _:
                return quote(self._text, node.start, node.end), _POWER
        return f"{operator} {self.write(node.args[-1], _PREFIX)}", _PREFIX
