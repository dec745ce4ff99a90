"""A worker process: one pytest session and one warm interpreter, grading job after job."""

from __future__ import annotations

import gc
import os
import socket
import warnings
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import msgpack

from autograder.course import Course
from autograder.errors import AutograderError
from autograder.notebook.submission import read_submission
from autograder.sandbox.confine.confinement import die_with_parent
from autograder.sandbox.host.launcher import Launcher, SandboxError
from autograder.sandbox.protocol.channel import Channel
from autograder.workers.jobs import Done, Job, Refusal, Setback, Setup, SuiteOutline

if TYPE_CHECKING:
    from autograder.judge.suite import Suite


def main() -> None:
    die_with_parent()
    warnings.simplefilter("ignore")
    pool = Channel(socket.socket(fileno=os.dup(0)), msgpack.Decoder(Setup | Job))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with suppress(EOFError, BrokenPipeError):
        try:
            # The launcher comes first, so that it warms up while pytest is imported.
            with closing(Launcher()) as launcher:
                from autograder.judge.suite import Suite

                setup = pool.receive()
                assert isinstance(setup, Setup)
                assignment = Course.load(Path(setup.root)).assignment(setup.assignment)
                Suite.open(assignment, lambda suite: _serve(pool, suite, launcher, setup.confined))
        except AutograderError as error:
            pool.send(Refusal(str(error)))
        except SandboxError as error:
            pool.send(Setback(str(error)))


def _serve(pool: Channel[Setup | Job], suite: Suite, launcher: Launcher, confined: bool) -> None:
    from autograder.judge.known_answers import known_answers
    from autograder.judge.marking import Judge

    course = suite.assignment.course
    points = {name: round(sum(t.points for t in tests), 6) for name, tests in suite.parts.items()}
    functions = {name: tests[0].function for name, tests in suite.parts.items()}
    pool.send(SuiteOutline(points, functions, known_answers(suite)))
    judge = None
    gc.freeze()
    while True:
        job = pool.receive()
        assert isinstance(job, Job)
        judge = judge or Judge(suite, launcher, course.secret(), confined=confined)
        submission = job.submission or read_submission(
            Path(os.fsdecode(job.path)), suite.assignment
        )
        pool.send(Done(judge.grade(submission, job.scope)))
