import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

import affectlib as al
from affectlib.pictures.borders import without_borders

PHOTOS = {name: Image.fromarray(al.read_image(path)) for name, path in al.sample_photos().items()}
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.tuples(*[st.integers(0, 70)] * 4), st.tuples(*[st.integers(0, 255)] * 3))
def test_any_border_of_any_color_comes_off_exactly(widths, color):
    assert without_borders(ImageOps.expand(NOISE, widths, color)) == NOISE


def test_a_frame_around_a_mat():
    assert without_borders(ImageOps.expand(ImageOps.expand(NOISE, 20, "white"), 3, "brown")) == NOISE


@pytest.mark.parametrize("color", ["black", "white", "grey", "red"])
@pytest.mark.parametrize("name", ["cat", "temple", "coffee"])
def test_borders_in_a_jpeg(name, color):
    file = io.BytesIO()
    ImageOps.expand(PHOTOS[name], (45, 83, 45, 83), color).save(file, "jpeg", quality=80)
    assert without_borders(Image.open(file)).size == pytest.approx(PHOTOS[name].size, abs=8)


def test_a_side_as_dark_as_its_border_takes_the_width_of_the_opposite_one():
    picture = NOISE.copy()
    ImageDraw.Draw(picture).polygon([(0, 0), (79, 0), (79, 5), (0, 35)], "black")
    assert without_borders(ImageOps.expand(picture, (0, 30, 0, 30), "black")) == picture


def test_backdrops_and_blanks_are_left_whole():
    moon = Image.new("RGB", (200, 200))
    ImageDraw.Draw(moon).ellipse((60, 60, 140, 140), "white")
    halves = Image.new("RGB", (200, 200), "blue")
    halves.paste("yellow", (0, 100, 200, 200))
    small = [Image.new("RGB", size, "red") for size in ((1, 1), (300, 2), (50, 50))]
    for picture in [moon, halves, *small, PHOTOS["cat"], PHOTOS["flower"], PHOTOS["temple"]]:
        assert without_borders(picture).size == picture.size


def test_a_border_does_not_move_the_scores():
    cat = PHOTOS["cat"]
    scores = al.score([cat, ImageOps.expand(cat, 90, "black"), ImageOps.expand(cat, (0, 75), "white")])
    np.testing.assert_allclose(scores.valence, scores.valence.iloc[0], atol=1e-4)


@pytest.mark.filterwarnings("error::PIL.Image.DecompressionBombWarning")
def test_a_bordered_picture_beyond_pillows_limit_is_scored(tmp_path, cache, monkeypatch):
    """With its limit lowered, Pillow refuses to crop this one as it does one of 185 megapixels."""
    ImageOps.expand(PHOTOS["cat"], 40, "black").save(tmp_path / "large.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 50)
    scores = al.score([tmp_path / "large.png", al.sample_photos()["cat"]])
    assert scores.valence.iloc[0] == pytest.approx(scores.valence.iloc[1], abs=1e-4)
