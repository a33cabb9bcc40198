import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

import affectlib as al
from affectlib import PictureError

pillow_heif.register_heif_opener()  # to write test pictures
SCENE = np.kron(
    [[[200, 30, 30], [30, 200, 30], [30, 30, 200]], [[0, 0, 0], [128] * 3, [255] * 3]], np.ones((32, 32, 1))
).astype(np.uint8)


def patches(image):
    return image[16::32, 16::32].astype(int)


def saved(tmp_path, image, name="p.png", **options):
    image.save(tmp_path / name, **options)
    return al.read_image(tmp_path / name)


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp", "tiff", "bmp", "gif", "heif", "avif"])
def test_formats_read_alike_whatever_the_extension(tmp_path, kind):
    image = saved(tmp_path, Image.fromarray(SCENE), "p.JPG", format=kind)
    assert image.dtype == np.uint8
    np.testing.assert_allclose(patches(image), patches(SCENE), atol=8)


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp", "tiff", "heif"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, np.fliplr(SCENE)), (3, np.rot90(SCENE, 2)), (6, np.rot90(SCENE)), (8, np.rot90(SCENE, -1))],
)
def test_exif_rotation(tmp_path, kind, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image = saved(tmp_path, Image.fromarray(stored), format=kind, exif=exif.tobytes())
    np.testing.assert_allclose(patches(image), patches(SCENE), atol=8)


def test_transparency_lies_on_white(tmp_path):
    assert saved(tmp_path, Image.new("RGBA", (2, 2), (255, 0, 0, 128)))[0, 0].tolist() == [255, 127, 127]
    assert saved(tmp_path, Image.new("LA", (2, 2), (0, 0))).min() == 255
    palette = Image.fromarray(np.array([[0, 1]], np.uint8)).convert("P")
    palette.putpalette([0, 0, 0, 0, 0, 255])
    for name in ("p.png", "p.gif"):
        assert saved(tmp_path, palette, name, transparency=0).tolist() == [[[255, 255, 255], [0, 0, 255]]]


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (np.array([[0, 32896, 65535]], np.uint16), "p.png"),
        (np.array([[0, 32896, 65535]], ">u2"), "p.tif"),
        (np.array([[0, 32896, 65535]], np.int32), "p.tif"),
        (np.array([[0, 0.502, 1]], np.float32), "p.tif"),
    ],
)
def test_deep_grey_is_scaled(tmp_path, values, name):
    assert saved(tmp_path, Image.fromarray(values), name)[0, :, 0].tolist() == [0, 128, 255]


def test_cmyk(tmp_path):
    image = saved(tmp_path, Image.fromarray(SCENE).convert("CMYK"), "p.jpg")
    np.testing.assert_allclose(patches(image), patches(SCENE), atol=4)


def test_color_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    for mode in ("RGB", "RGBA", "P"):
        image = saved(
            tmp_path,
            Image.fromarray(SCENE).convert(mode, palette=Image.Palette.ADAPTIVE),
            icc_profile=swapped,
        )
        np.testing.assert_allclose(image, SCENE[..., ::-1], atol=2)
    assert (saved(tmp_path, Image.fromarray(SCENE), icc_profile=b"damaged") == SCENE).all()


def test_large_jpeg_is_decoded_small(tmp_path):
    Image.new("RGB", (4000, 3000)).save(tmp_path / "p.jpg")
    assert al.read_image(tmp_path / "p.jpg", min_side=336).shape == (375, 500, 3)


def test_bad_files_say_why(tmp_path):
    Image.fromarray(SCENE).save(tmp_path / "whole.jpg")
    whole = (tmp_path / "whole.jpg").read_bytes()
    for content, reason in [(b"", "empty"), (b"notes", "not a picture"), (whole[:-200], "truncated")]:
        (tmp_path / "bad.jpg").write_bytes(content)
        with pytest.raises(PictureError, match=f"bad.jpg: .*{reason}"):
            al.read_image(tmp_path / "bad.jpg")
    with pytest.raises(PictureError, match="No such file"):
        al.read_image(tmp_path / "absent.jpg")


@pytest.mark.parametrize("side", [25_000, 100_000])
def test_pixel_limit_is_checked_on_the_header(tmp_path, side):
    Image.new("L", (1, 1)).save(tmp_path / "p.png")
    png = (tmp_path / "p.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "p.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(PictureError, match="500 megapixels"):  # decoding would have said "truncated"
        al.read_image(tmp_path / "p.png")


def test_folders_are_searched_in_depth_past_stray_files(tmp_path, draw):
    draw(
        tmp_path,
        "10.JPG",
        "2.png",
        "deep/er/a.heic",
        "no_extension",
        "._x.jpg",
        ".hidden/b.jpg",
        "__MACOSX/c.jpg",
    )
    for stray in ("Thumbs.db", ".DS_Store", "notes.txt"):
        (tmp_path / stray).write_text("text")
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    found = [Path(path).relative_to(tmp_path).as_posix() for path in al.find_pictures(tmp_path)]
    assert found == ["2.png", "10.JPG", "deep/er/a.heic", "empty.jpg", "no_extension"]


@given(numbers=st.sets(st.integers(0, 10**6), max_size=8))
def test_numbered_files_are_found_in_the_order_of_their_numbers(tmp_path_factory, numbers):
    folder = tmp_path_factory.mktemp("numbered")
    for number in numbers:
        (folder / f"p{number}.jpg").touch()
    assert al.find_pictures(folder) == [str(folder / f"p{number}.jpg") for number in sorted(numbers)]


def test_the_samples_need_no_cache_that_can_be_written(cache):
    contents = [Path(path).read_bytes() for path in al.sample_photos()]
    shutil.rmtree(cache)
    cache.touch()  # a file in the folder's place stops an administrator too
    assert [Path(path).read_bytes() for path in al.sample_photos()] == contents
