"""Choosing pictures for an experiment: conditions and lists that differ only in what it varies."""

import os
import re
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ...tables import align, name_of
from .search import SPARE, Comparison, Search, difference, sd, sd_ratio

MOST_CATEGORIES = 100

Conditions = Mapping[Any, str | pd.Series]
Match = str | Mapping[str, Sequence[str]] | Sequence[str | Mapping[str, Sequence[str]]]


def _labels_by_name(table: pd.DataFrame) -> dict[Any, Any]:
    """A column goes by its label and, if no other would, by its name without its block's."""
    names = table.columns.map(name_of)
    is_unique = ~names.duplicated(keep=False)
    short = dict(zip(names[is_unique], table.columns[is_unique], strict=True))
    return short | {label: label for label in table}


def _what_it_has(table: pd.DataFrame, asked: Any) -> str:
    hint = " For brightness, write luminance." if "brightness" in str(asked).lower() else ""
    return f"The table has: {', '.join(map(str, table.columns[:40]))}.{hint}"


def find_column(table: pd.DataFrame, name: Any) -> Any:
    labels = _labels_by_name(table)
    if not isinstance(name, Hashable) or name not in labels or table[labels[name]].ndim > 1:
        raise ValueError(f"There must be one column {name!r}. {_what_it_has(table, name)}")
    return labels[name]


def identity(label: Any) -> str:
    """A text that is the same for all spellings of one file, and for all links to it."""
    if not isinstance(label, str | os.PathLike):
        return repr(label)
    path = os.path.expanduser(label)
    if os.path.isfile(path) and (status := os.stat(path)).st_ino:
        return f"file {status.st_dev} {status.st_ino}"
    return os.path.abspath(path)


def _is_unfamiliar(table: pd.DataFrame) -> pd.Series:
    """A row without the flag is a rated one."""
    return table.filter(["unfamiliar"]).isin([True]).any(axis=1)


def _read_match(table: pd.DataFrame, match: Match, conditions: list[Any]) -> dict[Any, list[Any]]:
    """For each column in `match`, the conditions that it is matched between."""
    between: dict[Any, list[Any]] = {}
    for entry in [match] if isinstance(match, str | Mapping) else match:
        named = entry if isinstance(entry, Mapping) else {entry: conditions}
        for name, some in named.items():
            if not isinstance(some, list | tuple | set) or not set(some) <= set(conditions):
                raise ValueError(f"{name} can be matched between any of {conditions}, not {some!r}.")
            column = find_column(table, name)
            if column in between:
                raise ValueError(f"match names {name} twice.")
            between[column] = [condition for condition in conditions if condition in some]
    return between


def is_category(column: pd.Series) -> bool:
    return pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column)


def _variables(column: pd.Series) -> dict[str, np.ndarray]:
    """A column of numbers as it is, and one of categories as a 0 or 1 for each category."""
    name = name_of(column.name)
    if not is_category(column):
        return {name: column.to_numpy(float, na_value=np.nan)}
    codes, categories = pd.factorize(column)
    return {f"{name}: {category}": 1.0 * (codes == code) for code, category in enumerate(categories)}


def _meets(table: pd.DataFrame, name: Any, rule: Any) -> np.ndarray:
    """Which rows meet the `rule` of the condition `name`."""
    if isinstance(rule, str):
        short = {key: table[label] for key, label in _labels_by_name(table).items() if key != label}
        try:
            rule = table.eval(rule, engine="python", resolvers=[short], local_dict={}, global_dict={})
        except Exception as error:  # whatever the expression raises
            raise ValueError(
                f"Cannot read the condition {name!r}: {error}. {_what_it_has(table, rule)}"
            ) from None
    if np.ndim(rule) != 1 or not pd.api.types.is_bool_dtype(pd.Series(rule)):
        raise ValueError(f"The condition {name!r} must be true or false for each row, as 'valence < 3' is.")
    rule = align(rule, table.index, f"the condition {name!r}", "the table", extra=True)
    return pd.Series(rule, table.index).to_numpy(bool, na_value=False)


def _group_numbers(table: pd.DataFrame, groups: Any) -> np.ndarray:
    """A number per row. A row without a group has one to itself."""
    if groups is not None and not np.ndim(groups):
        groups = table[find_column(table, groups)]
    groups = align(groups, table.index, "groups", "the table", extra=True)
    numbers, _ = pd.Series(groups, table.index).factorize()
    return np.where(numbers < 0, len(table) + np.arange(len(table)), numbers)


