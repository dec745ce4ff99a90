"""Recognises Otter Assign's markers. nbgrader removes none of them, nor what they mark."""

import re

_BLOCK = (
    r"(?:(?:BEGIN|END)[ \t]+(?:QUESTION|PROMPT|TESTS|TEST CONFIG|ASSIGNMENT)|ASSIGNMENT CONFIG)"
)
# In capitals and with no more words, which is what tells them from a comment or a heading.
_CAPITALS = rf"(?:SOLUTION(?: NO PROMPT)?|HIDDEN(?: TESTS?)?|{_BLOCK})[ \t#:;]*$"
_AFTER_CODE = r"^[ \t]*[^#\s][^#\n]*(# ?SOLUTION\b.*|# ?SEED[ \t]*$)"
_MARKERS = {
    "code": [
        rf"(#[ \t]*{_CAPITALS})",
        _AFTER_CODE,
        r"(?i)\A\s*(#+[ \t]*(?:hidden(?:[ \t]*test)?|ignore)[ \t#]*)$",
        r"(?i)^[ \t]*(##[ \t]*solution[ \t]*##)[ \t]*$",
    ],
    "markdown": [
        rf"(?<!#)(#[ \t]*{_CAPITALS})",
        rf"^[ \t]*({_BLOCK}|```otter)[ \t]*$",
        r"(?i)\A\s*(##[ \t]*ignore[ \t]*##|(?-i:# IGNORE))[ \t]*$",
    ],
    "raw": [
        rf"(#[ \t]*{_CAPITALS})",
        _AFTER_CODE,
        rf"(?i)^[ \t#]*?((?:#[ \t]*)?{_BLOCK})[ \t]*$",
        r"(?i)\A\s*(#\s+(?:begin|end)\s+(?:question|prompt|solution|tests)|#\s+ignore)\b",
    ],
}
_BOLD = r"(?:\*\*|__|</?strong>|</?b>)"
_WRITTEN = re.compile(
    rf"^[ \t>]*({_BOLD}(?:(?i:solution)(?::{_BOLD}|{_BOLD}(?::|[ \t]*$))|SOLUTION{_BOLD}))",
    re.MULTILINE,
)


def otter_marker(kind: str, source: str, *, answer_follows: bool = False) -> str:
    """Return the first of Otter's markers in a cell of this `kind`, or else ""."""
    for pattern in _MARKERS[kind]:
        if found := re.search(pattern, source, re.MULTILINE):
            return found[1].strip()
    if kind == "code":
        return ""
    for found in _WRITTEN.finditer(source):
        rest = source[found.end() :].strip()
        # Above the place where students answer, it is only a label.
        if not (rest.startswith("YOUR ANSWER HERE") or (answer_follows and not rest)):
            return found[1].strip()
    return ""
