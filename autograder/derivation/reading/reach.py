"""How far a logarithm, a sum, a gradient or a slash reaches along a product."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from autograder.derivation.problems import Unreadable
from autograder.derivation.reading.notation import Notation, factors, letters
from autograder.derivation.tree import Node, either, spanning

_MAX_FACTORS = 60
_MAX_READINGS = 8  # of one product
_RANGES = ("sum", "prod")
_EXTREMES = ("argmin", "argmax")


def absorb_terms(terms: Sequence[Node]) -> list[Node]:
    """A sum takes in the terms after it that use its index. An argmin takes in all of them."""
    for at, term in enumerate(terms[:-1]):
        items = term.args[0].args
        for position, item in enumerate(items):
            last = at
            if item.kind == "operator" and item.text in _EXTREMES:
                last = len(terms) - 1
            elif item.kind == "operator" and item.text == "sum" and (bound := _variables(item)):
                while last + 1 < len(terms) and _is_free(bound[0], terms[last + 1 :]):
                    last += 1
            if last > at and (rest := items[position + 1 :]):
                first = spanning("term", spanning("product", *rest), text="+")
                body = spanning("brackets", spanning("terms", first, *terms[at + 1 : last + 1]))
                product = spanning("product", *items[: position + 1], body)
                merged = spanning("term", product, text=term.text)
                return [*terms[:at], merged, *absorb_terms(terms[last + 1 :])]
    return list(terms)


def _is_free(index: str, terms: Sequence[Node]) -> bool:
    """Whether the index turns up in these terms before another sum binds it."""
    for term in terms:
        if any(operator.text in _RANGES for operator in term.find("operator")):
            return False
        scripts = term.find("subscript", "superscript")
        if index in letters(*scripts):
            return True
    return False


def _script(operator: Node, kind: str) -> Node | None:
    return next((script for script in operator.args if script.kind == kind), None)


def _variables(operator: Node) -> list[str]:
    """The i of "i=1", "i", "1 ≤ i ≤ n" or "i ∈ …", or the i and j of "i,j"."""
    below = _script(operator, "subscript")
    items = below.args if below else ()
    if len(items) == 5 and items[1].kind == "condition":
        items = items[2:3]
    elif signs := [i for i, item in enumerate(items) if item.kind in ("relation", "condition")]:
        items = items[: signs[0]]
    return letters(*items)


class Reach:
    def __init__(
        self, items: Sequence[Node], read: Callable[[Node], Node], notation: Notation
    ) -> None:
        if len(items) > _MAX_FACTORS:
            raise Unreadable("this product is too long", items[_MAX_FACTORS].start)
        self._read, self._notation = read, notation
        self._items = [part for item in items for part in _as_gradient(item)]

    def readings(self) -> Node:
        items = self._items
        if items[-1].kind == "operator":
            raise Unreadable("nothing follows this", items[-1].start)
        if len(items) == 1:
            return self._read(items[0])
        return either(*islice(self._product(0, len(items)), _MAX_READINGS))

    def _product(self, start: int, end: int) -> Iterator[Node]:
        """An explicit dot binds less tightly than writing side by side, as in y · Xw."""
        for left, at in self._run(start, end):
            if at == end:
                yield left
            else:
                for right in self._product(at + 1, end):
                    yield spanning("dot", left, right)

    def _run(self, start: int, end: int, left: Node | None = None) -> Iterator[tuple[Node, int]]:
        """Factors side by side, up to a dot, each reading with the place where it stopped."""
        if left and (start == end or self._items[start].kind == "times"):
            yield left, start
            return
        dividing = self._items[start].kind == "slash"
        operands = self._denominators(start + 1, end) if dividing else self._operand(start, end)
        for operand, at in operands:
            kind = "divide" if dividing else "multiply"
            yield from self._run(at, end, spanning(kind, left, operand) if left else operand)

    def _denominators(self, start: int, end: int) -> Iterator[tuple[Node, int]]:
        items, last = self._items, start + 1
        if items[start].kind in ("operator", "sign"):
            yield from self._operand(start, end)
            return
        while last < end and items[last].kind not in ("operator", "times", "slash"):
            last += 1
        for stop in range(start + 1 if items[start].kind == "brackets" else last, start, -1):
            for operand in self._product(start, stop):
                yield operand, stop

    def _operand(self, start: int, end: int) -> Iterator[tuple[Node, int]]:
        item = self._items[start]
        if item.kind == "sign":
            for operand, at in self._operand(start + 1, end):
                negated = Node("negate", (operand,), "", item.start, operand.end)
                yield negated if item.text == "-" else operand, at
        elif item.kind == "operator":
            for stop in self._stops(start, end):
                for body in self._product(start + 1, stop):
                    yield self._applied(item, body), stop
        else:
            yield self._read(item), start + 1

    def _stops(self, start: int, end: int) -> list[int]:
        """Where the operator's reach may end, the likeliest place first."""
        items, operator = self._items, self._items[start]
        possible = [
            stop
            for stop in range(end, start + 1, -1)
            if items[stop - 1].kind not in ("operator", "sign", "times", "slash")
        ]
        if operator.text in _RANGES:
            bound = set(_variables(operator))
            beside = [
                stop
                for stop in possible[1:]
                if next(item.text for item in items[stop:end] if item.kind != "times") == "prod"
                if not bound & set(letters(*items[stop:end]))
            ]
            return [*beside, end] if operator.text == "prod" else [end]
        if operator.text in ("gradient", *_EXTREMES):
            return [end]
        if items[start + 1].kind == "brackets":
            rest = [item for item in items[start + 2 : end] if item.kind != "times"]
            is_density = rest and (rest[0].text == "exp" or letters(rest[0])[:1] == ["e"])
            return [start + 2, end] if is_density else [start + 2]  # log (a) exp(b) may mean both
        if items[start + 1].kind == "operator" and items[start + 1].text in _RANGES:
            return [end]
        return possible

    def _applied(self, operator: Node, body: Node) -> Node:
        whole, name = spanning("", operator, body), operator.text
        below, above = _script(operator, "subscript"), _script(operator, "superscript")
        if name in _RANGES:
            return self._range(whole, operator, body)
        if name in ("gradient", *_EXTREMES):
            variable = letters(below)[0] if below and letters(below) else ""
            if above:
                raise Unreadable("a higher derivative is not understood", above.start)
            if name == "argmax":
                name, body = "argmin", body.make("negate", body)
            return whole.make(name, body, text=variable)
        value = whole.make(name, body)
        if below and letters(below) != ["e"]:
            value = whole.make("divide", value, whole.make("log", self._read(below.args[0])))
        return whole.make("power", value, self._read(above.args[0])) if above else value

    def _range(self, whole: Node, operator: Node, body: Node) -> Node:
        below, above = _script(operator, "subscript"), _script(operator, "superscript")
        limits = [item for item in (below.args if below else ()) if item.kind != "separator"]
        lowest, highest = whole.make("number", text="1"), above and self._read(above.args[0])
        if len(limits) == 5 and limits[1].text == limits[3].text == "≤":
            lowest, highest = self._read(limits[0]), self._read(limits[4])
        elif len(limits) >= 3 and limits[-2].kind == "relation":
            lowest = self._read(limits[-1])
        elif any(item.kind == "condition" for item in limits):
            raise Unreadable("this range is not understood; write it as i=1 to n", limits[0].start)
        variables = _variables(operator) or _free_indices(body)[:1]
        if not variables:
            raise Unreadable("it is not clear what this runs over", operator.start)
        for variable in reversed(variables):
            size = highest or self._size(variable, body, whole)
            body = whole.make(operator.text, lowest, size, body, text=variable)
        return body

    def _size(self, index: str, body: Node, place: Node) -> Node:
        """The length of the axis that `index` runs along."""
        for node in body.find("entry", "row"):
            array, *indices = node.args
            for axis, used in enumerate(indices):
                if used.kind == "unknown" and used.text == index:
                    return place.make("length", self._without_indices(array), text=str(axis))
        raise Unreadable(f"it is not clear where {index} ends", place.start)

    def _without_indices(self, array: Node) -> Node:
        """Any row will do for measuring a row."""
        one = array.make("number", text="1")
        return array.rewrite(lambda n: n.with_args(n.args[0], one) if n.kind == "row" else None)


def _free_indices(body: Node) -> list[str]:
    bound = {node.text for node in body.find(*_RANGES)}
    used = [index for node in body.find("entry", "row") for index in node.args[1:]]
    return [index.text for index in used if index.kind == "unknown" and index.text not in bound]


def _as_gradient(item: Node) -> list[Node]:
    """∂/∂w and d/dw as the operator ∇_w, followed by whatever else their numerator holds."""
    if item.kind != "fraction":
        return [item]
    above, below = map(factors, item.args)
    if not above or len(below) != 2 or above[0].kind != "letter" or below[1].kind != "letter":
        return [item]
    if above[0].text != below[0].text or above[0].text not in ("∂", "d"):
        return [item]
    operator = item.make("operator", item.make("subscript", below[1]), text="gradient")
    if not above[1:]:
        return [operator]
    product = spanning("product", operator, *above[1:])
    return [item.make("brackets", item.make("terms", item.make("term", product, text="+")))]
