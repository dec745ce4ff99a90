"""Reads a step's solution, whose left side the audit submits as a restatement of the question."""

from contextlib import suppress

from autograder.derivation.problems import Unreadable
from autograder.derivation.reading.chain import statements
from autograder.derivation.reading.markdown import has_tag, plain_tag
from autograder.derivation.reading.printing import quote
from autograder.notebook.submission import Submission


def solution_links(solution: Submission, part: str) -> list[str]:
    """Return the LaTeX of each link in the chain with which the solution answers a step."""
    tag = part.removeprefix("derivation_")
    for cell in reversed(solution.all_cells()):
        if cell.kind == "markdown" and (cell.grade_id == part or has_tag(cell.source, tag)):
            with suppress(Unreadable):
                chains = [c for c in statements(cell.source, {}) if c.links[1:] and not c.aside]
                tagged = [c for c in chains if c.tag and c.tag.text == plain_tag(tag)]
                for chain in (tagged or chains)[-1:]:
                    links = (link for link in chain.links if link.tokens)
                    return [quote(cell.source, link.tokens[0].start, link.end) for link in links]
    return []
