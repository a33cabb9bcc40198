"""Which picture each row rates: the names in cells or headers, and the files that they mean."""

import functools
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd

from ...pictures.finding import EXTENSIONS, RAW_EXTENSIONS
from .questions import FILE, ITEM, Answer, NothingRated, Options, RatingsError, Reading, Table
from .words import (
    SCALES,
    by_text,
    distinct,
    is_blank,
    is_number,
    mentioned_scale,
    names_scales,
    plain,
    role,
    statistic,
)

_EXTENSION = rf"(?:{'|'.join(map(re.escape, EXTENSIONS))})(?![^\W_])"
_SCALE = rf"[\W_]*(?<![a-z])(?:{'|'.join(SCALES)}|val|aro|dom)(?![a-z])[\W_]*"
ROWS_TRIED = 20_000  # to tell whether a column names pictures, if its header does not say so


def has_extension(name: str) -> bool:
    """The ".1" of "6570.1" is none."""
    return os.path.splitext(name)[1].lower() in EXTENSIONS


def _tidy(name: str) -> str:
    name = unicodedata.normalize("NFC", name).replace("\\", "/").strip("'")
    if re.match(r"\s*https?://\w", name):
        name = unquote(urlsplit(name).path)
    parts = [" ".join(part.split()) for part in name.split("/")]
    return "/".join(part for part in parts if part.strip("."))


def _key(name: str) -> tuple[str, ...]:
    """What all spellings of a name share, from its end: no letter case, extension or leading zeros."""
    *folders, last = name.casefold().split("/")
    return plain(os.path.splitext(last)[0] if has_extension(last) else last), *folders[::-1]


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
        self.paths = paths
        self.by_path = defaultdict(list)
        self.by_end = defaultdict(list)
        for path in paths:
            key = _key(_tidy(os.path.relpath(path, folder)))
            self.by_path[key].append(path)
            for length in range(len(key)):
                self.by_end[key[: length + 1]].append(path)

    def files(self, name: str) -> list[str]:
        """The exact spelling goes before another letter case, and that before another extension. RAW comes last."""
        key = _key(name)
        ends = [key[:length] for length in range(len(key), 0, -1) if key[:length] in self.by_path]
        found = self.by_end.get(key) or (self.by_path[ends[0]] if ends else [])
        for spell in (str, str.casefold):
            wanted = spell(os.path.basename(name))
            found = [path for path in found if spell(_tidy(os.path.basename(path))) == wanted] or found
        return [path for path in found if os.path.splitext(path)[1].lower() not in RAW_EXTENSIONS] or found

    def has(self, text: str) -> bool:
        """Whether a text surely names a picture."""
        return any(map(self.files if self.paths else has_extension, _names_in(text)))

    def within(self, header: str) -> str | None:
        """The picture's name at a header's start or end, or set off inside it."""
        pieces = re.split(r"\s+-\s+|[()\[\]]|:\s", header)
        files = re.findall(
            rf"(?i)(?:^|\s-\s|[(\[]|:\s)(?:{_SCALE})?((?:(?!\s-\s|:\s)[^(\[])+{_EXTENSION})", header
        )
        if not self.paths:
            return next(iter(files), None)
        pieces += [header, *files, *filter(has_extension, header.split())]
        for gap in re.finditer(r"[\s_.:-]+", header):
            pieces += [header[: gap.start()], header[gap.end() :]]
        names = [piece.strip() for piece in pieces if self.has(piece)]
        # Any text before a slash would pass for folders, so such a name counts only where nothing else does.
        return max(names, key=lambda name: (not re.search(r"\s.*/", name), len(name)), default=None)


