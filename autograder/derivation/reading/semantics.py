"""Decides what a syntax tree says: which letters are which symbols, and what scripts do.

Where notation is ambiguous, as in a/bc, the result holds an "either" node with each reading.
"""

from itertools import combinations

from autograder.derivation.errors import Unreadable
from autograder.derivation.reading import vocabulary
from autograder.derivation.reading.calls import CallReader, expand_definition
from autograder.derivation.reading.notation import (
    CONSTANTS,
    INDICES,
    Notation,
    factors,
    full_name,
    letters,
    power_node,
    script_suffix,
    sole_letter,
    unaccented,
)
from autograder.derivation.reading.scope import ScopeResolver, absorb_terms, with_series
from autograder.derivation.tree import Node, either, spanning

_TRANSPOSES = ("T", "⊤", "t")


def interpret(syntax: Node, notation: Notation) -> Node:
    return _Reader(notation).read(syntax)


class _Reader:
    def __init__(self, notation: Notation) -> None:
        self._notation = notation
        self._calls = CallReader(self.read, notation)
        self._read: dict[Node, Node] = {}  # several readings may share a part

    def read(self, node: Node) -> Node:
        if node not in self._read:
            self._read[node] = self._meaning(node)
        return self._read[node]

    def _meaning(self, node: Node) -> Node:
        read, args = self.read, node.args
        match node.kind:
            case "argument" | "terms" if len(args) == 1:
                return read(args[0])
            case "terms":
                terms = with_series([read(term) for term in absorb_terms(args)])
                return terms[0] if len(terms) == 1 else node.make("add", *terms)
            case "term":
                return node.make("negate", read(args[0])) if node.text == "-" else read(args[0])
            case "product":
                if len(args) == 1 and args[0].kind not in ("operator", "fraction"):
                    return read(args[0])
                items = self._calls.joined(args)
                return ScopeResolver(items, self._calls).readings()
            case "letter" | "word":
                return self._name(node)
            case "scripted":
                return self._scripted(node)
            case "brackets":
                return self._brackets(node)
            case "bars" if node.text:
                return node.make("norm" if node.text == "‖" else "bars", read(args[0]))
            case "fraction":
                return node.make("divide", read(args[0]), read(args[1]))
            case "sqrt":
                return node.make("power", read(args[0]), node.make("number", text="0.5"))
            case "root":
                degree = node.make("divide", node.make("number", text="1"), read(args[0]))
                return node.make("power", read(args[1]), degree)
            case "accent":
                return node.make("unclear", text="an accent on this is not understood")
        return node  # a number, a reference, or a call that is resolved already

    def _name(self, node: Node) -> Node:
        name, notation = node.text.strip(), self._notation
        if symbol := self._symbol(name):
            return node.make("symbol", text=symbol)
        if name in notation.taken:
            return self._unknown(node, name)
        if name in CONSTANTS or (node.kind == "word" and vocabulary.CONSTANT.match(name)):
            return node.make("constant")
        if name in notation.rows and notation.is_lenient:  # perhaps the whole matrix
            matrix = node.make("symbol", text=notation.rows[name])
            return either(self._unknown(node, name), matrix)
        if name == "I":
            return node.make("identity")
        if name == "𝟏":
            ones = (node.make("ones", node.make("symbol", text=size)) for size in notation.sizes)
            return either(node.make("identity"), *ones, node.make("number", text="1"))
        if name in vocabulary.NUMBERS:
            return node.make("number", text=vocabulary.NUMBERS[name])
        return self._unknown(node, name)  # unless a sum binds it

    def _symbol(self, name: str) -> str:
        """Return the declared symbol for a name, or "". In the step that solves for w, ŵ is w."""
        notation = self._notation
        if notation.solves_for and unaccented(name)[0] == notation.solves_for[0]:
            return notation.declared(unaccented(name)) or notation.declared(name)
        return notation.declared(name)

    def _unknown(self, node: Node, name: str, index: Node | None = None) -> Node:
        nth = [node.make("nth", index)] if index else []
        return expand_definition(node.make("unknown", *nth, text=name), self._notation)

    def _decorated(self, node: Node, value: Node, name: str) -> Node:
        """Read w* or w_MAP as w if a step solves for w, and otherwise as an undeclared name."""
        notation = self._notation
        estimated = notation.estimated if notation.is_lenient else {notation.solves_for}
        if value.kind == "symbol" and value.text in estimated:
            return node.make("symbol", text=value.text)
        return self._unknown(node, name)

    def _brackets(self, node: Node) -> Node:
        items = node.args
        if len(items) == 1:
            return node.make("group", self.read(items[0]))
        if node.text == "⟨" and len(items) == 3 and items[1].text in (",", "|"):
            return node.make("inner", self.read(items[0]), self.read(items[2]))
        raise Unreadable("this sign is not understood inside brackets", items[1].start)

    def _scripted(self, node: Node) -> Node:
        base, scripts = self._with_own_scripts(node)
        name = base.text if base.kind == "letter" else ""
        indices: list[Node] = []
        powers: list[Node] = []
        marks = ""  # scripts that are part of a name
        for script in scripts:
            inside = script.args[0] if script.args else script
            if full_name(base) and _is_name_suffix(script, is_e=name == "e"):
                marks += script_suffix(script)
                transposes = [each for each in script.find("letter") if each.text in ("T", "⊤")]
                if "⋆" in letters(script):
                    powers += transposes
            elif script.kind == "subscript":
                indices += self._indices(script)
            elif script.args and (example := self._upper_index(name, factors(inside))):
                indices.insert(0, self.read(example[0]))
                powers += example[1]
            else:
                powers.append(inside)

        value = self.read(base)
        if value.kind == "constant" and (indices or marks or node.find("prime")):
            return node.make("constant")
        if marks:
            value = self._decorated(node, value, base.text + marks)
        if indices:
            value = self._indexed(node, name, value, indices)
        for power in powers:
            value = self._raised(node, value, power, is_e=name == "e" and not indices)
        return value

    def _with_own_scripts(self, node: Node) -> tuple[Node, list[Node]]:
        """Return base and scripts, moving into the base those that make it a symbol, as in μ_0."""
        base, *scripts = node.args
        if full_name(base) and any(len(name) > 2 for name in self._notation.shapes):
            scripts = [part for script in scripts for part in _split_transpose(script)]
            for count in (2, 1):
                for own in combinations(scripts[:3], count):
                    if name := self._symbol(full_name(spanning("scripted", base, *own))):
                        rest = [script for script in scripts if script not in own]
                        return node.make("letter", text=name), rest
        return base, scripts

    def _upper_index(self, name: str, inside: tuple[Node, ...]) -> tuple[Node, list[Node]] | None:
        """Return the i of y^{(i)} or y^i, and any power after it, as in x^{(i)T}."""
        notation = self._notation
        axes = notation.shapes.get(notation.declared(name), ("?",))  # if undeclared, maybe a vector
        is_number = name in vocabulary.NUMBERS and name not in notation.taken
        if is_number or not (inside and name and axes):
            return None
        is_vector = len(axes) == 1
        first, *rest = inside
        powers = [spanning("product", *rest)] if rest else []
        if first.kind == "scripted" and first.args[-1].kind != "subscript":
            first, script = first.args[0], first.args[-1]
            powers.append(script.args[0] if script.args else script)
        if first.kind == "brackets" and len(first.args) == 1:
            index = sole_letter(first.args[0])
            if index not in _TRANSPOSES and (index or is_vector):
                return first.args[0], powers
        elif is_vector and first.kind == "letter" and first.text in INDICES:
            return first, powers
        return None

    def _indices(self, subscript: Node) -> list[Node]:
        indices: list[Node] = []
        for item in subscript.args[::2]:
            parts = [part for part in factors(item) if part.kind != "times"]
            if len(parts) > 1 and all(part.kind in ("letter", "number") for part in parts):
                indices += map(self.read, parts)
            else:
                indices.append(self.read(item))
        return indices

    def _indexed(self, node: Node, name: str, value: Node, indices: list[Node]) -> Node:
        notation, texts = self._notation, [index.text for index in indices]
        if name == "𝟏":
            return either(node.make("identity", indices[0]), node.make("ones", indices[0]))
        if value.kind == "identity":
            return node.make("identity", *(size for size in indices[:1] if size.kind != "unknown"))
        if value.kind in ("norm", "bars"):
            if texts not in (["1"], ["2"], ["F"], ["l", "2"], ["L", "2"]):
                raise Unreadable("this norm is not understood", indices[0].start)
            return node.make("norm", *value.args, text=texts[-1])
        if name in notation.rows and len(indices) <= 2:
            matrix = node.make("symbol", text=notation.rows[name])
            row = node.make("row", matrix, indices[0], text=name)
            return node.make("entry", row, indices[1]) if indices[1:] else row
        if name and value.kind != "symbol" and len(texts) == 1 and texts[0] in INDICES:
            return self._unknown(node, name, indices[0])
        axes = len(notation.shapes[value.text]) if value.kind == "symbol" else 2
        is_label = any(i.kind == "symbol" and i.text not in notation.sizes for i in indices)
        is_source = all(index.kind == "unknown" and index.text.isupper() for index in indices)
        if is_source and value.kind == "symbol" and value.text in notation.random:
            return value  # the D of f̂_D only says what it is drawn from
        if len(indices) > axes or is_label or (name and value.kind != "symbol"):
            return self._decorated(node, value, f"{name}_{''.join(texts).lower()}")
        if ":" in texts and len(indices) == 2:
            if texts[0] == ":":
                return node.make("row", node.make("transpose", value), indices[1])
            row = node.make("row", value, indices[0])
            return either(node.make("transpose", row), row)
        if name and axes == 2 and len(indices) == 1:
            row = node.make("row", value, indices[0])
            return either(row, node.make("transpose", row))
        return node.make("entry", value, *indices)

    def _is_of_scalars(self, value: Node) -> bool:
        """Return whether a tree has symbols, and no vector or matrix except inside a norm."""
        outside = value.rewrite(lambda node: node.with_args() if node.kind == "norm" else None)
        has_arrays = any(map(self._notation.shapes.get, outside.symbols()))
        may_be_array = has_arrays or outside.find("identity", "ones", "unknown")
        return bool(value.symbols()) and not may_be_array

    def _raised(self, node: Node, value: Node, power: Node, *, is_e: bool) -> Node:
        if power.kind == "prime" and self._is_of_scalars(value):  # so it is no transpose
            symbols = value.symbols()
            is_clear = len(symbols) == 1 and value.kind != "symbol"
            return node.make("gradient", value, text=min(symbols) if is_clear else "?")
        if power.kind in ("prime", "letter"):
            return node.make("transpose", value)
        inside = letters(power)
        plain = not power.find("number") and len(inside) == 1
        if plain and inside[0] in (*_TRANSPOSES, "†") and inside[0] not in self._notation.shapes:
            value = node.make("pseudoinverse" if inside[0] == "†" else "transpose", value)
            if not any(term.text == "-" for term in power.find("term")):
                return value
            return node.make("power", value, node.make("negate", node.make("number", text="1")))
        if is_e and (value.kind == "number" or (inside and value.kind != "symbol")):
            return node.make("exp", self.read(power))
        return power_node(node, value, self.read(power))


def _split_transpose(script: Node) -> list[Node]:
    """Split ^{(1)T} into two scripts, and leave any other script whole."""
    if script.kind != "superscript":
        return [script]
    match factors(script.args[0]):
        case (Node(kind="brackets") as first, Node(kind="letter", text="T" | "⊤") as last):
            term = first.make("term", first.make("product", first), text="+")
            return [script.with_args(first.make("terms", term)), last.make("prime")]
    return [script]


def _is_name_suffix(script: Node, *, is_e: bool) -> bool:
    """Return whether a script is a star or a word, as in w^* and w_{MAP}."""
    inside = factors(script.args[0]) if len(script.args) == 1 and not is_e else ()
    if any(each.kind == "word" or each.text == "⋆" for each in inside):
        return True
    text = "".join(each.text if each.kind == "letter" else " " for each in inside)
    is_word = text.isascii() and text.isalpha() and not set(text) <= {*INDICES, "T"}
    return is_word and (len(text) > 2 or text in ("ML", "LS"))
