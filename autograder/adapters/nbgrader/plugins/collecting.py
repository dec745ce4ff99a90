"""The attempts that a plugin has and we have not."""

import errno
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from autograder.adapters.nbgrader.plugins import ngshare
from autograder.adapters.nbgrader.plugins.runs import PluginRun, plugin_run
from autograder.adapters.nbgrader.plugins.settings import ExchangePlugin
from autograder.adapters.nbgrader.timestamps import parse_timestamp, stamped_time
from autograder.adapters.nbgrader.untrusted import FolderReading, read_folder
from autograder.course import Assignment
from autograder.files import remove_tree, write_tree
from autograder.notebook.layout import data_test
from autograder.store.records import is_student_id

_Reader = Callable[[Path], FolderReading]


def plugin_submissions(
    plugin: ExchangePlugin, assignment: Assignment, kept: Collection[tuple[str, datetime | None]]
) -> Iterator[tuple[str, FolderReading]]:
    """Fetch submissions with their students. `kept` has the student and time of those to skip."""
    zone, is_data = assignment.course.zone, data_test(assignment)

    def read(folder: Path) -> FolderReading:
        return read_folder(folder, assignment.limits.submission_mb, is_data)

    with plugin_run(plugin, assignment, update=True, before_duedate=False) as run:
        if not ngshare.is_ngshare(run):
            for student, contents in _latest(run, read, kept):
                if (student, stamped_time(contents, zone)) not in kept:
                    yield student, contents
            return
        for student, stamp in ngshare.submissions(run):
            if (student, parse_timestamp(stamp, zone)) not in kept:
                yield student, _from_ngshare(run, read, student, stamp)


def stamp_of(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S.%f} UTC"


def _from_ngshare(run: PluginRun, read: _Reader, student: str, stamp: str) -> FolderReading:
    folder = Path(mkdtemp(dir=run.root))
    try:
        ngshare.fetch(run, student, stamp, folder)
        contents = read(folder)
    except (IsADirectoryError, NotADirectoryError, FileExistsError, ValueError):
        contents = FolderReading(refusal="the names of its files cannot be used together")
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:  # a full disk is not the student's fault
            raise
        contents = FolderReading(refusal="the name of one of its files is too long")
    remove_tree(folder)
    contents.files["timestamp.txt"] = stamp.encode()  # the server's, whatever the student sent
    return contents


def _latest(
    run: PluginRun, read: _Reader, kept: Collection[tuple[str, datetime | None]]
) -> Iterator[tuple[str, FolderReading]]:
    """Fetch through nbgrader's interface, which gives each student's newest attempt alone."""
    times = dict(sorted((student, time) for student, time in kept if time))
    for student, time in times.items():
        write_tree(run.folder("submitted", student), {"timestamp.txt": stamp_of(time).encode()})
    refused = _guard_copies(run, read) if run.has_stock_folders else {}
    run.operation.start()
    for home in sorted(run.root.glob("submitted/*")):
        if is_student_id(home.name) and (folder := home / run.name).exists():
            yield home.name, refused.get(folder) or read(folder)


def _guard_copies(run: PluginRun, read: _Reader) -> dict[Path, FolderReading]:
    """Keep a plugin built on nbgrader's collector from following a student's links."""
    copy, refused = run.operation.do_copy, {}

    def do_copy(source: str, target: str, *more: Any, **options: Any) -> None:
        if (contents := read(Path(source))).refusal:
            refused[Path(target)] = contents
            Path(target).mkdir(parents=True, exist_ok=True)
            return
        write_tree(checked := Path(mkdtemp(dir=run.root), Path(source).name), contents.files)
        copy(str(checked), target, *more, **options)

    run.operation.do_copy = do_copy
    return refused
