import io
import os
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms

import affectlib as al
from affectlib import PictureError

CASES = Path(__file__).parent / "cases"
CAT = np.array(Image.open(CASES / "reference_color.png"))


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def read(content):
    return al.read_image(io.BytesIO(content))


def as_tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **options)
    return file.getvalue()


def distance(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize(
    "name",
    [p.name for p in sorted(CASES.glob("*_*_*")) if p.suffix != ".dng"]
    + ["color_float.tif", "grey_rotated.tif"],
)
def test_case_reads_as_its_reference(name):
    reference = al.read_image(CASES / f"reference_{name.split('_')[0]}.png")
    lossy = name.endswith((".jpg", ".webp"))
    assert distance(al.read_image(CASES / name), reference) < (3 if lossy else 0.5)


def test_raw_is_found_and_refused_under_any_name(tmp_path):
    raw = (CASES / "color_raw_with_thumbnail.dng").read_bytes()
    with tifffile.TiffWriter(tmp_path / "sensor.tif") as tiff:
        tiff.write(CAT[::4, ::4], subfiletype=1, subifds=1)
        tiff.write(CAT[..., 0], photometric="cfa")
    (tmp_path / "a.dng").write_bytes(raw)
    (tmp_path / "b.CR3").write_bytes(b"\0\0\0\x18ftypcrx " + bytes(99))
    (tmp_path / "canon.jpg").write_bytes(b"II*\0\x10\0\0\0CR\x02\0" + bytes(99))
    (tmp_path / "version.tif").write_bytes(as_tiff(CAT, extratags=[(50706, "B", 4, (1, 4, 0, 0))]))
    found = al.find_pictures(tmp_path)
    assert len(found) == 5
    for path in found:
        with pytest.raises(PictureError, match="camera RAW"):
            al.read_image(path)
    assert read(raw).shape == CAT.shape  # without its name it is a TIFF, whose thumbnail is passed over


@pytest.mark.parametrize(
    ("mode", "compression"),
    [(mode, "tiff_lzw") for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "LAB")]
    + [
        ("1", "group4"),
        ("1", "group3"),
        ("RGB", "packbits"),
        ("RGB", "jpeg"),
        ("YCbCr", "jpeg"),
        ("L", "jpeg"),
    ],
)
def test_tiff_agrees_with_libtiff(mode, compression):
    image = Image.fromarray(CAT).convert(mode)
    if mode in ("LA", "RGBA"):
        image.putalpha(Image.fromarray(CAT[..., 0]))
    content = encoded(image, "tiff", compression=compression)
    by_libtiff = Image.open(io.BytesIO(content))
    if mode in ("LA", "RGBA"):
        by_libtiff = Image.alpha_composite(Image.new("RGBA", image.size, "white"), by_libtiff.convert("RGBA"))
    np.testing.assert_allclose(read(content), by_libtiff.convert("RGB"), atol=1)


def sixteen_bits(values, kind, **options):
    values = np.ascontiguousarray(values, np.uint16)
    return imagecodecs.png_encode(values) if kind == "png" else as_tiff(values, **options)


@pytest.mark.parametrize("kind", ["tiff", "png"])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("channels", ["grey", "color", "color and alpha"])
def test_fewer_bits_stored_in_sixteen_are_scaled(kind, bits, channels):
    picture = CAT[..., 0] if channels == "grey" else CAT
    values = np.round(picture / 255 * (2**bits - 1))
    if channels == "color and alpha":
        values = np.dstack([values, np.full(CAT.shape[:2], 65535)])
    seen = read(sixteen_bits(values, kind))
    np.testing.assert_allclose(seen, Image.fromarray(picture).convert("RGB"), atol=1)


