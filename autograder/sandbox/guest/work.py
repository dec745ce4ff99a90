"""Loads all the notebooks and modules of a submission, and finds names among them."""

import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source, module_from_spec, spec_from_file_location
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from autograder.notebook.layout import module_name
from autograder.sandbox.guest.cells import Kernel
from autograder.sandbox.guest.loader import LoadedFile
from autograder.sandbox.guest.plan import Handout
from autograder.sandbox.guest.scopes import ModuleScope, NotebookScope, Runner
from autograder.sandbox.guest.shell import GradingShell
from autograder.sandbox.protocol.messages import Load, Loaded, Starting


class LoadedWork:
    """A submission's files, prepared in the warm interpreter. The file "" is a lone notebook."""

    def __init__(self, shell: GradingShell, handout: Mapping[str, list[str]]) -> None:
        self._shell = shell
        self.namespace: dict[str, Any] = shell.user_ns  # every name, once all is loaded
        self._notebooks: dict[str, tuple[Runner, Handout]] = {}
        self._asked: dict[str, set[str]] = {}
        for file, cells in {"": [], **handout}.items():
            self._asked[file] = set(re.findall(r"(?m)^(?:def|class) (\w+)", "\n".join(cells)))
            if not file.endswith(".py"):
                runner = NotebookScope(shell, file) if file else shell
                self._notebooks[file] = runner, Handout(runner, cells)
        self.files: dict[str, LoadedFile] = {}
        self._modules: dict[str, str] = {}  # files by the names that import them
        self._current: list[Starting] = []

    @property
    def slow_imports(self) -> list[str]:
        own = {module_name(file).partition(".")[0] for file in self._asked if file.endswith(".py")}
        names = (name for _, handout in self._notebooks.values() for name in handout.slow_imports)
        return [name for name in names if name.partition(".")[0] not in own]

    def load(self, request: Load, announce: Callable[[Starting], None]) -> Loaded:
        if request.extent == "nothing":  # the judge sends it cell by cell
            self.kernel = Kernel(self._shell, announce, str(Path.cwd()))
            return Loaded([], {}, {})
        self._request, self._send = request, announce
        self._code = {request.program.main: request.cells, **request.program.others}
        if list(self._code) == [""]:
            return self._load_notebook("").loaded()
        self._load_modules()
        for file in self._code:
            if not file.endswith(".py"):
                self._load_notebook(file)
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
        self.files = {file: self.files[file] for file in self._code if file in self.files}

        names = {name for each in self.files.values() for name in each.namespace}
        self.namespace = {name: self.home(name)[name] for name in names}
        reports = [(each.namespace, each.loaded()) for each in self.files.values()]
        undefined = [item for _, report in reports for item in report.undefined.items()]
        return Loaded(
            [note for _, report in reports for note in report.notes][:100],
            {
                name: function
                for namespace, report in reports
                for name, function in report.functions.items()
                if self.home(name) is namespace
            },
            dict(sorted(undefined, key=lambda item: "ImportError" not in item[1])[-100:]),
            [each for _, report in reports for each in report.failed_statements][:100],
        )

    def home(self, name: str) -> dict[str, Any]:
        """Return the namespace for a name: where the handout asks for it, or where it is made."""
        holders = [file for file, each in self.files.items() if name in each.namespace]
        if not holders:
            return self.namespace

        def claim(file: str) -> tuple[bool, ...]:
            defines = name in self.files[file].defined
            return defines and not file, name in self._asked.get(file, ()), defines

        return self.files[max(holders, key=claim)].namespace

    def names_in(self, module: str) -> dict[str, Any] | None:
        """Return the namespace of a notebook, or of a module that its name cannot import."""
        files = [file for file in self.files if module_name(file) == module]
        if not files or self._modules.get(module) in files:
            return None
        return self.files[min(files, key=lambda file: not file.endswith(".py"))].namespace

    def _announce(self, step: Starting) -> None:
        self._current[:] = [step]
        self._send(step)

    def _load_notebook(self, file: str) -> LoadedFile:
        if file not in self._notebooks:  # handed in where a module was asked for
            scope = NotebookScope(self._shell, file)
            self._notebooks[file] = scope, Handout(scope, [])
        return self._run(file, *self._notebooks[file], self._request.graded)

    def _run(self, file: str, runner: Runner, handout: Handout, wanted: list[str]) -> LoadedFile:
        loaded = self.files[file] = LoadedFile(runner, handout, file, self._request)
        if not file.endswith(".py"):
            self._shell.skipped = loaded.skipped
        loaded.load(self._code[file], wanted, self._announce)
        return loaded

    def _load_modules(self) -> None:
        """Run the student's modules, each when it is first imported, be that by another."""
        own = [file for file in self._code if file.endswith(".py")]
        for file in own:  # a package's __init__.py must not lose all of it for one bad name
            for init in (f"{p}/__init__.py" for p in PurePosixPath(file).parents[:-1]):
                with suppress(OSError, SyntaxError, ValueError):
                    self._code.setdefault(init, {0: decode_source(Path(init).read_bytes())})
        self._folder = Path.cwd()
        modules = {module_name(file): file for file in self._code if file.endswith(".py")}
        taken = sys.stdlib_module_names | sys.modules.keys()
        self._modules = {n: file for n, file in modules.items() if n.partition(".")[0] not in taken}
        sys.meta_path.insert(0, self)
        for name, file in modules.items():
            if name in self._modules:
                with suppress(ImportError):
                    import_module(name)
            if file not in self.files:
                self._run_module(file, module_from_spec(self._spec(name, file)))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return self._spec(name, self._modules[name]) if name in self._modules else None

    def _spec(self, name: str, file: str) -> ModuleSpec:
        run, path = self._run_module, str(self._folder / file)

        class ByStatement(SourceFileLoader):
            def exec_module(self, module: ModuleType) -> None:
                run(file, module)

        spec = spec_from_file_location(name, path, loader=ByStatement(name, path))
        assert spec
        return spec

    def _run_module(self, file: str, module: ModuleType) -> None:
        importing = self._current[:]
        others = (
            text for name, cells in self._code.items() if name != file for text in cells.values()
        )
        wanted = [*self._request.graded, *{w for text in others for w in re.findall(r"\w+", text)}]
        scope = ModuleScope(self._shell, module, file)
        self._run(file, scope, Handout(scope, []), wanted)
        for step in importing:
            self._announce(step)