def _items(cells: pd.Series, pictures: Pictures, options: Options) -> pd.Series:
    """Each cell's names, a line each. Among names of files, other text names nothing."""
    names = {cell: _names_in(cell) for cell in cells.unique()}
    has_files = any(has_extension(name) for its_names in names.values() for name in its_names)

    def item(cell: str) -> str:
        kept = [name for name in dict.fromkeys(names[cell]) if not options.ignores(name)]
        likely = [name for name in kept if has_extension(name) or not has_files]
        return "\n".join(list(filter(pictures.has, kept)) or likely)

    return pd.Series(by_text(cells, item), cells.index, object)


def _pattern_answers(options: Options, meaning: str, patterns: list[str]) -> list[Answer]:
    """The answer that reads a column per picture."""
    scales = {mentioned_scale(pattern): pattern for pattern in patterns[::-1] if mentioned_scale(pattern)}
    choices = [dict(sorted(scales.items()))] if scales else [{"rating": pattern} for pattern in patterns[:3]]
    return [options.answer(meaning, columns=columns) for columns in choices]


def _likely_pattern(header: str) -> str:
    """The header with a star for what stands beside a scale's name, or else for its first number."""
    if scale := re.search(f"(?i){_SCALE}", header):
        return f"*{header[scale.start() :]}" if scale.start() else f"{scale[0]}*"
    return header if header.startswith("unnamed ") else re.sub(r"\d+", "*", header, count=1)


def _no_names(table: Table, headers: list[str], pictures: Pictures, options: Options) -> NothingRated:
    """Why no column is known to name the pictures, and those that may."""
    texts = {header: distinct(table.cells[header], 50) for header in headers}
    if pictures.paths:
        picture = os.path.relpath(pictures.paths[0], pictures.folder)
        cause = (
            f"{table.file}: none of its names matches a picture in {pictures.folder}, such as {picture!r}."
        )
        for header, names in texts.items():
            if names and (
                role(header).kind == "picture" or options.key(header) or any(map(has_extension, names))
            ):
                return NothingRated(
                    f"{cause} It has {names[0][:200]!r}. Check the folder, and the file's encoding=."
                )
        headers = [header for header in headers if any(map(pictures.has, texts[header]))]
        patterns = Counter[str]()
    else:
        cause = f"{table.file}: no column is known to name the pictures, among {headers[:20]}."
        patterns = Counter(map(_likely_pattern, [] if any(map(statistic, headers)) else headers))
        headers = [
            header for header in headers if patterns[_likely_pattern(header)] < 2 and len(texts[header]) > 1
        ]
    headers = [
        header
        for header in headers
        if role(header).kind in ("unknown", "other") and not mentioned_scale(header)
    ]
    headers.sort(
        key=lambda header: (
            all(map(is_number, texts[header])),
            -len(texts[header]),
            header.startswith("unnamed "),
        )
    )
    long = [
        options.answer(f"If {header!r} names them", columns={"picture": header}) for header in headers[:3]
    ]
    shared = [pattern for pattern, count in patterns.most_common() if count > 1]
    wide = _pattern_answers(options, "If each picture has a column, with its name for the star", shared)
    return NothingRated(cause, wide + long if 2 * len(patterns) < patterns.total() else long + wide)


def _column_items(table: Table, pictures: Pictures, options: Options) -> pd.Series:
    """The names in the columns that hold some. Columns that never disagree are one."""
    cells = table.cells
    free = [header for header in table.open_headers(options) if options.key(header) in (None, "picture")]
    called = [header for header in free if role(header).kind == "picture"]
    given = options.present("picture", cells)
    found = {}
    for header in given if "picture" in options.columns else free:
        texts = distinct(cells[header].iloc[: None if header in given + called else ROWS_TRIED], ROWS_TRIED)
        # Numbers may count rows or be ratings, and so find pictures by accident.
        if any(pictures.has(text) for text in texts if header in given + called or not is_number(text)):
            found[header] = _items(cells[header], pictures, options)
    if not found and not pictures.paths:
        found = {header: _items(cells[header], pictures, options) for header in given or called}
    counts = {header: len(distinct(items, ROWS_TRIED)) for header, items in found.items()}
    headers = sorted(filter(counts.get, counts), key=lambda header: (-counts[header], header not in called))
    if not headers:
        raise _no_names(table, free, pictures, options)
    headers = [header for header in headers if counts[header] > 1] or headers  # not the scale's drawing
    items = found[headers[0]]
    for header in headers[1:]:
        pairs = pd.DataFrame({0: items, 1: found[header]})[
            (items != "") & (found[header] != "")
        ].drop_duplicates()
        files = pairs.map(
            pictures.files if pictures.paths else lambda name: has_extension(name) and _key(name)[0]
        )
        if pairs.nunique().min() < len(pairs) or not files[0].equals(files[1]):
            answers = [
                options.answer(f"For {header!r}", columns={"picture": header}) for header in headers[:5]
            ]
            raise RatingsError(
                f"{table.file}: the columns {headers} all name pictures. Which were rated?", answers
            )
        items = items.mask(items == "", found[header])
    table.uses.update(dict.fromkeys(headers, "picture"))
    return items