def named_in(rule: str | pd.Series, table: pd.DataFrame) -> list[Any]:
    """The columns that a condition's rule speaks of."""
    tokens = re.findall(r"`([^`]+)`|'[^']*'|\"[^\"]*\"|(\w+)", rule) if isinstance(rule, str) else []
    names = dict.fromkeys(quoted or word for quoted, word in tokens)
    labels = _labels_by_name(table)
    return [labels[name] for name in names if name in labels]


def _check(table: pd.DataFrame, conditions: Conditions, count: int, lists: int, tolerance: float) -> None:
    if not isinstance(table, pd.DataFrame):
        raise ValueError("table is a DataFrame with a row per picture, such as data.ratings.")
    if not isinstance(conditions, Mapping) or not conditions:
        raise ValueError('conditions is a dict such as {"sad": "valence < 3", "glad": "valence > 5"}.')
    if not (isinstance(count, Integral) and isinstance(lists, Integral) and 1 <= lists <= count / 2):
        raise ValueError(
            f"count and lists are whole numbers that give a list 2 or more, not {count} and {lists}."
        )
    if count % lists:
        raise ValueError(f"The {count} pictures of a condition do not make {lists} equal lists.")
    if not tolerance > 0:
        raise ValueError(f"tolerance must be above 0, not {tolerance}.")
    if taken := {"condition", "list"} & set(table):
        raise ValueError(f"The result needs the column {taken.pop()!r}. Rename or drop the table's.")
    if twins := table.index[table.index.map(identity).duplicated()].tolist():
        raise ValueError(f"The picture {twins[0]!r} has an earlier row too, so it could be chosen twice.")


def _eligible(
    table: pd.DataFrame,
    name: Any,
    rule: str | pd.Series,
    matched: list[Any],
    groups: np.ndarray,
    count: int,
    is_left: np.ndarray,
) -> np.ndarray:
    """The rows that a condition may take. If they are too few, the error says where the others went."""
    rows = _meets(table, name, rule)
    account = [f"{rows.sum()} of {len(table)} rows meet it"]
    needs = {"were not rejected": is_left, "are not flagged as unfamiliar": ~_is_unfamiliar(table)}
    for column in [*matched, *named_in(rule, table)]:
        needs[f"have a value for {column}"] = table[column].notna() & ~table[column].isin([np.inf, -np.inf])
    for need, is_met in needs.items():
        if not is_met[rows].all():
            rows = rows & np.asarray(is_met, bool)
            account.append(f"{rows.sum()} of those {need}")
    available = len(np.unique(groups[rows]))
    if available < rows.sum():
        account.append(f"and they are of {available} groups")
    if available < count:
        raise ValueError(f"The condition {name!r} needs {count} pictures: {', '.join(account)}.")
    return rows


def _comparisons(
    table: pd.DataFrame, conditions: Conditions, between: dict[Any, list[Any]], lists: int
) -> Iterator[Comparison]:
    """A condition's lists agree in all that is matched anywhere, and in the numbers that its rule names."""
    cells = dict(zip(conditions, np.arange(len(conditions) * lists).reshape(-1, lists), strict=True))
    wanted = [
        (column, f"the conditions {names}", [cells[name] for name in names], False)
        for column, names in between.items()
    ]
    for name, rule in conditions.items():
        defining = [column for column in named_in(rule, table) if not is_category(table[column])]
        for column in dict.fromkeys([*between, *defining]):
            wanted.append((column, f"the lists of {name!r}", list(cells[name][:, None]), True))

    for column, whose, parts, is_of_lists in wanted:
        if is_category(table[column]) and table[column].nunique() > MOST_CATEGORIES:
            raise ValueError(
                f"{column} is read as {table[column].nunique()} categories, and the limit is {MOST_CATEGORIES}. "
                "If it holds numbers, convert it. For one picture of each category, pass it as groups."
            )
        if len(parts) < 2:
            continue
        for name, values in _variables(table[column]).items():
            subject = f"{name} cannot be matched between {whose}"
            for kind in ["count"] if is_category(table[column]) else ["mean", "spread"]:
                yield Comparison(column, subject, values, kind, np.array(parts), is_of_lists)


