"""Which column names the picture."""

import os
import re

import numpy as np

from .headers import role
from .layouts import PICTURE, picture_headers, stack_pictures
from .matching import Matcher, has_extension
from .options import NothingRated, Options, RatingsError
from .roles import named_role
from .tables import Table
from .values import is_number, number, numeric_share

NAMES_TRIED = 20_000  # distinct cells of a column whose header does not say that it names pictures
IDENTIFIER = re.compile(r"(?i)(id|item|code|name|[\W_])+")


def _may_count_rows(table: Table, header: str, names: list[str]) -> bool:
    """Whether numbers could be those of rows or trials, or ratings, and find pictures by accident."""
    if not all(map(is_number, names)):
        return False
    values = np.array([number(name) for name in names], float)
    is_small = values.min() <= 2 or values.max() <= max(len(table.cells), 10)
    if is_small and IDENTIFIER.fullmatch(header):  # the names, unless another column holds names
        texts = [cells for _, cells in table.cells.items() if not numeric_share(cells)]
        return any(cells.nunique() == table.cells[header].nunique() > 1 for cells in texts)
    return bool(is_small) or role(header).kind == "bookkeeping"


def _finders(table: Table, headers: list[str], matcher: Matcher, limit: int | None) -> dict[str, list[str]]:
    """The columns that find about the most pictures, and the names that find one. Text goes before numbers."""
    found = {header: list(matcher.match(table.cells[header].unique()[:limit])) for header in headers}
    most = max(map(len, found.values()), default=0)
    found = {header: names for header, names in found.items() if names and len(names) >= most / 2}
    return {header: names for header, names in found.items() if not all(map(is_number, names))} or found


def _only_finder(table: Table, headers: list[str], matcher: Matcher, options: Options) -> str:
    if len(headers) == 1:
        return headers[0]
    pairings = set()
    for header in headers:
        found = matcher.match(table.cells[header].unique())
        pairings.add(tuple(found.get(name, [""])[0] for name in table.cells[header]))
    if len(pairings) > 1:
        raise options.question(
            f"{table.file}: the columns {headers} all name pictures, as in {table.cells[headers].iloc[0].tolist()}.",
            {f"For {header!r}": {"columns": {"picture": header}} for header in headers},
        )
    return headers[0]


def _no_match(table: Table, headers: list[str], matcher: Matcher) -> NothingRated:
    filled = table.cells.loc[:, headers].astype(bool).sum(axis=1).idxmax()
    example = table.cells.loc[filled, headers[:6]].to_dict()
    picture = os.path.relpath(matcher.paths[0], matcher.folder)
    return NothingRated(
        f"{table.file}: none of its names matches a picture in {matcher.folder}. Row {table.places.row[filled]} has "
        f"{example}, and a picture is called {picture!r}."
    )


def _unnamed_picture_column(table: Table, named: list[str], matcher: Matcher, options: Options) -> str:
    """The column that finds pictures though its header does not say so. Row numbers never do."""
    kinds = {header: named_role(header, table, options).kind for header in table.cells}
    others = [header for header, kind in kinds.items() if kind in ("id", "bookkeeping", "unknown")]
    found = _finders(table, others, matcher, NAMES_TRIED)
    file_names = named or [header for header in others if any(map(has_extension, table.cells[header][:50]))]
    if file_names:  # these match nothing, and must not hand over to numbers
        found = {header: names for header, names in found.items() if not all(map(is_number, names))}
    if not found:
        raise _no_match(table, file_names or list(table.cells), matcher)
    proven = [header for header in found if not _may_count_rows(table, header, found[header])]
    likely = [header for header in found if header in proven or kinds[header] == "id"]
    header = _only_finder(table, likely or list(found), matcher, options)
    if header not in proven:
        raise options.question(
            f"{table.file}: none of its names matches a picture. The numbers {found[header][:3]} in the column "
            f"{header!r} do, but they may count rows or trials.",
            {"If they are the pictures' names": {"columns": {"picture": header}}},
        )
    return header


def with_picture_column(table: Table, matcher: Matcher, options: Options) -> tuple[Table, str]:
    """The table with a row for each picture that a row rates, and the header of the pictures' names."""
    named = [header for header in table.cells if named_role(header, table, options).kind == "picture"]
    if "picture" in options.columns and not named:
        raise RatingsError(
            f"{table.file}: there is no column {options.columns['picture']!r}, only {list(table.cells)}."
        )
    if found := _finders(table, named, matcher, None):
        return table, _only_finder(table, list(found), matcher, options)
    if "picture" in options.columns:
        raise _no_match(table, named, matcher)
    first_cells = table.cells.iloc[:5].to_numpy().ravel()
    has_names = any(matcher.candidates(cell) for cell in first_cells if not is_number(cell))
    is_wide = options.patterns() or not (named or has_names)
    if is_wide and (split := picture_headers(table, matcher, options)):
        return stack_pictures(table, split, options), PICTURE
    return table, _unnamed_picture_column(table, named, matcher, options)
