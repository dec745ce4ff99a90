"""The one folder that student code may write to."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

MAX_ENTRIES = 5000


def create(workspace: Path, files: Mapping[str, bytes]) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="scratch", dir=workspace))
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def exceeds(folder: Path, max_bytes: int) -> bool:
    """Whether it holds too much. So does a folder too deep, or too private, to be measured."""
    pending, entries, size = [str(folder)], 0, 0
    while pending:
        try:
            with os.scandir(pending.pop()) as listing:
                for entry in listing:
                    entries += 1
                    size += entry.stat(follow_symlinks=False).st_size
                    if entries > MAX_ENTRIES or size > max_bytes:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue  # removed while we looked
        except OSError:
            return True
    return False


def remove(folder: Path) -> None:
    try:
        for entry in folder.iterdir():
            entry.unlink()
        folder.rmdir()
    except FileNotFoundError:
        pass
    except OSError:  # subfolders; unlike shutil.rmtree, these two cope with any depth and mode
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, folder], check=False, stderr=subprocess.DEVNULL)
