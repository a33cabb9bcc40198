"""Choosing pictures for an experiment: conditions and lists that differ only in what it varies."""

import os
import re
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ...tables import name_of
from .search import Comparison, Search, difference, first_seating, pooled_sd, sd_ratio

MOST_CATEGORIES = 100
OTHER_NAMES = {"brightness": "luminance", "lightness": "luminance"}

Conditions = Mapping[Any, str | pd.Series]
Match = str | Mapping[str, Sequence[str]] | Sequence[str | Mapping[str, Sequence[str]]]


def _labels_by_name(table: pd.DataFrame) -> dict[Any, Any]:
    """A column goes by its label and, if no other would, by its name without its block's."""
    names = table.columns.map(name_of)
    is_unique = ~names.duplicated(keep=False)
    short = dict(zip(names[is_unique], table.columns[is_unique], strict=True))
    return short | {label: label for label in table}


def _what_it_has(table: pd.DataFrame, asked: Any) -> str:
    hints = [
        f" For {other}, write {ours}." for other, ours in OTHER_NAMES.items() if other in str(asked).lower()
    ]
    return f"The table has: {', '.join(map(str, table.columns[:40]))}.{''.join(hints)}"


def find_column(table: pd.DataFrame, name: Any) -> Any:
    labels = _labels_by_name(table)
    if not isinstance(name, Hashable) or name not in labels or table[labels[name]].ndim > 1:
        raise ValueError(f"There must be one column {name!r}. {_what_it_has(table, name)}")
    return labels[name]


def identify(labels: pd.Index) -> pd.Index:
    """A text for each label, which is the same for all spellings of one file, and for all links to it."""

    def identity(label: Any) -> str:
        if not isinstance(label, str | os.PathLike):
            return repr(label)
        path = os.path.expanduser(label)
        status = os.stat(path) if os.path.isfile(path) else None
        return f"file {status.st_dev} {status.st_ino}" if status and status.st_ino else os.path.abspath(path)

    return pd.Index(map(identity, labels), dtype=object)


def _is_unfamiliar(table: pd.DataFrame) -> pd.Series:
    """A row without the flag is a rated one."""
    return table.get("unfamiliar", pd.Series(False, table.index)).isin([True])


def _read_match(table: pd.DataFrame, match: Match, conditions: Sequence[Any]) -> dict[Any, list[Any]]:
    """For each column in `match`, the conditions that it is matched between."""
    between: dict[Any, list[Any]] = {}
    for entry in [match] if isinstance(match, str | Mapping) else match:
        named = entry if isinstance(entry, Mapping) else {entry: conditions}
        for name, some in named.items():
            column = find_column(table, name)
            if not isinstance(some, list | tuple | set) or not set(some) <= set(conditions):
                raise ValueError(f"{name} can be matched between any of {list(conditions)}, not {some!r}.")
            if column in between:
                raise ValueError(f"match names {name} twice.")
            between[column] = [condition for condition in conditions if condition in some]
    return between


def is_category(column: pd.Series) -> bool:
    return pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column)


