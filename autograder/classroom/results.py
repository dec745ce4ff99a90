"""Grades attempts from a snapshot, and saves the results."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from autograder.classroom.inputs import attempt_inputs
from autograder.classroom.room import Classroom
from autograder.classroom.rules.answers import flaky_flags
from autograder.course import Assignment
from autograder.files import digest
from autograder.notebook.answers import code_digests
from autograder.notebook.layout import handout_layout
from autograder.notebook.submission import read_submission
from autograder.store.losses import describe_loss
from autograder.store.paths import attempt_folder
from autograder.store.records import Attempt, Graded, Part
from autograder.workers.pool import Judges


class Finished(NamedTuple):
    attempt: Attempt
    graded: Graded | None  # None if its files were lost while it waited


def grade_attempts(
    assignment: Assignment, attempts: Iterable[Attempt], judges: Judges, inputs: dict[str, str]
) -> Iterator[Finished]:
    """Yield each attempt as it is finished. `inputs` are those of the judges' snapshot."""
    jobs = (
        (
            (attempt, attempt_inputs(assignment, attempt, inputs)),
            attempt_folder(assignment, attempt),
        )
        for attempt in attempts
    )
    for (attempt, own_inputs), result in judges.grade(jobs):
        result.submission = attempt.student
        is_lost = not result.score and describe_loss(assignment, attempt)
        yield Finished(attempt, None if is_lost else Graded(result, own_inputs))


class CodeReader:
    """Notes the code behind each part, by which a hand mark follows an unchanged answer."""

    def __init__(
        self, assignment: Assignment, snapshot: Assignment, parts: Mapping[str, Part]
    ) -> None:
        self._assignment, self._snapshot = assignment, snapshot
        self._names = {name: part.names for name, part in parts.items() if not part.written}
        self._key = digest(self._names)

    def completed(
        self, attempts: Collection[Attempt], results: Mapping[str, Graded]
    ) -> dict[str, Graded]:
        """Return, with their code, those `results` that lack it. A lone attempt needs none."""
        if len(attempts) < 2:
            return {}
        found = {}
        for attempt in attempts:
            graded = results.get(attempt.id)
            if (
                graded
                and graded.code_for != self._key
                and not describe_loss(self._assignment, attempt)
            ):
                found[attempt.id] = replace(graded, code=self._code(attempt), code_for=self._key)
        return found

    def _code(self, attempt: Attempt) -> dict[str, str]:
        folder = attempt_folder(self._assignment, attempt)
        submission = read_submission(folder, self._snapshot, handout_layout(self._snapshot))
        return code_digests(submission, self._names)


def save_results(
    room: Classroom, assignment: Assignment, finished: Collection[Finished], reader: CodeReader
) -> None:
    """Save the results, and mark their teams, as any other write does."""
    store, in_groups = room.store, assignment.settings.groups
    students = {who for each in finished for who in each.attempt.team(in_groups=in_groups)}
    teams = store.attempts.handed_in_for(assignment, students).values()
    owners = {attempt.id: attempt.student for attempts in teams for attempt in attempts}

    def stored() -> dict[str, Graded]:
        found = store.marks.results(assignment, set(owners.values())).values()
        return {key: graded for own in found for key, graded in own.items()}

    before = stored()
    fresh = {each.attempt.id: each.graded for each in finished if each.graded}
    for key in fresh.keys() & before.keys():
        fresh[key].result.flags = [
            *fresh[key].result.flags,
            *flaky_flags(fresh[key], [before[key]]),
        ]
    results = before | fresh
    with_code: dict[str, Graded] = {}
    for attempts in teams:  # which is slow, and so comes before the transaction
        with_code |= reader.completed(attempts, results)
        results |= with_code
    with store.writing():
        now = stored() if with_code.keys() - fresh.keys() else before
        saved = [*fresh, *(key for key in with_code if now.get(key) == before.get(key))]
        rows = {(owners[key], key): results[key] for key in saved if key in owners}
        store.marks.save_results(assignment, rows)
        store.pending.add(assignment, students)
