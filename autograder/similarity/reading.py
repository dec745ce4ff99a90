"""What a student added to the handout, and its fingerprints."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from autograder.notebook.cells import Cell, UnreadableError, script_cells
from autograder.notebook.submission import Submission
from autograder.similarity import prose
from autograder.similarity.code import Fingerprint, Names, shapes, spellings
from autograder.similarity.lexer import lex

MAX_CHARACTERS = 200_000  # of one piece of work, apart from the handout's untouched cells

Trait = Literal["shape", "spelling", "words"]
TRAITS: tuple[Trait, ...] = ("shape", "spelling", "words")

_FENCED = re.compile(r"```.*+\n((?:[^`]|`(?!``))*+)```")


class Block(NamedTuple):
    """A cell or a module."""

    place: str
    is_code: bool
    text: str


class Given:
    """The handout, and what is left of a submission without it."""

    def __init__(self, handout: Submission) -> None:
        blocks = list(_blocks(handout))
        self._texts = {block.text.strip() for block in blocks}
        self._names = Names(c for block in blocks if block.is_code for c in lex(block.text)[0])
        self._hashes: set[int] = set()
        blocks += [form for block in blocks for form in _other_forms(block)]
        self._hashes = {found[0] for _, _, found in self.fingerprints(blocks)}

    def own_blocks(self, submission: Submission) -> tuple[list[Block], bool]:
        """Return the blocks that the student changed or added, and whether that is all of them."""
        own, room = [], MAX_CHARACTERS
        for block in _blocks(submission):
            if block.text.strip() not in self._texts:
                own.append(block._replace(text=block.text[:room]))
                if (room := room - len(block.text)) < 0:
                    return own, False
        return own, True

    def fingerprints(self, blocks: list[Block]) -> Iterator[tuple[int, Trait, Fingerprint]]:
        """Return the fingerprints that the handout lacks, each with the index of its block."""
        lexed = {i: lex(block.text) for i, block in enumerate(blocks) if block.is_code}
        names = Names((c for clauses, _ in lexed.values() for c in clauses), self._names)
        for index, block in enumerate(blocks):
            found: dict[Trait, Iterator[Fingerprint]]
            if block.is_code:
                clauses, remarks = lexed[index]
                found = {"shape": shapes(clauses, names), "spelling": spellings(clauses)}
                found["words"] = prose.in_remarks(remarks)
            else:
                found = {"words": prose.in_markdown(block.text)}
            for trait, prints in found.items():
                yield from ((index, trait, one) for one in prints if one[0] not in self._hashes)


def _other_forms(block: Block) -> Iterator[Block]:
    """Yield the handout's text as students reuse it: commented out or in, pasted or exported."""
    yield Block("", True, "#" + block.text.replace("\n", "\n#"))
    if block.is_code:
        yield Block("", True, re.sub(r"(?m)^([ \t]*+)# ?", r"\1", block.text))
    else:
        yield from (Block("", True, example) for example in _FENCED.findall(block.text))


def _blocks(submission: Submission) -> Iterator[Block]:
    for file, cells in submission.work.items():
        name = file if submission.others else ""
        if file.endswith(".py") or (file == submission.main and submission.is_script):
            yield from _script(file or submission.notebook, cells)
            continue
        for number, cell in enumerate(cells, 1):
            yield Block(f"{name} cell {number}".lstrip(), cell.kind == "code", cell.source)
    for name, content in submission.files.items():
        if name.endswith(".py") and name not in submission.work:
            with suppress(UnreadableError):
                yield from _script(name, script_cells(content))


def _script(name: str, cells: list[Cell]) -> Iterator[Block]:
    """Split a script into blocks. Its Markdown repeats its comments, except in a Colab export."""
    lines = {line.strip(' #"') for cell in cells[:1] for line in cell.source.split("\n")}
    for cell in cells:
        if cell.kind == "code" or cell.source.partition("\n")[0].strip(' #"') not in lines:
            yield Block(name, cell.kind == "code", cell.source)
