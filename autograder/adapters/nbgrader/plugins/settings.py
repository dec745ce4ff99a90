"""Whether nbgrader's settings name an exchange plugin. Finding out does not import nbgrader."""

import ast
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from jupyter_core.paths import jupyter_config_path

from autograder.course import Course
from autograder.errors import AutograderError

Operation = Literal["release_assignment", "collect", "release_feedback"]
_HOOK = "autograder.classroom.formgrader"


@dataclass(frozen=True)
class ExchangePlugin:
    """The class that is configured for one operation, and the settings that came with it."""

    factory: Any
    config: Any

    @property
    def name(self) -> str:
        package = self.factory.__module__.partition(".")[0]  # builtins, for one in the settings
        return f"the exchange plugin {self.factory.__name__ if package == 'builtins' else package}"


def find_plugin(course: Course, operation: Operation) -> ExchangePlugin | None:
    """Return the plugin that nbgrader's settings files name for an operation, if any."""
    folders = [*map(Path, reversed(jupyter_config_path())), course.root]
    paths = [folder / f"nbgrader_config.{kind}" for folder in folders for kind in ("py", "json")]
    paths = [path for path in paths if path.is_file() and not _is_only_hook(path)]
    if not paths:
        return None
    from traitlets.config import Config
    from traitlets.utils.importstring import import_item

    config = Config()
    for path in paths:
        with _running(course, str(path)):
            config.merge(_load(path, course))
    if operation not in config.ExchangeFactory:
        return None
    with _running(course, f"c.ExchangeFactory.{operation}"):
        factory = config.ExchangeFactory[operation]
        factory = import_item(factory) if isinstance(factory, str) else factory
        is_stock = factory.__module__.startswith("nbgrader.exchange.default")
    return None if is_stock else ExchangePlugin(factory, config)


def _is_only_hook(path: Path) -> bool:
    lines = (line.strip() for line in path.read_bytes().splitlines())
    ours = (b"#", f"from {_HOOK} import".encode(), b"configure(get_config(), __file__)")
    return all(
        line.startswith(ours) and b";" not in line.partition(b"#")[0] for line in lines if line
    )


@contextmanager
def _running(course: Course, what: str) -> Iterator[None]:
    """Run someone's settings as nbgrader does, with the course's folder on the import path."""
    sys.path.append(str(course.root))
    try:
        with chdir(course.root):
            yield
    except Exception as error:  # it is a program
        raise AutograderError(f"{what} raised {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(course.root))


def _load(path: Path, course: Course) -> Any:
    """Load a settings file, with a stand-in for our own hook, which would import nbgrader."""
    from traitlets.config.loader import JSONFileConfigLoader, PyFileConfigLoader

    if path.suffix == ".json":
        return JSONFileConfigLoader(path.name, str(path.parent)).load_config()

    def configure(config: Any, _: str) -> None:
        config.CourseDirectory.root = str(course.root)
        config.CourseDirectory.course_id = course.settings.course_id
        config.Exchange.root = str(course.exchange)

    loader = PyFileConfigLoader(path.name, str(path.parent))
    names = {"c": loader.config, "get_config": lambda: loader.config, "__file__": str(path)}
    names |= {"load_subconfig": loader.load_subconfig, "configure": configure}
    tree = ast.parse(path.read_bytes(), path)
    tree.body = [s for s in tree.body if not (isinstance(s, ast.ImportFrom) and s.module == _HOOK)]
    exec(compile(tree, path, "exec"), names)
    return loader.config
