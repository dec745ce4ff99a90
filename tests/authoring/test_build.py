import pytest

from tests.support import RIGHT

SOLUTION = "solutions/medians/medians.py"
SUITE = "tests/hidden/medians/test_medians.py"


@pytest.mark.parametrize(
    "damage",
    [
        lambda desk: desk.edit(SOLUTION, "### END SOLUTION", ""),
        lambda desk: desk.edit(SOLUTION, " SOLUTION", " SOLUTON"),
        lambda desk: desk.edit(SOLUTION, "assert median", "import reference\nassert median"),
        lambda desk: (desk.root / "solutions/medians/mine.py").write_text(RIGHT),
        lambda desk: (desk.root / "solutions/medians/t.txt").symlink_to(desk.root / SUITE),
    ],
)
def test_build_refuses_a_leak_and_keeps_the_old_stubs(desk, damage):
    before = desk.assignment.handout.read_bytes()
    damage(desk)
    assert len(desk.run("build", code=1).stderr.splitlines()) == 1
    assert [path.read_bytes() for path in desk.assignment.handout.parent.iterdir()] == [before]


def test_stale_stubs_are_noticed(desk):
    desk.run("build", "--check")
    desk.edit(SOLUTION, "# # Medians", "# # The median")
    desk.run("build", "--check", code=1)


def test_data_file_is_released_and_cannot_be_swapped(desk):
    (desk.root / "solutions/medians/half.txt").write_text("2")
    desk.run("release", "medians", "--skip-audit")
    code = RIGHT.replace(") / 2", ") / int(open('half.txt').read())")
    desk.submit("ada", {"medians.ipynb": desk.filled(code), "half.txt": b"3"})
    desk.round()
    assert desk.marks() == {"ada": 3}
