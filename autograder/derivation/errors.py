"""The errors that reading or evaluating a formula raises, and the limits on its size."""

MAX_CELL = 20_000  # characters
MAX_CHARACTERS = 6000  # in one formula, with its macros written out
MAX_LINKS = 150  # in one cell
MAX_NESTING = 30  # of brackets and braces
MAX_DEPTH = 100  # of a tree: a bracket adds up to four levels
MAX_NODES = 3000  # in a tree, with every reading and abbreviation written out
MAX_READINGS = 32  # of one ambiguous link
MAX_EXPONENT = 100
MAX_TERMS = 500  # of a sum or product, times those of the sums around it
MAX_OPERATIONS = 100_000  # in marking one step


class FormulaError(Exception):
    """A formula cannot be read or evaluated. `at` is the offset of the cause in the cell."""

    def __init__(self, message: str, at: int = 0) -> None:
        super().__init__(message)
        self.at = at


class Unreadable(FormulaError):
    """The notation is not understood or is past a limit, so a person must decide."""


class UnknownName(Unreadable):
    """A name, such as J(w), has no value here."""


class Invalid(FormulaError):
    """The notation is understood, and it cannot be right."""

    mistake: str | None = None


class ShapeMismatch(Invalid):
    """The shapes of two operands, or of an answer and its target, do not fit."""

    mistake = "shapes"


class Undefined(Invalid):
    """The formula has no value at some points: it inverts a singular matrix, say."""
