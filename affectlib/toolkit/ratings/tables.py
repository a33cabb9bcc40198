"""From sheets to tables: the sheets that hold ratings, cut wherever a header comes again."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from .cells import Row, Sheet, read_sheets
from .header_rows import find_header
from .headers import role
from .matching import Matcher
from .options import NothingRated, Options, RatingsError, folded, listed
from .values import is_number, numeric_share

ROWS_SAMPLED = 500  # to tell which sheets hold ratings


@dataclass(frozen=True)
class Table:
    """Text under unique headers. A cell that a layout leaves without meaning is None.

    `places` has the ``file`` and ``row`` of each row of `cells`. `labels` has the question that goes with a
    header, and `origins` the file's own headers behind each column that a layout has made.
    """

    cells: pd.DataFrame
    places: pd.DataFrame
    labels: dict[str, str] = field(default_factory=dict)
    origins: dict[str, list[str]] = field(default_factory=dict)
    scale_column: str | None = None

    @property
    def file(self) -> str:
        return self.places["file"].iloc[0]


def _unique(header: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.split())
        name = name[1:-1] if name[:1] == name[-1:] == "'" else name
        seen[name.casefold()] += 1
        if not name:
            name = f"unnamed {position}"
        elif seen[name.casefold()] > 1:
            name = f"{name} #{seen[name.casefold()]}"
        names.append(name)
    return names


def _starts_with_row_names(body: pd.DataFrame, width: int, options: Options) -> bool:
    """R writes a name before each row, and nothing above it in the header."""
    if body.shape[1] <= width or body[width].isna().any():
        return False
    if options.row_names is not None:
        return options.row_names
    is_counter = body[0].str.isdigit().all() and body[0].is_unique and len(body[0].iloc[0]) <= 2
    if is_counter and body.iloc[:, width + 1 :].isna().all(axis=None):
        raise options.question(
            f"every row has one cell more than the header, as row {body.index[0]}: {body.iloc[0].dropna().tolist()}.",
            {"If the first cell is a row name from R": {"row_names": True}, "If not": {"row_names": False}},
        )
    return False


def _check_widths(body: pd.DataFrame, width: int) -> None:
    """A row may run past the header with empty cells, unless it has pushed digits into a column of text."""
    if body.shape[1] <= width:
        return
    too_long = (~body.iloc[:, width:].isin(["", "\\", None])).any(axis=1)
    longer = body[width].notna()
    last = body[width - 1].fillna("")
    if not longer.all() and numeric_share(last[~longer]) == 0:
        too_long |= longer & last.str.isdigit()
    if too_long.any():
        number = too_long.idxmax()
        row = body.loc[number].dropna().tolist()
        hint = " If each row starts with a row name from R, pass row_names=True" if longer.all() else ""
        raise RatingsError(
            f"row {number} has {len(row)} cells but the header has {width}: {row[:12]}. "
            f"Is there a separator, such as a decimal comma, inside a cell that is not quoted?{hint}"
        )


def _table(file: str, header: Sequence[str], labels: Row, body: pd.DataFrame, options: Options) -> Table:
    """`body` is indexed by row number."""
    if _starts_with_row_names(body, len(header), options):
        header = ["", *header]
    _check_widths(body, len(header))
    names = _unique(header)
    cells = body.iloc[:, : len(header)].set_axis(names, axis=1)
    if cells.iloc[:, -1].isna().any():  # a short row
        cells = cells.fillna("NA")
    unnamed = [name for name, cell in zip(names, header, strict=True) if not cell]
    cells = cells.drop(columns=[name for name in unnamed if cells[name].isin(["", "NA"]).all()])
    places = pd.DataFrame({"file": pd.Series(file, range(len(body)), object), "row": body.index})
    return Table(cells.reset_index(drop=True), places, dict(zip(names, labels, strict=False)))


def _sheet_tables(file: str, sheet: Sheet, matcher: Matcher, options: Options) -> list[Table]:
    """More than one where files have been pasted under each other, each with its header."""
    header, labels, start = find_header(sheet, matcher, options)
    body = sheet.cells.set_axis(sheet.cells.index + 1)[start:]
    is_filled = body.to_numpy().astype(bool).any(axis=1)
    if not is_filled.all():
        body = body[is_filled]
    names = [name for name in header if name and not is_number(name)]
    spellings = {spell(name) for name in names for spell in (str, str.lower, str.title, str.upper)}
    suspects = np.flatnonzero(body.iloc[:, :3].isin(spellings).any(axis=1))
    headers = suspects[body.iloc[suspects].isin(spellings).sum(axis=1) >= 2]
    tables = []
    for above, end in zip([-1, *headers], [*headers, len(body)], strict=True):
        again = header if above < 0 else body.iloc[above].dropna().tolist()
        if end > above + 1:
            its_labels = labels if list(again) == list(header) else ()
            tables.append(_table(file, again, its_labels, body.iloc[above + 1 : end], options))
    if not tables:
        raise NothingRated("there are no rows under the header.")
    return tables


def _likeness(sheet: Sheet, matcher: Matcher, options: Options) -> tuple[bool, bool]:
    """Whether a sheet names pictures, and whether it names ratings."""
    texts = {cell for row in sheet.head(ROWS_SAMPLED) for cell in row if cell}
    rated = ("values", "emotion", "label", "rating")
    names_ratings = any(role(text).kind in rated or options.key_of(text) for text in texts)
    return any(map(matcher.within, texts)), names_ratings


def _chosen(sheets: list[Sheet], matcher: Matcher, options: Options) -> list[Sheet]:
    by_name = {sheet.name: sheet for sheet in sheets}
    if options.sheet is not None and "" not in by_name:
        if absent := [name for name in listed(options.sheet) if name not in by_name]:
            raise RatingsError(f"there is no sheet {absent[0]!r}, only {list(by_name)}.")
        return [by_name[name] for name in listed(options.sheet)]
    if not sheets:
        raise NothingRated("the workbook has no sheet of cells.")
    if len(sheets) == 1:
        return sheets
    likeness = {sheet.name: _likeness(sheet, matcher, options) for sheet in sheets if sheet.cells.size}
    names = [name for name in likeness if likeness[name] == max(likeness.values())]
    if len(names) > 1:
        raise options.question(
            f"the sheets {names} may all hold ratings.",
            {"For the first": {"sheet": names[0]}, "If they are parts of one study": {"sheet": names}},
        )
    return [by_name[name] for name in names] or sheets[:1]


def read_tables(path: Path, file: str, matcher: Matcher, options: Options) -> list[Table]:
    """The tables of the file at `path`, which messages call `file`."""
    tables = []
    try:
        sheets = _chosen(read_sheets(path), matcher, options)
        for sheet in sheets:
            name = f"{file} [{sheet.name}]" if len(sheets) > 1 else file
            tables += _sheet_tables(name, sheet, matcher, options)
    except RatingsError as error:
        raise type(error)(f"{file}: {error}") from None
    return tables


def _check_previews(table: Table, options: Options) -> None:
    """Qualtrics exports the author's previews along with the answers."""
    for header in ("Status", "DistributionChannel"):
        if header not in table.labels or header not in table.cells:
            continue
        if options.ignores(header):
            return
        levels = table.cells[header].unique().tolist()
        real = [level for level in levels if not re.search(r"(?i)preview|test|spam", level)]
        if real != levels:
            raise options.question(
                f"{table.file}: the column {header!r} has {levels}.",
                {"To leave out previews": {"where": {header: real}}, "To keep them": {"ignore": [header]}},
            )


