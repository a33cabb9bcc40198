"""From files and DataFrames to tables of text under a header."""

import csv
import functools
import io
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from .platforms import platform_of, unwrapped
from .questions import FILE, UNREAD, Options, RatingsError, Reading, Table
from .words import MEANS, NO_ANSWER, by_text, folded, is_blank, is_emotion, is_number, listed, role, statistic

EXTENSIONS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".sav", ".zsav")
MAX_BYTES = 10**9
TOP = 50  # rows that are searched for the header
SAMPLE = 4_000  # characters from which the separator is told

Row = tuple[str, ...]


class Sheet:
    """Rows of stripped text. With `labels`, the longer names of its columns, the first row is its header.

    Each distinct text is kept once. `codes` has its position in `texts` for each cell, and 0 beyond a row's end.
    """

    def __init__(self, name: str, rows: Iterable[Sequence[str]], labels: Row | None = None) -> None:
        self.name = name
        self.labels = labels
        positions: dict[str, int] = defaultdict(count(1).__next__)
        remaining = iter(rows)
        flat = [np.zeros(0, np.int32)]
        lengths: list[int] = []
        while some := list(islice(remaining, 500)):  # few enough to stay in the processor's cache
            flat.append(np.fromiter(map(positions.__getitem__, chain.from_iterable(some)), np.int32))
            lengths += map(len, some)
        self.lengths = np.array(lengths, int)
        is_cell = np.arange(self.lengths.max(initial=0)) < self.lengths[:, None]
        self.codes = np.zeros(is_cell.shape, np.int32)
        self.codes[is_cell] = np.concatenate(flat)
        self.texts = np.array(["NA", *map(str.strip, positions)], object)
        self.top = [self.row(number) for number in range(min(TOP, len(lengths)))]

    def row(self, number: int) -> Row:
        return tuple(self.texts[self.codes[number, : self.lengths[number]]])

    def count(self, test: Callable[[str], Any]) -> np.ndarray:
        """How many cells of each row pass a test."""
        return np.array([False, *map(test, self.texts[1:])], bool)[self.codes].sum(axis=1)


def _text(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    return "" if pd.isna(value) else re.sub(r"^nan$|(?<=\d)\.0$", "", str(value).strip())


def _frame_sheet(frame: pd.DataFrame, labels: Row = ()) -> Sheet:
    """An index is a column too, unless it only numbers the rows."""
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True, names=[name or "" for name in frame.index.names])
    header = tuple(" ".join(map(str, listed(name))).strip() for name in frame.columns)
    columns = [by_text(column.astype(str), _text) for _, column in frame.items()]
    return Sheet("", [header, *zip(*columns, strict=True)], labels)


def _text_sheet(content: bytes, encoding: str | None) -> Sheet:
    try:
        guesses = ["utf-8", "windows-1252"]
        text = (
            content.decode(encoding)
            if encoding
            else UnicodeDammit(content, user_encodings=guesses).unicode_markup
        )
    except UnicodeError as error:
        raise RatingsError(f"this is not {encoding} ({error}).") from None
    if text is None or "\0" in text:
        raise RatingsError("this is not a table. Save it as .csv or .xlsx, or pass its encoding=.")
    text = text.replace("\ufeff", "")
    dialect = clevercsv.Sniffer().sniff(text[:SAMPLE], delimiters=list(",;\t|"))
    separator = "," if dialect is None else dialect.delimiter or " "
    csv.field_size_limit(MAX_BYTES)  # a cell may hold a trace of the gaze
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    sheet = Sheet("", reader)
    # A stray quote makes one cell of the rows below it. A comment on several lines does not look like rows.
    for number in np.flatnonzero(sheet.count(lambda cell: "\n" in cell)):
        for line in "".join(sheet.row(number)).split("\n")[1:]:
            parts = line.strip('"').split(separator)
            if len(parts) >= max(2, sheet.lengths[number]) and any(map(is_number, parts)):
                raise RatingsError(f"row {number + 1} opens a quote that runs over the rows below it.")
    return sheet


def _formulas_without_value(content: bytes, sheet_number: int) -> Iterator[tuple[int, int]]:
    """Programs that write formulas store no value with them, or store 0 and ask for a recalculation."""
    name = f"xl/worksheets/sheet{sheet_number}.xml"
    if (
        not content.startswith(b"PK")
        or name not in (archive := zipfile.ZipFile(io.BytesIO(content))).namelist()
    ):
        return
    zero = "0?" if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") else ""
    cell = rf'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^<]*</f>(?:</c>|<v ?/>|<v>{zero}</v>)'
    for letters, row in re.findall(cell.encode(), archive.read(name)):
        column = functools.reduce(lambda total, letter: 26 * total + letter - ord("@"), letters, 0)
        yield int(row) - 1, column - 1


def _workbook_sheets(content: bytes) -> Iterator[Sheet]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    is_ods = b"opendocument" in content[:100]
    for sheet_number, about in enumerate(book.sheets_metadata, 1):
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
        rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
        for (top, left), (bottom, _) in [] if is_ods else sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        for number, column in _formulas_without_value(content, sheet_number):
            for row in rows[number : number + 1]:
                row += [""] * (column + 1 - len(row))
                row[column] = "=(a formula without a value)"
        yield Sheet(about.name, rows)


