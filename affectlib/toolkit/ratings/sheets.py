"""From files and DataFrames to one table of text."""

import csv
import functools
import io
import json
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from .platforms import platform_of, unwrapped
from .questions import FILE, ROW, Options, RatingsError, Reading
from .words import MEANS, by_text, categorical, folded, is_emotion, is_number, listed, role, series, statistic

EXTENSIONS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".sav", ".zsav")
UNREAD = "a file or sheet that is empty, ignored or not chosen"
MAX_BYTES = 10**9
TOP = 50  # rows that are searched for the header
SAMPLE = 4_000  # characters from which the separator is told

_JSON_LIST = re.compile(r"\s*\[\s*\{")

Row = tuple[str, ...]
Sources = Mapping[str, Path | pd.DataFrame]
# By header and labels: each row's file, number and cells in one flat list, and the rows that are too long
Blocks = dict[tuple[Row, Row], tuple[list, list[tuple]]]


class Sheet:
    """Rows of text, of which the `top` ones are stripped.

    With `labels`, the longer names of its columns, the first row is its header.
    """

    def __init__(self, rows: Iterable[Sequence[str]], labels: Row | None = None) -> None:
        self.rest = iter(rows)
        self.top = [tuple(map(str.strip, row)) for row in islice(self.rest, TOP)]
        self.labels = labels


def _text(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    return "" if pd.isna(value) else re.sub(r"(?<=\d)\.0$", "", str(value).strip())


def _frame_rows(frame: pd.DataFrame) -> Iterator[Row]:
    """An index is a column too, unless it only numbers the rows. A pivot table is turned back."""
    if frame.columns.nlevels > 1 and any(frame.columns.names):
        frame = pd.DataFrame(frame.stack(list(filter(None, frame.columns.names))))
        frame = frame.rename(columns={0: "rating"})
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True, names=[name or "" for name in frame.index.names])
    yield tuple(" ".join(map(str, listed(name))) for name in frame)
    yield from zip(
        *(by_text(column.astype(str).fillna(""), _text) for _, column in frame.items()), strict=True
    )


def is_json_table(path: Path) -> bool:
    if path.suffix.lower() != ".json":
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(_JSON_LIST.match(file.read(SAMPLE)))


def _json_rows(text: str) -> Iterator[Row]:
    """A list of trials, as jsPsych saves them. What is nested stays JSON, as in its CSV files."""
    try:
        trials = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RatingsError(f"this is not valid JSON ({error}).") from None
    if not all(isinstance(trial, dict) for trial in trials):
        raise RatingsError("this JSON is not a list of trials.")
    table = pd.DataFrame(trials, dtype=object)
    return _frame_rows(table.map(lambda cell: json.dumps(cell) if isinstance(cell, dict | list) else cell))


def _text_rows(content: bytes, encoding: str | None) -> Iterator[Sequence[str]]:
    guesses = ["utf-8", "windows-1252"]
    text = (
        content.decode(encoding)
        if encoding
        else UnicodeDammit(content or b" ", user_encodings=guesses).unicode_markup
    )
    if text is None or "\0" in text:
        raise RatingsError("this is not a table. Save it as .csv or .xlsx, or pass its encoding=.")
    text = text.replace("\ufeff", "")
    if _JSON_LIST.match(text):
        return _json_rows(text)
    dialect = clevercsv.Sniffer().sniff(text[:SAMPLE], delimiters=list(",;\t|"))
    separator = "," if dialect is None else dialect.delimiter or " "
    csv.field_size_limit(MAX_BYTES)  # a cell may hold a trace of the gaze
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return _with_closed_quotes(reader, separator) if '"' in text else reader


def _with_closed_quotes(reader: Any, separator: str) -> Iterator[list[str]]:
    """A stray quote makes one cell of the rows below it. A comment on several lines does not look like rows."""
    further = 0  # lines, beyond one for each row
    for number, row in enumerate(reader, 1):
        if reader.line_num > number + further:
            further = reader.line_num - number
            for line in "".join(row).split("\n")[1:]:
                parts = line.split(separator)
                if len(parts) >= max(2, len(row)) and any(map(is_number, parts)):
                    raise RatingsError(f"row {number} opens a quote that runs over the rows below it.")
        yield row


