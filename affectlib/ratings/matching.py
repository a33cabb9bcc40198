"""Pairing the names in a ratings file with picture files."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from ..pictures.formats import EXTENSIONS
from .cells import RatingsError

Parts = tuple[str, ...]


def _parts(name: str) -> Parts:
    text = unicodedata.normalize("NFC", name).replace("\\", "/")
    return tuple(" ".join(part.split()) for part in text.split("/") if part.strip() not in ("", "."))


def _folded(parts: Parts) -> Parts:
    return tuple(part.casefold() for part in parts)


def _bare(parts: Parts) -> Parts:
    """Without a picture's extension (the ".1" of "6570.1" is none), and a number as a spreadsheet leaves it."""
    *folders, name = _folded(parts)
    stem, extension = os.path.splitext(name)
    name = stem.strip() if extension in EXTENSIONS else name
    if number := re.fullmatch(r"0*(\d+)(?:[.,]0|[.,](\d+))?", name):  # "007", "7.0" and "7" are one name
        name = ".".join(filter(None, number.groups()))
    return (*folders, name)


def _same_end(a: Parts, b: Parts) -> bool:
    return all(x == y for x, y in zip(reversed(a), reversed(b), strict=False))


class Matcher:
    """Finds the files under `folder` that a name can mean.

    A name means a file if one is the end of the other, so "cats/1.jpg" never means "dogs/1.jpg". An exact
    spelling goes before another letter case, and that before another extension.
    """

    def __init__(self, paths: Sequence[str], folder: str) -> None:
        self.files = defaultdict(list)
        for path in paths:
            parts = _parts(os.path.relpath(path, folder))
            self.files[_bare(parts)[-1]].append((parts, path))

    def candidates(self, name: str) -> list[str]:
        if not (parts := _parts(name)):
            return []
        for form in (tuple, _folded, _bare):
            found = [
                (p, path)
                for p, path in self.files.get(_bare(parts)[-1], [])
                if _same_end(form(p), form(parts))
            ]
            if len(parts) > 1 and found:  # of several, the file with which the name shares most folders
                deepest = max(min(len(p), len(parts)) for p, _ in found)
                found = [(p, path) for p, path in found if min(len(p), len(parts)) == deepest]
            if found:
                return [path for _, path in found]
        return []

    def pair(self, names: pd.Series) -> pd.Series:
        """The file for each row, or None. Two files for one name, or two names for one file, are errors."""
        files: dict[str, str | None] = {}
        claimed: dict[str, list[tuple[object, str]]] = defaultdict(list)
        for row, name in names.drop_duplicates().items():
            found = self.candidates(name)
            if len(found) > 1:
                raise RatingsError(f"row {row}: {name!r} matches two files, {found[0]} and {found[1]}.")
            files[name] = found[0] if found else None
            for path in found:
                for other_row, other in claimed[path]:
                    a, b = _folded(_parts(name)), _folded(_parts(other))
                    both_extended = a != _bare(a) and b != _bare(b)
                    if not _same_end(_bare(a), _bare(b)) or (both_extended and a[-1] != b[-1]):
                        raise RatingsError(
                            f"rows {other_row} and {row}: {other!r} and {name!r} both match {path}."
                        )
                claimed[path].append((row, name))
        return pd.Series([files[name] for name in names], names.index, object)
