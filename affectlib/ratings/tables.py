"""From rows of text to tables: finding the header, whether it has one row or three, or comes again below."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from .cells import Row, Sheet, read_sheets
from .headers import role
from .matching import Matcher
from .options import NothingRated, Options, RatingsError, folded, listed
from .values import MISSING, is_number, numeric_share

HEADER_WITHIN = 50  # rows searched for the header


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


def _is_known(header: str, options: Options) -> bool:
    named = options.key_of(header) or folded(header) in map(folded, options.emotions or ())
    return bool(named) or role(header).kind != "unknown"


def _header_score(row: Row, matcher: Matcher, options: Options) -> int:
    """High for known names or several pictures' names; below 0 for a row of data."""
    texts = {cell for cell in row if cell and not is_number(cell)}
    has_number = any(map(is_number, row))
    pictures = [text for text in texts if matcher.candidates(text) and role(text).kind != "picture"]
    known = {role(text) for text in texts if _is_known(text, options) and text not in pictures}
    score = 2 * len(known) + any(known_role.kind == "picture" for known_role in known) - has_number
    if not has_number and len({matcher.within(text) for text in texts} - {None}) > 1:
        return score + 4
    return score - 3 * bool(pictures)


def _header_row(rows: list[Row], matcher: Matcher, options: Options) -> int:
    scores: dict[int, tuple[int, int]] = {}
    for number, row in enumerate(rows[:HEADER_WITHIN]):
        filled = sum(map(bool, row))
        best_score, best_filled = max(scores.values(), default=(0, 0))
        if best_score >= 4 and filled >= best_filled and any(map(is_number, row)):
            break  # the data have begun
        if filled > 1 or (filled == 1 and len(row) == 2 and not row[0]):  # an index has no name
            scores[number] = (_header_score(row, matcher, options), filled)
    if not scores:
        raise NothingRated("no header found: no row has two cells.")
    number = max(scores, key=scores.__getitem__)
    if scores[number][0] < 0:
        raise RatingsError(
            f"no header found. The file needs a row of column names above {list(rows[number][:6])}."
        )
    return number


def _two_rows(upper: Row, lower: Row, matcher: Matcher) -> list[str] | None:
    """One header from two rows such as "Valence" over "M" and "SD", or None if these are not such rows."""
    if any(is_number(cell) or matcher.candidates(cell) for cell in lower) or not any(upper[1:]):
        return None
    counts = Counter(filter(None, lower))
    if any(role(cell).kind == "values" for cell in counts if counts[cell] == 1):
        return None  # a whole header under a title
    header = []
    heading = ""
    spans = False
    for above, below in zip_longest(upper, lower, fillvalue=""):
        is_statistic = role(below) in (("rating", ""), ("votes", ""), ("sd", "")) and not re.search(
            r"\d", below
        )
        is_part = is_statistic or (counts[below] > 1 and folded(below) not in MISSING)
        spans = spans or (is_part and bool(heading) and above in ("", heading))
        heading = above or heading
        header.append(f"{heading} {below}".strip() if is_part else below or above)
    return header if spans else None


def _header(sheet: Sheet, matcher: Matcher, options: Options) -> tuple[Sequence[str], Row, int]:
    """The header, its labels, and the position of the first row below them."""
    rows = sheet.rows
    if sheet.labels:
        return rows[0], sheet.labels, 1
    for number, row in enumerate(rows[:HEADER_WITHIN]):
        if number >= 2 and row and row[0].startswith('{"ImportId"'):  # Qualtrics
            return rows[number - 2], rows[number - 1], number + 1
    number = _header_row(rows, matcher, options)
    for lower in (number + 1, number):
        if 0 < lower < len(rows) and (header := _two_rows(rows[lower - 1], rows[lower], matcher)):
            return header, (), lower + 1
    return rows[number], (), number + 1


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
    cells = body.reindex(columns=range(len(header))).astype(object).fillna("NA").set_axis(names, axis=1)
    unnamed = [name for name, cell in zip(names, header, strict=True) if not cell]
    cells = cells.drop(columns=[name for name in unnamed if cells[name].isin(["", "NA"]).all()])
    places = pd.DataFrame({"file": pd.Series(file, range(len(body)), object), "row": body.index})
    return Table(cells.reset_index(drop=True), places, dict(zip(names, labels, strict=False)))


def _sheet_tables(file: str, sheet: Sheet, matcher: Matcher, options: Options) -> list[Table]:
    """More than one where files have been pasted under each other, each with its header."""
    header, labels, start = _header(sheet, matcher, options)
    rows = sheet.rows[start:]
    width = max(map(len, rows), default=0)
    padded = [row + (None,) * (width - len(row)) if len(row) < width else row for row in rows]
    body = pd.DataFrame(padded, pd.RangeIndex(len(rows)) + start + 1, dtype=object)
    body = body[np.fromiter(map(any, rows), bool)]
    names = [name for name in header if name and not is_number(name)]
    spellings = {spell(name) for name in names for spell in (str, str.lower, str.title, str.upper)}
    headers = np.flatnonzero(body.isin(spellings).sum(axis=1) >= 2)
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
    texts = {cell for row in sheet.rows[: 10 * HEADER_WITHIN] for cell in row if cell}
    rated = ("values", "emotion", "label", "rating")
    names_ratings = any(role(text).kind in rated or options.key_of(text) for text in texts)
    return any(map(matcher.within, texts)), names_ratings


def _chosen(sheets: list[Sheet], matcher: Matcher, options: Options) -> list[Sheet]:
    by_name = {sheet.name: sheet for sheet in sheets}
    if options.sheet is not None and "" not in by_name:
        if absent := [name for name in listed(options.sheet) if name not in by_name]:
            raise RatingsError(f"there is no sheet {absent[0]!r}, only {list(by_name)}.")
        return [by_name[name] for name in listed(options.sheet)]
    if len(sheets) <= 1:
        return sheets
    likeness = {sheet.name: _likeness(sheet, matcher, options) for sheet in sheets if sheet.rows}
    names = [name for name in likeness if likeness[name] == max(likeness.values())]
    if len(names) > 1:
        answers = {"For the first": {"sheet": names[0]}, "If they are parts of one study": {"sheet": names}}
        raise options.question(f"the sheets {names} may all hold ratings.", answers)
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


def selected(table: Table, options: Options) -> Table:
    """The rows that ``where`` asks for. Qualtrics exports the author's previews along with the answers."""
    is_kept = pd.Series(True, table.cells.index)
    where = {folded(header): listed(levels) for header, levels in options.where.items()}
    for header, cells in table.cells.items():
        levels = cells.unique().tolist() if folded(header) in where or table.labels else []
        if folded(header) in where:
            wanted = {folded(level) for level in where[folded(header)]}
            is_kept &= cells.isin([level for level in levels if folded(level) in wanted])
        elif header in ("Status", "DistributionChannel") and not where and not options.ignores(header):
            real = [level for level in levels if not re.search(r"(?i)preview|test|spam", level)]
            if real != levels:
                raise options.question(
                    f"{table.file}: the column {header!r} has {levels}.",
                    {
                        "To leave out previews": {"where": {header: real}},
                        "To keep them": {"ignore": [header]},
                    },
                )
    if not is_kept.any():
        raise NothingRated(f"{table.file}: no row has {dict(options.where)}.")
    if is_kept.all():
        return table
    cells = table.cells[is_kept].reset_index(drop=True)
    return replace(table, cells=cells, places=table.places[is_kept].reset_index(drop=True))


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
