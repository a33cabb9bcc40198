"""Opening a JPEG of any size."""

import io
import threading

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

START_OF_SCAN = 0xDA
STARTS_OF_FRAME = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)

_lifting = threading.Lock()


def split_jpeg(content: bytes) -> tuple[list[bytes], bytes]:
    """The segments of the header, and everything from the first scan on."""
    segments = []
    start = 2
    while content[start] == 0xFF and content[start + 1] != START_OF_SCAN:
        end = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        segments.append(content[start:end])
        start = end
    return segments, content[start:]


def _pixels(content: bytes) -> int:
    """0 if the header does not tell."""
    try:
        segments, _ = split_jpeg(content)
    except IndexError:
        return 0
    frames = (segment for segment in segments if segment[1] in STARTS_OF_FRAME)
    return max((int.from_bytes(frame[5:7]) * int.from_bytes(frame[7:9]) for frame in frames), default=0)


def open_jpeg(file: io.BytesIO) -> JpegImageFile:
    """Since release 13, Pillow applies its limit inside this decoder, and it can only be lifted for the process.

    So it is lifted while the header of a larger picture is read, and no longer. The caller applies our own.
    """
    pixels = _pixels(file.getvalue())
    with _lifting:
        limit = Image.MAX_IMAGE_PIXELS
        if limit is not None and pixels > limit:
            Image.MAX_IMAGE_PIXELS = pixels
            try:
                return JpegImageFile(file)
            finally:
                Image.MAX_IMAGE_PIXELS = limit
    return JpegImageFile(file)
