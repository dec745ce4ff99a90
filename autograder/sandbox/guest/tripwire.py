"""Notices calls to off-limits functions and modules, whatever name they are reached by."""

import inspect
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

_OWN_FILES = ("<cell", "<magic", "<timed", "<string")


class Tripwire:
    """Watched functions still work; `tripped` gathers the names under which they are off limits.

    Nothing is imported to learn whether a name is a function or a module: it is watched as both.
    """

    def __init__(self, names: Iterable[str], workspace: str) -> None:
        self.tripped: set[str] = set()
        self._own_files = (*_OWN_FILES, f"{workspace}/scratch")
        self._names = set(names)
        self._attributes: dict[str, dict[str, str]] = {}  # module, attribute, name to report
        self._replaced: dict[FunctionType, _Watched] = {}
        self._importing = 0
        self._imported: list[ModuleType] = []  # inside off-limits packages, and not yet armed
        for name in self._names:
            module, _, attribute = name.rpartition(".")
            self._attributes.setdefault(module or "builtins", {})[attribute] = name
        if self._names:
            for name, loaded in list(sys.modules.items()):
                if name in self._attributes:
                    self._arm_attributes(loaded, name)
            self._arm_modules([m for name, m in list(sys.modules.items()) if self._packages(name)])
            sys.meta_path.insert(0, self)

    def is_student_file(self, path: str) -> bool:
        return path.startswith(self._own_files)

    def is_students_call(self, frame: FrameType | None) -> bool:
        """Return whether no import or public library function lies between it and student code."""
        while frame and not self.is_student_file(frame.f_code.co_filename):
            name, library = frame.f_code.co_name, str(frame.f_globals.get("__name__"))
            if library.startswith("autograder.") and frame.f_code.co_filename != __file__:
                break
            is_plumbing = (
                library.partition(".")[0] in sys.stdlib_module_names
                or "<locals>" in frame.f_code.co_qualname  # a decorator's wrapper
                or frame.f_code.co_filename.startswith("<")  # a generated one
                or name == "__call__"
                or (name.startswith("_") and not name.endswith("__"))
            )
            if name == "<module>" or not is_plumbing:
                return False
            frame = frame.f_back
        return True

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """As an import hook: arms a module that is imported, or reloaded, later."""
        is_watched = name in self._attributes or self._packages(name)
        spec = PathFinder.find_spec(name, path) if is_watched else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_arm(module: ModuleType) -> None:
                self._importing += 1
                try:
                    execute(module)
                    self._arm_attributes(module, name)
                    if self._packages(name):
                        self._imported.append(module)
                finally:
                    self._importing -= 1
                    if not self._importing:  # a package may inspect its own functions till then
                        modules, self._imported = self._imported, []
                        self._arm_modules(modules)

            spec.loader.exec_module = execute_and_arm  # type: ignore[method-assign]
        return spec

    def _packages(self, module: str) -> set[str]:
        """Return the off-limits names that cover a module."""
        covering = set()
        while module:
            covering.add(module)
            module = module.rpartition(".")[0]
        return covering & self._names

    def _arm_attributes(self, module: ModuleType, module_name: str) -> None:
        for attribute, name in list(self._attributes.get(module_name, {}).items()):
            path = vars(module).get("__path__")
            if attribute not in vars(module) and path and PathFinder.find_spec(name, path):
                continue  # a submodule, which getattr might import
            public = getattr(module, attribute, None)
            if not callable(public):
                continue
            inner = public if isinstance(public, _Watched) else inspect.unwrap(public)
            if isinstance(inner, FunctionType) and not inner.__closure__:
                self._replace_code(inner).always.add(name)
                home = self._attributes.setdefault(inner.__globals__["__name__"], {})
                home[inner.__name__] = name
            else:
                watched = public if isinstance(public, _Watched) else _Watched(self, public)
                watched.if_direct.add(name)
                setattr(module, attribute, watched)

    def _arm_modules(self, modules: list[ModuleType]) -> None:
        compiled: dict[int, _Watched] = {}
        modules = [module for module in modules if isinstance(module, ModuleType)]
        for module in modules:
            names = self._packages(module.__name__)
            is_compiled = not str(vars(module).get("__file__")).endswith(".py")
            for member in list(_members(module, module.__name__)):
                if isinstance(member, FunctionType):
                    if owners := self._packages(member.__globals__.get("__name__", "")):
                        self._replace_code(member).if_students |= owners
                elif is_compiled:
                    compiled.setdefault(id(member), _Watched(self, member)).if_students |= names
        for module in modules:
            for attribute, value in list(vars(module).items()):
                if id(value) in compiled:
                    setattr(module, attribute, compiled[id(value)])

    def _replace_code(self, function: FunctionType) -> "_Watched":
        """Watch a function by replacing its code, to reach all existing aliases and wrappers."""
        if function in self._replaced:
            return self._replaced[function]
        code = function.__code__
        original = FunctionType(
            code, function.__globals__, None, function.__defaults__, function.__closure__
        )
        original.__kwdefaults__ = function.__kwdefaults__
        watched = self._replaced[function] = _Watched(self, original)
        vars(function)["__signature__"] = inspect.signature(function)
        trampoline = _trampoline(len(code.co_freevars))
        function.__defaults__ = function.__kwdefaults__ = None
        function.__code__ = trampoline.replace(
            co_consts=tuple(watched if c == "watched" else c for c in trampoline.co_consts)
        )
        return watched


def _members(owner: Any, module: str) -> Iterator[Any]:
    """Yield the functions of a module, and the methods of the classes that it defines."""
    for name, value in list(vars(owner).items()):
        if name.startswith("__") and name not in ("__init__", "__call__"):
            continue  # Python calls these unasked: in importing, printing and collecting garbage
        if isinstance(value, type):
            if isinstance(owner, ModuleType) and value.__module__ == module:
                yield from _members(value, module)
        elif isinstance(value, staticmethod | classmethod):
            yield inspect.unwrap(value.__func__)
        elif callable(value):
            yield inspect.unwrap(value)


@cache
def _trampoline(free_variables: int) -> CodeType:
    """Return code that hands a call on, with as many free variables as the code it replaces."""
    cells = "".join(f"cell{number}, " for number in range(free_variables))
    names: dict[str, Any] = {}
    exec(
        f"def enclosing({cells}):\n"
        "    def _trampoline(*args, **kwargs):\n"
        "        watched = 'watched'\n"
        "        return watched(*args, **kwargs)\n"
        f"        ({cells})\n"
        "    return _trampoline",
        names,
    )
    code: CodeType = names["enclosing"](*range(free_variables)).__code__
    return code.replace(co_filename=__file__)


class _Watched:
    """A function, and the names that a call of it trips."""

    def __init__(self, tripwire: Tripwire, function: Any) -> None:
        self._tripwire, self._function = tripwire, function
        self.always: set[str] = set()
        self.if_direct: set[str] = set()  # for a compiled function, such as `sorted`
        self.if_students: set[str] = set()  # for a module, which allowed libraries may use too

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        tripwire, caller = self._tripwire, sys._getframe(1)
        tripwire.tripped |= self.always
        if self.if_direct and tripwire.is_student_file(caller.f_code.co_filename):
            tripwire.tripped |= self.if_direct
        if not self.if_students <= tripwire.tripped and tripwire.is_students_call(caller):
            tripwire.tripped |= self.if_students
        return self._function(*args, **kwargs)

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._function, attribute)
