"""From any layout to one: a column that names the picture, and a column for each thing that was rated."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from .headers import role
from .matching import Matcher, has_extension
from .options import NothingRated, Options, RatingsError
from .roles import SOLE_RATER, named_role
from .tables import Table
from .values import is_number, number, numeric_share

NAMES_TRIED = 20_000  # distinct cells of a column whose header does not say that it names pictures
MAX_SCALES = 60  # distinct cells of a column that names scales
PICTURE = "(picture)"


def _may_count_rows(table: Table, header: str, names: list[str]) -> bool:
    """Whether numbers could be those of rows or trials, or ratings, and find pictures by accident."""
    if not all(map(is_number, names)):
        return False
    values = np.array([number(name) for name in names], float)
    is_small = values.min() <= 2 or values.max() <= max(len(table.cells), 10)
    if is_small and re.fullmatch(
        r"(?i)(id|item|code|name|[\W_])+", header
    ):  # unless another column has names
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
    pairings = set()
    for header in headers if len(headers) > 1 else ():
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
    return NothingRated(
        f"{table.file}: none of its names matches a picture in {matcher.folder}. Row {table.places.row[filled]} has "
        f"{example}, and a picture is called {matcher.paths[0].removeprefix(matcher.folder)[1:]!r}."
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


def _picture_headers(table: Table, matcher: Matcher, options: Options) -> dict[str, tuple[str, str]]:
    """For each header that names a picture: the header with "*" for the name, and the name."""
    texts = {
        header: [table.labels.get(header, ""), header]
        for header in table.cells
        if not options.ignores(header)
    }
    names = defaultdict(set)
    for text in {text for pair in texts.values() for text in pair}:
        if name := matcher.within(text):
            before, _, after = text.partition(name) if text.startswith(name) else text.rpartition(name)
            names[f"{before}*{after}"].add(name)
    patterns = [header for header in options.headers() if "*" in header]
    patterns += sorted((pattern for pattern in names if len(names[pattern]) > 1), key=len, reverse=True)
    split = {}
    for pattern in patterns:
        shape = re.compile(re.escape(pattern).replace(r"\*", "(.+)"), re.IGNORECASE | re.DOTALL)
        for header, (label, _) in texts.items():
            fit = shape.fullmatch(label) or shape.fullmatch(header)
            if header in split or not fit:
                continue
            is_like_the_others = pattern != "*" or has_extension(fit[1]) or is_number(fit[1])
            if matcher.candidates(fit[1]) or (
                is_like_the_others and " - " not in fit[1] and role(fit[1]).kind == "unknown"
            ):
                split[header] = (pattern, fit[1])
    # Small numbers in headers may count raters or questions. Only a pattern that the user gives says otherwise.
    numbered = {pattern for pattern, name in split.values() if name.isdigit() and int(name) <= 2}
    if numbered and not any("*" in header for header in options.headers()):
        pattern = min(numbered, key=lambda pattern: (role(pattern).kind != "values", pattern))
        examples = [header for header in split if split[header][0] == pattern][:3]
        scales = {
            role(pattern).name: pattern for pattern in sorted(numbered) if role(pattern).kind == "values"
        }
        raise options.question(
            f"{table.file}: the numbers in the headers {examples} match pictures, but may count questions or raters.",
            {"If they are the pictures' names": {"columns": scales or {"valence": pattern}}},
        )
    return split


def _stack_pictures(table: Table, split: dict[str, tuple[str, str]], options: Options) -> Table:
    """From a row per rater and a column per picture. An empty cell is a picture that the rater did not see."""
    rows = len(table.cells)
    starts = {
        name: number * rows for number, name in enumerate(dict.fromkeys(name for _, name in split.values()))
    }
    stacked: dict[str, np.ndarray] = {}
    origins = defaultdict(list)
    seen: Counter[tuple[str, str]] = Counter()
    for header, (pattern, name) in split.items():
        if pattern not in stacked:
            stacked[pattern] = np.full(len(starts) * rows, None)
        cells = table.cells[header].to_numpy()
        stacked[pattern][starts[name] : starts[name] + rows] = np.where(cells == "", None, cells)
        origins[pattern].append(header)
        seen[pattern, name] += 1
        if seen[pattern, name] > 1:
            raise options.question(
                f"{table.file}: the column {header!r} has the same picture and question as an earlier one.",
                {"To use the earlier one": {"ignore": [header]}},
            )
    source = np.tile(np.arange(rows), len(starts))
    kinds = {header: named_role(header, table, options).kind for header in table.cells if header not in split}
    for header, kind in kinds.items():
        if kind in ("rater", "scale") or (kind == "unknown" and _names_scales(table.cells[header])):
            stacked[header] = table.cells[header].to_numpy()[source]
    if "rater" not in kinds.values():
        first = table.cells.iloc[:, 0]
        has_identifiers = first.name in kinds and first.is_unique and table.places["file"].nunique() == 1
        raters = (
            first if has_identifiers else table.places["file"] + ", row " + table.places["row"].astype(str)
        )
        stacked[SOLE_RATER] = raters.to_numpy()[source]
    stacked[PICTURE] = np.repeat(np.array(list(starts), object), rows)
    cells = pd.DataFrame(stacked, dtype=object)
    answered = cells[list(origins)].notna().any(axis=1).to_numpy()
    places = table.places.iloc[source[answered]].reset_index(drop=True)
    return Table(cells[answered].reset_index(drop=True), places, origins=dict(origins))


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
    has_names = any(
        not is_number(name) and matcher.candidates(name) for name in table.cells.iloc[:5].to_numpy().ravel()
    )
    is_wide = any("*" in header for header in options.headers()) or not (named or has_names)
    if is_wide and (split := _picture_headers(table, matcher, options)):
        return _stack_pictures(table, split, options), PICTURE
    return table, _unnamed_picture_column(table, named, matcher, options)


def _names_scales(cells: pd.Series) -> bool:
    levels = cells.dropna().unique()
    return len(levels) <= MAX_SCALES and any(role(level).kind == "values" for level in levels)


def _lists_emotions(table: Table, header: str, picture: str, kinds: dict[str, str]) -> bool:
    """Whether each rater has a row for each of several emotions, rather than one choice."""
    keys = [picture, *[other for other, kind in kinds.items() if kind == "rater"]]
    is_once_each = not table.cells.duplicated([*keys, header]).any()
    return is_once_each and table.cells.duplicated(keys, keep=False).mean() > 0.5


def _scale_column(table: Table, picture: str, kinds: dict[str, str], options: Options) -> str | None:
    """The column that says which scale each row's rating is on."""
    given = [header for header, kind in kinds.items() if kind == "scale"]
    if given or any(role(header).kind == kind == "values" for header, kind in kinds.items()):
        return next(iter(given), None)
    free = [header for header, kind in kinds.items() if kind in ("unknown", "bookkeeping", "id", "label")]
    found = [header for header in free if header != picture and _names_scales(table.cells[header])]
    if not found and "rating" in kinds.values() and "votes" not in kinds.values():
        found = [h for h in free if kinds[h] == "label" and _lists_emotions(table, h, picture, kinds)]
    scales = {header: table.cells[header].map(lambda level: role(level or "").name) for header in found[:5]}
    if len({tuple(names) for names in scales.values() if len(found) > 1}) > 1:
        raise options.question(
            f"{table.file}: the columns {found} all name scales, as in {table.cells[found].iloc[0].tolist()}.",
            {f"For {header!r}": {"columns": {"scale": header}} for header in found},
        )
    return next(iter(found), None)


