"""Finding pictures, and reading them as a person sees them."""

import io
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from ..files import PathLike

MAX_PIXELS = 500_000_000  # the largest multi-shot cameras give 400 million
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF", "AVIF", "JPEG2000", "PPM")
EXTENSIONS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".heic", ".heif"}
    | {".avif", ".jp2", ".ppm", ".pgm"}
)

pillow_heif.register_heif_opener()
# Pillow's own limit, which it doubles before refusing, would turn away a 200-megapixel phone photo.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class PictureError(ValueError):
    """A file cannot be read as a picture. `reason` says why, without the path."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


def _eight_bits(image: Image.Image) -> Image.Image:
    """Scale 16-bit and floating-point grey, which Pillow's conversion would clip to white."""
    values = np.asarray(image)
    if image.mode == "F":
        values = np.nan_to_num(values)
        white = next((top for top in (1, 255, 65535) if values.max() <= 1.1 * top), values.max())
    elif getattr(image, "tag_v2", {}).get(258) == (12,):  # a TIFF that declares 12 bits per sample
        white = 4095
    else:
        white = 65535 if values.max() <= 65535 else 2**31 - 1
    grey = Image.fromarray((values * np.float32(255 / white) + 0.5).clip(0, 255).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]).convert("L"))
    return grey


def _srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode == "F" or image.mode.startswith("I"):
        image = _eight_bits(image)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("L" if image.mode in ("1", "LA") else "RGBA" if alpha else "RGB")
        image = image.convert("RGB") if image.mode == "RGBA" else image
    if profile:
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if source.profile.profile_description != "sRGB IEC61966-2.1":  # the usual one, with nothing to do
                image = ImageCms.profileToProfile(
                    image, source, ImageCms.createProfile("sRGB"), outputMode="RGB"
                )  # type: ignore[assignment]
        except (OSError, ImageCms.PyCMSError):
            pass  # viewers, too, ignore a profile that is damaged or made for another color space
    if image.mode != "RGB":
        image = image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha) if alpha else image


def open_picture(source: PathLike | IO[bytes], min_side: int | None = None) -> Image.Image:
    """`read_image`, as a Pillow image."""
    too_large = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with Image.open(source, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if min_side and image.format in ("JPEG", "MPO"):
                image.draft(None, (min_side, min_side))
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return _srgb(image)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        reason = too_large
    except UnidentifiedImageError:
        empty = source.seek(0, 2) == 0 if hasattr(source, "seek") else os.path.getsize(source) == 0
        reason = "the file is empty" if empty else "not a picture, or in a format that cannot be read"
    except Exception as error:  # each decoder fails in its own way
        reason = getattr(error, "strerror", None) or f"damaged or truncated ({str(error).strip()})"
    raise PictureError(str(source), reason)


def read_image(path: PathLike | IO[bytes], min_side: int | None = None) -> np.ndarray:
    """Read a picture as upright sRGB: uint8, (height, width, 3).

    Rotation and color profiles are applied, transparency is laid on white, and an animation gives its first
    frame. The content decides the format, not the extension. With `min_side`, a large JPEG is decoded at a
    half, quarter or eighth of its size, with no side under `min_side`. Raises `PictureError` for a file that
    is missing, damaged or over 500 megapixels.

    Examples
    --------
    >>> import affectlib as al
    >>> al.read_image(al.sample_photos()["cat"]).shape
    (300, 451, 3)
    """
    return np.array(open_picture(path, min_side))


def natural_order(path: str) -> list[int | str]:
    """A sort key under which "2.jpg" comes before "10.jpg"."""
    return [int(part) if i % 2 else part.casefold() for i, part in enumerate(re.split(r"(\d+)", path))]


def _is_picture(path: str) -> bool:
    """By extension, so that a damaged picture is reported; failing that, by content."""
    if not os.path.isfile(path):
        return os.path.islink(path) and Path(path).suffix.lower() in EXTENSIONS
    if Path(path).suffix.lower() in EXTENSIONS:
        return True
    try:
        Image.open(path, formats=FORMATS).close()
    except Exception:
        return False
    return True


def _walk(folder: str) -> list[str]:
    found, seen = [], {os.path.realpath(folder)}

    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        for name in sorted(folders, key=lambda name: os.path.islink(os.path.join(parent, name))):
            real = os.path.realpath(os.path.join(parent, name))
            if name.startswith(".") or name in ("__MACOSX", "@eaDir") or real in seen:
                folders.remove(name)
            seen.add(real)
        found += [os.path.join(parent, name) for name in names if not name.startswith(".")]
    return sorted(filter(_is_picture, found), key=lambda path: (natural_order(path), path))


def find_pictures(places: PathLike | Iterable[PathLike]) -> list[str]:
    """Paths of pictures: files as given, and folders searched in depth.

    Within folders, hidden files and files that are not pictures are passed over.

    Examples
    --------
    >>> import pathlib, affectlib as al
    >>> folder = pathlib.Path(al.sample_photos()["cat"]).parent
    >>> pathlib.Path(al.find_pictures(folder)[0]).name
    'astronaut.png'
    """
    given = [os.path.expanduser(p) for p in ([places] if isinstance(places, str | os.PathLike) else places)]
    return [path for place in given for path in (_walk(place) if os.path.isdir(place) else [place])]