@pytest.mark.parametrize("kind", ["tiff", "png"])
def test_a_dark_picture_of_sixteen_bits_stays_dark(kind):
    for dark in (CAT // 20, CAT[..., 0] // 20):
        assert read(sixteen_bits(257 * dark.astype(int), kind)).max() == dark.max()
    dim = 30 * CAT.astype(int)
    np.testing.assert_allclose(read(sixteen_bits(dim, kind)), dim / 257, atol=1)


def test_a_tiff_that_says_what_its_values_mean_is_believed():
    values = 16 * CAT.astype(int)
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert read(sixteen_bits(values, "tiff", iccprofile=srgb)).max() < 16
    for white in (16383, 65535):
        content = sixteen_bits(values, "tiff", extratags=[("MaxSampleValue", "H", 1, white)])
        np.testing.assert_allclose(read(content), values * 255 / white, atol=1)


def test_tiff_layouts():
    np.testing.assert_array_equal(read(as_tiff(CAT, tile=(16, 16), compression="zstd", bigtiff=True)), CAT)
    np.testing.assert_array_equal(read(as_tiff(np.stack([CAT, 255 - CAT]))), CAT)
    np.testing.assert_array_equal(read(as_tiff(CAT.astype(float), photometric="rgb")), CAT)
    half_red = np.full((2, 2, 4), (128, 0, 0, 128), np.uint8)
    assert read(as_tiff(half_red, extrasamples=["assocalpha"]))[0, 0].tolist() == [255, 127, 127]
    assert read(as_tiff(half_red, extrasamples=["unspecified"]))[0, 0].tolist() == [128, 0, 0]


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_jpeg_may_lack_its_end_marker_but_no_pixel(options):
    whole = encoded(Image.fromarray(CAT[:32, :48]), "jpeg", **options)
    np.testing.assert_array_equal(read(whole[:-2]), read(whole))
    for length in range(3, len(whole) - 4):
        with pytest.raises(PictureError, match="truncated"):
            read(whole[:length])


@pytest.mark.parametrize("kind", ["png", "webp", "tiff", "bmp", "gif", "avif", "jpeg2000"])
def test_truncated_files_are_refused(kind):
    whole = encoded(Image.fromarray(CAT), kind)
    with pytest.raises(PictureError, match="truncated"):
        read(whole[: len(whole) * 9 // 10])


def test_broken_metadata_costs_neither_the_picture_nor_its_rotation():
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = Image.fromarray(np.rot90(CAT))
    png = encoded(stored, "png", exif=exif)
    bad_checksum = b"\0\0\0\3tEXta\0b\0\0\0\0"
    np.testing.assert_array_equal(read(png[:33] + bad_checksum + png[33:]), CAT)
    np.testing.assert_array_equal(read(png[:-12]), CAT)
    jpeg = encoded(stored, "jpeg", exif=exif)
    for segment in (b"\xff\xe0\0\x07JFIF\0", b"\xff\xee\0\x07Adobe", b"\xff\xe2\0\x0eICC_PROFILE\0"):
        np.testing.assert_array_equal(read(jpeg[:2] + segment + jpeg[2:]), read(jpeg))


@pytest.mark.parametrize(
    ("primaries", "transfer", "stored", "seen"),
    [
        (1, 13, (200, 100, 50), (200, 100, 50)),
        (12, 13, (200, 100, 50), (215, 93, 31)),  # by the matrix from Display P3 to sRGB
        (1, 8, (55, 55, 55), (128, 128, 128)),
        (9, 16, (130, 130, 130), (188, 188, 188)),  # 101 cd/m², half of white
        (9, 18, (128, 128, 128), (153, 153, 153)),  # 0.084 of the peak, 0.317 of white
    ],
)
def test_heic_color_information(primaries, transfer, stored, seen):
    file = io.BytesIO()
    heif = pillow_heif.from_pillow(Image.new("RGB", (64, 64), stored))
    heif.save(file, quality=-1, chroma=444, color_primaries=primaries, transfer_characteristics=transfer)
    np.testing.assert_allclose(read(file.getvalue())[32, 32], seen, atol=2)


def test_avif_color_information():
    content = encoded(Image.new("RGB", (64, 64), (200, 100, 50)), "avif", quality=100)
    np.testing.assert_allclose(read(content)[32, 32], (200, 100, 50), atol=2)
    display_p3 = content.replace(b"colrnclx\0\x01", b"colrnclx\0\x0c")
    np.testing.assert_allclose(read(display_p3)[32, 32], (215, 93, 31), atol=3)


@pytest.mark.parametrize(
    ("start", "reason"),
    [
        (b"", "not a picture"),
        (b"\xff\xd8\xff", "3,000 MB, and its header shows no picture"),
        (encoded(Image.fromarray(CAT), "jpeg"), "3,000 MB, far more than a picture of 96 by 64"),
    ],
    ids=["zeros", "signature", "small picture"],
)
def test_huge_file_is_refused_unread(tmp_path, start, reason):
    (tmp_path / "huge.jpg").write_bytes(start)
    os.truncate(tmp_path / "huge.jpg", 3 * 10**9)
    with pytest.raises(PictureError, match=reason):
        al.read_image(tmp_path / "huge.jpg")


@pytest.mark.parametrize("kind", ["tiff", "png", "bmp", "jpeg"])
def test_large_file_is_read_if_its_picture_is_large(tmp_path, kind):
    Image.fromarray(CAT).resize((600, 400)).save(tmp_path / "p", kind)
    os.truncate(tmp_path / "p", 260 * 10**6)  # beyond what any picture may take, and within what this one may
    assert al.read_image(tmp_path / "p").shape == (400, 600, 3)


def test_what_is_no_file_is_found_and_says_what_it_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("link.jpg").symlink_to("gone.jpg")
    os.mkfifo("pipe.jpg")
    assert al.find_pictures(".") == ["./link.jpg", "./pipe.jpg"]
    reasons = {"link.jpg": "link to .*gone.jpg", "pipe.jpg": "a pipe", "absent.jpg": f"in {tmp_path}"}
    for name, reason in reasons.items():
        with pytest.raises(PictureError, match=reason):
            al.read_image(name)


@pytest.mark.filterwarnings("error")
def test_pillows_limit_does_not_apply(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    for kind in ("jpeg", "png", "tiff"):
        assert read(encoded(Image.fromarray(CAT), kind)).shape == CAT.shape
        assert Image.MAX_IMAGE_PIXELS == 10


def test_tiff_has_the_pixel_limit_too(tmp_path):
    tifffile.imwrite(tmp_path / "p.tif", shape=(25_000, 25_000), dtype=np.uint8)  # a header, and a hole
    with pytest.raises(PictureError, match="500 megapixels"):
        al.read_image(tmp_path / "p.tif")
    with open(tmp_path / "p.tif", "rb") as file, pytest.raises(PictureError, match="500 megapixels"):
        read(file.read(9999))


def test_an_image_in_memory_is_turned_once_and_left_as_it_is():
    exif = Image.Exif()
    exif[0x0112] = 6
    image = Image.open(io.BytesIO(encoded(Image.fromarray(np.rot90(CAT)), "png", exif=exif)))
    rows = al.extract([image, image, CAT, np.rot90(CAT)], "composition").to_numpy()
    assert (rows == rows[2]).all(axis=1).tolist() == [True, True, True, False]
    assert image.getexif()[0x0112] == 6


def test_a_repaired_png_keeps_its_profile():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    png = encoded(Image.fromarray(CAT), "png", icc_profile=swapped)
    bad_checksum = b"\0\0\0\3tEXta\0b\0\0\0\0"
    np.testing.assert_allclose(read(png[:33] + bad_checksum + png[33:]), CAT[..., ::-1], atol=2)


def test_pillows_settings_are_left_alone():
    program = f"""
from PIL import Image, ImageFile, PngImagePlugin
Image.init()
def settings():
    return Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, PngImagePlugin.MAX_TEXT_CHUNK, list(Image.OPEN)
before = settings()
import affectlib
affectlib.read_image({str(CASES / "color_large_metadata.png")!r})
assert settings() == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)
