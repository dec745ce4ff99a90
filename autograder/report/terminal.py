"""Results as terminal tables. Text from users is never read as markup or escape codes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mode

from msgspec.structs import replace
from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from autograder.report.wording import is_marked, points, tone, verdict
from autograder.results import PartResult, Result

_STYLES = {"good": "green", "partial": "yellow", "bad": "red", "blank": "dim", "waiting": "blue"}
_SIGNS = {"not_attempted": "-", "manual": "?", "grader_error": "!"}
_NAME_WIDTH = 32
_MIN_NAME_WIDTH = 12


def plain(text: str, style: str = "") -> Text:
    """Make untrusted text safe for a terminal, by spelling out its control characters."""
    shown = (c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text.expandtabs(4))
    return Text("".join(shown), style)


def marks_table(
    title: str, results: Sequence[Result], totals: Sequence[float] | None = None
) -> RenderableType:
    """Build a table with a row for each result and a column for each part, to fit the terminal.

    A course gives its final `totals`, which are out of all the points, marked yet or not.
    """
    if totals is not None:
        results = [
            replace(each, score=total, max_score=sum(p.max_score for p in each.parts.values()))
            for each, total in zip(results, totals, strict=True)
        ]
    return _MarksTable(title, results)


def details(result: Result) -> RenderableType:
    """List every part of one result, with its reason, hint and counterexample."""
    lines: list[RenderableType] = [
        Text.assemble(plain(result.submission, "bold"), "  ", _total(result, out_of=True))
    ]
    lines += [plain(f"Note: {note}") for note in result.notes]
    lines += [plain(f"Flag: {flag}", "yellow") for flag in result.flags]
    width = max(map(len, result.parts), default=0)
    for name, part in result.parts.items():
        style = _STYLES[tone(part)]
        score = points(part.score) if is_marked(part) else _SIGNS[part.status]
        marks = f"{score}/{points(part.max_score)}"
        lines.append(plain(f"  {name:<{width}}  {marks:>7}  ") + Text(verdict(part), style))
        lines += [Padding(line, (0, 0, 0, 6), expand=False) for line in _explanation(part)]
    return Group(*lines)


def _explanation(part: PartResult) -> Iterator[Text]:
    if part.message:
        yield plain(part.message)
    if part.calls_broken:
        yield plain(f"It calls {', '.join(part.calls_broken)}; fix that first.")
    if part.hint:
        yield plain(f"Hint: {part.hint}", "cyan")
    if part.location:
        yield plain(f"{part.location.place}: {part.location.source.strip()}")
    if part.working:
        for link in part.working.readings:
            if link.at_fault and link.read:
                yield plain(f"read as {link.read}", "dim")
    if part.working and (caret := part.working.caret) is not None:
        latex = part.working.latex.replace("\n", " ").replace("\t", " ")
        before = plain(latex[max(caret - 40, 0) : caret])
        yield before + plain(f"{latex[caret : caret + 25]}\n{' ' * before.cell_len}^")
    if example := part.counterexample:
        yield plain(example.snippet.rstrip(), "dim")
        shown = {"printed": example.printed, "got": example.got, "needed": example.needed}
        for label, value in shown.items():
            if value:
                yield plain(f"{label:<8}" + value.rstrip().replace("\n", "\n" + " " * 8))
    if part.comment:
        yield plain(f"Comment: {part.comment}")


def _total(result: Result, *, out_of: bool) -> Text:
    if result.has_grader_error:
        return Text("!", "bold red")
    return Text(points(result.score) + (f"/{points(result.max_score)}" if out_of else ""), "bold")


def _cell(part: PartResult | None) -> Text:
    if part is None:
        return Text()
    return Text(_SIGNS.get(part.status) or points(part.score), _STYLES[tone(part)])


@dataclass(frozen=True)
class _MarksTable:
    """Heads the columns with the parts' names where they fit, and with numbers and a key if not."""

    title: str
    results: Sequence[Result]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield plain(self.title, "bold")
        if not self.results:
            yield Text("No submissions.")
            return
        parts = {name: part for result in self.results for name, part in result.parts.items()}
        out_of = mode(result.max_score for result in self.results)
        names = [plain(result.submission.replace("\n", " ")) for result in self.results]
        totals = [_total(r, out_of=r.max_score != out_of) for r in self.results]
        columns = {name: [_cell(r.parts.get(name)) for r in self.results] for name in parts}
        name_width = min(max(len("out of"), *(name.cell_len for name in names)), _NAME_WIDTH)

        def spare(headings: list[str]) -> int:
            """Return the width that these headings leave for the students' names."""
            used = sum(
                1 + max(len(heading), len(points(parts[name].max_score)), *map(len, columns[name]))
                for heading, name in zip(headings, parts, strict=False)
            )
            return options.max_width - used - 1 - max(len("total"), *map(len, totals))

        headings = [f" {name}" for name in parts]
        if numbered := spare(headings) < name_width:
            headings = [f"{number:>3}" for number in range(1, len(parts) + 1)]
        if spare(headings) < min(name_width, _MIN_NAME_WIDTH):
            headings = []  # too many parts for this terminal: totals only
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        table.add_column("\nout of", overflow="fold", max_width=min(name_width, spare(headings)))
        for heading, part in zip(headings, parts.values(), strict=False):
            table.add_column(plain(f"{heading}\n{points(part.max_score)}"), justify="right")
        table.add_column(f"total\n{points(out_of)}", justify="right")
        for row in zip(names, *(columns.values() if headings else ()), totals, strict=True):
            table.add_row(*row)
        yield table

        if numbered and headings:
            yield _key([f"{number}={name}" for number, name in enumerate(parts, 1)])
        seen = {part.status for result in self.results for part in result.parts.values()}
        meanings = {"not_attempted": "not attempted", "manual": "for a person to mark"}
        if signs := [
            f"{sign} {meanings.get(status, 'grader error')}"
            for status, sign in _SIGNS.items()
            if status in seen
        ]:
            yield _key(signs)


def _key(entries: list[str]) -> Text:
    return plain("  ".join(entries), "dim")
