"""Reading a spreadsheet, as people save it, into cells of text."""

import csv
import io
import re
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "–", "—"})
HEADER_WITHIN = 50  # rows searched for the header

Grid = dict[int, list[str]]  # cells by row number, counted from 1 as a spreadsheet does


class RatingsError(ValueError):
    """A ratings file is wrong or ambiguous. The message names the cause, and the row where there is one."""


def _clean(cell: object) -> str:
    text = "" if cell is None else str(cell).strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == "'" else text


def _sheets(path: Path) -> dict[str, Grid]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), data_only=True)
    except (KeyError, OSError, zipfile.BadZipFile) as error:
        raise RatingsError("this is not a workbook that can be read. Save it as .xlsx or .csv.") from error
    return {
        sheet.title: {n: [_clean(cell) for cell in row] for n, row in enumerate(sheet.values, 1)}
        for sheet in book.worksheets
    }


def _split(text: str, separator: str) -> Grid:
    if separator == " ":
        text = re.sub(r"[ \t]+", " ", text)
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    grid, number = {}, 1
    try:
        for row in rows:
            grid[number] = [_clean(cell) for cell in row]
            if any(cell.count("\n") > 1 and cell.count(separator) > 1 for cell in row) and separator != " ":
                grid[number].append("\n")  # marks a quote that swallowed the rows below
            number = rows.line_num + 1
    except csv.Error as error:
        raise RatingsError(f"row {number} cannot be read ({error}).") from error
    return grid


def _header(grid: Grid, known: Callable[[str], bool]) -> tuple[tuple[int, int], int]:
    """The row with the most known names, then the most cells, and that score."""
    scores = {n: (sum(map(known, row)), sum(map(bool, row))) for n, row in list(grid.items())[:HEADER_WITHIN]}
    number = max(scores, key=scores.__getitem__, default=0)
    return scores.get(number, (0, 0)), number


def read_table(path: Path, known: Callable[[str], bool], sheet: str | None = None) -> pd.DataFrame:
    """The rows under the header, indexed by row number. `known` recognizes a header's names."""
    content = path.read_bytes()
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise RatingsError("this is an old or password-protected workbook. Save it as .xlsx or .csv.")
    if content.startswith(b"PK\x03\x04"):
        sheets = _sheets(path)
        if sheet is not None and sheet not in sheets:
            raise RatingsError(f"there is no sheet {sheet!r}, only {list(sheets)}.")
        rated = [sheet] if sheet else [name for name, g in sheets.items() if _header(g, known)[0][0] > 1]
        if len(rated) > 1:
            raise RatingsError(f"the sheets {rated} all hold ratings. Choose one with sheet=.")
        grids = [sheets[name] for name in rated or sheets]
    else:
        text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
        grids = [_split(text, separator) for separator in "\t;,|"]
        if max(_header(grid, known)[0][0] for grid in grids) < 2:
            grids.append(_split(text, " "))

    def fit(grid: Grid) -> tuple[bool, tuple[int, int]]:
        """A title can read like a header under the wrong separator, but then no row below has its width."""
        score, number = _header(grid, known)
        return score[0] > 0 and any(n > number and len(row) >= score[1] > 1 for n, row in grid.items()), score

    grid = max(grids, key=fit)
    (names_known, _), start = _header(grid, known)
    if not names_known:
        raise RatingsError(
            "no header found. The file needs a row of column names: one for the picture, and valence, "
            "arousal, emotion or the names of emotions. Name others with columns= or emotions=."
        )
    header = grid[start]
    while not header[-1] and not any(any(row[len(header) - 1 :]) for n, row in grid.items() if n > start):
        header = header[:-1]
    rows = {n: row for n, row in grid.items() if n > start and any(row) and row[: len(header)] != header}
    for number, row in rows.items():
        if row[-1] == "\n":
            raise RatingsError(f"row {number} opens a quote that runs over the rows below it.")
        if any(cell not in ("", "\\") for cell in row[len(header) :]):
            raise RatingsError(
                f"row {number} has {len(row)} cells but the header has {len(header)}. "
                "Is there a separator, such as a decimal comma, inside a cell that is not quoted?"
            )
    cells = [(row + ["NA"] * len(header))[: len(header)] for row in rows.values()]
    return pd.DataFrame(cells, index=list(rows), columns=header, dtype=object)


def numbers(column: pd.Series) -> pd.Series:
    """A column's numbers, with a decimal point or comma, NaN where missing. Other text is an error."""

    def parse(row: object, cell: str) -> float:
        if cell.casefold() in MISSING:
            return np.nan
        text = re.sub(r"\s", "", cell).replace("−", "-").replace(",", ".").removeprefix("'")
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?%?", text):
            raise RatingsError(
                f"row {row} has {cell!r} in the column {column.name!r}, where a number belongs."
            )
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)

    return pd.Series([parse(*item) for item in column.items()], column.index, float, column.name)
