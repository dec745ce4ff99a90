"""Reads a name with the brackets after it: a function, a density, a probability or an unknown."""

from collections.abc import Callable, Iterator, Sequence

from autograder.derivation.problems import Unreadable
from autograder.derivation.reading.notation import (
    INDICES,
    Notation,
    Signature,
    factors,
    letter,
    letters,
    spelt,
    split,
    suffix,
)
from autograder.derivation.tree import Node, spanning

Read = Callable[[Node], Node]
_BUILT_IN = {"inv": 1, "pinv": 1, "eye": 1, "solve": 2, "Cov": 2}
_MOMENTS = {"E": "mean", "Var": "variance"}


def signature(name: str, brackets: Node, notation: Notation) -> tuple[Signature, str] | None:
    """With its index. None unless it is of plain symbols, so that p(-w) is never p(w)."""
    bar = next((i for i, item in enumerate(brackets.args) if item.text == "|"), len(brackets.args))
    head, given = brackets.args[:bar], brackets.args[bar + 1 :]
    scripts = [script for item in head for script in item.find("subscript", "superscript")]
    indices = {suffix(script).strip("_^()") for script in scripts}
    if not _are_symbols(head) or len(indices) > 1 or not all(map(str.isalpha, indices)):
        return None
    index = "".join(indices)
    if index in ("T", "⊤") or any(item.kind == "relation" for item in head):
        return None
    of, known = (
        frozenset(
            notation.rows.get(each) or (each if each == "D" else notation.declared(each)) or each
            for each in _letters_and_data(items)
            if each != index
        )
        for items in (head, given)
    )
    return Signature(name.lower(), bool(index), of, known), index


def _letters_and_data(items: Sequence[Node]) -> list[str]:
    words = (word.text.strip().lower() for item in items for word in item.find("word"))
    return letters(*items) + ["D" for word in words if word == "data"]


def _are_symbols(items: Sequence[Node]) -> bool:
    return all(len(only := factors(item)) == 1 and spelt(only[0]) for item in items[::2])


def local_signature(unknown: Node) -> Signature:
    """J and J(w) are one name, but p(w) and p(y | w) are two."""
    indexed = bool(unknown.find("nth"))
    if unknown.text not in ("p", "P"):
        return Signature(unknown.text, indexed)
    return Signature("p", indexed, frozenset(unknown.symbols()))


def abbreviated(unknown: Node, notation: Notation) -> Node:
    """What the student has said that the name stands for; failing that, the name."""
    key = local_signature(unknown)
    index = next((nth.args[0] for nth in unknown.find("nth")), None)
    if own := notation.local.get(key):
        return unknown.make("group", own.at(unknown, index))
    if index and (whole := notation.local.get(key._replace(indexed=False))):
        return unknown.make("entry", unknown.make("group", whole.at(unknown, None)), index)
    return unknown


