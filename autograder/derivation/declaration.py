"""Checks what an author declares, symbols with shapes and a target for each step, and parses it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from graphlib import TopologicalSorter
from typing import Literal, get_args

import numpy as np

from autograder.derivation.errors import FormulaError
from autograder.derivation.evaluating.algebra import Identity, Value
from autograder.derivation.evaluating.evaluation import Evaluator
from autograder.derivation.evaluating.points import draw_groups
from autograder.derivation.evaluating.space import DOMAINS, DeclaredFunction, Moments, Point, Space
from autograder.derivation.reading.calls import signature
from autograder.derivation.reading.chain import parse_formula
from autograder.derivation.reading.notation import (
    Abbreviation,
    Notation,
    Signature,
    factors,
    full_name,
)
from autograder.derivation.reading.semantics import interpret
from autograder.derivation.tree import Node

Relation = Literal["equal", "up_to_constant", "same_objective"]
_MAX_NETWORK = 12  # variables
_MAX_RANDOM = 5  # independent ones


@dataclass(frozen=True, eq=False)
class Step:
    """One step that students must derive. docs/derivations.md explains each field."""

    tag: str
    target: str
    relation: Relation = "equal"
    _: KW_ONLY
    variable: str = ""
    solves_for: str = ""
    forbids: Sequence[str] = ()
    shows: Sequence[str] = ()
    follows: Sequence[str] = ()
    mistakes: Sequence[str] = ()
    alternatives: Sequence[str] = ()


@dataclass(frozen=True)
class Goal:
    """A step ready for marking: its LaTeX is parsed, and its target evaluated at random points."""

    relation: Relation
    variable: str  # the step's own, or else the last vector declared
    notation: Notation
    target: Node
    forbidden: frozenset[str]
    shows: list[Node]
    follows: list[Node]
    solved: dict[str, Node]  # by earlier steps: an answer's μ may mean the estimate
    groups: list[list[Point]]  # in each, the points differ only in the variable
    values: list[list[Value]]  # of the target, at those points


class Derivation:
    """The symbols and steps of a derivation, which a hidden suite passes to `expect_step`.

    The constructor turns each step into one of `goals`, or raises ValueError if it is unusable.
    """

    def __init__(
        self,
        symbols: Mapping[str, Sequence[str]],
        steps: Sequence[Step],
        *,
        rows: Mapping[str, str] = {},
        domains: Mapping[str, str] = {},
        defined: Mapping[str, str] = {},
        functions: Mapping[str, str] = {},
        random: Mapping[str, Mapping[str, str]] = {},
        network: Mapping[str, Sequence[str]] = {},
        names: Mapping[str, str] = {},
    ) -> None:
        self.steps = {step.tag: step for step in steps}
        self.space = space = _space(symbols, domains, network)
        moments = {tuple(map(_symbol, key.split(","))): given for key, given in random.items()}
        heads = {call: _function_head(call) for call in functions}
        _require_distinct(
            [*space.sizes - space.drawn.keys(), *map(_symbol, [*symbols, *defined, *network])],
            (name for name, _ in heads.values()),
        )
        self._shapes = dict.fromkeys([*space.sizes, *space.network], ()) | dict(space.drawn)
        self._notation = Notation(
            self._shapes,
            {_symbol(row): _symbol(matrix) for row, matrix in rows.items()},
            random=frozenset(name for key in moments for name in key),
            network=frozenset(space.network),
        )
        if any(len(space.drawn.get(matrix, ())) != 2 for matrix in self._notation.rows.values()):
            raise ValueError("rows are those of a matrix among the symbols")
        self._declare_random(moments)
        self._shapes |= dict.fromkeys(map(_symbol, defined), ())  # until they are worked out
        for call, latex in functions.items():
            self._declare_function(*heads[call], latex)
        self._define(defined)
        known = dict(self._read_name(call, latex) for call, latex in names.items())
        estimated = frozenset(_symbol(step.solves_for) for step in steps if step.solves_for)
        self._notation = replace(self._notation, names=known, estimated=estimated)
        self.goals: dict[str, Goal] = {}
        for step in steps:
            self.goals[step.tag] = self._read_goal(step)

    def _declare_random(self, distributions: Mapping[tuple[str, ...], Mapping[str, str]]) -> None:
        _require_distinct(name for key in distributions for name in key)
        if len(distributions) > _MAX_RANDOM:
            raise ValueError(f"at most {_MAX_RANDOM} random variables may be independent")
        for key, moments in distributions.items():
            if undeclared := set(key) - self.space.drawn.keys():
                raise ValueError(f"{min(undeclared)} is random, but is not among the symbols")
            is_free = len(key) == 1 and self.space.domains.get(key[0], "real") == "real"
            if moments.keys() - set(Moments._fields if is_free else ()):
                raise ValueError(f"{key[0]}: a lone real variable may have a mean and a variance")
            read = {name: _read(latex, self._notation) for name, latex in moments.items()}
            self.space.random[key] = Moments(**read)
            self.space.domains.update({name: self.space.domains.get(name, "real") for name in key})

    def _declare_function(self, name: str, parameters: tuple[str, ...], latex: str) -> None:
        notation = self._notation
        body = _read(latex, replace(notation, shapes=dict.fromkeys(parameters, ()) | self._shapes))
        if undeclared := body.undeclared():
            raise ValueError(f"{latex}: {undeclared[0].text} is not one of the symbols")
        is_entrywise = len(parameters) == 1 and not (
            parameters[0] in self._shapes or body.find("mean", "variance", "covariance")
        )
        self.space.functions[name] = DeclaredFunction(parameters, body, is_entrywise)
        if is_entrywise:
            slope = body.make("gradient", body, text=parameters[0])
            self.space.functions[f"{name}'"] = DeclaredFunction(parameters, slope, True)
        counts = {name: len(each.parameters) for name, each in self.space.functions.items()}
        self._notation = replace(notation, functions=counts)

    def _define(self, defined: Mapping[str, str]) -> None:
        """Declare the defined symbols in order, so that none can be defined by itself."""
        for name, latex in defined.items():
            tree = _read(latex, self._notation)
            point = _draw_groups(self.space, tree, "", name)[0][0]
            value = Evaluator(self.space).value(tree, point)
            sizes = {point[size]: size for size in self.space.sizes}
            lengths = () if isinstance(value, Identity) else np.shape(value)
            self._shapes[_symbol(name)] = tuple(sizes[n] for n in lengths if n in sizes)
            self.space.defined[_symbol(name)] = tree

    def _read_name(self, call: str, latex: str) -> tuple[Signature, Abbreviation]:
        match factors(_syntax(call)):
            case (Node(kind="letter") as name, Node(kind="brackets") as brackets):
                if found := signature(name.text, brackets, self._notation):
                    return found[0], Abbreviation(found[1], _read(latex, self._notation))
        raise ValueError(
            f"{call} is not of the form p(a) or p(a | b), with plain symbols; "
            "declare a function of a formula under functions"
        )

    def _read_goal(self, step: Step) -> Goal:
        notation, space, relation = self._notation, self.space, step.relation
        variable = _symbol(step.variable) if step.variable else ""
        solves_for = _symbol(step.solves_for) if step.solves_for else ""
        forbidden = frozenset(map(_symbol, step.forbids)) | ({solves_for} - {""})
        if relation not in get_args(Relation) or (relation != "equal" and not variable):
            raise ValueError(
                f"{step.tag} needs one of the relations {', '.join(get_args(Relation))}, "
                "and a variable unless it is equal"
            )
        if undeclared := (forbidden | {variable}) - {"", *notation.shapes}:
            raise ValueError(f"{step.tag} names {min(undeclared)}, which is not declared")
        if relation != "equal" and variable not in space.drawn:
            raise ValueError(f"the variable of {step.tag} must be among the symbols, and no size")
        follows = [_read(latex, notation) for latex in step.follows]
        references = {node.text for tree in follows for node in tree.find("reference")}
        if later := references - self.goals.keys():
            raise ValueError(f"{step.tag} follows from {min(later)}, which is no earlier step")
        target = _read(step.target, notation)
        dependent = {n for n, t in space.defined.items() if solves_for in space.dependencies(t)}
        forbidden |= dependent - target.symbols()
        vectors = [name for name, axes in space.drawn.items() if len(axes) == 1]
        variable = variable or (solves_for if solves_for in space.drawn else "".join(vectors[-1:]))
        shows = [_read(latex, notation) for latex in step.shows]
        for tree in shows:
            _draw_groups(space, tree, variable, f"what {step.tag} shows")
        points = _draw_groups(space, target, variable, f"the target of {step.tag}")
        notation = replace(notation, solves_for=solves_for, is_lenient=True)
        free = space.drawn.keys() - space.dependencies(target) - {solves_for}
        earlier = self.goals.values()
        solved = {g.notation.solves_for: g.target for g in earlier if g.notation.solves_for in free}
        values = [[Evaluator(space, variable).value(target, at) for at in each] for each in points]
        return Goal(
            relation, variable, notation, target, forbidden, shows, follows, solved, points, values
        )


def _space(
    symbols: Mapping[str, Sequence[str]],
    domains: Mapping[str, str],
    network: Mapping[str, Sequence[str]],
) -> Space:
    drawn = {_symbol(name): tuple(map(_symbol, axes)) for name, axes in symbols.items()}
    if any(len(axes) > 2 for axes in drawn.values()):
        raise ValueError("a symbol is a scalar (), a vector ('n',) or a matrix ('n', 'd')")
    for name, domain in domains.items():
        axes = drawn.get(_symbol(name))
        if axes is None or domain not in DOMAINS:
            raise ValueError(f"{name} must be among the symbols, and one of {', '.join(DOMAINS)}")
        is_square = len(axes) == 2 and axes[0] == axes[1]
        needs_square = domain in ("symmetric", "positive_definite")
        if (domain in ("simplex", "one_hot") and not axes) or (needs_square and not is_square):
            raise ValueError(f"{name} does not have the shape to be {domain}")
    parents = {_symbol(name): tuple(map(_symbol, own)) for name, own in network.items()}
    if {parent for own in parents.values() for parent in own} - parents.keys():
        raise ValueError("each parent must be a variable of the network too")
    if len(parents) > _MAX_NETWORK:
        raise ValueError(f"a network has at most {_MAX_NETWORK} variables")
    TopologicalSorter(parents).prepare()  # a cycle is a ValueError
    sizes = frozenset(size for axes in drawn.values() for size in axes)
    drawn = {name: axes for name, axes in drawn.items() if name not in sizes}
    return Space(drawn, sizes, {_symbol(name): domains[name] for name in domains}, parents)


def _require_distinct(*lists: Iterable[str]) -> None:
    names = [name for each in lists for name in each]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise ValueError(f"{min(repeated)} is declared twice")


def _symbol(latex: str) -> str:
    only = factors(_syntax(latex))
    if len(only) != 1 or not (name := full_name(only[0])):
        raise ValueError(f"a symbol is a letter, perhaps with an accent or a script, not {latex!r}")
    return name


def _function_head(latex: str) -> tuple[str, tuple[str, ...]]:
    """Return the name and the parameters of a head such as "f(a, b)"."""
    match factors(_syntax(latex)):
        case (name, Node(kind="brackets") as brackets) if full_name(name):
            inside = [factors(item) for item in brackets.args[::2]]
            if all(len(each) == 1 and each[0].kind == "letter" for each in inside):
                return full_name(name), tuple(each[0].text for each in inside)
    raise ValueError(f"{latex} is not of the form f(z) or f(a, b)")


def _draw_groups(space: Space, tree: Node, variable: str, what: str) -> list[list[Point]]:
    try:
        return draw_groups(space, tree, variable)
    except (FormulaError, ValueError) as problem:
        raise ValueError(f"{what}: {problem}") from None


def _syntax(latex: str) -> Node:
    try:
        return parse_formula(latex)
    except FormulaError as problem:
        raise _located(latex, problem) from None


def _read(latex: str, notation: Notation) -> Node:
    try:
        return interpret(_syntax(latex), notation).readings(1)[0]
    except FormulaError as problem:
        raise _located(latex, problem) from None


def _located(latex: str, problem: FormulaError) -> ValueError:
    return ValueError(f"{latex}: {problem}, at {latex[problem.at :][:20]!r}")
