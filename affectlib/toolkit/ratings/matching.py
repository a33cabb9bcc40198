"""Pairing the names in a ratings file with picture files."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import unquote, urlsplit

from ...pictures.finding import EXTENSIONS, RAW_EXTENSIONS

Parts = tuple[str, ...]


def has_extension(name: str) -> bool:
    """The ".1" of "6570.1" is none."""
    return os.path.splitext(name)[1].lower() in EXTENSIONS


def _parts(name: str) -> Parts:
    text = unicodedata.normalize("NFC", name).replace("\\", "/")
    if wrapped := re.fullmatch(r"""'(.*)'|.*<img[^>]* src=["']([^"']+).*""", text, re.DOTALL):
        text = wrapped[1] or wrapped[2] or ""
    if re.match(r"https?://\w", text):
        text = unquote(urlsplit(text).path)
    return tuple(" ".join(part.split()) for part in text.split("/") if part.strip() not in ("", ".", ".."))


def _folded(parts: Parts) -> Parts:
    return tuple(part.casefold() for part in parts)


def _bare(parts: Parts) -> Parts:
    """Without a picture's extension, and a number as a spreadsheet leaves it."""
    *folders, name = _folded(parts)
    if has_extension(name):
        name = os.path.splitext(name)[0].strip()
    if number := re.fullmatch(r"0*(\d+)(?:[.,]0|[.,](\d+))?", name):  # "007", "7.0" and "7" are one name
        name = ".".join(filter(None, number.groups()))
    return (*folders, name)


def one_picture(name: str, other: str) -> bool:
    """Whether two names that find one file are spellings of one name."""
    first = _folded(_parts(name))
    second = _folded(_parts(other))
    if has_extension(first[-1]) and has_extension(second[-1]) and first[-1] != second[-1]:
        return False
    return all(a == b for a, b in zip(_bare(first)[::-1], _bare(second)[::-1], strict=False))


class _Index:
    """Files by their path, and by each end of it, in one spelling."""

    def __init__(self, files: dict[str, Parts], spelling: Callable[[Parts], Parts]) -> None:
        self.spelling = spelling
        self.by_path = defaultdict(list)
        self.by_end = defaultdict(list)
        for path, parts in files.items():
            spelled = spelling(parts)
            self.by_path[spelled].append(path)
            for start in range(len(spelled)):
                self.by_end[spelled[start:]].append(path)

    def find(self, parts: Parts) -> list[str]:
        spelled = self.spelling(parts)
        if spelled in self.by_end:
            return self.by_end[spelled]
        for start in range(1, len(spelled)):
            if spelled[start:] in self.by_path:
                return self.by_path[spelled[start:]]
        return []


class Matcher:
    """Finds the files under `folder` that a name can mean.

    A name means a file if one is the end of the other, so "cats/1.jpg" never means "dogs/1.jpg". An exact
    spelling goes before another letter case, and that before another extension.
    """

    def __init__(self, paths: Sequence[str], folder: str) -> None:
        self.paths = paths
        self.folder = folder
        files = {path: _parts(os.path.relpath(path, folder)) for path in paths}
        self.indexes = [_Index(files, spelling) for spelling in (tuple, _folded, _bare)]

    def _find(self, parts: Parts) -> list[str]:
        for index in self.indexes if parts else ():
            found = index.find(parts)
            if len(found) == 2:  # a camera's RAW file beside its JPEG
                return [
                    path for path in found if os.path.splitext(path)[1].lower() not in RAW_EXTENSIONS
                ] or found
            if found:
                return found
        return []

    def candidates(self, name: str) -> list[str]:
        return self._find(_parts(name))

    def match(self, names: Iterable[str]) -> dict[str, list[str]]:
        """The candidates of each name that has any.

        If none has, the folders that all names start with are those of another computer, and are dropped.
        Not so for names that are numbers, which any folder may hold.
        """
        split = {name: parts for name in names if (parts := _parts(name))}
        found = {name: files for name, parts in split.items() if (files := self._find(parts))}
        folders = [parts[:-1] for parts in split.values() if len(parts) > 1]
        if found or all(_bare(parts)[-1].isdigit() for parts in split.values() if len(parts) > 1):
            return found
        shared = len(os.path.commonprefix(folders))
        return {name: files for name, parts in split.items() if (files := self._find(parts[shared:]))}

    def within(self, header: str) -> str | None:
        """The longest picture's name at a header's start or end, or set off inside it."""
        pieces = [header, *re.split(r"\s+-\s+|[()\[\]:]", header), *filter(has_extension, header.split())]
        for gap in re.finditer(r"[\s_.:-]+", header):
            pieces += [header[: gap.start()], header[gap.end() :]]
        names = [piece.strip() for piece in pieces if self.candidates(piece)]
        # Any text before a slash would pass for folders, so a name with a slash counts only where nothing else does.
        return max(names, key=lambda name: (not re.search(r"\s.*/", name), len(name)), default=None)