def _level(cell: object) -> str:
    return folded(cell).removesuffix(".0")


def selected(table: Table, options: Options) -> Table:
    """The rows that ``where`` asks for."""
    is_kept = pd.Series(True, table.cells.index)
    where = {folded(header): set(map(_level, listed(levels))) for header, levels in options.where.items()}
    for header, cells in table.cells.items():
        if folded(header) in where:
            is_kept &= cells.isin(
                [level for level in cells.unique() if _level(level) in where[folded(header)]]
            )
    if not is_kept.any():
        raise NothingRated(f"{table.file}: no row has {dict(options.where)}.")
    if not is_kept.all():
        cells = table.cells[is_kept].reset_index(drop=True)
        table = replace(table, cells=cells, places=table.places[is_kept].reset_index(drop=True))
    _check_previews(table, options)
    return table


def joined(tables: list[Table]) -> list[Table]:
    """Tables with the same headers, in whatever order, as one."""
    alike: dict[frozenset, list[Table]] = {}
    for table in tables:
        alike.setdefault(frozenset([*table.cells.columns, *table.labels.items()]), []).append(table)
    results = []
    for parts in alike.values():
        cells = pd.concat([part.cells for part in parts], ignore_index=True)
        places = pd.concat([part.places for part in parts], ignore_index=True)
        results.append(replace(parts[0], cells=cells, places=places))
    return results
