import io
import signal
from zipfile import ZipFile

from tests.support import RIGHT, UPPER, wait_for
from tests.web.site import HERE, Site, words

OWN = "assignments/medians"


def test_from_upload_to_a_regrade_request(site):
    ada, ta = site.visitor("ada"), site.visitor("ta1")
    assert "not handed in" in ada.read("")
    first = ada.hand_in(UPPER, "When there are <script>alert(1)</script> outliers.")
    assert "Averages the two middle values" in ada.read(first)
    assert "<script>alert" not in ada.get(first).text
    assert "1 / 4" in ada.read("")

    with ZipFile(archive := io.BytesIO(), "w") as zipped:
        zipped.writestr("my work/medians.ipynb", site.desk.filled(RIGHT))
        zipped.writestr("__MACOSX/._medians.ipynb", b"\0")
    second = ada.send_files({"work.zip": archive.getvalue()}).url
    wait_for(lambda: ada.get(f"{second}/progress").json()["ready"])
    assert "3 / 4" in ada.read("")
    assert "not from this one" in ada.read(first)
    assert ada.get(f"{second}/files").content == site.desk.filled(RIGHT)

    site.desk.submit("bob", UPPER)  # the exchange feeds the same gradebook
    assert "Done." in words(site.visitor("instructor").act(f"{HERE}/exchange"))
    wait_for(lambda: site.desk.marks() == {"ada": 3, "bob": 1})

    asking = {"part": "median", "reason": "Look at line 2."}
    assert "is sent" in words(ada.post(f"{OWN}/requests", data=asking))
    assert ada.post(f"{OWN}/requests", data=asking | {"reason": "And 3."}).status_code == 409
    assert "Look at line 2." in ta.read("staff/requests")
    assert ta.post("staff/requests/1", data={"reply": "It stands."}).ok
    assert site.visitor("ta2").post("staff/requests/1", data={"reply": "No."}).status_code == 409
    assert "It stands." in ada.read(OWN)
    assert "ta1 answered a request" in ta.read("staff/students/ada")


def test_a_students_id_gets_no_staff_link(site):
    instructor = site.visitor("instructor")
    refusal = instructor.post("staff/access/link", data={"name": "ada", "role": "assistant"})
    assert not refusal.ok and "is a student on the roster" in words(refusal)
    shown = instructor.post("staff/access/link", data={"name": "ada", "role": "student"})
    assert site.links["ada"] in shown.text


def test_limits_holds_and_lateness(site):
    ada, instructor = site.visitor("ada"), site.visitor("instructor")
    rules = "late: {percent_per_day: 25}\nlimits: {submission_mb: 1}\nattempts_per_day: 2"
    site.desk.configure(rules, due="2020-01-01 12:00", marks_after="published")
    for files, status, said in (
        ({"big.ipynb": b" " * (2 << 20)}, 413, "larger than 1 MB"),
        ({"essay.pdf": b"%PDF"}, 400, "no notebook"),
        ({"medians.ipynb": b""}, 400, "medians.ipynb is empty"),
        ({"work.zip": b"PK but cut short"}, 400, "not taken"),
    ):
        response = ada.send_files(files)
        assert (response.status_code, said in words(response)) == (status, True), words(response)

    early = {"timestamp.txt": b"2019-01-01 00:00:00 UTC", "medians.ipynb": site.desk.filled(UPPER)}
    assert ada.send_files(early).ok
    attempt = ada.hand_in(UPPER)
    assert ada.send_files(early).status_code == 429
    for path in ("", OWN, attempt):
        assert "Averages" not in (page := ada.read(path))
        assert "/ 4" not in page
    assert ada.post(f"{OWN}/requests", data={"part": "median", "reason": "?"}).status_code == 404
    wait_for(lambda: "Averages" in instructor.read(f"{HERE}/attempts/{attempt.rpartition('/')[2]}"))

    instructor.post(f"{HERE}/publish")
    assert "Averages" in ada.read(attempt)
    assert "0 / 4" in ada.read("")
    extension = {"decision": "extend", "until": "2099-01-01T12:00"}
    assert "by extension" in words(instructor.post("staff/students/ada/medians", data=extension))
    assert "1 / 4" in ada.read("")

    site.desk.configure(feedback_after="2099-01-01 12:00")
    instructor.post(f"{HERE}/publish", data={"undo": "1"})
    assert "1 / 4" in ada.read("")
    assert "Averages" not in ada.read(attempt)


def test_an_acknowledged_upload_survives_a_kill(released):
    site = Site(released)
    slow = f"import time\ntime.sleep(1)\n{RIGHT}"
    with site:
        ada = site.visitor("ada")
        sent = ada.send_files({"medians.ipynb": released.filled(slow)}, allow_redirects=False)
        site.process.send_signal(signal.SIGKILL)
    assert sent.status_code == 303
    assert released.export()["ada"]["status"] == "ungraded"
    with site:
        wait_for(lambda: "3 / 4" in ada.read(""))  # her session lasts too
