"""A simulated class uploads, and a marker marks, while the service is killed at random."""

import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import requests

from tests.support import RIGHT, UPPER, Desk, guide_course, wait_for
from tests.web.site import HERE, Site


@click.command()
@click.option("--size", default=200)
@click.option("--kills", default=20)
@click.option("--seed", default=0)
def main(size: int, kills: int, seed: int) -> None:
    chance = random.Random(seed)
    with TemporaryDirectory() as scratch:
        desk = Desk(guide_course(Path(scratch)))
        desk.run("release", "medians", "--skip-audit")
        term = _Term(Site(desk, "\n".join(["id", *(f"s{n}" for n in range(size))])), size, chance)
        for _ in range(kills):
            with term.site, ThreadPoolExecutor(2) as threads:
                people = [threads.submit(_until_killed, act) for act in (term.upload, term.mark)]
                time.sleep(chance.uniform(1, 5))
                term.site.process.kill()
                for person in people:
                    person.result()
        with term.site:  # no command but `serve` brings the marks up to date
            staff = term.site.visitor("instructor")
            wait_for(lambda: "ungraded" not in staff.read(HERE))
        term.check()
        print(
            f"Killed the service {kills} times: all {term.uploads} acknowledged uploads were kept "
            f"and graded, and all {len(term.marked)} acknowledged hand marks survived."
        )


def _until_killed(act: Callable[[], None]) -> None:
    try:
        while True:
            act()
    except requests.RequestException:
        return


class _Term:
    """What the service has acknowledged. Each student always hands in the same answers."""

    def __init__(self, site: Site, size: int, chance: random.Random) -> None:
        self.site, self._size, self._chance = site, size, chance
        self.attempts: dict[str, set[str]] = {}
        self.marked: set[str] = set()  # attempts

    @property
    def uploads(self) -> int:
        return sum(map(len, self.attempts.values()))

    def upload(self) -> None:
        number = self._chance.randrange(self._size)
        code = f"{RIGHT if number % 2 else UPPER}# {self._chance.random()}"
        files = {"medians.ipynb": self.site.desk.filled(code, f"So says {number}.")}
        sent = self.site.visitor(f"s{number}").send_files(files, allow_redirects=False)
        if sent.status_code == 303:
            attempt = sent.headers["Location"].rpartition("/")[2]
            self.attempts.setdefault(f"s{number}", set()).add(attempt)

    def mark(self) -> None:
        marker = self.site.visitor("ta1")
        response = marker.marking("card", {})
        if response.ok and (card := response.json())["attempt"] and marker.give(card, score=1).ok:
            self.marked.add(card["attempt"])
        time.sleep(0.1)

    def check(self) -> None:
        desk = self.site.desk
        marks = desk.export()
        for student, attempts in self.attempts.items():
            status = desk.run("status", "medians", "--student", student).stdout
            is_whole = all(attempt in status for attempt in attempts)
            is_right = marks[student]["median"] == ("3" if int(student[1:]) % 2 else "1")
            has_its_mark = marks[student]["written"] == "1" or not attempts & self.marked
            if not (is_whole and is_right and has_its_mark):
                sys.exit(f"Failed for {student}:\n{status}")


if __name__ == "__main__":
    main()
