"""Reading a picture as a person sees it, or saying why that cannot be done.

`picture_bytes` gets a file's content, and `open_picture` decodes it. A JPEG or PNG that Pillow turns down over its
metadata or a missing end marker gets a second try. `InMemory` does the same job for an array or a PIL image.
Each decoding process imports this, so it needs no pandas.
"""

import io
import os
import re
import stat
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

import numpy as np
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    Jpeg2KImagePlugin,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    WebPImagePlugin,
)
from pillow_heif import HeifImageFile

from ..files import PathLike
from .color import as_seen, eight_bits, video_profile, white_level
from .finding import RAW_EXTENSIONS, RAW_REASON, SIGNATURE_BYTES, format_of

MAX_PIXELS = 500_000_000  # the largest multi-shot cameras give 400 million
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
# A file may take this many bytes, for metadata and further frames, and this many more for each pixel.
SPARE_BYTES = 256 * 10**6
BYTES_PER_PIXEL = 32
HEADER_BYTES = 2**21  # searched for the picture's size, in a file that is larger than SPARE_BYTES
MAX_PROFILE_BYTES = 2**26
PNG_DEPTH = 24  # the byte that holds the bits per channel
START_OF_SCAN = 0xDA
END_OF_JPEG = b"\xff\xd9"

# Called directly, since `Image.open` hides a decoder's reason for failing, and knows HEIF only if that is registered
# for the whole process.
DECODERS: dict[str, Callable[[IO[bytes]], Image.Image]] = {
    "JPEG": JpegImagePlugin.JpegImageFile,
    "PNG": PngImagePlugin.PngImageFile,
    "WEBP": WebPImagePlugin.WebPImageFile,
    "BMP": BmpImagePlugin.BmpImageFile,
    "GIF": GifImagePlugin.GifImageFile,
    "AVIF": AvifImagePlugin.AvifImageFile,
    "HEIF": HeifImageFile,
    "JPEG2000": Jpeg2KImagePlugin.Jpeg2KImageFile,
    "PPM": PpmImagePlugin.PpmImageFile,
}

_lifting = threading.Lock()
_decoding = threading.Lock()  # Pillow decodes on first use, and one image may be in a list twice


class PictureError(ValueError):
    """A file cannot be read as a picture.

    Attributes
    ----------
    path : str
    reason : str
        Why, without the path.

    Examples
    --------
    >>> import affectlib as al
    >>> try:
    ...     pixels = al.read_image("photos/unicorn.jpg")
    ... except al.PictureError as error:
    ...     print(error.reason)
    No such file in ...photos
    """

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


class Refusal(Exception):
    """Raised with the reason for a `PictureError`, where the path is not at hand."""


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn whatever goes wrong into a `PictureError`."""
    try:
        yield
    except (Refusal, NotImplementedError) as refusal:
        raise PictureError(name, str(refusal)) from None
    except MemoryError:
        raise PictureError(name, "too large for this machine's memory") from None
    except Image.DecompressionBombError:
        raise PictureError(name, TOO_LARGE) from None
    except Exception as error:  # each decoder fails in its own way
        reason = getattr(error, "strerror", None) or f"damaged or truncated ({str(error).strip()})"
        raise PictureError(name, reason) from None


def _check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Refusal(TOO_LARGE)


@contextmanager
def _our_limit() -> Iterator[None]:
    """Pillow's own limit turns away a 200-megapixel phone photo. It holds for the whole process, so it is put back."""
    with _lifting:
        theirs = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = theirs and MAX_PIXELS  # None is no limit
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


def cropped(image: Image.Image, box: tuple[float, float, float, float]) -> Image.Image:
    """``image.crop(box)``, for a picture of any size that we read."""
    with _our_limit():
        return image.crop(box)


def _opened(kind: str, content: bytes) -> Image.Image:
    """A picture of which only the header has been read."""
    with _our_limit():
        image = DECODERS[kind](io.BytesIO(content))
    _check_pixels(*image.size)
    return image


# A file's content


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
            width, height = _opened(kind, file.read(HEADER_BYTES)).size
    except (OSError, SyntaxError, ValueError):
        raise Refusal(f"{too_large}, and its header shows no picture") from None
    _check_pixels(width, height)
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


# A second try, without the metadata


def _repaired_png(content: bytes) -> Image.Image:
    """From the chunks that hold pixels, with the profile and EXIF put back afterwards."""
    file = io.BytesIO(content)
    kept = [file.read(8)]
    metadata = {}
    while header := file.read(8):  # a chunk's length and kind
        kind = header[4:]
        body = file.read(int.from_bytes(header[:4]))
        checksum = file.read(4)
        if kind in (b"IHDR", b"PLTE", b"tRNS", b"IDAT"):
            kept += [header, body, checksum]
        elif kind == b"eXIf":
            metadata["exif"] = body
        elif kind == b"iCCP":
            packed = body.partition(b"\0")[2][1:]
            with suppress(zlib.error):
                metadata["icc_profile"] = zlib.decompressobj().decompress(packed, MAX_PROFILE_BYTES)
        elif not kind.isalpha() or kind == b"IEND":
            break
    image = _opened("PNG", b"".join(kept))
    image.info.update(metadata)
    return image


def _decides_pixels(segment: bytes) -> bool:
    is_metadata = segment[1] >= 0xE0
    describes_color = re.match(rb"JFIF.{10}|ICC_PROFILE\0..|Adobe.{7}", segment[4:], re.DOTALL)
    return bool(describes_color) or not is_metadata


