import json

from tests.support import RIGHT, UPPER


def test_score_keeps_the_order_given(desk):
    paths = [f"{n}.py" for n in range(6)]
    for n, path in enumerate(paths):
        (desk.root / path).write_text(RIGHT if n % 2 else UPPER)
    results = json.loads(desk.run("score", "medians", *paths, "--json").stdout)
    assert [(r["submission"], r["score"]) for r in results] == list(
        zip(paths, [1, 3] * 3, strict=True)
    )