def _variables(column: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """A column of numbers as it is, and one of categories as a 0 or 1 for each category."""
    if not is_category(column):
        yield name_of(column.name), column.to_numpy(float, na_value=np.nan)
        return
    codes, categories = pd.factorize(column)
    for code, category in enumerate(categories):
        yield f"{name_of(column.name)}: {category}", (codes == code).astype(float)


def _by_row(table: pd.DataFrame, values: Any) -> Any:
    """An array or list with a value for each row, as a Series. Anything else as it is."""
    has_one_each = isinstance(values, np.ndarray | list) and np.shape(values) == (len(table),)
    return pd.Series(values, table.index) if has_one_each else values


def _meets(table: pd.DataFrame, name: Any, rule: str | pd.Series) -> np.ndarray:
    """Which rows meet the `rule` of the condition `name`."""
    answer = _by_row(table, rule)
    if isinstance(rule, str):
        short = {key: table[label] for key, label in _labels_by_name(table).items() if key != label}
        try:
            answer = table.eval(rule, engine="python", resolvers=[short], local_dict={}, global_dict={})
        except Exception as error:  # whatever the expression raises
            raise ValueError(
                f"Cannot read the condition {name!r}: {error}. {_what_it_has(table, rule)}"
            ) from None
    if not isinstance(answer, pd.Series) or not pd.api.types.is_bool_dtype(answer):
        raise ValueError(f"The condition {name!r} must be true or false for each row, as 'valence < 3' is.")
    if not table.index.isin(answer.index).all():
        raise ValueError(f"The condition {name!r} is not indexed as the table is.")
    return answer.loc[table.index].to_numpy(bool, na_value=False)


def _group_numbers(table: pd.DataFrame, groups: str | pd.Series | None) -> np.ndarray:
    """A number per row. A row without a group has one to itself."""
    alone = np.arange(len(table))
    if groups is None:
        return alone
    labels = _by_row(table, groups)
    if not isinstance(labels, pd.Series):
        labels = table[find_column(table, groups)]
    if not table.index.isin(labels.index).all():
        raise ValueError(
            "groups lacks some of the table's rows. Give a Series with the same index, or a column."
        )
    numbers, _ = pd.factorize(labels.loc[table.index])
    return np.where(numbers < 0, len(table) + alone, numbers)


def named_in(rule: str | pd.Series, table: pd.DataFrame) -> list[Any]:
    """The columns that a condition's rule speaks of."""
    tokens = re.findall(r"`([^`]+)`|'[^']*'|\"[^\"]*\"|(\w+)", rule) if isinstance(rule, str) else []
    names = dict.fromkeys(quoted or word for quoted, word in tokens)
    labels = _labels_by_name(table)
    return [labels[name] for name in names if name in labels]


def _check_counts(count: int, lists: int, tolerance: float) -> None:
    if not (isinstance(count, Integral) and isinstance(lists, Integral) and 1 <= lists <= count / 2):
        raise ValueError(
            f"count and lists are whole numbers that give a list 2 or more, not {count} and {lists}."
        )
    if count % lists:
        raise ValueError(f"The {count} pictures of a condition do not make {lists} equal lists.")
    if not tolerance > 0:
        raise ValueError(f"tolerance must be above 0, not {tolerance}.")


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
    pool: pd.DataFrame, conditions: Conditions, between: dict[Any, list[Any]]
) -> Iterator[Comparison]:
    """A condition that a column is not matched in is compared with itself, so that its lists agree all the same."""
    numbers = {name: number for number, name in enumerate(conditions)}
    defining = {
        name: [column for column in named_in(rule, pool) if not is_category(pool[column])]
        for name, rule in conditions.items()
    }
    for column in dict.fromkeys([*between, *sum(defining.values(), [])]):
        if is_category(pool[column]) and pool[column].nunique() > MOST_CATEGORIES:
            raise ValueError(
                f"{column} is read as {pool[column].nunique()} categories, and the limit is {MOST_CATEGORIES}. "
                "If it holds numbers, convert it. For one picture of each category, pass it as groups."
            )
        together = between.get(column, [])
        alone = [name for name in conditions if column in between or column in defining[name]]
        families = [together, *([name] for name in alone if name not in together)]
        for name, values in _variables(pool[column]):
            for family in filter(None, families):
                its_numbers = {each: numbers[each] for each in family}
                if is_category(pool[column]):
                    yield Comparison(column, name, values, "count", its_numbers)
                else:
                    yield Comparison(column, name, values, "mean", its_numbers)
                    yield Comparison(column, name, values, "spread", its_numbers)


