"""course.yml as a typed record, and where a course keeps its files."""

import os
import re
import secrets
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import cache
from itertools import product
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar
from zoneinfo import ZoneInfo

import msgspec
import yaml
from msgspec import Meta, Struct

from autograder.errors import AutograderError
from autograder.results import Detail

T = TypeVar("T")
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Megabytes = Annotated[int, Meta(gt=0, le=1_000_000)]
Text = Annotated[str, Meta(min_length=1)]
Cap = Annotated[int, Meta(ge=1)]
Counts = Literal["latest", "on_time", "best"]

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
_MAX_BYTES = 200_000
_CHOICES = {"feedback", "counts", "clock"}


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


@cache
def parse_time(text: str, zone: ZoneInfo) -> datetime:
    """A time typed on the course's clock, in UTC. A date alone means the end of that day."""
    if not (moment := _read_time(" ".join(text.replace(",", " ").split()))):
        raise AutograderError(f"{text!r} is not a time like 2027-02-01 23:59")
    if not 1970 < moment.year < 3000:
        raise AutograderError(f"{text!r} has an unlikely year")
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise AutograderError(
                f"the clocks of {zone} skip or repeat {text}; "
                f"add an offset, as in {moment.isoformat(' ', 'minutes')}"
            )
    return moment.astimezone(UTC)


def _read_time(text: str) -> datetime | None:
    """Any spelling but those, such as 01/02/2027, in which day and month could change places."""
    days = ("%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
    for day, clock in product(days, ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M%p", " %I %p")):
        with suppress(ValueError):
            moment = datetime.strptime(text, day + clock)
            return moment if clock else datetime.combine(moment, time.max)
    with suppress(ValueError):
        return datetime.fromisoformat(text) if re.match(r"\d{4}-\d\d-\d\d[ T]", text) else None
    return None


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text, so that `007` and `no` stay as typed, and refuses repeated keys."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            if key.value in seen:
                raise AutograderError(f"line {key.start_mark.line + 1}: {key.value} is given twice")
            seen.add(key.value)
        return node


def _convert(data: object, kind: type[T], *parents: str) -> T:
    """`data` as a `kind`, or an error that starts with the offending key."""
    if isinstance(data, dict):  # a key with nothing after it takes its default
        data = {key: value for key, value in data.items() if value is not None}
        data |= {key: str(data[key]).lower() for key in data.keys() & _CHOICES}
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `")
        keys = [*parents, *re.findall(r"\.(\w+)", place)]
        record: Any = msgspec.inspect.type_info(kind)
        for key in keys[len(parents) :]:
            record = next(field.type for field in record.fields if field.name == key)
            record = getattr(record, "types", [record])[0]  # an optional value's own type
        if found := re.fullmatch(r"Object (\w+) \w+ field `(.*)`", problem, re.DOTALL):
            keys.append(found[2])
            known = ", ".join(field.name for field in record.fields)
            problem = "is missing" if found[1] == "missing" else f"is not one of the keys {known}"
        elif isinstance(record, msgspec.inspect.LiteralType):
            problem = f"must be {' or '.join(map(str, record.values))}"
        elif isinstance(record, msgspec.inspect.StructType | msgspec.inspect.DictType):
            problem = "must hold lines of the form `key: value`"
        elif problem.endswith("got `str`"):
            whole = "whole " if isinstance(record, msgspec.inspect.IntType) else ""
            problem = f"must be a plain {whole}number"
        else:
            problem = f"is not valid: {problem}"
        raise AutograderError(f"{'.'.join(keys) or 'the file'} {problem}") from error


def _read_settings(content: bytes) -> Settings:
    if len(content) > _MAX_BYTES:
        raise AutograderError(f"the file is larger than {_MAX_BYTES:,} bytes")
    try:
        data = yaml.load(content, _Loader)
    except yaml.YAMLError as error:
        raise AutograderError(
            " ".join(str(error).replace('in "<byte string>",', "at").split())
        ) from error
    except RecursionError:
        raise AutograderError("the file is nested too deeply") from None

    listed = data.get("assignments") if isinstance(data, dict) else None
    if isinstance(listed, dict):
        for name, entry in listed.items():
            if isinstance(entry, dict) and all(
                isinstance(part.get("late"), dict) for part in (data, entry)
            ):
                _convert(data["late"], Late, "late")
                entry = entry | {"late": data["late"] | entry["late"]}
            listed[name] = _convert(entry or {}, AssignmentSettings, "assignments", str(name))
    settings = _convert(data, Settings)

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