def _spss_sheet(path: Path) -> Sheet:
    """Value labels replace the codes that are no points of a scale: names, and ways not to answer."""
    import pyreadstat

    try:
        frame, about = pyreadstat.read_sav(str(path))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise RatingsError(f"this SPSS file cannot be read ({error}).") from None
    for header, labels in about.variable_value_labels.items():
        are_names = all(
            re.search(r"\.\w{3,4}$", text) or role(text).kind == "values" for text in labels.values()
        )
        if not (are_names or role(header).kind in ("picture", "label", "scale", "other")):
            labels = {code: text for code, text in labels.items() if NO_ANSWER.search(text)}
        frame[header] = frame[header].astype(object).replace(labels)
    return _frame_sheet(frame, tuple(map(_text, about.column_labels)))


def _read_sheets(source: Path | pd.DataFrame, encoding: str | None) -> list[Sheet]:
    """The content decides the format, not the extension."""
    if isinstance(source, pd.DataFrame):
        return [_frame_sheet(source)]
    if source.stat().st_size > MAX_BYTES:
        raise RatingsError(f"the file is larger than the limit of {MAX_BYTES // 10**9} GB.")
    content = source.read_bytes()
    if content.startswith((b"$FL2", b"$FL3")):
        return [_spss_sheet(source)]
    if not content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return [_text_sheet(content, encoding)]
    try:
        return list(_workbook_sheets(content))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise RatingsError(f"this workbook cannot be read ({error}). Save it as .xlsx or .csv.") from None


def _chosen(sheets: list[Sheet], options: Options) -> list[Sheet]:
    """The sheets that ``sheet`` names, or else the only one with a table that has numbers or emotions."""
    by_name = {sheet.name: sheet for sheet in sheets}
    if "" in by_name or not sheets:
        return sheets
    names = listed(options.sheet)
    if absent := [name for name in names if name not in by_name]:
        raise RatingsError(f"there is no sheet {absent[0]!r}, only {list(by_name)}.")
    for sheet in [] if names else sheets:
        if any(is_number(cell) or is_emotion(cell) for row in sheet.top for cell in row[1:]):
            names.append(sheet.name)
    if len(names) > 1 and options.sheet is None:
        answers = [options.answer(f"For {name!r}", sheet=name) for name in names[:5]]
        answers.append(options.answer("If they are parts of one study", sheet=names))
        raise RatingsError(f"the sheets {names} may all hold ratings.", answers)
    return [by_name[name] for name in names] or sheets[:1]


def _two_rows(upper: Row, lower: Row) -> Row | None:
    """One header from two rows such as "Valence" over "M" and "SD", or None if these are not such rows."""
    filled = list(filter(None, lower))
    has_statistics = any(statistic(cell) or folded(cell) in MEANS for cell in filled)
    is_whole = any(role(cell).name for cell in filled) or not has_statistics
    if (
        not filled
        or any(map(is_number, filled))
        or (lower[0] and is_whole and len(set(filled)) == len(filled))
    ):
        return None
    header: list[str] = []
    heading = ""
    spans = False
    for above, below in zip_longest(upper, lower, fillvalue=""):
        spans |= bool(heading and below) and above in ("", heading)
        heading = (above or heading) if header else ""  # a title in the first column spans nothing
        header.append(f"{heading} {below}".strip() if below and below != above else above)
    return tuple(header) if spans else None


def _find_header(sheet: Sheet, options: Options) -> tuple[Row, Row, range]:
    """The header, its labels, and the positions of their rows. It is the row with the most names that are known."""
    top = sheet.top
    for number, (upper, lower) in enumerate(pairwise(top)):  # Qualtrics has its questions in a second row
        has_ids = any(
            cell.startswith('{"ImportId"') for row in top[number + 2 : number + 3] for cell in row[:1]
        )
        if has_ids or {("StartDate", "Start Date"), ("ResponseId", "Response ID")} & set(
            zip(upper, lower, strict=False)
        ):
            return upper, lower, range(number, number + 2 + has_ids)
    if sheet.labels is not None:
        return top[0], sheet.labels, range(1)
    named = {*options.keys, *map(folded, options.emotions or ())}
    scores: dict[int, tuple[int, int]] = {}
    for number, row in enumerate(top):
        filled = set(row) - {""}
        has_number = any(map(is_number, filled))
        best_score, best_width = max(scores.values(), default=(0, 0))
        if has_number and best_score > 2 and len(filled) >= best_width:
            break  # the data have begun
        known = sum(
            role(cell).kind != "unknown" or folded(cell) in named for cell in filled if not is_number(cell)
        )
        if any(row[1:]):
            scores[number] = (2 * known - 3 * has_number, len(filled))
    if not scores:
        return (), (), range(len(sheet.codes), len(sheet.codes))
    best = max(scores, key=scores.__getitem__)
    if scores[best][0] == -3 or any(is_emotion(cell) for cell in top[best][1:2] if scores[best] == (2, 2)):
        raise RatingsError(
            f"no header found. The file needs a row of column names above row {min(scores) + 1}."
        )
    for second in (best + 1, best):
        if 0 < second < len(top) and (header := _two_rows(top[second - 1], top[second])):
            return header, (), range(second - 1, second + 1)
    return top[best], (), range(best, best + 1)


