"""Cuts Python into clauses and remarks. It needs no valid syntax, and takes linear time."""

import re
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""\n[ \t]*+ | \#.*+ | \\\n
    | [rRbBfFuU]{0,2} (?: \"\"\" (?:[^"\\]|\\[\s\S]?|"(?!""))*+ (?:\"\"\")?
                        | ''' (?:[^'\\]|\\[\s\S]?|'(?!''))*+ (?:''')?
                        | " (?:[^"\\\n]|\\[\s\S]?)*+ "? | ' (?:[^'\\\n]|\\[\s\S]?)*+ '? )
    | \.?\d (?:[eE][-+]|[\w.])*+ | \w++ | -> | (?:\*\*|//|<<|>>|[-+*/%@&|^<>=!:])=? | \S""",
    re.VERBOSE,
)
_COMPOUND = {"if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def"}
_NEVER_IN_BRACKETS = {"def", "class", "return", "while", "import", "raise", "elif", "try", "with"}


@dataclass(slots=True)
class Clause:
    """A simple statement, or the header of a compound one."""

    indent: int
    first: int  # line
    last: int
    tokens: list[str] = field(default_factory=list)


def is_string(token: str) -> bool:
    return token[-1] in "\"'" or token[0] in "\"'"


def lex(source: str) -> tuple[list[Clause], list[tuple[int, str]]]:
    """Split code into clauses, and its comments and docstrings with their first lines' numbers."""
    clauses: list[Clause] = []
    remarks = []
    clause, line, indent, depth = None, 0, 0, 0
    for token in _TOKEN.findall("\n" + source):
        if token[0] == "\n":
            line += 1
            indent = len(token)
            if not depth:
                clause = None
        elif token[0] == "#":
            remarks.append((line, token[1:]))
        elif token == "\\\n":
            line += 1
        elif token == ";":
            clause, depth = None, 0
        elif token == ":" and clause and not depth and clause.tokens[0] in _COMPOUND:
            indent, clause = clause.indent + 1, None  # the body may follow on the same line
        else:
            if depth and clause and token in _NEVER_IN_BRACKETS:  # one was never closed
                clause, depth = None, 0
            if clause is None:
                clauses.append(clause := Clause(indent, line, line))
            clause.tokens.append(token)
            if token in "([{":
                depth += 1
            elif token in ")]}":
                depth -= depth > 0
            elif "\n" in token:
                line += token.count("\n")
            clause.last = line
    code = []
    for clause in clauses:
        if len(clause.tokens) == 1 and is_string(clause.tokens[0]):
            remarks.append((clause.first, clause.tokens[0].lstrip("rRbBfFuU")))
        elif clause.tokens[0] not in ("%", "!"):  # IPython's magics and shell commands
            code.append(clause)
    return code, sorted(remarks)
