"""Reads a name with the brackets after it: a function, a density, a probability or an unknown."""

from collections.abc import Callable, Iterator, Sequence

from autograder.derivation.errors import Unreadable
from autograder.derivation.reading.notation import (
    INDICES,
    Notation,
    Signature,
    factors,
    full_name,
    letters,
    script_suffix,
    sole_letter,
    split_scripts,
)
from autograder.derivation.tree import Node, spanning
from autograder.words import count

_BUILT_IN = {"inv": 1, "pinv": 1, "eye": 1, "solve": 2, "Cov": 2}
_MOMENTS = {"E": "mean", "Var": "variance"}


def signature(name: str, brackets: Node, notation: Notation) -> tuple[Signature, str] | None:
    """Return a call's signature and index. Only plain symbols have one: p(-w) is never p(w)."""
    bar = next((i for i, item in enumerate(brackets.args) if item.text == "|"), len(brackets.args))
    head, given = brackets.args[:bar], brackets.args[bar + 1 :]
    scripts = [script for item in head for script in item.find("subscript", "superscript")]
    indices = {script_suffix(script).strip("_^()") for script in scripts}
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
    return all(len(only := factors(item)) == 1 and full_name(only[0]) for item in items[::2])


def local_signature(unknown: Node) -> Signature:
    """Return the key of a student's name. J and J(w) share one; p(w) and p(y | w) do not."""
    indexed = bool(unknown.find("nth"))
    if unknown.text not in ("p", "P"):
        return Signature(unknown.text, indexed)
    return Signature("p", indexed, frozenset(unknown.symbols()))


def expand_definition(unknown: Node, notation: Notation) -> Node:
    """Return what the student has defined a name to stand for, or else the name."""
    key = local_signature(unknown)
    index = next((nth.args[0] for nth in unknown.find("nth")), None)
    if own := notation.local.get(key):
        return unknown.make("group", own.at(unknown, index))
    if index and (whole := notation.local.get(key._replace(indexed=False))):
        return unknown.make("entry", unknown.make("group", whole.at(unknown, None)), index)
    return unknown


