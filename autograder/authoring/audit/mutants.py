"""Makes small automatic changes to a solution, each of which a good suite notices."""

import ast
import copy
import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from autograder.notebook.cells import Cell
from autograder.notebook.statements import split

_SWAPS: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div,),
    ast.Div: (ast.Mult,),
    ast.FloorDiv: (ast.Mult,),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.MatMult: (ast.Mult,),
    ast.BitOr: (ast.BitAnd,),
    ast.BitAnd: (ast.BitOr,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
}
_OPPOSITES = {"any": "all", "all": "any", "min": "max", "max": "min", "sum": "mean", "mean": "sum"}
_REGION = re.compile(r"BEGIN SOLUTION.*?END SOLUTION", re.DOTALL)


@dataclass(frozen=True)
class Mutant:
    function: str  # or class, or variable
    name: str  # "before -> after"
    source: str  # the changed definition
    original: str
    cell: str
    replaces: str  # the definition as that cell spells it
    is_function: bool

    @property
    def diff(self) -> str:
        lines = difflib.unified_diff(self.original.split("\n"), self.source.split("\n"), n=1)
        return "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))


def mutants(cells: Sequence[Cell], graded: Collection[str] = ()) -> Iterator[Mutant]:
    """Yield mutants of the answer lines that define a function, a class or a `graded` variable."""
    for cell in cells:
        source, hidden = cell.source, answer_lines(cell)
        if not hidden:
            continue
        for statement in split(source):
            node, names = statement.node, sorted(statement.binds)
            if isinstance(node, ast.Assign | ast.AnnAssign):
                names = [name for name in names if name in graded]
            elif not isinstance(node, ast.FunctionDef | ast.ClassDef):
                continue
            is_function = isinstance(node, ast.FunctionDef)
            if names:
                for change in _changes(copy.deepcopy(node), hidden):
                    yield Mutant(names[0], *change, source, statement.text, is_function)


def answer_lines(cell: Cell) -> set[int]:
    """Return the numbers of the lines of code that a student has to write."""
    if cell.kind != "code":
        return set()
    source = cell.source
    lines = {
        line
        for region in _REGION.finditer(source)
        for line in range(_line(source, region.start()), _line(source, region.end()))
    }
    if cell.role == "answer" and not lines:  # nbgrader clears the whole of it
        return set(range(_line(source, len(source)) + 1))
    return lines


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _changes(definition: ast.stmt, lines: set[int]) -> Iterator[tuple[str, str, str]]:
    """Yield each change's name, and the source after and before it. Edits `definition`."""
    for node in list(ast.walk(definition)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            node.body = node.body[1:] or node.body
    original = ast.unparse(definition)
    sources, names = {original}, Counter[str]()
    for parent, holder, key in list(_child_slots(definition)):
        node = holder[key]
        if getattr(node, "lineno", 0) not in lines:
            continue
        # A constant alone would not say where it stands.
        named = parent if isinstance(node, ast.Constant) else node
        before = _first_line(named)
        for replacement in _replacements(node, is_answer=parent is definition):
            holder[key] = replacement
            source = ast.unparse(definition)
            name = f"{before} -> {_first_line(replacement if named is node else parent)}"
            holder[key] = node
            if source not in sources:
                sources.add(source)
                names[name] += 1
                if names[name] > 1:
                    name += f" ({names[name]})"
                yield name, source, original


def _child_slots(parent: ast.AST) -> Iterator[tuple[ast.AST, Any, Any]]:
    """Yield each node below `parent` as its parent, and a container and key that can set it."""
    for field, value in ast.iter_fields(parent):
        if field in ("annotation", "returns") or isinstance(parent, ast.JoinedStr | ast.Raise):
            continue
        holder: Any = value if isinstance(value, list) else vars(parent)
        keys: Any = range(len(value)) if isinstance(value, list) else [field]
        for key in keys:
            if isinstance(holder[key], ast.AST):
                yield parent, holder, key
                yield from _child_slots(holder[key])


def _first_line(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0].strip()


def _copy_with(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _replacements(node: ast.AST, *, is_answer: bool) -> Iterator[ast.AST]:
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign):
        yield from (_copy_with(node, op=swap()) for swap in _SWAPS.get(type(node.op), ()))
    match node:
        case ast.BinOp(
            left, ast.Add() | ast.Sub() | ast.Mult() | ast.BitOr() | ast.BitAnd(), right
        ):
            yield from (left, right)
        case ast.BinOp(left):
            yield left
        case ast.BoolOp(_, values):
            for dropped in range(len(values)):
                rest = values[:dropped] + values[dropped + 1 :]
                yield _copy_with(node, values=rest) if len(rest) > 1 else rest[0]
        case ast.UnaryOp(ast.USub() | ast.Not() | ast.Invert(), operand):
            yield operand
        case ast.Compare(_, [first, *others]):
            yield from (_copy_with(node, ops=[swap(), *others]) for swap in _SWAPS[type(first)])
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1 if value else -1))
        case ast.Constant(float(value)):
            yield from (ast.Constant(0.0), ast.Constant(value + 1))
        case ast.Constant(str(value)) if is_answer:  # elsewhere a string is seldom graded
            yield ast.Constant("b" if value.lower() == "a" else "a")
        case ast.Attribute(value, "T" | "mT") | ast.Call(ast.Attribute(value, "transpose"), []):
            yield value
        case ast.Call(ast.Name(name)) if name in _OPPOSITES and name != "sum":
            yield _copy_with(node, func=ast.Name(_OPPOSITES[name]))
        case ast.Call(ast.Attribute(value, name)) if name in _OPPOSITES:
            yield _copy_with(node, func=ast.Attribute(value, _OPPOSITES[name]))
        case ast.If() | ast.IfExp():
            yield from (_copy_with(node, test=ast.Constant(taken)) for taken in (False, True))
        case ast.Expr(ast.Call()) | ast.AugAssign() | ast.Continue() | ast.Break():
            yield ast.Pass()
        case ast.Return(ast.Name("self")) | ast.Assign([ast.Attribute(ast.Name("self"))]):
            yield ast.Pass()
