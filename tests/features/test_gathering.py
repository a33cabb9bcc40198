import numpy as np
import pandas as pd
import pytest
from PIL import Image

import affectlib as al

BLOCKS = ["hsv_moments", "composition"]


@pytest.fixture
def rgb():
    return al.read_image(al.sample_photos()["cat"])[::4, ::4]


def values(pictures):
    return al.extract(pictures, BLOCKS).to_numpy().tolist()


def test_every_form_gives_the_row_of_the_file(rgb, tmp_path, cache):
    Image.fromarray(rgb).save(tmp_path / "cat.png")
    opaque = np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])
    forms = [
        rgb,
        rgb / 255,
        rgb.astype(int),
        rgb.astype(np.uint16) * 257,
        opaque,
        Image.open(tmp_path / "cat.png"),
    ]
    [expected] = values(tmp_path / "cat.png")
    for form in forms:
        assert values(form) == [expected]
    assert values(forms) == [expected] * len(forms)
    assert values(np.stack([rgb, rgb])) == [expected] * 2


def test_grey_arrays(rgb):
    grey = rgb[:, :, 0]
    assert values([grey, grey[:, :, None]]) == values(np.dstack([grey] * 3)) * 2


def test_an_image_is_turned_as_its_file_is_and_left_unchanged(rgb, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(rgb).rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    image = Image.open(tmp_path / "turned.png")
    assert values(image) == values(rgb)
    assert image.size == rgb.shape[:2]


def test_the_same_bytes_in_another_shape_are_another_picture(rgb, cache):
    assert values(rgb) != values(rgb.reshape(rgb.shape[1], rgb.shape[0], 3))


def test_labels(rgb):
    path = al.sample_photos()["cat"]
    assert al.extract([rgb, path, rgb], BLOCKS).index.tolist() == ["picture 0", path, "picture 2"]
    assert al.extract(np.array([path]), BLOCKS).index.tolist() == [path]


@pytest.mark.parametrize(
    ("pictures", "message"),
    [
        (pd.DataFrame({"path": ["a.jpg"]}), "not a DataFrame"),
        (np.zeros((3, 20, 20), np.uint8), r"shape \(3, 20, 20\)"),
        (np.zeros((0, 5), np.uint8), "not a picture"),
        (["a.jpg", float("nan")], "number 1 is of type float"),
        (None, "NoneType"),
    ],
)
@pytest.mark.parametrize("function", [al.extract, al.score])
def test_what_is_no_picture(function, pictures, message):
    with pytest.raises(ValueError, match=message):
        function(pictures)


@pytest.mark.parametrize("value", [200.0, -0.5, np.nan, 300])
def test_values_out_of_range_are_not_guessed(value):
    with pytest.raises(al.PictureError, match="picture 0: its values run from"):
        values(np.full((9, 9, 3), value))
