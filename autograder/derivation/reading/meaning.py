"""Decides what a syntax tree says: which letters are which symbols, and what scripts do.

Where notation is ambiguous, as in a/bc, the result holds an "either" node with each reading.
"""

from collections.abc import Sequence

from autograder.derivation.problems import Unreadable
from autograder.derivation.reading import vocabulary as words
from autograder.derivation.reading.notation import (
    CONSTANTS,
    Notation,
    factors,
    letter,
    letters,
    signature,
)
from autograder.derivation.reading.reach import Reach, absorb_terms
from autograder.derivation.tree import Node, either, spanning

_TRANSPOSES = ("T", "⊤", "t")


def meaning(syntax: Node, notation: Notation) -> Node:
    return _Reader(notation).read(syntax)


class _Reader:
    def __init__(self, notation: Notation) -> None:
        self._notation = notation
        self._read: dict[Node, Node] = {}  # several readings may share a part

    def read(self, node: Node) -> Node:
        if node not in self._read:
            self._read[node] = self._meaning(node)
        return self._read[node]

    def _meaning(self, node: Node) -> Node:
        read, args = self.read, node.args
        match node.kind:
            case "argument":
                return read(args[0])
            case "terms":
                terms = [read(term) for term in absorb_terms(args)]
                return terms[0] if len(terms) == 1 else node.make("add", *terms)
            case "term":
                return node.make("negate", read(args[0])) if node.text == "-" else read(args[0])
            case "product":
                return Reach(self._with_calls(args), read, self._notation).readings()
            case "letter":
                return self._letter(node)
            case "word":
                kind = "constant" if words.CONSTANT.match(node.text) else "unknown"
                return node.make(kind, text=node.text)
            case "scripted":
                return self._scripted(node)
            case "brackets":
                return self._brackets(node)
            case "bars":
                return node.make("norm" if node.text == "‖" else "bars", read(args[0]))
            case "fraction":
                return node.make("divide", read(args[0]), read(args[1]))
            case "sqrt":
                return node.make("power", read(args[0]), node.make("number", text="0.5"))
            case "root":
                degree = node.make("divide", node.make("number", text="1"), read(args[0]))
                return node.make("power", read(args[1]), degree)
            case "accent":
                return self._decorated(node, letter(args[0]))
        return node  # a number, a reference, or a call that is resolved already

    def _letter(self, node: Node) -> Node:
        name, notation = node.text, self._notation
        if name in notation.local:
            return node.make("group", notation.local[name])
        if name in notation.shapes:
            return node.make("symbol", text=name)
        if name in CONSTANTS:
            return node.make("constant")
        if name == "I":
            return node.make("identity")
        if name in ("π", "e"):
            return node.make(
                "number", text={"π": "3.141592653589793", "e": "2.718281828459045"}[name]
            )
        return node.make("unknown", text=name)  # unless a sum binds it

    def _decorated(self, node: Node, name: str) -> Node:
        """ŵ, w* and w_MAP stand for w in the step that solves for it."""
        if name in CONSTANTS and name not in self._notation.shapes:
            return node.make("constant")
        return node.make(
            "symbol" if name and name == self._notation.unknown else "unknown", text=name
        )

    def _brackets(self, node: Node) -> Node:
        items = node.args
        if len(items) == 1:
            return node.make("group", self.read(items[0]))
        if node.text == "⟨" and len(items) == 3 and items[1].text in (",", "|"):
            return node.make("inner", self.read(items[0]), self.read(items[2]))
        raise Unreadable("this sign is not understood inside brackets", items[1].start)

    def _with_calls(self, items: Sequence[Node]) -> list[Node]:
        """Joins a name to the brackets after it, as in p(w)."""
        joined: list[Node] = []
        for item in items:
            brackets = item.args[0] if item.kind == "scripted" else item
            call = None
            if joined and brackets.kind == "brackets" and brackets.text in ("(", "["):
                call = self._call(joined[-1], brackets)
            if call:
                joined[-1] = item.with_args(call, *item.args[1:]) if item is not brackets else call
            else:
                joined.append(item)
        return joined

    def _call(self, name: Node, brackets: Node) -> Node | None:
        whole, notation = spanning("unknown", name, brackets), self._notation
        if name.kind == "reference" and brackets.find("relation"):
            pairs = zip(brackets.args[::4], brackets.args[2::4], strict=False)
            changes = [
                each.make("set", self.read(value), text=letter(each)) for each, value in pairs
            ]
            return whole.make("at", name, *changes)
        base = name.args[0] if name.kind == "scripted" else name
        if base.kind not in ("letter", "word"):
            return None
        kind = self.read(base).kind
        if kind == "constant" and name is base:
            inside = self._notation.shapes.keys() & set(letters(brackets))
            is_remark = all(not notation.shapes[each] for each in inside) or len(brackets.args) > 1
            return whole.make("constant") if is_remark else None
        if kind != "unknown" or base.text in notation.rows:
            return None
        if base.text == "𝒩" or (base.text == "N" and len(brackets.args) == 5):
            if len(brackets.args) == 5:
                return whole.make("normal", *map(self.read, brackets.args[::2]))
            return whole.make("unknown", text=base.text)
        (called, of, indexed, given), index = signature(base.text, brackets, notation)
        fitting = [
            key
            for key in notation.names
            if key[:3] == (called, of, indexed) and key[3] <= given
            if given - key[3] <= {*notation.shapes, "I"}
        ]
        if not fitting:
            return whole.make("unknown", text=base.text)
        own_index, tree = notation.names[max(fitting, key=lambda key: len(key[3]))]
        return whole.make("named", _moved(tree, whole, {own_index: index}), text=base.text)

    def _scripted(self, node: Node) -> Node:
        base, *scripts = node.args
        name = base.text if base.kind == "letter" else ""
        indices: list[Node] = []
        powers: list[Node] = []
        for script in scripts:
            if script.kind == "subscript":
                indices += self._indices(script)
            elif script.kind == "prime":
                powers.append(script)
            elif example := self._example(name, factors(script.args[0])):
                indices.insert(0, self.read(example[0]))
                powers += example[1]
            else:
                powers.append(script.args[0])

        value = self.read(base)
        if value.kind == "constant" and (indices or scripts[0].kind == "prime"):
            return node.make("constant")
        if any("⋆" in letters(script) for script in scripts):
            value = self._decorated(node, name)
            powers = [p for p in powers if "⋆" not in letters(p)]
        elif indices:
            value = self._indexed(node, name, value, indices)
        for power in powers:
            value = self._raised(node, value, power)
        return value

    def _example(self, name: str, inside: tuple[Node, ...]) -> tuple[Node, list[Node]] | None:
        """The i of y^{(i)} or y^i, and any power after it, as in x^{(i)T}."""
        shapes = self._notation.shapes
        if not (inside and (name in self._notation.rows or shapes.get(name))):
            return None
        is_vector = name in self._notation.rows or len(shapes[name]) == 1
        first, *rest = inside
        powers = [spanning("product", *rest)] if rest else []
        if first.kind == "scripted" and first.args[-1].kind != "subscript":
            first, script = first.args[0], first.args[-1]
            powers.append(script.args[0] if script.args else script)
        if first.kind == "brackets" and len(first.args) == 1:
            index = letter(first.args[0])
            if index not in _TRANSPOSES and (index or is_vector):
                return first.args[0], powers
        elif is_vector and first.kind == "letter" and first.text in "ijk":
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
        if value.kind == "identity":
            return node.make("identity", indices[0])
        if value.kind in ("norm", "bars"):
            if texts not in (["1"], ["2"], ["F"], ["l", "2"]):
                raise Unreadable("this norm is not understood", indices[0].start)
            return node.make("norm", *value.args, text=texts[-1])
        if name in notation.rows and len(indices) <= 2:
            row = node.make("row", node.make("symbol", text=notation.rows[name]), indices[0])
            return node.make("entry", row, indices[1]) if indices[1:] else row
        axes = len(notation.shapes.get(name, "..")) if value.kind != "unknown" else 0
        if len(indices) > axes or any(len(text) > 1 and text.isalpha() for text in texts):
            return self._decorated(node, name or getattr(value, "text", ""))
        if ":" in texts and len(indices) == 2:
            if texts[0] == ":":
                return node.make("row", node.make("transpose", value), indices[1])
            return node.make("transpose", node.make("row", value, indices[0]))
        if name and axes == 2 and len(indices) == 1:
            row = node.make("row", value, indices[0])
            return either(row, node.make("transpose", row))
        return node.make("entry", value, *indices)

    def _raised(self, node: Node, value: Node, power: Node) -> Node:
        if power.kind == "prime":
            return node.make("transpose", value)
        inside = letters(power)
        plain = not power.find("number") and len(inside) == 1
        if plain and inside[0] in (*_TRANSPOSES, "†") and inside[0] not in self._notation.shapes:
            value = node.make("pseudoinverse" if inside[0] == "†" else "transpose", value)
            if not any(term.text == "-" for term in power.find("term")):
                return value
            return node.make("power", value, node.make("number", text="-1"))
        if value.kind == "number" and value.text.startswith("2.71828182845"):
            return node.make("exp", self.read(power))
        return node.make("power", value, self.read(power))


def _moved(tree: Node, place: Node, renamed: dict[str, str]) -> Node:
    """An author's tree, standing for the student's text."""
    is_index = tree.kind in ("unknown", "sum", "prod")
    text = renamed.get(tree.text, tree.text) if is_index else tree.text
    return place.make(tree.kind, *(_moved(arg, place, renamed) for arg in tree.args), text=text)