def _kept_cells(keep: pd.DataFrame | None, table: pd.DataFrame, places: list[tuple], size: int) -> np.ndarray:
    """For each row of `table`, the number of the place at which `keep` has it."""
    if keep is None:
        return np.full(len(table), SPARE)
    cells: dict[str, int] = {}
    for place, rows in keep.groupby([find_column(keep, "condition"), find_column(keep, "list")]):
        if place not in places or len(rows) > size:
            raise ValueError(
                f"The {len(rows)} pictures to keep in list {place[1]} of {place[0]!r} have no place: "
                f"there are {size} in each of {places}."
            )
        cells |= dict.fromkeys(rows.index.map(identity), places.index(place))
    return np.array([cells.get(identity(label), SPARE) for label in table.index])


def match_stimuli(
    table: pd.DataFrame,
    conditions: Conditions,
    count: int = 40,
    match: Match = (),
    lists: int = 1,
    *,
    groups: str | pd.Series | None = None,
    keep: pd.DataFrame | None = None,
    tolerance: float = 0.1,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Choose pictures for conditions that are alike in all that they are matched on.

    A request that cannot be met raises a `ValueError` that names the condition or the variable.

    Parameters
    ----------
    table : DataFrame
        A row per picture. Rows that lack a value which `match` or their rule names, or are flagged as ``unfamiliar``,
        are passed over.
    conditions : dict
        From each name to an expression for `pandas.DataFrame.eval`, or to a Series of truth values.
    count : int
        Pictures per condition.
    match : list
        Columns, with or without their block's name, and dicts from a column to the only conditions that it
        is matched between. Numbers are matched in mean and spread; text, truth values and categoricals in how often
        each occurs.
    lists : int
        Into how many equal lists each condition is split. They are alike in `match`, and in the numbers that the
        condition's expression names.
    groups : column or Series, optional
        At most one picture of a group is chosen, over all conditions.
    keep : DataFrame, optional
        An earlier result, less the rows that you reject. Only the gaps are filled. If that cannot be matched, as few
        further pictures change as the search can manage, and a warning names them. Rejected pictures never return:
        a result remembers them in its ``attrs``. If `keep` was read from a file, drop them from `table` yourself.
    tolerance : float
        The largest standardized difference between conditions that is accepted; the search aims at 0.01. Lists
        may differ by `lists` times as much, and one SD may be ``1 + 4 * tolerance`` times another.
    random_state : int or None
        Seeds the search.

    Returns
    -------
    DataFrame
        The chosen rows of `table`, with the further columns ``condition`` and ``list``, from 1, and in their order.
        If they mix rated pictures with scored ones, ``values_from`` says which is which.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> table = data.ratings.join(al.measure_stimuli(data))
    >>> conditions = {"negative": "valence < 3", "positive": "valence > 5"}
    >>> match = ["arousal", "luminance"]
    >>> chosen = al.match_stimuli(table, conditions, count=20, match=match, lists=2)
    >>> len(chosen), bool(al.balance_table(chosen, match)["d_conditions"].max() < 0.02)
    (40, True)
    >>> reviewed = al.match_stimuli(table, conditions, 20, match, 2, keep=chosen.drop(chosen.index[:2]))
    >>> len(reviewed.index.difference(chosen.index))
    2
    """
    _check(table, conditions, count, lists, tolerance)
    between = _read_match(table, match, list(conditions))
    numbers = _group_numbers(table, groups)
    rejected = set() if keep is None else set(keep.attrs.get("seen", ())) - set(map(str, keep.index))
    is_left = ~table.index.map(str).isin(rejected)
    eligible = np.array(
        [
            _eligible(table, *condition, list(between), numbers, count, is_left)
            for condition in conditions.items()
        ]
    )
    places = list(product(conditions, range(1, lists + 1)))
    size = count // lists
    kept = _kept_cells(keep, table, places, size)

    comparisons = list(_comparisons(table, conditions, between, lists))
    by_cell = np.vstack([eligible.repeat(lists, axis=0), np.ones(len(table), bool)])
    search = Search(comparisons, by_cell, numbers, tolerance, np.random.default_rng(random_state))
    cells = search.first(kept, size)
    if short := [name for cell, (name, _) in enumerate(places) if (cells == cell).sum() < size]:
        raise ValueError(
            f"The condition {short[0]!r} competes with others for the same pictures or groups: together they can "
            f"have {(cells != SPARE).sum()}, and need {count * len(conditions)}. Lower count, or widen them."
        )
    if comparisons:
        cells = search.mended(cells, (cells == kept) & (kept != SPARE))
    if gone := table.index[(cells != kept) & (kept != SPARE)].tolist():
        warnings.warn(f"{len(gone)} of the pictures to keep had to change too: {gone}", stacklevel=2)

    rows = np.argsort(cells, stable=True)[-count * len(conditions) :]
    chosen = table.iloc[rows].copy()
    chosen["condition"], chosen["list"] = zip(*(places[cell] for cell in cells[rows]), strict=True)
    if "unfamiliar" in chosen and "values_from" not in chosen and chosen["unfamiliar"].notna().nunique() > 1:
        chosen["values_from"] = np.where(chosen["unfamiliar"].isna(), "rated", "predicted")
    chosen.attrs["seen"] = sorted(rejected.union(map(str, chosen.index)))
    return chosen


def balance_table(chosen: pd.DataFrame, match: Match) -> pd.DataFrame:
    """How alike conditions and their lists are.

    Parameters
    ----------
    chosen : DataFrame
        With the column ``condition``, and ``list`` if there are lists, as from `match_stimuli`.
    match : list
        As for `match_stimuli`.

    Returns
    -------
    DataFrame
        A row per ``variable`` or category in `match`.

        - ``<condition> mean`` and ``<condition> SD``. For a category, the mean is its share.
        - ``d_conditions`` and ``sd_ratio``: the largest standardized difference and ratio of SDs between any two
          conditions that the variable is matched between.
        - ``d_lists``: the largest standardized difference between two lists of one condition.
        - ``between``: the names of the conditions that it is matched between, or "all".

    Examples
    --------
    >>> import affectlib as al
    >>> ratings = al.load_dataset("oasis_built_in").ratings
    >>> chosen = al.match_stimuli(ratings, {"sad": "valence < 3", "glad": "valence > 5"}, 20, match=["arousal"])
    >>> balance = al.balance_table(chosen, ["valence", "arousal"])
    >>> (balance["d_conditions"] < 0.1).to_dict()
    {'valence': False, 'arousal': True}
    """
    labels = chosen[find_column(chosen, "condition")].to_numpy()
    conditions = list(dict.fromkeys(labels))
    lists = chosen["list"].to_numpy() if "list" in chosen else np.ones(len(chosen))
    rows = {}
    for column, between in _read_match(chosen, match, conditions).items():
        for name, values in _variables(chosen[column]).items():
            row: dict[str, Any] = {}
            among_lists = []
            for condition in conditions:
                is_own = labels == condition
                row[f"{condition} mean"] = values[is_own].mean()
                row[f"{condition} SD"] = sd(values[is_own])
                among_lists.append(
                    difference([values[is_own & (lists == each)] for each in set(lists[is_own])])
                )
            matched = [values[labels == condition] for condition in between]
            row["d_conditions"] = difference(matched)
            row["sd_ratio"] = sd_ratio(matched)
            row["d_lists"] = np.max(among_lists)
            row["between"] = "all" if between == conditions else ", ".join(map(str, between))
            rows[name] = row
    columns = None if rows else ["d_conditions", "sd_ratio", "d_lists"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("variable")


def pick_stimuli(
    scores: pd.DataFrame, count: int = 10, groups: pd.Series | None = None, **ranges: tuple[float, float]
) -> pd.DataFrame:
    """The pictures whose values lie in given ranges.

    Parameters
    ----------
    scores : DataFrame
        Scores or ratings, a row per picture. Those that are flagged as ``unfamiliar`` are passed over.
    count : int
        The most pictures to take.
    groups : Series, optional
        At most one picture of a group is taken.
    **ranges : (low, high)
        For one or more of the columns.

    Returns
    -------
    DataFrame
        Rows of `scores`, those nearest the region's center first.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> al.pick_stimuli(data.ratings, 2, data.groups, valence=(5, 7), arousal=(1, 4)).round(2)
                   valence  arousal
    path
    Flowers 6.jpg     5.94     3.01
    Bird 1.jpg        5.91     3.01
    """
    if not ranges or ranges.keys() - set(scores) or any(low >= high for low, high in ranges.values()):
        raise ValueError("Give (low, high) for one or more of the table's columns, such as valence=(5, 7).")
    lows, highs = np.transpose(list(ranges.values()))
    offsets = (2 * scores[list(ranges)] - lows - highs) / (highs - lows)  # 1 at the region's edge
    inside = (offsets.abs() <= 1 + 1e-9).all(axis=1) & ~_is_unfamiliar(scores)
    distances = (offsets[inside] ** 2).sum(axis=1)
    picked = scores[inside].iloc[distances.argsort(kind="stable")]
    picked = picked[~picked.index.map(identity).duplicated()]
    return picked[~pd.Index(_group_numbers(picked, groups)).duplicated()].head(count)
