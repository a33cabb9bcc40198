"""From files and DataFrames to tables of text under a header."""

import csv
import functools
import io
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import clevercsv
import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from .platforms import platform_of, unwrapped
from .questions import FILE, UNREAD, Options, RatingsError, Reading, Table
from .words import MEANS, NO_ANSWER, folded, is_blank, is_emotion, is_number, listed, role, statistic

EXTENSIONS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".sav", ".zsav")
MAX_BYTES = 10**9
TOP = 50  # rows that are searched for the header
SAMPLE = 4_000  # characters from which the separator is told

Row = tuple[str, ...]


class Sheet(NamedTuple):
    """Rows of stripped text. With `labels`, the longer names of its columns, the first row is its header."""

    name: str
    rows: list[Row]
    labels: Row | None = None


def _text(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return str(value).strip()


def _frame_rows(frame: pd.DataFrame) -> list[Row]:
    text = functools.lru_cache(None, typed=True)(_text)
    columns = [
        map(text, column.astype(str) if column.dtype == object else column) for _, column in frame.items()
    ]
    return list(zip(*columns, strict=True))


def _frame_sheet(frame: pd.DataFrame) -> Sheet:
    """An index is a column too, unless it only numbers the rows."""
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True, names=[name or "" for name in frame.index.names])
    header = tuple(" ".join(map(str, listed(name))).strip() for name in frame.columns)
    return Sheet("", [header, *_frame_rows(frame)], ())


