import dataclasses
import datetime
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image, ImageDraw

import affectlib as al
from affectlib.emotions import EMOTIONS
from affectlib.scoring import storage

DATA = Path(__file__).parent.parent / "data"


@pytest.fixture(scope="module")
def study():
    return al.load_dataset("simulated")


def test_shipped_model_on_the_samples():
    scores = al.score(al.sample_photos()).set_axis(al.sample_photos().index)
    assert scores.columns[:10].tolist() == ["valence", "arousal", *EMOTIONS] and scores.columns[-1] == "error"
    np.testing.assert_allclose(scores[list(EMOTIONS)].sum(axis=1), 1)
    assert scores.eval(
        "1 <= valence_low < valence < valence_high <= 7 and 1 <= arousal_low < arousal_high"
    ).all()
    assert scores.arousal.idxmin() == "bricks" and scores.valence["flower"] > 5
    assert "a launch into the sky" in scores.arousal_reasons["rocket"]
    assert not scores.unfamiliar[["flower", "temple", "cat", "coffee"]].any()


def test_scores_hardly_depend_on_the_arithmetic():
    fast, exact = (al.score(al.sample_photos(), precision=p).iloc[:, :10] for p in ("auto", "float32"))
    assert (fast - exact).abs().to_numpy().max() < 0.2


def test_screenshot_scan_and_blank_are_flagged(tmp_path):
    screen = Image.new("RGB", (640, 400), "white")
    pen = ImageDraw.Draw(screen)
    pen.rectangle((0, 0, 640, 28), "#dddddd")
    pen.rectangle((0, 28, 130, 400), "#24303c")
    pen.text((8, 6), "File   Edit   View   Help", "black", font_size=14)
    pen.multiline_text(
        (150, 40),
        "\n".join(f"Inbox ({n})   Re: meeting notes   10:{n}" for n in range(20, 38)),
        "black",
        font_size=14,
    )
    pictures = [
        screen,
        Image.fromarray(skimage.data.page()),
        *(Image.new("RGB", (300, 200), c) for c in ("white", "black", "grey", "red")),
    ]
    for number, picture in enumerate(pictures):
        picture.save(tmp_path / f"{number}.png")
    assert al.score(tmp_path).unfamiliar.tolist() == [True] * 6


@pytest.mark.parametrize("without", ["emotions", "ratings"])
def test_saved_model_reloads_to_the_same_scores(study, tmp_path, without):
    scorer = al.Scorer.fit(dataclasses.replace(study, **{without: None}), ["a puppy", "=stars"])
    scorer.save(tmp_path / "model.npz")
    pd.testing.assert_frame_equal(
        al.score(study.paths[:9], tmp_path / "model.npz"), scorer.score(study.paths[:9])
    )


def test_format_1_still_opens():
    """The fixture was fitted on 30 simulated pictures. Its scores are for seeded features, on any machine."""
    scorer = al.Scorer.load(DATA / "format_1.npz")
    kernel = scorer.emotions.kernel_
    X = pd.DataFrame(kernel.landmarks_[:3] * 0.9, columns=scorer.emotions.feature_names_in_)
    expected = pd.DataFrame(json.loads((DATA / "format_1.json").read_text()))
    pd.testing.assert_frame_equal(scorer.predict(X), expected, check_dtype=False, atol=1e-4)
    assert al.extract(al.sample_photos()[:1], scorer.blocks).columns.equals(X.columns)


def test_other_files_are_refused_and_never_run(tmp_path, monkeypatch):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "pickle").write_bytes(pickle.dumps(Trap()))
    np.savez(tmp_path / "objects.npz", description=np.array([Trap()]))
    (tmp_path / "cut").write_bytes((DATA / "format_1.npz").read_bytes()[:5000])
    for name in ("pickle", "objects.npz", "cut"):
        with pytest.raises(ValueError, match="not an affectlib model"):
            al.Scorer.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()
    with monkeypatch.context() as future:
        future.setattr(storage, "VERSION", 99)
        storage.write({}, tmp_path / "new")
    with pytest.raises(ValueError, match="newer affectlib"):
        al.Scorer.load(tmp_path / "new")


def test_too_few_pictures(study):
    with pytest.raises(ValueError, match="Too few pictures.* 29"):
        al.Scorer.fit(dataclasses.replace(study, groups=study.groups % 29))


def test_picking_stimuli():
    scores = pd.DataFrame(
        {"valence": [6, 6.1, 5.5, 6, 2], "unfamiliar": [False, False, False, True, False]}, list("abcde")
    )
    assert al.pick_stimuli(scores, valence=(5, 7)).index.tolist() == ["a", "b", "c"]
    assert al.pick_stimuli(
        scores, groups=pd.Series([0, 0, 1, 2, 3], scores.index), valence=(5, 7)
    ).index.tolist() == ["a", "c"]


def test_widget_takes_uploads_and_keeps_text_as_text():
    (choice, upload), typed, (_, result) = (
        getattr(c, "children", c) for c in al.explorer(al.sample_photos()).children
    )
    typed.value = "<b>bold</b>, a hot drink"
    assert "&lt;b&gt;bold" in result.value and "a hot drink: absent" in result.value
    content = memoryview(Path(al.sample_photos()["coffee"]).read_bytes())
    details = {"type": "image/png", "size": 0, "last_modified": datetime.datetime.now(datetime.UTC)}
    upload.value = ({"name": "../cup.png", "content": content} | details,)
    assert choice.label == "../cup.png" and "a hot drink: 0." in result.value
    upload.value = ({"name": "empty.png", "content": memoryview(b"")} | details,)
    assert result.value == "the file is empty"