class CallReader:
    """Decides, for `interpret`, whether f(x) is a call or a product: see `joined`."""

    def __init__(self, read: Callable[[Node], Node], notation: Notation) -> None:
        self.read, self.notation = read, notation
        self._known = {*notation.rows, *notation.functions, *"IeE"}
        self._known |= {key.name for key in notation.local}

    def joined(self, items: Sequence[Node]) -> list[Node]:
        """Return the factors of a product, with each function's name joined to its brackets."""
        joined: list[Node] = []
        for item in map(self._as_operator, self._with_words(items)):
            brackets, scripts = split_scripts(item)
            call = None
            if joined and brackets.kind == "brackets" and brackets.text != "⟨":
                call = self._call(joined[-1], brackets)
            if call:
                joined[-1] = _with_scripts(call, scripts)
            else:
                joined.append(item)
        return joined

    def _with_words(self, items: Sequence[Node]) -> Iterator[Node]:
        """Join letters that touch, two of them undeclared, into one name such as RSS."""
        run: list[Node] = []
        for item in items:
            base = split_scripts(item)[0]
            is_latin = base.kind == "letter" and base.text.isascii() and not base.text[1:]
            if run and not (is_latin and run[-1].kind == "letter" and run[-1].end == base.start):
                yield from self._as_word(run)
                run = []
            if is_latin:
                run.append(item)
            else:
                yield item
        yield from self._as_word(run)

    def _as_word(self, run: list[Node]) -> list[Node]:
        name = "".join(split_scripts(each)[0].text for each in run)
        if sum(c not in self._known and not self.notation.declared(c) for c in name) < 2:
            return run
        word = spanning("word", *run).make("word", text=name)
        return [_with_scripts(word, split_scripts(run[-1])[1])]

    def _as_operator(self, item: Node) -> Node:
        """Make an operator of ∂_w, of E and Var if anything is random, and of an undeclared Σ."""
        base, scripts = split_scripts(item)
        name, notation = base.text if base.kind == "letter" else "", self.notation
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
        whole, notation = spanning("unknown", name, brackets), self.notation
        base = split_scripts(name)[0]
        if name.kind == "reference" and brackets.find("relation"):
            pairs = zip(brackets.args[::4], brackets.args[2::4], strict=False)
            changes = [
                each.make("set", self.read(value), text=self.read(each).text)
                for each, value in pairs
            ]
            return whole.make("at", name, *changes)
        if base.kind not in ("letter", "word"):
            return None
        if call := self._function(whole, name, brackets):
            return call
        if base.text.strip().lower() == "variance" and notation.random and name is base:
            return whole.make("variance", self.read(brackets))
        if base.text in ("p", "P") and notation.network:
            return self._probability(whole, brackets)
        if base.text in ("𝒩", "N") and len(brackets.args) == 5 and base.text not in notation.shapes:
            return whole.make("normal", *map(self.read, brackets.args[::2]))
        if named := self._named(whole, base.text, brackets):
            return named
        if len(brackets.args) == 1 and not _are_symbols(brackets.args):
            return None
        return self._of_symbols(whole, name, brackets) if base.text not in notation.rows else None

    def _function(self, whole: Node, name: Node, brackets: Node) -> Node | None:
        base, scripts = split_scripts(name)
        functions = self.notation.functions
        called = full_name(name) if full_name(name) in functions else base.text.strip()
        arity = functions.get(called) or _BUILT_IN.get(called)
        if arity is None or (called == "Cov" and not self.notation.random):
            return None
        arguments = [self.read(item) for item in brackets.args[::2]]
        if called == "Cov" and len(arguments) == 1:
            arguments *= 2
        if len(arguments) != arity or any(sign.text != "," for sign in brackets.args[1::2]):
            raise Unreadable(f"{called} takes {count(arity, 'argument')}", name.start)
        outer = () if called == full_name(name) else scripts  # those that are no part of its name
        if any(script_suffix(script).startswith("^(") for script in outer):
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
        return _with_scripts(call, outer)

    def _named(self, whole: Node, name: str, brackets: Node) -> Node | None:
        """Read one of the author's `names`, which may be given more symbols than are listed."""
        notation = self.notation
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
        place = self.read(whole.make("letter", text=index)) if index else None
        return whole.make("named", meant.at(whole, place))

    def _of_symbols(self, whole: Node, name: Node, brackets: Node) -> Node | None:
        """Read J(w), C(τ), ŵ(λ) or f(x), whose brackets only say what a quantity depends on."""
        notation, inside = self.notation, letters(brackets)
        symbols = [whole.make("symbol", text=s) for s in map(notation.declared, inside) if s]
        has_arrays = any(notation.shapes[symbol.text] for symbol in symbols)
        value, typed = self.read(name), full_name(name)
        if typed.endswith("'") and not notation.declared(typed[:-1]):  # f'(w)
            value = name.make("unknown", text=typed)
        if value.kind == "constant" and (len(brackets.args) > 1 or not has_arrays):
            return whole.make("constant")
        if value.kind == "symbol" and value.text == notation.solves_for and typed != value.text:
            return whole.make("symbol", text=value.text)
        if value.kind == "group" and split_scripts(name)[1]:  # the student's own E_D
            return value
        if value.symbols() and typed[0] not in notation.taken and value.kind != "group":
            is_argument = notation.random and inside and not symbols
            return value if is_argument and not brackets.find("number")[1:] else None
        is_pi_function = name.text == "π" and has_arrays
        if value.kind not in ("unknown", "constant", "group") and not is_pi_function:
            return None
        scripts = [*split_scripts(name)[1], *brackets.find("subscript", "superscript")]
        indices = [node for s in scripts for node in s.find("letter") if node.text in INDICES]
        nth = [whole.make("nth", self.read(index)) for index in indices[:1]]
        text = value.text if value.kind == "unknown" else split_scripts(name)[0].text
        return expand_definition(whole.make("unknown", *symbols, *nth, text=text), notation)

    def _probability(self, whole: Node, brackets: Node) -> Node:
        sides: list[list[Node]] = [[]]
        signs = [whole.make("separator", text=","), *brackets.args[1::2]]
        for sign, item in zip(signs, brackets.args[::2], strict=True):
            if sign.text == "|" and len(sides) == 1:
                sides.append([])
            elif sign.text == "=" and sides[-1] and not sides[-1][-1].find("nth"):
                value = self.read(item) if not letters(item) else self.events([item])[0].args[0]
                sides[-1][-1] = sides[-1][-1].with_args(value)
                continue
            elif sign.text != ",":
                raise Unreadable("this sign is not understood in a probability", sign.start)
            sides[-1].append(item)
            if sole_letter(item) != "…":
                sides[-1][-1:] = self.events([item])
        return whole.make("probability", *(whole.make("events", *self._filled(s)) for s in sides))

    def _filled(self, events: list[Node]) -> Iterator[Node]:
        """Yield the events with dots written out, as x_2 in "x_1, ..., x_3"."""
        for at, event in enumerate(events):
            if event.kind == "event":
                yield event
                continue
            base, _, low = events[at - 1].text.partition("_")
            other, _, high = events[(at + 1) % len(events)].text.partition("_")
            are_numbered = base == other and low.isdecimal() and high.isdecimal()
            if not (are_numbered and 0 < int(high) - int(low) < 20):
                raise Unreadable("it is not clear what these dots stand for", event.start)
            yield from (self._event(event, f"{base}_{n}") for n in range(int(low) + 1, int(high)))

    def events(self, items: Sequence[Node]) -> list[Node]:
        """Read variables of the network as events: a, a', z_2, z_t or z_{1:3}."""
        found: list[Node] = []
        for item in items:
            only = factors(item)
            name = full_name(only[0]) if len(only) == 1 else ""
            if [each.kind for each in only] == ["letter", "number"]:  # z1
                name = "_".join(each.text for each in only)
            base, _, index = name.partition("_")
            low, _, high = index.partition(":")
            below = item.find("subscript") if name else []
            if low.isdecimal() and high.isdecimal() and len(index) < 6:
                found += [self._event(item, f"{base}_{n}") for n in range(int(low), int(high) + 1)]
            elif letters(*below) and not self.notation.declared(name):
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
        bases = {name.partition("_")[0] for name in self.notation.network}
        if base not in bases and base.swapcase() in bases:
            base = base.swapcase()
        nth = place.make("nth", *map(self.read, subscript.args[::2]))
        return place.make("event", nth, text=base)

    def _event(self, place: Node, name: str) -> Node:
        variable = self.notation.declared(name.replace("'", ""))
        if variable not in self.notation.network:
            raise Unreadable("this is not a variable of the network", place.start)
        value = place.make("symbol", text=variable + "'" * name.count("'"))
        return place.make("event", value, text=variable)


def _with_scripts(base: Node, scripts: Sequence[Node]) -> Node:
    return spanning("scripted", base, *scripts) if scripts else base
