"""The few shell commands that only arrange files. No shell runs, so Python does their work."""

import shlex
import shutil
from collections.abc import Callable
from glob import glob
from pathlib import Path


def _remove(path: str) -> None:
    shutil.rmtree(path) if Path(path).is_dir() else Path(path).unlink(missing_ok=True)


def _copy(source: str, target: str) -> None:
    if not Path(source).is_dir():
        shutil.copy(source, target)
        return
    inside = Path(target, Path(source).name) if Path(target).is_dir() else target
    shutil.copytree(source, inside, dirs_exist_ok=True)


_ON_EACH: dict[str, Callable[[str], object]] = {
    "mkdir": lambda path: Path(path).mkdir(parents=True, exist_ok=True),
    "touch": lambda path: Path(path).touch(),
    "rm": _remove,
}
_TO_TARGET: dict[str, Callable[[str, str], object]] = {"cp": _copy, "mv": shutil.move}


def run_file_command(line: str) -> bool:
    """Do the work of a file command. Return False, having done nothing, for any other."""
    if set(line) & set("|&;<>$`\n") or not (words := shlex.split(line, comments=True)):
        return False
    program, *rest = words
    named = [word for word in rest if not word.startswith("-")]
    paths = [path for word in named for path in sorted(glob(word)) or [word]]  # noqa: PTH207
    if program in _ON_EACH:
        for path in paths:
            _ON_EACH[program](path)
    elif program in _TO_TARGET and len(paths) > 1:
        for path in paths[:-1]:
            _TO_TARGET[program](path, paths[-1])
    elif program == "unzip" and paths:
        shutil.unpack_archive(paths[0], rest[rest.index("-d") + 1] if "-d" in rest else ".", "zip")
    else:
        return False
    return True
