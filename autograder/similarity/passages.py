"""Finds where two pieces of work are alike, function by function and cell by cell."""

import re
from collections import defaultdict
from collections.abc import Mapping

from autograder.similarity.census import Census
from autograder.similarity.reading import Block, Given, Trait
from autograder.similarity.records import Excerpt, ExcerptLine, Match, SharedPassage

_MAX_PASSAGES = 12
_MAX_LINES = 80  # in an excerpt
_MAX_WIDTH = 2000  # characters in a line
_CONTEXT = 3  # lines around a match
_DEFINITION = re.compile(r"(?: {0,4}|\t)(?:def|class) ")

_Section = tuple[int, int]  # the index of a block, and the line at which a definition starts
_Key = tuple[Trait, int]


class Located:
    """A piece of work, and the lines from which each fingerprint comes."""

    def __init__(self, blocks: list[Block], given: Given) -> None:
        self.blocks = blocks
        self._lines = [block.text.split("\n") for block in blocks]
        starts = [_section_starts(lines) for lines in self._lines]
        self.spans: dict[_Section, dict[_Key, list[range]]] = defaultdict(dict)
        self.homes: dict[_Key, tuple[_Section, float]] = {}  # where it first is, and its size
        for index, trait, (key, size, first, last) in given.fingerprints(blocks):
            section = index, starts[index][first]
            self.spans[section].setdefault((trait, key), []).append(range(first, last + 1))
            self.homes.setdefault((trait, key), (section, size))

    def excerpt(self, section: _Section, matches: Mapping[_Key, Match]) -> Excerpt:
        index, start = section
        lines, marked = self._lines[index], dict[int, Match]()
        for key, match in sorted(matches.items(), key=lambda item: item[1] == "rare"):
            marked |= {number: match for span in self.spans[section][key] for number in span}
        near = {n + offset for n in marked for offset in range(-_CONTEXT, _CONTEXT + 1)} | {start}
        shown = [
            ExcerptLine(n, lines[n - 1][:_MAX_WIDTH], marked.get(n, ""))
            for n in sorted(n for n in near if start <= n <= len(lines))[:_MAX_LINES]
        ]
        last = max(marked)
        end = (i for i, s in enumerate(shown) if s.number > last and _is_break(s.text))
        return Excerpt(self.blocks[index].place, shown[: next(end, None)])


def passages(a: Located, b: Located, censuses: Mapping[Trait, Census]) -> list[SharedPassage]:
    """Pair each section of `a` with the one of `b` most like it, the weightiest first."""
    weights: dict[tuple[_Section, _Section], float] = defaultdict(float)
    for key, (section, size) in a.homes.items():
        if key in b.homes and censuses[key[0]].is_rare(key[1]):
            weights[section, b.homes[key][0]] += size
    beside: dict[_Section, _Section] = {}
    for left, right in sorted(weights, key=lambda sections: -weights[sections]):
        beside.setdefault(left, right)
    found = []
    for left, right in list(beside.items())[:_MAX_PASSAGES]:
        matches: dict[_Key, Match] = {
            (trait, key): "rare" if censuses[trait].is_rare(key) else "common"
            for trait, key in a.spans[left].keys() & b.spans[right].keys()
        }
        sides = a.excerpt(left, matches), b.excerpt(right, matches)
        found.append(SharedPassage("code" if a.blocks[left[0]].is_code else "prose", sides))
    return found


def _section_starts(lines: list[str]) -> list[int]:
    """Return, by line number, the line at which that line's section starts."""
    starts = [1]
    for number, line in enumerate(lines, 1):
        starts.append(number if _DEFINITION.match(line) else starts[-1])
    return starts


def _is_break(line: str) -> bool:
    return not line.strip() or bool(_DEFINITION.match(line))
