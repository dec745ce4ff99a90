"""What went wrong in a graded piece of work, in words that two alike would share."""

from autograder.results import PartResult, Result


def mistakes_in(result: Result | None) -> list[tuple[str, str]]:
    """Find each part that is wrong in a way that can be told from others, and that way."""
    parts = result.parts.items() if result else ()
    return [(name, what) for name, part in parts if (what := _what(part))]


def _what(part: PartResult) -> str:
    if part.status not in ("failed", "error"):
        return ""
    if part.mistake:
        return part.mistake
    if part.working:
        return " ".join(part.working.latex.split())
    if example := part.counterexample:
        return f"gives {example.got} in place of {example.needed}"
    return part.message if part.status == "error" else ""