def _kept_seats(
    keep: pd.DataFrame, files: pd.Index, eligible: dict[Any, np.ndarray], count: int, lists: int
) -> np.ndarray:
    """The row in `files` of each picture of `keep`, (conditions, lists, size). -1 is a gap."""
    seats = np.full((len(eligible), lists, count // lists), -1)
    rows = files.get_indexer(identify(keep.index))
    cells = keep.groupby([find_column(keep, "condition"), find_column(keep, "list")], dropna=False).indices
    for (name, number), positions in cells.items():
        if name not in eligible or number not in range(1, lists + 1) or len(positions) > count // lists:
            raise ValueError(
                f"The {len(positions)} pictures to keep in list {number} of {name!r} have no place in "
                f"{lists} lists of {count // lists} for each of {list(eligible)}."
            )
        own = [row for row in rows[positions] if row >= 0 and eligible[name][row]]
        seats[list(eligible).index(name), int(number) - 1, : len(own)] = own
    return seats


def _warn_of_changes(keep: pd.DataFrame, chosen: pd.DataFrame) -> None:
    before, after = (
        pd.MultiIndex.from_arrays([identify(each.index), each["condition"], each["list"]])
        for each in (keep, chosen)
    )
    if gone := keep.index[~before.isin(after)].tolist():
        warnings.warn(f"{len(gone)} of the pictures to keep had to change too: {gone}", stacklevel=3)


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
    """`count` rows of `table` for each condition, alike in `match`, with the columns ``condition`` and ``list``.

    Rows that lack a value which `match` or their rule names, or are flagged as ``unfamiliar``, are passed over.
    A request that cannot be met raises a `ValueError` that names the condition or the variable.

    Parameters
    ----------
    conditions : dict
        From each name to an expression for `pandas.DataFrame.eval`, or to a Series of truth values.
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

    Examples
    --------
    >>> import numpy as np, pandas as pd, affectlib as al
    >>> values = np.random.default_rng(0).uniform(1, 7, (300, 3))
    >>> table = pd.DataFrame(values, columns=["valence", "arousal", "luminance"])
    >>> conditions = {"negative": "valence < 3", "neutral": "3.5 < valence < 4.5", "positive": "valence > 5"}
    >>> match = ["luminance", {"arousal": ["negative", "positive"]}]
    >>> chosen = al.match_stimuli(table, conditions, count=20, match=match, lists=2)
    >>> len(chosen), bool(al.balance_table(chosen, match).d_conditions.max() < 0.02)
    (60, True)
    >>> reviewed = al.match_stimuli(table, conditions, 20, match, 2, keep=chosen.drop(chosen.index[:2]))
    >>> len(reviewed.index.difference(chosen.index))
    2
    """
    _check_counts(count, lists, tolerance)
    if not isinstance(table, pd.DataFrame):
        raise ValueError("table is a DataFrame with a row per picture, such as data.ratings.")
    if not isinstance(conditions, Mapping) or not conditions:
        raise ValueError(
            'conditions is a dict such as {"negative": "valence < 3", "positive": "valence > 5"}.'
        )
    files = identify(table.index)
    if files.has_duplicates:
        first, second, *_ = table.index[files == files[files.duplicated()][0]]
        raise ValueError(f"The rows {first!r} and {second!r} are one picture, which could be chosen twice.")
    if taken := {"condition", "list"} & set(table):
        raise ValueError(f"The result needs the column {taken.pop()!r}. Rename or drop the table's.")
    between = _read_match(table, match, list(conditions))
    numbers = _group_numbers(table, groups)
    rejected = set() if keep is None else set(keep.attrs.get("seen", ())) - set(map(str, keep.index))
    is_left = ~table.index.map(str).isin(rejected)
    eligible = {
        name: _eligible(table, name, rule, list(between), numbers, count, is_left)
        for name, rule in conditions.items()
    }

    in_pool = np.any(list(eligible.values()), axis=0)
    pool = table[in_pool]
    eligible = {name: rows[in_pool] for name, rows in eligible.items()}
    kept = np.full((len(conditions), lists, count // lists), -1)
    if keep is not None:
        kept = _kept_seats(keep, files[in_pool], eligible, count, lists)
    rng = np.random.default_rng(random_state)
    seats = first_seating(eligible, numbers[in_pool], kept.reshape(-1, count), rng).reshape(kept.shape)
    if comparisons := list(_comparisons(pool, conditions, between)):
        search = Search(comparisons, np.array(list(eligible.values())), numbers[in_pool], tolerance, rng)
        seats = search.mended(seats, seats != kept) if (seats == kept).any() else search.best(seats)

    chosen = pool.iloc[np.sort(seats).ravel()].copy()
    chosen["condition"] = [name for name in conditions for _ in range(count)]
    chosen["list"] = np.indices(seats.shape)[1].ravel() + 1
    if "unfamiliar" in chosen and "values_from" not in chosen and chosen["unfamiliar"].notna().nunique() > 1:
        chosen["values_from"] = np.where(chosen["unfamiliar"].isna(), "rated", "predicted")
    chosen.attrs["seen"] = sorted(rejected.union(map(str, chosen.index)))
    if keep is not None:
        _warn_of_changes(keep[identify(keep.index).isin(files)], chosen)
    return chosen


def balance_table(chosen: pd.DataFrame, match: Match) -> pd.DataFrame:
    """How alike the conditions and lists of `chosen` are: a row per variable or category in `match`.

    `match` is as for `match_stimuli`. The columns are each condition's mean and SD (for a category, the mean is
    its share); ``d_conditions`` and ``sd_ratio``, the largest standardized difference and ratio of SDs between any
    two conditions that the variable is matched between; ``d_lists``, the largest between two lists of one
    condition; and ``between``, which names those conditions, or is "all".

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> chosen = pd.DataFrame({"condition": list("aaabbb"), "size": [1, 2, 3, 2, 3, 4]})
    >>> al.balance_table(chosen, ["size"]).loc["size", ["a mean", "b mean", "d_conditions"]].tolist()
    [2.0, 3.0, 1.0]
    """
    members = chosen.groupby(find_column(chosen, "condition"), sort=False).indices
    conditions = list(chosen["condition"].unique())
    lists = chosen["list"].to_numpy() if "list" in chosen else np.ones(len(chosen))
    rows = {}
    for column, between in _read_match(chosen, match, conditions).items():
        for name, values in _variables(chosen[column]):
            row: dict[str, Any] = {}
            among_lists = []
            for condition in conditions:
                own = values[members[condition]]
                its_lists = lists[members[condition]]
                row[f"{condition} mean"] = own.mean()
                row[f"{condition} SD"] = pooled_sd([own])
                among_lists.append(difference([own[its_lists == number] for number in np.unique(its_lists)]))
            matched = [values[members[condition]] for condition in between]
            is_complete = np.isfinite(values).all()
            is_compared = len(matched) > 1 and np.isfinite(np.concatenate(matched)).all()
            row["d_conditions"] = difference(matched) if is_compared else np.nan
            row["sd_ratio"] = sd_ratio(matched) if is_compared else np.nan
            row["d_lists"] = max(among_lists) if is_complete and np.ptp(lists) else np.nan
            row["between"] = "all" if between == conditions else ", ".join(map(str, between))
            rows[name] = row
    table = pd.DataFrame.from_dict(
        rows, "index", columns=None if rows else ["d_conditions", "sd_ratio", "d_lists"]
    )
    return table.rename_axis("variable")


def pick_stimuli(
    scores: pd.DataFrame, count: int = 10, groups: pd.Series | None = None, **ranges: tuple[float, float]
) -> pd.DataFrame:
    """Up to `count` rows of `scores` inside the given ranges, those nearest the region's center first.

    Pictures that are flagged as unfamiliar are passed over, and with `groups` so are all but one of each group.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> scores = pd.DataFrame({"valence": [5.2, 6.0, 3.0], "arousal": [2.0, 2.1, 2.0]}, ["a", "b", "c"])
    >>> al.pick_stimuli(scores, valence=(5, 7), arousal=(1, 3)).index.tolist()
    ['b', 'a']
    """
    if not ranges or ranges.keys() - set(scores) or any(low >= high for low, high in ranges.values()):
        raise ValueError("Give (low, high) for one or more of the table's columns, such as valence=(5, 7).")
    offsets = pd.DataFrame(index=scores.index)  # from the center, 1 at the region's edge
    for name, (low, high) in ranges.items():
        offsets[name] = (2 * scores[name] - low - high) / (high - low)
    inside = (offsets.abs() <= 1 + 1e-9).all(axis=1)
    inside &= ~_is_unfamiliar(scores)
    distances = (offsets[inside] ** 2).sum(axis=1).to_numpy()
    picked = scores[inside].iloc[distances.argsort(kind="stable")]
    picked = picked[~identify(picked.index).duplicated()]
    if groups is not None:
        its_groups = groups.loc[picked.index]
        is_repeat = its_groups.duplicated() & its_groups.notna()
        picked = picked[~is_repeat.to_numpy()]
    return picked.head(count)
