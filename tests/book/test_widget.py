from pathlib import Path

import pytest

import affectlib as al


@pytest.fixture
def widget():
    top, typed, bottom = al.explorer(al.sample_photos()).children
    choice, upload = top.children
    return choice, upload, typed, bottom.children[1]


def send(upload, name, content):
    """What the browser sends: the file in pieces, between a start and an end."""
    half = len(content) // 2
    upload._take(upload, {"step": "start", "name": name}, [])
    for piece in (content[:half], content[half:]):
        upload._take(upload, {"step": "piece"}, [memoryview(piece)])
    upload._take(upload, {"step": "end", "name": name}, [])


def test_typed_text_stays_text(widget):
    _, _, typed, result = widget
    typed.value = "<b>bold</b>, a hot drink"
    assert "&lt;b&gt;bold" in result.value
    assert "a hot drink: absent" in result.value


def test_an_upload_is_put_together_and_scored(widget):
    choice, upload, _, result = widget
    send(upload, "../cup.png", Path(al.sample_photos()["coffee"]).read_bytes())
    assert choice.label == "../cup.png"
    assert "a hot drink (+" in result.value
    send(upload, "<empty>.png", b"")
    assert result.value == "&lt;empty&gt;.png: the file is empty"