def _fitted(header: Row, sheet: Sheet, body: np.ndarray, options: Options) -> Row:
    """The header, once it is known to fit the rows at the positions `body`."""
    header = ("",) * bool(options.row_names) + header
    width = len(header)
    longer = body[sheet.lengths[body] > width]
    are_all = len(longer) == len(body)
    if are_all and options.row_names is None and all(map(str.isdigit, sheet.texts[sheet.codes[body, 0]])):
        answers = [options.answer("If each starts with a row name from R", row_names=True)]
        if not any(sheet.texts[sheet.codes[body, width]]):
            answers.append(options.answer("If not", row_names=False))
        raise RatingsError("every row has more cells than the header.", answers)
    for number in longer:  # a separator at the end of every row is harmless
        row = sheet.row(number)
        if set(row[width:]) - {"", "\\"} or (not are_all and header[-1] and row[width - 1].isdigit()):
            raise RatingsError(
                f"row {number + 1} has {len(row)} cells but the header has {width}. Is there a separator, such as a "
                "decimal comma, in a cell without quotes? If rows start with names from R, pass row_names=True."
            )
    return header


def _unique(header: Row, labels: Row) -> dict[str, str]:
    """A distinct name for each column, and its label: the question, or else the header as it was."""
    seen = Counter([FILE])
    names = {}
    for position, (cell, label) in enumerate(zip_longest(header, labels[: len(header)], fillvalue=""), 1):
        name = re.sub(r"^'(.*)'$", r"\1", " ".join(cell.split())) or f"unnamed {position}"
        seen[name.casefold()] += 1
        times = seen[name.casefold()]
        names[name if times == 1 else f"{name} #{times}"] = " ".join(label.split()) or name
    return names


def _blocks(sheet: Sheet, options: Options) -> Iterator[tuple[dict[str, str], np.ndarray]]:
    """Headers with the positions of their rows: several where files were pasted under each other. Titles have none."""
    header, labels, span = _find_header(sheet, options)
    filled = np.flatnonzero(sheet.count(bool))
    yield {}, filled[filled < span.start]
    body = filled[filled >= span.stop]
    names = {folded(name) for name in header if not is_blank(name) and not is_number(name)}
    shared = sheet.count(lambda cell: folded(cell) in names)
    headers = {-1: header}
    for number in body[2 * shared[body] >= max(1, len(names))]:
        row = sheet.row(number)
        if any(row[1:]) and (row == header or not any(map(is_number, row))):
            headers[number] = row
    for start, stop in pairwise([*headers, len(sheet.codes)]):
        rows = body[body.searchsorted(start, "right") : body.searchsorted(stop)]
        if len(rows):
            fitted = _fitted(headers[start], sheet, rows, options)
            yield _unique(fitted, labels if headers[start] == header else ()), rows


def read_tables(sources: Mapping[str, Path | pd.DataFrame], options: Options) -> Reading:
    """A reading that has the tables of `sources`. A line that is in no table stands above a header."""
    files: list[str] = []
    numbers = []
    unread = []
    alike = defaultdict(list)
    for file, source in sources.items():
        try:
            sheets = [] if options.ignores(file) else _read_sheets(source, options.encoding)
            chosen = _chosen(sheets, options)
            for sheet in chosen:
                for labels, rows in _blocks(sheet, options):
                    codes = np.pad(sheet.codes[rows], [(0, 0), (0, len(labels))])[:, : len(labels)]
                    alike[tuple(labels.items())].append(
                        (sheet.texts[codes], len(files) + np.arange(len(rows)))
                    )
                    files += [f"{file} [{sheet.name}]" if len(chosen) > 1 else file] * len(rows)
                    numbers.append(rows + 1)
        except RatingsError as error:
            raise RatingsError(f"{file}: {error.question}", error.answers) from None
        unread += [f"{file} [{sheet.name}]" for sheet in sheets if sheet not in chosen]
        unread += [] if files and files[-1].startswith(file) else [file]
    alike.pop((), None)
    if not alike:
        raise RatingsError(f"{next(iter(sources))}: there is no header, or no rows below it.")
    places = pd.DataFrame({"file": pd.Series(files, dtype=object), "row": np.concatenate(numbers)})
    tables = []
    for pairs, blocks in alike.items():
        texts, lines = map(np.concatenate, zip(*blocks, strict=True))
        cells = unwrapped(pd.DataFrame(texts, lines, list(dict(pairs)), dtype=object))
        labels = {header: header for header in cells} | dict(pairs)
        tables.append(Table(cells.join(places["file"].rename(FILE)), labels, platform_of(labels)))
    unread_rows = pd.DataFrame(
        {"file": unread, "row": np.nan, "item": "", "reason": UNREAD}, [-1] * len(unread)
    )
    return Reading(options, tables, places, [unread_rows])