class Calls:
    def __init__(self, read: Read, notation: Notation) -> None:
        self._read, self._notation = read, notation
        self._known = {*notation.rows, *notation.functions, *"IeE"}
        self._known |= {key.name for key in notation.local}

    def joined(self, items: Sequence[Node]) -> list[Node]:
        """The factors of a product, with each name joined to its brackets."""
        joined: list[Node] = []
        for item in map(self._as_operator, self._with_words(items)):
            brackets, scripts = split(item)
            call = None
            if joined and brackets.kind == "brackets" and brackets.text != "⟨":
                call = self._call(joined[-1], brackets)
            if call:
                joined[-1] = spanning("scripted", call, *scripts) if scripts else call
            else:
                joined.append(item)
        return joined

    def _with_words(self, items: Sequence[Node]) -> Iterator[Node]:
        """Letters that touch, two of them undeclared, are one name such as RSS."""
        run: list[Node] = []
        for item in (*items, None):
            base = split(item)[0] if item else None
            is_latin = base and base.kind == "letter" and base.text.isascii() and not base.text[1:]
            if run and not (is_latin and base and run[-1].kind == "letter" and _touch(run, base)):
                name = "".join(split(each)[0].text for each in run)
                if (
                    run[1:]
                    and sum(c not in self._known and not self._notation.declared(c) for c in name)
                    > 1
                ):
                    word, scripts = (
                        spanning("word", *run).make("word", text=name),
                        split(run[-1])[1],
                    )
                    run = [spanning("scripted", word, *scripts) if scripts else word]
                yield from run
                run = []
            if item and is_latin:
                run.append(item)
            elif item:
                yield item

    def _as_operator(self, item: Node) -> Node:
        """E and Var where anything is random, and Σ where it is no symbol."""
        base, scripts = split(item)
        name, notation = base.text if base.kind == "letter" else "", self._notation
        if name == "Σ" and not any(symbol[0] == "Σ" for symbol in notation.shapes):
            below = [script for script in scripts if script.kind == "subscript"]
            if below and (below[0].find("relation") or letters(*below) in map(list, INDICES)):
                return item.make("operator", *scripts, text="sum")
        elif name in _MOMENTS and notation.random and name not in notation.shapes:
            return item.make("operator", *scripts, text=_MOMENTS[name])
        elif name == "∂" and [script.kind for script in scripts] == ["subscript"]:
            return item.make("operator", *scripts, text="gradient")
        return item

    def _call(self, name: Node, brackets: Node) -> Node | None:
        whole, notation = spanning("unknown", name, brackets), self._notation
        base = split(name)[0]
        if name.kind == "reference" and brackets.find("relation"):
            pairs = zip(brackets.args[::4], brackets.args[2::4], strict=False)
            changes = [
                each.make("set", self._read(value), text=self._read(each).text)
                for each, value in pairs
            ]
            return whole.make("at", name, *changes)
        if base.kind not in ("letter", "word"):
            return None
        if call := self._function(whole, name, brackets):
            return call
        if base.text.strip().lower() == "variance" and notation.random and name is base:
            return whole.make("variance", self._read(brackets))
        if base.text in ("p", "P") and notation.network:
            return self._probability(whole, brackets)
        if base.text in ("𝒩", "N") and len(brackets.args) == 5 and base.text not in notation.shapes:
            return whole.make("normal", *map(self._read, brackets.args[::2]))
        if named := self._named(whole, base.text, brackets):
            return named
        if len(brackets.args) == 1 and not _are_symbols(brackets.args):
            return None
        return self._of_symbols(whole, name, brackets) if base.text not in notation.rows else None

    def _function(self, whole: Node, name: Node, brackets: Node) -> Node | None:
        base, scripts = split(name)
        functions = self._notation.functions
        called = spelt(name) if spelt(name) in functions else base.text.strip()
        count = functions.get(called) or _BUILT_IN.get(called)
        if count is None or (called == "Cov" and not self._notation.random):
            return None
        arguments = [self._read(item) for item in brackets.args[::2]]
        if called == "Cov" and len(arguments) == 1:
            arguments *= 2
        if len(arguments) != count or any(sign.text != "," for sign in brackets.args[1::2]):
            raise Unreadable(f"{called} takes {count} argument{'s' * (count > 1)}", name.start)
        if called != spelt(name) and any(suffix(script).startswith("^(") for script in scripts):
            raise Unreadable("this may be a power or a derivative", name.start)
        minus_one = whole.make("negate", whole.make("number", text="1"))
        match called:
            case _ if called in functions:
                call = whole.make("call", *arguments, text=called)
            case "inv" | "solve":
                call = whole.make("power", arguments[0], minus_one)
                call = whole.make("multiply", call, arguments[1]) if arguments[1:] else call
            case _:
                kind = {"pinv": "pseudoinverse", "eye": "identity", "Cov": "covariance"}[called]
                call = whole.make(kind, *arguments)
        return spanning("scripted", call, *scripts) if scripts and called != spelt(name) else call

    def _named(self, whole: Node, name: str, brackets: Node) -> Node | None:
        """One of the author's names, which may be given more symbols than the author lists."""
        notation = self._notation
        if not notation.names or not (found := signature(name, brackets, notation)):
            return None
        typed, index = found
        fitting = [
            key
            for key in notation.names
            if key[:3] == typed[:3] and key.given <= typed.given
            if typed.given - key.given <= {*notation.shapes, "I"}
        ]
        if not fitting:
            return None
        meant = notation.names[max(fitting, key=lambda key: len(key.given))]
        place = self._read(whole.make("letter", text=index)) if index else None
        return whole.make("named", meant.at(whole, place))

    def _of_symbols(self, whole: Node, name: Node, brackets: Node) -> Node | None:
        """J(w), C(τ), ŵ(λ) and f(x): brackets that only say what a quantity depends on."""
        notation, inside = self._notation, letters(brackets)
        symbols = [whole.make("symbol", text=s) for s in map(notation.declared, inside) if s]
        has_arrays = any(notation.shapes[symbol.text] for symbol in symbols)
        value = self._read(name)
        if spelt(name).endswith("'") and not notation.declared(spelt(name)[:-1]):  # f'(w)
            value = name.make("unknown", text=spelt(name))
        if value.kind == "constant" and (len(brackets.args) > 1 or not has_arrays):
            return whole.make("constant")
        if value.kind == "symbol" and value.text == notation.unknown and spelt(name) != value.text:
            return whole.make("symbol", text=value.text)
        if value.kind == "group" and split(name)[1]:  # the student's own E_D
            return value
        if value.symbols() and spelt(name)[0] not in notation.taken and value.kind != "group":
            is_argument = notation.random and inside and not symbols
            return value if is_argument and not brackets.find("number")[1:] else None
        if value.kind not in ("unknown", "constant", "group") and not (
            name.text == "π" and has_arrays
        ):
            return None
        scripts = [*split(name)[1], *brackets.find("subscript", "superscript")]
        indices = [node for s in scripts for node in s.find("letter") if node.text in INDICES]
        nth = [whole.make("nth", self._read(index)) for index in indices[:1]]
        text = value.text if value.kind == "unknown" else split(name)[0].text
        return abbreviated(whole.make("unknown", *symbols, *nth, text=text), notation)

    def _probability(self, whole: Node, brackets: Node) -> Node:
        sides: list[list[Node]] = [[]]
        signs = [whole.make("separator", text=","), *brackets.args[1::2]]
        for sign, item in zip(signs, brackets.args[::2], strict=True):
            if sign.text == "|" and len(sides) == 1:
                sides.append([])
            elif sign.text == "=" and sides[-1] and not sides[-1][-1].find("nth"):
                value = self._read(item) if not letters(item) else self.events([item])[0].args[0]
                sides[-1][-1] = sides[-1][-1].with_args(value)
                continue
            elif sign.text != ",":
                raise Unreadable("this sign is not understood in a probability", sign.start)
            sides[-1].append(item)
            if letter(item) != "…":
                sides[-1][-1:] = self.events([item])
        return whole.make("probability", *(whole.make("events", *self._filled(s)) for s in sides))

    def _filled(self, events: list[Node]) -> Iterator[Node]:
        """With x_2 for the dots of "x_1, ..., x_3"."""
        for at, event in enumerate(events):
            if event.kind == "event":
                yield event
                continue
            base, _, low = events[at - 1].text.partition("_")
            other, _, high = events[(at + 1) % len(events)].text.partition("_")
            if (
                base != other
                or not (low.isdecimal() and high.isdecimal())
                or not 0 < int(high) - int(low) < 20
            ):
                raise Unreadable("it is not clear what these dots stand for", event.start)
            yield from (self._event(event, f"{base}_{n}") for n in range(int(low) + 1, int(high)))

    def events(self, items: Sequence[Node]) -> list[Node]:
        """That each of these variables of the network has its value: a, a', z_2, z_t or z_{1:3}."""
        found: list[Node] = []
        for item in items:
            only = factors(item)
            name = spelt(only[0]) if len(only) == 1 else ""
            if [each.kind for each in only] == ["letter", "number"]:  # z1
                name = "_".join(each.text for each in only)
            base, _, index = name.partition("_")
            low, _, high = index.partition(":")
            below = item.find("subscript") if name else []
            if low.isdecimal() and high.isdecimal() and len(index) < 6:
                found += [self._event(item, f"{base}_{n}") for n in range(int(low), int(high) + 1)]
            elif letters(*below) and not self._notation.declared(name):
                found.append(self._running_event(item, base, below[0]))
            else:
                found.append(self._event(item, name))
        if not found:
            raise Unreadable("this names no variable", items[0].start)
        return found

    def _running_event(self, place: Node, base: str, subscript: Node) -> Node:
        """Read z_t or z_{1:t}, whose variables are known only once t has a value."""
        if [sign.text for sign in subscript.args[1::2]] not in ([], [":"]):
            raise Unreadable("this index is not understood", subscript.start)
        bases = {name.partition("_")[0] for name in self._notation.network}
        if base not in bases and base.swapcase() in bases:
            base = base.swapcase()
        nth = place.make("nth", *map(self._read, subscript.args[::2]))
        return place.make("event", nth, text=base)

    def _event(self, place: Node, name: str) -> Node:
        variable = self._notation.declared(name.replace("'", ""))
        if variable not in self._notation.network:
            raise Unreadable("this is not a variable of the network", place.start)
        value = place.make("symbol", text=variable + "'" * name.count("'"))
        return place.make("event", value, text=variable)


def _touch(run: Sequence[Node], following: Node) -> bool:
    return run[-1].end == following.start
