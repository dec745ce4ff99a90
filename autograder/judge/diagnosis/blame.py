"""Finds the call at which a test went wrong, by setting its run beside the solution's.

That works for any way of asserting, since it never looks at the test's own code.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from autograder.judge.diagnosis.tracing import Trace, TracedCall
from autograder.judge.difference import mismatch
from autograder.judge.trial import Trial
from autograder.judge.values.cases import Case, Rule, objects_of
from autograder.judge.values.compare import Mismatch, identical, kind
from autograder.sandbox.host.sandbox import Outcome
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.proxies import remote_ref

Rerun = Callable[[Mapping[int, TracedCall]], Trace]  # runs a test with some results replaced
_MAX_REPEATED = 10
_MAX_SUSPECTS = 3  # functions, or calls of one, for which a test is run again


class Failure(NamedTuple):
    """A wrong call, and the same call as the solution met it."""

    case: Case
    right: TracedCall
    problem: str = ""  # reads on from the call's name; only where `case` cannot say it
    lacks_self: bool = False
    is_certain: bool = True  # that this call made the test fail


def wrong_calls(trial: Trial, own: Trace, solution: Trace, rerun: Rerun) -> list[Failure]:
    """Return the calls that an `expect` rejected, or else the one that made the test fail."""
    if solution.failed or not own.failed:
        return []
    judged = ([step for step in each.steps if step.case] for each in (own, solution))
    if any(case.mismatch for _, case in own.run.cases):
        return [
            Failure(step.case, right)
            for step, right in zip(*judged, strict=False)
            if step.case and step.case.mismatch and step.packed == right.packed
        ]
    results: dict[int, Failure] = {}  # by index, the latest first
    effects = []
    for index, step, right in reversed(list(_same_calls(own, solution))):
        if failure := _other_result(trial, own, step, right):
            results[index] = failure
        if problem := _other_effect(step.got, right.got):
            effects.append(Failure(case_like(right, step.got), right, problem))
    if cause := _cause(own, results, rerun):
        return [cause]
    suspects = [*effects, *results.values()]
    if not results or (effects and len(_names(suspects)) == 1):
        return effects[:1]
    return [_uncertain(suspects)]


def _cause(own: Trace, results: Mapping[int, Failure], rerun: Rerun) -> Failure | None:
    """Return a call that ended the test, or whose right result lets the test get further."""

    def gets_further(indexes: list[int]) -> bool:
        again = rerun({index: results[index].right for index in indexes})
        if not again.failed or len(again.steps) > len(own.steps):
            return True
        return len(again.steps) == len(own.steps) and again.failed_at != own.failed_at

    replaceable: dict[str, list[int]] = {}
    others = []  # an error or an object cannot be taken from the solution's process
    for index, failure in results.items():
        right = failure.right.got
        if failure.case.got.error and index == len(own.steps) - 1:
            return failure
        if failure.case.got.returned and right.returned and not objects_of(right.value):
            replaceable.setdefault(failure.right.name, []).append(index)
        else:
            others.append(index)
    for indexes in list(replaceable.values())[:_MAX_SUSPECTS]:
        if gets_further(indexes):
            singles = indexes[:_MAX_SUSPECTS] if len(indexes) > 1 else []
            return results[next((i for i in singles if gets_further([i])), indexes[0])]
    for index in others:
        is_alone = len(_names(list(results.values()))) == 1
        if is_alone or results[index].lacks_self or index == len(own.steps) - 1:
            return results[index]
    return None


def _names(failures: list[Failure]) -> list[str]:
    return list(dict.fromkeys(failure.right.name for failure in failures))


def _uncertain(suspects: list[Failure]) -> Failure:
    """Name the calls that differ from the solution's, without blaming any of them."""
    others = "".join(f", and so does `{name}`" for name in _names(suspects)[1:_MAX_SUSPECTS])
    problem = f"behaves differently from the solution{others}. That may not be why the check failed"
    return suspects[0]._replace(problem=problem, lacks_self=False, is_certain=False)


def earlier_call_note(step: TracedCall) -> str:
    """Return a sentence to add where an earlier method may have left the object wrong."""
    if not step.earlier_method:
        return ""
    return f" An earlier call, such as `{step.earlier_method}`, may be at fault."


