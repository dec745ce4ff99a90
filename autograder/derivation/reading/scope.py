"""Decides how far a logarithm, a sum, a gradient, a slash or a row of dots reaches."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from autograder.derivation.errors import Unreadable
from autograder.derivation.reading.calls import CallReader
from autograder.derivation.reading.notation import (
    INDICES,
    factors,
    letters,
    power_node,
    split_scripts,
)
from autograder.derivation.tree import OPTIMA, Node, either, spanning

_MAX_FACTORS = 60
_MAX_READINGS = 12  # of one product
_RANGES = ("sum", "prod")
_MOMENTS = ("mean", "variance")
_SERIES_INDEX = "ι"


def absorb_terms(terms: Sequence[Node]) -> list[Node]:
    """Move into a sum the later terms that use its index, and into an argmin all later terms."""
    for at, term in enumerate(terms[:-1]):
        items = term.args[0].args
        for position, item in enumerate(items):
            last = at
            if item.kind == "operator" and item.text in OPTIMA:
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


def with_series(terms: list[Node]) -> list[Node]:
    """Rewrite a_1 + … + a_d as a sum, where the terms beside the dots differ in one index."""
    for at in range(1, len(terms) - 1):
        if any(node.text == "…" for node in (terms[at], *terms[at].args[:1])):
            limits: dict[str, tuple[Node, Node]] = {}
            body = _general_term(terms[at - 1], terms[at + 1], limits)
            if len(limits) == 1 and (ends := limits.popitem()[1])[0].kind == "number":
                whole = spanning("", terms[at - 1], terms[at + 1])
                series = whole.make("sum", *ends, body, text=_SERIES_INDEX)
                return [*terms[: at - 1], series, *with_series(terms[at + 2 :])]
    return terms


def _general_term(first: Node, last: Node, limits: dict[str, tuple[Node, Node]]) -> Node:
    """Return a term with an index wherever the two differ, and add those places to `limits`."""
    if (first.kind, first.text, len(first.args)) != (last.kind, last.text, len(last.args)):
        limits[f"{first} {last}"] = first, last
        return first.make("unknown", text=_SERIES_INDEX)
    pairs = zip(first.args, last.args, strict=True)
    return first.with_args(*(_general_term(a, b, limits) for a, b in pairs))


def _is_free(index: str, terms: Sequence[Node]) -> bool:
    """Return whether the index turns up in these terms before another sum binds it."""
    for term in terms:
        if any(operator.text in _RANGES for operator in term.find("operator")):
            return False
        if index in letters(*term.find("subscript", "superscript")):
            return True
    return False


def _script(operator: Node, kind: str) -> Node | None:
    return next((script for script in operator.args if script.kind == kind), None)


def _subscript_items(operator: Node) -> tuple[Node, ...]:
    below = _script(operator, "subscript")
    return below.args if below else ()


def _variables(operator: Node) -> list[str]:
    """Return the i of "i=1", "i", "1 ≤ i ≤ n" or "i ∈ …", or the i and j of "i,j"."""
    items = _subscript_items(operator)
    if len(items) == 5 and items[1].kind == "condition":
        items = items[2:3]
    elif signs := [i for i, item in enumerate(items) if item.kind in ("relation", "condition")]:
        items = items[: signs[0]]
    return letters(*items)


class ScopeResolver:
    """Groups one flat product, such as log a b / c, in each plausible way: call `readings`."""

    def __init__(self, items: Sequence[Node], calls: CallReader) -> None:
        if len(items) > _MAX_FACTORS:
            raise Unreadable("this product is too long", items[_MAX_FACTORS].start)
        self._read, self._calls, self._notation = calls.read, calls, calls.notation
        self._items = [part for item in _with_quotient(items) for part in _as_gradient(item)]

    def readings(self) -> Node:
        items = self._items
        if items[-1].kind == "operator":
            raise Unreadable("nothing follows this", items[-1].start)
        if len(items) == 1:
            return self._read(items[0])
        found = list(islice(self._product(0, len(items)), _MAX_READINGS + 1))
        if len(found) > _MAX_READINGS:
            found[-1] = found[-1].make("unclear", text="it can be read in too many ways")
        if not found:
            raise Unreadable("something is missing here", items[-1].start)
        return either(*found)

    def _product(self, start: int, end: int) -> Iterator[Node]:
        """Yield a product's readings. A dot binds less tightly than adjacency, as in y · Xw."""
        for left, at in self._run(start, end):
            if at == end:
                yield left
            else:
                kind = "hadamard" if self._items[at].text == "⊙" else "dot"
                for right in self._product(at + 1, end):
                    yield spanning(kind, left, right)

    def _run(self, start: int, end: int, left: Node | None = None) -> Iterator[tuple[Node, int]]:
        """Yield each reading of the adjacent factors up to a dot, with the place where it ends."""
        if left and (start == end or self._items[start].kind == "times"):
            yield left, start
            if start < end and self._items[start].text == "⊙" and left.kind == "multiply":
                first, last = left.args  # X^T a ⊙ b may be X^T (a ⊙ b)
                for right in self._product(start + 1, end):
                    yield spanning("multiply", first, spanning("hadamard", last, right)), end
            return
        dividing = self._items[start].kind == "slash"
        operands = self._denominators(start + 1, end) if dividing else self._operand(start, end)
        for operand, at in operands:
            kind = "divide" if dividing else "multiply"
            if left and not dividing and "row" in (operand.kind, _last_factor(left).kind):
                kind = "dot"  # x_i w is as good as x_i^T w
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
        elif item.kind == "operator" and start + 1 < end:
            brackets, scripts = split_scripts(self._items[start + 1])
            is_function = item.text not in (*_RANGES, *OPTIMA, "gradient")
            if scripts and brackets.kind == "brackets" and is_function:
                # tanh(z)^2 is the square of the tanh. Only log(2π)^d and E(a - b)^2 may not be.
                inside = self._read(brackets)
                if item.text == "log" or (item.text == "mean" and inside.args[0].kind == "add"):
                    yield self._applied(item, self._read(self._items[start + 1])), start + 2
                applied = self._applied(item, inside)
                yield self._read(spanning("scripted", applied, *scripts)), start + 2
                if item.text != "log":
                    return
            for stop in self._scope_ends(start, end):
                for body in self._product(start + 1, stop):
                    yield self._applied(item, body), stop
        elif item.kind != "operator":
            yield self._read(item), start + 1

    def _scope_ends(self, start: int, end: int) -> list[int]:
        """Return where the scope of the operator at `start` may end, the likeliest first."""
        items, operator = self._items, self._items[start]
        possible = [
            stop
            for stop in range(end, start + 1, -1)
            if items[stop - 1].kind not in ("operator", "sign", "times", "slash")
        ]
        if operator.text == "prod":
            bound = set(_variables(operator))
            beside, outside = [], []  # another product, or a factor without the index
            for stop in possible[1:]:
                following = next(item for item in items[stop:end] if item.kind != "times")
                later = {node.text for item in items[stop:end] for node in item.walk()}
                if following.text == "prod" and not (bound - set(_variables(following))) & later:
                    beside.append(stop)
                elif not bound & later:
                    outside.append(stop)
            return [*beside, end, *outside]
        if operator.text in ("sum", "gradient", *OPTIMA):
            return [end]
        if items[start + 1].kind == "brackets":
            rest = [item for item in items[start + 2 : end] if item.kind != "times"]
            is_density = rest and (rest[0].text == "exp" or letters(rest[0])[:1] == ["e"])
            if operator.text == "mean" and items[start + 1].text == "(":
                return list(dict.fromkeys([start + 2, end]))
            return [start + 2, end] if is_density else [start + 2]  # log (a) exp(b) may mean both
        if items[start + 1].kind == "operator" and items[start + 1].text in _RANGES:
            return [end]
        return possible

    def _applied(self, operator: Node, body: Node) -> Node:
        whole, name = spanning("", operator, body), operator.text
        below, above = _script(operator, "subscript"), _script(operator, "superscript")
        if name in _RANGES:
            return self._sum_or_product(whole, operator, body)
        if name in ("gradient", *OPTIMA):
            if above:
                raise Unreadable("a higher derivative is not understood", above.start)
            variable = self._read(below.args[0]) if below else None
            return self._by_variable(whole, name, body, variable)
        value = whole.make(name, self._stacked(body) if name == "diag" else body)
        if name in _MOMENTS:
            named = {self._read(item).text for item in _subscript_items(operator)[::2]}
            if named and named <= self._notation.random:
                value = either(whole.make(name, body, text=" ".join(sorted(named))), value)
        elif below and name != "log":
            value = whole.make("entry", value, self._read(below.args[0]))
        elif below and letters(below) != ["e"]:
            value = whole.make("divide", value, whole.make("log", self._read(below.args[0])))
        return power_node(whole, value, self._read(above.args[0])) if above else value

    def _stacked(self, body: Node) -> Node:
        """Turn the a_i of diag(a_i) into the column of them all."""
        index = "".join(body.free_indices()[:1])
        if not index or not (size := self._size(index, body, body)):
            return body
        unit = body.make("unit", body.make("unknown", text=index), size)
        one = body.make("number", text="1")
        return body.make("sum", one, size, body.make("multiply", body, unit), text=index)

    def _by_variable(self, whole: Node, name: str, body: Node, variable: Node | None) -> Node:
        """Build a gradient or an optimum. A derivative by w_j is an entry of that by w."""
        if variable and variable.kind in ("entry", "transpose") and name == "gradient":
            inner = self._by_variable(whole, name, body, variable.args[0])
            return whole.make(variable.kind, inner, *variable.args[1:])
        return whole.make(name, body, text=(variable.text or "?") if variable else "")

    def _sum_or_product(self, whole: Node, operator: Node, body: Node) -> Node:
        below, above = _script(operator, "subscript"), _script(operator, "superscript")
        named = {name.lower() for name in _variables(operator)}
        is_marginal = any(variable[0].lower() in named for variable in self._notation.network)
        if below and operator.text == "sum" and is_marginal:
            items = takewhile(lambda item: item.kind not in ("relation", "condition"), below.args)
            for event in reversed(self._calls.events(list(items)[::2])):
                if event.find("nth"):
                    raise Unreadable("it is not clear which variables this sums over", event.start)
                body = whole.make("marginal", body, text=event.args[0].text)
            return body
        limits = [item for item in _subscript_items(operator) if item.kind != "separator"]
        lowest, highest = whole.make("number", text="1"), above and self._read(above.args[0])
        if len(limits) == 5 and limits[1].text == limits[3].text == "≤":
            lowest, highest = self._read(limits[0]), self._read(limits[4])
        elif len(limits) >= 3 and limits[-2].kind == "relation":
            lowest = self._read(limits[-1])
        elif any(item.kind == "condition" for item in limits):
            raise Unreadable("this range is not understood; write it as i=1 to n", limits[0].start)
        if highest and highest.kind == "unknown" and highest.text not in INDICES:
            highest = None  # the student's own letter for the size
        variables = _variables(operator) or body.free_indices()[:1]
        uses_index = set(variables) & {node.text for node in body.find("unknown", "symbol")}
        has_arrays = any(map(self._notation.shapes.get, body.symbols()))
        if not uses_index and (has_arrays or not variables):
            unclear = whole.make("unclear", text="it is not clear what this runs over")
            if not body.find("norm", "bars", "transpose"):
                return either(body, unclear)  # in "Σ (y - Xw)²" the square may have summed already
            if not variables:
                return unclear
        for variable in reversed(variables):
            if not (size := highest or self._size(variable, body, whole)):
                return whole.make("unclear", body, text=f"it is not clear where {variable} ends")
            body = whole.make(operator.text, lowest, size, body, text=variable)
        return body

    def _size(self, index: str, body: Node, place: Node) -> Node | None:
        """Return the length of the axis that `index` runs along, or None if it picks no entry."""
        for node in body.find("entry", "row"):
            array, *indices = node.args
            for axis, used in enumerate(indices):
                if not used.args and used.text == index:
                    if array.kind == "row":
                        array, axis = array.args[0], 1
                    if array.kind == "symbol" and self._notation.shapes[array.text][axis:]:
                        return place.make("symbol", text=self._notation.shapes[array.text][axis])
                    return place.make("length", _with_first_rows(array), text=str(axis))
        return None


