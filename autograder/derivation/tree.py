"""The one class of tree, used for both syntax and semantics."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import islice, product

from autograder.derivation.errors import MAX_DEPTH, MAX_NODES, Unreadable

OPTIMA = ("argmin", "argmax")  # kinds of node
_BITS: dict[str, int] = {}


@cache
def _bit(*kinds: str) -> int:
    return sum({_BITS.setdefault(kind, 1 << len(_BITS)) for kind in kinds})


class Node:
    """An immutable node of a formula: a `kind`, its children in `args`, and perhaps a `text`.

    `parse` builds syntax trees ("terms", "letter"), and `interpret` turns them into semantic trees
    ("add", "symbol", or "unknown" for an undeclared name). `start` and `end` are offsets into the
    cell. Building a tree past the limits raises Unreadable.
    """

    __slots__ = ("args", "depth", "end", "kind", "kinds", "size", "start", "text")

    def __init__(
        self, kind: str, args: tuple["Node", ...] = (), text: str = "", start: int = 0, end: int = 0
    ) -> None:
        self.kind, self.args, self.text, self.start, self.end = kind, args, text, start, end
        size, depth, kinds = 1, 1, _bit(kind)
        for arg in args:
            size += arg.size
            kinds |= arg.kinds
            if arg.depth >= depth:
                depth = arg.depth + 1
        if depth > MAX_DEPTH:
            raise Unreadable("it is nested too deeply", start)
        if size > MAX_NODES:
            raise Unreadable("it is too long, or can be read in too many ways", start)
        self.size: int = size
        self.depth: int = depth
        self.kinds: int = kinds  # a bit for each kind in the tree, which spares most searches

    def __repr__(self) -> str:
        return f"({' '.join(filter(None, [self.kind, self.text, *map(repr, self.args)]))})"

    def make(self, kind: str, *args: "Node", text: str = "") -> "Node":
        """Return a new node that stands for the same span of text."""
        return Node(kind, args, text, self.start, self.end)

    def with_args(self, *args: "Node") -> "Node":
        return Node(self.kind, args, self.text, self.start, self.end)

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.args))

    def find(self, *kinds: str) -> list["Node"]:
        wanted, found, pending = _bit(*kinds), [], [self]
        while pending:
            if (node := pending.pop()).kinds & wanted:
                pending += node.args[::-1]
                if node.kind in kinds:
                    found.append(node)
        return found

    def symbols(self) -> set[str]:
        return {node.text for node in self.find("symbol")}

    def rewrite(self, rule: Callable[["Node"], "Node | None"]) -> "Node":
        """Return the tree with each outermost node replaced for which `rule` returns a node."""
        if (replacement := rule(self)) is not None:
            return replacement
        args = tuple(arg.rewrite(rule) for arg in self.args)
        return self if args == self.args else self.with_args(*args)

    def substitute(self, kind: str, trees: Mapping[str, "Node"]) -> "Node":
        return self.rewrite(lambda node: trees.get(node.text) if node.kind == kind else None)

    def replace(self, old: "Node", new: "Node") -> "Node":
        return self.rewrite(lambda node: new if node is old else None)

    def readings(self, limit: int) -> list["Node"]:
        """Return up to `limit` trees with each "either" node resolved, the likeliest first."""
        if not self.kinds & _bit("either"):
            return [self]
        choices = [arg.readings(limit) for arg in self.args]
        if self.kind == "either":
            return [tree for trees in choices for tree in trees][:limit]
        return [
            self if args == self.args else self.with_args(*args)
            for args in islice(product(*choices), limit)
        ]

    def free_indices(self) -> list[str]:
        """Return the letters that pick an entry and that no sum or product here runs over."""
        bound = {node.text for node in self.find("sum", "prod")}
        picks = [index for node in self.find("entry", "row") for index in node.args[1:]]
        used = [name.text for tree in picks + self.find("nth") for name in tree.find("unknown")]
        return [name for name in dict.fromkeys(used) if name not in bound]

    def undeclared(self) -> list["Node"]:
        """Return the names that have no meaning, other than indices, and all that is unclear."""
        indices = {*self.free_indices(), *(node.text for node in self.find("sum", "prod"))}
        return [node for node in self.find("unknown", "unclear") if node.text not in indices]

    @property
    def is_zero(self) -> bool:
        return self.kind == "number" and float(self.text) == 0


def spanning(kind: str, *args: Node, text: str = "") -> Node:
    """Return a node that stands for the text of all its arguments."""
    return Node(kind, args, text, min(arg.start for arg in args), max(arg.end for arg in args))


def either(*options: Node) -> Node:
    return options[0] if len(options) == 1 else spanning("either", *options)
