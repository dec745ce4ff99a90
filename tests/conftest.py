import shutil
from contextlib import ExitStack
from functools import cache

import pytest
from hypothesis import settings
from msgspec import yaml

from autograder.authoring.starter import start_course
from autograder.course import Course
from autograder.workers.pool import Judges

from .support import Desk, Scorer, guide_course

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("quick")


def course_with_limits(root, **limits):
    start_course(root)
    path = root / "course.yml"
    document = yaml.decode(path.read_bytes())
    document["limits"] |= limits
    path.write_bytes(yaml.encode(document))
    return Course.load(root)


@pytest.fixture(scope="session")
def bundled(tmp_path_factory):
    """A copy of the bundled course, with short limits."""
    root = tmp_path_factory.mktemp("bundled")
    return course_with_limits(root, test_seconds=1, statement_seconds=0.5)


@pytest.fixture(scope="session")
def unhurried(tmp_path_factory):
    """A copy of the bundled course, whose time limits even a slow machine does not reach."""
    root = tmp_path_factory.mktemp("unhurried")
    return course_with_limits(root, test_seconds=30, statement_seconds=30, load_seconds=30)


@pytest.fixture(scope="session")
def scorer(bundled, tmp_path_factory):
    """Gives a warm judge for an assignment, by default of the `bundled` course."""
    with ExitStack() as stack:

        @cache
        def for_assignment(name, root=bundled.root):
            assignment = Course.load(root).assignment(name)
            judges = stack.enter_context(Judges(assignment, workers=1))
            return Scorer(assignment, judges, tmp_path_factory.mktemp(name))

        yield for_assignment


@pytest.fixture(scope="session")
def _built_guide_course(tmp_path_factory):
    desk = Desk(guide_course(tmp_path_factory.mktemp("guide")))
    desk.run("build")
    return desk.root


@pytest.fixture
def desk(_built_guide_course, tmp_path):
    """A course of its own with one assignment: `medians`, from the author's guide."""
    return Desk(shutil.copytree(_built_guide_course, tmp_path / "course"))


@pytest.fixture
def released(desk):
    desk.run("release", "medians", "--skip-audit")
    return desk
