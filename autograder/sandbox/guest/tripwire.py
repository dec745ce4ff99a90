"""Notices calls to off-limits library functions, whatever name they are reached by."""

import inspect
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import FunctionType, ModuleType
from typing import Any


def _trampoline(*args: Any, **kwargs: Any) -> Any:
    watched: Any = "replaced by a _Watched"
    return watched(*args, **kwargs)


class Tripwire:
    """Watched functions still work; `tripped` gathers the names of those that were called."""

    def __init__(self, names: Iterable[str], workspace: str) -> None:
        self.tripped: set[str] = set()
        self._workspace = workspace
        self._watched: dict[str, dict[str, str]] = {}  # module, attribute, name to report
        for name in names:
            module, _, attribute = name.rpartition(".")
            self._watched.setdefault(module or "builtins", {})[attribute] = name
        for name in list(self._watched):
            if name in sys.modules:
                self._arm(sys.modules[name])
        if self._watched:
            sys.meta_path.insert(0, self)

    def is_student_file(self, path: str) -> bool:
        return path.startswith(("<cell", "<magic", "<string", f"{self._workspace}/scratch"))

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """As an import hook: arms a module that is imported, or reloaded, later."""
        spec = PathFinder.find_spec(name, path) if name in self._watched else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_arm(module: ModuleType) -> None:
                execute(module)
                self._arm(module)

            spec.loader.exec_module = execute_and_arm  # type: ignore[method-assign]
        return spec

    def _arm(self, module: ModuleType) -> None:
        for attribute, name in list(self._watched[module.__name__].items()):
            public = getattr(module, attribute, None)
            if not callable(public) or isinstance(public, _Watched):
                continue
            inner = inspect.unwrap(public)
            if isinstance(inner, FunctionType) and not inner.__closure__:
                self._replace_code(inner, name)
            else:
                setattr(module, attribute, _Watched(self, name, public, any_caller=False))

    def _replace_code(self, function: FunctionType, name: str) -> None:
        """Changing the function itself reaches every alias and wrapper that already exists."""
        if function.__code__.co_name == _trampoline.__name__:
            return
        original = FunctionType(
            function.__code__, function.__globals__, None, function.__defaults__
        )
        original.__kwdefaults__ = function.__kwdefaults__
        watched = _Watched(self, name, original, any_caller=True)
        code = _trampoline.__code__
        vars(function)["__signature__"] = inspect.signature(function)
        function.__defaults__ = function.__kwdefaults__ = None
        function.__code__ = code.replace(
            co_consts=tuple(watched if isinstance(c, str) else c for c in code.co_consts)
        )
        self._watched.setdefault(function.__globals__["__name__"], {})[function.__name__] = name


class _Watched:
    """A compiled function such as `sorted` counts only when student code calls it directly."""

    def __init__(self, tripwire: Tripwire, name: str, function: Any, *, any_caller: bool) -> None:
        self._tripwire, self._name, self._function = tripwire, name, function
        self._any_caller = any_caller

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._any_caller or self._tripwire.is_student_file(sys._getframe(1).f_code.co_filename):
            self._tripwire.tripped.add(self._name)
        return self._function(*args, **kwargs)

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._function, attribute)
