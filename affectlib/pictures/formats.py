"""Which files are pictures, and how large one may be."""

import io
import re
from collections.abc import Callable

from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    GifImagePlugin,
    ImageFile,
    Jpeg2KImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    WebPImagePlugin,
)
from pillow_heif import HeifImageFile

from .jpeg import open_jpeg

MAX_PIXELS = 500_000_000  # the largest multi-shot cameras give 400 million
SIGNATURE_BYTES = 32
SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WEBP": rb"RIFF....WEBP",
    "RAW": rb"II\*\0....CR\x02|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|....ftypcrx |II....HEAPCCDR|\0MRM|FOVb",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1....(....)*avi[fs])",
    "HEIF": rb"....ftyp(he[iv][cxms]|m[is]f1)",
    "JPEG2000": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "PPM": rb"P[1-6f]\s+[#\d]",
}
# Called directly: `Image.open` would apply Pillow's limit, which turns away a 200-megapixel phone photo
# and can be raised only for the whole process.
DECODERS: dict[str, Callable[[io.BytesIO], ImageFile.ImageFile]] = {
    "JPEG": open_jpeg,
    "PNG": PngImagePlugin.PngImageFile,
    "WEBP": WebPImagePlugin.WebPImageFile,
    "BMP": BmpImagePlugin.BmpImageFile,
    "GIF": GifImagePlugin.GifImageFile,
    "AVIF": AvifImagePlugin.AvifImageFile,
    "HEIF": HeifImageFile,
    "JPEG2000": Jpeg2KImagePlugin.Jpeg2KImageFile,
    "PPM": PpmImagePlugin.PpmImageFile,
}
RAW_EXTENSIONS = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos"}
    | {".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
EXTENSIONS = RAW_EXTENSIONS | frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".heic", ".heif", ".hif", ".avif", ".jp2", ".ppm", ".pgm"}
)
RAW_REASON = "camera RAW is not read: export it as JPEG or TIFF"


class PictureError(ValueError):
    """A file cannot be read as a picture. `reason` says why, without the `path`.

    Examples
    --------
    >>> import io, affectlib as al
    >>> try:
    ...     al.read_image(io.BytesIO(b""))
    ... except al.PictureError as error:
    ...     print(error.reason)
    the file is empty
    """

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


class Refusal(Exception):
    """Raised with the reason for a `PictureError`, where the path is not at hand."""


def format_of(content: bytes) -> str | None:
    """The key of `SIGNATURES` that a file's first bytes show, or None."""
    for name, signature in SIGNATURES.items():
        if re.match(signature, content[:SIGNATURE_BYTES], re.DOTALL):
            return name
    return None


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Refusal(f"larger than the limit of {MAX_PIXELS // 10**6} megapixels")
