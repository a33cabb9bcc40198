"""From a column per picture to a row per picture, and from a column of scale names to a column per scale."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .headers import SETS_APART, role
from .matching import Matcher, has_extension
from .options import Arguments, NothingRated, Options, RatingsError
from .roles import ROW_RATER, Roles, having, named_role
from .tables import Table
from .values import is_blank, is_number, number, numeric_share

MAX_SCALES = 60  # distinct cells of a column that names scales
FOOTER_ROWS = 8  # at a table's end, that may hold statistics
PICTURES_COMPARED = 50  # to tell a row of means
ROUNDING = 0.051  # of a mean that is shown with one decimal
PICTURE = "(picture)"
NO_SCALE = "(no scale)"


class PictureHeader(NamedTuple):
    """The header "dog.jpg - valence" has the pattern "* - valence" and the name "dog.jpg"."""

    pattern: str
    name: str


def _shared_patterns(texts: set[str], matcher: Matcher) -> list[str]:
    """The patterns that fit the names of two pictures or more, the longest first."""
    names = defaultdict(set)
    for text in texts:
        if name := matcher.within(text):
            before, _, after = text.partition(name) if text.startswith(name) else text.rpartition(name)
            names[f"{before}*{after}"].add(name)
    shared = sorted(pattern for pattern in names if len(names[pattern]) > 1)
    return sorted(shared, key=len, reverse=True)


def _may_be_absent_picture(pattern: str, name: str) -> bool:
    if pattern == "*":
        return has_extension(name) or is_number(name)
    return " - " not in name and role(name).kind == "unknown"


def _check_numbered(table: Table, split: dict[str, PictureHeader], options: Options) -> None:
    """Numbers from 1 up may count raters or questions. Only a pattern that the user gives says otherwise."""
    numbered = sorted({pattern for pattern, name in split.values() if name.isdecimal() and int(name) <= 2})
    if not numbered or options.patterns():
        return
    scales = {role(pattern).name: pattern for pattern in numbered if role(pattern).kind == "values"}
    examples = [header for header in split if split[header].pattern in numbered][:3]
    raise options.question(
        f"{table.file}: the numbers in the headers {examples} match pictures, but may count questions or raters.",
        {"If they are the pictures' names": {"columns": scales or {"valence": numbered[0]}}},
    )


def picture_headers(table: Table, matcher: Matcher, options: Options) -> dict[str, PictureHeader]:
    """The headers that name a picture, themselves or by their labels."""
    headers = [header for header in table.cells if not options.ignores(header)]
    texts = {*headers, *table.labels.values()}
    split: dict[str, PictureHeader] = {}
    for pattern in options.patterns() + _shared_patterns(texts, matcher):
        shape = re.compile(re.escape(pattern).replace(r"\*", "(.+)"), re.IGNORECASE | re.DOTALL)
        for header in headers:
            fit = shape.fullmatch(table.labels.get(header, "")) or shape.fullmatch(header)
            if fit and (matcher.candidates(fit[1]) or _may_be_absent_picture(pattern, fit[1])):
                split.setdefault(header, PictureHeader(pattern, fit[1]))
    _check_numbered(table, split, options)
    return split


def _names_scales(cells: pd.Series) -> bool:
    if cells[:1000].nunique() > MAX_SCALES:
        return False
    levels = cells.dropna().unique()
    return len(levels) <= MAX_SCALES and any(role(level).kind == "values" for level in levels)


def _is_footer(table: Table, pictures: list[str]) -> pd.Series:
    """In each file, a row that holds the means of the rows above it, whatever it is called, and all below it."""
    cells = table.cells[pictures[:PICTURES_COMPARED]]
    ratings = cells.apply(lambda column: column.map({text: number(text) for text in column.unique()}))
    is_footer = pd.Series(False, cells.index)
    for _, rows in ratings.astype(float).groupby(table.places["file"]):
        for position in range(max(2, len(rows) - FOOTER_ROWS), len(rows)):
            row = rows.iloc[position].dropna()
            above = rows.iloc[:position][row.index]
            could_be_means = len(row) > 2 and (row % 1 != 0).any() and above.std().max() > 0
            if could_be_means and (row - above.mean()).abs().max(skipna=False) < ROUNDING:
                is_footer[rows.index[position:]] = True
    return is_footer


def _about_rows(table: Table, pictures: list[str], options: Options) -> dict[str, pd.Series]:
    """Of the columns that name no picture, those that say whose row it is, on which scale, and whether it counts."""
    headers = table.cells.columns.drop(pictures)
    roles = {header: named_role(header, table, options) for header in headers}
    kept = having(roles, "rater", "scale")
    for header in having(roles, "unknown", "bookkeeping"):
        if _names_scales(table.cells[header]) or SETS_APART.search(header):
            kept.append(header)
    columns = {header: table.cells[header] for header in kept}
    if not having(roles, "rater"):
        first = table.cells.iloc[:, 0]
        is_identifier = first.name in headers and first.is_unique and table.places["file"].nunique() == 1
        row_names = table.places["file"] + ", row " + table.places["row"].astype(str)
        columns[ROW_RATER] = first if is_identifier else row_names
    rater = next(iter(having(roles, "rater")), ROW_RATER)
    columns[rater] = columns[rater].mask(_is_footer(table, pictures), "mean")
    return columns


def stack_pictures(table: Table, split: dict[str, PictureHeader], options: Options) -> Table:
    """A row per rater and picture, and a column per pattern. An empty cell is a picture that was not shown."""
    names = pd.Index([name for _, name in split.values()]).unique()
    shape = (len(names), len(table.cells))
    answers: dict[str, np.ndarray] = defaultdict(lambda: np.full(shape, None))
    origins = defaultdict(list)
    seen = set()
    for header, (pattern, name) in split.items():
        if (pattern, name) in seen:
            raise options.question(
                f"{table.file}: the column {header!r} has the same picture and question as an earlier one.",
                {"To use the earlier one": {"ignore": [header]}},
            )
        seen.add((pattern, name))
        cells = table.cells[header].to_numpy()
        answers[pattern][names.get_loc(name)] = np.where(cells == "", None, cells)
        origins[pattern].append(header)
    is_answered = np.any([pd.notna(grid) for grid in answers.values()], axis=0)
    pictures, rows = np.nonzero(is_answered)
    stacked = {pattern: grid[is_answered] for pattern, grid in answers.items()}
    for header, column in _about_rows(table, list(split), options).items():
        stacked[header] = column.to_numpy()[rows]
    stacked[PICTURE] = names.to_numpy()[pictures]
    if not len(rows):
        raise NothingRated(f"{table.file}: the pictures' columns are empty.")
    places = table.places.iloc[rows].reset_index(drop=True)
    return Table(pd.DataFrame(stacked, dtype=object), places, origins=dict(origins))


def _lists_emotions(table: Table, label: str, keys: list[str]) -> bool:
    """Whether each rater has a row for each of several emotions, rather than one choice."""
    is_once_each = not table.cells.duplicated([*keys, label]).any()
    return is_once_each and table.cells.duplicated(keys, keep=False).mean() > 0.5


def _scale_column(table: Table, picture: str, roles: Roles, options: Options) -> str | None:
    """The column that says which scale each row's rating is on."""
    if given := having(roles, "scale"):
        return given[0]
    if any(role(header).kind == "values" for header in having(roles, "values")):
        return None
    free = [header for header in having(roles, "unknown", "bookkeeping", "id", "label") if header != picture]
    found = [header for header in free if _names_scales(table.cells[header])]
    if not found and having(roles, "rating") and not having(roles, "votes"):
        keys = [picture, *having(roles, "rater")]
        found = [label for label in having(roles, "label") if _lists_emotions(table, label, keys)]
    if len(found) > 1:
        raise options.question(
            f"{table.file}: the columns {found} all name scales, as in {table.cells[found].iloc[0].tolist()}.",
            {f"For {header!r}": {"columns": {"scale": header}} for header in found},
        )
    return found[0] if found else None


