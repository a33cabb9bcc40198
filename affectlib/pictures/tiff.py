"""TIFF, read by tifffile: any depth, layout and compression. What is not read raises `NotImplementedError`."""

from typing import IO, Any

import numpy as np
import tifffile
from PIL import ExifTags, Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from .color import eight_bits, white_level
from .finding import RAW_REASON

MODES = {
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.PALETTE: "RGB",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "YCbCr",
    PHOTOMETRIC.CIELAB: "LAB",
}
SENSOR_DATA = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
JPEG_COMPRESSIONS = (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)


def _main_page(tiff: tifffile.TiffFile) -> Any:
    """The first page that is not a thumbnail. Most camera RAW is a TIFF that starts with one."""
    first = tiff.pages.first
    pages: list[Any] = [first, *(first.pages or ())]
    if first.is_reduced:
        pages += tiff.pages[1:]
    if "DNGVersion" in first.tags or any(page.photometric in SENSOR_DATA for page in pages):
        raise NotImplementedError(RAW_REASON)
    for page in pages:
        if not page.is_reduced:
            return page
    if "Make" in first.tags:  # a camera's thumbnail, with the sensor's data in a private tag
        raise NotImplementedError(RAW_REASON)
    return first


def tiff_size(file: IO[bytes]) -> tuple[int, int]:
    with tifffile.TiffFile(file) as tiff:
        page = _main_page(tiff)
        return page.imagewidth, page.imagelength


def _scaled(values: np.ndarray, page: Any) -> np.ndarray:
    """As 8 bits."""
    bits = np.max(page.bitspersample)
    declared = np.max(page.tags.valueof("MaxSampleValue", 0))
    if bits == 8 and values.dtype == np.uint8:
        return values
    if declared in (255, 1023, 4095, 16383, 65535) and values.max() <= declared:
        white = declared
    else:
        white = 2**bits - 1 if bits < 16 else white_level(values, page.iccprofile)
    if white == 65535 and values.dtype == np.uint16 and page.samplesperpixel > 1:
        return (values >> 8).astype(np.uint8)  # as Pillow reads 16-bit color in the other formats
    return eight_bits(values, white)


def _palette_colors(indices: np.ndarray, palette: np.ndarray) -> np.ndarray:
    if palette.max() > 255:
        palette = palette >> 8
    return palette.T.astype(np.uint8)[indices.astype(np.uint16)]


def _image(page: Any) -> Image.Image:
    mode = MODES[page.photometric]
    if mode == "YCbCr" and page.compression in JPEG_COMPRESSIONS:
        mode = "RGB"  # the JPEG decoder has converted it
    planes = page.asarray(squeeze=False, maxworkers=1)  # (planes, depth, height, width, samples)
    stored = np.concatenate(planes[:, 0], axis=-1)
    colors = _scaled(stored[..., : Image.getmodebands(mode)], page)
    if page.photometric == PHOTOMETRIC.PALETTE:
        colors = _palette_colors(stored[..., 0], page.colormap)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        colors = 255 - colors

    extra = page.extrasamples[0] if page.extrasamples else None
    if mode == "RGB" and stored.shape[-1] == 4 and extra is None:
        extra = EXTRASAMPLE.UNASSALPHA
    if extra in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA) and mode in ("L", "RGB"):
        alpha = _scaled(stored[..., -max(1, len(page.extrasamples))], page)
        colors = np.dstack([colors, alpha])
        mode += "a" if extra == EXTRASAMPLE.ASSOCALPHA else "A"
    image = Image.frombytes(mode, (page.imagewidth, page.imagelength), colors.tobytes())
    return image.convert(mode.upper()) if mode.endswith("a") else image


def decode_tiff(file: IO[bytes]) -> Image.Image:
    """The picture as stored, with its orientation and color profile attached."""
    with tifffile.TiffFile(file) as tiff:
        page = _main_page(tiff)
        if page.photometric not in MODES or page.nbytes > 64 * page.imagewidth * page.imagelength:
            raise NotImplementedError("a TIFF of measurements, or in a color space that cannot be read")
        if np.add(page.dataoffsets, page.databytecounts).max() > tiff.filehandle.size:
            raise EOFError("the file ends before the picture does")
        image = _image(page)
        image.info["icc_profile"] = page.iccprofile
        image.getexif()[ExifTags.Base.Orientation] = page.tags.valueof("Orientation", 1)
    return image
