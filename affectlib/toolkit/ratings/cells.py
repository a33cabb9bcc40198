"""From a text file, a workbook or an SPSS file to rows of text."""

import csv
import io
import re
import zipfile
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from .headers import role
from .matching import has_extension
from .options import NothingRated, RatingsError
from .values import NO_ANSWER

EXTENSIONS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".sav", ".zsav")
MAX_BYTES = 10**9
SAMPLE = 20_000  # characters from which the separator is told
AS_TEXT: dict[str, Any] = {
    "dtype": object,
    "na_filter": False,
    "skip_blank_lines": False,
    "skipinitialspace": True,
}

Row = tuple[str, ...]


@dataclass(frozen=True)
class Sheet:
    """Stripped text, None beyond a row's end. `labels` are the longer names that SPSS keeps for its columns."""

    name: str
    cells: pd.DataFrame
    labels: Row = ()

    def head(self, count: int) -> list[Row]:
        return [tuple(cell for cell in row if cell is not None) for row in self.cells[:count].to_numpy()]


def _text(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value).strip()


def _check_quotes(sheet: Sheet, separator: str) -> None:
    """A stray quote makes one cell of the rows below it. A comment on several lines does not look like rows."""
    for number, row in enumerate(sheet.head(len(sheet.cells)), 1):
        for line in "".join(row).split("\n")[1:]:
            parts = line.split(separator)
            has_number = any(re.fullmatch(r'\s*-?[\d.,]+"?', part) for part in parts)
            if has_number and len(parts) >= max(2, len(row)):
                raise RatingsError(f"row {number} opens a quote that runs over the rows below it: {line!r}.")


def _separator(text: str) -> str:
    """Spaces separate cells only in a file in which nothing else does."""
    lines = [line for line in text[:SAMPLE].split("\n")[:100] if line.strip()]
    sample = "\n".join(lines)
    common = [separator for separator in ",;\t|" if sample.count(separator) > len(lines) / 4]
    if len(common) < 2:
        return common[0] if common else " "
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=common)
    return (dialect and dialect.delimiter) or max(common, key=sample.count)


def _text_sheet(content: bytes) -> Sheet:
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup if content else ""
    if text is None or "\0" in text:
        raise RatingsError("this is not a table. Save it as .csv or .xlsx.")
    if not text.strip("\ufeff \t\r\n"):
        raise NothingRated("no header found: the file is empty.")
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    separator = _separator(text)
    content = text.encode()
    # pandas reads faster, but does not tell a short row from one with empty cells.
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    widths: list[int] = []
    try:
        widths.extend(map(len, rows))
        raw = pd.read_csv(io.BytesIO(content), sep=separator, names=range(max(widths)), **AS_TEXT)
    except (csv.Error, pd.errors.ParserError) as error:
        number = len(widths) + isinstance(error, csv.Error)
        raise RatingsError(
            f"row {number} opens a quote that is not closed, or cannot be read ({error})."
        ) from None
    lengths = np.array(widths)
    columns = {}
    for position, (_, cells) in enumerate(raw.items()):
        codes, distinct = pd.factorize(cells.to_numpy())
        stripped = np.array([*map(str.strip, distinct), None], object)
        columns[position] = stripped[np.where(lengths > position, codes, -1)]
    sheet = Sheet("", pd.DataFrame(columns, dtype=object, copy=False))
    if rows.line_num > len(widths):
        _check_quotes(sheet, separator)
    return sheet


def _has_uncalculated_formulas(content: bytes) -> bool:
    """Programs that write formulas store no value with them, or store 0 and ask for a recalculation."""
    if not content.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return False
        zero = rb"0?" if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") else b""
        formula = re.compile(rb"</f>(</c>|<v ?/>|<v>" + zero + rb"</v>)")
        sheets = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        return any(formula.search(archive.read(name)) for name in sheets)


def _show_formulas(content: bytes, name: str, rows: list[list[str]]) -> None:
    """Put each formula that has no value into its cell, where it will not pass for 0 or a gap."""
    import openpyxl

    stored = openpyxl.load_workbook(io.BytesIO(content), read_only=True)[name]
    for row, cells in zip(rows, stored.iter_rows(), strict=False):
        row += [""] * (len(cells) - len(row))
        for position, cell in enumerate(cells):
            if cell.data_type == "f" and row[position] in ("", "0"):
                row[position] = f"{cell.value} in {cell.coordinate}"


def _workbook_sheets(content: bytes) -> list[Sheet]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    is_ods = b"opendocument" in content[:100]
    uncalculated = _has_uncalculated_formulas(content)
    sheets = []
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
        values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        rows = [list(map(_text, row)) for row in values]
        for (top, left), (bottom, _) in [] if is_ods else sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        if uncalculated:
            _show_formulas(content, about.name, rows)
        columns = dict(enumerate(zip_longest(*rows, fillvalue="")))
        sheets.append(Sheet(about.name, pd.DataFrame(columns, dtype=object)))
    return sheets


def _with_labels(codes: pd.Series, labels: dict[Any, str]) -> pd.Series:
    """SPSS's value labels in place of codes that are no points of a scale: names, and ways not to answer."""
    kind = role(str(codes.name)).kind
    are_names = all(
        has_extension(label) or role(label).kind in ("values", "emotion") for label in labels.values()
    )
    is_nominal = kind in ("picture", "label", "bookkeeping") or (kind == "unknown" and are_names)
    if not (is_nominal and codes.dropna().isin(labels).all()):
        labels = {code: label for code, label in labels.items() if NO_ANSWER.search(label.casefold())}
    return codes.map(lambda code: labels.get(code, code))


def _spss_sheet(path: Path) -> Sheet:
    """Values that the file declares as missing arrive empty."""
    import pyreadstat

    try:
        table, about = pyreadstat.read_sav(str(path))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise RatingsError(f"this SPSS file cannot be read ({error}).") from None
    for header, labels in about.variable_value_labels.items():
        table[header] = _with_labels(table[header], labels)
    rows = [tuple(map(_text, row)) for row in table.itertuples(index=False)]
    cells = pd.DataFrame([tuple(about.column_names), *rows], dtype=object)
    return Sheet("", cells, tuple(map(_text, about.column_labels)))


def read_sheets(path: Path) -> list[Sheet]:
    """The content decides the format, not the extension."""
    if path.stat().st_size > MAX_BYTES:
        raise RatingsError(f"the file is larger than the limit of {MAX_BYTES // 10**9} GB.")
    content = path.read_bytes()
    if content.startswith((b"$FL2", b"$FL3")):
        return [_spss_sheet(path)]
    if not content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return [_text_sheet(content)]
    try:
        return _workbook_sheets(content)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise RatingsError(f"this workbook cannot be read ({error}). Save it as .xlsx or .csv.") from None
