"""course.yml as a typed record, and where a course keeps its files."""

import os
import secrets
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import yaml
from msgspec import Meta, Struct

from autograder.errors import AutograderError
from autograder.results import Detail

Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Megabytes = Annotated[int, Meta(gt=0, le=1_000_000)]
Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """What one submission may use. Seconds are CPU time plus time spent asleep."""

    test_seconds: Seconds = 3
    statement_seconds: Seconds = 2
    load_seconds: Seconds = 6
    memory_mb: Megabytes = 512
    scratch_mb: Megabytes = 32
    submission_mb: Megabytes = 100


class AssignmentSettings(Struct, frozen=True, forbid_unknown_fields=True):
    due: str | None = None


class Settings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: Literal[1] = 1
    course_id: Name
    timezone: str = "UTC"
    exchange: str = "state/exchange"
    feedback: Detail = "counterexamples"
    assignments: dict[Name, AssignmentSettings | None]
    limits: Limits = Limits()


class Course(Struct, frozen=True):
    root: Path
    settings: Settings

    @classmethod
    def load(cls, root: Path) -> "Course":
        try:
            data = yaml.safe_load((root / "course.yml").read_bytes())
            return cls(root.resolve(), msgspec.convert(data, Settings))
        except (yaml.YAMLError, msgspec.ValidationError) as error:
            raise AutograderError(f"course.yml: {error}") from error

    @classmethod
    def find(cls, start: Path) -> "Course":
        """The course whose course.yml is in `start` or the nearest folder above it."""
        for folder in (start, *start.parents):
            if (folder / "course.yml").is_file():
                return cls.load(folder)
        raise AutograderError(
            f"no course.yml in {start} or above it; `autograder new DIR` starts a course"
        )

    @property
    def state(self) -> Path:
        return self.root / "state"

    @property
    def exchange(self) -> Path:
        return self.root / Path(self.settings.exchange).expanduser()

    def assignment(self, name: str) -> "Assignment":
        if name not in self.settings.assignments:
            known = ", ".join(self.settings.assignments)
            raise AutograderError(f"course.yml lists no assignment {name!r}; it has {known}")
        return Assignment(self, name)

    def secret(self) -> str:
        """The key that hidden inputs are drawn from, made on first use."""
        path = self.state / "secret"
        if not path.exists():
            self.state.mkdir(exist_ok=True)
            draft = path.with_name(f"secret.{os.getpid()}")
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_hex(32))
            try:
                path.hardlink_to(draft)  # fails if another process was first; theirs stands
            except FileExistsError:
                pass
            finally:
                draft.unlink()
        return path.read_text().strip()


class Assignment(Struct, frozen=True):
    course: Course
    name: str

    @property
    def solution(self) -> Path:
        """The source notebook: Jupytext text or .ipynb."""
        folder = self.course.root / "solutions" / self.name
        for suffix in (".py", ".md", ".ipynb"):
            if (path := folder / f"{self.name}{suffix}").is_file():
                return path
        raise AutograderError(f"solutions/{self.name}/ has no {self.name}.py, .md or .ipynb")

    @property
    def handout(self) -> Path:
        return self.course.root / "assignments" / self.name / f"{self.name}.ipynb"

    @property
    def suite(self) -> Path:
        return self.course.root / "tests" / "hidden" / self.name
