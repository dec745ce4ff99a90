"""A stock course's nbgrader_config.py, as the settings that course.yml keeps."""

import os
import re
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from jupyter_core.paths import jupyter_config_path
from traitlets.config.loader import Config, LazyConfigValue, PyFileConfigLoader

from autograder.adapters.nbgrader.config import config_path, is_switched, kept_folder
from autograder.course import Conventions, is_folder_name
from autograder.errors import AutograderError
from autograder.files import is_clutter

_STOCK_EXCHANGES = ("/usr/local/share/nbgrader/exchange", "/srv/nbgrader/exchange")
_CONVENTIONS = {
    "source": "CourseDirectory.source_directory NbGrader.source_directory",
    "header": "IncludeHeaderFooter.header",
    "footer": "IncludeHeaderFooter.footer",
    "text_stub": "ClearSolutions.text_stub",
    "begin_solution": "ClearSolutions.begin_solution_delimeter",
    "end_solution": "ClearSolutions.end_solution_delimeter",
    "begin_hidden_tests": "ClearHiddenTests.begin_test_delimeter",
    "end_hidden_tests": "ClearHiddenTests.end_test_delimeter",
    "begin_mark_scheme": "ClearMarkScheme.begin_mark_scheme_delimeter",
    "end_mark_scheme": "ClearMarkScheme.end_mark_scheme_delimeter",
}
# Settings of these classes change marks or stubs, so the instructor hears of any that is not read.
_OF_CONSEQUENCE = re.compile(
    r"Autograde|Assign|Generate|Execute|Clear|Lock|Instantiate|Late|Overwrite"
)
_NO_LIMIT_SECONDS = 3600


@dataclass
class StockCourse:
    root: Path
    config: Config

    def __post_init__(self) -> None:
        self._read: set[str] = set()

    @classmethod
    def load(cls, root: Path) -> "StockCourse":
        """Run the settings files as nbgrader does: the machine's, and then the course's."""
        own = kept_folder(root) if is_switched(root) else root
        config = Config()
        for folder in [*map(Path, reversed(jupyter_config_path())), own]:
            if (path := config_path(folder)).is_file():
                try:
                    with chdir(root):
                        config.merge(
                            _ConfigLoader(
                                path, config_path(root if folder == own else folder)
                            ).load_config()
                        )
                except Exception as error:  # it is a program
                    raise AutograderError(
                        f"{path} raised {type(error).__name__}: {error}"
                    ) from error
        return cls(root, config)

    def get(self, keys: str, default: Any = None) -> Any:
        """Return the first of these settings that is given."""
        self._read.update(keys.split())
        for section, _, name in (key.partition(".") for key in keys.split()):
            if name in self.config.get(section, {}):
                value = self.config[section][name]
                return value.get_value(default) if isinstance(value, LazyConfigValue) else value
        return default

    def conventions(self) -> Conventions:
        found = {key: self.get(keys) for key, keys in _CONVENTIONS.items()}
        stub = self.get("ClearSolutions.code_stub", {})
        found["code_stub"] = stub.get("python") if isinstance(stub, dict) else stub
        for key in ("source", "header", "footer"):
            found[key] = (found[key] and os.path.relpath(self.root / found[key], self.root)) or None
        ignored = self.get("CourseDirectory.ignore", [])
        found["ignore"] = tuple(form for form in ignored if not is_clutter(form))
        kept = self.get("Autograde.exclude_overwriting", {})
        found["students_own"] = tuple(f"{n}/{file}" for n, files in kept.items() for file in files)
        taken = {found["source"], self.get("CourseDirectory.release_directory")}
        found["stubs"] = next(
            name
            for name in ("assignments", "handouts", "state/handouts")
            if name not in taken and not (self.root / name).exists()
        )
        return Conventions(**{key: value for key, value in found.items() if value is not None})

    def settings(self) -> dict[str, Any]:
        """Return what a new course.yml says, apart from its assignments."""
        structure = self.get("CourseDirectory.directory_structure", "")
        if structure and not Path(self._place("STEP", ".", "NAME")).match("STEP/NAME"):
            raise AutograderError(
                f"the directory_structure {structure} is not one that can be adopted"
            )
        course_id = self.get("CourseDirectory.course_id Exchange.course_id NbGrader.course_id")
        if not course_id:
            course_id = self.root.name if is_folder_name(self.root.name) else "course"
        settings: dict[str, Any] = {"course_id": course_id, "timezone": "UTC"}
        with suppress(KeyError, ValueError, OSError):
            settings["timezone"] = ZoneInfo(
                self.get("NbGraderAPI.timezone Exchange.timezone", "UTC")
            ).key
        usual = next((path for path in _STOCK_EXCHANGES if Path(path).is_dir()), "state/exchange")
        settings["exchange"] = str(self.get("Exchange.root TransferApp.exchange_directory", usual))
        if self.get("LateSubmissionPlugin.penalty_method") == "zero":
            settings["late"] = {"cutoff_days": 0}
        seconds = self.get("Execute.timeout ExecutePreprocessor.timeout NotebookClient.timeout", 30)
        seconds = seconds if seconds and seconds > 0 else _NO_LIMIT_SECONDS
        settings["limits"] = {
            "cell_seconds": seconds,
            "statement_seconds": seconds,
            "load_seconds": min(4 * seconds, _NO_LIMIT_SECONDS),
            "memory_mb": 4096,
            "scratch_mb": 1024,
        }
        return settings

    def unread(self) -> list[str]:
        keys = (
            f"{s}.{key}"
            for s, values in self.config.items()
            if isinstance(values, dict)
            for key in values
        )
        unread = (key for key in keys if _OF_CONSEQUENCE.match(key) and key not in self._read)
        return sorted(key for key in unread if not key.endswith((".enforce_metadata", ".force")))

    @property
    def gradebook_url(self) -> str:
        url = str(self.get("CourseDirectory.db_url NbGrader.db_url") or "sqlite:///gradebook.db")
        path = url.removeprefix("sqlite:///")
        if path == url:
            return url
        # The course may have been copied from where its settings say that it is.
        places = (self.root / path, self.root / Path(path).name)
        return f"sqlite:///{next(filter(Path.exists, places), places[0])}"

    def _place(self, step: str, student: str, name: str) -> str:
        usual = "{nbgrader_step}/{student_id}/{assignment_id}"
        form = str(self.get("CourseDirectory.directory_structure", usual))
        return form.format(nbgrader_step=step, student_id=student, assignment_id=name)

    def submitted(self, name: str) -> dict[str, Path]:
        """Return the folder of each student who has handed in this assignment."""
        step = self.get(
            "CourseDirectory.submitted_directory NbGrader.submitted_directory", "submitted"
        )
        before, _, after = self._place(step, "\0", name).partition("\0")
        folders = (self.root / before).glob("*")
        found = {path.name: path / after.strip("/") for path in sorted(folders)}
        return {
            student: path
            for student, path in found.items()
            if path.is_dir() and not is_clutter(student)
        }


class _ConfigLoader(PyFileConfigLoader):
    """Runs a copy of a file as if it were the file itself, which may ask where it is."""

    def __init__(self, copy: Path, place: Path) -> None:
        super().__init__(copy.name, path=str(copy.parent))
        self._copy, self._place = copy, place

    def _read_file_as_dict(self) -> None:
        names = {"c": self.config, "get_config": lambda: self.config, "__file__": str(self._place)}
        names["load_subconfig"] = self.load_subconfig
        exec(compile(self._copy.read_bytes(), self._place, "exec"), names)
