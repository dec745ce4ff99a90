"""The result record behind every output: table, JSON, feedback page, gradebook and report."""

from collections.abc import Set
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

Status = Literal["passed", "failed", "not_attempted", "error", "timeout", "manual", "grader_error"]
Visibility = Literal["visible", "after_due_date", "after_published", "hidden"]  # as in Gradescope
Detail = Literal["marks", "hints", "counterexamples"]


class Check(Struct, frozen=True):
    """One hidden test, known to the student only by the first line of its docstring."""

    label: str
    points: float
    passed: bool


class Counterexample(Struct, frozen=True):
    """A small input on which the student's function is wrong."""

    snippet: str  # Python to paste below the answer
    got: str
    needed: str
    printed: str = ""
    picture: str = ""  # an <svg> element drawn by the suite


class Location(Struct, frozen=True):
    """The line of the student's own code that raised."""

    place: str  # "cell 4, line 2"
    source: str


class Reading(Struct, frozen=True):
    """One link of a derivation step, and what the grader took it to say. Both are LaTeX."""

    typed: str
    read: str = ""  # nothing, for a label or for what could not be read
    sign: str = ""  # "=" or "∝"; nothing where a statement begins
    note: str = ""
    at_fault: bool = False  # it is wrong, or is why a person must decide


class Working(Struct, frozen=True):
    """A derivation step as the student typed it."""

    latex: str  # the one display, or else all the Markdown
    links: list[str] = []  # the answer's chain, split at its equals signs
    wrong_link: int | None = None  # index into `links`
    caret: int | None = None  # offset into `latex` of text that could not be read
    readings: list[Reading] = []  # of every statement
    is_formula: bool = True  # whether `latex` is the inside of one display
    value: str = ""  # a digest, the same for answers of equal value; none unless all was understood

    @property
    def markdown(self) -> str:
        return f"$${self.latex}$$" if self.is_formula else self.latex


class PartResult(Struct, kw_only=True):
    """One part's mark, with its feedback and any answer that a person must read."""

    score: float
    max_score: float
    status: Status
    message: str = ""
    mistake: str | None = None
    hint: str = ""  # the author's words on `mistake`
    calls_broken: list[str] = []  # failed parts that this part's function calls
    checks: list[Check] = []
    counterexample: Counterexample | None = None
    location: Location | None = None
    working: Working | None = None
    answer: str | None = None  # a written answer, for a person to mark
    answer_is_code: bool = False
    pictures: list[str] = []  # that answer's, as data URLs of checked PNG or JPEG
    comment: str = ""  # from that person
    visibility: Visibility = "visible"
    trusted: bool = True  # false if its test ran inside the student's process
    is_short: bool = False  # its answer is a stated value, which could be found by trial
    is_blank: bool = False  # it is short, and the submission's text gives it no answer

    def shown(self, detail: Detail) -> "PartResult":
        """Return the part without what `detail` holds back from students."""
        if detail == "counterexamples" or self.status == "manual":
            return self
        if detail == "hints":
            return replace(self, counterexample=None)
        return PartResult(
            score=self.score,
            max_score=self.max_score,
            status=self.status,
            answer=self.answer,
            answer_is_code=self.answer_is_code,
            pictures=self.pictures,
            comment=self.comment,
            visibility=self.visibility,
            trusted=self.trusted,
            is_short=self.is_short,
            is_blank=self.is_blank,
        )


def unread_flag(part: str) -> str:
    """Return the flag on a part that its test left to a person. `Result.open_flags` drops it."""
    return f"{part} could not be read, and waits for a person"


class Result(Struct, kw_only=True):
    """One graded submission. Parts that wait for a person count in neither total."""

    submission: str
    score: float
    max_score: float
    notes: list[str] = []  # for the student
    flags: list[str] = []  # for the instructor
    parts: dict[str, PartResult] = {}
    confined: bool = True

    @classmethod
    def total(
        cls,
        submission: str,
        parts: dict[str, PartResult],
        *,
        notes: list[str],
        flags: list[str],
        confined: bool,
    ) -> "Result":
        counted = [part for part in parts.values() if part.status != "manual"]
        return cls(
            submission=submission,
            score=round(sum((part.score for part in counted), 0.0), 6),
            max_score=round(sum((part.max_score for part in counted), 0.0), 6),
            notes=notes,
            flags=flags,
            parts=parts,
            confined=confined,
        )

    @property
    def has_grader_error(self) -> bool:
        return any(part.status == "grader_error" for part in self.parts.values())

    def open_flags(self, marked: Set[str]) -> list[str]:
        """Return the flags that still apply once a person has marked the parts in `marked`."""
        settled = set(map(unread_flag, marked))
        return [flag for flag in self.flags if flag not in settled]

    def shown(self, detail: Detail, withheld: Set[str] = frozenset()) -> "Result":
        """Return the result as `detail` allows, and with marks alone for the `withheld` parts."""
        parts = {}
        for name, part in self.parts.items():
            if broken := part.calls_broken:
                part = replace(part, calls_broken=[n for n in broken if n not in withheld])
            parts[name] = part.shown("marks" if name in withheld else detail)
        return replace(self, parts=parts)

    def without(self, names: Set[str]) -> "Result":
        """Return the result without these parts. If any are named, the flags go too."""
        if not names:
            return self
        parts = {name: part for name, part in self.parts.items() if name not in names}
        return self.total(
            self.submission, parts, notes=self.notes, flags=[], confined=self.confined
        )