def _check_formulas(archive: zipfile.ZipFile) -> None:
    """Programs that write formulas store no value with them, or store 0 and ask for a recalculation."""
    parts = [archive.read(name) for name in archive.namelist() if re.match("xl/work.*xml$", name)]
    xml = b"".join(parts).decode(errors="ignore")
    zero = "0?" if 'fullCalcOnLoad="1"' in xml else ""
    if cell := re.search(rf'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*</f>(</c>|<v ?/>|<v>{zero}</v>)', xml):
        raise RatingsError(f"{cell[1]} has a formula without a value. Open it in a spreadsheet and save it.")


def _workbook_sheets(content: bytes) -> Iterator[tuple[str, Sheet]]:
    if content.startswith(b"PK"):
        _check_formulas(zipfile.ZipFile(io.BytesIO(content)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    can_merge = b"opendocument" not in content[:100]
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=can_merge)
            rows: list = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            for (top, left), (bottom, _) in sheet.merged_cell_ranges if can_merge else ():
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            yield about.name, Sheet(tuple(map(_text, row)) for row in rows)


def _spss_sheet(path: Path) -> Sheet:
    import pyreadstat

    try:
        frame, about = pyreadstat.read_sav(str(path), apply_value_formats=True, formats_as_category=False)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise RatingsError(f"it cannot be read ({error}).") from None
    return Sheet(_frame_rows(frame), tuple(map(_text, about.column_labels)))


def _sheets(source: Path | pd.DataFrame, options: Options) -> dict[str, Sheet]:
    """By name, which is "" outside a workbook. The content decides the format, not the extension."""
    if isinstance(source, pd.DataFrame):
        return {"": Sheet(_frame_rows(source), ())}
    if source.stat().st_size > MAX_BYTES:
        raise RatingsError("the file is larger than the limit of 1 GB.")
    content = source.read_bytes()
    if content.startswith((b"$FL2", b"$FL3")):
        return {"": _spss_sheet(source)}
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return dict(_workbook_sheets(content))
    options.applied.add("encoding")
    return {"": Sheet(_text_rows(content, options.encoding))}


def _chosen(sheets: dict[str, Sheet], options: Options) -> list[str]:
    """The sheets that ``sheet`` names, or else the only one with a table that has numbers or emotions."""
    if options.sheet and any(sheets):
        if not set(options.sheet) <= sheets.keys():
            raise RatingsError(f"sheet= has {options.sheet}, but there are only {list(sheets)}.")
        options.applied.add("sheet")
        return options.sheet
    names = []
    for name, sheet in sheets.items():
        if any(is_number(cell) or is_emotion(cell) for row in sheet.top for cell in row[1:]):
            names.append(name)
    if len(names) > 1:
        answers = [options.answer(f"For {name!r}", sheet=name) for name in names[:5]]
        answers.append(options.answer("If they are parts of one study", sheet=names))
        raise RatingsError(f"the sheets {names} may all hold ratings.", answers)
    return names or list(sheets)[:1]


def _two_rows(upper: Row, lower: Row) -> Row | None:
    """One header from two rows such as "Valence" over "M" and "SD", or None if these are not such rows."""
    has_statistics = any(statistic(cell) or folded(cell) in MEANS for cell in lower)
    is_whole = any(role(cell).name for cell in lower) or not has_statistics
    if any(map(is_number, lower)) or (any(lower[:1]) and is_whole):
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
    if sheet.labels is not None:
        return top[0], sheet.labels, range(1)
    for number, (upper, lower) in enumerate(pairwise(top)):  # Qualtrics has its questions in a second row
        has_ids = "ImportId" in str(top[number + 2 : number + 3])
        if has_ids or ("ResponseId" in upper and "Response ID" in lower):
            return upper, lower, range(number, number + 2 + has_ids)
    named = {folded(header) for headers in options.columns.values() for header in listed(headers)}

    def score(number: int) -> tuple[int, int]:
        cells = set(top[number]) - {""}
        known = sum(role(cell).kind not in ("unknown", "emotion") or folded(cell) in named for cell in cells)
        return 2 * known - 3 * any(map(is_number, cells)), len(cells)

    best = max((number for number, row in enumerate(top) if any(row[1:])), key=score, default=None)
    if best is None:
        return (), (), range(0)
    if score(best)[0] == -3:
        raise RatingsError("no header found. The file needs a row of column names above its ratings.")
    for second in (best + 1, best):
        if 0 < second < len(top) and (header := _two_rows(top[second - 1], top[second])):
            return header, (), range(second - 1, second + 1)
    return top[best], (), range(best, best + 1)


def _is_header(row: Sequence[str], names: set[str]) -> bool:
    cells = set(row) - {""}
    return len(cells) > 1 and all(role(cell).kind != "unknown" for cell in cells - names)


def _is_pivot(top: list[Row]) -> bool:
    """As pandas writes one: two rows of headers, each after its name if it has one, and a row with the index's name."""
    if len(top) < 4 or not len(top[0]) == len(top[1]) == len(top[2]) > 2:
        return False
    upper, lower, (index, *gaps) = top[:3]
    is_spanning = len(set(upper[1:])) < len(gaps) or not upper[0]
    return (
        is_spanning
        and bool(upper[0] or lower[0])
        and role(index).kind in ("picture", "rater")
        and not any(gaps)
    )


def _collect_pivot(file: str, sheet: Sheet, blocks: Blocks) -> None:
    """Add the rows that the pivot table was made from. A named row of headers becomes a column again."""
    named = [row for row in sheet.top[:2] if row[0]]
    names, *keys = zip(*named, strict=True)
    headers = next((row[1:] for row in sheet.top[:2] if not row[0]), ["rating"] * len(keys))
    own = tuple(dict.fromkeys(headers))
    cells, _ = blocks[(sheet.top[2][0], *names, *own), ()]
    for number, row in enumerate(chain(sheet.top[3:], sheet.rest), 4):
        if any(row) and len(row) != len(keys) + 1:
            raise RatingsError(f"row {number} has {len(row)} cells but the header has {len(keys) + 1}.")
        by_key: dict[Row, dict[str, str]] = defaultdict(dict)
        for key, header, cell in zip(keys, headers, row[1:], strict=False):
            by_key[key][header] = cell.strip()
        for key, answers in by_key.items():
            if any(answers.values()):
                cells += file, number, row[0].strip(), *key, *(answers.get(header, "") for header in own)


def _collect(file: str, sheet: Sheet, options: Options, blocks: Blocks) -> None:
    """Add the rows under their headers: several, where files were pasted under each other. Titles have none."""
    if _is_pivot(sheet.top):
        _collect_pivot(file, sheet, blocks)
        return
    header, labels, span = _find_header(sheet, options)
    names = set(header) - {""}
    if not header:  # a list of names, or nothing
        return
    for number, title in enumerate(sheet.top[: span.start], 1):
        blocks[(), ()][0].extend([file, number] if any(title) else [])
    corner = ("",) * bool(options.row_names)
    header = corner + header
    cells, longer = blocks[header, labels]
    stripped = functools.cache(str.strip)  # so that equal cells share their memory
    for number, row in enumerate(chain(sheet.top[span.stop :], sheet.rest), span.stop + 1):
        if not names.isdisjoint(row) and _is_header(row, names):
            header = (*corner, *row)
            cells, longer = blocks[header, ()]
        elif any(row):
            if len(row) != len(header):
                if len(row) > len(header):
                    longer.append((file, number, row))
                row = [*row, *["NA"] * len(header)][: len(header)]
            cells += file, number
            cells += map(stripped, row)


def _check_longer(header: Row, longer: list[tuple], are_all: bool, options: Options) -> None:
    """Rows with more cells than the header. A separator at the end of every row is harmless."""
    width = len(header)
    if are_all and options.row_names is None and all(row[0].isdigit() for _, _, row in longer):
        answers = [options.answer("If each starts with a row name from R", row_names=True)]
        if not any(row[width] for _, _, row in longer):
            answers.append(options.answer("If not", row_names=False))
        raise RatingsError(f"{longer[0][0]}: every row has more cells than the header.", answers)
    for file, number, row in longer:
        if set(row[width:]) - {"", "\\"} or (not are_all and header[-1] and row[width - 1].isdigit()):
            raise RatingsError(
                f"{file}: row {number} has {len(row)} cells but the header has {width}. Is there a separator, such as "
                "a decimal comma, in a cell without quotes? If rows start with names from R, pass row_names=True."
            )


def _joined(blocks: Blocks, options: Options) -> tuple[pd.DataFrame, dict[str, str]]:
    """The blocks under each other, and each column's label. Columns are one if name and label are the same."""
    frames = []
    labels = {}
    spellings: dict[str, dict] = defaultdict(dict)
    for (header, its_labels), (flat, longer) in blocks.items():
        seen = Counter[tuple]()
        names = [FILE, ROW]
        for cell, label in zip_longest(header, its_labels[: len(header)], fillvalue=""):
            name = " ".join(cell.strip("'").split()) or f"unnamed {len(names) - 1}"
            seen[folded(name), label] += 1
            twins = spellings[folded(name)]
            unique = f"{name} #{len(twins) + 1}" if twins else name
            names.append(twins.setdefault((label, seen[folded(name), label]), unique))
            labels[names[-1]] = " ".join(label.split()) or name
        grid = np.fromiter(flat, object, len(flat)).reshape(-1, len(names))
        _check_longer(header, longer, len(longer) == len(grid), options)
        frames.append(pd.DataFrame(grid, columns=names, dtype=object, copy=False))
    frames = [frame.reindex(columns=[FILE, ROW, *labels], fill_value="") for frame in frames]
    cells = unwrapped(pd.concat(frames, ignore_index=True).astype({ROW: int}))
    cells[FILE] = categorical(cells[FILE])
    return cells, {header: labels.get(header, header) for header in cells.columns[2:]}


def _check_one_platform(blocks: Blocks, options: Options) -> None:
    """In one table, one program's rules would be applied to the other's rows."""
    files: dict[str, dict] = defaultdict(dict)  # by platform, as keys in their order
    for (header, _), (flat, _) in blocks.items():
        if name := platform_of(header).name:
            files[name] |= dict.fromkeys(flat[:: len(header) + 2])
    if len(files) < 2:
        return
    answers = []
    for name, own in files.items():
        others = [file for its_files in files.values() for file in its_files if file not in own]
        if others:
            answers.append(options.answer(f"To leave out all but {name}'s", ignore=others))
    sources = series(f"{name} ({series(own, 1)})" for name, own in files.items())
    raise RatingsError(
        f"The files come from {sources}, which record answers differently. To pool them, save each program's "
        "ratings in a file of their own, and read those files together. In Python, with any answers that it asks for:\n"
        "    import affectlib as al\n"
        "    trials = al.load_ratings(ONE_PROGRAMS_FILES, PICTURES).trials\n"
        '    trials[["rater", "picture", "scale", "rating"]].to_csv(NEW_FILE, index=False)',
        answers,
    )


def read_table(sources: Sources, options: Options) -> Reading:
    blocks: Blocks = defaultdict(lambda: ([], []))
    every_sheet: list[str] = []
    for file, source in sources.items():
        try:
            sheets = {} if options.ignores(file) else _sheets(source, options)
            names = {name: f"{file} [{name}]" if len(sheets) > 1 else file for name in sheets}
            every_sheet += names.values() or [file]
            for name in _chosen(sheets, options):
                if not options.ignores(names[name]):
                    _collect(names[name], sheets[name], options, blocks)
        except RatingsError as error:
            raise RatingsError(f"{file}: {error.question}", error.answers) from None
        except (UnicodeError, CalamineError, zipfile.BadZipFile) as error:
            raise RatingsError(f"{file}: it cannot be read ({error}).") from None
    blocks = {key: block for key, block in blocks.items() if block[0]}
    if not any(header for header, _ in blocks):
        raise RatingsError(f"{every_sheet[0]}: there is no header, or no rows below it.")
    _check_one_platform(blocks, options)
    reading = Reading(options, *_joined(blocks, options))
    unread = pd.Index(every_sheet).difference(reading.cells[FILE].unique())
    reading.leave_out_files(unread, UNREAD)
    return reading
