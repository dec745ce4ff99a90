"""course.yml as a typed record, and where a course keeps its files."""

import os
import re
import secrets
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct
from msgspec.structs import replace

from autograder import typed_yaml
from autograder.errors import AutograderError
from autograder.results import Detail
from autograder.times import parse_time

Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Megabytes = Annotated[int, Meta(gt=0, le=1_000_000)]
Text = Annotated[str, Meta(min_length=1)]
Cap = Annotated[int, Meta(ge=1)]
Counts = Literal["latest", "on_time", "best"]

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """What one submission may use. Seconds are CPU time plus time spent asleep."""

    test_seconds: Seconds = 3
    statement_seconds: Seconds = 2
    load_seconds: Seconds = 6
    memory_mb: Megabytes = 512
    scratch_mb: Megabytes = 32
    submission_mb: Megabytes = 100


class Late(Struct, frozen=True, forbid_unknown_fields=True):
    grace_minutes: Annotated[float, Meta(ge=0, le=100_000)] = 0
    percent_per_day: Annotated[float, Meta(ge=0, le=100)] = 0
    cutoff_days: Annotated[int, Meta(ge=0)] | None = None


class AssignmentSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A due date, and what differs from the course's own settings."""

    due: str | None = None
    late: Late | None = None
    counts: Counts | None = None
    attempts_per_day: Cap | None = None


class Settings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: Literal[1] = 1
    course_id: str
    timezone: str = "UTC"
    exchange: Text = "state/exchange"
    gradebook: Text | None = None
    feedback: Detail = "counterexamples"
    late: Late = Late()
    counts: Counts = "latest"
    attempts_per_day: Cap | None = None
    clock: Literal["claimed", "arrived"] = "claimed"
    assignments: dict[str, AssignmentSettings | None]
    limits: Limits = Limits()


def _read_settings(content: bytes) -> Settings:
    data = typed_yaml.load(content)
    settings = typed_yaml.convert(data, Settings)
    for name, own in settings.assignments.items():
        if own and own.late:  # the keys that it leaves out are the course's
            typed = data["assignments"][name]["late"]
            given = {key: getattr(own.late, key) for key in typed if hasattr(own.late, key)}
            settings.assignments[name] = replace(own, late=replace(settings.late, **given))

    names = {f"assignments.{name}": name for name in settings.assignments}
    for key, name in ({"course_id": settings.course_id} | names).items():
        if not NAME.fullmatch(name):
            raise AutograderError(f"{key} may hold only letters, digits, _ and -, not {name!r}")
    try:
        zone = ZoneInfo(settings.timezone)
    except (KeyError, ValueError, OSError):
        raise AutograderError(
            f"timezone must be a name like Europe/Berlin, not {settings.timezone!r}"
        ) from None
    if settings.gradebook and not re.match(r"(sqlite|postgresql)(\+\w+)?://", settings.gradebook):
        raise AutograderError("gradebook must be a URL that starts with postgresql:// or sqlite://")
    for name, own in settings.assignments.items():
        try:
            if own and own.due is not None:
                parse_time(own.due, zone)
        except AutograderError as error:
            raise AutograderError(f"assignments.{name}.due: {error}") from error
    return settings


class Course(Struct, frozen=True):
    root: Path
    settings: Settings

    @classmethod
    def load(cls, root: Path) -> "Course":
        try:
            return cls(root.resolve(), _read_settings((root / "course.yml").read_bytes()))
        except AutograderError as error:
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

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.settings.timezone)

    @property
    def assignments(self) -> list["Assignment"]:
        return [Assignment(self, name) for name in self.settings.assignments]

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
    def settings(self) -> AssignmentSettings:
        return self.course.settings.assignments.get(self.name) or AssignmentSettings()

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
