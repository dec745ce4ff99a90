"""Which files student code may read: Python and its libraries, minus the course."""

import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/usr/share/zoneinfo", "/usr/share/fonts", "/etc/localtime", "/dev/urandom", "/dev/zero"),
    # Libraries read these if they exist, and fail if they then may not.
    *("/etc/mime.types", "/proc/cpuinfo", "/sys/devices/system/cpu", "/sys/fs/cgroup/cpu.max"),
    *("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "/sys/fs/cgroup/cpu/cpu.cfs_period_us"),
)


class Libraries:
    def __init__(self, hidden: Iterable[Path]) -> None:
        folders = [*site.getsitepackages(), site.getusersitepackages(), *_SYSTEM]
        folders += [sysconfig.get_path(name) for name in ("stdlib", "platstdlib")]
        folders += [f"{prefix}/{sys.platlibdir}" for prefix in (sys.prefix, sys.base_prefix)]
        folders += [_installed_in(package) for package in ("numpy", "networkx")]
        found = {path.resolve() for folder in folders if (path := Path(folder)).exists()}

        # Any installed copy of this package holds the bundled course, solutions included.
        layouts = ("autograder", "python3*/*-packages/autograder")
        copies = [copy for root in found for layout in layouts for copy in root.glob(layout)]
        self._hidden = {path.resolve() for path in (*hidden, *copies, Path(__file__).parents[2])}
        found -= self._hidden
        self.roots = sorted(path for path in found if found.isdisjoint(path.parents))
        self._above_hidden = {parent for path in self._hidden for parent in path.parents}

    def readable(self) -> list[Path]:
        """List the paths to allow. Landlock cannot deny, so hidden ones' siblings go one by one."""
        return [path for root in self.roots for path in self._around_hidden(root)]

    def _around_hidden(self, path: Path) -> Iterator[Path]:
        if path in self._hidden:
            return
        if path in self._above_hidden:
            for entry in path.iterdir():
                if not entry.is_symlink():  # its target is readable or not in its own right
                    yield from self._around_hidden(entry)
        else:
            yield path

    def import_path(self, links: Path) -> list[str]:
        """sys.path as student code gets it.

        Importing lists a folder, and allowing that would list hidden folders below it too. Such a
        folder is replaced by one in `links` that links to its other entries.
        """
        entries = []
        for index, entry in enumerate(Path(entry).resolve() for entry in sys.path):
            if entry in self._hidden or not any(map(entry.is_relative_to, self.roots)):
                continue
            if entry in self._above_hidden:
                stand_in = links / str(index)
                stand_in.mkdir()
                for child in set(entry.iterdir()) - self._hidden:
                    (stand_in / child.name).symlink_to(child)
                entry = stand_in
            entries.append(str(entry))
        return entries


def _installed_in(package: str) -> str:
    spec = find_spec(package)
    assert spec and spec.origin
    return str(Path(spec.origin).parents[1])
