"""From a table whose columns are known to entries: one number each, with its picture, rater and place."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .headers import Role, role
from .matching import Matcher, one_picture
from .options import Options, RatingsError, folded, listed
from .roles import FILE, Roles, having
from .tables import Table
from .values import cell_error, is_blank, matches, number, numbers, refuse

MEANS = {"mean", "means", "average", "avg", "total"}
SPREADS = {"sd", "std", "stdev", "se", "sem", "n", "count", "sum", "min", "max", "median", "variance"}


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


def _raters(table: Table, roles: Roles, options: Options) -> pd.Series:
    if FILE in listed(options.columns.get("rater")):
        return table.places["file"]
    headers = having(roles, "rater")
    if not headers:
        return pd.Series(np.full(len(table.cells), None), dtype=object)
    raters = table.cells[headers[0]]
    for header in headers[1:]:
        raters = raters + " " + table.cells[header]
    return raters.mask(is_blank(raters), None)


def _check_unpaired(table: Table, names: pd.Series, rated: list[str], is_paired: pd.Series) -> None:
    """Rows without a picture are left out, unless they change the meaning of the others."""
    is_below_data = is_paired.cummax() & ~is_paired
    is_above_data = is_paired[::-1].cummax()[::-1]
    for header in [names.name, *rated]:
        cells = table.cells.loc[is_below_data & is_above_data, header].dropna()
        headings = [text for text in cells.unique()[:1000] if role(text).kind == "values"]
        refuse(
            cells, table.places, cells.isin(headings), "does another table start there? Give it its own file."
        )
    is_orphan = is_below_data & is_blank(names) & ~table.cells[rated].apply(is_blank).all(axis=1)
    if is_orphan.sum() >= max(2, is_paired.sum() / 3):
        raise RatingsError(
            f"{cell_error(names, table.places, is_orphan)}, like {is_orphan.sum() - 1} more rows with ratings. "
            "If they belong to the picture above them, fill its name in; if to none, delete them."
        )


def _is_summary(raters: pd.Series) -> pd.Series:
    """Rows of means below the raters' rows, and the rows of other statistics that come with them."""
    names = {name: folded(name).strip(":.") for name in raters.dropna().unique()}
    statistics = MEANS | SPREADS if MEANS & set(names.values()) else set()
    return raters.isin([name for name in names if names[name] in statistics])


def pair(table: Table, roles: Roles, matcher: Matcher, options: Options) -> Paired:
    names = table.cells[having(roles, "picture")[0]]
    files = _files(table, names, matcher)
    raters = _raters(table, roles, options)
    places = table.places.assign(item=names, picture=files, rater=raters)
    is_kept = files.notna() & ~_is_summary(raters)
    if is_kept.all():
        return Paired(replace(table, places=places), roles, places[:0].assign(reason=""))
    rated = having(roles, "values", "emotion", "label")
    _check_unpaired(table, names, rated, files.notna())
    is_empty = table.cells.loc[~is_kept, [names.name, *rated]].apply(is_blank).all(axis=1)
    unpaired = places[~is_kept][~is_empty]
    causes = [unpaired["picture"].notna(), is_blank(unpaired["item"])]
    reasons = np.select(causes, ["a row of statistics", "no name"], "no picture of this name")
    kept = replace(table, cells=table.cells[is_kept], places=places[is_kept])
    return Paired(kept, roles, unpaired.assign(reason=reasons))


def _checked_numbers(cells: pd.Series, places: pd.DataFrame, kind: str, options: Options) -> pd.Series:
    values = numbers(cells, places, options)
    is_percent = matches(cells, ".*%")
    if is_percent.any():
        refuse(cells, places, ~is_percent & (values > 1), "others in its column have a % sign.")
    if kind in ("sd", "n"):
        refuse(cells, places, values < 0, "that cannot be negative. If it is a code, pass it in missing=.")
    if kind == "n":
        has_groups = matches(cells, r"[1-9]\d{0,2}[.,](?!000)\d{3}")
        refuse(cells, places, has_groups, "write it without separators.")
    return values


def _response_times(part: Paired, scale: str) -> pd.Series | None:
    """In the file's own unit. A cell that holds no number above 0 is a time that was not recorded."""
    headers = part.headers(Role("response_time", scale)) or part.headers(Role("response_time"))
    if not headers:
        return None
    cells = part.table.cells[headers[0]].dropna()
    times = cells.map({text: number(text) for text in cells.unique()}).astype(float)
    return times[times > 0]


def entries(parts: list[Paired], its_role: Role, options: Options) -> pd.DataFrame:
    """Every cell that has this role: its ``value``, its ``column``, and the columns of its place.

    Ratings have a ``response_time`` too, where their table has one.
    """
    frames = []
    for part in parts:
        headers = part.headers(its_role)
        has_column_per_rater = len(headers) > 1 and not part.table.scale_column
        times = _response_times(part, its_role.name) if headers else None
        for header in headers:
            cells = part.table.cells[header].dropna()
            places = part.table.places.loc[cells.index]
            if times is not None:
                places = places.assign(response_time=times.reindex(cells.index))
            values = _checked_numbers(cells, places, its_role.kind, options)
            column = pd.Series(header, places.index, object)
            if has_column_per_rater and not having(part.roles, "rater"):
                places = places.assign(rater=column)
            frames.append(places.assign(value=values, column=column))
    return pd.concat(frames, ignore_index=True)


def with_raters(
    rows: pd.DataFrame, values: pd.DataFrame, are_means: bool, options: Options
) -> pd.DataFrame | None:
    """`rows` with the raters that can be told, if `values` are single raters' answers. None if they are norms.

    Without a column of raters, each file is one rater's if no file repeats a picture. Failing that, most
    pictures have to repeat, since a few repeats may be a mistake.
    """
    if not are_means and rows["rater"].notna().any():
        return rows
    several_files = rows["file"].nunique() > 1
    repeated = rows["picture"].value_counts() > 1
    if not repeated.any() or options.average_repeats:
        return None
    if not are_means and several_files and not rows.duplicated(["file", "picture"]).any():
        return rows.assign(rater=rows["file"])
    if not are_means and repeated.mean() > 0.5:
        return rows
    is_copy = pd.concat([rows["picture"], values], axis=1, ignore_index=True).duplicated()
    distinct = rows[~is_copy]
    if distinct["picture"].duplicated().any():
        second = distinct[distinct["picture"].duplicated()].iloc[0]
        first = distinct[distinct["picture"] == second.picture].iloc[0]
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
    """`values` without gaps, indexed by picture and rater. One rater's repeated answers count as their mean.

    A ``response_time`` in `rows` is carried along.
    """
    given = values.notna().all(axis=1)
    pictures, picture_names = pd.factorize(rows["picture"][given].to_numpy())
    raters, rater_names = pd.factorize(rows["rater"][given].to_numpy())
    index = pd.MultiIndex([picture_names, rater_names], [pictures, raters], names=["picture", "rater"])
    answers = values.join(rows.filter(["response_time"]))[given].set_axis(index)
    is_repeat = index.duplicated(keep=False) & (raters >= 0)
    if not is_repeat.any():
        return answers
    averaged = answers[is_repeat].groupby(level=["picture", "rater"], sort=False).mean()
    return pd.concat([answers[~is_repeat], averaged])