def _has_every_scan(scans: bytes, components: int) -> bool:
    """Whether a progressive JPEG has begun to send the last bit of all 64 coefficients of each component."""
    finished: set[tuple[int, int]] = set()
    for marker in re.finditer(rb"\xff\xda\0.([\x01-\x04])", scans, re.DOTALL):
        end = marker.end() + 2 * ord(marker[1])
        first, last, bits = scans[end : end + 3]
        if bits % 16 == 0:
            for component in scans[marker.end() : end : 2]:
                finished.update((component, number) for number in range(first, last + 1))
    return len(finished) == 64 * components


def _lacks_only_its_end(header: bytes, scans: bytes) -> bool:
    """No pixel of a whole picture depends on what follows the file, so decode it with two different endings."""
    checksums = set()
    for ending in (b"\x00" * 16, b"\xb6\x6d" * 8):
        image = _opened("JPEG", header + scans + ending)
        if image.info.get("progressive"):  # which shows nothing until it meets the marker
            if not _has_every_scan(scans, len(image.getbands())):
                return False
            image = _opened("JPEG", header + scans + ending + END_OF_JPEG)
        checksums.add(zlib.crc32(image.tobytes()))
    return len(checksums) == 1


def _repaired_jpeg(content: bytes) -> Image.Image:
    """From the segments that decide the pixels, with EXIF put back afterwards."""
    header = content[:2]
    metadata: dict = {}
    start = 2
    while content[start] == 0xFF and content[start + 1] != START_OF_SCAN:
        end = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        segment = content[start:end]
        if _decides_pixels(segment):
            header += segment
        elif segment[4:].startswith(b"Exif\0\0"):
            metadata.setdefault("exif", segment[4:])
        start = end
    scans = content[start:]
    if END_OF_JPEG not in scans and _lacks_only_its_end(header, scans):
        scans += END_OF_JPEG
    image = _opened("JPEG", header + scans)
    image.info.update(metadata)
    return image


REPAIRS = {"JPEG": _repaired_jpeg, "PNG": _repaired_png}


# Decoding


def _loaded(image: Image.Image, min_side: int | None) -> Image.Image:
    if min_side and image.format == "JPEG":
        image.draft(None, (min_side, min_side))
    image.load()
    return image


def _use_all_bits(image: Image.Image, content: bytes) -> None:
    """Pillow keeps the upper byte of a 16-bit color PNG, which is nearly empty where fewer bits were stored."""
    pixels = np.array(image)
    if pixels[..., :3].max() >= 16:
        return
    import imagecodecs

    values = imagecodecs.png_decode(content)
    colors = values[..., :3] if values.shape[-1] > 2 else values[..., :1]  # without alpha
    pixels[..., :3] = eight_bits(colors, white_level(colors, image.info.get("icc_profile")))
    image.paste(Image.fromarray(pixels))


def _decode(content: bytes, min_side: int | None) -> Image.Image:
    kind = _readable_format(content)
    if kind == "TIFF":
        from .tiff import decode_tiff, tiff_size

        _check_pixels(*tiff_size(io.BytesIO(content)))
        return decode_tiff(io.BytesIO(content))
    try:
        image = _loaded(_opened(kind, content), min_side)
    except (OSError, SyntaxError, ValueError) as error:
        if kind not in REPAIRS:
            raise
        try:
            image = _loaded(REPAIRS[kind](content), min_side)
        except (IndexError, ValueError):
            raise error from None
    if kind == "PNG" and content[PNG_DEPTH] == 16 and image.mode != "I;16":
        _use_all_bits(image, content)
    if kind in ("AVIF", "HEIF") and not image.info.get("icc_profile"):
        image.info["icc_profile"] = video_profile(image, content)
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
    """Read a picture as upright sRGB.

    Rotation and color profiles are applied, transparency is laid on white, and an animation gives its first frame.
    Raises `PictureError` for a file that is missing, damaged, camera RAW or over 500 megapixels.

    Parameters
    ----------
    path : path or binary file
        The content decides the format, not the extension.
    min_side : int, optional
        With it, a large JPEG is decoded at a half, quarter or eighth of its size, with no side under this.

    Returns
    -------
    array of uint8 (height, width, 3)

    Examples
    --------
    >>> import affectlib as al
    >>> pixels = al.read_image("photos/cat.png")
    >>> pixels.shape, pixels[0, 0].tolist()  # and the color of the top left pixel
    ((300, 451, 3), [143, 120, 104])
    """
    return np.array(open_picture(path, min_side))


# Pictures in memory


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.dtype == np.uint8:
        return Image.fromarray(array)
    white = 1 if array.dtype.kind in "bf" else 65535 if array.dtype == np.uint16 else 255
    darkest = float(array.min())
    brightest = float(array.max())
    slack = 0.001 * white  # resizing in floats overshoots a little
    if not -slack <= darkest <= brightest <= white + slack:
        raise Refusal(
            f"its values run from {darkest:g} to {brightest:g}, but an array of {array.dtype} must "
            f"hold 0 to {white}. For values from 0 to 255, pass array.astype('uint8')"
        )
    return Image.fromarray(eight_bits(array, white))


@dataclass(frozen=True, eq=False)
class InMemory:
    """An array or a PIL image. As text it is its row label, as a path is."""

    label: str
    pixels: np.ndarray | Image.Image

    def __str__(self) -> str:
        return self.label

    def image(self) -> Image.Image:
        """Upright and in sRGB, as a file's picture would be."""
        with _explained(self.label):
            image = _from_array(self.pixels) if isinstance(self.pixels, np.ndarray) else self.pixels
            _check_pixels(*image.size)
            with _decoding:
                image.load()
            return as_seen(image)


Input = str | InMemory
