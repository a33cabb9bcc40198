"""From a table whose columns are known to entries: one number each, with its picture, rater and place."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .headers import Role
from .matching import Matcher, one_picture
from .options import Options, RatingsError, folded, listed
from .roles import FILE, Roles
from .tables import Table
from .values import MISSING, cell_error, matches, numbers, refuse


@dataclass(frozen=True)
class Paired:
    """The rows of a table that have a picture. Its ``places`` have ``item``, ``picture`` and ``rater`` too."""

    table: Table
    roles: Roles
    unpaired: pd.DataFrame

    def headers(self, its_role: Role) -> list[str]:
        return [header for header in self.roles if self.roles[header] == its_role]


def _files(table: Table, names: pd.Series, matcher: Matcher) -> pd.Series:
    """The file for each row, or NaN. Two files for one name, or two names for one file, are errors."""
    found = matcher.match(names.unique())
    spellings: dict[str, list[str]] = {}
    for name, paths in found.items():
        if len(paths) > 1:
            file, row = table.places.loc[(names == name).idxmax()]
            raise RatingsError(
                f"{file}: row {row}: {name!r} matches two files, {paths[0]} and {paths[1]}. "
                "Add the folder or the extension to the name, or move one file."
            )
        for other in spellings.setdefault(paths[0], []):
            if not one_picture(name, other):
                first, second = (table.places.row[(names == text).idxmax()] for text in (other, name))
                raise RatingsError(
                    f"{table.file}: rows {first} and {second}: {other!r} and {name!r} both match {paths[0]}."
                )
        spellings[paths[0]].append(name)
    positions, distinct = pd.factorize(names)
    files = np.array([found.get(name, [None])[0] for name in distinct], object)
    return pd.Series(files[positions], names.index, object)


def _blank(cells: pd.Series) -> pd.Series:
    return cells.isna() | cells.isin([text for text in cells.dropna().unique() if folded(text) in MISSING])


def _raters(table: Table, roles: Roles, options: Options) -> pd.Series:
    if FILE in listed(options.columns.get("rater")):
        return table.places["file"]
    headers = [header for header in roles if roles[header].kind == "rater"]
    if not headers:
        return pd.Series(np.full(len(table.cells), None), dtype=object)
    raters = table.cells[headers[0]]
    for header in headers[1:]:
        raters = raters + " " + table.cells[header]
    return raters.mask(_blank(raters), None)


def pair(table: Table, roles: Roles, matcher: Matcher, options: Options) -> Paired:
    names = table.cells[next(header for header in roles if roles[header].kind == "picture")]
    files = _files(table, names, matcher)
    is_paired = files.notna()
    rated = [header for header in roles if roles[header].kind in ("values", "emotion", "label")]
    is_answered = ~table.cells[rated].apply(_blank).all(axis=1)
    is_nameless = _blank(names) & ~is_paired
    is_orphan = is_nameless & is_answered & is_paired.cummax()
    if is_orphan.sum() >= max(2, is_paired.sum() / 3):
        raise RatingsError(
            f"{cell_error(names, table.places, is_orphan)}, like {is_orphan.sum() - 1} more rows with ratings. "
            "If they belong to the picture above them, fill its name in; if to none, delete them."
        )
    places = table.places.assign(item=names, picture=files, rater=_raters(table, roles, options))
    unpaired = places[~is_paired & (is_answered | ~is_nameless)]
    reasons = np.where(is_nameless[unpaired.index], "no name", "no picture of this name")
    if not is_paired.all():
        table = replace(table, cells=table.cells[is_paired])
        places = places[is_paired]
    return Paired(replace(table, places=places), roles, unpaired.assign(reason=reasons))


def entries(parts: list[Paired], its_role: Role, options: Options) -> pd.DataFrame:
    """Every cell that has this role: its ``value``, its ``column``, and the columns of its place."""
    frames = []
    for part in parts:
        headers = part.headers(its_role)
        for header in headers:
            cells = part.table.cells[header].dropna()
            places = part.table.places.loc[cells.index]
            values = numbers(cells, places, options)
            is_percent = matches(cells, ".*%")
            if is_percent.any():
                refuse(cells, places, ~is_percent & (values > 1), "others in its column have a % sign.")
            if its_role.kind in ("sd", "n"):
                refuse(
                    cells,
                    places,
                    values < 0,
                    "that cannot be negative. If it is a code, pass it in missing=.",
                )
            if its_role.kind == "n":
                refuse(
                    cells,
                    places,
                    matches(cells, r"[1-9]\d{0,2}[.,](?!000)\d{3}"),
                    "write it without separators.",
                )
            if len(headers) > 1 and places["rater"].isna().all() and not part.table.scale_column:
                places = places.assign(rater=pd.Series(header, places.index, object))
            frames.append(places.assign(value=values, column=pd.Series(header, places.index, object)))
    return pd.concat(frames, ignore_index=True)


def _first_clash(rows: pd.DataFrame, keys: list[str]) -> tuple[pd.Series, pd.Series]:
    """The first two rows that agree in `keys`."""
    second = rows[rows.duplicated(keys)].iloc[0]
    return rows[(rows[keys] == second[keys]).all(axis=1)].iloc[0], second


def with_raters(
    rows: pd.DataFrame, values: pd.DataFrame, are_means: bool, options: Options
) -> pd.DataFrame | None:
    """`rows` with the raters that can be told, if `values` are single raters' answers. None if they are norms.

    Without a column of raters, each file is one rater's if no file repeats a picture. Failing that, most
    pictures have to repeat, since a few repeats may be a mistake.
    """
    is_anonymous = rows["rater"].isna()
    several_files = rows["file"].nunique() > 1
    if not are_means and not is_anonymous.all():
        answered = rows[~is_anonymous & values.notna().any(axis=1)]
        visits = answered.drop_duplicates(["file", "rater", "picture"]) if several_files else answered[:0]
        if "rater" not in options.columns and visits.duplicated(["rater", "picture"]).any():
            first, second = _first_clash(visits, ["rater", "picture"])
            raise options.question(
                f"{first.file} and {second.file} both have the rater {first.rater!r} rate {first['item']!r}. "
                "If one is a copy of the other, leave it out, or:",
                {"If they are different people": {"columns": {"rater": FILE}}},
            )
        return rows
    repeated = rows["picture"].value_counts() > 1
    if not repeated.any() or options.average_repeats:
        return None
    if not are_means and several_files and not rows.duplicated(["file", "picture"]).any():
        return rows.assign(rater=rows["file"])
    if not are_means and repeated.mean() > 0.5:
        return rows
    distinct = rows[
        ~values.set_axis(range(values.shape[1]), axis=1).assign(picture=rows["picture"]).duplicated()
    ]
    if distinct["picture"].duplicated().any():
        first, second = _first_clash(distinct, ["picture"])
        elsewhere = "" if first.file == second.file else f" of {second.file}"
        advice = (
            "they are means, with an SD or N" if are_means else "if rows are raters, add a column 'rater'"
        )
        raise RatingsError(
            f"{first.file}: rows {first.row} and {second.row}{elsewhere} rate the same picture differently "
            f"({first['item']!r}). Remove one: {advice}."
        )
    return None


def once_per_rater(rows: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """`values` without gaps, indexed by picture and rater. One rater's repeated answers count as their mean."""
    given = values.notna().all(axis=1)
    answers = values[given].set_axis(pd.MultiIndex.from_frame(rows.loc[given, ["picture", "rater"]]))
    is_repeat = answers.index.duplicated(keep=False) & rows.loc[given, "rater"].notna().to_numpy()
    if not is_repeat.any():
        return answers
    return pd.concat([answers[~is_repeat], answers[is_repeat].groupby(level=[0, 1], sort=False).mean()])