def _rating_column(table: Table, scale: str, levels: list[str], roles: Roles, options: Options) -> str:
    """The column that holds the ratings which `scale` names."""
    as_one_scale = [] if "rating" in options.columns else having(roles, "values")
    numeric = [header for header in having(roles, "unknown") if numeric_share(table.cells[header]) >= 0.5]
    candidates = as_one_scale or having(roles, "rating") or numeric
    if len(candidates) == 1 and not as_one_scale:
        return candidates[0]
    answers: dict[str, Arguments] = {}
    for header in candidates:
        answers[f"If {header!r} holds the ratings"] = {"columns": {"scale": scale, "rating": header}}
    answers["If it does not say what was rated"] = {"ignore": [scale]}
    raise options.question(f"{table.file}: the column {scale!r} names the scales {levels[:6]}.", answers)


def with_scale_columns(table: Table, picture: str, options: Options) -> Table:
    """Where one column names the scale and another holds the rating: a column per scale, None in others' rows."""
    roles = {header: named_role(header, table, options) for header in table.cells}
    scale = _scale_column(table, picture, roles, options)
    if scale is None:
        return table
    names = table.cells[scale].to_numpy()
    levels = [level for level in pd.unique(names) if level]
    if len(levels) > MAX_SCALES:
        raise RatingsError(
            f"{table.file}: the column {scale!r} has {len(levels)} different cells, too many for scales."
        )
    if len(levels) == 1 and having(roles, "values"):
        return table
    rating = _rating_column(table, scale, levels, roles, options)
    suffixes = {rating: ""}
    for header in roles:
        if roles[header] == ("sd", "") or header.casefold() == "n":
            suffixes[header] = f" {header}"
    rows = {level: names == level for level in levels}
    is_unnamed = (names == "") & ~is_blank(table.cells[rating]).to_numpy()
    if is_unnamed.any():
        rows[NO_SCALE] = is_unnamed
    spread = {}
    origins = dict(table.origins)
    for level, its_rows in rows.items():
        for header, suffix in suffixes.items():
            name = level + suffix
            if name in table.cells:
                name = f"{name} ({scale})"
            spread[name] = np.where(its_rows, table.cells[header].to_numpy(), None)
            origins[name] = table.origins.get(header, [header])
    cells = table.cells.drop(columns=list(suffixes)).join(pd.DataFrame(spread, dtype=object))
    return replace(table, cells=cells, origins=origins, scale_column=scale)