def _text_sheet(content: bytes, encoding: str | None) -> Sheet:
    try:
        text = (
            content.decode(encoding or "utf-8")
            if encoding or not content
            else UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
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
    strip = functools.cache(str.strip)  # so that equal cells share their memory
    rows = [tuple(map(strip, row)) for row in reader]
    # A stray quote makes one cell of the rows below it. A comment on several lines does not look like rows.
    for number, row in enumerate(rows if reader.line_num > len(rows) else [], 1):
        for line in "".join(row).split("\n")[1:]:
            parts = line.strip('"').split(separator)
            if len(parts) >= max(2, len(row)) and any(map(is_number, parts)):
                raise RatingsError(f"row {number} opens a quote that runs over the rows below it.")
    return Sheet("", rows)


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
        yield Sheet(about.name, list(map(tuple, rows)))


def _spss_sheet(path: Path) -> Sheet:
    """Value labels replace the codes that are no points of a scale: names, and ways not to answer."""
    import pyreadstat

    try:
        frame, about = pyreadstat.read_sav(str(path))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise RatingsError(f"this SPSS file cannot be read ({error}).") from None
    for header, labels in about.variable_value_labels.items():
        kind = role(header).kind
        are_names = all(re.search(r"\.\w{3,4}$", text) or role(text).name for text in labels.values())
        is_nominal = kind in ("picture", "label", "scale", "other") or (kind == "unknown" and are_names)
        if not (is_nominal and frame[header].dropna().isin(labels).all()):
            labels = {code: text for code, text in labels.items() if NO_ANSWER.search(text)}
        frame[header] = frame[header].astype(object).replace(labels).map(_text)
    return Sheet("", [tuple(about.column_names), *_frame_rows(frame)], tuple(map(_text, about.column_labels)))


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


def _chosen(sheets: list[Sheet], options: Options, names_picture: Callable[[str], Any]) -> list[Sheet]:
    """The sheets that ``sheet`` names, or else the only one that names pictures and ratings."""
    by_name = {sheet.name: sheet for sheet in sheets}
    if options.sheet is not None and "" not in by_name:
        if absent := [name for name in listed(options.sheet) if name not in by_name]:
            raise RatingsError(f"there is no sheet {absent[0]!r}, only {list(by_name)}.")
        return [by_name[name] for name in listed(options.sheet)]
    if len(sheets) < 2:
        return sheets
    likeness = {}
    for sheet in sheets:
        texts = {cell for row in sheet.rows[:TOP] for cell in row if cell}
        is_rated = any(
            role(text).name or role(text).kind == "rating" or folded(text) in options.keys for text in texts
        )
        likeness[sheet.name] = (any(map(names_picture, texts)), is_rated, bool(texts))
    names = [name for name in likeness if likeness[name] == max(likeness.values())]
    if len(names) > 1:
        answers = [options.answer(f"For {name!r}", sheet=name) for name in names[:5]]
        answers.append(options.answer("If they are parts of one study", sheet=names))
        raise RatingsError(f"the sheets {names} may all hold ratings.", answers)
    return [by_name[names[0]]]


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
    top = sheet.rows[:TOP]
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
        return (), (), range(len(sheet.rows), len(sheet.rows))
    best = max(scores, key=scores.__getitem__)
    if scores[best][0] == -3 or any(is_emotion(cell) for cell in top[best][1:2] if scores[best] == (2, 2)):
        raise RatingsError(
            f"no header found. The file needs a row of column names above row {min(scores) + 1}."
        )
    for second in (best + 1, best):
        if 0 < second < len(top) and (header := _two_rows(top[second - 1], top[second])):
            return header, (), range(second - 1, second + 1)
    return top[best], (), range(best, best + 1)


def _fitted(header: Row, body: dict[int, Row], options: Options) -> Row:
    """The header, once it is known to fit the rows, which are keyed by their numbers."""
    width = len(header)
    longer = {number: row for number, row in body.items() if len(row) > width}
    has_more = [number for number, row in longer.items() if set(row[width:]) - {"", "\\"}]
    if len(longer) == len(body):
        if options.row_names:
            return _fitted(("", *header), body, Options(row_names=False))
        first_cells = [row[0] for row in body.values()]
        is_numbered = first_cells[0] == "1" and all(map(str.isdigit, first_cells))
        if options.row_names is None and (has_more or is_numbered) and len(set(first_cells)) == len(body):
            answers = [options.answer("If each starts with a row name from R", row_names=True)]
            answers += [] if has_more else [options.answer("If not", row_names=False)]
            raise RatingsError(
                "every row has more cells than the header. Is there an unquoted decimal comma?", answers
            )
    elif longer and not any(is_number(row[-1]) for row in body.values() if len(row) == width):
        has_more += [
            number for number, row in longer.items() if row[width - 1].isdigit()
        ]  # pushed into a text column
    if has_more:
        raise RatingsError(
            f"row {has_more[0]} has {len(body[has_more[0]])} cells but the header has {width}. "
            "Is there a separator, such as a decimal comma, inside a cell that is not quoted?"
        )
    return header


def _unique(header: Row, labels: Row) -> dict[str, str]:
    """A distinct name for each column, and its label: the question, or else the header as it was."""
    seen = Counter([FILE])
    names = {}
    for position, (cell, label) in enumerate(zip_longest(header, labels[: len(header)], fillvalue=""), 1):
        name = re.sub(r"^'(.*)'$", r"\1", " ".join(cell.split())) or f"unnamed {position}"
        seen[name.casefold()] += 1
        count = seen[name.casefold()]
        names[name if count == 1 else f"{name} #{count}"] = " ".join(label.split()) or name
    return names


def _blocks(sheet: Sheet, options: Options) -> Iterator[tuple[dict[str, str], dict[int, Row]]]:
    """Headers with their rows by number: several where files were pasted under each other. Titles have no header."""
    header, labels, span = _find_header(sheet, options)
    yield {}, {number: row for number, row in enumerate(sheet.rows[: span.start], 1) if any(row)}
    names = {name for name in header if not is_blank(name) and not is_number(name)}
    spellings = {spell(name) for name in names for spell in (str, str.lower, str.title, str.upper)}
    body: dict[int, Row] = {}
    blocks = [(header, body)]
    for number, row in enumerate(sheet.rows[span.stop :], span.stop + 1):
        shares_names = not spellings.isdisjoint(row) and 2 * len(spellings.intersection(row)) >= len(names)
        if shares_names and any(row[1:]) and (row == header or not any(map(is_number, row))):
            body = {}
            blocks.append((row, body))
        elif any(row):
            body[number] = row
    for its_header, body in blocks:
        if body:
            yield _unique(_fitted(its_header, body, options), labels if its_header == header else ()), body


def read_tables(
    sources: Mapping[str, Path | pd.DataFrame], options: Options, names_picture: Callable[[str], Any]
) -> tuple[list[Table], Reading]:
    """The tables of `sources`, and the record of their reading. A line that is in no table stands above a header."""
    files: list[str] = []
    numbers: list[int] = []
    unread = []
    alike: dict[tuple, list[tuple[int, Sequence[Row]]]] = defaultdict(list)
    for file, source in sources.items():
        if options.ignores(file):
            unread.append(file)
            continue
        try:
            sheets = _read_sheets(source, options.encoding)
            chosen = _chosen(sheets, options, names_picture)
            unread += [f"{file} [{sheet.name}]" for sheet in sheets if sheet.name and sheet not in chosen]
            for sheet in chosen:
                for labels, body in _blocks(sheet, options):
                    alike[tuple(labels.items())].append((len(files), list(body.values())))
                    files += [f"{file} [{sheet.name}]" if len(chosen) > 1 else file] * len(body)
                    numbers += body
            unread += [] if files and files[-1].startswith(file) else [file]
        except RatingsError as error:
            raise RatingsError(f"{file}: {error.question}", error.answers) from None
    places = pd.DataFrame({"file": pd.Series(files, dtype=object), "row": np.array(numbers, int)})

    parts = defaultdict(list)
    for pairs, bodies in alike.items():
        if pairs:
            lines = np.concatenate([np.arange(start, start + len(rows)) for start, rows in bodies])
            width = len(pairs)
            rows = [
                row if len(row) == width else (row + ("NA",) * width)[:width]
                for _, body in bodies
                for row in body
            ]
            cells = pd.DataFrame(rows, lines, list(dict(pairs)), dtype=object)
            empty = [
                name for name in cells if name.startswith("unnamed ") and cells[name].isin(["", "NA"]).all()
            ]
            parts[frozenset(pair for pair in pairs if pair[0] not in empty)].append(cells.drop(columns=empty))
    tables = []
    for its_pairs, frames in parts.items():  # the same headers in another order
        cells = unwrapped(pd.concat(frames).sort_index())
        questions = dict(its_pairs)
        labels = {header: questions.get(header, header) for header in cells}
        cells = pd.concat([cells, places["file"][cells.index].rename(FILE)], axis=1)
        tables.append(Table(cells, labels, platform_of(labels)))
    if not tables:
        raise RatingsError(f"{next(iter(sources))}: there is no header, or no rows below it.")
    unread_rows = pd.DataFrame(
        {"file": unread, "row": np.nan, "item": "", "reason": UNREAD}, [-1] * len(unread)
    )
    return tables, Reading(options, places, [unread_rows])