def last_wrong_call(trial: Trial, own: Trace, solution: Trial) -> list[Failure]:
    """Make the test's last calls of the solution, and return the latest that differs, if any.

    This is for a test whose inputs change from run to run, so that two runs cannot be paired.
    """
    if not own.failed:
        return []
    found = []
    for step in reversed([step for step in own.steps if step.is_plain][-_MAX_REPEATED:]):
        solution.sandbox.allow(solution.seconds)
        (got,) = solution.sandbox.call(step.name, [step.packed])
        if got.returned and (failure := _other_result(trial, own, step, replace(step, got=got))):
            found.append(failure)
    if len(_names(found)) > 1 and not found[0].case.got.error:
        return [_uncertain(found)]
    return found[:1]


def case_like(right: TracedCall, got: Outcome) -> Case:
    """Judge the outcome of a call by what the solution did in the same one."""
    needed, error = right.got.value, right.got.error
    if error:
        missed = Mismatch("values", f"returned, where it should raise {error.types[0]}")
        rule = Rule(lambda *_: missed, None, type(error.types[0], (Exception,), {}), True, False)
    else:
        rule = Rule(_compare, lambda *args, **kwargs: needed, None, True, False)
    return rule.judge(right.packed, ((), {}), needed, got)


def _compare(got: Any, needed: Any, _: object) -> Mismatch | None:
    if objects_of(needed):  # only later calls can tell whether an object is right
        return Mismatch("missing", "returned None") if got is None else None
    return mismatch(got, needed)


def _same_calls(own: Trace, solution: Trace) -> Iterator[tuple[int, TracedCall, TracedCall]]:
    """Pair the steps that no `expect` judged, for as long as both runs ask the same."""
    for index, (step, right) in enumerate(zip(own.steps, solution.steps, strict=False)):
        if (step.operation, step.packed) != (right.operation, right.packed):
            return
        if not step.case:
            yield index, step, right


def _other_result(trial: Trial, own: Trace, step: TracedCall, right: TracedCall) -> Failure | None:
    got = step.got
    if got.returned and remote_ref(got.value) and not objects_of(right.got.value):
        plain = trial.handles.plain(got.value)
        if plain is not wire.NO_VALUE:
            got = Outcome(plain)
        elif any(each.target is got.value and each.operation == "__iter__" for each in own.steps):
            return _other_items(own, step, right)  # the test takes any iterable
    case = case_like(right, got)
    if got.returned and right.returns_self and not step.returns_self:
        what = "another object" if objects_of(got.value) else kind(got.value)
        return Failure(case, right, f"returned {what}, where it should return `self`", True)
    if not case.mismatch:
        return None
    if step.operation == "__next__" and _has_ended(got) != _has_ended(right.got):
        return Failure(case, right, f"gave too {'few' if _has_ended(got) else 'many'} items")
    if got.returned and objects_of(right.got.value) and not right.got.error:
        return Failure(case, right, "returned None where an object was needed")
    return Failure(case, right)


def _other_items(own: Trace, step: TracedCall, right: TracedCall) -> Failure | None:
    """Compare what an iterable gave, if it was read to its end, with the solution's sequence."""
    needed = right.got.value
    starts = (s for s in own.steps if s.target is step.got.value and s.operation == "__iter__")
    iterator = next(starts).result
    reads = [s.got for s in own.steps if s.target is iterator and s.operation == "__next__"]
    if not (isinstance(needed, list | tuple) and reads and _has_ended(reads[-1])):
        return None
    items = [read.value for read in reads if read.returned]
    case = case_like(right, Outcome(tuple(items) if isinstance(needed, tuple) else items))
    if not case.mismatch:
        return None
    if len(items) == len(needed):
        return Failure(case, right, "gave the wrong items")
    return Failure(case, right, f"gave too {'few' if len(items) < len(needed) else 'many'} items")


def _has_ended(got: Outcome) -> bool:
    return bool(got.error and "StopIteration" in got.error.types)


def _other_effect(got: Outcome, right: Outcome) -> str:
    """Return what differs besides the result, reading on from the call's name."""
    if got.error and right.error and got.error.message != right.error.message:
        return "raised the right error, but with another message"
    if right.arguments is None and got.arguments is not None:
        return "changed one of its arguments"
    if right.arguments is not None and got.arguments is None:
        return "left its arguments as they were, where it should change one"
    if not objects_of(right.arguments) and not identical(got.arguments, right.arguments):
        return "changed an argument in the wrong way"
    if right.printed and got.printed != right.printed:
        return "printed the wrong text" if got.printed else "printed nothing"
    return ""
