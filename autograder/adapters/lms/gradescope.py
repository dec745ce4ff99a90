"""A Gradescope autograder zip, and the program that runs inside it."""

import io
import sys
import time
from collections.abc import Mapping
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import msgspec

from autograder.authoring.imports import imports
from autograder.course import Assignment, Course
from autograder.errors import AutograderError
from autograder.judge.handout import read_handout, read_solution
from autograder.report.wording import verdict
from autograder.results import PartResult, Result
from autograder.sandbox.host.launcher import UnconfinableError
from autograder.workers.bundle import bundle
from autograder.workers.cluster import package_files
from autograder.workers.pool import Judges

# What judging needs, besides pyseccomp. nbgrader and Jupyter are not among it.
_PACKAGES = """ipython jupytext matplotlib msgspec nbformat networkx numpy psutil pytest pyyaml
    scipy tzdata"""

_SETUP = """\
#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
[ -d course ] || cd source
python=python3
if ! $python -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then python=python3.11; fi
if ! $python -c 'import ensurepip, ctypes; ctypes.CDLL("libseccomp.so.2")'; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y "$python" "$python-venv" libseccomp2
fi
$python -m venv ../venv
../venv/bin/pip install -r requirements.txt
"""

_RUN = """\
#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
[ -d source ] || cd ..
python=venv/bin/python
[ -x $python ] || python=python3
PYTHONPATH="$PWD/source" exec $python -P -m autograder.adapters.lms.gradescope "$PWD"{options}
"""


def autograder_zip(assignment: Assignment, *, allow_unconfined: bool) -> bytes:
    course = bundle(assignment)
    files = {f"autograder/{name}": code for name, code in package_files().items()}
    files |= {f"course/{name}": content for name, content in course.items()}
    files["requirements.txt"] = _requirements(assignment, course).encode()
    options = " --allow-unconfined" if allow_unconfined else ""
    scripts = {"setup.sh": _SETUP.encode(), "run_autograder": _RUN.format(options=options).encode()}
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in (scripts | files).items():
            entry = ZipInfo(name)
            entry.external_attr = (0o100755 if name in scripts else 0o100644) << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    return buffer.getvalue()


def _requirements(assignment: Assignment, course: Mapping[str, bytes]) -> str:
    """List what the judge and the course import, for an image whose Python may be older.

    So pip gets our version as a ceiling: it takes that one if it can, and else the nearest below.
    """
    notebooks = read_handout(assignment), read_solution(assignment)
    sources = [source for notebook in notebooks for source in notebook.all_code()]
    sources += [code.decode(errors="replace") for n, code in course.items() if n.endswith(".py")]
    own = {step.removesuffix(".py") for name in course for step in name.split("/")}
    providers = packages_distributions()
    packages = set(_PACKAGES.split())
    for module in set(imports(sources).values()) - own - {"autograder"}:
        packages.update(package.lower() for package in providers.get(module, ()))
    ceilings = (f"{name}<={version(name).partition('+')[0]}\n" for name in sorted(packages))
    return "".join(ceilings) + "pyseccomp\n"


def run(root: Path, *, allow_unconfined: bool) -> None:
    """Write results.json. After a grader error write none, so that no zero is recorded."""
    start = time.monotonic()
    target = root / "results" / "results.json"
    target.unlink(missing_ok=True)
    (assignment,) = Course.load(root / "source" / "course").assignments
    try:
        result = _grade(assignment, root / "submission", confined=True)
    except UnconfinableError:
        if not allow_unconfined:
            raise
        result = _grade(assignment, root / "submission", confined=False)
    for name, part in result.parts.items():
        if part.status == "grader_error":
            raise AutograderError(f"grader error in {name}: {part.message}")
    if assignment.course.settings.short_questions == "after_due":
        for part in result.parts.values():
            if part.is_short and part.visibility == "visible":
                part.visibility = "after_due_date"
    shown = result.shown(assignment.course.settings.feedback)
    private = {name for name, part in result.parts.items() if part.visibility != "visible"}
    document = {
        "score": shown.score,
        "execution_time": round(time.monotonic() - start, 2),
        "output": "\n".join(shown.notes),
        "output_format": "text",
        "extra_data": {"confined": shown.confined, "flags": shown.flags},
        "tests": [_test(name, part, private) for name, part in shown.parts.items()],
    }
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(msgspec.json.encode(document))


def _grade(assignment: Assignment, submission: Path, *, confined: bool) -> Result:
    with Judges(assignment, confined=confined) as judges:
        ((_, result),) = judges.grade([(None, submission)])
    return result


def _test(name: str, part: PartResult, withheld: set[str]) -> dict[str, Any]:
    lines = [f"{verdict(part).capitalize()}.", part.message, part.hint]
    if broken := [other for other in part.calls_broken if other not in withheld]:
        lines.append(f"It calls {', '.join(broken)}; fix that first.")
    if part.location:
        lines.append(f"{part.location.place}: {part.location.source}")
    if example := part.counterexample:
        lines += [example.snippet, f"What came back: {example.got}"]
        lines.append(example.needed and f"What was needed: {example.needed}")
    test: dict[str, Any] = {"name": name, "output": "\n".join(filter(None, lines))}
    if part.visibility != "visible":
        test["visibility"] = part.visibility
    if part.status == "manual":  # marked in a manual question of Gradescope's own
        return test | {"score": 0, "max_score": 0}
    status = "passed" if part.status == "passed" else "failed"
    return test | {"score": part.score, "max_score": part.max_score, "status": status}


if __name__ == "__main__":
    try:
        run(Path(sys.argv[1]), allow_unconfined="--allow-unconfined" in sys.argv)
    except AutograderError as error:
        sys.exit(f"Error: {error}")
