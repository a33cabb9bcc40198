"""Which files are pictures, and where to find them: in a folder, or among the sample photographs."""

import os
import re
from collections.abc import Iterable
from importlib.resources import files
from typing import TYPE_CHECKING

from ..files import PathLike, cache_home, replacing

if TYPE_CHECKING:
    import pandas as pd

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
RAW_EXTENSIONS = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos"}
    | {".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
EXTENSIONS = RAW_EXTENSIONS | frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".heic", ".heif", ".hif", ".avif", ".jp2", ".ppm", ".pgm"}
)
RAW_REASON = "camera RAW is not read: export it as JPEG or TIFF"
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")

# Freely usable photographs that ship with scikit-learn and scikit-image.
SAMPLES = {
    "flower": ("sklearn", "datasets/images/flower.jpg"),
    "temple": ("sklearn", "datasets/images/china.jpg"),
    "cat": ("skimage", "data/chelsea.png"),
    "coffee": ("skimage", "data/coffee.png"),
    "astronaut": ("skimage", "data/astronaut.png"),
    "rocket": ("skimage", "data/rocket.jpg"),
    "motorcycle": ("skimage", "data/motorcycle_left.png"),
    "bricks": ("skimage", "data/brick.png"),
}


def natural_order(path: str) -> list[int | str]:
    """A sort key under which "2.jpg" comes before "10.jpg"."""
    parts = re.split(r"(\d+)", path)
    return [int(part) if position % 2 else part.casefold() for position, part in enumerate(parts)]


def format_of(content: bytes) -> str | None:
    """The key of `SIGNATURES` that a file's first bytes show, or None."""
    for name, signature in SIGNATURES.items():
        if re.match(signature, content[:SIGNATURE_BYTES], re.DOTALL):
            return name
    return None


def _is_picture(path: str) -> bool:
    """By extension, so that an unreadable picture is reported; failing that, by content."""
    if os.path.splitext(path)[1].lower() in EXTENSIONS:
        return True
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return format_of(file.read(SIGNATURE_BYTES)) is not None
    except OSError:
        return False


def _fail(error: OSError) -> None:
    raise error


def visible_files(folder: PathLike) -> list[str]:
    """The files in and below `folder`, in natural order, except hidden ones. Links are followed, once each."""
    found = []
    seen = {os.path.realpath(folder)}
    for parent, folders, names in os.walk(folder, onerror=_fail, followlinks=True):
        links_last = sorted(folders, key=lambda name: os.path.islink(os.path.join(parent, name)))
        for name in links_last:
            real = os.path.realpath(os.path.join(parent, name))
            if name.startswith(".") or name in SYSTEM_FOLDERS or real in seen:
                folders.remove(name)
            seen.add(real)
        found += [os.path.join(parent, name) for name in names if not name.startswith(".")]
    return sorted(found, key=lambda path: (natural_order(path), path))


def find_pictures(places: PathLike | Iterable[PathLike]) -> list[str]:
    """Find the pictures in folders.

    Parameters
    ----------
    places : path or list of paths
        Files are taken as given. Folders are searched in depth, passing over hidden files and files that are not
        pictures.

    Returns
    -------
    list of str
        The paths.

    Examples
    --------
    >>> import affectlib as al
    >>> al.find_pictures("photos")[:2]
    ['photos/astronaut.png', 'photos/bricks.png']
    """
    if hasattr(places, "columns"):
        raise ValueError("Paths are expected here, not a DataFrame. Pass its column of paths, or its index.")
    if isinstance(places, str | os.PathLike):
        places = [places]
    paths: list[str] = []
    for place in places:
        path = os.path.expanduser(place)
        paths += filter(_is_picture, visible_files(path)) if os.path.isdir(path) else [path]
    return paths


def sample_photos() -> "pd.Series":
    """Eight sample photographs: copied into one folder, if the cache can be written.

    Returns
    -------
    Series
        Their paths, indexed by name.

    Examples
    --------
    >>> import affectlib as al
    >>> photos = al.sample_photos()
    >>> photos.index.tolist()
    ['flower', 'temple', 'cat', 'coffee', 'astronaut', 'rocket', 'motorcycle', 'bricks']
    """
    import pandas as pd  # which a process that only decodes does without

    paths = {}
    for name, (package, resource) in SAMPLES.items():
        copy = cache_home() / "samples" / f"{name}{resource[-4:]}"
        try:
            if not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                with replacing(copy) as scratch:
                    scratch.write_bytes((files(package) / resource).read_bytes())
            paths[name] = str(copy)
        except OSError:
            paths[name] = str(files(package) / resource)
    return pd.Series(paths, name="path")
