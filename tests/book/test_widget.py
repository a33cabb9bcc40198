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


def test_an_upload_shows_no_scores_but_its_own(widget):
    choice, upload, _, result = widget
    shown = []
    result.observe(lambda change: shown.append(change.new), "value")
    send(upload, "flower.jpg", Path(al.sample_photos()["coffee"]).read_bytes())
    [scores] = [text for text in shown if "valence" in text]
    assert "flower.jpg (2)" in scores and "a hot drink (+" in scores
    assert choice.label == "flower.jpg (2)"


def test_without_the_text_network_the_scores_stay_and_the_waiting_ends(widget, monkeypatch):
    def offline(*arguments):
        raise al.ModelUnavailable("No connection.")

    _, _, typed, result = widget
    monkeypatch.setattr("affectlib.features.concepts._text_network", offline)
    typed.value = "a phrase that no cache holds"
    assert "flowers (+" in result.value and "No connection." in result.value
    assert "Waiting" not in result.value
