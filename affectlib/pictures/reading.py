"""Reading a picture as a person sees it, or saying why that cannot be done."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
from PIL import Image

from ..files import PathLike
from . import nclx
from .formats import (
    DECODERS,
    RAW_EXTENSIONS,
    RAW_REASON,
    SIGNATURE_BYTES,
    PictureError,
    Refusal,
    check_pixels,
    format_of,
)
from .repair import REPAIRS
from .srgb import as_seen

# A file may take this many bytes, for metadata and further frames, and this many more for each pixel.
SPARE_BYTES = 256 * 10**6
BYTES_PER_PIXEL = 32
HEADER_BYTES = 2**21  # searched for the picture's size, in a file that is larger than SPARE_BYTES


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn whatever goes wrong into a `PictureError`."""
    try:
        yield
    except Refusal as refusal:
        raise PictureError(name, str(refusal)) from None
    except MemoryError:
        raise PictureError(name, "too large for this machine's memory") from None
    except Image.DecompressionBombError:  # the WebP and GIF decoders apply it themselves
        raise PictureError(name, "larger than Pillow's limit for this format") from None
    except Exception as error:  # each decoder fails in its own way
        reason = getattr(error, "strerror", None) or f"damaged or truncated ({str(error).strip()})"
        raise PictureError(name, reason) from None


def _readable_format(content: bytes, name: str = "") -> str:
    kind = format_of(content)
    named_raw = os.path.splitext(name)[1].lower() in RAW_EXTENSIONS
    if not content:
        raise Refusal("the file is empty")
    if kind == "RAW" or (named_raw and kind in ("TIFF", None)):
        raise Refusal(RAW_REASON)
    if kind is None:
        raise Refusal("not a picture, or in a format that cannot be read")
    return kind


def _regular_file_size(path: str) -> int:
    """Asked before the file is opened, because opening a pipe waits for a writer."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        if os.path.islink(path):
            raise Refusal(f"a link to {os.path.realpath(path)}, which is not there") from None
        raise Refusal(f"No such file in {os.path.dirname(os.path.abspath(path))}") from None
    if stat.S_ISDIR(status.st_mode):
        raise Refusal("a folder, not a file")
    if not stat.S_ISREG(status.st_mode):
        raise Refusal("a pipe or device, not a file")
    return status.st_size


def _check_large_file(file: IO[bytes], kind: str, size: int) -> None:
    """A large file is read only if its header declares a picture that needs the room."""
    too_large = f"the file takes {size / 10**6:,.0f} MB"
    file.seek(0)
    try:
        if kind == "TIFF":
            from .tiff import tiff_size

            width, height = tiff_size(file)
        else:
            width, height = DECODERS[kind](io.BytesIO(file.read(HEADER_BYTES))).size
    except (OSError, SyntaxError, ValueError):
        raise Refusal(f"{too_large}, and its header shows no picture") from None
    check_pixels(width, height)
    if size > SPARE_BYTES + BYTES_PER_PIXEL * width * height:
        raise Refusal(f"{too_large}, far more than a picture of {width} by {height} needs")


def picture_bytes(path: PathLike) -> bytes:
    """A picture file's content. Raises `PictureError` at once for what cannot be one, however large."""
    name = os.fspath(path)
    with _explained(name):
        size = _regular_file_size(name)
        with open(name, "rb", buffering=0) as file:
            kind = _readable_format(file.read(SIGNATURE_BYTES), name)
            if size > SPARE_BYTES:
                _check_large_file(file, kind, size)
            file.seek(0)
            return file.read()


def _loaded(image: Image.Image, min_side: int | None) -> Image.Image:
    check_pixels(*image.size)
    if min_side and image.format == "JPEG":
        image.draft(None, (min_side, min_side))
    image.load()
    return image


def _decode(content: bytes, min_side: int | None) -> Image.Image:
    kind = _readable_format(content)
    if kind == "TIFF":
        from .tiff import decode_tiff

        return decode_tiff(io.BytesIO(content))
    try:
        image = _loaded(DECODERS[kind](io.BytesIO(content)), min_side)
    except (OSError, SyntaxError, ValueError) as error:
        if kind not in REPAIRS:
            raise
        try:
            image = _loaded(REPAIRS[kind](content), min_side)
        except (IndexError, ValueError):
            raise error from None
    if not image.info.get("icc_profile"):
        if kind == "AVIF":
            image.info["icc_profile"] = nclx.avif_profile(content)
        elif codes := image.info.get("nclx_profile"):
            image.info["icc_profile"] = nclx.profile(
                codes["color_primaries"], codes["transfer_characteristics"]
            )
    return image


def open_picture(source: PathLike | IO[bytes], min_side: int | None = None) -> Image.Image:
    """`read_image`, as a Pillow image."""
    if isinstance(source, str | os.PathLike):
        content = picture_bytes(source)
    else:
        if source.seekable():
            source.seek(0)
        content = source.read()
    with _explained(str(source)):
        return as_seen(_decode(content, min_side))


def read_image(path: PathLike | IO[bytes], min_side: int | None = None) -> np.ndarray:
    """Read a picture as upright sRGB: uint8, (height, width, 3).

    Rotation and color profiles are applied, transparency is laid on white, and an animation gives its first
    frame. The content decides the format, not the extension. With `min_side`, a large JPEG is decoded at a
    half, quarter or eighth of its size, with no side under `min_side`. Raises `PictureError` for a file that
    is missing, damaged, camera RAW or over 500 megapixels.

    Examples
    --------
    >>> import affectlib as al
    >>> al.read_image(al.sample_photos()["cat"]).shape
    (300, 451, 3)
    """
    return np.array(open_picture(path, min_side))
