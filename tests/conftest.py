import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
import sqlalchemy
from hypothesis import settings
from msgspec import yaml

from autograder.authoring.starter import start_course
from autograder.course import Course
from autograder.workers.pool import Judges
from tests.support import Desk, Scorer, WarmJudges, free_port, guide_course

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=120)
settings.load_profile("quick")


def course_with_limits(root, **limits):
    start_course(root)
    path = root / "course.yml"
    document = yaml.decode(path.read_bytes())
    document["limits"] |= limits
    path.write_bytes(yaml.encode(document))
    (root / "state").mkdir()
    (root / "state/secret").write_text("5eed" * 16)  # so that every run meets the same inputs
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
def _guide(tmp_path_factory):
    """The guide's course as built and as released, and a judge for it that stays warm."""
    built = Desk(guide_course(tmp_path_factory.mktemp("guide")))
    built.run("build")
    built.assignment.course.secret()
    released = Desk(shutil.copytree(built.root, tmp_path_factory.mktemp("released") / "course"))
    released.run("release", "medians", "--skip-audit")
    with Judges(built.assignment, workers=1) as judges:
        yield built.root, released.root, WarmJudges(built.assignment, judges)


@pytest.fixture
def desk(_guide, tmp_path):
    """A course of its own with one assignment: `medians`, from the author's guide."""
    built, _, warm = _guide
    return Desk(shutil.copytree(built, tmp_path / "course"), warm=warm)


@pytest.fixture
def released(_guide, tmp_path):
    _, released, warm = _guide
    return Desk(shutil.copytree(released, tmp_path / "course"), warm=warm)


@pytest.fixture(scope="session")
def _postgresql_server():
    programs = [*Path("/usr/lib/postgresql").glob("*/bin"), None][0]
    if not programs:
        pytest.skip("PostgreSQL is not installed")
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--auth=trust", "--username=grader", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "-w", "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}", "start")
        yield f"postgresql+psycopg://grader@127.0.0.1:{port}"
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def postgresql(_postgresql_server):
    """The address of an empty database on a real server."""
    return new_database(_postgresql_server)


@pytest.fixture
def another_postgresql(_postgresql_server):
    return new_database(_postgresql_server)


def new_database(server):
    name = f"test{os.urandom(6).hex()}"
    options = {"isolation_level": "AUTOCOMMIT", "poolclass": sqlalchemy.NullPool}
    with sqlalchemy.create_engine(f"{server}/postgres", **options).connect() as db:
        db.execute(sqlalchemy.text(f"CREATE DATABASE {name}"))
    return f"{server}/{name}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI has root, PostgreSQL and a disk to fill, so a test that is skipped there has failed."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"not allowed in CI: {report.longrepr[2]}"
    return report
