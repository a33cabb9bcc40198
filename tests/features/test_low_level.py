import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy import stats
from skimage import color as skcolor
from skimage import feature

import affectlib as al
from affectlib.features import low_level
from affectlib.features.low_level import color, composition, lines, texture
from affectlib.features.low_level.picture import Picture


def painted(*colors):
    return Picture(np.array([colors], np.uint8).repeat(256 // len(colors), 1).repeat(256, 0))


def grey(values):
    return Picture(np.dstack([values] * 3).astype(np.uint8))


def stripes(angle):
    y, x = np.indices((200, 256))
    return grey(
        128 + 120 * np.tanh(4 * np.sin((x * np.sin(np.radians(angle)) + y * np.cos(np.radians(angle))) / 5))
    )


def drawn(*segments):
    canvas = np.full((256, 256), 255, np.uint8)
    for start, end in segments:
        cv2.line(canvas, start, end, 0, 3, cv2.LINE_AA)
    return grey(canvas)


@pytest.fixture(scope="module")
def photo():
    return Picture(al.read_image(al.sample_photos()["coffee"]))


def test_cooccurrence_matches_skimage(photo):
    # scikit-image counts its angles clockwise
    matrix = feature.graycomatrix(
        photo.grey >> 3, [1], np.radians([0, 135, 90, 45]), 32, symmetric=True, normed=True
    )
    expected = np.concatenate([feature.graycoprops(matrix, name)[0] for name in texture.PROPERTIES])
    np.testing.assert_allclose(texture.cooccurrence(photo), expected, rtol=1e-9)


def test_lbp_matches_skimage(photo):
    codes = feature.local_binary_pattern(photo.grey, 8, 1, "uniform")[1:-1, 1:-1].astype(int)
    np.testing.assert_allclose(texture.lbp(photo)[:10], np.bincount(codes.ravel()) / codes.size, atol=2e-3)


def test_moments_match_skimage(photo):
    hue, saturation, value = skcolor.rgb2hsv(photo.rgb).reshape(-1, 3).T
    mean = np.mean(saturation * value * np.exp(2j * np.pi * hue))
    expected = [mean.real, mean.imag, np.mean(saturation * value) - abs(mean)]
    expected += [m for c in (saturation, value) for m in (c.mean(), c.std(), np.cbrt(stats.moment(c, 3)))]
    np.testing.assert_allclose(color.hsv_moments(photo), expected, atol=2e-3)


def test_hue_wraps_at_red():
    reds = painted((255, 20, 0), (255, 0, 20))
    assert color.hsv_histogram(reds)[color.HISTOGRAM.index("light vivid red")] == 1
    np.testing.assert_allclose(color.hsv_moments(reds)[:3], [1, 0, 0], atol=0.01)
    assert len(color.dominant_hues(reds)) == 1


def test_correlogram_by_hand():
    values = dict(zip(color.CORRELOGRAM, color.correlogram(painted((255, 0, 0), (0, 0, 255))), strict=True))
    same = 2 * (256 * 125 + 253 * 128)  # ordered pairs 3 apart within the red half, across and down
    assert values["red at 3 px"] == pytest.approx(same / (same + 256 * 3))
    assert values["green at 3 px"] == 0


@pytest.mark.parametrize(
    ("rgb", "name"),
    [
        ((255, 255, 255), "6000 to 7500 K"),
        ((255, 161, 72), "2000 to 3000 K"),
        ((140, 170, 255), "over 10000 K"),
        ((5, 5, 5), "too dark to tell"),
    ],
)
def test_color_temperature(rgb, name):
    assert color.color_temperature(painted(rgb))[color.TEMPERATURE.index(name)] == 1


def test_harmony_on_the_painters_wheel():
    red, orange, yellow, green, blue, violet = (
        (255, 0, 0),
        (255, 128, 0),
        (255, 255, 0),
        (0, 255, 0),
        (0, 0, 255),
        (170, 0, 255),
    )
    for regular in [(red, green), (yellow, violet), (blue, orange), (red, yellow, blue)]:
        assert color.harmony(painted(*regular)) > 0.97
    assert color.harmony(painted(red, orange)) < 0.1
    assert color.harmony(painted(red)) == color.harmony(painted((40,) * 3, (200,) * 3)) == 0


@pytest.mark.parametrize("angle", [*range(0, 180, 15), 1, 179])
def test_stripes_at_each_angle(angle):
    picture = stripes(angle)
    assert lines.line_orientations(picture)[round(angle / 15) % 12] > 0.9
    assert texture.tamura(picture)[2] > 0.95
    assert lines.edge_grid(picture).reshape(64, 8).sum(0).argmax() == round(angle / 22.5) % 8
    if angle % 90 not in (15, 75):  # those lie on the border between upright and oblique
        assert lines.dynamism(picture) == (angle % 90 in (30, 45, 60))


def test_short_line_beside_a_long_one():
    picture = drawn(((5, 40), (250, 40)), ((100, 200), (128, 172)))
    found = lines.line_orientations(picture)
    assert found[3] == pytest.approx(40 / 285, abs=0.04) and found[0] + found[3] == pytest.approx(1)
    assert lines.dynamism(picture) == 0.5


def test_angles_are_those_of_the_picture_as_seen():
    wide = np.full((300, 1200, 3), 255, np.uint8)
    cv2.line(wide, (400, 290), (680, 10), (0, 0, 0), 12)
    assert lines.line_orientations(Picture(wide)).argmax() == 3


def test_checkerboards():
    fine, coarse = (
        texture.tamura(grey((np.indices((256, 256)) // size).sum(0) % 2 * 255)) for size in (4, 32)
    )
    assert coarse[0] > 2 * fine[0]
    assert fine[1] == pytest.approx(
        127.5
    )  # two equal spikes have a kurtosis of 1, which leaves the deviation


@pytest.mark.parametrize("level", [0, 77, 255])
def test_flat_picture(level):
    flat = painted((level,) * 3)
    assert texture.cooccurrence(flat)[::4].tolist() == [0, 0, 1, 1, 1, 0]
    assert texture.lbp(flat)[[8, 18]].tolist() == [1, 1]
    assert (
        lines.dynamism(flat) == 0 and not lines.edge_grid(flat).any() and not texture.tamura(flat)[1:].any()
    )


def test_saliency_finds_the_lone_object():
    canvas = np.full((256, 256), 200, np.uint8)
    picture = grey(cv2.circle(canvas, (171, 85), 10, 0, -1))
    found = dict(zip(composition.COMPOSITION, composition.composition(picture), strict=True))
    assert found["weight to the right"] == pytest.approx(1 / 6, abs=0.03)
    assert found["weight to the bottom"] == pytest.approx(-1 / 6, abs=0.03)
    assert found["on the thirds"] > 3 * found["in the center"]
    assert found["on the rising diagonal"] > 3 * found["on the falling diagonal"]


@given(
    st.sampled_from([(1, 1), (2, 3), (4000, 10), (10, 4000), (31, 17)]).flatmap(
        lambda s: arrays(np.uint8, (*s, 3))
    )
)
def test_every_value_is_finite(image):
    assert np.isfinite(low_level.describe(image)).all()


def test_blocks_have_their_sizes_and_names():
    X = al.extract(al.sample_photos()[:1], ["low_level", *low_level.SOURCES])
    assert X.columns.is_unique and len(low_level.SOURCES) == 10
    groups = al.select(X, "low_level").columns.str.extract("__(.*?):")[0].value_counts(sort=False).to_dict()
    assert groups == {"texture": 24, "composition": 8, "saliency": 4, "color": 80, "edges": 512}


def test_size_hardly_matters(tmp_path, cache):
    for name, path in al.sample_photos().items():
        large = Image.open(path).convert("RGB").resize((4000, 3000), Image.Resampling.BICUBIC)
        large.save(tmp_path / f"large_{name}.jpg", quality=95)
        large.resize((500, 375), Image.Resampling.LANCZOS).save(tmp_path / f"small_{name}.png")
    X = al.extract(sorted(tmp_path.glob("*.*")), ["low_level", *low_level.SOURCES])
    for block in ["low_level", *low_level.SOURCES]:
        large, small = np.split(al.select(X, block).to_numpy(), 2)
        between_scenes = np.linalg.norm(large[:, None] - small, axis=2).mean()
        limit = 0.4 if block in ("line_orientations", "dynamism") else 0.12  # a few lines come and go
        assert np.linalg.norm(large - small, axis=1).mean() < limit * between_scenes, block