def _with_first_rows(array: Node) -> Node:
    """Replace each row by the first, since any row will do for measuring a length."""
    one = array.make("number", text="1")
    return array.rewrite(lambda n: n.with_args(n.args[0], one) if n.kind == "row" else None)


def _last_factor(product: Node) -> Node:
    return product.args[1] if product.kind in ("multiply", "dot") else product


def _with_quotient(items: Sequence[Node]) -> Sequence[Node]:
    """Rewrite a leading ∂R/∂w as a fraction."""
    slash = next((at for at, item in enumerate(items) if item.kind == "slash"), 0)
    if not slash or len(items) < slash + 3 or not items[0].text == items[slash + 1].text in "∂d":
        return items
    above, below = (
        spanning("terms", spanning("term", spanning("product", *side), text="+"))
        for side in (items[:slash], items[slash + 1 : slash + 3])
    )
    is_derivative = items[0].text == "∂" or (items[0].text and slash == 2)
    return [spanning("fraction", above, below), *items[slash + 3 :]] if is_derivative else items


def _as_gradient(item: Node) -> list[Node]:
    """Rewrite ∂/∂w or d/dw as the operator ∇_w, followed by the rest of its numerator."""
    if item.kind != "fraction":
        return [item]
    above, below = map(factors, item.args)
    if not above or len(below) != 2:
        return [item]
    if above[0].kind != "letter" or split_scripts(below[1])[0].kind != "letter":
        return [item]
    if above[0].text != below[0].text or above[0].text not in ("∂", "d", "δ"):
        return [item]
    operator = item.make("operator", item.make("subscript", below[1]), text="gradient")
    if not above[1:]:
        return [operator]
    product = spanning("product", operator, *above[1:])
    return [item.make("brackets", item.make("terms", item.make("term", product, text="+")))]
