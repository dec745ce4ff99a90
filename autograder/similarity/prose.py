"""Fingerprints of written answers and comments: runs of words, and whole formulas."""

import re
from collections.abc import Iterable, Iterator

from autograder.similarity.code import Fingerprint

_RUN = 4  # words
_FORMULA_WORDS = 2  # what a formula counts for: right answers are much alike
_FORMULA = re.compile(r"\$\$[^$]++\$\$|\\begin\{(?:[^\\]|\\(?!end\{|begin\{))*+\\end\{\w+\*?\}")
_INLINE_FORMULA = re.compile(r"\$[^$\n]++\$")
# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


def in_markdown(text: str) -> Iterator[Fingerprint]:
    line, seen = 1, 0
    for formula in _FORMULA.finditer(text):
        line += text.count("\n", seen, formula.start())
        seen = formula.start()
        yield hash("".join(formula[0].split())), _FORMULA_WORDS, line, line + formula[0].count("\n")
    text = _FORMULA.sub(lambda formula: "\n" * formula[0].count("\n"), text)
    yield from in_remarks([(1, _INLINE_FORMULA.sub(" ", text))])


def in_remarks(remarks: Iterable[tuple[int, str]]) -> Iterator[Fingerprint]:
    """Fingerprint runs of words in comments, across lines but not across code or blank ones."""
    words: list[str] = []
    lines: list[int] = []
    for first, remark in remarks:
        for line, text in enumerate(remark.casefold().split("\n"), first):
            if lines and line > lines[-1] + 1:
                yield from _runs(words, lines)
                words, lines = [], []
            found = _WORD.findall(text)
            words += found
            lines += [line] * len(found)
    yield from _runs(words, lines)


def _runs(words: list[str], lines: list[int]) -> Iterator[Fingerprint]:
    runs = zip(*(words[start:] for start in range(_RUN)), strict=False)
    for run, first, last in zip(runs, lines, lines[_RUN - 1 :], strict=False):
        yield hash(run), 1, first, last
