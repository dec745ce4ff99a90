"""The record of what marking finds out about one chain of a cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from autograder.derivation.marking.sides import Side
from autograder.derivation.reading.chain import Chain
from autograder.derivation.tree import Node

Kind = Literal[
    "right",  # it answers the step
    "wrong",  # it offers an answer, and is false however it is read
    "unsure",  # it offers one, and only a person can tell
    "unread",  # it may offer one
    "true",  # working
    "false",  # working that does not hold
    "remark",  # there is nothing in it to check
]
# All that is said of a line that seems false, unless it fails the step. It may hold under a
# condition that is stated in words.
UNCONFIRMED = "has a line that could not be confirmed"


class Slip(NamedTuple):
    """A recognised mistake, with its hint for the student."""

    name: str | None
    hint: str


@dataclass(frozen=True, eq=False)
class StepFinding:
    """What `Examiner` found out about one chain. `decide` weighs all those of a cell."""

    chain: Chain
    sides: list[Side]
    kind: Kind = "remark"
    at_fault: Side | None = None
    reason: str = ""  # reads on from "This"
    is_sure: bool = False  # the chain is about the target, and not just presumed to be
    is_rival: bool = False  # it is not the target, but could be meant as it under another name
    is_definition: bool = False  # of a name that another chain uses
    slip: Slip | None = None
    offered: Node | None = None  # the wrong formula that it ends on
    claimed: Sequence[Side] = ()  # those that are each said to be `scale` times the target
    scale: float = 1