def with_scale_columns(table: Table, picture: str, options: Options) -> Table:
    """Where one column names the scale and another holds the rating: a column per scale, None in others' rows."""
    roles = {header: named_role(header, table, options) for header in table.cells}
    kinds = {header: its_role.kind for header, its_role in roles.items()}
    scale = _scale_column(table, picture, kinds, options)
    if scale is None:
        return table
    levels = [level for level in table.cells[scale].dropna().unique() if level]
    if len(levels) > MAX_SCALES:
        raise RatingsError(
            f"{table.file}: the column {scale!r} has {len(levels)} different cells, too many for scales."
        )
    renamed = [header for header, kind in kinds.items() if kind == "values" and options.key_of(header)]
    if renamed and len(levels) == 1:
        return table
    numeric = [h for h, kind in kinds.items() if kind == "unknown" and numeric_share(table.cells[h]) >= 0.5]
    ratings = [header for header, kind in kinds.items() if kind == "rating"] or numeric
    if renamed or len(ratings) != 1:
        answers = {
            f"If {h!r} holds the ratings": {"columns": {"scale": scale, "rating": h}}
            for h in renamed or ratings
        }
        answers["If it does not say what was rated"] = {"ignore": [scale]}  # type: ignore[dict-item]
        raise options.question(f"{table.file}: the column {scale!r} names the scales {levels[:6]}.", answers)

    suffixes = {ratings[0]: ""}
    for header, its_role in roles.items():
        if its_role == ("sd", "") or header.casefold() == "n":
            suffixes[header] = " " + header
    spread = {}
    origins = dict(table.origins)
    for level in levels:
        rows = table.cells[scale].to_numpy() == level
        for header, suffix in suffixes.items():
            name = level + suffix if level + suffix not in table.cells else f"{scale} {level}{suffix}"
            spread[name] = np.where(rows, table.cells[header].to_numpy(), None)
            origins[name] = table.origins.get(header, [header])
    unscaled = ~table.cells[scale].isin(levels) & ~table.cells[ratings[0]].isin(["", "NA", None])
    if unscaled.any():
        spread["(no scale)"] = np.where(unscaled, table.cells[ratings[0]].to_numpy(), None)
        origins["(no scale)"] = [ratings[0]]
    cells = table.cells.drop(columns=list(suffixes)).join(pd.DataFrame(spread, dtype=object))
    return replace(table, cells=cells, origins=origins, scale_column=scale)
