"""Finding the pictures in a folder."""

import os
import re
from collections.abc import Iterable

from ..files import PathLike
from .formats import EXTENSIONS, SIGNATURE_BYTES, format_of

SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")


def natural_order(path: str) -> list[int | str]:
    """A sort key under which "2.jpg" comes before "10.jpg"."""
    parts = re.split(r"(\d+)", path)
    return [int(part) if position % 2 else part.casefold() for position, part in enumerate(parts)]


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
    files = []
    seen = {os.path.realpath(folder)}
    for parent, folders, names in os.walk(folder, onerror=_fail, followlinks=True):
        links_last = sorted(folders, key=lambda name: os.path.islink(os.path.join(parent, name)))
        for name in links_last:
            real = os.path.realpath(os.path.join(parent, name))
            if name.startswith(".") or name in SYSTEM_FOLDERS or real in seen:
                folders.remove(name)
            seen.add(real)
        files += [os.path.join(parent, name) for name in names if not name.startswith(".")]
    return sorted(files, key=lambda path: (natural_order(path), path))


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
    if hasattr(places, "columns"):
        raise ValueError("Paths are expected here, not a DataFrame. Pass its column of paths, or its index.")
    if isinstance(places, str | os.PathLike):
        places = [places]
    paths: list[str] = []
    for place in places:
        path = os.path.expanduser(place)
        paths += filter(_is_picture, visible_files(path)) if os.path.isdir(path) else [path]
    return paths