def _picture_headers(table: Table, pictures: Pictures, options: Options) -> dict[str, tuple[str, str]]:
    """The pattern and the name in each header or label that has one: "* - valence" and "dog.jpg"."""
    headers = table.open_headers(options)
    within = functools.cache(pictures.within)
    names = defaultdict(set)
    split = {}
    for header in headers:
        for text in (header, table.labels[header]):
            if name := within(text):
                before, _, after = text.partition(name) if text.startswith(name) else text.rpartition(name)
                split[header] = (f"{before}*{after}", name)
                names[f"{before}*{after}"].add(name)
    split = {
        header: pair for header, pair in split.items() if len(names[pair[0]]) > 1 or has_extension(pair[1])
    }
    given = [header for key in options.columns for header in options.named(key) if "*" in header]
    for pattern in given + [pattern for pattern in names if len(names[pattern]) > 1]:
        shape = re.compile(re.escape(pattern).replace(r"\*", "(.+)"), re.IGNORECASE)
        for header in headers:  # also those of pictures that the folder lacks
            fit = shape.fullmatch(table.labels[header]) or shape.fullmatch(header)
            is_free = (
                fit and header not in split and not options.key(header) and role(fit[1]).kind == "unknown"
            )
            if (
                fit
                and is_free
                and (pattern != "*" or not names or has_extension(fit[1]) or is_number(fit[1]))
            ):
                split[header] = (pattern, fit[1])
    numbered = sorted({pattern for pattern, name in split.values() if name in ("0", "1", "2")})
    if numbered and not given:
        raise RatingsError(
            f"{table.file}: the numbers in headers like {numbered[0]!r} match pictures, but may count questions.",
            _pattern_answers(options, "If they are the pictures' names", numbered),
        )
    return split


def _stacked(table: Table, split: dict[str, tuple[str, str]], options: Options) -> pd.DataFrame:
    """A row per line and picture, and a column per pattern, beside those that name the rater or the scale."""
    cells = table.cells
    slots = pd.DataFrame(list(split.values()), list(split), ["pattern", "name"])
    slots["again"] = slots.groupby(["pattern", "name"]).cumcount()
    slots["slot"] = slots.groupby(["name", "again"], sort=False).ngroup()
    names = by_text(slots.drop_duplicates("slot")["name"], _tidy)
    grids = {}
    for pattern, its_slots in slots.groupby("pattern", sort=False):
        grids[pattern] = np.full((len(cells), len(names)), "", object)
        grids[pattern][:, its_slots["slot"]] = cells[its_slots.index].to_numpy()
        table.origins[pattern] = its_slots.index.tolist()
    is_answered = functools.reduce(np.logical_or, (grid != "" for grid in grids.values()))
    rows, positions = np.nonzero(is_answered)
    columns = {pattern: grid[is_answered] for pattern, grid in grids.items()} | {ITEM: names[positions]}
    for header in cells.columns.difference(split, sort=False):
        is_first = header in (cells.columns[0], FILE, *table.platform.raters)
        if (
            is_first
            or options.key(header)
            or role(header).kind in ("rater", "scale")
            or names_scales(cells[header])
        ):
            columns[header] = cells[header].to_numpy()[rows]
    return pd.DataFrame(columns, cells.index[rows], dtype=object)


