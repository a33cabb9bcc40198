"""Which picture each row rates: the names in cells or headers, and the files that they mean."""

import functools
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import filterfalse
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd

from ...pictures.finding import EXTENSIONS, RAW_EXTENSIONS
from .questions import FILE, ITEM, NoSuchPictures, RatingsError, Reading
from .words import (
    SCALES,
    by_text,
    categorical,
    distinct,
    is_blank,
    is_number,
    mentioned_scale,
    plain,
    role,
    statistic,
    subject,
)

_EXTENSION = rf"(?:{'|'.join(map(re.escape, EXTENSIONS))})(?![^\W_])"
_SCALE = rf"[\W_]*(?<![a-z])(?:{'|'.join(SCALES)}|val|aro|dom)(?![a-z])[\W_]*"
# A file's name at a header's start, or set off inside it
_FILE_WITHIN = rf"(?i)(?:^|\s-\s|[(\[]|[:?]\s(?!-))(?:{_SCALE})?((?:(?!\s-\s|[:?]\s)[^(\[])+{_EXTENSION})"
_EDGE = "(?:(?<![a-z])|(?![a-z]))"  # not inside a word: "I*" fits "I12" and not "Income"
TRIED = 2_000  # distinct cells, to tell whether a column names pictures


def _extension(name: str) -> str:
    """That of a picture, or "". The ".1" of "6570.1" is none."""
    extension = os.path.splitext(name)[1].lower()
    return extension if extension in EXTENSIONS else ""


@functools.lru_cache(2**16)
def _tidy(name: str) -> str:
    name = unicodedata.normalize("NFC", name).replace("\\", "/").strip("'")
    if re.match(r"\s*https?://\w", name):
        address = urlsplit(name)
        has_file = _extension(address.path) or not address.query  # else the query says which picture it is
        name = unquote(address.path if has_file else f"{address.path}?{address.query}")
    parts = [" ".join(part.split()) for part in name.split("/")]
    return "/".join(part for part in parts if part.strip("."))


@functools.lru_cache(2**16)
def _key(name: str) -> tuple[str, ...]:
    """What all spellings of a name share, from its end: no letter case, extension or leading zeros."""
    *folders, last = name.casefold().split("/")
    return plain(last.removesuffix(_extension(last))), *folders[::-1]


def _names_in(cell: str) -> list[str]:
    """The cell, or the files that it mentions if it is HTML or a list."""
    if not re.search(r"(?s)<\w.*>|^\[.*\]$", cell):
        return [] if is_blank(cell) else [_tidy(cell)]
    pieces = re.split(r"""["'<>=]|url\(""", cell)
    return [_tidy(found[0]) for piece in pieces if (found := re.match(f"(?i).+{_EXTENSION}", piece))]


class Pictures:
    """The pictures under a folder, or none.

    A name means a file if one is the end of the other, so "cats/1.jpg" never means "dogs/1.jpg".
    """

    def __init__(self, folder: str = "", paths: Sequence[str] = ()) -> None:
        self.folder = folder
        self.names = {path: os.path.relpath(path, folder) for path in paths}
        self.by_path = defaultdict(list)
        self.by_end = defaultdict(list)
        for path, name in self.names.items():
            key = _key(_tidy(name))
            self.by_path[key].append(path)
            for length in range(len(key)):
                self.by_end[key[: length + 1]].append(path)

    def files(self, name: str) -> list[str]:
        """The exact spelling goes before another letter case, and that before another extension. RAW comes last."""
        key = _key(name)
        found = self.by_end.get(key, [])
        for length in range(len(key), 0, -1):
            found = found or self.by_path.get(key[:length], [])
        for spell in (str, str.casefold):
            wanted = spell(os.path.basename(name))
            found = [path for path in found if spell(_tidy(os.path.basename(path))) == wanted] or found
        return [path for path in found if _extension(path) not in RAW_EXTENSIONS] or found

    def has(self, text: str) -> bool:
        """Whether a text surely names a picture."""
        return any(map(self.files if self.names else _extension, _names_in(text)))


def _likely_pattern(label: str) -> str:
    """The label with a star for what stands beside a scale's name, else after a dash, else for its first number."""
    if scale := re.search(f"(?i){_SCALE}", label):
        return f"*{label[scale.start() :]}" if scale.start() else f"{scale[0]}*"
    return re.sub(r"(?<= - ).+|\d+(?!.* - )", "*", label, count=1)


