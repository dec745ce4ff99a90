import base64
import io

from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from autograder.notebook.pictures import MAX_BASE64, MAX_PICTURES, checked


def picture(kind, size=(2, 2), mode="RGB"):
    Image.new(mode, size).save(file := io.BytesIO(), kind)
    return base64.b64encode(file.getvalue()).decode()


PNG, JPEG = picture("png"), picture("jpeg")


def test_only_whole_png_and_jpeg_of_a_bounded_size_pass():
    svg = base64.b64encode(b"<svg onload='alert(1)'/>").decode()
    bad = ["", svg, picture("gif"), PNG[:-8], JPEG[:-8], f'{PNG}"', PNG + " " * MAX_BASE64]
    bad.append(picture("png", (8000, 8000), "1"))
    assert checked([*bad, f"{PNG}\n", JPEG]) == [
        f"data:image/png;base64,{PNG}",
        f"data:image/jpeg;base64,{JPEG}",
    ]
    assert len(checked([PNG] * 20)) == MAX_PICTURES


@settings(max_examples=60)
@given(st.sampled_from([PNG, JPEG]), st.integers(0, 200), st.binary(max_size=30))
def test_a_damaged_picture_is_refused_or_passed_on_unchanged(whole, at, junk):
    data = base64.b64decode(whole)
    text = base64.b64encode(data[:at] + junk + data[at + 1 :]).decode()
    assert [url.partition(",")[2] for url in checked([text])] in ([], [text])
