import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import affectlib as al
from affectlib.features.blocks import Block
from affectlib.features.covariates import FROM_PIXELS, PixelCovariates
from affectlib.pictures.borders import Frame
from affectlib.pictures.reading import PictureError


def table(paths, conditions):
    return pd.DataFrame({"condition": conditions, "list": 1}, [str(path) for path in paths])


def measured(paths, frame=None):
    return al.extract(list(paths), Block((PixelCovariates(frame),), FROM_PIXELS)).set_axis(
        FROM_PIXELS, axis=1
    )


@pytest.mark.parametrize(("fit", "side"), [("pad", 20), ("crop", 80)])
def test_a_square_stays_square(tmp_path, fit, side):
    picture = Image.new("RGB", (120, 240))
    picture.paste("red", (40, 100, 80, 140))
    picture.save(tmp_path / "tall.png")
    folder = al.export_stimuli(table([tmp_path / "tall.png"], "a"), tmp_path / "out", (240, 120), fit)
    copy = np.array(Image.open(folder / "pictures/001.png")).astype(int)
    is_red = copy[..., 0] - copy[..., 1] > 128
    assert copy.shape == (120, 240, 3)
    assert is_red.any(axis=0).sum() == is_red.any(axis=1).sum() == side
    assert copy[0, 0].tolist() == ([128] * 3 if fit == "pad" else [0] * 3)


def test_copies_are_upright_and_say_nothing_of_the_original(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    exif[0x013B] = "A Private Name"
    Image.new("RGB", (80, 40), "white").save(tmp_path / "turned.jpg", exif=exif)
    copy = (
        al.export_stimuli(table([tmp_path / "turned.jpg"], "a"), tmp_path / "out", (40, 80))
        / "pictures/001.png"
    )
    assert np.array(Image.open(copy)).min() == 255
    assert b"Private" not in copy.read_bytes()


@pytest.mark.parametrize("fit", ["pad", "crop"])
def test_the_copies_have_the_covariates_that_were_measured_for_them(tmp_path, fit):
    paths = pd.Index(al.sample_photos()[["cat", "rocket", "astronaut", "flower"]])
    chosen = table(paths, list("aabb")).join(measured(paths, Frame((200, 160), fit)))
    folder = al.export_stimuli(chosen, tmp_path, (200, 160), fit)
    copies = measured(al.find_pictures(folder / "pictures"))
    np.testing.assert_array_equal(copies, chosen[FROM_PIXELS])
    written = pd.read_csv(folder / "stimuli.csv")
    assert written.path.tolist() == paths.tolist()
    np.testing.assert_allclose(written[FROM_PIXELS], copies, atol=1e-6)


def test_bars_that_would_undo_the_matching_are_refused(tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(4)]
    for path, size, level in zip(
        paths, [(40, 30), (40, 30), (10, 30), (10, 30)], [10, 60, 10, 60], strict=True
    ):
        Image.new("L", size, level).save(path)
    chosen = table(paths, list("aabb"))
    chosen["covariates__luminance"] = measured(chosen.index).luminance
    with pytest.raises(ValueError, match=r"luminance.*measure_stimuli\(paths, \(40, 30\), 'pad'\)"):
        al.export_stimuli(chosen, tmp_path / "out", (40, 30))
    assert not (tmp_path / "out").exists()
    in_another_frame = table(paths, list("aabb")).join(measured(paths, Frame((30, 90), "pad")))
    with pytest.raises(ValueError, match="undoes the matching"):
        al.export_stimuli(in_another_frame, tmp_path / "out", (40, 30))


@pytest.mark.parametrize("name", ["complexity", "contrast", "luminance"])
def test_a_rating_with_a_covariates_name_is_neither_replaced_nor_checked(tmp_path, name):
    chosen = table(al.sample_photos()[:4], list("aabb")).assign(**{name: [0.1, 0.2, 0.9, 1]})
    folder = al.export_stimuli(chosen, tmp_path, (40, 30))
    assert pd.read_csv(folder / "stimuli.csv")[name].tolist() == [0.1, 0.2, 0.9, 1]


def test_bars_are_the_grey_share_of_the_frame():
    white = [Image.new("RGB", size, "white") for size in [(80, 60), (30, 60), (160, 60)]]
    assert al.measure_stimuli(white, (40, 30)).bars.tolist() == pytest.approx([0, 0.625, 0.5])
    assert al.measure_stimuli(white, (40, 30), "crop").bars.tolist() == [0, 0, 0]


def test_names_stay_text_in_every_file(tmp_path, draw):
    paths = draw(tmp_path, "one/=a.png", "two/=a.png", "ü.png")
    names = ["=1+1", "[print(1)]", '</script>"é']
    chosen = table(paths, names).assign(list=[1, 2, 2], values_from=["rated", "predicted", "rated"])
    folder = al.export_stimuli(chosen, tmp_path / "out", (32, 24))
    trials = pd.read_csv(folder / "conditions.csv")
    assert trials.columns.tolist() == ["picture", "condition", "list_number", "values_from"]
    assert trials.condition.tolist() == ["'=1+1", "'[print(1)]", names[2]]
    assert pd.read_csv(folder / "list_2.csv").equals(trials[1:].reset_index(drop=True))
    for original, copy in zip(paths, trials.picture, strict=True):
        np.testing.assert_array_equal(al.read_image(original), al.read_image(folder / copy))
    script = (folder / "conditions.js").read_text("ascii")
    assert "<" not in script
    records = json.loads(script.removeprefix("const stimuli = ").removesuffix(";\n"))
    assert records == trials.assign(condition=names).to_dict("records")


def test_nothing_is_overwritten_or_half_written(tmp_path, draw):
    paths = draw(tmp_path, "a.png", "b.png")
    for taken in (tmp_path, paths[0]):
        with pytest.raises(FileExistsError, match="new or empty"):
            al.export_stimuli(table(paths, "a"), taken, (32, 24))
    Path(paths[1]).write_bytes(b"")
    with pytest.raises(PictureError, match="b.png.*empty"):
        al.export_stimuli(table(paths, "a"), tmp_path / "out", (32, 24))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "b.png"]


@pytest.mark.parametrize(
    ("size", "fit"), [(800, "pad"), ((0, 600), "pad"), ((80.5, 60), "pad"), ((80, 60), "fill")]
)
def test_a_frame_that_cannot_be_is_refused(size, fit):
    with pytest.raises(ValueError, match="size is|fit is"):
        al.measure_stimuli([], size, fit)


def test_content_is_found_by_name_and_a_damaged_picture_is_not_passed(tmp_path):
    (tmp_path / "broken.jpg").touch()
    paths = [*al.sample_photos()[["cat", "flower"]], tmp_path / "broken.jpg"]
    errors = []
    found = al.find_content(paths, ["Snakes", "a cat", "flowers"], on_error=errors.append)
    assert found.to_numpy().tolist() == [[False, True, False], [False, False, True], [True, True, True]]
    assert len(errors) == 1