def _no_names(pictures: Pictures, reading: Reading) -> RatingsError:
    """No column is known to name the pictures. One may, or each may have a column. Norms have none for each."""
    headers = reading.unclaimed
    labels = reading.labels
    among_labels = Counter(map(_likely_pattern, set(labels.values())))
    patterns = {}
    mentions = {}
    for header in headers:  # by the label, if other labels fit the same pattern
        pattern = _likely_pattern(labels[header])
        patterns[header] = pattern if among_labels[pattern] > 1 else _likely_pattern(header)
        mentions[patterns[header]] = mentioned_scale(f"{header} {labels[header]}")
    counts = Counter([] if any(map(statistic, headers)) else patterns.values())
    shared = [pattern for pattern, count in counts.most_common(6) if count > 1]
    scales = {mentions[pattern]: pattern for pattern in shared[::-1] if mentions[pattern]}
    scales = scales or {subject(pattern) if shared[1:] else "rating": pattern for pattern in shared}
    meaning = "If each picture has a column, with its name for the star"
    answers = [reading.answer(meaning, columns=scales)] if scales else []
    ranks = {}
    for header in headers:
        texts = distinct(reading.cells[header])
        is_found = not pictures.names or any(map(pictures.has, texts))
        is_apt = not scales or (patterns[header] not in shared and reading.cells[header].is_unique)
        if is_found and is_apt and role(header).kind in ("unknown", "other", "id"):
            ranks[header] = (all(map(is_number, texts)), -len(texts), header.startswith("unnamed "))
    for header in sorted(ranks, key=ranks.__getitem__)[:3]:
        answers.append(reading.answer(f"If {header!r} names them", columns={"picture": header}))
    cause = f"{reading.file}: no column is known to name the pictures{pictures.folder and ' in '}{pictures.folder}"
    return NoSuchPictures(f"{cause}, among {headers[:20]}.", answers)


def _items(cells: pd.Categorical, pictures: Pictures, reading: Reading) -> np.ndarray:
    """Each cell's names, a line each. Among names of files, text that spells none of them names nothing."""
    names = {cell: _names_in(cell) for cell in cells.categories}
    files = {_key(name) for its_names in names.values() for name in its_names if _extension(name)}

    def item(cell: str) -> str:
        kept = [name for name in dict.fromkeys(names[cell]) if not reading.options.ignores(name)]
        likely = [name for name in kept if _key(name) in files or not files]
        return "\n".join(list(filter(pictures.has, kept)) or likely)

    return by_text(cells, item)


def _column_items(pictures: Pictures, reading: Reading) -> pd.Series:
    """The names in the column that has names of files, else of the folder's pictures, else that is called so."""
    cells = reading.cells
    free = [header for header in reading.unclaimed if role(header).kind not in ("values", "response_time")]
    # Numbers may count rows or be ratings, and so find pictures by accident. One file alone may be a scale's drawing.
    texts = {header: list(filterfalse(is_number, distinct(cells[header], TRIED))) for header in free}
    headers = (
        reading.named("picture")
        or [header for header in free if len(texts[header]) > 1 and any(map(Pictures().has, texts[header]))]
        or [header for header in free if any(map(pictures.has, texts[header]))]
        or [header for header in free if role(header).kind == "picture"]
    )
    if not headers:
        raise _no_names(pictures, reading)
    found = pd.DataFrame(
        {header: _items(categorical(cells[header]), pictures, reading) for header in headers}, dtype=object
    )
    if len(headers) > 1 and (found != "").groupby(cells[FILE], observed=True).any().sum(axis=1).max() > 1:
        if len({re.sub(r"\d+", "", header) for header in headers}) == 1:
            advice = (
                "Reshape it to a row per picture or, if only one was rated, name that column in columns=."
            )
            raise RatingsError(f"{reading.file}: each row has several pictures, in {headers[:12]}. {advice}")
        headers.sort(key=lambda header: -found[header].nunique())
        answers = [reading.answer(f"For {header!r}", columns={"picture": header}) for header in headers[:5]]
        raise RatingsError(
            f"{reading.file}: the columns {headers} all name pictures. Which were rated?", answers
        )
    reading.uses |= dict.fromkeys(headers, "picture")
    return functools.reduce(np.add, map(found.get, headers))  # each file has one of them


def _picture_headers(reading: Reading) -> dict[str, tuple[str, str]]:
    """The pattern and the name in each header or label that has one: "* - valence" and "dog.jpg"."""
    headers = reading.unclaimed
    if "picture" in [*reading.keys.values(), *(role(header).kind for header in headers)]:
        return {}
    split = {}
    for header in headers:
        for text in (header, reading.labels[header]):
            if file := re.search(_FILE_WITHIN, text):
                split[header] = (text.replace(file[1], "*"), file[1])
    for pattern in reading.keys.keys() - reading.labels.keys() - {pattern for pattern, _ in split.values()}:
        shape = re.compile(re.escape(pattern).replace(r"\*", f"{_EDGE}(.+){_EDGE}"), re.IGNORECASE)
        for header in headers:
            fit = shape.fullmatch(reading.labels[header]) or shape.fullmatch(header)
            is_other = role(header).kind in ("rater", "id", "scale") or header.startswith("unnamed ")
            if fit and not is_other and (re.search(r"[\d.]", fit[1]) or role(fit[1]).kind == "unknown"):
                split[header] = (pattern, fit[1])
    return split