def with_items(table: Table, pictures: Pictures, options: Options) -> pd.DataFrame:
    """The table's cells with a row for each picture that a line rates, whose name is under `ITEM`."""
    has_column = "picture" in options.columns or any(
        role(header).kind == "picture" for header in table.labels
    )
    has_pattern = any("*" in header for header in options.keys)
    if (has_pattern or not has_column) and (split := _picture_headers(table, pictures, options)):
        return _stacked(table, split, options)
    items = _column_items(table, pictures, options)
    if options.picture_above:
        items = items.mask(items == "").groupby(table.cells[FILE]).ffill().fillna("")
    return table.cells.assign(**{ITEM: items})


def _check_spellings(items: pd.Series, file_of: dict[str, str], reading: Reading) -> None:
    """Two names that find one file have to be spellings of one name. `items` has the first line of each."""
    first: dict[str, tuple[int, str]] = {}
    for line, name in items.items():
        other_line, other = first.setdefault(file_of.get(name, name), (line, name))
        extensions = {os.path.splitext(text)[1].casefold() for text in (name, other) if has_extension(text)}
        if len(extensions) > 1 or any(a != b for a, b in zip(_key(name), _key(other), strict=False)):
            raise RatingsError(
                f"{reading.place(other_line, line)}: {other!r} and {name!r} both match {file_of[name]}."
            )


def paired(entries: pd.DataFrame, pictures: Pictures, reading: Reading) -> pd.DataFrame:
    """The entries that have a picture, with its path, or else the first spelling of its name, as ``picture``."""
    options = reading.options
    is_nameless = entries["item"] == ""
    orphans = entries[is_nameless & by_text(entries["text"], is_number, bool)]
    if is_nameless.all() or (
        options.picture_above is None and len(orphans) >= max(2, (~is_nameless).sum() / 2)
    ):
        answers = [options.answer("If they rate the picture in a row above", picture_above=True)]
        answers = answers[: not options.picture_above]
        answers += [] if is_nameless.all() else [options.answer("To leave them out", picture_above=False)]
        line = (orphans if len(orphans) else entries)["line"].iloc[0]
        raise RatingsError(
            f"{reading.place(line)} has a rating but names no picture, like other rows.", answers
        )
    entries = reading.drop(entries, is_nameless, "no name")

    items = entries.drop_duplicates("item").set_index("line")["item"]
    several = {line: item.split("\n") for line, item in items.items() if "\n" in item}
    counts = Counter(name for item in items for name in item.split("\n"))
    for line, names in several.items():
        frequent = {name for names in several.values() for name in sorted(names, key=counts.__getitem__)[1:]}
        answers = [options.answer("If these were only shown beside it", ignore=sorted(frequent))]
        raise RatingsError(
            f"{reading.place(line)} names several pictures, {names[:5]}. Which was rated?", answers
        )
    file_of = {}
    spellings: dict[tuple, str] = {}
    for line, name in items.items():
        files = pictures.files(name) if pictures.paths else [spellings.setdefault(_key(name), name)]
        if len(files) > 1:
            raise RatingsError(
                f"{reading.place(line)}: {name!r} matches two files, {files[0]} and {files[1]}. "
                "Add the folder or the extension to the name, or move one file."
            )
        if files:
            file_of[name] = files[0]
    if not file_of:
        raise NothingRated(f"{reading.place(line)} rates {name!r}, and no such name is in {pictures.folder}.")
    _check_spellings(items, file_of, reading)
    entries = entries.assign(picture=entries["item"].map(file_of).astype("category"))
    return reading.drop(entries, entries["picture"].isna(), "no picture of this name")
