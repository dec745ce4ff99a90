"""Marking by question: a queue that markers share, in which equal answers are marked once."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from autograder.classroom import actions
from autograder.classroom.room import Classroom
from autograder.classroom.rules.answers import rescaled
from autograder.classroom.rules.deadlines import normalise_label
from autograder.course import Assignment
from autograder.errors import RefusalError
from autograder.results import PartResult
from autograder.store.answers import Answer, Question
from autograder.store.hand_marks import Place
from autograder.store.records import Attempt, HandMark
from autograder.store.rubrics import Rubric

_UNMARKED = HandMark()


@dataclass(frozen=True)
class Pile:
    """Answers that are alike, and alike marked so far."""

    attempt: Attempt  # of the one that is shown
    answer: PartResult
    students: list[str]
    versions: dict[str, int]  # of each attempt's mark
    mark: HandMark
    is_waiting: bool
    taken_by: str  # another marker who has it on their screen
    suggestion: HandMark | None  # what an equal answer was given


class Marking:
    """One marker's view of one question: `next` or `open` a pile, then `give` it a mark."""

    def __init__(
        self, room: Classroom, assignment: Assignment, part: str, marker: str, section: str = ""
    ) -> None:
        self._room, self._store = room, room.store
        self._assignment, self._part, self._marker = assignment, part, marker
        if not (found := room.store.assignments.parts(assignment).get(part)):
            raise RefusalError(f"{assignment.name} has no part {part}, or is not graded yet.", 404)
        self.points = found.points
        spellings = room.store.roster.sections() if section else ()
        sections = [each for each in spellings if normalise_label(each) == normalise_label(section)]
        self._question = Question(assignment.name, part, sections if section else None)

    @property
    def rubric(self) -> Rubric:
        """The rubric, with its items scaled if the part's points have changed since."""
        rubric = self._store.rubrics.get(self._assignment, self._part)
        if not rubric.out_of or rubric.out_of == self.points:
            return rubric
        factor = self.points / rubric.out_of
        items = [replace(item, points=round(item.points * factor, 6)) for item in rubric.items]
        return replace(rubric, items=items, out_of=self.points)

    def progress(self) -> tuple[int, int]:
        return self._store.answers.progress(self._question)

    def next(self, after: str, *, waiting: bool) -> Pile | None:
        """Claim the first pile after that attempt which no other marker has.

        Among the `waiting` it goes round at the end. Otherwise it takes any pile, and stops at the
        end.
        """
        store, place = self._store, (self._assignment, self._part)
        with store.writing():
            taken = [
                key for key, who in store.rubrics.claims(*place).items() if who != self._marker
            ]
            attempt = store.answers.next_attempt(self._question, after, waiting=waiting, but=taken)
            chosen = store.answers.find(self._question, attempt=attempt)[0] if attempt else None
            store.rubrics.claim(*place, self._marker, chosen.group_key if chosen else "")
        return chosen and self._pile(chosen, "", group_key=chosen.group_key)

    def open(self, *, attempt: str = "", student: str = "") -> Pile:
        """Return an attempt's pile, or a student's answer alone, even if another marker has it."""
        store, place = self._store, (self._assignment, self._part)
        keys = {"student": student} if student else {"attempt": attempt}
        if not (chosen := next(iter(store.answers.find(self._question, **keys)), None)):
            raise RefusalError("That attempt no longer counts.", 404)
        with store.writing():
            holder = store.rubrics.claims(*place).get(chosen.group_key, "")
            if holder in ("", self._marker):
                store.rubrics.claim(*place, self._marker, chosen.group_key)
        alike = {"attempt": chosen.attempt} if student else {"group_key": chosen.group_key}
        return self._pile(chosen, "" if holder == self._marker else holder, **alike)

    def _pile(self, chosen: Answer, taken_by: str, **keys: str) -> Pile:
        assignment, part = self._assignment, self._part
        work = self._room.work_of(assignment, chosen.student)
        attempt = next((each for each in work.attempts if each.id == chosen.attempt), None)
        if attempt is None or attempt.id not in work.graded or part not in work.marks(attempt):
            raise RefusalError("That attempt no longer counts.", 404)
        final = work.marks(attempt)[part]
        alike = self._store.answers.find(self._question, **keys)
        owners = self._store.attempts.owners(assignment, {each.attempt for each in alike})
        marks = self._marks_of(owners | {attempt.id: attempt.student})
        same = [
            each
            for each in alike
            if _kind(each) == _kind(chosen)
            and _said(marks[each.attempt]) == _said(marks[attempt.id])
        ]
        others = (
            mark for mark in marks.values() if mark.score is not None and not mark.needs_review
        )
        return Pile(
            attempt=attempt,
            answer=work.graded[attempt.id].result.parts[part],
            students=sorted(each.student for each in same),
            versions={each.attempt: marks[each.attempt].version for each in same},
            mark=final.given,
            is_waiting=final.waiting,
            taken_by=taken_by,
            suggestion=next(others, None) if final.waiting else None,
        )

    def _marks_of(self, owners: Mapping[str, str]) -> dict[str, HandMark]:
        """Return the hand mark that applies to each of these attempts, by their submitters."""
        assignment, part = self._assignment, self._part
        given = self._store.hand_marks.for_part(assignment, part)
        marks = {key: given.get(Place(who, key, part), _UNMARKED) for key, who in owners.items()}
        # A mark on another attempt applies too, if the answer is the same.
        others = {place.student for place in given if place.attempt not in owners}
        others = self._room.with_partners(assignment, others) & set(owners.values())
        for work in self._room.work(assignment, others):
            marks |= {a.id: work.hand_mark(a, part) for a in work.attempts if a.id in owners}
        return {key: rescaled(mark, self.points) for key, mark in marks.items()}

    def give(
        self,
        versions: Mapping[str, int],
        items: Collection[int],
        score: float | None,
        note: str,
        rubric: int,
    ) -> set[str]:
        """Give one mark to all these attempts in one transaction, and return who submitted them.

        With `items`, `score` is None unless the marker has changed what they add up to. `rubric` is
        the version that the marker saw.
        """
        if score is not None and not 0 <= score <= self.points:
            raise RefusalError(f"A score must be from 0 to {self.points:g}.")
        store, assignment = self._store, self._assignment
        with store.writing():
            if (present := self.rubric).version != rubric:
                raise RefusalError("The rubric has been changed meanwhile", 409)
            chosen = tuple(item.id for item in present.items if item.id in items)
            offset = 0.0 if score is None else round(score - self._sum(present, chosen), 6)
            mark = HandMark(score, comment=note, note=note, marker=self._marker)
            mark = (
                self._by_rubric(present, replace(mark, items=chosen, offset=offset))
                if chosen
                else mark
            )
            owners = store.attempts.owners(assignment, versions)
            actions.take_edits(self._room, assignment)
            before = self._marks_of(owners)
            marks = {
                Place(owner, key, self._part): (
                    replace(mark, extra_credit=before[key].extra_credit),
                    versions[key],
                )
                for key, owner in owners.items()
            }
            actions.give_marks(self._room, assignment, marks)
            if mark.score is not None:
                store.answers.note_marked(assignment, self._part, owners, mark.score)
        return set(owners.values())

    def change_rubric(self, edited: Rubric) -> set[str]:
        """Save the rubric, re-mark all who have a changed item, and return their submitters."""
        store, assignment = self._store, self._assignment
        with store.writing():
            if (present := self.rubric).version != edited.version:
                raise RefusalError("Another marker has changed the rubric meanwhile", 409)
            known, last, items = {item.id for item in present.items}, present.last_id, []
            for item in edited.items:
                last += item.id not in known
                items.append(item if item.id in known else replace(item, id=last))
                known.discard(item.id)
            rubric = Rubric(items, edited.from_full, present.version + 1, last, self.points)
            store.rubrics.save(assignment, self._part, rubric)
            store.events.log(assignment, "", self._marker, f"edited the rubric of {self._part}")
            changed = {}
            for place, mark in store.hand_marks.for_part(assignment, self._part).items():
                mark = rescaled(mark, self.points)
                if mark.items and (again := self._by_rubric(rubric, mark)) != mark:
                    changed[place] = replace(again, marker=self._marker), mark.version
            actions.give_marks(self._room, assignment, changed)
            by_score: dict[float | None, list[str]] = defaultdict(list)
            for place, (mark, _) in changed.items():
                by_score[None if mark.needs_review else mark.score].append(place.attempt)
            for score, attempts in by_score.items():
                if score is not None:
                    store.answers.note_marked(assignment, self._part, attempts, score)
        return {place.student for place in changed}

    def _sum(self, rubric: Rubric, chosen: Collection[int]) -> float:
        return rubric.from_full * self.points + sum(
            i.points for i in rubric.items if i.id in chosen
        )

    def _by_rubric(self, rubric: Rubric, mark: HandMark) -> HandMark:
        """Work a mark out from its items. One whose only items were deleted waits again."""
        items = [item for item in rubric.items if item.id in mark.items]
        score = round(min(max(self._sum(rubric, mark.items) + mark.offset, 0), self.points), 6)
        lines = "\n".join(f"- {item.text} ({item.points:+g})" for item in items)
        return replace(
            mark,
            score=score,
            comment=f"{lines}\n\n{mark.note}".strip(),
            items=tuple(item.id for item in items),
            needs_review=mark.needs_review or not items,
        )


def _kind(answer: Answer) -> tuple[object, ...]:
    return answer.group_key, answer.is_waiting, answer.is_by_hand, answer.score


def _said(mark: HandMark) -> tuple[object, ...]:
    return mark.score, mark.comment