def _stacked(split: dict[str, tuple[str, str]], reading: Reading) -> pd.DataFrame:
    """A row per line and picture, and a column per pattern, beside those that may name the rater or the scale."""
    cells = reading.cells
    slots = pd.DataFrame(list(split.values()), list(split), ["pattern", "name"])
    slots["again"] = slots.groupby(["pattern", "name"]).cumcount()
    slots["slot"] = slots.groupby(["name", "again"], sort=False).ngroup()
    names = by_text(slots.drop_duplicates("slot")["name"], _tidy)
    named = [
        header
        for header in reading.labels
        if header in reading.keys or role(header).kind in ("rater", "id", "scale")
    ]
    kept = cells.columns[:3].union(named, sort=False).difference(split, sort=False)
    stacked = cells[kept].loc[cells.index.repeat(len(names))]
    stacked[ITEM] = np.tile(names, len(cells))
    for pattern, its_slots in slots.groupby("pattern", sort=False):
        grid = np.full((len(cells), len(names)), "", object)
        grid[:, its_slots["slot"]] = cells[its_slots.index]
        stacked[pattern] = grid.ravel()
        reading.origins[pattern] = its_slots.index.tolist()
    return stacked


def with_items(pictures: Pictures, reading: Reading) -> pd.DataFrame:
    """The cells, with a row for each picture that a line rates, whose name is under `ITEM`."""
    if split := _picture_headers(reading):
        return _stacked(split, reading)
    items = _column_items(pictures, reading)
    if reading.options.picture_above and (items == "").any():
        reading.options.applied.add("picture_above")
        items = items.mask(items == "").groupby(reading.cells[FILE], observed=True).ffill().fillna("")
    return reading.cells.assign(**{ITEM: items})


def _with_names(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The entries that name one picture. Others are the answers to instructions, unless they are many and vary."""
    is_nameless = entries["item"] == ""
    orphans = entries[is_nameless & by_text(entries["text"], is_number, bool)]
    are_many = 2 * len(orphans) >= (~is_nameless).sum()
    if orphans["text"].nunique() > 1 and reading.options.picture_above is None and are_many:
        answers = [reading.answer("If they rate the picture in a row above", picture_above=True)]
        if not is_nameless.all():
            answers.append(reading.answer("To leave them out", picture_above=False))
        raise RatingsError(f"{reading.cell(orphans)} but names no picture, like other rows.", answers)
    several = entries[by_text(entries["item"], lambda item: "\n" in item, bool)]
    if len(several):
        counts = Counter("\n".join(entries["item"].unique()).split("\n"))
        lists = [sorted(item.split("\n"), key=counts.__getitem__) for item in several["item"].unique()]
        frequent = sorted({name for names in lists for name in names[1:]})
        answers = [reading.answer("If these were only shown beside it", ignore=frequent)]
        place = reading.place(several["line"].iloc[0])
        raise RatingsError(f"{place} names several pictures, {lists[0][:5]}. Which was rated?", answers)
    if is_nameless.all():
        reading.refuse(entries, "like all rows with ratings, it names no picture.")
    return reading.drop(entries, is_nameless, "no name")


def paired(entries: pd.DataFrame, names: pd.Series, pictures: Pictures, reading: Reading) -> pd.DataFrame:
    """The entries that have a picture, with its path, or else the first spelling among `names`, as ``picture``."""
    entries = _with_names(entries, reading)
    spellings = {_key(name): name for name in distinct(names, None)[::-1] if "\n" not in name}
    reading.pictures = pictures.names or {name: name for name in reversed(spellings.values())}
    paths = {}
    first: dict[str, tuple[int, str]] = {}
    for line, name in entries.drop_duplicates("item")[["line", "item"]].itertuples(index=False):
        files = pictures.files(name) if pictures.names else [spellings[_key(name)]]
        if len(files) > 1:
            raise RatingsError(
                f"{reading.place(line)}: {name!r} matches two files, {files[0]} and {files[1]}. "
                "Add the folder or the extension to the name, or move one file."
            )
        for path in files:  # two names that find one file have to be spellings of one name
            paths[name] = path
            other_line, other = first.setdefault(path, (line, name))
            extensions = {_extension(name), _extension(other)} - {""}
            if len(extensions) > 1 or any(map(str.__ne__, _key(name), _key(other))):
                raise RatingsError(
                    f"{reading.place(other_line, line)}: {other!r} and {name!r} both match {path}."
                )
    if not paths:
        cause = f"{reading.file}: none of its names matches a picture in {pictures.folder}"
        raise NoSuchPictures(
            f"{cause}. It has {distinct(names, 3)}. Check the folder, and the file's encoding=."
        )
    entries = entries.assign(picture=entries["item"].map(paths).astype("category"))
    return reading.drop(entries, entries["picture"].isna(), "no picture of this name")
