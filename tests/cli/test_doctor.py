import shutil

from autograder.authoring.imports import imports
from tests.support import RIGHT, Desk

SOLUTION = "solutions/medians/medians.py"


def verdicts(outcome):
    lines = [line.split()[:2] for line in outcome.stdout.splitlines() if line[0] != " "]
    return {subject.rstrip(":"): verdict for verdict, subject in lines}


def test_outside_a_course_it_checks_the_machine(tmp_path):
    assert verdicts(Desk(tmp_path).run("doctor")) == {"sandbox": "ok", "course": "ok"}


def test_each_fault_is_found_with_its_remedy(released):
    released.submit("ada", RIGHT)
    released.round()
    course = ["exchange", "secret", "gradebook", "medians"]
    assert verdicts(released.run("doctor")) == dict.fromkeys(["sandbox", *course], "ok")

    released.assignment.course.exchange.chmod(0o777)
    released.inbound.chmod(0o777)
    (released.root / "state/secret").write_text("")
    shutil.rmtree(released.root / "state/attempts/medians/ada")
    released.edit(SOLUTION, "    ordered =", "    import absent, json, reference\n    ordered =")
    outcome = released.run("doctor", code=1)
    assert verdicts(outcome) == {"sandbox": "ok"} | dict.fromkeys(course, "WRONG")
    for words in ("chmod +t", "chmod o-r", "backup", "autograder collect", "provides absent"):
        assert words in outcome.stdout
    assert "`import reference` raised" in outcome.stdout  # it loads here, but not in the sandbox
    assert "found 6 problems" in outcome.stderr


def test_imports_are_found_among_magics_and_optional_ones_left_out():
    optional = "try:\n    import colab\nexcept ImportError:\n    import a.b as c"
    sources = [optional, "%%time\nfrom d import e", "x = !ls\nif x:\n    import f\nlen?"]
    assert imports(sources) == {"import a.b": "a", "from d import e": "d", "import f": "f"}
